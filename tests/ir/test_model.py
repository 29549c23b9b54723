"""What the reader makes of valid modules."""

import dataclasses
import math

import pytest

from tests.ir.helper import SAMPLES, assert_agrees_with_llvmlite, named, sample
from tripcount.ir import instructions, modules
from tripcount.ir.attribute_names import calling_convention, function_attributes, return_attributes
from tripcount.ir.model import Aggregate, Float, KeywordConstant, Location, Opaque, TypeKind, Undefined, Zero
from tripcount.ir.opcodes import OPCODES
from tripcount.ir.operands import Constants
from tripcount.ir.reader import read


@pytest.fixture(scope="module")
def module():
    return read(SAMPLES / "everything.ll")


def constant(text):
    return read(f"@g = constant {text}").variables["g"].initializer


@pytest.mark.parametrize("path", sorted(SAMPLES.iterdir()), ids=lambda path: path.name)
def test_agrees_with_llvmlite(path):
    assert assert_agrees_with_llvmlite(read(path)) > 5


def test_every_opcode_has_a_reader():
    assert set(instructions._READERS) == OPCODES


def test_function_header(module):
    function = module.functions["arithmetic"]
    assert (function.linkage, function.return_type.bits, function.variadic) == ("internal", 32, False)
    assert [argument.name for argument in function.arguments] == ["a", "0", "x y", "v"]
    assert function.arguments[0].attributes == {"signext": ""}
    assert list(function.blocks) == ["1"]
    assert function.attributes == {
        "fastcc": "",
        "noundef": "",
        "nounwind": "",
        "alignstack": "16",
        "memory": "read, argmem: readwrite",
        "frame-pointer": "all",
        '"noreturn"': "",
    }


def test_declarations(module):
    assert module.functions["sink"].variadic
    assert "make" not in module.defined and not module.functions["make"].blocks
    assert [argument.attributes for argument in module.functions["make"].arguments] == [
        {"range": "i64 1, 9"},
        {"byval": "%pair", "align": "8"},
        {"captures": "address, read_provenance"},
    ]


def test_flags_predicates_and_constants(module):
    values = named(module.functions["arithmetic"])
    assert values["sum"].flags == {"nuw", "nsw"}
    assert (values["sum"].operands[1].value, values["sum"].operands[1].signed) == (2**32 - 1, -1)
    assert (values["c"].predicate, values["c"].flags) == ("ult", {"samesign"})
    assert (values["f"].predicate, values["f"].operands[1].value) == ("true", math.inf)
    assert isinstance(values["s"].operands[2], Undefined)
    assert [lane.value for lane in values["vs"].operands[1].elements] == [2, 2, 2, 2]
    assert [type(operand) for operand in values["sv"].operands] == [KeywordConstant, Zero]
    assert (values["g"].indices, values["h"].indices) == ((1, 0, 0), (1, 1))
    assert values["h"].text == "%h = extractvalue { i8, [2 x %pair] } %g, 1, 1"


def test_memory_instructions(module):
    values = named(module.functions["memory"])
    assert (values["one"].element.text, values["one"].operands) == ("%pair", ())
    assert (values["many"].operands, values["many"].type.bits) == ((values["n"],), 32)
    assert values["field"].flags == {"inbounds", "nuw"}
    assert values["x"].flags == {"volatile"}
    assert values["y"].flags == {"atomic", "acquire"}
    assert (values["old"].predicate, values["old"].flags) == ("add", {"volatile", "atomic", "seq_cst"})


def test_metadata_has_one_object_for_each_node(module):
    values = named(module.functions["memory"])
    assert [bound.value for bound in values["x"].metadata["range"].operands] == [0, 10]
    tag = values["x"].metadata["tbaa"]
    assert tag is values["y"].metadata["tbaa"]
    assert tag.operands[0] is tag.operands[1]
    assert tag.operands[0].operands[0] == 'int, "quoted"'


