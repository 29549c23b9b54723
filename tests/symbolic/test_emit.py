import ctypes
import itertools
import random
import re
import shutil
import subprocess

import llvmlite.binding as llvm
import numpy
import pytest

from fuzz.terms import ITEMS, Generator, item, signed
from tripcount.arith import fold
from tripcount.arith.estimate import Estimate, Kind
from tripcount.arith.terms import TRUE, Element, Var
from tripcount.errors import InputError
from tripcount.gradients.wide import WideExpander
from tripcount.ir.builder import FunctionBuilder, extend
from tripcount.ir.model import VOID, integer_type
from tripcount.ir.reader import read
from tripcount.ir.writer import write
from tripcount.symbolic.count import Count
from tripcount.symbolic.emit import Code, Language, Parameter, emit, identifier
from tripcount.symbolic.emit.expander import Expander
from tripcount.symbolic.parse import parse_condition, parse_term

VARIABLES = {"n": signed("n", 64), "m": signed("m", 64), "s": signed("s", 32)}
PARAMETERS = [Parameter("n", 64), Parameter("m", 64), Parameter("s", 32), Parameter("a", 32, is_array=True)]
EDGES = [sign * 2**bits + step for bits in (31, 32, 62, 63, 64) for sign in (1, -1) for step in (-1, 0, 1)]
DATA = numpy.array([3, -7, 2**31 - 1, -(2**31), 0], dtype=numpy.int32)
COMPILER = shutil.which("cc") or shutil.which("gcc") or shutil.which("clang")
NATIVE = ctypes.CFUNCTYPE(
    ctypes.c_int64, ctypes.c_int64, ctypes.c_int64, ctypes.c_int32, ctypes.c_void_p, ctypes.c_int64
)


def parsed(text, condition="True"):
    def lookup(name):
        return VARIABLES[name].term

    def items(_, index):
        return item(index)

    return Count(
        Estimate(Kind.EXACT, parse_term(text, lookup, items), parse_condition(condition, lookup, items))
    )


def jit(source, *others):
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    module = llvm.parse_assembly(source)
    for other in others:
        module.link_in(llvm.parse_assembly(other))
    module.verify()
    engine = llvm.create_mcjit_compiler(
        module, llvm.Target.from_default_triple().create_target_machine(opt=0)
    )
    engine.finalize_object()
    return engine


def define(source, name):
    scope = {}
    exec(source, scope)
    return scope[name]


def build(counts, language, directory):
    """A function of (n, m, s, a) for each count."""
    names = [f"size{place}" for place in range(len(counts))]
    sources = [emit(count, PARAMETERS, language, name) for count, name in zip(counts, names, strict=True)]
    if language is Language.PYTHON:
        return list(map(define, sources, names))
    if language is Language.LLVM:
        owner = jit(*sources)
        functions = [NATIVE(owner.get_function_address(name)) for name in names]
    else:
        if COMPILER is None:
            pytest.skip("no C compiler")
        (directory / "sizes.c").write_text("\n".join(sources))
        flags = ["-std=c99", "-pedantic-errors", "-ftrapv", "-shared", "-fPIC"]
        subprocess.run([COMPILER, *flags, "sizes.c", "-o", "sizes.so"], cwd=directory, check=True)
        owner = ctypes.CDLL(str(directory / "sizes.so"))
        functions = [NATIVE((name, owner)) for name in names]
    return [lambda n, m, s, a, f=f, owner=owner: f(n, m, s, a.ctypes.data, len(a)) for f in functions]


def expected(count, n, m, s, a):
    try:
        value = count.evaluate({"n": n, "m": m, "s": s, "a": a})
    except InputError as error:
        assert "the count reads" in str(error)
        return Code.INDEX_OUT_OF_RANGE
    return Code.CONDITION_FALSE if value is None or value < 0 else value if value < 2**63 else Code.OVERFLOW


def inputs(rng, how_many):
    def number(bits):
        value = rng.choice((rng.randint(-3, 9), rng.choice(EDGES), rng.getrandbits(rng.randint(1, 64))))
        return min(max(value, -(2 ** (bits - 1))), 2 ** (bits - 1) - 1)

    return [(number(64), number(64), number(32), DATA) for _ in range(how_many)]


SHAPES = [
    parsed("7"),
    parsed("2**70"),
    parsed("max(0, n)*(max(0, m) + 1)*8"),
    parsed("n*(n + 1)/2"),
    parsed("n*(n + 1)*(n + 2)/6"),
    parsed("n % 2**64 // 4"),
    parsed("(n - 1) % 2**64"),
    parsed("(n*m + 2**63) % 2**64 - 2**63"),
    parsed("ceiling(n % 2**64/(m % 2**64))", "n % 2**64 + m % 2**64 <= 2**64 and m != 0"),
    parsed("n*n*n // (m*m) + n // m + n % s"),
    parsed("Digits(n*m, 2) + Digits(n, 10) + Root(n*m, 2) + Root(m, 3)"),
    parsed("abs(BitAnd(n, m)) + BitAnd(n*n, s)"),
    parsed("Piecewise((a[n - 1], n > 0), (0, True))"),
    parsed("a[n]", "n < 5 and a[n] != 0"),
    parsed(f"Sum(a[k]*n + k, (k, 0, s % {ITEMS + 2} - 1))"),
    parsed("2**(n % 200) // (m % 2**64)"),
]


