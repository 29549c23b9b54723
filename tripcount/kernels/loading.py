"""Finds the kernel that "file.py:name" stands for."""

from __future__ import annotations

import importlib.util
import inspect
import sys
import traceback
from contextlib import redirect_stdout
from pathlib import Path
from types import ModuleType
from typing import Any

from tripcount.errors import InputError, UnknownNameError


def is_kernel_reference(text: str) -> bool:
    return text.endswith(".py") or text.rpartition(":")[0].endswith(".py")


def load_kernel(reference: str) -> Any:
    """Imports the file, which runs its top level. Without a name, it must have one jitted function."""
    file, _, name = (reference, "", "") if reference.endswith(".py") else reference.rpartition(":")
    if not file:
        raise InputError(f"{reference!r} does not name a kernel; write FILE.py:NAME")
    module = _import(file)
    own = {
        key: value
        for key, value in vars(module).items()
        if inspect.isfunction(function := getattr(value, "py_func", value))
        and function.__module__ == module.__name__
    }
    if not name:
        jitted = [key for key, value in own.items() if hasattr(value, "py_func")]
        if len(jitted) != 1:
            choices = f"; there are: {', '.join(jitted or own)}" if own else ", but it defines no functions"
            raise InputError(f"name a kernel, as in {file}:NAME{choices}", file)
        name = jitted[0]
    found: Any = module
    for part in name.split("."):
        if not hasattr(found, part):
            raise UnknownNameError.among("kernel", name, own, file)
        found = getattr(found, part)
    return found


def _import(file: str) -> ModuleType:
    path = Path(file)
    if not path.is_file():
        raise InputError("no such file", file)
    # Numba's cache finds a function's module again by its name, so the file's own is used where it is free.
    name = (
        path.stem
        if path.stem.isidentifier() and path.stem not in sys.modules
        else f"_kernels_{len(sys.modules)}"
    )
    spec = importlib.util.spec_from_file_location(name, path)
    if spec is None or spec.loader is None:
        raise InputError("this is not a Python file", file)
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    folder = str(path.resolve().parent)
    sys.path.insert(0, folder)
    try:
        with redirect_stdout(sys.stderr):  # what it prints must not end up in a report
            # Python's own cache of bytecode would miss an edit in the same second that keeps the file's size.
            exec(compile(path.read_bytes(), spec.origin or file, "exec", dont_inherit=True), vars(module))
    except (Exception, SystemExit) as error:
        del sys.modules[name]
        raise _failure(error, file, spec.origin) from None
    finally:
        sys.path.remove(folder)
    return module


def _failure(error: BaseException, file: str, origin: str | None) -> InputError:
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == origin]
    line = lines[-1] if lines else getattr(error, "lineno", None)
    said = (error.msg if isinstance(error, SyntaxError) else str(error)).strip().partition("\n")[0]
    return InputError(f"importing it failed with {type(error).__name__}: {said}", file, line)
