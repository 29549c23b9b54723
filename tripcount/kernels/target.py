"""A private Numba target, on which kernels and all that they call are lowered but never compiled.

It has its own contexts and dispatchers, as Numba's CUDA target has. So the user's dispatchers gain no
signatures, no cache file is read or written, and Numba's own library functions are lowered afresh here,
where their IR can be seen before it is optimised. Everything runs under Numba's compiler lock.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, cached_property, partial
from types import FunctionType
from typing import Any

from tripcount.kernels import complexes, integers, iterators
from tripcount.kernels.arrays import elementwise, table
from tripcount.kernels.bytecode import normalise
from tripcount.kernels.convention import MarkingConvention
from tripcount.kernels.earlier import Earlier, compiled_as_overload, forget_overloads
from tripcount.kernels.internals import (
    CallFrame,
    CallStack,
    StencilFunc,
    StencilFuncLowerer,
    UfuncBase,
    cgutils,
    compiler,
    cpu,
    dispatcher,
    global_compiler_lock,
    registry,
    rtsys,
    target_extension,
    types,
    typing,
)
from tripcount.kernels.library import AGAIN, RecordingCodegen
from tripcount.kernels.parallel import requested
from tripcount.kernels.pipeline import NeedsObjectMode, marking_pipeline
from tripcount.kernels.source_loops import is_users
from tripcount.kernels.versions import as_the_newest

_NAME = "tripcount"
# A prange runs the same iterations in any order, so it is lowered as the one serial loop it stands for.
_FIXED_OPTIONS = {"nopython": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True, "debug": False}
_KEPT_OPTIONS = ("boundscheck", "error_model", "fastmath", "inline", "no_rewrites", "_nrt")


class Analysed(target_extension.CPU):  # type: ignore[misc]
    """The target's token. It inherits every overload that the CPU has."""


class _OwnStack(CallStack):  # type: ignore[misc]
    """Numba asks the top frame which target to compile an overload for, and assumes the CPU without one."""

    @contextmanager
    def grounded(self) -> Iterator[None]:
        self._stack.append(CallFrame(Analysed, None, _NoFunction, ()))
        try:
            yield
        finally:
            self._stack.pop()
            self._fail_cache.clear()


class _NoFunction:
    func = None


class _Typing(typing.Context):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.callstack = _OwnStack()
        self.copies: dict[Any, Copy] = {}

    def resolve_value_type(self, val: Any) -> Any:
        if isinstance(val, StencilFunc):
            val = _private_stencil(val)
        try:
            return self.private_type(super().resolve_value_type(val))
        except ValueError:  # jitclasses and ufuncs make themselves known to the CPU's context alone
            return registry.cpu_target.typing_context.resolve_value_type(val)

    def resolve_function_type(self, func: Any, args: Any, kws: Any) -> Any:
        own = table.signature_of(func, args, kws)
        return own or super().resolve_function_type(self.private_type(func), args, kws)

    def private_type(self, type_: Any) -> Any:
        if type(type_) is types.Dispatcher and isinstance(type_.dispatcher, registry.CPUDispatcher):
            return types.Dispatcher(self.copy_of(type_.dispatcher))
        return type_

    def copy_of(self, original: Any) -> Copy:
        if original not in self.copies:
            pipeline = original._compiler.pipeline_class
            copy = self.copies[original] = Copy(
                original.py_func, original.locals, original.targetoptions, pipeline
            )
            copy.original = original
            copy.earlier.update({key: Earlier(result) for key, result in original.overloads.items()})
            if not original._can_compile:  # its arguments are converted to the declared types
                for signature in original.nopython_signatures:
                    copy.compile(signature)
                copy.disable_compile()
        return self.copies[original]

    def core_of(self, ufunc: Any, compiled: Any) -> Any:
        """Lower the function inside a result of `numba.vectorize`, as that has `compiled` it."""
        if ufunc not in self.copies:
            inner = ufunc._dispatcher
            self.copies[ufunc] = Copy(
                inner.py_func, inner.locals, inner.targetoptions | {"error_model": "numpy"}
            )
        copy, signature = self.copies[ufunc], compiled.signature
        copy.earlier[signature.args] = Earlier(compiled)
        copy.compile(signature)
        return copy.overloads[signature.args]