def random_counts(seeds):
    for seed in seeds:
        generator = Generator(random.Random(seed), VARIABLES.values(), EDGES)
        term = generator.term(3)
        condition = generator.condition(1) if seed % 3 == 0 else TRUE
        yield Count(Estimate(Kind.EXACT, fold.maximum(term, -term) if seed % 2 else term, condition))


@pytest.mark.parametrize("language", Language)
def test_agrees_with_evaluate(language, tmp_path):
    counts, rng, seen = SHAPES + list(random_counts(range(60))), random.Random(0), set()
    for count, function in zip(counts, build(counts, language, tmp_path), strict=True):
        for arguments in inputs(rng, 15 if language is Language.PYTHON else 100):
            answer = expected(count, *arguments)
            assert function(*arguments) == answer, (str(count), arguments)
            seen.add(min(answer, 0))
    assert seen == {0, *Code}


@pytest.mark.parametrize("language", Language)
def test_the_last_count_that_fits_and_the_first_that_does_not(language, tmp_path):
    triangle, product = build([parsed("n*(n + 1)/2"), parsed("n*m - s")], language, tmp_path)
    assert triangle(2**32 - 1, 0, 0, DATA) == 2**63 - 2**31
    assert triangle(2**32, 0, 0, DATA) == Code.OVERFLOW
    assert product(2**32, 2**31, 1, DATA) == 2**63 - 1
    assert product(2**32, 2**31, 0, DATA) == Code.OVERFLOW


@pytest.mark.parametrize("language", Language)
def test_huge_powers_with_small_results(language, tmp_path):
    cases = {
        "min(2**n - 1, m)": lambda n, m: min(2 ** min(n, 99) - 1, m),
        "m // 2**n + m % 3**n": lambda n, m: m // 2 ** min(n, 99) + m % 3 ** min(n, 99),
        "(5*3**n + 1) % m": lambda n, m: (5 * pow(3, n, m) + 1) % m,
        "BitAnd(2**n - 1, max(0, m))": lambda n, m: 2 ** min(n, 99) - 1 & m,
        "Piecewise((1, m*2**n > 1000), (2**n, True))": lambda n, m: 1 if m << min(n, 99) > 1000 else 2**n,
        "2**n + 3**n": lambda n, m: 2**n + 3**n if n < 40 else Code.OVERFLOW,
    }
    functions = build(list(map(parsed, cases)), language, tmp_path)
    for (text, truth), function in zip(cases.items(), functions, strict=True):
        for n, m in itertools.product((0, 5, 39, 63, 300, 2**40 + 1), (1, 77, 2**40)):
            assert function(n, m, 0, DATA) == truth(n, m), (text, n, m)


@pytest.mark.parametrize(
    "text",
    [
        "max(0, ceiling(n/max(1, m)))",
        "8*max(0, n - 1)*max(0, m) + 16",
        "Digits(n, 2) + Root(m, 2) + 2**(s % 8)",
        "max(0, min(n, m + 1))",
        "(n - m) % 2**64 // 2",
    ],
)
def test_common_counts_need_only_64_bits_in_llvm(text):
    source = emit(parsed(text), PARAMETERS[:3], Language.LLVM, "size")
    assert max(map(int, re.findall(r"\bi(\d+)\b", source))) == 64
    assert " br " not in source and "nounwind willreturn readnone" in source
    assert len(re.findall(r"^  \S", source, re.M)) <= 40


WRAPS = {"A": "((2*n + 2**63) % 2**64 - 2**63)", "B": "((m*(m + 1) + 2**63) % 2**64 - 2**63)"}
WRAPS["C"] = "((3*s + 2**31) % 2**32 - 2**31)"
CANCELLING = [
    parsed(*(each.format(**WRAPS) for each in texts.split(";")))
    for texts in (
        "{A}*{B}",
        "max(0, {A}*{A}*{B} - 5);{A}*{B} < 2**63",
        "{C}*{C}*{C}*{C}*8;{A}*{C} != 0",
        "3*({B}//2)//2 + max(1, 3*({B}//2))",
        "(7*{A})//5 + ({A}*{B})//max(1, s) + (5*{A} - {B}) % 3",
        "(n*m)//(2**64 + 1 - 3*s) + 7",
        "min({A}*{B}, {B}*{C})//2**70 + m*{A}",
    )
]


