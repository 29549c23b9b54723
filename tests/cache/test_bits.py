"""Floats that travel in integers and pointers, and integers that are only integers."""

import pytest

import tripcount
from fuzz.c import compiler
from tests.cache.helper import looping, prove, reals, size

TAGS = """
!0 = !{!"root"}
!1 = !{!"omnipotent char", !0, i64 0}
!2 = !{!"double", !1, i64 0}
!3 = !{!"long", !1, i64 0}
!4 = !{!2, !2, i64 0}
!5 = !{!3, !3, i64 0}
%struct.S = type { i64, [8 x double] }
declare noalias ptr @malloc(i64)
declare i64 @scramble(i64) memory(none)
declare i64 @pack(double) memory(none)
declare ptr @memcpy(ptr, ptr, i64)
declare void @note(i64)
"""


def squares(after, result="void", before="", start="%a", parameters="ptr noalias %y, double %a", rest=""):
    """`%last` is the end of a chain of n squarings, each of which needs its operand if `%last` is useful."""
    text = f"""
        {TAGS}
        define {result} @f(i64 %n, {parameters}) {{
        entry:
          {before}
          br label %loop
        loop:
          %i = phi i64 [0, %entry], [%next, %loop]
          %x = phi double [{start}, %entry], [%last, %loop]
          %last = fmul double %x, %x
          %next = add nsw i64 %i, 1
          %more = icmp slt i64 %next, %n
          br i1 %more, label %loop, label %done
        done:
          %bits = bitcast double %last to i64
          {after}
          {"ret void" if result == "void" else f"ret {result} %r"}
        }}
        {rest}"""
    return tripcount.analyze(text.replace(";", "\n"))["f"]


def assert_names(report, culprit):
    found = report.cache_plan().bytes
    assert found.kind == "unknown"
    assert culprit in found.reason


@pytest.mark.parametrize(
    ("result", "steps"),
    [
        ("i64", "%r = call i64 @llvm.bswap.i64(i64 %bits)"),
        ("i64", "%r = call i64 @llvm.fshl.i64(i64 %bits, i64 %bits, i64 32)"),
        ("i64", "%r = call i64 @llvm.bitreverse.i64(i64 %bits)"),
        ("i64", "%r = ashr i64 %bits, 32"),
        ("i128", "%w = sext i64 %bits to i128; %r = shl i128 %w, 64"),
        ("i128", "%w = zext i64 %bits to i128; %r = mul i128 %w, 18446744073709551617"),
        ("i8", "%r = trunc i64 %bits to i8"),
        ("<2 x i32>", "%r = bitcast i64 %bits to <2 x i32>"),
        ("{i32, i64}", "%r = insertvalue {i32, i64} zeroinitializer, i64 %bits, 1"),
        ("ptr", "%r = inttoptr i64 %bits to ptr"),
        ("void", "%w = call i64 @llvm.bswap.i64(i64 %bits); store i64 %w, ptr %y"),
        ("void", "%w = trunc i64 %bits to i8; store i8 %w, ptr %y"),
        ("void", "%w = trunc i64 %bits to i8; call void @llvm.memset.p0.i64(ptr %y, i8 %w, i64 8, i1 0)"),
        ("void", "%old = atomicrmw xchg ptr %y, i64 %bits monotonic"),
    ],
)
def test_bits_that_are_moved_are_followed(result, steps):
    assert size(squares(steps, result)) == 640


@pytest.mark.parametrize(
    "there_and_back",
    [
        "%wire = call i64 @llvm.bswap.i64(i64 %bits); %w = call i64 @llvm.bswap.i64(i64 %wire)",
        "%box = inttoptr i64 %bits to ptr; %w = ptrtoint ptr %box to i64",
    ],
)
def test_a_round_trip_gives_the_right_gradient(there_and_back):
    report = squares(f"{there_and_back}; %r = bitcast i64 %w to double", "double")
    prove(report, 4, reals(1), 0.97)


