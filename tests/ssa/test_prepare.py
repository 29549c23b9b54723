import pytest

from tests.ssa.wellformed import check
from tripcount.cfg.doom import find_doom
from tripcount.cfg.flow import Flow
from tripcount.cfg.returns import Returns
from tripcount.ir.model import Integer
from tripcount.ir.reader import read
from tripcount.ssa.prepare import Inline, Preparer

DECLARATIONS = """
declare void @keep(ptr)
declare void @work()
declare void @abort() noreturn
declare i32 @setjmp(ptr) returns_twice
declare i32 @personality(...)
"""


class Case:
    """A function `f` of %n, %m, %p and %c. A semicolon ends a line."""

    def __init__(self, body, others="", inline=Inline.ALL, suffix=""):
        head = f"define i64 @f(i64 %n, i64 %m, ptr %p, i1 %c) personality ptr @personality {suffix}"
        self.module = read(f"{DECLARATIONS}{others};{head} {{ entry: {body} }}".replace(";", "\n"))
        self.user, self.returns = self.module.functions["f"], Returns(self.module)
        self.prepared = Preparer(self.module, self.returns).prepare("f", inline)
        self.function = self.prepared.function
        check(self.user, self.prepared)

    def all(self, opcode):
        return [each for each in self.function.instructions if each.opcode == opcode]

    @property
    def result(self):
        """The returned value: a number, an argument's name, or an instruction."""
        (ret,) = self.all("ret")
        value = ret.operands[0]
        if isinstance(value, Integer):
            return value.signed
        return value.name if value in self.user.arguments else value


COUNTING = """%i = alloca i64; %t = alloca i64; store i64 0, ptr %i; br label %head;
    head: %a = load i64, ptr %i; %more = icmp slt i64 %a, %n; br i1 %more, label %body, label %done;
    body: store i64 %a, ptr %t; %b = load i64, ptr %t; {}; %next = add nsw i64 %b, 1; store i64 %next, ptr %i;
    br label %head; done: %r = load i64, ptr %i; ret i64 %r"""


def test_a_function_with_nothing_to_do_is_returned_as_it_is():
    for body in ("%r = add i64 %n, 1; ret i64 %r", "%a = alloca i64; call void @keep(ptr %a); ret i64 0"):
        case = Case(body)
        assert case.function is case.user


def test_a_counter_becomes_the_only_phi():
    case = Case(COUNTING.format(""))
    (phi,), (add,) = case.all("phi"), case.all("add")
    assert not case.all("alloca")
    assert (phi.block, case.result, phi.operands[1]) == ("head", phi, add)
    assert (add.name, add.flags) == ("next", {"nsw"})
    assert case.prepared.user_value(add) in case.user.blocks["body"].instructions


@pytest.mark.parametrize(
    "use",
    [
        "call void @keep(ptr %i)",
        "store ptr %i, ptr %p",
        "%v = load volatile i64, ptr %i",
        "store atomic i64 0, ptr %i unordered, align 8",
        "%x = getelementptr i8, ptr %i, i64 %m; store i8 0, ptr %x",
        "%x = getelementptr i8, ptr %i, i64 8; store i8 0, ptr %x",
        "call void @llvm.memset.p0.i64(ptr %i, i8 0, i64 %m, i1 false)",
        "call void @llvm.memset.p0.i64(ptr %i, i8 0, i64 8, i1 true)",
        "%j = call i32 @setjmp(ptr %p)",
    ],
)
def test_what_keeps_a_variable_in_memory(use):
    assert "i" in [alloca.name for alloca in Case(COUNTING.format(use)).all("alloca")]


