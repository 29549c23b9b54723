"""A kernel as IR: from a dispatcher and argument types to the text that the engine reads."""

# mypy: disable-error-code="attr-defined"
# Numba's stubs lack most of its types.

from __future__ import annotations

import inspect
import re
import warnings
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from tripcount.errors import InputError
from tripcount.ir.model import Location
from tripcount.kernels.earlier import Earlier, Outdated
from tripcount.kernels.entry import build_entry, entry_name
from tripcount.kernels.internals import errors
from tripcount.kernels.linking import link
from tripcount.kernels.marks import Marks, harvest
from tripcount.kernels.objects import open_fields
from tripcount.kernels.parameters import Leaf, Slot, leaves
from tripcount.kernels.pipeline import NeedsObjectMode
from tripcount.kernels.source_loops import is_users
from tripcount.kernels.target import Copy, private_target

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_NOISE = ("Failed in nopython mode", "Internal error at")


class NeedsLiterals(InputError):
    """The kernel calls `numba.literally`, and so is compiled for the values of these arguments."""

    def __init__(self, positions: Collection[int], location: Location) -> None:
        cause = "the kernel is compiled for each value of an argument, so give example arguments"
        super().__init__(cause, location.file, location.line)
        self.positions = positions


@dataclass(frozen=True, slots=True)
class Lowered:
    """`text` defines `i32 @name(ptr %retptr, ptr %excinfo, slots...)`, which returns 0 or -2 for success."""

    name: str
    text: str
    slots: tuple[Slot, ...]
    leaves: tuple[Leaf, ...]
    parameters: inspect.Signature
    argument_types: tuple[Any, ...]
    return_type: Any
    return_size: int  # the bytes that `%retptr` must have room for
    converts: bool  # whether the kernel has declared types, to which arguments are converted
    location: Location
    marks: Mapping[str, Marks]  # by function
    kernel: Any  # what it was lowered from
    compiled: Any  # the overload of `kernel` whose globals and options it has, if Numba had compiled one
    global_arrays: tuple[Any, ...]  # those that it reads in place
    linked: frozenset[str]  # the qualified names of the Python functions that it is made of


def lower(
    kernel: Any,
    argument_types: Sequence[Any],
    return_type: Any = None,
    compiled: Any = ...,
    opens_fields: bool = True,
) -> Lowered:
    """`kernel` is a dispatcher or a plain function. It is left as it is, and never run.

    `compiled` is the overload that Numba would run, or None. By default it is that of these types.
    With `opens_fields`, the fields of a jitclass become arguments of their own where they can.
    """
    if compiled is ...:
        compiled = getattr(kernel, "overloads", {}).get(tuple(argument_types))
    function = getattr(kernel, "py_func", kernel)
    code = function.__code__
    location = Location(code.co_filename, code.co_firstlineno, 0, function.__qualname__)
    if inspect.isgeneratorfunction(function):
        message = f"{function.__name__} is a generator; analyse a kernel that loops over it"
        raise InputError(message, location.file, location.line)
    with private_target() as context:
        result = _compile(context, kernel, tuple(argument_types), return_type, compiled, location)
        libraries = result.library.closure()
        texts = [text for library in libraries for text in library.texts]
        name, parameters = entry_name(function, texts), inspect.signature(function)
        assigned = {field for library in libraries for field in library.assigned}
        fields = open_fields(result.signature.args, result.signature.return_type, assigned)
        found = tuple(leaves(parameters, result.signature.args, fields if opens_fields else ()))
        true_strides = any(library.reads_strides for library in libraries)
        target = result.target_context
        entry, slots = build_entry(target, result.fndesc, name, found, true_strides, assigned)
        loops = {number: loop for library in libraries for number, loop in library.loops.items()}
        try:
            text, marks = harvest(link(name, result.fndesc.mangled_name, [*texts, entry]), loops)
        except RuntimeError as error:  # LLVM's complaint about the IR
            raise _refusal(error, result.signature.args, location) from None
        returned = result.signature.return_type
        size = target.get_abi_sizeof(target.call_conv.get_return_type(returned).pointee)
    converts = not getattr(kernel, "_can_compile", True)
    return Lowered(
        name,
        text,
        tuple(slots),
        found,
        parameters,
        result.signature.args,
        returned,
        size,
        converts,
        location,
        marks,
        kernel,
        compiled,
        tuple(array for library in libraries for array in library.global_arrays),
        frozenset(library.name for library in libraries),
    )


def _compile(
    context: Any, kernel: Any, arguments: tuple[Any, ...], returned: Any, compiled: Any, location: Location
) -> Any:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", errors.NumbaWarning)
            copy = (
                context.copy_of(kernel)
                if hasattr(kernel, "overloads")
                else Copy(getattr(kernel, "py_func", kernel), {}, getattr(kernel, "options", {}))
            )
            if arguments not in copy.overloads:
                copy.earlier.pop(arguments, None)
                copy.earlier.update({arguments: Earlier(compiled)} if compiled else {})
                copy.disable_compile(False)
                copy.compile(arguments if returned is None else returned(*arguments))
            return copy.overloads[arguments]
    except errors.ForceLiteralArg as error:
        raise NeedsLiterals(error.requested_args, location) from None
    except NeedsObjectMode as error:
        message = f"{error} needs object mode, where loops run in the interpreter and have no IR"
        raise InputError(message, location.file, location.line) from None
    except Outdated as error:
        message = f"{error}, so the code that runs cannot be told; define the functions again"
        raise InputError(message, location.file, location.line) from None
    except Exception as error:  # overloads are arbitrary code, and Numba passes on whatever they raise
        raise _refusal(error, arguments, location) from None


def _refusal(error: Exception, arguments: tuple[Any, ...], location: Location) -> InputError:
    """Numba's message runs to a page. Its first statement and its place are enough to act on."""
    lines = (line.strip() for line in _COLOUR.sub("", str(error)).splitlines())
    said = [line for line in lines if line and not line.startswith(_NOISE)] or [type(error).__name__]
    cause = said[0]
    if cause.endswith("signature:") and len(said) > 1:
        cause = "no implementation of " + said[1].removeprefix(">>> ")
    place = getattr(error, "loc", None)
    if place is not None and place.line and is_users(place.filename):
        location = Location(place.filename, place.line)
    signature = ", ".join(map(str, arguments))
    return InputError(
        f"Numba cannot compile the kernel for ({signature}): {cause[:300]}", location.file, location.line
    )
