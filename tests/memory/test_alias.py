import pytest

from tripcount.cfg.flow import Flow
from tripcount.ir.model import Global, integer_type
from tripcount.ir.reader import read
from tripcount.memory.alias import Access, Aliasing, Overlap

NO, IF, MAY = Overlap

CONTEXT = """
@g = global i64 0
@h = global i64 0
@also_g = alias i64, ptr @g
@c = constant { i32, i16, [2 x i8], [4 x i64] } { i32 -1, i16 258, [2 x i8] c"ab", [4 x i64] zeroinitializer }
declare void @opaque()
declare void @keep(ptr)
declare void @borrow(ptr captures(none))
declare void @look(ptr readonly captures(none))
declare void @fill(ptr) memory(argmem: write)
declare void @pure(ptr) memory(read, inaccessiblemem: readwrite)
declare ptr @source() memory(none)
declare ptr @malloc(i64)
declare void @free(ptr)
declare double @sin(double)
declare double @frexp(double, ptr)
declare ptr @__errno_location() memory(none)
declare ptr @NRT_MemInfo_alloc_aligned(i64, i32)
declare void @NRT_decref(ptr)
define void @set(ptr %x) { store i64 1, ptr %x; ret void }
define weak void @replaceable(ptr %x) { ret void }
define void @set_g() { call void @set(ptr @g); ret void }
define void @again(ptr %x) { call void @again(ptr %x); call void @opaque(); ret void }
define void @round_about(ptr captures(none) %x) {
  %home = alloca ptr; store ptr %x, ptr %home; %y = load ptr, ptr %home; store i64 1, ptr %y; ret void }
!0 = !{!"types"}
!1 = !{!"char", !0, i64 0}
!2 = !{!"long", !1, i64 0}
!3 = !{!"double", !1, i64 0}
!4 = !{!"pair", !2, i64 0, !2, i64 8}
!5 = !{!"outer", !3, i64 0, !4, i64 8}
!6 = !{!"other types"}
!7 = !{!"double", !6, i64 0}
!8 = !{!"Flang function root callee"}
!9 = !{!"x", !8, i64 0}
!10 = !{!"y", !8, i64 0}
!20 = distinct !{!20}
!21 = distinct !{!21, !20}
!22 = distinct !{!22, !20}
!23 = distinct !{!23, !"LVerDomain"}
!24 = distinct !{!24, !23}
"""


def analyse(body, before="", after="", p="", q=""):
    """`body` is the body of a loop in which %swapped is %p and %q in turn. A semicolon ends a line."""
    text = f"""{CONTEXT}
    define void @f(ptr {p} %p, ptr {q} %q, i64 %n, i1 %c) {{
    entry: %local = alloca [4 x i64]; %p8 = getelementptr i8, ptr %p, i64 8; {before}; br label %loop
    loop: %swapped = phi ptr [ %p, %entry ], [ %other, %latch ]
      %other = phi ptr [ %q, %entry ], [ %swapped, %latch ]
      {body}; br label %latch
    latch: br i1 %c, label %loop, label %done
    done: {after}; ret void }}"""
    module = read(text.replace(";", "\n"))
    function = module.functions["f"]
    return Aliasing(module, Flow(function)), function


def overlap(writer, load, setup="", **options):
    """The worst that the last instruction of `writer` does to a load of an i64."""
    aliasing, function = analyse(f"{setup}; {writer}; %v = load i64, ptr {load}", **options)
    instructions = list(function.instructions)
    index = next(n for n, each in enumerate(instructions) if each.name == "v")
    write, read_ = instructions[index - 1 : index + 1]
    result = aliasing.may_overwrite(write, read_)
    assert result is NO or write in aliasing.writers[write.block]
    return result


def store(pointer):
    return f"store i64 0, ptr {pointer}"


@pytest.mark.parametrize(
    ("written", "loaded", "expected"),
    [
        ("%p", "%p", MAY),
        ("%p", "%q", IF),
        ("%p8", "%p", NO),
        ("@g", "@h", NO),
        ("@g", "@also_g", MAY),
        ("@g", "%p", IF),
        ("%p", "@c", NO),
        ("%local", "%p", NO),
        ("%swapped", "%other", MAY),
        ("%swapped", "%local", NO),
        ("getelementptr (i8, ptr @g, i64 7)", "@g", MAY),
    ],
)
def test_objects(written, loaded, expected):
    assert overlap(store(written), loaded) is expected


def test_offsets_count_only_from_a_base_that_stays_put():
    setup = "%next = getelementptr i64, ptr {0}, i64 1"
    assert overlap(store("%next"), "%swapped", setup.format("%swapped")) is MAY
    chosen = "%one = select i1 %c, ptr %p, ptr %q"
    assert overlap(store("%next"), "%one", setup.format("%one"), before=chosen) is NO


