"""Input as people save it, and input that is broken."""

import gzip
import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import llvmlite.binding as llvm
import llvmlite.ir
import pytest

from tests.ir.helper import outline, sample
from tripcount.errors import InputError
from tripcount.ir import limits
from tripcount.ir import llvm as service
from tripcount.ir.reader import read

CLEAN = "; Größe\n" + sample("debug.ll").replace("@count", '@"zählen"')
BITCODE = llvm.parse_assembly(CLEAN, llvm.create_context()).as_bitcode()
USE_BEFORE_DEFINITION = "define i32 @f() {\n  %a = add i32 %b, 1\n  %b = add i32 1, 1\n  ret i32 %a\n}\n"
DEBUG_FLAG = '!llvm.module.flags = !{!0}\n!0 = !{i32 2, !"Debug Info Version", i32 3}\n'

SAVED = {
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "cr": CLEAN.replace("\n", "\r").encode(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "byte-order mark in a string": "\ufeff" + CLEAN,
    "utf-16": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 without a mark": CLEAN.encode("utf-16-be"),
    "utf-32": CLEAN.encode("utf-32"),
    "latin-1": CLEAN.encode("latin-1"),
    "no-break spaces": CLEAN.replace("\n  ", "\n\xa0\xa0").encode(),
    "no-break spaces in latin-1": CLEAN.replace("\n  ", "\n\xa0\xa0").encode("latin-1"),
    "tabs": CLEAN.replace("\n  ", "\n\t").rstrip().encode(),
    "gzip": gzip.compress(CLEAN.encode()),
    "bitcode": BITCODE,
    "gzipped bitcode": gzip.compress(BITCODE),
}


def refusal(source):
    with pytest.raises(InputError) as error:
        read(source, "kernel.ll")
    assert error.value.file == "kernel.ll"
    return error.value


@pytest.mark.parametrize("form", SAVED)
def test_saved_forms_read_alike(form):
    module = read(SAVED[form])
    assert outline(module) == outline(read(CLEAN))
    assert module.notes == ()


def test_a_no_break_space_in_a_string_stays():
    assert read('@g = constant [2 x i8] c"\xa0"').variables["g"].initializer.data == b"\xc2\xa0"


def test_paths(tmp_path):
    path = tmp_path / "define é.ll"
    path.write_text(CLEAN, encoding="utf-8")
    assert read(path).file == read(str(path)).file == str(path)
    assert read(path, "other").file == "other"
    assert refusal(tmp_path).line is None


@pytest.mark.parametrize("path", ["kernel.ll", "my kernels/k@2.bc", "define.ll", "x" * 5000, "a\0b"])
def test_a_mistyped_path(path):
    assert refusal(path).cause in ("no such file", "file name too long")


def test_llvmlite_modules_are_left_alone():
    built = llvmlite.ir.Module()
    function = llvmlite.ir.Function(built, llvmlite.ir.FunctionType(llvmlite.ir.VoidType(), []), "f")
    llvmlite.ir.IRBuilder(function.append_basic_block("a b")).ret_void()
    parsed = llvm.parse_assembly(str(built), llvm.create_context())
    for module in (built, parsed):
        before = str(module)
        assert list(read(module).functions["f"].blocks) == ["a b"]
        assert str(module) == before
    parsed.close()
    assert "closed" in refusal(parsed).cause


@pytest.mark.parametrize("source", [b"", "", "; nothing"])
def test_an_empty_module(source):
    assert read(source).defined == ()


def test_reads_share_no_type_names():
    for field in ("i8", "i16"):
        type = read(f"%t = type {{ {field} }}\n@g = external global %t").variables["g"].value_type
        assert (type.text, type.elements[0].text) == ("%t", field)


@pytest.mark.parametrize(
    ("source", "line", "cause"),
    [
        (b"int main(void) { return 0; }\n", None, "clang -S -emit-llvm"),
        (b"module {\n  func.func @f() {\n    return\n  }\n}\n", None, "MLIR"),
        (b"pub fn f() {}\n", None, "rustc"),
        (b"import numba\n", None, "module.py:kernel"),
        (b"subroutine f(n)\nend\n", None, "flang"),
        (b"```llvm\ndeclare void @f()\n```\n", None, "Markdown"),
        (b"\x7fELF\x02\x01\x01" + bytes(200), None, "object file"),
        (b"declare void @g()\n\0declare void @f()", 2, "NUL"),
        (b"\n\ndefine void @f() {\n  %x = add i32 1, 1\n\n", 4, "ends too soon"),
        (b"define void @f() {\r\n  %x = frob i32 1\r\n}", 2, "frob"),
        (b"define void @f() {\n  \x1b]0;x\n}", 2, "'?]0;x'"),
        (b"\x1b[32mdeclare\x1b[0m void @f()\n", None, "colour codes"),
        (b'\ntarget datalayout = "e-p:0:x"', 2, "pointer size"),
        (USE_BEFORE_DEFINITION, 2, "does not dominate"),
        (USE_BEFORE_DEFINITION + DEBUG_FLAG, 2, "does not dominate"),
        (BITCODE[: len(BITCODE) // 8 * 4], None, "bitcode"),
        (gzip.compress(CLEAN.encode())[:50], None, "gzip"),
        (CLEAN.encode("utf-16")[:-1], None, "UTF-16"),
        (b"\n@g = external global " + b"[1 x " * 10**5 + b"i8" + b"]" * 10**5, 2, "nested deeper"),
        (42, None, "not int"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_refusals(source, line, cause, capfd):
    error = refusal(source)
    assert cause in error.cause
    assert error.line == line
    assert capfd.readouterr() == ("", "")
    assert read(CLEAN).defined == ("zählen",)


def test_sizes_are_limited_after_decompression_too(monkeypatch, tmp_path):
    monkeypatch.setattr(limits, "MAX_BYTES", 1 << 20)
    large = b";" * (2 << 20)
    (tmp_path / "large.ll").write_bytes(large)
    for source in (large, gzip.compress(large), tmp_path / "large.ll"):
        assert "limit of 1 MiB" in refusal(source).cause


def test_the_deepest_brackets_that_are_allowed():
    def nest(depth):
        type = "{ " * depth + "i8" + " }" * depth
        value = "ptr " + "getelementptr (i8, ptr " * depth + "@t" + ", i64 1)" * depth
        return f"@t = external global {type}\n@v = global {value}\n"

    module = read(nest(limits.MAX_NESTING))
    assert module.layout.alloc_size(module.variables["t"].value_type) == 1
    assert module.variables["v"].initializer.opcode == "getelementptr"
    assert "nested deeper" in refusal(nest(limits.MAX_NESTING + 1)).cause
    bitcode = llvm.parse_assembly(nest(limits.MAX_NESTING + 1), llvm.create_context()).as_bitcode()
    assert "nested deeper" in refusal(bitcode).cause


def chain_of_types(length, copies=1):
    links = "".join(f"%t{n + 1} = type {{ {', '.join([f'%t{n}'] * copies)} }}\n" for n in range(length - 1))
    return f"%t0 = type {{ i8 }}\n{links}declare void @f(%t{length - 1})\n"


def test_chains_of_named_types():
    module = read(chain_of_types(limits.MAX_TYPE_DEPTH))
    assert module.layout.alloc_size(module.functions["f"].arguments[0].type) == 1
    assert "nested deeper" in refusal(chain_of_types(limits.MAX_TYPE_DEPTH + 1)).cause


def test_a_long_chain_of_metadata():
    links = "".join(f"!{n + 1} = !{{!{n}}}\n" for n in range(20_000))
    function = read(f"!0 = !{{}}\n{links}define void @f() {{\n  ret void, !k !20000\n}}").functions["f"]
    node, length = function.entry.terminator.metadata["k"], 0
    while node.operands:
        node, length = node.operands[0], length + 1
    assert length == 20_000


def test_a_long_chain_of_inlining_keeps_both_ends():
    links = "".join(
        f"!{n + 1} = !DILocation(line: {n}, scope: !5, inlinedAt: !{n})\n" for n in range(99, 2000)
    )
    text = sample("debug.ll").replace("!dbg !16", "!dbg !2000") + "!99 = !DILocation(line: 7, scope: !3)\n"
    location = read(text + links).functions["count"].blocks["5"].instructions[2].location
    assert location.line == 1999 and location in {location}
    while location.inlined_at:
        location = location.inlined_at
    assert location.line == 7


def defined_in(number):
    return read(f"define void @f{number}() {{\n  ret void\n}}").defined


def test_threads_get_their_own_answers():
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(defined_in, range(100))) == [(f"f{n}",) for n in range(100)]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_forked_processes_get_their_own_answers():
    service.prepare()
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map(defined_in, range(40)) == [(f"f{n}",) for n in range(40)]
    assert defined_in(0) == ("f0",)


def test_reading_loads_no_llvm_here_and_ends_quietly():
    script = "import sys; from tripcount.ir.reader import read; read(''); print('llvmlite' in sys.modules)"
    result = subprocess.run([sys.executable, "-X", "dev", "-c", script], capture_output=True, text=True)
    assert (result.stdout, result.stderr) == ("False\n", "")
