"""What Numba remembers of a function that it has compiled.

Machine code keeps the globals and the inherited options of the time when it was made. So a kernel is lowered
with those, as far as they can be recovered, and is refused where it can only be seen that they have changed.
"""

# mypy: disable-error-code="attr-defined"
# Numba's stubs lack most of its types.

from __future__ import annotations

import ast
import re
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from types import ModuleType
from typing import Any

import numpy as np

from tripcount.kernels.internals import (
    _OverloadFunctionTemplate,
    callconv,
    compiler,
    dispatcher,
    ir,
    registry,
)
from tripcount.kernels.opaque import opaque, pass_through
from tripcount.kernels.source_loops import is_users

_PRINTED = re.compile(r"(?:global|freevar)\((\w+): (.*)\)  ::")
_UNSEEN = object()
_PLAIN = (int, float, complex, str, tuple, np.generic)
_INSTALLED = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))


class Outdated(BaseException):
    """Numba may run code that differs from what the source would give now. The argument says why.

    It is no `Exception`, which Numba would take to mean that an overload does not fit, and try the next.
    """


class Earlier:
    """One overload that Numba has compiled, or has loaded from its disk cache."""

    def __init__(self, result: Any) -> None:
        self._result, self._annotation = result, result.type_annotation
        self._blocks = getattr(self._annotation, "blocks", {})  # one from the disk cache is only text

    @property
    def options(self) -> dict[str, Any]:
        """These are the options that it inherited from its first caller, or took from the environment."""
        if not self._blocks:
            return {}
        context = self._result.target_context
        is_numpys = isinstance(context.error_model, callconv.NumpyErrorModel)
        return {"error_model": "numpy" if is_numpys else "python", "fastmath": context.fastmath or False}

    @property
    def transformations(self) -> frozenset[str]:
        """Its `parallel=` turned these on. Only its name tells, since Numba empties a dict of options."""
        flags = "".join(map(compiler.Flags.demangle, self._result.fndesc.abi_tags[:1]))
        return frozenset(re.findall(r"\b(prange|comprehension)=True", flags))

    @cached_property
    def _globals(self) -> dict[tuple[str, str], Any]:
        """A function with a signature is compiled before its own name is defined, so that is left out."""
        sources = (step.value for step in assignments(self._blocks))
        found = {_place(s): s.value for s in sources if isinstance(s, ir.Global | ir.FreeVar)}
        return {place: value for place, value in found.items() if value is not ir.UNDEFINED}

    @cached_property
    def _printed(self) -> dict[str, Any]:
        found = {}
        for name, text in _PRINTED.findall(self._annotation) if isinstance(self._annotation, str) else ():
            with suppress(ValueError, SyntaxError):
                found[name] = ast.literal_eval(text)
        return found

    def restore(self, blocks: Mapping[int, Any]) -> None:
        """Give the globals in the function's own new IR the values that they had."""
        for step in assignments(blocks):
            if isinstance(source := step.value, ir.Global | ir.FreeVar):
                # A type remembers an integer even where its use has been removed as dead code.
                type_ = getattr(self._annotation, "typemap", {}).get(step.target.name)
                then = getattr(type_, "literal_value", self._printed.get(source.name, _UNSEEN))
                is_known = isinstance(then, _PLAIN) and type(then) is type(source.value)
                source.value = self._globals.get(_place(source), then if is_known else source.value)

    def check(self, blocks: Mapping[int, Any], name: str) -> None:
        """Refuse IR that reads a number or a tuple which was different, or calls what has been recompiled."""
        for source in (step.value for step in assignments(blocks)):
            if not isinstance(source, ir.Global | ir.FreeVar) or not is_users(source.loc.filename):
                continue
            then = self._globals.get(_place(source), source.value)
            if not _is_same(then, source.value):
                raise Outdated(f"{source.name} has been assigned since Numba compiled {name}")
            if isinstance(then, registry.CPUDispatcher) and self._has_replaced_code_of(then):
                raise Outdated(f"{source.name} has been recompiled since Numba compiled {name}")

    def _has_replaced_code_of(self, callee: Any) -> bool:
        name = callee.py_func.__qualname__
        linked = [each for each in self._result.library._linking_libraries if each.name == name]
        current = [result.library for result in callee.overloads.values()]
        return bool(linked and current) and not any(each in current for each in linked)


def hide_settings(blocks: Mapping[int, Any]) -> None:
    """Hide the numbers that are read from the user's modules, since Numba keeps no record of them."""
    modules: dict[str, Any] = {}
    for block in blocks.values():
        for step in list(block.find_insts(ir.Assign)):
            if isinstance(step.value, ir.Global | ir.FreeVar):
                value = step.value.value
            elif getattr(step.value, "op", None) == "getattr" and step.value.value.name in modules:
                module = modules[step.value.value.name]
                value = getattr(module, step.value.attr, None)
                is_library = module.__name__ in sys.builtin_module_names or (
                    getattr(module, "__file__", None) or ""
                ).startswith(_INSTALLED)
                if isinstance(value, _PLAIN) and not isinstance(value, str) and not is_library:
                    pass_through(block, step, opaque)
            else:
                continue
            modules |= {step.target.name: value} if isinstance(value, ModuleType) else {}


def assignments(blocks: Mapping[int, Any]) -> Iterator[Any]:
    """Yield the assignments in Numba's IR, with those inside parallel loops."""
    for block in blocks.values():
        for step in block.body:
            if isinstance(step, ir.Assign):
                yield step
            elif hasattr(step, "loop_body"):
                yield from assignments({-1: step.init_block, **step.loop_body})


def _place(source: Any) -> tuple[str, str]:
    return f"{source.loc.filename}:{source.loc.line}", source.name


def _is_same(then: Any, now: Any) -> bool:
    if isinstance(then, dispatcher.Dispatcher) and isinstance(now, dispatcher.Dispatcher):
        return then is getattr(now, "original", now)
    if isinstance(then, tuple) and isinstance(now, tuple):
        return len(then) == len(now) and all(map(_is_same, then, now))
    if isinstance(then, _PLAIN):
        return type(then) is type(now) and repr(then) == repr(now)
    return then is now or not (then is None or isinstance(then, np.ndarray))


def _overload_caches() -> Iterator[dict[Any, Any]]:
    """Each `@overload` and `@register_jitable` keeps its dispatchers by context, types and options."""
    return (each._impl_cache for each in _OverloadFunctionTemplate.__subclasses__() if each._impl_cache)


def compiled_as_overload(function: Any) -> list[Earlier]:
    """Return what Numba has compiled of a function that implements an overload."""
    made = (found for cache in _overload_caches() for found, _ in cache.values())
    same = (d for d in made if isinstance(d, registry.CPUDispatcher) and _is_twin(d.py_func, function))
    return [Earlier(result) for each in same for result in each.overloads.values()]


def _is_twin(one: Any, other: Any) -> bool:
    """Closures over different values share their code, and are different functions."""
    cells = zip(one.__closure__ or (), other.__closure__ or (), strict=False)
    return one.__code__ is other.__code__ and all(
        _is_same(a.cell_contents, b.cell_contents) for a, b in cells
    )


def forget_overloads(is_stale: Any) -> None:
    """Drop the dispatchers that `is_stale` picks, so that the next analysis sees the globals of its time."""
    for cache in _overload_caches():
        for key in [key for key, (found, _) in cache.items() if is_stale(found)]:
            del cache[key]
