"""Runs what `tripcount grad` writes as machine code, and holds it against finite differences.

The function is made scalar by a random weight `v` on each output, and moved in a random direction `u`. The
slope is then v . (J u), which must equal (J' v) . u from the reverse pass: the dot-product identity. The tape
has exactly the size that `f_tape_bytes` gives, between guard bytes.
"""

from __future__ import annotations

import ctypes
import importlib
import random
from collections import Counter
from collections.abc import Sequence
from typing import Any

import llvmlite.binding as llvm
import numpy as np

import tripcount
from fuzz.c.kernels import ITEMS, LONGEST
from fuzz.claims import Failure
from reference.reverse.proof import Inconclusive
from tripcount.api.reports import FunctionReport
from tripcount.gradients.exports import with_gradient
from tripcount.ir.model import Type, TypeKind
from tripcount.ir.writer import write

GUARD, FILL = 256, 0xA5
_LIBC = ctypes.CDLL(None)
_TYPES = {"double": ctypes.c_double, "float": ctypes.c_float, "ptr": ctypes.c_void_p, "void": None}


_TRIALS = ((("x", "y", "a"), False), (("x", "y", "a"), True), (("x", "a"), False))  # and whether y is x


def check_gradients(ir: str, tally: Counter[str]) -> Failure | None:
    """Check a function of `fuzz.c.kernels`, whose arguments have no names in its IR."""
    report, rng = tripcount.analyze(ir)["f"], random.Random(0)
    names = dict(
        zip(["x", "y", "n", "sizes", "a"], (each.name for each in report.function.arguments), strict=True)
    )
    made: dict[tuple[str, ...], Native] = {}
    for active, is_shared in _TRIALS:
        x, y = ([rng.uniform(0.5, 1.5) for _ in range(ITEMS)] for _ in range(2))
        n, *sizes = (rng.randint(low, LONGEST) for low in (2, 0, 1))
        try:
            made[active] = made.get(active) or Native(report, [names[each] for each in active])
            fault = made[active].fault(x, x if is_shared else y, n, sizes, rng.uniform(0.5, 1.5))
        except Inconclusive as why:
            tally[f"skipped because {why}"] += 1
        except tripcount.InputError as error:
            tally[f"refused because {error.cause.rpartition(': ')[2][:40]}"] += 1
        else:
            tally["gradient claims"] += 1
            if fault:
                return Failure(
                    "gradient", f"{fault}, by {active} with n = {n}, sizes = {sizes}, y is x: {is_shared}"
                )
    return None


def _c_type(type: Type) -> Any:
    return (
        getattr(ctypes, f"c_int{max(type.bits, 8)}") if type.kind is TypeKind.INTEGER else _TYPES[type.text]
    )


def _link_blas(module: Any) -> None:
    """SciPy's wheels have a CBLAS, under a prefix."""
    for name in (each.name for each in module.functions if each.is_declaration):
        if name.startswith("cblas_"):
            library = ctypes.CDLL(importlib.import_module("scipy.linalg.cython_blas").__file__)
            if (function := getattr(library, f"scipy_{name}", None)) is None:
                raise Inconclusive("there is no CBLAS")
            llvm.add_symbol(name, ctypes.cast(function, ctypes.c_void_p).value)


def _copies(arguments: Sequence[Any]) -> list[Any]:
    """A list or an array that is given twice is one buffer."""
    made = {id(each): np.array(each) for each in arguments if np.ndim(each)}
    return [made.get(id(each), each) for each in arguments]


def _reals(array: Any) -> Any:
    return array.view(array.real.dtype)