@pytest.mark.parametrize(("kind", "shapes"), [(Expander, SHAPES), (WideExpander, SHAPES + CANCELLING)])
def test_the_expander_serves_any_function_that_is_being_built(kind, shapes):
    """Its flag passes no wrong count. It may refuse one for an overflow, but not for small inputs."""
    counts = [count for count in shapes + list(random_counts(range(60, 120))) if not count.array_names]
    module, rng, refused = read("", "empty"), random.Random(2), 0
    for place, count in enumerate(counts):
        parameters = [(name, integer_type(bits)) for name, bits in (("n", 64), ("m", 64), ("s", 32))]
        build = FunctionBuilder(module.layout, f"size{place}", integer_type(64), parameters)
        build.start("entry")
        expander = kind(build, dict(zip(VARIABLES.values(), build.arguments, strict=True)))
        value, is_valid = expander.count(count.estimate.term, count.estimate.condition)
        build.add(VOID, "ret", expander.machine.select(is_valid, value, expander.machine.constant(-1)))
        module = extend(module, build.finish(), *expander.declarations(module))
    owner = jit(write(module))
    for place, count in enumerate(counts):
        function = NATIVE(owner.get_function_address(f"size{place}"))
        for n, m, s, _ in inputs(rng, 100):
            answer, found = max(expected(count, n, m, s, DATA), -1), function(n, m, s, None, 0)
            assert found in (answer, -1), (str(count), n, m, s)
            refused += found != answer
        if count in shapes:
            assert function(9, 4, 3, None, 0) == max(expected(count, 9, 4, 3, DATA), -1), str(count)
    assert refused


def test_inside_njit_code():
    numba = pytest.importorskip("numba")
    count = parsed("n*(n + 1)/2 + m % 2**64 // max(1, s) + Sum(a[k], (k, 0, s % 7 - 1))", "n + m <= 2**63")
    size = numba.njit(define(emit(count, PARAMETERS, Language.PYTHON, "size"), "size"))
    caller = numba.njit(lambda n, m, s, a: size(n, m, numpy.int32(s), a))
    for arguments in inputs(random.Random(1), 600):
        assert caller(*arguments) == expected(count, *arguments), arguments


def test_ranges_and_signs_of_inputs():
    term = (
        Var("size", 0, 1000).term
        + Var("flag", 0, 1).term
        + Element("b", fold.floor(item(Var("flag", 0, 1).term), 9), 0, 255).term
    )
    count = Count(Estimate(Kind.EXACT, term))
    parameters = [
        Parameter("size", 128),
        Parameter("flag", 1),
        Parameter("b", 8, True),
        Parameter("a", 32, True),
    ]
    size = define(emit(count, parameters, Language.PYTHON, "size"), "size")
    assert size(1000, True, numpy.array([255], numpy.uint8), [0, 0]) == 1256
    assert size(1001, 0, [0], [0]) == size(-1, 0, [0], [0]) == size(1, 0, [256], [0]) == Code.CONDITION_FALSE
    assert "uint8_t flag, const uint8_t *b" in emit(count, parameters, Language.C, "size")
    source = emit(count, parameters, Language.LLVM, "size")
    assert "zext i1 %flag" in source and jit(source).get_function_address("size")


@pytest.mark.parametrize("language", Language)
def test_names_never_become_code(language, tmp_path):
    names = [
        "int",
        "lambda",
        "a.b",
        "a_b",
        "_r0",
        "*/ x\n#error",
        "max",
        "3",
        "INT64_MAX",
        "coding: x\\",
        "$",
        "é",
    ]
    count = Count(Estimate(Kind.EXACT, sum(fold.maximum(signed(name, 64).term, 0) for name in names)))
    source = emit(count, [Parameter(name, 64) for name in names], language, "f(); import os")
    assert identifier("f(); import os") == "f_import_os"
    if language is Language.PYTHON:
        assert define(source.encode(), "f_import_os")(*range(12)) == 66
    elif language is Language.LLVM:
        assert jit(source).get_function_address("f_import_os")
    elif COMPILER:
        (tmp_path / "f.c").write_text(source)
        subprocess.run(
            [COMPILER, "-fsyntax-only", "-Wall", "-Wextra", "-Werror", "f.c"], cwd=tmp_path, check=True
        )


@pytest.mark.parametrize(
    ("count", "parameters", "message"),
    [
        (Count(Estimate.unknown("why")), [], "unknown: why"),
        (parsed("n"), [Parameter("m", 64)], "no scalar parameter named 'n'"),
        (parsed("a[n]"), [Parameter("n", 64), Parameter("a", 32)], "no array parameter named 'a'"),
        (parsed("n"), [Parameter("n", 64)] * 2, "two parameters"),
        (parsed("n"), [Parameter("n", 0)], "0 bits"),
    ],
)
def test_refusals(count, parameters, message):
    with pytest.raises(InputError, match=message):
        emit(count, parameters, Language.C, "size")
