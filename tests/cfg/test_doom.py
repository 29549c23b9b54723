import pytest

from tripcount.cfg.doom import find_doom
from tripcount.cfg.flow import Flow
from tripcount.cfg.returns import Returns
from tripcount.cfg.success import is_numba_function, success_values
from tripcount.ir.reader import read

DECLARATIONS = """
declare void @abort() noreturn
declare void @work()
declare void @exit(i32)
declare i32 @status()
declare i32 @setjmp(ptr) returns_twice
declare i32 @personality(...)
"""


def doom_of(body, success=0, ignored=(), others="", arguments=""):
    """`body` has the blocks `a` and `b`, between which the entry chooses. A semicolon ends a line."""
    text = f"""{DECLARATIONS}{others}
    define i32 @f({arguments}i1 %c, i1 %d) personality ptr @personality {{
    entry: br i1 %c, label %a, label %b; {body} }}"""
    module = read(text.replace(";", "\n"))
    return find_doom(
        Flow(module.functions["f"]), Returns(module), success_values(module.functions["f"], success), ignored
    )


def fate(body, edge=("entry", "a"), **options):
    doom = doom_of(body, **options)
    return doom.why(edge) if edge in doom.edges else None


CATCH = "pad: %e = landingpad i8 cleanup"


@pytest.mark.parametrize(
    ("path", "why"),
    [
        ("unreachable", "unreachable"),
        ("call void @abort(); ret i32 0", "calls abort"),
        ("call void @work() noreturn; ret i32 0", "calls work"),
        ("call void @work(); unreachable", "calls work"),
        ("call void @work(); ret i32 0", None),
        ("call void @exit(i32 1); ret i32 0", "calls exit"),
        ("call void @exit(i32 1) nobuiltin; ret i32 0", None),
        ("call void @llvm.assume(i1 false); ret i32 0", "unreachable"),
        ("call void @llvm.assume(i1 %d); ret i32 0", None),
        ("br label %a", "never ends"),
        ("%s = call i32 @status(); %t = icmp eq i32 %s, 0; br i1 %t, label %a, label %b", None),
        ("br i1 %d, label %a, label %x; x: call void @abort(); unreachable", "calls abort"),
        ("ret i32 -1", "returns -1"),
        ("%s = select i1 %d, i32 1, i32 2; ret i32 %s", "returns an error"),
        ("%s = select i1 %d, i32 1, i32 0; ret i32 %s", None),
        ("%s = zext i1 %c to i32; ret i32 %s", "returns an error"),
        ("%s = zext i1 %d to i32; ret i32 %s", None),
        ("ret i32 undef", None),
        (
            f"invoke void @abort() to label %b unwind label %pad; {CATCH}; resume i8 %e",
            "calls abort",
        ),
        (f"invoke void @abort() to label %b unwind label %pad; {CATCH}; ret i32 0", None),
        ("%j = call i32 @setjmp(ptr null); br label %x; x: call void @work() noreturn; unreachable", None),
    ],
)
def test_where_a_path_leads(path, why):
    assert fate(f"a: {path}; b: ret i32 0") == why


def test_an_invoke_that_only_unwinds():
    body = f"a: invoke void @work() to label %b unwind label %pad; {CATCH}; resume i8 %e; b: ret i32 0"
    assert doom_of(body).edges == {("a", "pad")}
    assert fate(body, ("a", "pad")) == "unwinds"


@pytest.mark.parametrize(("success", "why"), [(None, None), (-1, None), (2**32 - 1, None), (0, "returns -1")])
def test_success_is_compared_modulo_the_width(success, why):
    assert fate("a: ret i32 -1; b: ret i32 0", success=success) == why


JOIN = "a: br label %j; b: br label %j; j: %p = phi i8 [ {}, %a ], [ 0, %b ]; "
ABORT = "bad: call void @abort(); unreachable; ok: ret i32 0"


@pytest.mark.parametrize(
    ("rest", "failing", "passing", "why"),
    [
        ("%r = sext i8 %p to i32; ret i32 %r", -1, 0, "returns -1"),
        ("%t = icmp slt i8 %p, 0; %r = select i1 %t, i32 5, i32 0; ret i32 %r", -1, 1, "returns an error"),
        (f"%t = icmp ugt i8 3, %p; br i1 %t, label %ok, label %bad; {ABORT}", 3, 2, "calls abort"),
        (f"%t = trunc i8 %p to i1; br i1 %t, label %bad, label %ok; {ABORT}", 1, 2, "calls abort"),
        (f"switch i8 %p, label %bad [ i8 0, label %ok i8 7, label %ok ]; {ABORT}", 6, 7, "calls abort"),
        (
            "%x = icmp eq i8 %p, 0; %y = icmp eq i8 %p, -2; %o = or i1 %x, %y; %t = xor i1 %o, true;"
            f"br i1 %t, label %bad, label %ok; {ABORT}",
            *(1, -2, "calls abort"),
        ),
        (
            "br label %l; l: %s = call i32 @status(); %m = icmp eq i32 %s, 0; br i1 %m, label %l, label %k;"
            f"k: %t = icmp eq i8 %p, 4; br i1 %t, label %bad, label %ok; {ABORT}",
            *(4, 5, "calls abort"),
        ),
        (
            "br i1 %d, label %k, label %m; m: br label %k; k: %q = phi i8 [ %p, %j ], [ 9, %m ];"
            "%r = sext i8 %q to i32; ret i32 %r",
            *(-3, 0, "returns -3"),
        ),
    ],
)
def test_a_constant_that_is_tested_later(rest, failing, passing, why):
    assert fate(JOIN.format(failing) + rest) == why
    assert fate(JOIN.format(failing) + rest, ("entry", "b")) is None
    assert fate(JOIN.format(passing) + rest) is None