@pytest.mark.parametrize(
    ("body", "result"),
    [
        ("store i64 %n, ptr %a8; store i64 %m, ptr %a; %r = load i64, ptr %a8", "n"),
        ("store i64 %n, ptr %a; store ptr %a, ptr %b; %x = load ptr, ptr %b; %r = load i64, ptr %x", "n"),
        ("call void @llvm.memset.p0.i64(ptr %a, i8 -1, i64 16, i1 0); %r = load i64, ptr %a8", -1),
        (
            "store i64 %n, ptr %a8; call void @llvm.memcpy.p0.p0.i64(ptr %b, ptr %a, i64 16, i1 0);"
            "%x = load { i64, i64 }, ptr %b; %r = extractvalue { i64, i64 } %x, 1",
            "n",
        ),
        ("store i64 %n, ptr %a; %x = load ptr, ptr %a; store ptr %x, ptr %b; %r = load i64, ptr %b", "n"),
        (
            "store i64 %n, ptr %a; store i64 %m, ptr %a8; %x = load i128, ptr %a; store i128 %x, ptr %b;"
            "%b8 = getelementptr i8, ptr %b, i64 8; %r = load i64, ptr %b8",
            "m",
        ),
        ("store i1 true, ptr %a; %x = load i8, ptr %a; %r = zext i8 %x to i64", 1),
        ("call void @llvm.memcpy.p0.p0.i64(ptr %a, ptr @pair, i64 16, i1 0); %r = load i64, ptr %a8", 7),
    ],
)
def test_slices(body, result):
    case = Case(
        "%a = alloca [16 x i8]; %b = alloca [16 x i8]; %a8 = getelementptr i8, ptr %a, i64 8;"
        f"{body}; ret i64 %r",
        "@pair = constant [2 x i64] [i64 3, i64 7]",
    )
    assert case.result == result
    assert not case.all("alloca")


def test_bytes_that_are_only_passed_on_stay_in_memory():
    case = Case(
        """%a = alloca [100 x i64]; call void @llvm.memcpy.p0.p0.i64(ptr %a, ptr %p, i64 800, i1 0);
        call void @work(); store i64 %n, ptr %a; %r = load i64, ptr %a;
        call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %a, i64 800, i1 0); ret i64 %r"""
    )
    assert case.result == "n"
    assert [alloca.element.count for alloca in case.all("alloca")] == [792]


def test_a_load_through_a_choice_of_locals():
    case = Case(
        """%a = alloca i64; %b = alloca i64; store i64 %n, ptr %a; store i64 %m, ptr %b;
        %x = select i1 %c, ptr %a, ptr %b; %r = load i64, ptr %x; ret i64 %r"""
    )
    assert [operand.name for operand in case.result.operands] == ["c", "n", "m"]


def test_an_aggregate_phi_is_split():
    case = Case(
        """%s = insertvalue { i64, i64 } zeroinitializer, i64 %n, 1; br label %head;
        head: %pair = phi { i64, i64 } [ %s, %entry ], [ %new, %head ];
        %i = extractvalue { i64, i64 } %pair, 0;
        %j = add i64 %i, 1; %new = insertvalue { i64, i64 } %pair, i64 %j, 0;
        br i1 %c, label %head, label %done;
        done: %r = extractvalue { i64, i64 } %new, 1; ret i64 %r"""
    )
    (phi,) = case.all("phi")
    assert case.result == "n"
    assert (phi.type.text, case.prepared.user_value(phi).name) == ("i64", "i")


def test_an_aggregate_phi_that_an_invoke_feeds_is_left_whole():
    case = Case(
        """br i1 %c, label %a, label %j; a: %x = invoke { i64 } @make() to label %j unwind label %pad;
        pad: %e = landingpad i8 cleanup; unreachable;
        j: %y = phi { i64 } [ %x, %a ], [ zeroinitializer, %entry ];
        %z = insertvalue { { i64 } } poison, { i64 } %y, 0;
        %r = extractvalue { { i64 } } %z, 0, 0; ret i64 %r""",
        "declare { i64 } @make()",
    )
    assert case.result.operands[0].name == "y"


def test_phis_that_only_pass_one_value_round():
    body = """%unused = alloca i8; br label %h; h: %a = phi i64 [ %n, %entry ], [ %b, %h ];
        %b = phi i64 [ {}, %entry ], [ %a, %h ]; br i1 %c, label %h, label %x; x: ret i64 %a"""
    assert Case(body.format("%n")).result == "n"
    assert Case(body.format("%m")).result.name == "a"


