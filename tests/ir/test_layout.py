"""Sizes and offsets, against LLVM's."""

import random

import llvmlite.binding as llvm
import pytest

from tripcount.errors import InputError
from tripcount.ir.layout import DataLayout
from tripcount.ir.model import TypeKind
from tripcount.ir.reader import read

LAYOUTS = [
    "",
    "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128",
    "e-m:e-p:32:32-p270:32:32-i128:128-f64:32:64-f80:32-n8:16:32-S128",
    "E-m:e-p:32:32-Fi8-i64:64-v128:64:128-a:0:32-n32-S64",
    "e-P1-p:16:8-i8:8-i16:8-i32:8-i64:8-f32:8-f64:8-n8-a:8",
    "e-p1:160:256:256:32-i1:16-i24:32-v16:32-v96:128-a:64-A5-G1-ni:7",
]
SCALARS = ["i1", "i7", "i8", "i16", "i24", "i32", "i33", "i64", "i128", "i200", "ptr", "ptr addrspace(1)"]
SCALARS += ["ptr addrspace(270)", "half", "bfloat", "float", "double", "x86_fp80", "fp128", "ppc_fp128"]


def random_type(rng, depth):
    kind = rng.randrange(5 if depth else 2)
    if kind < 2:
        return f"<{rng.randint(1, 9)} x {rng.choice(SCALARS)}>" if kind else rng.choice(SCALARS)
    if kind == 2:
        return f"[{rng.randrange(4)} x {random_type(rng, depth - 1)}]"
    fields = "{" + ", ".join(random_type(rng, depth - 1) for _ in range(rng.randrange(5))) + "}"
    return fields if kind == 3 else f"<{fields}>"


@pytest.mark.parametrize("layout", LAYOUTS)
def test_against_llvm(layout):
    rng = random.Random(layout)
    types = SCALARS + [random_type(rng, 3) for _ in range(300)]
    text = f'target datalayout = "{layout}"\n'
    text += "".join(f"@g{n} = external global {type}\n" for n, type in enumerate(types))
    module, target = read(text), llvm.create_target_data(layout)
    with llvm.create_context() as context, llvm.parse_assembly(text, context) as theirs:
        for variable in theirs.global_variables:
            ours, type = module.variables[variable.name].value_type, variable.global_value_type
            assert ours.text == str(type)
            assert module.layout.alloc_size(ours) == target.get_abi_size(type), ours
            assert module.layout.alignment(ours) == target.get_abi_alignment(type), ours
            for index in range(len(ours.elements) if ours.kind is TypeKind.STRUCT else 0):
                assert module.layout.field_offset(ours, index) == target.get_element_offset(type, index)


def sizes(type):
    module = read(f"%opaque = type opaque\ndeclare void @f({type})")
    layout, type = module.layout, module.functions["f"].arguments[0].type
    return layout.store_size(type), layout.alloc_size(type), layout.scalable_size(type)


@pytest.mark.parametrize(
    ("type", "expected"),
    [
        ("i17", (3, 4, None)),
        ("x86_fp80", (10, 16, None)),
        ("<9 x i1>", (2, 2, None)),
        ("{ i32, i8 }", (8, 8, None)),
        ("<vscale x 4 x i32>", (None, None, 16)),
        ("[3 x <vscale x 2 x i8>]", (None, None, 6)),
        ("{ i8, %opaque }", (None, None, None)),
    ],
)
def test_store_alloc_and_scalable_sizes(type, expected):
    assert sizes(type) == expected


def test_pointers_and_byte_order():
    layout = DataLayout("E-p:32:32-p7:160:256:256:32")
    assert layout.big_endian and not DataLayout().big_endian
    assert [(layout.pointer_bits(n), layout.index_bits(n)) for n in (0, 7, 3)] == [
        (32, 32),
        (160, 32),
        (32, 32),
    ]


def test_a_malformed_layout():
    with pytest.raises(InputError, match="'p:x'"):
        DataLayout("e-p:x")