class _Lowering(cpu.CPUContext):  # type: ignore[misc]
    def init(self) -> None:
        self.is32bit = registry.cpu_target.target_context.is32bit
        self._internal_codegen = RecordingCodegen(_NAME)
        self.special_ops["arrayexpr"] = elementwise.lower_expression

    def load_additional_registries(self) -> None:
        rtsys.initialize(registry.cpu_target.target_context)  # which must be compiled for real
        super().load_additional_registries()

    @property
    def call_conv(self) -> Any:
        return MarkingConvention(self)

    def get_executable(self, library: Any, fndesc: Any, env: Any) -> object:
        """Numba uses the result only as a key."""
        return object()

    def get_function(self, fn: Any, sig: Any, _firstcall: bool = True) -> Any:
        """The methods of a jitclass are typed through their own dispatchers, so their copies may be new."""
        if (private := self.typing_context.private_type(fn)) is not fn:
            private.dispatcher.get_call_template(sig.args, {})
        if not _firstcall:
            return super().get_function(private, sig, _firstcall)
        if (rule := table.rule_for(fn, sig)) is not None:
            return lambda builder, values, loc=None: rule.lower(self, builder, sig.as_function(), values)
        self._borrow(private)
        implementation = super().get_function(private, sig, _firstcall)
        if isinstance(sig.return_type, types.Integer):
            return _followed(implementation, integers.without_promises)
        if iterators.starts_odometer(fn, sig.return_type):
            return _followed(implementation, partial(iterators.with_counter, self, sig.return_type))
        return implementation

    def get_ufunc_info(self, ufunc_key: Any) -> Any:
        loops = super().get_ufunc_info(ufunc_key).items()
        return {types_: integers.ufunc_loop(complexes.LOOPS.get(loop, loop)) for types_, loop in loops}

    def make_constant_array(self, builder: Any, typ: Any, ary: Any) -> Any:
        """Numba copies a small contiguous array into the code, and reads any other in place."""
        before = set(builder.module.globals)
        array = super().make_constant_array(builder, typ, ary)
        copies = [g for name, g in builder.module.globals.items() if name not in before and g.global_constant]
        if not copies:
            self.active_code_library.global_arrays.append(ary)
        elif self.active_code_library.was_compiled and ary.flags.writeable:
            copies[0].storage_class = "externally_initialized"  # its items may have changed since
        return array

    def _borrow(self, function: Any) -> None:
        """Ufuncs likewise give their lowering to the CPU's context alone."""
        if isinstance(function, types.Function) and isinstance(key := function.typing_key, UfuncBase):
            self._defns[key] = registry.cpu_target.target_context._defns[key]

    def get_getattr(self, typ: Any, attr: str) -> Any:
        implementation = super().get_getattr(typ, attr)
        if attr != "flat" or not isinstance(typ, types.Array) or typ.layout == "C":
            return implementation
        return lambda context, builder, *rest: iterators.with_counter(
            context, types.NumpyFlatType(typ), builder, implementation(context, builder, *rest)
        )

    def get_setattr(self, attr: str, sig: Any) -> Any:
        self.active_code_library.assigned.add((sig.args[0], attr))
        return super().get_setattr(attr, sig)

    def call_internal(self, builder: Any, fndesc: Any, sig: Any, args: Any) -> Any:
        if fndesc is self.fndesc:
            return self.call_unresolved(builder, fndesc.mangled_name, sig, args)
        return super().call_internal(builder, fndesc, sig, args)

    def call_unresolved(self, builder: Any, name: str, sig: Any, args: Any) -> Any:
        """A function that was called with a literal calls another copy of itself, which is finished."""
        convention = self.call_conv
        self.active_code_library.add_linking_library(self.codegen().homes.get(name))
        type_ = convention.get_function_type(sig.return_type, sig.args)
        callee = cgutils.get_or_insert_function(builder.module, type_, name + AGAIN)
        status, result = convention.call_function(builder, callee, sig.return_type, sig.args, args)
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)
        return result


