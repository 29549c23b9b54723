"""Modules that are read, written and read again."""

import dataclasses
from pathlib import Path

import pytest

from tests.ir.helper import SAMPLES, assert_survives_writing, named, sample
from tests.ir.structure import first_difference, structure
from tests.ir.test_numbering import GAPS
from tripcount.ir.model import Instruction
from tripcount.ir.reader import read
from tripcount.ir.writer import write
from tripcount.ssa.draft import clone

ROOT = Path(__file__).parents[2]
FILES = sorted(path for folder in ("ll_samples", "tests") for path in (ROOT / folder).rglob("*.ll"))


@pytest.mark.parametrize("path", FILES, ids=lambda path: str(path.relative_to(ROOT)))
def test_round_trip(path):
    module = read(path)
    again = assert_survives_writing(module)
    # LLVM's own prints show what the model would drop from both sides of the comparison above.
    if "!DICompileUnit" not in module.text:
        assert again.text == module.text


@pytest.mark.parametrize(
    "text",
    [
        "",
        GAPS,
        '@2 = alias i8, ptr @9\ndeclare void @5()\n@9 = global ptr @5\n@"5" = global ptr @2',
        'target datalayout = "P1"\ndeclare void @g() addrspace(0)\n'
        "define void @f(ptr %p) {\n  call addrspace(0) void %p()\n  call void @f(ptr @g)\n  ret void\n}",
        "@g = constant i20000 u0x1" + "0" * 4500,
        "@g = constant <70000 x i8> splat (i8 1)",
        'declare void @f(ptr "a b"="\\FF" "cold")',
    ],
    ids=["empty", "gaps", "numbered globals", "program address space", "wide", "long splat", "strings"],
)
def test_round_trip_of_odd_modules(text):
    module = read(text)
    assert assert_survives_writing(module).text == module.text


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("seq_cst, align 16", "seq_cst, align 8"),
        ("monotonic seq_cst", "seq_cst monotonic"),
        ('"agent") acq_rel', '"wave") acq_rel'),
        ("ret i32 undef", "ret i32 poison"),
        ("call i32 @inline(i32 %x)", "call i32 (i32, ...) @inline(i32 %x)"),
        ("0xFFF0000000000001", "0xFFF0000000000002"),
        ("common protected global i64 0", "common hidden global i64 0"),
        ("weak_odr ifunc", "ifunc"),
        ('!{i64 0, !"first"}', 'distinct !{i64 0, !"first"}'),
        ("{ i16, i16 }", "{ i16, i32 }"),
        ('"~{memory}"', '""'),
    ],
)
def test_the_model_tells_these_apart(old, new):
    text = sample("symbols.ll")
    assert first_difference(structure(read(text)), structure(read(text.replace(old, new)))) is not None


@pytest.mark.parametrize("name", ["everything.ll", "symbols.ll"])
def test_clones_without_their_text_are_written_alike(name):
    module = read(SAMPLES / name)
    expected = write(module)
    for function in module.functions.values():
        for instruction in function.instructions:
            copy = clone(instruction)
            for field in dataclasses.fields(Instruction):
                setattr(instruction, field.name, getattr(copy, field.name))
            instruction.text = ""
    module.text = ""
    assert write(module) == expected


def test_clone_copies_every_field():
    original = Instruction(*(object() for _ in dataclasses.fields(Instruction)))
    copy = clone(original)
    assert all(getattr(copy, f.name) is getattr(original, f.name) for f in dataclasses.fields(Instruction))


def test_a_changed_field_is_written():
    module = read(SAMPLES / "symbols.ll")
    load = named(module.functions["atomics"])["a"]
    load.alignment, load.flags = 4, frozenset({"atomic", "acquire"})
    assert "  %a = load atomic i32, ptr %p acquire, align 4\n" in write(module)


def test_debug_info_is_left_out_but_loop_hints_stay():
    again = read(write(read(SAMPLES / "debug.ll")))
    assert "!DI" not in again.text and "#dbg" not in again.text
    node = again.functions["count"].blocks["5"].terminator.metadata["llvm.loop"]
    assert node.operands[0] is node
    assert [hint.operands for hint in node.operands[1:]] == [("llvm.loop.mustprogress",)]


def test_a_long_chain_of_metadata():
    links = "".join(f"!{n + 1} = !{{!{n}}}\n" for n in range(5000))
    module = read(f"!0 = !{{}}\n{links}!chain = !{{!5000}}")
    assert read(write(module)).text == module.text
