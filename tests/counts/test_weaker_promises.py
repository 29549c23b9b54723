"""What the language reference allows beyond the usual. Each case has a neighbour that does not allow it."""

import pytest

import tripcount
from tests.counts.test_closed_world import count_of, counted
from tripcount.ir.reader import read
from tripcount.ops.evaluate import evaluator
from tripcount.ops.table import OPCODES

RELOADED = "store i64 3, ptr %p; {}; %limit = load i64, ptr %p"


def survives(between, rest, arguments="ptr %p", before=""):
    """Say whether a limit that was stored is still taken to be there after some code."""
    return count_of("", arguments, f"{before}; {RELOADED.format(between)}", rest=rest).text == "3"


def trips_after(call, rest):
    """Return the total of a loop of 6 trips, in a run that makes a call before it instead of returning."""
    report = branching(
        f"br i1 %c, label %out, label %on; out: ret void; on: {call}; %limit = add i64 0, 5", rest
    )
    return report.loops[0].total_trips.evaluate({"c": 0})


def branching(before, rest="", attribute=""):
    """Do as `counted`, where `before` ends in a block called `on`."""
    text = f"""define void @f(i1 %c) {attribute} {{
      {before}
      br label %loop
    loop:
      %i = phi i64 [0, %on], [%next, %loop]
      %next = add nsw i64 %i, 1
      %more = icmp slt i64 %i, %limit
      br i1 %more, label %loop, label %done
    done:
      ret void
    }}
    {rest}"""
    return tripcount.analyze(text.replace(";", "\n"))["f"]


@pytest.mark.parametrize(
    ("site", "declaration", "is_builtin"),
    [("", "", True), ("nobuiltin", "", False), ("", "nobuiltin", False), ("builtin", "nobuiltin", True)],
)
@pytest.mark.parametrize("name", ["malloc", "_Znwm"])
def test_a_function_that_only_has_a_library_s_name(name, site, declaration, is_builtin):
    call, rest = f"call ptr @{name}(i64 8) {site}", f"declare ptr @{name}(i64) {declaration}"
    assert survives(call, rest) == is_builtin


@pytest.mark.parametrize(
    ("attribute", "is_builtin"),
    [("", True), ('"no-builtins"', False), ('"no-builtin-rand"', False), ('"no-builtin-memcpy"', True)],
)
def test_a_caller_that_has_no_builtins(attribute, is_builtin):
    rest = f"declare i32 @rand(); define void @g() {attribute} {{ call i32 @rand(); ret void }}"
    assert survives("call void @g()", rest) == is_builtin


@pytest.mark.parametrize(("declaration", "total"), [("", 0), ("nobuiltin", 6)])
def test_an_exit_that_is_not_the_library_s_may_return(declaration, total):
    call = "call void @exit(i32 0)"
    assert trips_after(call, f"declare void @exit(i32) {declaration}") == total


@pytest.mark.parametrize(("bundle", "kept"), [("", True), ('["jl_roots"()]', True), ('["state"()]', False)])
def test_a_bundle_may_write_memory_whatever_is_called(bundle, kept):
    assert survives(f"call double @sin(double 1.0) {bundle}", "declare double @sin(double)") == kept


def test_the_bundles_of_an_assumption_write_nothing():
    assert survives('call void @llvm.assume(i1 1) ["align"(ptr %p, i64 8)]', "")


@pytest.mark.parametrize(("bundle", "total"), [("", 0), ('["deactivation-symbol"(ptr @off)]', 6)])
def test_a_call_that_the_linker_may_turn_off(bundle, total):
    rest = "@off = external global i8; define ptr @stop(ptr %p) { unreachable }"
    assert trips_after(f"notail call ptr @stop(ptr null) {bundle}", rest) == total


@pytest.mark.parametrize(("attribute", "kind"), [("", "exact"), ("byval(i64)", "unknown")])
def test_a_call_reads_what_it_passes_by_value(attribute, kind):
    call, rest = f"%limit = call i64 @g(ptr {attribute} %p)", f"declare i64 @g(ptr {attribute}) memory(none)"
    assert count_of(call, "ptr %p", body="store i64 %i, ptr %p", rest=rest).kind == kind