class Native:
    def __init__(self, report: FunctionReport, active: Sequence[str], level: int = 0, **options: Any) -> None:
        """`active` names arguments, and `level` is how much LLVM optimises."""
        self.plan = report.cache_plan(active, **options)
        self._function = function = report.function
        self._active = [each.position for each in function.arguments if each.name in active]
        program = report.program
        self.text = write(with_gradient(self.plan.plan, program.effects.calls, program.options.success))
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        machine = llvm.Target.from_default_triple().create_target_machine(
            llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten(), level
        )
        module = llvm.parse_assembly(self.text)
        module.triple, module.data_layout = machine.triple, str(machine.target_data)
        module.verify()
        if level:
            builder = llvm.create_pass_builder(
                machine, llvm.create_pipeline_tuning_options(speed_level=level)
            )
            builder.getModulePassManager().run(module, builder)
        _link_blas(module)
        self._engine = llvm.create_mcjit_compiler(module, machine)
        self._engine.finalize_object()
        sizes = {
            self._engine.get_global_value_address(name): program.module.layout.alloc_size(each.value_type)
            or 0
            for name, each in program.module.variables.items()
            if each.initializer and not each.constant and each.linkage == "external"
        }
        self._globals = {address: ctypes.string_at(address, size) for address, size in sizes.items()}

    def call(self, suffix: str, arguments: Sequence[Any], shadows: dict[int, Any], *rest: Any) -> Any:
        """Call the function or one of the four new ones. `rest` has ctypes values."""
        passed = []
        for formal, actual in zip(self._function.arguments, arguments, strict=True):
            passed.append(_c_type(formal.type)(actual.ctypes.data if np.ndim(actual) else actual))
            if formal.position in shadows:
                passed.append(ctypes.c_void_p(shadows[formal.position].ctypes.data))
        result = {"_tape_bytes": ctypes.c_int64, "_reverse": None}.get(
            suffix, _c_type(self._function.return_type)
        )
        if suffix != "_reverse":
            _LIBC.srand48(0)
            for address, content in self._globals.items():
                ctypes.memmove(address, content, len(content))
        address = self._engine.get_function_address(self._function.name + suffix)
        return ctypes.CFUNCTYPE(result, *map(type, (*passed, *rest)))(address)(*passed, *rest)

    def shadows(self, arguments: Sequence[Any], fill: Any) -> dict[int, Any]:
        """Make a shadow for each active argument. `fill` takes a shape, and gives the content."""
        made: dict[int, Any] = {}
        for position in self._active:
            if np.ndim(actual := arguments[position]) == 0:
                made[position] = np.zeros(1, _c_type(self._function.arguments[position].type))
            elif twins := [made[other] for other in made if arguments[other] is actual]:
                made[position] = twins[0]
            else:
                made[position] = np.zeros_like(actual)
                _reals(made[position])[...] = fill(_reals(actual).shape)
        return made

    def forward(self, arguments: Sequence[Any], shadows: dict[int, Any]) -> tuple[Any, Any]:
        """Return the result and the tape, and check that nothing was written beside the tape."""
        if (size := self.call("_tape_bytes", arguments, {})) < 0:
            raise Inconclusive("the condition is false")
        memory = np.full(size + 3 * GUARD, FILL, np.uint8)
        start = GUARD + -memory.ctypes.data % GUARD
        place = ctypes.c_void_p(memory.ctypes.data + start), ctypes.c_int64(size)
        result = self.call("_forward", arguments, shadows, *place)
        assert (np.delete(memory, slice(start, start + size)) == FILL).all(), "it wrote outside the tape"
        return result, memory[start:]

    def fault(self, *given: Any) -> str | None:
        """Say what is wrong with the gradient for these arguments, among which a list is a buffer."""
        rng, arguments, plain = np.random.default_rng(1), _copies(given), _copies(given)
        shadows = self.shadows(arguments, lambda shape: rng.uniform(0.5, 1.5, shape))
        firsts = {id(shadow): position for position, shadow in reversed(shadows.items())}.values()
        weights = {position: _reals(shadows[position]).copy() for position in firsts}
        result, tape = self.forward(arguments, shadows)
        is_real = self._function.return_type.kind is TypeKind.FLOAT
        seed = [_c_type(self._function.return_type)(0.75)] if is_real else []
        self.call("_reverse", arguments, shadows, ctypes.c_void_p(tape.ctypes.data), *seed)
        pairs = zip((self.call("", plain, {}) or 0, *plain), (result or 0, *arguments), strict=True)
        if not all(np.allclose(a, b, rtol=1e-6, equal_nan=True) for a, b in pairs):
            return "the forward pass does not do what the function does"
        is_single = any(weight.dtype == np.float32 for weight in weights.values())
        step, tolerance = (1e-2, 5e-3) if is_single else (1e-6, 1e-6)
        direction = {position: rng.uniform(-1, 1, weight.shape) for position, weight in weights.items()}

        def loss(by: float) -> float:
            moved = _copies(given)
            for position, part in direction.items():
                if np.ndim(moved[position]):
                    _reals(moved[position])[...] += by * part
                else:
                    moved[position] += by * float(part[0])
            value = self.call("", moved, {})
            outputs = (
                np.sum(w * _reals(moved[n]), dtype=float) for n, w in weights.items() if np.ndim(moved[n])
            )
            return float(sum(outputs) + (0.75 * value if is_real else 0))

        slope, finer = ((loss(h) - loss(-h)) / (2 * h) for h in (step, step / 3))
        bend = (loss(step) + loss(-step) - 2 * loss(0)) / step  # which a kink keeps from vanishing
        if not abs(slope - finer) <= 0.2 * tolerance * (1 + abs(slope)) or abs(bend) > 1e3 * tolerance * (
            1 + abs(slope)
        ):
            raise Inconclusive("finite differences do not settle")
        found = sum(float(np.sum(_reals(shadows[position]) * part)) for position, part in direction.items())
        return (
            None
            if abs(found - slope) <= tolerance * (1 + abs(slope))
            else f"the slope is {slope}, not {found}"
        )
