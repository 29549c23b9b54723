"""What the IR does not promise is not assumed. Each case has a neighbour that does promise it."""

import pytest

import tripcount
from tripcount.memory.effects import TOUCHING
from tripcount.ops.operation import NO_MEMORY
from tripcount.ops.table import OPCODES


def counted(header, arguments="", before="", body="", rest=""):
    """Return the report on a loop from 0 up to `%limit`, which `before` or `header` works out."""
    text = f"""define void @f({arguments}) {{
    entry:
      {before}
      br label %loop
    loop:
      %i = phi i64 [ 0, %entry ], [ %next, %body ]
      {header}
      %more = icmp slt i64 %i, %limit
      br i1 %more, label %body, label %done
    body:
      {body}
      %next = add nsw i64 %i, 1
      br label %loop
    done:
      ret void
    }}
    {rest}"""
    return tripcount.analyze(text.replace(";", "\n"))["f"]


def count_of(*arguments, **keywords):
    return counted(*arguments, **keywords).loops[0].backedge_taken


@pytest.mark.parametrize(("volatile", "kind"), [("false", "exact"), ("true", "unknown")])
def test_a_limit_that_is_copied(volatile, kind):
    copy = f"call void @llvm.memcpy.p0.p0.i64(ptr %now, ptr %p, i64 32, i1 {volatile})"
    count = count_of(f"{copy}; %limit = load i64, ptr %now", "ptr %p", "%now = alloca [4 x i64]")
    assert count.kind == kind


@pytest.mark.parametrize(("volatile", "symbols"), [("", ()), ("volatile", ("limit",))])
def test_what_a_volatile_store_wrote_may_not_be_there(volatile, symbols):
    count = count_of("", "ptr %p", f"store {volatile} i64 3, ptr %p; %limit = load i64, ptr %p")
    assert count.symbol_names == symbols


@pytest.mark.parametrize(("space", "tested"), [(0, "p"), (256, "apart")])
def test_addresses_are_compared_only_within_one_space(space, tested):
    pointer = f"ptr addrspace({space}) %p"
    count = count_of("%limit = load i64, ptr %n", f"ptr %n, {pointer}", body=f"store i64 9, {pointer}")
    assert {"p", "apart"} & set(count.symbol_names) == {tested}


@pytest.mark.parametrize(("space", "symbols"), [(0, ()), (256, ("limit",))])
def test_one_number_is_two_places_in_two_spaces(space, symbols):
    pointers = f"%p = inttoptr i64 %a to ptr; %q = inttoptr i64 %a to ptr addrspace({space})"
    before = f"{pointers}; store i64 3, ptr addrspace({space}) %q; %limit = load i64, ptr %p"
    assert count_of("", "i64 %a", before).symbol_names == symbols


INTERPOSING = '!llvm.module.flags = !{!0}; !0 = !{i32 1, !"SemanticInterposition", i32 1}'


@pytest.mark.parametrize(
    ("linkage", "flags", "is_final"),
    [
        ("", "", True),
        ("linkonce_odr", "", True),
        ("weak", "", False),
        ("", INTERPOSING, False),
        ("dso_local", INTERPOSING, True),
        ("hidden", INTERPOSING, True),
        ("internal", INTERPOSING, True),
    ],
)
def test_a_definition_that_the_linker_may_replace(linkage, flags, is_final):
    called = count_of(
        "", "", "%limit = call i64 @g()", rest=f"define {linkage} i64 @g() {{ ret i64 4 }}; {flags}"
    )
    loaded = count_of("", "", "%limit = load i64, ptr @g", rest=f"@g = {linkage} constant i64 4; {flags}")
    assert [called.text == "4", loaded.text == "4"] == [is_final, is_final]


SIZE = "%end = getelementptr { i32, i64 }, ptr null, i64 10; %limit = ptrtoint ptr %end to i64"


@pytest.mark.parametrize(
    ("target", "size"),
    [
        ('target triple = "x86_64-unknown-linux-gnu"', 160),
        ('target triple = "i386-unknown-linux-gnu"', 120),
        ('target triple = "x86_64-unknown-linux-gnu"; target datalayout = "e-i64:32"', 120),
        ('target triple = "unknown-unknown-unknown"', 120),
    ],
)
def test_a_missing_layout_is_the_target_s(target, size):
    function = counted("", "", SIZE).program.module.text.partition("define")
    text = target.replace(";", "\n") + "\ndefine" + function[2]
    assert tripcount.analyze(text)["f"].loops[0].backedge_taken.evaluate() == size


def test_an_unknown_target_needs_a_layout():
    with pytest.raises(tripcount.InputError, match="target datalayout"):
        tripcount.analyze('target triple = "spir64"\ndefine void @f() { ret void }')


@pytest.mark.parametrize(("pointer", "is_early"), [("%p", True), ("%made", False)])
def test_memory_is_known_on_entry_only_if_its_address_is(pointer, is_early):
    before = f"%made = call noalias ptr @make(); %limit = load i64, ptr {pointer}"
    report = counted("", "ptr %p", before, rest="declare ptr @make() memory(inaccessiblemem: readwrite)")
    (name,) = report.loops[0].backedge_taken.symbol_names
    assert report.named_inputs[name].known_at_entry == is_early


@pytest.mark.parametrize(
    ("call", "kind"),
    [
        ("memory(none)", "exact"),
        ("memory(argmem: read)", "exact"),
        ("memory(read)", "exact"),
        ("memory(inaccessiblemem: read)", "unknown"),
        ("memory(target_mem0: read)", "unknown"),
        ("memory(none) convergent", "unknown"),
        ('memory(none) [ "state"() ]', "unknown"),
    ],
)
def test_a_limit_that_is_asked_for_in_each_iteration(call, kind):
    assert count_of(f"%limit = call i64 @g() {call}", rest="declare i64 @g()").kind == kind


def test_an_unknown_intrinsic_may_change_what_a_reading_call_sees():
    rest = "declare i64 @g() memory(read)"
    assert count_of("%limit = call i64 @g()", body="call void @llvm.donothing()", rest=rest).kind == "exact"
    rounding = "call void @llvm.set.rounding(i32 0)"
    assert count_of("%limit = call i64 @g()", body=rounding, rest=rest).kind == "unknown"


def test_every_opcode_that_the_table_does_not_clear_is_asked_about_memory():
    touching = {name for name, operation in OPCODES.items() if operation.memory != NO_MEMORY}
    assert touching - {"alloca"} | {"call", "invoke", "callbr"} == TOUCHING


@pytest.mark.parametrize(("attribute", "symbols"), [("", ()), ("returns_twice", ("limit",))])
def test_a_call_that_returns_twice_may_find_any_memory_changed(attribute, symbols):
    before = "store i64 10, ptr %p; call void @mark(); %limit = load i64, ptr %p"
    count = count_of("", "ptr noalias %p", before, rest=f"declare void @mark() {attribute}")
    assert count.symbol_names == symbols


@pytest.mark.parametrize(("space", "symbols"), [(0, ()), (256, ("g",))])
def test_a_constant_is_not_at_the_same_number_in_another_space(space, symbols):
    pointer = f"%a = ptrtoint ptr @g to i64; %p = inttoptr i64 %a to ptr addrspace({space})"
    count = count_of(
        "", "", f"{pointer}; %limit = load i64, ptr addrspace({space}) %p", rest="@g = constant i64 5"
    )
    assert count.symbol_names == symbols