PICK = """define i64 @pick(i1 %first, i64 %x) { start: br i1 %first, label %yes, label %no;
    yes: ret i64 %x; no: call void @abort(); unreachable }"""
SPIN = """define void @spin(i1 %c) { start: br label %again;
    again: br i1 %c, label %again, label %out; out: ret void }"""


def test_inlined_blocks_say_where_they_came_from():
    case = Case(COUNTING.format("%v = call i64 @pick(i1 %c, i64 %n)"), PICK, Inline.SMALL)
    inlined = [block for block in case.function.blocks.values() if block.calls]
    assert [block.callee_label for block in inlined] == ["start", "yes", "no"]
    assert {(block.origin, block.calls[0].callee, block.calls[0].call.name) for block in inlined} == {
        ("body", "pick", "v")
    }


def test_constant_branches_are_folded_only_in_callees_that_still_return():
    assert not Case("%r = call i64 @pick(i1 true, i64 %n); ret i64 %r", PICK).all("unreachable")
    assert Case("%r = call i64 @pick(i1 false, i64 %n); ret i64 %r", PICK).all("unreachable")
    assert Case("%a = alloca i8; br i1 true, label %x, label %y; x: ret i64 0; y: unreachable").all(
        "unreachable"
    )


@pytest.mark.parametrize(
    ("expression", "result"),
    [("sdiv i64 %v, -2", -3), ("sdiv i64 %v, 0", None), ("sub i64 %v, 8", -1), ("sub nuw i64 %v, 8", None)],
)
def test_constants_are_folded_unless_they_give_poison_or_undefined_behaviour(expression, result):
    case = Case(f"%a = alloca i64; store i64 7, ptr %a; %v = load i64, ptr %a; %r = {expression}; ret i64 %r")
    assert case.result == (case.all(expression.split()[0])[0] if result is None else result)


def test_loops_are_inlined_only_on_request():
    body = COUNTING.format("call void @spin(i1 %c)")
    assert [call.reason for call in Case(body, SPIN, Inline.SMALL).prepared.skipped.values()] == [
        "it has a loop"
    ]
    case = Case(body, SPIN)
    outer, inner = Flow(case.function).loops
    assert (inner.parent, case.function.blocks[inner.header].callee_label) == (outer, "again")


@pytest.mark.parametrize(
    ("callee", "reason"),
    [
        (
            "define void @g() { call void @h(); ret void } define void @h() { call void @g(); ret void }",
            "recursive",
        ),
        ("define weak void @g() { ret void }", "linker"),
        ("define void @g() { unreachable }", "does not return"),
        ("define void @g(i64 %x) { ret void }", "arguments"),
        ("define void @g() { %j = call i32 @setjmp(ptr null); ret void }", "cannot be moved"),
    ],
)
def test_calls_that_stay(callee, reason):
    callee = callee.replace(
        "call void @g()", "br i1 poison, label %a, label %b; a: call void @g(); ret void; b:"
    )
    case = Case(COUNTING.format("call void @g()"), callee)
    (call,) = case.all("call")
    assert reason in case.prepared.skipped[call].reason


def test_inlining_stops_at_its_budget():
    twice = "define void @g{0}() {{ call void @g{1}(); call void @g{1}(); ret void }};"
    callees = "".join(twice.format(n, n + 1) for n in range(40)) + "declare void @g40()"
    case = Case("call void @g0(); ret i64 0", callees)
    assert len(list(case.function.instructions)) < 40_000
    assert all("budget" in call.reason for call in case.prepared.skipped.values())


@pytest.mark.parametrize(("attribute", "opcode"), [("", "invoke"), ("nounwind", "br")])
def test_an_inlined_invoke_keeps_its_unwind_edge(attribute, opcode):
    case = Case(
        """invoke void @g() to label %done unwind label %pad;
        pad: %x = phi i64 [ %n, %entry ]; %e = landingpad i8 cleanup; ret i64 %x; done: ret i64 0""",
        f"define void @g() {{ call void @work() {attribute}; ret void }}",
    )
    (source,) = Flow(case.function).predecessors["pad"]
    assert case.function.blocks[source].terminator.opcode == opcode