def _followed(implementation: Any, change: Callable[[Any, Any], Any]) -> Any:
    return lambda builder, *rest, **named: change(builder, implementation(builder, *rest, **named))


class _Descriptor(registry.CPUTarget):  # type: ignore[misc]
    @cached_property
    def _toplevel_typing_context(self) -> Any:
        return _Typing()

    @cached_property
    def _toplevel_target_context(self) -> Any:
        return _Lowering(self.typing_context, _NAME)


class Copy(dispatcher.Dispatcher):
    """A dispatcher on the private target. It cannot be called."""

    targetdescr = _Descriptor(_NAME)
    original: Any = None  # the user's dispatcher
    _compiler: Any

    def __init__(self, function: Any, locals: Any, options: Any, pipeline: Any = compiler.Compiler) -> None:
        if options.get("forceobj"):
            raise NeedsObjectMode(function.__name__)
        kept = {name: options[name] for name in _KEPT_OPTIONS if name in options}
        if options.get("debug"):
            kept["boundscheck"] = options.get("boundscheck") is not False
        function, tests = _normalised(function)
        module = function.__module__ or ""
        self.is_users = is_users(function.__code__.co_filename) and not module.startswith("numba.")
        if self.is_users:
            pipeline = marking_pipeline(pipeline)
        super().__init__(function, dict(locals), kept | _FIXED_OPTIONS, pipeline)
        function.transformations = requested(options.get("parallel"))
        function.while_tests = self.while_tests = tests
        self.earlier: dict[tuple[Any, ...], Earlier] = {}  # by the types of the arguments
        function.earlier = self.earlier

    def compile(self, sig: Any) -> Any:
        options = self._compiler.targetoptions
        if earlier := self.earlier.get(tuple(getattr(sig, "args", sig))):
            self._compiler.targetoptions = options | earlier.options
        try:
            return super().compile(sig)
        finally:
            self._compiler.targetoptions = options

    def add_overload(self, cres: Any) -> None:
        self.overloads[tuple(cres.signature.args)] = cres

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        raise TypeError("a kernel is never run while it is analysed")


def _normalised(function: Any) -> tuple[Any, Any]:
    code, tests = normalise(function.__code__)
    copy = FunctionType(
        code, function.__globals__, function.__name__, function.__defaults__, function.__closure__
    )
    copy.__kwdefaults__, copy.__qualname__ = function.__kwdefaults__, function.__qualname__
    copy.__module__ = function.__module__
    vars(copy).update(vars(function))
    return copy, tests


@cache
def _private_stencil(stencil: Any) -> Any:
    """A stencil compiles itself, with the contexts that it holds."""
    private = object.__new__(StencilFunc)
    vars(private).update(vars(stencil), _type_cache={}, _lower_me=StencilFuncLowerer(private))
    private._typingctx, private._targetctx = Copy.targetdescr.typing_context, Copy.targetdescr.target_context
    private._install_type(private._typingctx)
    return private


def _jit(**options: Any) -> Callable[[Any], Copy]:
    def decorate(function: Any) -> Copy:
        copy = Copy(function, options.get("locals", {}), options)
        if copy.is_users:
            vars(copy.py_func)["as_overload"] = compiled_as_overload(function)
        return copy

    return decorate


@cache
def _register() -> None:
    target_extension.target_registry[_NAME] = Analysed
    target_extension.dispatcher_registry[Analysed] = Copy
    target_extension.jit_registry[Analysed] = _jit


@contextmanager
def private_target() -> Iterator[Any]:
    """Holds the compiler lock, and gives the typing context. Copies of dispatchers last until the end."""
    with global_compiler_lock, as_the_newest():
        _register()
        context = Copy.targetdescr.typing_context
        is_outermost = not context.callstack  # a kernel may call a gradient that has yet to be compiled
        with context.callstack.grounded():
            try:
                yield context
            finally:
                if is_outermost:
                    context.copies.clear()
                    forget_overloads(lambda found: isinstance(found, Copy) and found.is_users)