def test_noalias_arguments():
    assert overlap(store("%p"), "%q", p="noalias") is NO
    assert overlap(store("%swapped"), "%other", p="noalias", q="noalias") is MAY
    assert overlap("call void @opaque()", "%p", p="noalias") is NO
    assert overlap("call void @opaque()", "%p", p="noalias", before="call void @keep(ptr %p8)") is MAY
    assert overlap("call void @keep(ptr %p)", "%p", p="noalias readonly") is NO
    assert overlap("call void @keep(ptr %p)", "%p", p="readonly") is MAY


@pytest.mark.parametrize(
    "leak",
    [
        "call void @keep(ptr %local)",
        "store ptr %local, ptr @g",
        "%bits = ptrtoint ptr %local to i64",
        "%pair = insertvalue { ptr } poison, ptr %local, 0",
    ],
)
def test_a_local_is_safe_until_its_address_gets_out(leak):
    for writer in ("call void @opaque()", f"%x = call ptr @source(); {store('%x')}"):
        assert overlap(writer, "%local", before=leak) is MAY
        assert overlap(writer, "%local", after=leak) is NO
        assert overlap(writer, "%local", before="call void @borrow(ptr %local)") is NO


def test_an_address_that_gets_out_later_in_the_loop():
    aliasing, function = analyse(
        "call void @opaque(); %v = load i64, ptr %local; br label %x; x: call void @keep(ptr %local)"
    )
    assert aliasing.may_overwrite(*function.blocks["loop"].instructions[2:4]) is MAY


def test_fresh_allocations():
    aligned = """%m = call ptr @malloc(i64 99); %i = ptrtoint ptr %m to i64; %j = and i64 %i, {};
        %x = inttoptr i64 %j to ptr"""
    assert overlap(store("%x"), "%p", before=aligned.format(-8)) is NO
    assert overlap(store("%x"), "%m", before=aligned.format(-8)) is MAY
    assert overlap(store("%x"), "%p", before=aligned.format("%n")) is MAY


@pytest.mark.parametrize(("offset", "expected"), [(24, NO), (16, MAY)])
def test_the_data_of_a_numba_array_is_fresh(offset, expected):
    before = f"""%m = call ptr @NRT_MemInfo_alloc_aligned(i64 %n, i32 32);
        %field = getelementptr i8, ptr %m, i64 {offset}; %x = load ptr, ptr %field"""
    assert overlap(store("%x"), "%p", before=before) is expected


def test_loaded_pointers():
    loads = "%x = load ptr, ptr %p; %y = load ptr, ptr {}"
    assert overlap(store("%x"), "%y", loads.format("%p8")) is IF
    assert overlap(store("%x"), "%y", loads.format("%p")) is MAY
    assert overlap(store("%x"), "%q", loads.format("%p")) is IF
    assert overlap(store("%x"), "%q", loads.format("%p"), before="store ptr %q, ptr %p") is MAY


def test_offsets_from_a_pointer_that_is_loaded_again():
    loads = "%x = load ptr, ptr %p; %y = load ptr, ptr %p; %x8 = getelementptr i8, ptr %x, i64 8"
    assert overlap(store("%x8"), "%y", loads, p="noalias") is NO
    assert overlap(store("%x8"), "%y", loads + "; store ptr %x8, ptr %p", p="noalias") is MAY


@pytest.mark.parametrize(
    ("call", "loaded", "expected"),
    [
        ("call void @opaque()", "%p", MAY),
        ("call void @opaque() memory(read)", "%p", NO),
        ("call void @pure(ptr %p)", "%p", NO),
        ("call void @fill(ptr %p8)", "%p", MAY),
        ("call void @fill(ptr %q)", "%p", IF),
        ("call void @borrow(ptr %local)", "%local", MAY),
        ("call void @look(ptr %local)", "%local", NO),
        ("call void @look(ptr %p)", "%p", MAY),
        ("%s = call double @sin(double 1.0)", "%p", NO),
        ("%s = call double @sin(double 1.0) nobuiltin", "%p", MAY),
        ("%e = call ptr @__errno_location(); %s = call double @sin(double 1.0)", "%e", MAY),
        ("%s = call double @frexp(double 1.0, ptr %p)", "%p", MAY),
        ("call void @llvm.assume(i1 %c)", "%p", NO),
        ("call void @NRT_decref(ptr %q)", "%p", NO),
        ("call void @free(ptr %p)", "%p", MAY),
        ("call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 8, i1 false)", "%p8", NO),
        ("call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 9, i1 false)", "%p8", MAY),
        ("call void @llvm.memcpy.p0.p0.i64(ptr %p8, ptr %p, i64 %n, i1 false)", "%p", NO),
        ("call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %q, i64 %n, i1 false)", "%p8", MAY),
        ("call void @llvm.masked.store.v2i64.p0(<2 x i64> poison, ptr %p, <2 x i1> poison)", "%p8", MAY),
        ("call void @llvm.masked.store.v2i32.p0(<2 x i32> poison, ptr %p, <2 x i1> poison)", "%p8", NO),
        ("call void @set(ptr %p)", "%p8", NO),
        ("call void @set(ptr %p8)", "%p8", MAY),
        ("call void @replaceable(ptr %p)", "%p8", MAY),
        ("call void @set_g()", "@h", NO),
        ("call void @set_g()", "@g", MAY),
        ("call void @again(ptr %q)", "%p", MAY),
        ("call void @round_about(ptr %local)", "%local", MAY),
        ("fence acquire", "%p", MAY),
        ("fence acquire", "%local", NO),
        ("%a = load atomic i64, ptr @g acquire, align 8", "@h", MAY),
        ("%a = atomicrmw add ptr @g, i64 1 monotonic", "@h", NO),
        ("%a = atomicrmw add ptr @g, i64 1 monotonic", "@g", MAY),
    ],
)
def test_calls_and_atomics(call, loaded, expected):
    assert overlap(call, loaded) is expected