@pytest.mark.parametrize(
    ("steps", "culprit"),
    [
        ("%r = add i64 %bits, 4503599627370496", "add i64 %bits"),
        ("%w = trunc i64 %bits to i32; %z = zext i32 %w to i64; %r = mul i64 %z, 65537", "mul i64 %z"),
        ("%r = call i64 @llvm.umax.i64(i64 %bits, i64 %n)", "llvm.umax"),
        ("%r = call i64 @scramble(i64 %bits)", "scramble"),
        *(
            (f"%box = inttoptr i64 %bits to ptr; %p = {moved}; %r = ptrtoint ptr %p to i64", moved)
            for moved in (
                "getelementptr i8, ptr %box, i64 4503599627370496",
                "getelementptr i16, ptr null, i64 %bits",
                "getelementptr i8, ptr %y, i64 %bits",
            )
        ),
        ("%r = call i64 @pack(double %last)", "pack"),
        ('%r = call i64 asm "", "=r,0"(i64 %bits)', "asm"),
        ('call void @note(i64 0) ["deopt"(i64 %bits)]; %r = add i64 %n, 0', "note"),
        ("%r = atomicrmw or ptr %y, i64 %bits monotonic", "atomicrmw"),
        ("%old = cmpxchg ptr %y, i64 0, i64 %bits monotonic monotonic; %r = add i64 %n, 0", "cmpxchg"),
        (
            "%w = trunc i64 %bits to i32; %s = call i32 @llvm.nvvm.shfl.sync.down.i32(i32 -1, i32 %w, i32 1,"
            " i32 31); %r = zext i32 %s to i64",
            "shfl",
        ),
    ],
)
def test_bits_that_cannot_be_followed_are_named(steps, culprit):
    assert_names(squares(steps, "i64"), culprit)


@pytest.mark.parametrize(
    "steps",
    [
        "%k = fptosi double %last to i64; %r = add i64 %k, 1",
        "%c = icmp slt i64 %bits, 0; %r = zext i1 %c to i64",
        "%k = urem i64 %bits, 7; %at = getelementptr i64, ptr %y, i64 %k; %r = load i64, ptr %at",
        "%at = getelementptr i8, ptr %y, i64 %bits; %r = load i64, ptr %at",
        "%at = getelementptr i8, ptr %y, i64 %n; %r = ptrtoint ptr %at to i64",
        "%k = load i64, ptr %y; %r = call i64 @scramble(i64 %k); store i64 %r, ptr %y",
    ],
)
def test_numbers_made_from_floats_are_not_their_bits(steps):
    assert size(squares(steps, "i64")) == 0


@pytest.mark.parametrize(
    ("parameter", "unpacking"),
    [
        ("i128 %s", "%high = lshr i128 %s, 64; %w = trunc i128 %high to i64"),
        ("[2 x i64] %s", "%w = extractvalue [2 x i64] %s, 1"),
        ("ptr %s", "%w = ptrtoint ptr %s to i64"),
    ],
)
def test_a_packed_argument_is_an_input(parameter, unpacking):
    before = f"{unpacking}; %a = bitcast i64 %w to double"
    report = squares("%r = fneg double %last", "double", before, parameters=parameter)
    assert size(report) == size(report, active="s") == 640
    assert size(report, active=[]) == 0


def test_arithmetic_on_the_way_into_a_float():
    before = "%w = add i64 %s, 1; %b = bitcast i64 %w to double"
    report = squares("%r = fmul double %last, %a", "double", before, "%b", "i64 %s, double %a")
    assert_names(report, "add i64 %s")
    assert size(report, active="a") == 8


def test_an_argument_that_is_converted_is_no_input():
    report = squares("%r = fneg double %last", "double", "%a = sitofp i64 %s to double", parameters="i64 %s")
    assert size(report) == 0


@pytest.mark.parametrize(
    ("floats", "counter", "tags", "is_apart"),
    [
        ("i8, ptr %y, i64 8", "i8, ptr %y, i64 0", ("", ""), True),
        ("i8, ptr %y, i64 4", "i8, ptr %y, i64 0", ("", ""), False),
        ("{i64, double}, ptr %y, i64 %n, i32 1", "{i64, double}, ptr %y, i64 %i, i32 0", ("", ""), True),
        ("double, ptr %y, i64 %n", "i64, ptr %y, i64 %i", ("", ""), False),
        ("double, ptr %y, i64 %n", "i64, ptr %y, i64 %i", (", !tbaa !4", ", !tbaa !5"), True),
        ("i8, ptr %y, i64 %n", "i64, ptr %y, i64 %i", ("", ", !tbaa !5"), False),
        ("%struct.S, ptr %y, i64 0, i32 1, i64 %n", "%struct.S, ptr %y, i64 0, i32 0", ("", ""), True),
    ],
)
def test_a_counter_beside_floats(floats, counter, tags, is_apart):
    report = squares(
        f"%p = getelementptr {floats}; store double %last, ptr %p{tags[0]}; %q = getelementptr {counter};"
        f"%k = load i64, ptr %q{tags[1]}; %up = add i64 %k, 1; store i64 %up, ptr %q{tags[1]}"
    )
    assert size(report) == (640 if is_apart else None)