def test_calls(module):
    make, sink, _, indirect, assembly, scopes, *_ = module.functions["calls"].instructions
    assert (make.callee_name, make.flags) == ("make", {"notail"})
    assert make.attributes == {"noalias": "", "align": "16", "cold": "", "allocsize": "0"}
    assert make.argument_attributes == ({"noundef": ""}, {"byval": "%pair", "align": "8"}, {"a": "b"})
    assert [(tag, len(values)) for tag, values in sink.bundles] == [("deopt", 2), ("empty", 0)]
    assert sink.callee is module.functions["funclets"].entry.terminator.callee
    assert (indirect.callee.name, indirect.callee_name, indirect.flags) == ("f", "", {"fast"})
    assert isinstance(assembly.callee, Opaque)
    (scope,) = scopes.metadata["scope.decl"].operands
    assert scope.operands[0] is scope


def test_terminators_and_phis(module):
    blocks = module.functions["jumps"].blocks
    assert {label: block.terminator.labels for label, block in blocks.items()} == {
        "the start": ("a", "b", "b"),
        "a": ("b", "café"),
        "b": ("b", "café"),
        "café": ("end",),
        "end": (),
    }
    assert [case.signed for case in blocks["the start"].terminator.operands[1:]] == [0, -2]
    phi, later, _ = blocks["b"].instructions
    assert phi.labels == ("the start", "the start", "a", "b")
    assert phi.operands[3] is later
    assert module.functions["throws"].entry.terminator.labels == ("done", "pad")


def test_variables(module):
    variables = module.variables
    assert variables["text"].initializer.data == b'a"\\;\n\0'
    first, second = variables["table"].initializer.elements
    assert (first.elements[0].signed, first.elements[1].value, type(second)) == (-1, 1.5, Zero)
    assert variables["table"].constant and not variables["far"].constant
    assert variables["far"].initializer.value == 3
    assert variables["packed"].value_type.packed and isinstance(variables["packed"].initializer, Aggregate)
    assert variables["elsewhere"].value_type.kind is TypeKind.OTHER
    assert "other" not in variables and "chosen" not in variables


@pytest.mark.parametrize("name", ["elsewhere", "replaceable", "loaded"])
def test_an_initializer_that_may_be_replaced_is_not_given(module, name):
    assert module.variables[name].initializer is None


def test_constant_expressions(module):
    offset = module.variables["offset"].initializer
    assert (offset.opcode, offset.block, offset.operands[0].opcode) == ("trunc", None, "sub")
    assert offset.operands[0].operands[1].operands[0].name == "table"
    inner = module.variables["inner"].initializer
    assert (inner.element.text, inner.flags) == ("[2 x %pair]", {"inbounds"})
    address, equivalent, _ = fields = module.variables["special"].initializer.elements
    assert all(isinstance(field, Opaque) for field in fields)
    assert (address.function, address.label) == ("jumps", "b")
    assert (equivalent.keyword, equivalent.operands[0].name) == ("dso_local_equivalent", "sink")


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("half 0xHC100", -2.5),
        ("bfloat 0xR3FC0", 1.5),
        ("float 0x3FB99999A0000000", 0.10000000149011612),
        ("double 0x1", 5e-324),
        ("x86_fp80 0xK4000C000000000000000", 3.0),
        ("fp128 0xL0000000000000000C000800000000000", -3.0),
        ("ppc_fp128 0xM40080000000000000000000000000000", 3.0),
    ],
)
def test_floats(text, value):
    assert constant(text).value == value


def test_a_float_that_a_double_cannot_hold_is_opaque():
    assert not isinstance(constant("x86_fp80 0xK4000C000000000000001"), Float)


def test_an_integer_of_thousands_of_digits():
    assert constant("i20000 u0x1" + "0" * 4500).value == 1 << 18000


def test_a_summary_is_passed_over():
    text = 'define void @f() {\n  ret void\n}\n^0 = module: (path: "f.o", hash: (0, 0, 0, 0, 0))\n'
    assert read(text).defined == ("f",)


def test_only_what_is_asked_for_is_read(monkeypatch):
    asked = []
    read_function = modules.read_function
    monkeypatch.setattr(modules, "read_function", lambda *a: asked.append(a[0]) or read_function(*a))
    module = read(sample("everything.ll"))
    assert "jumps" in module.functions
    assert module.functions["calls"] is module.functions["calls"]
    assert asked == ["calls"]


