"""Signatures and references to kernels, as they come from the command line."""

import sys

import pytest
from numba import types

from tripcount import InputError
from tripcount.kernels.loading import is_kernel_reference, load_kernel
from tripcount.kernels.signatures import read_signature


@pytest.mark.parametrize(
    ("text", "arguments", "returned"),
    [
        ("float64[:, ::1], int64", (types.float64[:, ::1], types.int64), None),
        ("f8(f8[:], i8)", (types.float64[:], types.int64), types.float64),
        (" void(numba.types.float32[::1, :]) ", (types.float32[::1, :],), types.void),
        ("(UniTuple(int64, 2),)", (types.UniTuple(types.int64, 2),), None),
        ("Array(i4, 1, 'C', readonly=True)", (types.Array(types.int32, 1, "C", readonly=True),), None),
        ("", (), None),
    ],
)
def test_signatures_are_read(text, arguments, returned):
    assert read_signature(text) == (arguments, returned)


@pytest.mark.parametrize("text", ["f8[", "f8[3]", "3", "'f8'", "f8.name", "f8(3)", "f8 + i8", "(" * 3000])
def test_other_text_is_refused(text):
    with pytest.raises(InputError):
        read_signature(text)


def test_a_signature_is_never_evaluated(tmp_path):
    with pytest.raises(InputError):
        read_signature(f"open({str(tmp_path / 'made')!r}, 'w')")
    assert not list(tmp_path.iterdir())


def test_a_mistyped_type_gets_the_nearest():
    with pytest.raises(InputError, match="did you mean 'float64'"):
        read_signature("flaot64[:]")


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "my kernels.py"
    path.write_text("import numba\nprint('loading')\n@numba.njit\ndef first(n): pass\ndef second(n): pass\n")
    return path


def test_a_kernel_is_loaded_by_name_or_as_the_only_one(file, capsys):
    before = list(sys.path)
    assert load_kernel(f"{file}:second").__name__ == "second"
    assert load_kernel(str(file)).py_func.__name__ == "first"
    assert sys.path == before and capsys.readouterr().out == ""
    assert is_kernel_reference(f"{file}:second") and not is_kernel_reference("kernel.py.ll")


def test_loading_fails_with_the_place_and_the_cause(file, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)  # the file changes, but not its size or its second
    with pytest.raises(InputError, match="did you mean 'first'"):
        load_kernel(f"{file}:frist")
    with pytest.raises(InputError, match="no such file"):
        load_kernel(f"{file.parent / 'absent.py'}:first")
    for source, cause in (("x = 1\n1 / 0\n", "ZeroDivisionError"), ("x = 1\ndef (\n", "SyntaxError")):
        file.write_text(source)
        with pytest.raises(InputError, match=cause) as caught:
            load_kernel(f"{file}:first")
        assert caught.value.line == 2