def test_the_phi_is_the_cause_and_the_shared_return_is_not_doomed():
    doom = doom_of(JOIN.format(1) + "%r = zext i8 %p to i32; ret i32 %r")
    assert doom.blocks == {"a"}
    assert doom.edges == {("entry", "a"), ("a", "j")}
    assert doom.cause(("entry", "a")).name == "p"


@pytest.mark.parametrize(("test", "doomed"), [("ne", True), ("slt", True), ("sle", False)])
def test_a_status_that_is_passed_up(test, doomed):
    body = f"""a: %s = call i32 @status(); %t = icmp {test} i32 %s, 0; br i1 %t, label %j, label %b;
        b: br label %j; j: %r = phi i32 [ %s, %a ], [ 0, %b ]; ret i32 %r"""
    assert fate(body, ("a", "j")) == ("returns an error" if doomed else None)


def test_a_test_says_nothing_of_the_next_iteration():
    body = """a: %s = call i32 @status(); %t = icmp ne i32 %s, 0; br i1 %t, label %a, label %x;
        x: ret i32 %s; b: ret i32 0"""
    assert not doom_of(body).edges


def test_a_status_that_is_cleared_later():
    body = """a: br label %h; h: %r = phi i32 [ 1, %a ], [ 0, %h ]; br i1 %d, label %x, label %x;
        x: ret i32 %r; b: ret i32 0"""
    assert fate(body.replace(", [ 0, %h ]", "")) == "returns 1"
    assert fate(body.replace("br i1 %d, label %x,", "%u = freeze i1 poison; br i1 %u, label %h,")) is None


def test_ignored_blocks_and_what_lies_behind_them():
    doom = doom_of("a: br label %x; x: br label %b; b: ret i32 0", ignored=["a"])
    assert doom.blocks == {"a", "x"}
    assert {doom.why(edge) for edge in doom.edges} == {"ignored by request"}


NUMBA = "ptr %retptr, ptr %excinfo, "


@pytest.mark.parametrize(("status", "why"), [(0, None), (-2, None), (1, "returns 1"), (-1, "returns -1")])
def test_numba_statuses(status, why):
    assert fate(f"a: ret i32 {status}; b: ret i32 0", success=None, arguments=NUMBA) == why


def test_two_tests_that_rule_out_numba_success_together():
    body = """a: %s = call i32 @status(); %x = icmp eq i32 %s, 0; br i1 %x, label %b, label %n;
        n: %y = icmp eq i32 %s, -2; br i1 %y, label %b, label %e; e: ret i32 %s; b: ret i32 0"""
    assert doom_of(body, success=None, arguments=NUMBA).edges == {("n", "e")}


def test_numba_wrappers_are_not_numba_functions():
    module = read("declare ptr @wrapper(ptr, ptr, ptr)\ndefine i32 @g(ptr %a, ptr %b) {\n ret i32 1\n}")
    assert not any(map(is_numba_function, module.functions.values()))


@pytest.mark.parametrize(
    ("definitions", "returns"),
    [
        ("define void @g() { call void @abort(); ret void }", False),
        ("define weak void @g() { call void @abort(); ret void }", True),
        ("define void @g() naked { unreachable }", True),
        (
            "define void @g() { call void @h(); ret void } define void @h() { call void @g(); ret void }",
            False,
        ),
        (
            "define void @g() { call void @h(i1 0); ret void }"
            "define void @h(i1 %c) { br i1 %c, label %b, label %a;"
            "a: call void @g(); ret void; b: ret void }",
            True,
        ),
        (
            "define void @g() personality ptr @personality { invoke void @h() to label %b unwind label %pad;"
            f"{CATCH}; unreachable; b: ret void }} define void @h() {{ ret void }}",
            True,
        ),
        (
            "define void @g() personality ptr @personality { invoke void @h() to label %b unwind label %pad;"
            f"{CATCH}; unreachable; b: ret void }} define void @h() {{ unreachable }}",
            False,
        ),
    ],
)
def test_callees_that_are_seen_not_to_return(definitions, returns):
    assert fate("a: call void @g(); br label %b; b: ret i32 0", others=definitions) == (
        None if returns else "calls g"
    )


def test_a_long_line_of_callees():
    line = "".join(f"define void @g{n}() {{\n call void @g{n + 1}()\n ret void\n}}\n" for n in range(2000))
    assert not Returns(read(line + "declare void @g2000() noreturn")).can_return("g0")
