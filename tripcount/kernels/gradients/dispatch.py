"""The functions that Numba compiles for a gradient, once for each signature as it does any other."""

# mypy: disable-error-code="attr-defined"
# Numba's stubs lack most of its types.

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils, registry, types
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import intrinsic

from tripcount.errors import InputError
from tripcount.kernels.gradients.calling import BYTES, Call, State, gradient_type
from tripcount.kernels.gradients.compiled import Compiled, compile_gradient

NO_TAPE = -1
_WORD = cgutils.intp_t
_MOST_ON_STACK = 1 << 14


class Differentiated:
    """This is a kernel with a choice of arguments. It keeps what has been compiled for it."""

    def __init__(self, kernel: Any, positions: tuple[int, ...]) -> None:
        self.kernel, self.positions = kernel, positions
        self.function = getattr(kernel, "py_func", kernel)
        self.parameters = inspect.signature(self.function)
        self._compiled: dict[tuple[Any, ...], Compiled] = {}
        self._dispatchers: dict[tuple[bool, tuple[int, ...] | int], Any] = {}

    def compiled(self, given: Sequence[Any]) -> Compiled:
        """Return the machine code for arguments of these types."""
        with global_compiler_lock:
            found = self._signature(tuple(map(types.unliteral, given)))
            if found not in self._compiled:
                self._compiled[found] = compile_gradient(self.kernel, found, self.positions)
            return self._compiled[found]

    def _signature(self, given: tuple[Any, ...]) -> tuple[Any, ...]:
        kinds = (each.kind for each in self.parameters.parameters.values())
        is_star = [kind is inspect.Parameter.VAR_POSITIONAL for kind in kinds]
        given = tuple(types.StarArgTuple(t) if star else t for t, star in zip(given, is_star, strict=True))
        kernel = self.kernel
        if not isinstance(kernel, registry.CPUDispatcher) or kernel._can_compile:
            return given
        chosen = kernel.typingctx.resolve_overload(self.function, kernel.nopython_signatures, given, {})
        if chosen is None:
            raise InputError(
                f"{self.function.__name__} has no signature that takes ({', '.join(map(str, given))})"
            )
        return tuple(chosen.args)

    def _call(self, context: Any, builder: Any, given: Any, arguments: Any) -> Call:
        compiled, values = self.compiled(given), cgutils.unpack_tuple(builder, arguments)
        triples = zip(values, given, compiled.lowered.argument_types, strict=True)
        return Call(context, builder, compiled, [context.cast(builder, *each) for each in triples])

    def wrapper(self, leading: str, body: str, names: dict[str, Any]) -> Any:
        """Make a dispatcher with some parameters and then the kernel's. `body` has `{}` for those."""
        parameters, listed = list(self.parameters.parameters.values()), []
        for n, each in enumerate(parameters):
            star = "*" * (each.kind is each.VAR_POSITIONAL)
            listed.append(star + each.name + f"=_defaults[{n}]" * (each.default is not each.empty))
        scope = {**names, "_defaults": [each.default for each in parameters]}
        passed = "".join(f"{each.name}, " for each in parameters)
        exec(f"def gradient({leading}{', '.join(listed)}):\n    return {body.format(f'({passed})')}", scope)
        scope["gradient"].__qualname__ = scope["gradient"].__name__ = f"{self.function.__name__}_gradient"
        is_unlocked = getattr(self.kernel, "targetoptions", {}).get("nogil", False)
        return numba.njit(scope["gradient"], nogil=is_unlocked, no_cfunc_wrapper=True)

    # Gradients

    def gradient(self, with_value: bool, argnums: tuple[int, ...] | int) -> Any:
        """Return a dispatcher that takes the address and the size of a tape, and the kernel's arguments."""
        if (with_value, argnums) not in self._dispatchers:
            run = self.primitive(with_value, argnums)
            dispatcher = self.wrapper("_tape, _bytes, ", "_run(_tape, _bytes, {})", {"_run": run})
            self._dispatchers.setdefault((with_value, argnums), dispatcher)
        return self._dispatchers[with_value, argnums]

    def primitive(self, with_value: bool, argnums: tuple[int, ...] | int) -> Any:
        def run(_: Any, tape: Any, size: Any, arguments: Any) -> Any:
            lowered = self.compiled(arguments).lowered
            if not isinstance(lowered.return_type, types.Float):
                cause = f"{self.function.__name__} returns {lowered.return_type}, and not one real number"
                raise InputError(f"{cause}; use tripcount.vjp", lowered.location.file, lowered.location.line)
            found = self._gradients_type(lowered.argument_types, argnums)
            result = types.Tuple((lowered.return_type, found)) if with_value else found
            return result(types.intp, types.intp, arguments), lower

        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            compiled, (address, given, arguments) = self.compiled(signature.args[2]), values
            call, layout = self._call(context, builder, signature.args[2], arguments), State(compiled)
            tape = builder.inttoptr(address, cgutils.voidptr_t)
            size = call.measure(tape, given)
            is_own = builder.icmp_signed("==", given, _WORD(NO_TAPE))
            call.tape = builder.select(is_own, call.allocate(builder.select(is_own, size, _WORD(0)))[1], tape)
            if layout.size <= _MOST_ON_STACK:
                place = cgutils.alloca_once(builder, ir.ArrayType(ir.IntType(8), layout.size))
                place.align, call.state = 16, builder.bitcast(place, cgutils.voidptr_t)
            else:
                call.state = call.allocate(_WORD(layout.size))[1]
            call.make_shadows()
            value = call.forward(size)
            call.seed()
            call.reverse(releases=True)
            call.release()
            found = self._gradients(context, builder, call, compiled, argnums)
            call.free_all()
            return context.make_tuple(builder, signature.return_type, [value, found]) if with_value else found

        return intrinsic(run)

    def _gradients_type(self, given: Sequence[Any], argnums: tuple[int, ...] | int) -> Any:
        if isinstance(argnums, int):
            return gradient_type(given[argnums])
        return types.BaseTuple.from_types([gradient_type(given[n]) for n in argnums])

    def _gradients(
        self, context: Any, builder: Any, call: Call, compiled: Compiled, argnums: tuple[int, ...] | int
    ) -> Any:
        given = compiled.lowered.argument_types
        if isinstance(argnums, int):
            return call.gradient(given[argnums], (argnums,))
        members = [call.gradient(given[n], (n,)) for n in argnums]
        return context.make_tuple(builder, self._gradients_type(given, argnums), members)

    # The two passes apart

    @cached_property
    def forward(self) -> Callable[..., Any]:
        """Given a tuple of arguments, it gives the result, the state, the tape, and the shadows of arrays."""

        def start(_: Any, arguments: Any) -> Any:
            compiled = self.compiled(arguments)
            shadows = types.BaseTuple.from_types(
                [gradient_type(leaf.type) for leaf in compiled.module.shadowed]
            )
            return types.Tuple((compiled.lowered.return_type, BYTES, BYTES, shadows))(arguments), lower

        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            call = self._call(context, builder, signature.args[0], values[0])
            sizes = (
                _WORD(State(self.compiled(signature.args[0])).size),
                call.measure(cgutils.voidptr_t(None), _WORD(NO_TAPE)),
            )
            blocks = [(*call.allocate(size), size) for size in sizes]
            call.state, call.tape = blocks[0][1], blocks[1][1]
            call.make_shadows()
            result = call.forward(sizes[1])
            shadows = context.make_tuple(builder, signature.return_type[3], list(call.shadows.values()))
            return context.make_tuple(
                builder, signature.return_type, [result, *(call.as_bytes(*each) for each in blocks), shadows]
            )

        primitive = intrinsic(start)
        return numba.njit(lambda arguments: primitive(arguments), no_cfunc_wrapper=True)  # type: ignore[no-any-return]

    @cached_property
    def reverse(self) -> Callable[..., Any]:
        """Given the arguments and all but the result of `forward`, it gives a gradient for each position."""

        def finish(_: Any, arguments: Any, state: Any, tape: Any, shadows: Any) -> Any:
            result = self._gradients_type(self.compiled(arguments).lowered.argument_types, self.positions)
            return result(arguments, state, tape, shadows), lower

        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            compiled, call = (
                self.compiled(signature.args[0]),
                self._call(context, builder, signature.args[0], values[0]),
            )
            call.state, call.tape = (
                context.make_array(BYTES)(context, builder, each).data for each in values[1:3]
            )
            call.shadows = dict(
                zip(compiled.module.shadowed, cgutils.unpack_tuple(builder, values[3]), strict=True)
            )
            call.reverse(releases=False)
            return self._gradients(context, builder, call, compiled, self.positions)

        primitive = intrinsic(finish)
        return numba.njit(lambda a, b, c, d: primitive(a, b, c, d), no_cfunc_wrapper=True)  # type: ignore[no-any-return]