@pytest.mark.parametrize(("attribute", "is_final"), [("", True), ('"loader-replaceable"', False)])
def test_a_body_that_the_loader_may_replace(attribute, is_final):
    count = count_of("", "", "%limit = call i64 @g()", rest=f"define i64 @g() {attribute} {{ ret i64 4 }}")
    assert (count.text == "4") == is_final


@pytest.mark.parametrize(("attribute", "kept"), [("", True), ("null_pointer_is_valid", False)])
def test_null_stays_valid_in_a_callee_that_is_inlined(attribute, kept):
    rest = f"""define i64 @g(ptr %p) {attribute} {{
        store i64 3, ptr %p; store i64 9, ptr null; %v = load i64, ptr %p; ret i64 %v }}"""
    assert (count_of("", "ptr %p", "%limit = call i64 @g(ptr %p)", rest=rest).text == "3") == kept


@pytest.mark.parametrize(("metadata", "may_be_null"), [("", False), (", !absolute_symbol !0", True)])
def test_an_absolute_symbol_may_be_zero(metadata, may_be_null):
    before = "%none = icmp eq ptr @g, null; %limit = select i1 %none, i64 100, i64 1"
    count = count_of("", "", before, rest=f"@g = external global i8{metadata}; !0 = !{{i64 0, i64 256}}")
    assert (count.text != "1") == may_be_null


def test_the_table_compares_only_the_address_bits_of_pointers():
    text = "define i1 @f(ptr %a, ptr %b) { %c = icmp eq ptr %a, %b  ret i1 %c }"
    for layout, is_equal in (("p:64:64", 0), ("p:64:64:64:32", 1)):
        module = read(f'target datalayout = "{layout}" {text}')
        test = module.functions["f"].entry.instructions[0]
        assert evaluator(OPCODES["icmp"], test, module.layout)([5, 5 + 2**32]) == is_equal


def test_only_the_address_bits_of_pointers_are_compared():
    def count(layout):
        pointers = "%a = inttoptr i64 %x to ptr; %b = inttoptr i64 %y to ptr"
        before = f"{pointers}; %same = icmp eq ptr %a, %b; %limit = select i1 %same, i64 100, i64 1"
        text = counted("", "i64 %x, i64 %y", before).program.module.text.partition("define")[2]
        return tripcount.analyze(f'target datalayout = "{layout}"\ndefine{text}')["f"].loops[0].backedge_taken

    assert count("p:64:64").evaluate({"x": 5, "y": 5 + 2**32}) == 1
    assert count("p:64:64:64:32").symbol_names == ("same",)


# Coroutines

SUSPENDING = """define ptr @make(ptr %p) {attribute} {{
      %id = call token @llvm.coro.id(i32 0, ptr null, ptr null, ptr null)
      %frame = call ptr @frame()
      %handle = call ptr @llvm.coro.begin(token %id, ptr %frame)
      %way = call i8 @llvm.coro.suspend(token none, i1 false)
      switch i8 %way, label %out [i8 0, label %resumed]
    resumed:
      store i64 99, ptr %p
      br label %out
    out:
      ret ptr %handle
    }}
    declare ptr @frame()"""


@pytest.mark.parametrize(("attribute", "kept"), [("", True), ("presplitcoroutine", False)])
def test_a_coroutine_keeps_its_arguments_for_later(attribute, kept):
    before = "%p = alloca i64; %handle = call ptr @make(ptr %p)"
    rest = SUSPENDING.format(attribute=attribute)
    assert survives("call void @llvm.coro.resume(ptr %handle)", rest, "", before) == kept


def as_coroutine(report, attribute):
    text = report.program.module.text.replace(") {", f") {attribute} {{", 1)
    return tripcount.analyze(text)["f"].loops[0].backedge_taken