def test_locations():
    function = read(sample("debug.ll")).functions["count"]
    values, loop = named(function), Location("zählen.c", 4, 8, "count")
    assert function.location == Location("zählen.c", 3, 0, "count")
    assert function.loop_locations == {"5": loop}
    assert values["7"].location == Location("step.h", 2, 5, "step, line: 9", loop)
    assert values["8"].location is None
    node = function.blocks["5"].terminator.metadata["llvm.loop"]
    assert node.operands[0] is node and node.operands[3].operands == ("llvm.loop.mustprogress",)


def test_source_names_prefer_the_functions_own_variables():
    names = read(sample("debug.ll")).functions["count"].source_names
    assert {value.name: name for value, name in names.items()} == {"0": "n", "1": "m", "3": "m", "6": "i"}


def test_debug_info_without_its_version_is_left_out_with_a_note(capfd):
    module = read(sample("debug.ll").replace("!llvm.module.flags = !{!0}", ""))
    assert module.functions["count"].location is None
    assert "debug info" in module.notes[0]
    assert capfd.readouterr() == ("", "")


@pytest.fixture(scope="module")
def symbols():
    return read(SAMPLES / "symbols.ll")


def test_symbol_properties(symbols):
    kept = symbols.variables["kept"].properties
    assert (kept.visibility, kept.thread_local, kept.section) == ("hidden", "generaldynamic", 'a"b')
    assert (kept.alignment, symbols.comdats[kept.comdat]) == (64, "largest")
    assert [(kind, node.operands[1]) for kind, node in kept.metadata] == [
        ("type", "first"),
        ("type", "seþcond"),
    ]
    assert symbols.variables["shared"].replaceable_initializer.value == 0
    assert symbols.functions["handlers"].personality.name == "__CxxFrameHandler3"
    assert symbols.functions["weak"].garbage_collector == "shadow-stack"


def test_aliases_and_named_metadata(symbols):
    assert symbols.aliases["elsewhere"].target.type.address_space == 1
    assert (symbols.aliases["picked"].is_ifunc, symbols.aliases["picked"].target.name) == (True, "resolver")
    (flag,) = symbols.named_metadata["llvm.module.flags"]
    assert flag.operands[1] == "wchar_size"


def test_attributes_know_their_places(symbols):
    attributes = symbols.functions["odd"].attributes
    assert calling_convention(attributes) == {"cc99": ""}
    assert return_attributes(attributes) == {"return alignstack": "8", "return where": "result"}
    assert function_attributes(attributes) == {
        "ssp": "",
        "uwtable": "sync",
        "where": "function",
        '"fastcc"': "",
        '"return x"': "",
    }


def test_atomics_and_variadic_calls(symbols):
    values = named(symbols.functions["atomics"])
    assert [(values[n].ordering, values[n].failure_ordering, values[n].sync_scope) for n in "abce"] == [
        ("seq_cst", "", ""),
        ("monotonic", "seq_cst", "agent"),
        ("acquire", "acquire", ""),
        ("", "", ""),
    ]
    calls = named(symbols.functions["inline"])
    assert [calls[name].fixed_parameters for name in ("same", "more", "unprototyped")] == [1, 1, None]


@pytest.mark.parametrize(
    ("type", "wrapped"),
    [
        ("[300 x i16]", "{}"),
        ("<{ [300 x i16] }>", "<{{ [300 x i16] {} }}>"),
        ('%"a [b"', "{{ [300 x i16] {} }}"),
    ],
)
def test_a_long_initializer_is_read_only_on_demand(type, wrapped, monkeypatch):
    table = wrapped.format(f"[{', '.join(f'i16 {n}' for n in range(300))}]")
    module = read(
        f'%"a [b" = type {{ [300 x i16] }}\n@"global [" = internal constant {type} {table}, align 32'
    )
    with monkeypatch.context() as patch:
        patch.delattr(Constants, "read")
        variable = module.variables["global ["]
        assert (variable.value_type.text, variable.constant, variable.linkage) == (type, True, "internal")
    array = variable.initializer if type[0] == "[" else variable.initializer.elements[0]
    assert [each.value for each in array.elements] == list(range(300))
    assert variable.properties.alignment == 32
    assert dataclasses.replace(variable, name="copy").initializer is variable.initializer
