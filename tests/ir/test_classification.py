"""Every attribute, linkage, metadata kind and operand bundle of LLVM has been given one of three verdicts.

HANDLED   An analysis reads it.
UNKNOWN   It weakens a usual guarantee, and what it bears on is then not followed.
IGNORED   It only adds a promise, or bears on no value and no access to memory.

When LLVM adds a name, read its entry in the language reference before you add it here. It may be ignored
only if every run that it allows is also allowed without it.
"""

import re

import pytest

from tests.ops.test_table import llvm_header
from tripcount.ir import attribute_names, symbols
from tripcount.ir.reader import read
from tripcount.memory.calls import INERT_BUNDLES

ATTRIBUTES = {
    "handled": """builtin byval captures dereferenceable memory noalias nofree nonnull noreturn noundef
        nounwind null_pointer_is_valid range readnone readonly returned vscale_range writeonly
        dead_on_return swifterror""",  # the memory behind these two is not there for a reverse pass
    "unknown": """convergent inalloca naked nobuiltin preallocated presplitcoroutine returns_twice strictfp
        denormal-fp-math denormal-fp-math-f32 less-precise-fpmad loader-replaceable""",
    # Promises that nothing relies on. What they turn into poison is taken not to occur.
    "ignored as promises": """align allocalign allockind allocptr allocsize dead_on_unwind
        dereferenceable_or_null initializes mustprogress nocallback nocreateundeforpoison nodivergencesource
        nofpclass norecurse nosync speculatable willreturn writable coro_elide_safe
        coro_only_destroy_when_complete no-infs-fp-math no-nans-fp-math no-signed-zeros-fp-math""",
    "ignored as matters of the ABI": """alignstack byref elementtype immarg inreg nest noext signext sret
        swiftasync swiftself uwtable zeroext""",
    "ignored as matters of code generation": """alwaysinline cold fn_ret_thunk_extern hot hybrid_patchable
        inlinehint jumptable minsize nocf_check noduplicate noimplicitfloat noinline nomerge nonlazybind
        noprofile noredzone optdebug optforfuzzing optnone optsize safestack shadowcallstack skipprofile
        speculative_load_hardening ssp sspreq sspstrong no-inline-line-tables no-jump-tables
        profile-sample-accurate use-sample-profile marked_for_windows_hot_patching
        allow_direct_access_in_hot_patch_function""",
    "ignored as checks, which can only end a run": """disable_sanitizer_instrumentation nosanitize_bounds
        nosanitize_coverage sanitize_address sanitize_alloc_token sanitize_hwaddress sanitize_memory
        sanitize_memtag sanitize_numerical_stability sanitize_realtime sanitize_realtime_blocking
        sanitize_thread sanitize_type""",
}
LINKAGES = {
    "handled": "external internal private available_externally linkonce_odr weak_odr",
    "unknown": "weak linkonce common appending extern_weak",
}
METADATA = {
    "handled": "dbg llvm.loop tbaa range invariant.load alias.scope noalias nonnull noundef align",
    "unknown": "fpmath absolute_symbol",
    "ignored as promises": """tbaa.struct dereferenceable dereferenceable_or_null invariant.group callees
        callback callee_type captures nofree noalias.addrspace llvm.access.group llvm.mem.parallel_loop_access
        type vcall_visibility""",
    # `mmra` weakens the order of atomic operations, from which nothing is concluded.
    "ignored as matters of code generation": """prof nontemporal make.implicit unpredictable section_prefix
        associated irr_loop annotation nosanitize func_sanitize exclude memprof callsite kcfi_type pcsections
        DIAssignID coro.outside.frame mmra alloc_token implicit.ref llvm.preserve.access.index""",
}
BUNDLES = {
    "unknown": """deopt gc-transition cfguardtarget preallocated gc-live clang.arc.attachedcall align
        deactivation-symbol""",
    "ignored as matters of control": "funclet ptrauth kcfi convergencectrl",
}


def names(verdicts, *kinds):
    return [name for kind, text in verdicts.items() if kind.startswith(kinds or "") for name in text.split()]


def linkages_of_llvm():
    listed = re.search(r"enum LinkageTypes \{(.*?)\}", llvm_header("GlobalValue.h"), re.S)[1]
    words = (re.findall(r"ODR|[A-Z][a-z]+", each) for each in re.findall(r"^ *(\w+)Linkage\b", listed, re.M))
    spelled = ("_".join(each).lower().removesuffix("_any") for each in words)
    return [each.replace("link_once", "linkonce").replace("external_weak", "extern_weak") for each in spelled]


def test_every_attribute_is_classified():
    listed = re.findall(r'^def \w+\s*:\s*\w+Attr<\s*"([^"]+)"', llvm_header("Attributes.td"), re.M)
    assert sorted(names(ATTRIBUTES)) == sorted(listed)


def test_every_attribute_that_is_a_keyword_is_read_as_one():
    listed = re.findall(r'^def \w+\s*:\s*(\w+)Attr<\s*"([^"]+)"', llvm_header("Attributes.td"), re.M)
    assert {name for kind, name in listed if "Str" not in kind} == attribute_names.KEYWORDS - {"nocapture"}


def test_every_linkage_is_classified():
    assert sorted(names(LINKAGES)) == sorted(linkages_of_llvm()) == sorted(symbols.LINKAGES)


def test_every_kind_of_metadata_is_classified():
    listed = re.findall(r'^LLVM_FIXED_MD_KIND\(\w+,\s*"([^"]+)"', llvm_header("FixedMetadataKinds.def"), re.M)
    assert sorted(names(METADATA)) == sorted(listed)


def test_every_bundle_is_classified():
    listed = re.findall(r'OB_\w+ = \d+, *// "([^"]+)"', llvm_header("LLVMContext.h"))
    assert sorted(names(BUNDLES)) == sorted(listed)
    assert set(names(BUNDLES, "ignored")) == INERT_BUNDLES.intersection(listed)


@pytest.mark.parametrize("linkage", names(LINKAGES))
def test_an_initializer_is_trusted_just_where_the_linkage_is_handled(linkage):
    value = "" if linkage == "extern_weak" else "zeroinitializer"
    module = read(f"@g = {'' if linkage == 'external' else linkage} global [1 x i8] {value}")
    assert (module.variables["g"].initializer is not None) == (linkage in names(LINKAGES, "handled"))
