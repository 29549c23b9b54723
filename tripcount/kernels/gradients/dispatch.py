"""The functions that Numba compiles for a gradient, once for each signature as it does any other."""

# mypy: disable-error-code="attr-defined"
# Numba's stubs lack most of its types.

from __future__ import annotations

import inspect
import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numba
from numba.extending import intrinsic

from tripcount.errors import InputError
from tripcount.kernels.gradients.calling import (
    BYTES,
    NO_TAPE,
    Call,
    FalseCondition,
    NoBlock,
    State,
    gradient_type,
)
from tripcount.kernels.gradients.compiled import Compiled, Manner, compile_checkpointed, compile_gradient
from tripcount.kernels.internals import cgutils, global_compiler_lock, registry, types

_WORD = cgutils.intp_t


def _without_a_reference(lower: Callable[..., Any], position: int) -> Callable[..., Any]:
    """Make a lowering give up its function's reference to an argument while it runs.

    Numba frees nothing when an intrinsic raises. The function's caller keeps the argument alive.
    """

    def lowered(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        context.nrt.decref(builder, signature.args[position], values[position])
        result = lower(context, builder, signature, values)
        context.nrt.incref(builder, signature.args[position], values[position])
        return result

    return lowered


class Differentiated:
    """This is a kernel with a choice of arguments. It keeps what has been compiled for it."""

    def __init__(self, kernel: Any, positions: tuple[int, ...], manner: Manner | None = None) -> None:
        self.kernel, self.positions, self._manner = kernel, positions, manner or Manner()
        self.function = getattr(kernel, "py_func", kernel)
        self.parameters = inspect.signature(self.function)
        self._compiled: dict[tuple[Any, ...], Compiled] = {}
        self._checkpointed: dict[Compiled, Compiled | InputError] = {}
        self._dispatchers: dict[tuple[bool, tuple[int, ...] | int, bool], Any] = {}
        self._overloads: dict[Any, Any] = {}  # the kernel's, when a gradient was last compiled
        self._globals = self._named_globals()

    def _named_globals(self) -> list[Any]:
        return [self.function.__globals__.get(name) for name in self.function.__code__.co_names]

    @property
    def _current_overloads(self) -> Mapping[Any, Any]:
        return getattr(self.kernel, "overloads", {})

    @property
    def is_outdated(self) -> bool:
        """Say whether the kernel has been compiled since its gradient, or one of its globals assigned."""
        replaced = (self._current_overloads.get(key) is not old for key, old in self._overloads.items())
        return any(replaced) or not all(map(operator.is_, self._globals, self._named_globals()))

    @cached_property
    def growing(self) -> Differentiated:
        return Differentiated(self.kernel, self.positions, replace(self._manner, grows=True))

    @cached_property
    def keeping_everything(self) -> Differentiated:
        return Differentiated(self.kernel, self.positions, replace(self._manner, keeps_everything=True))

    def instead(self, refusal: NoBlock) -> Differentiated:
        """Return the slower way that may serve a call which has no block, or else raise again."""
        if all(each.name != refusal.owner for each in list(self._compiled.values())):
            raise refusal  # it is from a gradient that the kernel calls, so part of the kernel has run
        return self.growing.keeping_everything if isinstance(refusal, FalseCondition) else self.growing

    def compiled(self, given: Sequence[Any]) -> Compiled:
        """Return the machine code for arguments of these types."""
        with global_compiler_lock:
            found = self._signature(tuple(map(types.unliteral, given)))
            if found not in self._compiled:
                self._compiled[found] = compile_gradient(self.kernel, found, self.positions, self._manner)
                self._overloads = {found: None, **self._current_overloads, **self._overloads}
            return self._compiled[found]

    def checkpointed(self, whole: Compiled) -> Compiled | InputError:
        """Return the machine code for a tape that does not fit, or why there is none."""
        with global_compiler_lock:
            if whole not in self._checkpointed:
                try:
                    self._checkpointed[whole] = compile_checkpointed(whole)
                except InputError as error:
                    if not whole.module.is_one_block:
                        raise
                    self._checkpointed[whole] = error.with_traceback(None)
            return self._checkpointed[whole]

    def _signature(self, given: tuple[Any, ...]) -> tuple[Any, ...]:
        kinds = (each.kind for each in self.parameters.parameters.values())
        is_star = [kind is inspect.Parameter.VAR_POSITIONAL for kind in kinds]
        given = tuple(
            types.StarArgTuple(list(t)) if star else t for t, star in zip(given, is_star, strict=True)
        )
        kernel = self.kernel
        if not isinstance(kernel, registry.CPUDispatcher) or kernel._can_compile:
            return given
        chosen = kernel.typingctx.resolve_overload(self.function, kernel.nopython_signatures, given, {})
        if chosen is None:
            raise InputError(
                f"{self.function.__name__} has no signature that takes ({', '.join(map(str, given))})"
            )
        return tuple(chosen.args)

    def _call(
        self, context: Any, builder: Any, given: Any, arguments: Any, compiled: Compiled | None = None
    ) -> Call:
        compiled, values = compiled or self.compiled(given), cgutils.unpack_tuple(builder, arguments)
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

    def gradient(self, with_value: bool, argnums: tuple[int, ...] | int, has_budget: bool) -> Any:
        """Return a dispatcher that takes a tape's address and size, a budget, and the kernel's arguments."""
        if (key := (with_value, argnums, has_budget)) not in self._dispatchers:
            names = {"_run": self.primitive(*key)}
            dispatcher = self.wrapper("_tape, _bytes, _budget, ", "_run(_tape, _bytes, _budget, {})", names)
            self._dispatchers.setdefault(key, dispatcher)
        return self._dispatchers[key]

    def primitive(self, with_value: bool, argnums: tuple[int, ...] | int, has_budget: bool) -> Any:
        """Return the intrinsic that `gradient` calls. It takes the kernel's arguments as one tuple."""

        def run(_: Any, tape: Any, size: Any, budget: Any, arguments: Any) -> Any:
            lowered = (whole := self.compiled(arguments)).lowered
            if not isinstance(lowered.return_type, types.Float):
                cause = f"{self.function.__name__} returns {lowered.return_type}, and not one real number"
                raise InputError(f"{cause}; use tripcount.vjp", lowered.location.file, lowered.location.line)
            if has_budget:
                self.checkpointed(whole)
            found = self._gradients_type(lowered.argument_types, argnums)
            result = types.Tuple((lowered.return_type, found)) if with_value else found
            return result(types.intp, types.intp, types.intp, arguments), _without_a_reference(lower, 3)

        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            whole, (address, given, budget, arguments) = self.compiled(signature.args[3]), values
            result = cgutils.alloca_once(builder, context.get_value_type(signature.return_type))

            def differentiate(compiled: Compiled, budget: Any = None) -> None:
                call = self._call(context, builder, signature.args[3], arguments, compiled)
                value = call.both_passes(builder.inttoptr(address, cgutils.voidptr_t), given, budget)
                found = self._gradients(context, builder, call, compiled, argnums)
                call.free_all()
                builder.store(
                    context.make_tuple(builder, signature.return_type, [value, found])
                    if with_value
                    else found,
                    result,
                )

            if not has_budget:
                differentiate(whole)
                return builder.load(result)
            with builder.if_else(self._call(context, builder, signature.args[3], arguments).fits(budget)) as (
                fits,
                does_not,
            ):
                with fits:
                    differentiate(whole)
                with does_not:
                    if isinstance(other := self.checkpointed(whole), Compiled):
                        differentiate(other, budget)
                    else:
                        cause = f"the tape does not fit in the budget; {other.cause}"
                        context.call_conv.return_user_exc(
                            builder, InputError, (cause, other.file, other.line)
                        )
            return builder.load(result)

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
            result = types.Tuple((compiled.lowered.return_type, BYTES, BYTES, shadows))
            return result(arguments), _without_a_reference(lower, 0)

        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            call = self._call(context, builder, signature.args[0], values[0])
            sizes = (
                _WORD(State(self.compiled(signature.args[0])).size),
                call.measure(cgutils.voidptr_t(None), _WORD(NO_TAPE)),
            )
            blocks = [(*call.allocate(size, is_tape=size is sizes[1]), size) for size in sizes]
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
