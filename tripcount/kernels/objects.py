"""What can be known of the jitclass instances and typed lists that a kernel is handed."""

# mypy: disable-error-code="attr-defined"
# Numba's stubs lack most of its types.

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from typing import Any

from tripcount.kernels.internals import types

Field = tuple[Any, str]  # the type of an instance, and a name
_SELF_CONTAINED = (
    types.Number,
    types.Boolean,
    types.NoneType,
    types.Omitted,
    types.Array,
    types.UnicodeType,
    types.Dispatcher,
    types.NumPyRandomGeneratorType,
)
# Numba reaches a typed list through these two functions of its C library. See `NB_List` in its listobject.h.
LIST_ACCESSORS = {
    "numba_list_size_address": """define i64 @numba_list_size_address(ptr %list) {
  %address = ptrtoint ptr %list to i64
  ret i64 %address
}""",
    "numba_list_base_ptr": """define ptr @numba_list_base_ptr(ptr %list) {
  %field = getelementptr i8, ptr %list, i64 48
  %items = load ptr, ptr %field
  ret ptr %items
}""",
}


def reachable(type_: Any) -> Iterator[Any]:
    """Yield a type and those of all that a value of it leads to, with None for what cannot be told."""
    yield type_
    if isinstance(type_, types.ClassInstanceType | types.BaseTuple):
        members = list(type_.struct.values() if isinstance(type_, types.ClassInstanceType) else type_)
    elif isinstance(type_, types.List | types.ListType | types.Set):
        members = [type_.dtype, type_.dtype]  # twice, since there may be many
    else:
        members = [] if type_ is None or isinstance(type_, _SELF_CONTAINED) else [None]
    for member in members:
        yield from reachable(member)


def are_alone(arguments: Iterable[Any]) -> set[Any]:
    """Return the types of which a call with these types can reach only one value."""
    met = Counter(each for argument in arguments for each in reachable(argument))
    return set() if None in met else {each for each, times in met.items() if times == 1}


def open_fields(arguments: Collection[Any], result: Any, assigned: Collection[Field]) -> set[Field]:
    """Return the fields that the analysed function takes as arguments of their own.

    The kernel then works on a copy of the instance. So it must not return that, nor write to it if it may
    have two names. An array whose field is assigned may be freed, unlike an argument.
    """
    met = {each for argument in arguments for each in reachable(argument)} - set(reachable(result))
    shared = {owner for owner, _ in assigned} - are_alone(arguments)
    return {
        (owner, name)
        for owner in met - shared
        if isinstance(owner, types.ClassInstanceType) and None not in reachable(result)
        for name, type_ in owner.struct.items()
        if all(_is_plain(each, (owner, name) in assigned) for each in reachable(type_))
    }


def _is_plain(type_: Any, is_assigned: bool) -> bool:
    is_fixed_array = type(type_) is types.Array and not is_assigned
    return is_fixed_array or isinstance(type_, types.Number | types.Boolean | types.BaseTuple)