@pytest.mark.parametrize(("attribute", "kind"), [("", "exact"), ("presplitcoroutine", "unknown")])
def test_anything_may_happen_while_a_coroutine_waits(attribute, kind):
    wait = "call i8 @llvm.coro.suspend(token none, i1 false)"
    loaded = counted("%limit = load i64, ptr %p", "ptr noalias readonly %p", body=wait)
    asked = counted("%limit = call i64 @thread()", body=wait, rest="declare i64 @thread() memory(none)")
    assert [as_coroutine(each, attribute).kind for each in (loaded, asked)] == [kind, kind]


@pytest.mark.parametrize(("attribute", "total"), [("", 0), ("presplitcoroutine", 6)])
def test_a_coroutine_returns_without_a_ret(attribute, total):
    call = "call ptr @g()"
    rest = f"define ptr @g() {attribute} {{ call i1 (...) @llvm.coro.suspend.retcon.i1(); unreachable }}"
    assert trips_after(call, rest) == total


# Floats

QUOTIENT = "%q = fdiv float %a, 3.0{}; %limit = fptosi float %q to i64"


@pytest.mark.parametrize(("metadata", "symbols"), [("", ("a",)), (", !fpmath !0", ("limit",))])
def test_a_quotient_that_may_be_less_accurate(metadata, symbols):
    count = count_of("", "float %a", QUOTIENT.format(metadata), rest="!0 = !{float 2.5}")
    assert count.symbol_names == symbols


@pytest.mark.parametrize(("flag", "symbols"), [("nnan", ("a",)), ("nsz", ("limit",))])
def test_a_quotient_by_a_zero_of_either_sign(flag, symbols):
    before = f"%q = fdiv {flag} float 3.0, %a; %limit = fptosi float %q to i64"
    assert count_of("", "float %a", before).symbol_names == symbols


@pytest.mark.parametrize(
    ("attribute", "is_followed"),
    [
        ('"denormal-fp-math"="ieee,ieee" "unsafe-fp-math"="false"', True),
        ('"denormal-fp-math-f32"="preserve-sign,preserve-sign"', False),
        ('"unsafe-fp-math"="true"', False),
        ('"less-precise-fpmad"="true"', False),
    ],
)
def test_a_callee_keeps_its_own_floating_point_mode(attribute, is_followed):
    rest = f"define i64 @g(float %a) {attribute} {{ {QUOTIENT.format('')}; ret i64 %limit }}"
    count = count_of("", "float %a", "%limit = call i64 @g(float %a)", rest=rest)
    assert (count.symbol_names == ("a",)) == is_followed


@pytest.mark.parametrize(
    ("attribute", "metadata", "is_counted"),
    [("", "", True), ("", ", !fpmath !0", False), ('"unsafe-fp-math"="true"', "", False)],
)
def test_a_counter_that_may_be_less_accurate(attribute, metadata, is_counted):
    text = f"""define void @f() {attribute} {{
    entry:
      br label %loop
    loop:
      %x = phi float [81.0, %entry], [%next, %loop]
      %next = fdiv float %x, 3.0{metadata}
      %more = fcmp ogt float %next, 1.0
      br i1 %more, label %loop, label %done
    done:
      ret void
    }}
    !0 = !{{float 2.5}}"""
    assert (tripcount.analyze(text)["f"].loops[0].backedge_taken.text == "3") == is_counted


# What is not initialised

BIRTH = "call void @llvm.lifetime.start(ptr %p)"


@pytest.mark.parametrize("last", ["freeze i64 %v", "add i64 %v, 0"])
@pytest.mark.parametrize(
    "before",
    [
        "br i1 %c, label %set, label %on; set: store i64 3, ptr %p; br label %on; on:",
        f"br label %on; on: {BIRTH}; store i64 3, ptr %p; {BIRTH}",
    ],
)
def test_a_variable_that_is_not_set_may_be_frozen(before, last):
    count = (
        branching(f"%p = alloca i64; {before}; %v = load i64, ptr %p; %limit = {last}")
        .loops[0]
        .backedge_taken
    )
    assert (count.text != "3") if "freeze" in last else count.kind == "exact"


# Calls