def test_a_pointer_that_is_loaded_twice_names_one_buffer():
    report = squares(
        "%p = load ptr, ptr %y; store double %last, ptr %p; call void @note(i64 0); %q = load ptr, ptr %y;"
        "%k = load i64, ptr %q, !tbaa !5; %r = mul i64 %k, 3",
        "i64",
        parameters="ptr %y, double %a",
    )
    assert_names(report, "mul i64 %k")


def test_a_copy_puts_floats_where_integers_are_declared():
    report = squares(
        "store double %last, ptr %t, !tbaa !4; call ptr @memcpy(ptr %u, ptr %t, i64 %n);"
        "%k = load i64, ptr %u, !tbaa !5; %r = mul i64 %k, 3",
        "i64",
        "%t = alloca double, i64 %n; %u = alloca i64, i64 %n",
    )
    assert_names(report, "mul i64 %k")


@pytest.mark.parametrize(
    ("use", "is_published"),
    [
        ("store atomic i64 %address, ptr %y release, align 8", True),
        ("%tagged = add i64 %address, 1; store i64 %tagged, ptr %y", True),
        ("%old = atomicrmw xchg ptr %y, ptr %p monotonic", True),
        ("%old = cmpxchg ptr %y, i64 0, i64 %address monotonic monotonic", True),
        ("%end = ptrtoint ptr %p to i64; %length = sub i64 %address, %end; store i64 %length, ptr %y", False),
        ("%odd = icmp eq i64 %address, 1; store i1 %odd, ptr %y", False),
    ],
)
def test_an_address_that_gets_out_makes_an_output(use, is_published):
    made = "%p = call ptr @malloc(i64 8); store double %last, ptr %p; %address = ptrtoint ptr %p to i64"
    assert size(squares(f"{made}; {use}")) == (648 if is_published else 0)


def test_memory_behind_an_address_that_an_active_argument_holds():
    before = "%k = load i64, ptr %y; %p = inttoptr i64 %k to ptr; %b = load double, ptr %p"
    report = squares("%r = fneg double %last", "double", before, "%b")
    assert size(report, active="y") >= 640
    assert size(report, active="a") == 0


@pytest.mark.parametrize(
    ("holder", "call", "is_reached"),
    [("%y", "@read(ptr %y)", True), ("@buffer", "@read(ptr null)", True), ("%y", "@read(ptr null)", False)],
)
def test_unknown_code_can_load_a_pointer_to_active_memory(holder, call, is_reached):
    steps = f"%p = load ptr, ptr {holder}; store double %last, ptr %p; %r = call double {call}"
    rest = "@buffer = global ptr null; declare double @read(ptr) nofree"
    assert size(squares(steps, "double", rest=rest), active="a") == (None if is_reached else 640)


def test_unnamed_arguments_are_inputs():
    before = "%list = alloca [24 x i8]; call void @llvm.va_start.p0(ptr %list); %a = va_arg ptr %list, double"
    assert_names(squares("%r = fneg double %last", "double", before, parameters="..."), "va_")