LONG, DOUBLE, CHAR = "!2, !2, i64 0", "!3, !3, i64 0", "!1, !1, i64 0"
FIRST, SECOND = "!4, !2, i64 0", "!4, !2, i64 8"


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        (LONG, DOUBLE, NO),
        (LONG, LONG, IF),
        (CHAR, DOUBLE, IF),
        (CHAR, SECOND, IF),
        (FIRST, SECOND, NO),
        (LONG, SECOND, IF),
        ("!5, !2, i64 16", SECOND, IF),
        ("!5, !2, i64 16", FIRST, NO),
        (LONG, "!7, !7, i64 0", IF),
        ("!9, !9, i64 0", "!10, !10, i64 0", IF),
    ],
)
def test_types(a, b, expected):
    for written, loaded in ((a, b), (b, a)):
        assert overlap(f"{store('%p')}, !tbaa !{{{written}}}", f"%q, !tbaa !{{{loaded}}}") is expected


def test_types_say_nothing_of_a_copy_or_of_one_address():
    copy = f"call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr @g, i64 8, i1 false), !tbaa !{{{DOUBLE}}}"
    assert overlap(copy, f"%q, !tbaa !{{{LONG}}}") is IF
    assert overlap(f"{store('%p')}, !tbaa !{{{DOUBLE}}}", f"%p, !tbaa !{{{LONG}}}") is MAY


def test_invariant_loads():
    assert overlap("call void @opaque()", "%p, !invariant.load !{}") is NO


def test_scopes():
    writer = store("%swapped") + ", !noalias !{!21}"
    declaration = "call void @llvm.experimental.noalias.scope.decl(metadata !{!21})"
    assert overlap(writer, "%other, !alias.scope !{!21}") is NO
    assert overlap(writer, "%other, !alias.scope !{!21, !22}") is MAY
    assert overlap(writer, "%other, !alias.scope !{!21}", before=declaration) is NO
    assert overlap(writer, "%other, !alias.scope !{!21}", setup=declaration) is MAY


def test_the_scopes_of_a_versioned_loop_hold_for_one_visit():
    accesses = f"{store('%swapped')}, !noalias !{{!24}}; %v = load i64, ptr %other, !alias.scope !{{!24}}"
    for ending, expected in (("br label %x", NO), ("br i1 %c, label %in, label %x", MAY)):
        aliasing, function = analyse(f"br label %in; in: {accesses}; {ending}; x:")
        assert aliasing.may_overwrite(*function.blocks["in"].instructions[:2]) is expected


def test_accesses_and_roots():
    aliasing, function = analyse(
        "call void @llvm.memcpy.p0.p0.i64(ptr %p8, ptr %other, i64 %n, i1 false); call void @opaque();"
        "call void @free(ptr %q); %v = load i32, ptr %p"
    )
    p, q, n, _ = function.arguments
    _, other, copy, opaque, free, load, _ = function.blocks["loop"].instructions
    assert aliasing.writers["loop"] == (copy, opaque, free)
    assert aliasing.written(copy) == (Access(copy.operands[0], n),)
    assert aliasing.read(copy) == (Access(other, n),)
    assert aliasing.written(opaque) is None and aliasing.read(opaque) is None
    assert (aliasing.written(load), aliasing.read(load)) == ((), (Access(p, 4),))
    assert aliasing.releases(free) and not aliasing.releases(copy)
    assert aliasing.roots(other) == {p, q}


def test_a_pointer_with_very_many_roots_still_reaches_them():
    before = "".join(
        f"%a{n} = alloca i64; %s{n + 1} = select i1 %c, ptr %s{n}, ptr %a{n};" for n in range(50)
    )
    assert overlap(store("%s50"), "%a0", before="%s0 = alloca i64;" + before) is MAY


@pytest.mark.parametrize(
    ("name", "offset", "bits", "expected"),
    [
        ("c", 0, 32, 2**32 - 1),
        ("c", 5, 8, 1),
        ("c", 4, 32, 0x62610102),
        ("c", 32, 64, 0),
        ("c", 33, 64, None),
        ("c", -1, 8, None),
        ("g", 0, 64, None),
    ],
)
def test_constant_loads(name, offset, bits, expected):
    aliasing, function = analyse("")
    assert (
        aliasing.constant_load(Global(function.arguments[0].type, name), offset, integer_type(bits))
        == expected
    )