def test_a_callee_s_range_of_vscale_is_not_another_s():
    def kernel(name, lengths):
        before = "%lanes = call i64 @llvm.vscale.i64(); %limit = add i64 %lanes, 0"
        text = counted("", "", before).program.module.text.partition("define")[2].partition("}")[0]
        return "define" + text.replace("@f()", f"@{name}() vscale_range({lengths})") + "}\n"

    choice = """define void @f(i1 %c) {
        br i1 %c, label %a, label %b
        a: call void @short()  ret void
        b: call void @long()  ret void
        }"""
    text = kernel("short", "1, 2") + kernel("long", "4, 16")
    loops = tripcount.analyze(text + choice)["f"].callee_loops
    assert sorted(each.total_iterations.evaluate({"c": 0, "vscale": 8}) for each in loops) == [0, 8]
    assert sorted(each.total_iterations.evaluate({"c": -1, "vscale": 1}) for each in loops) == [0, 1]


@pytest.mark.parametrize(("attribute", "throws"), [("", True), ("nounwind", False)])
def test_an_intrinsic_may_throw_out_of_an_inlined_callee(attribute, throws):
    arguments = "i64 0, i32 0, ptr elementtype(void ()) @risky, i32 0, i32 0, i32 0, i32 0"
    rest = f"""declare void @risky(); declare i32 @catcher(...)
    define void @g() gc "statepoint-example" {{
      call token (i64, i32, ptr, i32, i32, ...) @llvm.experimental.gc.statepoint.p0({arguments}) {attribute}
      ret void
    }}"""
    before = """entry: invoke void @g() to label %on unwind label %caught
    caught: landingpad i32 catch ptr null; br label %on
    on: %limit = phi i64 [1, %entry], [100, %caught]"""
    count = branching(before, rest, "personality ptr @catcher").loops[0].backedge_taken
    assert (count.text != "1") == throws


def test_a_coroutine_s_own_loops_run_without_a_ret():
    before = "br i1 %c, label %out, label %on; out: ret void; on: %limit = add i64 0, 5"
    text = branching(before).program.module.text.replace(") {", ") presplitcoroutine {", 1)
    head, _, tail = text.rpartition("ret void")
    report = tripcount.analyze(f"{head}call i1 (...) @llvm.coro.suspend.retcon.i1()\nunreachable{tail}")["f"]
    assert report.loops[0].total_trips.evaluate({"c": 0}) == 6


def test_the_range_of_a_load_that_only_some_iterations_run():
    text = """define void @f(ptr %p) {
    entry: br label %loop
    loop: %v = load i8, ptr %p; %small = icmp ult i8 %v, 2; br i1 %small, label %flag, label %body
    flag: %b = load i8, ptr %p, !range !0; %zero = icmp eq i8 %b, 0; br i1 %zero, label %done, label %body
    body: %less = add i8 %v, -1; store i8 %less, ptr %p; br label %loop
    done: ret void }
    !0 = !{i8 0, i8 2}"""
    loop = tripcount.analyze(text.replace(";", "\n"))["f"].loops[0]
    assert loop.total_trips.evaluate({"p[0]": 50}) == 51


@pytest.mark.parametrize(("stored", "symbols"), [("store i8 %t, ptr %q", ("n",)), ("", ("q[0]",))])
def test_poison_that_has_passed_through_memory_may_be_frozen(stored, symbols):
    before = f"""%v = load i32, ptr %p; %t = trunc nuw i32 %v to i8; {stored};
        %l = load i8, ptr %q; %n = freeze i8 %l; %limit = zext i8 %n to i64"""
    assert count_of("", "ptr noalias %p, ptr noalias %q", before).symbol_names == symbols


@pytest.mark.parametrize(("flag", "is_followed"), [("nsw", False), ("", True)])
def test_poison_that_is_stored_for_a_callee_to_freeze(flag, is_followed):
    caller = f"""define void @caller(i32 %v, ptr %q) {{
        %t = trunc {flag} i32 %v to i8; store i8 %t, ptr %q; call void @f(ptr %q); ret void }}"""
    before = "%l = load i8, ptr %q; %n = freeze i8 %l; %limit = sext i8 %n to i64"
    text = counted("", "ptr %q", before, rest=caller).program.module.text
    (loop,) = tripcount.analyze(text)["caller"].callee_loops
    assert (loop.total_trips.symbol_names == ("v",)) == is_followed