@pytest.mark.usefixtures("summaries")
class TestCallees:
    CALL = "%r = call i64 @g(i64 {}, i64 %n)"

    def test_bits_pass_through(self):
        callee = looping(
            "i64 @g(i64 %b, i64 %n)", "", after="%w = call i64 @llvm.bswap.i64(i64 %b); ret i64 %w"
        )
        assert size(squares(self.CALL.format("%bits"), "i64", rest=callee)) == 640

    def test_arithmetic_matters_only_on_bits(self):
        callee = looping("i64 @g(i64 %b, i64 %n)", "", after="%w = add i64 %b, %i; ret i64 %w")
        assert_names(squares(self.CALL.format("%bits"), "i64", rest=callee), "add i64 %b")
        assert size(squares(self.CALL.format("%n"), "i64", rest=callee)) == 0

    def test_bytes_are_copied(self):
        callee = looping("void @g(ptr %q, ptr %p, i64 %n)", "%b = load i8, ptr %p; store i8 %b, ptr %q")
        call = "store double %last, ptr %t; call void @g(ptr %y, ptr %t, i64 %n)"
        assert size(squares(call, before="%t = alloca double", rest=callee)) >= 640

    @pytest.mark.parametrize(("tag", "bytes"), [("", 648), (", !tbaa !4", 0)])
    def test_a_float_may_be_stored_where_the_caller_declares_an_integer(self, tag, bytes):
        callee = looping("void @g(ptr %q, double %v, i64 %n)", f"store double %v, ptr %q{tag}")
        call = "call void @g(ptr %t, double %last, i64 %n); %r = load i64, ptr %t, !tbaa !5"
        assert size(squares(call, "i64", "%t = alloca i64", rest=callee)) == bytes

    def test_bits_in_a_pointer_are_not_followed(self):
        callee = looping("void @g(ptr %q, ptr %p, i64 %n)", "store ptr %p, ptr %q")
        call = "%box = inttoptr i64 %bits to ptr; call void @g(ptr %y, ptr %box, i64 %n)"
        assert_names(squares(call, rest=callee), "as a pointer")


@pytest.mark.parametrize(("result", "bytes_each"), [("%distance", 8), ("%length", 0)])
def test_a_buffer_that_is_published_by_its_distance(result, bytes_each):
    after = f"""%made = call ptr @malloc(i64 16); store double %last, ptr %made
        %end = getelementptr i8, ptr %made, i64 16; %e = ptrtoint ptr %end to i64
        %m = ptrtoint ptr %made to i64; %o = ptrtoint ptr %y to i64
        %distance = sub i64 %m, %o; %length = sub i64 %e, %m; store i64 {result}, ptr %y"""
    assert size(squares(after)) // 80 == bytes_each


@pytest.mark.parametrize(
    "pointer",
    [
        "%u = load ptr, ptr %y",
        "%pair = load <2 x ptr>, ptr %y; %u = extractelement <2 x ptr> %pair, i64 1",
        "%b = bitcast double %a to i64; %u = getelementptr i8, ptr null, i64 %b",
    ],
)
def test_a_pointer_that_is_cast_to_a_float_and_is_an_address_on_another_path(pointer):
    before = f"{pointer}; %word = ptrtoint ptr %u to i64; %first = bitcast i64 %word to double"
    after = """%none = icmp eq i64 %n, 0; br i1 %none, label %object, label %end
        object:; store i32 1, ptr %u; br label %end; end:; %r = fneg double %last"""
    assert size(squares(after, "double", before, "%first")) >= 8 * 78


@pytest.mark.parametrize(
    ("steps", "result"),
    [
        ("store ptr %p, ptr %y", "void"),
        ("%w = ptrtoint ptr %p to i64; %r = bitcast i64 %w to double", "double"),
    ],
)
def test_a_float_that_is_held_as_a_pointer_and_added_to(steps, result):
    held = "store double %last, ptr %y; %box = load ptr, ptr %y; %p = getelementptr i8, ptr %box, i64 1"
    assert_names(squares(f"{held}; {steps}", result), "getelementptr i8, ptr %box")


@pytest.mark.parametrize(
    "write", ["__builtin_memmove(y + k[i], y + i, 8);", "__builtin_memset(y + k[i], 0, 8);"]
)
@pytest.mark.parametrize("options", ["", "-fno-strict-aliasing"])
def test_a_short_copy_that_became_an_integers_may_move_floats(write, options):
    if compiler.CLANG is None:
        pytest.skip("needs clang")
    source = f"void f(TYPE *y, long *k, long n) {{ for (long i = 0; i < n; i++) {{ {write} k[i] = 0; }} }}"
    floats, integers = (
        tripcount.analyze(compiler.to_ir(source.replace("TYPE", type), f"-O1 {options}"))["f"]
        for type in ("double", "long")
    )
    assert prove(floats, reals(5), [2, 0, 4], 3).bytes.evaluate(floats.bind(None, None, 3)) == 24
    assert integers.cache_plan().bytes.evaluate({}) == 0
