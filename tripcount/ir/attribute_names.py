"""This module says what each name in an `Attributes` mapping is, and where in the text it belongs.

The model has one mapping for a function or a call, although LLVM writes it in three places:

    define fastcc noundef i32 @f() nounwind "frame-pointer"="all"
    {"fastcc": "", "noundef": "", "nounwind": "", "frame-pointer": "all"}

Nearly every name is valid in only one of those places. The exceptions are `alignstack` and string
attributes, which have the prefix "return " when they are on the result.

A string attribute has no quotes in the mapping, unless it would then be mistaken for something else.
The string attribute "noreturn" means nothing to LLVM, so its name is `"noreturn"` with the quotes.
"""

from __future__ import annotations

import re
from collections.abc import Mapping

# This maps an attribute's name to the text in its parentheses, to its string value, or to "":
# {"noalias": "", "memory": "argmem: read", "range": "i32 0, 10"}. Attribute groups are expanded.
Attributes = Mapping[str, str]

RETURN_PREFIX = "return "
RETURN_KEYWORDS = frozenset(
    {"align", "dereferenceable", "dereferenceable_or_null", "noalias", "nonnull"}
    | {"inreg", "noext", "signext", "zeroext", "nofpclass", "noundef", "range"}
)
KEYWORDS = RETURN_KEYWORDS | frozenset(
    """alignstack allocalign allockind allocptr allocsize alwaysinline builtin byref byval captures cold
    convergent coro_elide_safe coro_only_destroy_when_complete dead_on_return dead_on_unwind
    disable_sanitizer_instrumentation elementtype fn_ret_thunk_extern hot hybrid_patchable immarg inalloca
    initializes inlinehint jumptable memory minsize mustprogress naked nest nobuiltin nocallback nocapture
    nocf_check nocreateundeforpoison nodivergencesource noduplicate nofree noimplicitfloat noinline nomerge
    nonlazybind noprofile norecurse noredzone noreturn nosanitize_bounds nosanitize_coverage nosync nounwind
    null_pointer_is_valid optdebug optforfuzzing optnone optsize preallocated presplitcoroutine readnone
    readonly returned returns_twice safestack sanitize_address sanitize_alloc_token sanitize_hwaddress
    sanitize_memory sanitize_memtag sanitize_numerical_stability sanitize_realtime sanitize_realtime_blocking
    sanitize_thread sanitize_type shadowcallstack skipprofile speculatable speculative_load_hardening sret ssp
    sspreq sspstrong strictfp swiftasync swifterror swiftself uwtable vscale_range willreturn writable
    writeonly""".split()  # noqa: SIM905
)
# These let the compiler change the results of floating-point operations. The first is from before LLVM 22.
LOOSE_MODES = frozenset({"unsafe-fp-math", "less-precise-fpmad"})
_CALLING_CONVENTION = re.compile(r"cc\d+|\w+cc|aarch64_(?:\w+_pcs|sme_preserve\w+)|(?:amdgpu|ptx|spir)_\w+")


def is_calling_convention(name: str) -> bool:
    return _CALLING_CONVENTION.fullmatch(name) is not None


def is_string_attribute(name: str) -> bool:
    return name not in KEYWORDS and not is_calling_convention(name)


def needs_quotes(string: str) -> bool:
    """Say whether the string attribute `string` must keep its quotes in a mapping."""
    return not string or not is_string_attribute(string) or string.startswith(('"', RETURN_PREFIX))


def calling_convention(attributes: Attributes) -> Attributes:
    """Select the calling convention of a function or a call. The result is empty for that of C."""
    return {name: value for name, value in attributes.items() if is_calling_convention(name)}


def return_attributes(attributes: Attributes) -> Attributes:
    """Select the attributes of the result of a function or a call."""
    return {name: value for name, value in attributes.items() if _is_on_result(name)}


def function_attributes(attributes: Attributes) -> Attributes:
    """Select the attributes that follow the argument list of a function or a call."""
    return {
        name: value
        for name, value in attributes.items()
        if not _is_on_result(name) and not is_calling_convention(name)
    }


def float_modes(attributes: Attributes) -> frozenset[str]:
    """Name the attributes by which a function's floating-point arithmetic departs from IEEE 754."""
    return frozenset(
        name
        for name, value in attributes.items()
        if (name.startswith("denormal-fp-math") and ("zero" in value or "sign" in value))
        or (name in LOOSE_MODES and value == "true")
    )


def target_features(attributes: Attributes) -> frozenset[str]:
    """Name the extensions of the instruction set that a function is allowed."""
    return frozenset(
        name for name in attributes.get("target-features", "").split(",") if name.startswith("+")
    )


def _is_on_result(name: str) -> bool:
    return name in RETURN_KEYWORDS or name.startswith(RETURN_PREFIX)