@pytest.mark.parametrize(("lane", "count"), [("i32", "12"), ("i24", None)])
def test_the_lanes_of_a_vector_have_no_padding(lane, count):
    before = f"""%end = getelementptr <4 x {lane}>, ptr %p, i64 0, i64 3;
        %a = ptrtoint ptr %p to i64; %b = ptrtoint ptr %end to i64; %limit = sub i64 %b, %a"""
    found = count_of("", "ptr %p", before)
    assert (None if found.symbol_names else found.text) == count


def test_poison_for_a_callee_to_freeze_in_a_place_that_a_loop_carries():
    callers = """define void @middle(ptr noalias %q, i32 noundef %m) {
        entry: br label %loop
        loop: %i = phi i32 [0, %entry], [%j, %loop]; call void @f(ptr %q); store i8 2, ptr %q
        %j = add nsw i32 %i, 1; %more = icmp slt i32 %j, %m; br i1 %more, label %loop, label %done
        done: ret void }
    define void @top(i8 noundef %a) {
        %q = alloca i8; %s = add nsw i8 %a, -10; store i8 %s, ptr %q
        call void @middle(ptr %q, i32 1); ret void }"""
    before = "%l = load i8, ptr %q; %n = freeze i8 %l; %limit = sext i8 %n to i64"
    text = counted("", "ptr %q", before, rest=callers).program.module.text
    total = tripcount.analyze(text)["top"].callee_loops[-1].total_trips
    assert total.kind == "bound" and total.evaluate({"a": -128}) >= 119


@pytest.mark.parametrize(("conversion", "is_kept"), [("p", True), ("s", False)])
def test_a_pointer_that_is_printed_can_be_read_back(conversion, is_kept):
    before = """%n = alloca i64; %text = alloca [32 x i8]; store i64 3, ptr %n
        call i32 (ptr, ptr, ...) @sprintf(ptr %text, ptr @format, ptr %n)
        call void @unseen(ptr %text); %limit = load i64, ptr %n"""
    rest = f"""@format = constant [3 x i8] c"%{conversion}\\00"
        declare i32 @sprintf(ptr, ptr, ...); declare void @unseen(ptr)"""
    assert (count_of("", "", before, rest=rest).text != "3") == is_kept


@pytest.mark.parametrize(("mentioned", "is_intact"), [("declare ptr @setstate(ptr)", False), ("", True)])
def test_a_generator_whose_state_is_the_user_s(mentioned, is_intact):
    assert survives("call i64 @random()", f"declare i64 @random(); {mentioned}") == is_intact


@pytest.mark.parametrize(("attribute", "is_intact"), [("returns_twice", False), ("", True)])
def test_an_address_that_gets_out_before_a_second_return(attribute, is_intact):
    before = """%n = alloca i64; call void @mark(); store i64 3, ptr %n
        %q = load ptr, ptr @where; store i64 100, ptr %q; %limit = load i64, ptr %n; br label %on; on:"""
    text = branching(
        before, f"@where = global ptr null; declare void @mark() {attribute}"
    ).program.module.text
    report = tripcount.analyze(text.replace("ret void", "store ptr %n, ptr @where\n ret void"))["f"]
    assert (report.loops[0].backedge_taken.text == "3") == is_intact


@pytest.mark.parametrize(("name", "is_intact"), [("errno", False), ("other", True)])
def test_errno_that_only_a_callee_reads(name, is_intact):
    rest = f"""@{name} = external global i32; declare double @sqrt(double)
        define void @top(double %x) {{ call double @sqrt(double %x); call void @f(); ret void }}"""
    text = counted(
        "", "", f"%e = load i32, ptr @{name}; %limit = sext i32 %e to i64", rest=rest
    ).program.module.text
    report = tripcount.analyze(text)["top"]
    (symbol,) = report.callee_loops[0].total_trips.symbol_names
    assert report.named_inputs[symbol].known_at_entry == is_intact