def test_a_byval_argument_is_a_copy():
    callee = "define void @g(ptr {} %x) {{ store i64 0, ptr %x; ret void }}"
    body = "%a = alloca i64; store i64 %n, ptr %a; call void @g(ptr {} %a); %r = load i64, ptr %a; ret i64 %r"
    assert Case(body.format("byval(i64)"), callee.format("byval(i64)")).result == "n"
    assert Case(body.format(""), callee.format("")).result == 0


def test_a_callee_loses_its_scopes():
    callee = """!0 = distinct !{!0}; !1 = distinct !{!1, !0};
        define i64 @g(ptr %x) { call void @llvm.experimental.noalias.scope.decl(metadata !{!1});
        %v = load i64, ptr %x, !alias.scope !{!1}, !range !{i64 0, i64 9}; ret i64 %v }"""
    case = Case("%r = call i64 @g(ptr %p); ret i64 %r", callee)
    assert list(case.result.metadata) == ["range"]
    assert case.prepared.user_value(case.result).name == "r"
    assert not case.all("call")


def test_the_error_of_an_inlined_callee_is_doomed():
    case = Case(
        """%s = call i64 @g(i1 %c); %bad = icmp ne i64 %s, 0; br i1 %bad, label %fail, label %fine;
        fail: call void @abort(); unreachable; fine: ret i64 0""",
        "define i64 @g(i1 %c) { start: br i1 %c, label %no, label %yes; no: ret i64 1; yes: ret i64 0 }",
    )
    doom = find_doom(Flow(case.function), case.returns)
    assert {case.function.blocks[label].callee_label or label for label in doom.blocks} == {"no", "fail"}


DEBUG = """!llvm.dbg.cu = !{!0}; !llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "a.c", directory: ""); !2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "f", file: !1, line: 10, type: !5, spFlags: DISPFlagDefinition, unit: !0)
!4 = distinct !DISubprogram(name: "g", file: !1, line: 1, type: !5, spFlags: DISPFlagDefinition, unit: !0)
!5 = !DISubroutineType(types: !{}); !6 = !DILocation(line: 12, scope: !3); !7 = distinct !{!7, !6}
!8 = !DILocalVariable(name: "index", scope: !3); !9 = !DILocalVariable(name: "start", scope: !3)
define i64 @g(i64 %x, i1 %c) !dbg !4 { br i1 %c, label %a, label %b; a: br label %b;
b: %y = mul i64 %x, 3, !dbg !DILocation(line: 2, scope: !4); ret i64 %y }"""


def test_debug_information_carries_over():
    case = Case(
        """%i = alloca i64; %s = alloca i64; #dbg_declare(ptr %i, !8, !DIExpression(), !6);
        #dbg_declare(ptr %s, !9, !DIExpression(), !6); store i64 %n, ptr %s; %first = load i64, ptr %s;
        store i64 %first, ptr %i; br label %head; head: %a = load i64, ptr %i;
        %b = call i64 @g(i64 %a, i1 %c), !dbg !6; store i64 %b, ptr %i;
        br i1 %c, label %head, label %done, !llvm.loop !7; done: ret i64 %b""",
        DEBUG,
        suffix="!dbg !3",
    )
    (phi,), (product,), (loop,) = case.all("phi"), case.all("mul"), Flow(case.function).loops
    assert case.function.source_names == {phi: "index", case.user.arguments[0]: "start"}
    assert (product.location.line, product.location.inlined_at.line) == (2, 12)
    assert tuple(case.function.loop_locations) == loop.latches != ("head",)


def test_long_chains_need_no_recursion():
    links = "".join(
        f"%v{n} = load i64, ptr %a; store i64 %v{n}, ptr %a; br label %b{n}; b{n}:" for n in range(2000)
    )
    assert (
        Case(f"%a = alloca i64; store i64 %n, ptr %a; {links} %r = load i64, ptr %a; ret i64 %r").result
        == "n"
    )
