"""Whole C programs whose loops take their limits from structs, unions, globals, the heap and calls.

They have no undefined behaviour, by three rules. Every integer expression carries a limit on its magnitude,
so nothing overflows, every loop ends and every index is in range. A pointer is stored only in a variable of
the function that stores it, unless it points to a global, so none dangles. A call is always a statement of
its own, so no order of evaluation matters.
"""

from __future__ import annotations

import random
from collections.abc import Callable
from dataclasses import dataclass, field, replace

ROUNDS = 40  # in which `main` calls every function
_STORED, _PASSED, _LIMIT = 12, 24, 60  # the greatest magnitudes in memory, of arguments and of counters
_VISIT, _AFFORDABLE = 4, 120  # the iterations of a typical visit, and of a typical call in all

_PRELUDE = """\
void *malloc(unsigned long), *memmove(void *, const void *, unsigned long);
void *memset(void *, int, unsigned long), free(void *), abort(void);
struct Range { int lo, hi; };
struct Mixed { float weight; int n; };
union Word { int i; unsigned u; short s[2]; unsigned char b[4]; float f; };
struct Shape {
  int n; short m; signed char k; long length; struct Range range; union Word word; int dims[3];
  unsigned low : 3; int high : 4; int *size; struct Shape *next; double scale, *data;
};
volatile int sink;
int count, table[4], rows[16];
struct Range ranges[4];
static int hidden;
static const int fixed[4] = {3, 0, 7, 2};
double pool[256];
struct Shape shape;
static unsigned state;
static inline int least(int a, int b) { return a < b ? a : b; }
static inline int extent(const struct Shape *s) { return s->range.hi - s->range.lo; }
static inline void resize(struct Shape *s, int n) { s->n = n; }
static inline struct Range flipped(struct Range r) { return (struct Range){r.hi, r.lo}; }
__attribute__((noinline)) static int draw(void) {
  state = state * 1664525u + 1013904223u;
  return (int)(state >> 16) % 10 - 2;
}
__attribute__((noinline)) static void put(int *to, int value) {
  for (int i = 0; i < value; i++) sink = i;
  *to = value;
}
__attribute__((noinline)) static void shift(struct Shape *s, int *from, int n) {
  put(&s->range.hi, s->n);
  if (n > 2) s->n = *from;
}
__attribute__((noinline)) static void fill(struct Shape *s, int *size, struct Shape *next) {
  s->n = draw(); s->m = draw(); s->k = draw(); s->length = draw(); s->word.i = draw();
  s->range.lo = draw() / 2; s->range.hi = draw(); s->low = draw() & 7; s->high = draw();
  s->dims[0] = draw(); s->dims[1] = draw(); s->dims[2] = draw();
  s->size = size; s->next = next; s->scale = draw() * 0.75; s->data = pool + 128;
}
"""
_INT_FIELDS = ("n", "n", "range.lo", "range.hi", "dims[0]", "dims[2]")
_OTHER_FIELDS = ("m", "k", "length", "length", "low", "high")
_MEMBERS = ("i", "u", "s[0]", "s[1]", "b[0]", "b[2]")
_INTEGERS = ("int", "int", "long", "short")
_PARAMETERS = (
    *_INTEGERS,
    *("struct Shape *", "struct Shape *", "struct Shape *", "int *", "int *"),
    *("struct Shape", "struct Range", "struct Mixed", "union Word"),
)


@dataclass(frozen=True, slots=True)
class _Number:
    text: str
    most: int  # its magnitude is no greater


@dataclass(frozen=True, slots=True)
class _Signature:
    name: str
    parameters: tuple[str, ...]
    cost: int


@dataclass(frozen=True, slots=True)
class _Nest:
    counters: tuple[_Number, ...] = ()
    repeats: int = 1  # roughly how often a statement here runs in one call
    depth: int = 0  # of statements within statements


@dataclass
class _Scope:
    """These are the variables that a function can name, as C expressions."""

    numbers: list[_Number] = field(default_factory=list)
    shapes: list[str] = field(default_factory=list)  # each ends in `.` or `->`
    ints: list[str] = field(default_factory=list)  # lvalues of type int
    ranges: list[str] = field(default_factory=list)
    words: list[str] = field(default_factory=list)
    own: list[str] = field(default_factory=list)  # the shapes that end with the function


def generate(seed: int, functions: int = 5) -> str:
    rng = random.Random(seed)
    signatures: list[_Signature] = []
    texts = [_PRELUDE]
    for number in range(functions):
        text, signature = _Function(rng, signatures).define(f"f{number}")
        texts.append(text)
        signatures.append(signature)
    return "\n".join([*texts, _main(seed, rng, signatures)])


def _main(seed: int, rng: random.Random, signatures: list[_Signature]) -> str:
    """The pointers are chosen as it runs, so the same call is made with and without aliasing."""
    actuals = {
        "struct Shape *": "shapes[draw() & 3]",
        "int *": "ints[draw() & 7]",
        "struct Shape": "*shapes[draw() & 3]",
        "struct Range": "b.range",
        "struct Mixed": "(struct Mixed){1.5f, draw()}",
        "union Word": "a.word",
    }
    calls = [
        f"    sink = {each.name}({', '.join(actuals.get(type, 'draw()') for type in each.parameters)});"
        for each in rng.sample(signatures, len(signatures))
    ]
    return "\n".join(
        [
            "int main(void) {",
            "  static struct Shape a, b;",
            "  struct Shape *shapes[] = {&a, &b, &a, &shape};",
            "  int *ints[] = {&a.n, &b.n, &a.range.hi, &count, &hidden, &shape.n, table, a.dims};",
            f"  state = {seed % 2**32}u;",
            f"  for (int round = 0; round < {ROUNDS}; round++) {{",
            *[f"    fill(&{each}, ints[draw() & 7], shapes[draw() & 3]);" for each in ("a", "b", "shape")],
            "    count = draw(); hidden = draw(); table[round & 3] = draw();",
            "    rows[round & 15] = draw(); ranges[round & 3].hi = draw();",
            *calls,
            "  }",
            "  return 0;",
            "}\n",
        ]
    )


class _Function:
    def __init__(self, rng: random.Random, callees: list[_Signature]) -> None:
        self._rng, self._callees, self._scope = rng, callees, _Scope()
        self._cost, self._names = 1, 0
        self._leave = ""  # what must be done before a return
        self._recent: list[str] = []  # places that were used, so that reads and writes meet

    def define(self, name: str) -> tuple[str, _Signature]:
        rng, scope = self._rng, self._scope
        types = ("int", *rng.choices(_PARAMETERS, k=rng.randint(1, 4)))
        parameters = ", ".join(self._parameter(type, f"p{at}") for at, type in enumerate(types))
        scope.shapes += ["shape."] * (not scope.shapes or rng.random() < 0.3)
        scope.ints += rng.sample(("count", "hidden", "table[1]"), 1)
        lines = [f"int t = {self._number(_Nest(), _STORED).text};"]
        scope.ints.append("t")
        if rng.random() < 0.4:
            lines.append(f"struct Shape local = {self._whole_shape()};")
            scope.shapes.append("local.")
            scope.own.append("local.")
        if has_heap := rng.random() < 0.25:
            lines.append(f"struct Shape *heap = malloc(sizeof *heap); *heap = {self._whole_shape()};")
            scope.shapes.append("heap->")
            scope.own.append("heap->")
        self._leave = "free(heap); " * has_heap
        lines += [line for _ in range(rng.randint(5, 9)) for line in self._statement(_Nest())]
        lines.append(self._return(_Nest()))
        prefix = rng.choice(("", "", "__attribute__((noinline)) ", "__attribute__((noinline)) static "))
        text = "\n".join([f"{prefix}int {name}({parameters}) {{", *_indented(lines), "}"])
        return text, _Signature(name, types, self._cost)

    def _parameter(self, type: str, name: str) -> str:
        scope = self._scope
        if type in _INTEGERS:
            scope.numbers.append(_Number(name, _PASSED))
        elif type == "struct Shape *":
            scope.shapes.append(f"{name}->")
        elif type == "int *":
            scope.ints.append(f"(*{name})")
        elif type == "struct Shape":
            scope.shapes.append(f"{name}.")
            scope.own.append(f"{name}.")
        elif type == "struct Range":
            scope.ranges.append(name)
            scope.ints += [f"{name}.lo", f"{name}.hi"]
        elif type == "struct Mixed":
            scope.ints.append(f"{name}.n")
        else:
            scope.words.append(name)
        return f"{type} {name}"

    # Places

    def _shape(self) -> str:
        return self._rng.choice(self._scope.shapes) + "next->" * (self._rng.random() < 0.12)

    def _whole_shape(self) -> str:
        shape = self._shape()
        return shape[:-1] if shape.endswith(".") else f"*{shape[:-2]}"

    def _int(self) -> str:
        """Return an lvalue of type int."""
        rng = self._rng
        if self._recent and rng.random() < 0.35:
            return rng.choice(self._recent)
        field = self._shape() + rng.choice(_INT_FIELDS)
        self._recent.append(
            rng.choice((field, field, rng.choice(self._scope.ints), f"(*{self._shape()}size)"))
        )
        return self._recent[-1]

    def _place(self, nest: _Nest) -> str:
        rng = self._rng
        if nest.counters and rng.random() < 0.1:
            return self._item(nest)
        if rng.random() < 0.07:
            return f"table[{rng.choice([*self._scope.numbers, *nest.counters]).text} & 3]"
        return self._int() if rng.random() < 0.75 else self._shape() + rng.choice(_OTHER_FIELDS)

    def _item(self, nest: _Nest) -> str:
        """Return an lvalue that moves with a counter."""
        rng = self._rng
        index = f"({rng.choice(nest.counters).text} + {rng.randint(0, 1)})"
        dims = f"{self._shape()}dims[{index} & 1]"
        return rng.choice((f"table[{index} & 3]", dims, f"rows[{index} & 15]", f"ranges[{index} & 3].hi"))

    def _range(self) -> str:
        return self._rng.choice([*self._scope.ranges, f"{self._shape()}range"])

    def _word(self) -> str:
        return self._rng.choice([*self._scope.words, f"{self._shape()}word"])

    # Expressions

    def _atom(self, nest: _Nest) -> _Number:
        rng, draw = self._rng, self._rng.random()
        if nest.counters and rng.random() < 0.2:
            return _Number(self._item(nest), _STORED)
        if draw < 0.35:
            return rng.choice([*self._scope.numbers, *nest.counters, *nest.counters])
        if draw < 0.8:
            return _Number(self._place(nest), _STORED)
        if draw < 0.88:
            return _Number(str(rng.randint(0, 6)), 6)
        rare = (
            f"(int)({self._word()}.{rng.choice(_MEMBERS)} & 7)",
            f"(int)({self._word()}.{rng.choice(_MEMBERS)} % 7)",
            f"(((unsigned char *)&{self._int()})[0] & 7)",
            f"(int){self._shape()}scale",
            f"extent(&{self._whole_shape()}) / 2",
            f"fixed[{rng.choice(self._scope.numbers).text} & 3]",
        )
        return _Number(f"({rng.choice(rare)})", _STORED)

    def _number(self, nest: _Nest, most: int) -> _Number:
        rng, a = self._rng, self._atom(nest)
        if rng.random() < 0.35:
            b, k = self._atom(nest), rng.randint(2, 4)
            a = rng.choice(
                (
                    _Number(f"({a.text} + {b.text})", a.most + b.most),
                    _Number(f"({a.text} - {b.text})", a.most + b.most),
                    _Number(f"({a.text} + {k - 1})", a.most + k),
                    _Number(f"({a.text} - 1)", a.most + 1),
                    _Number(f"({a.text} * 2)", a.most * 2),
                    _Number(f"({a.text} / {k})", a.most),
                    _Number(f"({a.text} >> 1)", a.most),
                    _Number(f"least({a.text}, {b.text})", max(a.most, b.most)),
                    _Number(f"({self._test(nest)} ? {a.text} : {b.text})", max(a.most, b.most)),
                )
            )
        return a if a.most <= most else _Number(f"({a.text} {rng.choice(('% 9', '& 7'))})", 8)

    def _test(self, nest: _Nest) -> str:
        rng = self._rng
        if rng.random() < 0.08:
            return f"&{self._int()} {rng.choice(('==', '!='))} {self._shape()}size"
        right = self._atom(nest).text if rng.random() < 0.5 else rng.randint(0, 5)
        return f"{self._atom(nest).text} {rng.choice(('<', '>', '<=', '>=', '==', '!='))} {right}"

    # Statements

    def _statement(self, nest: _Nest) -> list[str]:
        kinds: list[tuple[Callable[[_Nest], list[str]], int]] = [
            (self._loop, (9, 3, 1, 0)[min(nest.depth, 3)]),
            (self._store, 3),
            (self._copy, 1),
            (self._loop_after_setter, 2 * (nest.depth < 2)),
            (self._call, 4 * bool(self._callees)),
            (self._branch, 2 * (nest.depth < 2)),
            (self._jump, 1),
        ]
        return self._rng.choices([kind for kind, _ in kinds], [weight for _, weight in kinds])[0](nest)

    def _block(self, nest: _Nest, sizes: tuple[int, ...]) -> list[str]:
        inner = replace(nest, depth=nest.depth + 1)
        return _indented([line for _ in range(self._rng.choice(sizes)) for line in self._statement(inner)])

    def _store(self, nest: _Nest) -> list[str]:
        value, place = self._number(nest, _STORED).text, self._place(nest)
        return [
            self._rng.choice(
                (
                    *[f"{place} = {value};"] * 4,
                    f"if ({place} < 7) {place}++;",
                    f"resize(&{self._whole_shape()}, {value});",
                    f"{self._word()}.{self._rng.choice((*_MEMBERS, 'f'))} = {value};",
                    f"{self._shape()}scale = {value} * 0.5;",
                )
            )
        ]

    def _loop_after_setter(self, nest: _Nest) -> list[str]:
        """Return a call that stores outside its own loop, and a loop over what it stored or a neighbour."""
        rng, shape, value = self._rng, self._shape(), self._number(nest, _STORED).text
        whole = f"&{shape[:-1]}" if shape.endswith(".") else shape[:-2]
        index = rng.choice(self._scope.numbers).text
        call, limit = rng.choice(
            (
                (f"put(&{self._int()}, {value});", self._int()),
                (f"put(&table[{index} & 3], {value});", "table[1]"),
                (f"put(&{shape}dims[{index} & 1], {value});", f"{shape}dims[0]"),
                (f"shift({whole}, &{self._int()}, {value});", shape + rng.choice(_INT_FIELDS)),
            )
        )
        self._cost += 2 * nest.repeats * _VISIT
        return [call, f"for (int k = 0, end = {limit}; k < end; k++) sink = k;"]

    def _copy(self, nest: _Nest) -> list[str]:
        rng, target = self._rng, self._range()
        forms = [
            f"{target} = {self._range()};",
            f"{target} = flipped({self._range()});",
            f"{self._word()} = {self._word()};",
            f"memset(&{target}, 0, sizeof(struct Range));",
            f"memmove({self._shape()}dims + {rng.randint(0, 1)}, &{target}, 2 * sizeof(int));",
            f"{self._shape()}size = &{rng.choice(('count', 'hidden', 'shape.n'))};",
        ]
        for own in self._scope.own:
            forms += [f"{own}size = &{self._int()};", f"{own}next = &{self._whole_shape()};"] * 2
        return [rng.choice(forms)]

    def _call(self, nest: _Nest) -> list[str]:
        callee = self._rng.choice(self._callees)
        if self._cost + callee.cost * nest.repeats > _AFFORDABLE:
            return self._store(nest)
        self._cost += callee.cost * nest.repeats
        call = f"{callee.name}({', '.join(self._argument(type, nest) for type in callee.parameters)})"
        forms = (f"{call};", f"{call};", f"t = {call};", f"if ({call} < 0) {{ {self._return(nest)} }}")
        return [self._rng.choice(forms)]

    def _argument(self, type: str, nest: _Nest) -> str:
        match type:
            case "struct Shape *":
                return f"&{self._whole_shape()}"
            case "int *":
                return f"&{self._int()}"
            case "struct Shape":
                return self._whole_shape()
            case "struct Range":
                return self._range()
            case "struct Mixed":
                return f"(struct Mixed){{0.5f, {self._number(nest, _STORED).text}}}"
            case "union Word":
                return self._word()
        return self._number(nest, _PASSED).text

    def _branch(self, nest: _Nest) -> list[str]:
        first, second = self._block(nest, (1, 2)), self._block(nest, (0, 0, 1))
        if self._rng.random() < 0.2:
            ending = ["  break;"] * self._rng.randint(0, 1)
            return [
                f"switch ({self._atom(nest).text}) {{",
                "case 1: case 4:;",
                *first,
                *ending,
                "case 2:;",
                *second,
                "}",
            ]
        return [f"if ({self._test(nest)}) {{", *first, "} else {", *second, "}"]

    def _jump(self, nest: _Nest) -> list[str]:
        atom = self._atom(nest)
        forms = [
            f"if ({atom.text} == {self._rng.randint(-1, 7)}) {{ {self._return(nest)} }}",
            f"if ({atom.text} > {atom.most}) abort();",
            f"__builtin_assume({atom.text} >= -{atom.most});",
        ]
        if nest.counters:
            forms += [f"if ({self._test(nest)}) {word};" for word in ("break", "break", "continue")]
        return [self._rng.choice(forms)]

    def _return(self, nest: _Nest) -> str:
        return f"t = {self._number(nest, _STORED).text}; {self._leave}return t;"

    def _loop(self, nest: _Nest) -> list[str]:
        rng = self._rng
        self._names += 1
        self._cost += nest.repeats * _VISIT
        i, limit = f"i{self._names}", self._number(nest, _LIMIT - 4)
        start = self._number(nest, _PASSED) if rng.random() < 0.25 else _Number("0", 0)
        n, first, step = limit.text, start.text, rng.choice((1, 1, 1, 2, 3))
        if rng.random() < 0.06:  # the counter is in memory, and nothing in the body raises it
            counter = self._int()
            return [
                f"while ({counter} > 0) {{ {counter} -= {step}; sink = 1; if (sink < 0) {self._int()} = 0; }}"
            ]
        if rng.random() < 0.08:
            return self._time_steps(nest, i, n, first)
        type = rng.choice(_INTEGERS)
        heading = rng.choice(
            (
                *[f"{type} {i} = {first}; {i} < {n}; {i} += {step}"] * 5,
                *[f"{type} {i} = {first}, {i}_end = {n}; {i} < {i}_end; {i} += {step}"] * 2,
                f"{type} {i} = {first}; {i} <= {n}; {i}++",
                f"{type} {i} = {n}; {i} > {first}; {i} -= {step}",
                f"{type} {i} = {n}; {i}-- > 0;",
                f"{type} {i} = {n}; {i} > 0; {i} /= 2",
                f"{type} {i} = 1; {i} < {n}; {i} *= 2",
                f"{type} {i} = 0, {i}_end = {n} & 7; {i} != {i}_end; {i}++",
                f"{type} {i} = 0; {i} < {n} && {self._test(nest)}; {i}++",
                f"{type} {i} = 0; {i} * 0.5 < {self._shape()}scale && {i} < {n}; {i}++",
            )
        )
        counter_value = _Number(i, max(limit.most, start.most, 7))
        inner = _Nest((*nest.counters, counter_value), nest.repeats * _VISIT, nest.depth)
        data = f"{self._shape()}data"
        work = f"{data}[{i}] = {data}[{i}] * 0.5 + 1;" if rng.random() < 0.12 else f"sink = {i};"
        return [f"for ({heading}) {{", f"  {work}", *self._block(inner, (0, 0, 0, 1, 1, 2)), "}"]

    def _time_steps(self, nest: _Nest, t: str, end: str, first: str) -> list[str]:
        rng = self._rng
        type, scale = rng.choice(("float", "double")), f"{self._shape()}scale"
        step = rng.choice(("0.7", "1.1f", f"0.3 * {t}_step", f"{t}_step"))
        end = rng.choice((end, f"{end} * 0.35", scale))
        heading = rng.choice(
            (
                f"{t} = {first}; {t} {rng.choice(('<', '<='))} {end}; {t} += {step}",
                f"{t} = {end}; {t} {rng.choice(('>', '>='))} {first}; {t} -= {step}",
                f"{t} = 0; {end} - {t} > 1e-9; {t} += {step}",
            )
        )
        inner = _Nest(nest.counters, nest.repeats * _VISIT, nest.depth)
        start = f"{type} {t}, {t}_step = 1.5 + {scale} * {scale} / 16;"
        return [start, f"for ({heading}) {{", "  sink = 1;", *self._block(inner, (0, 0, 1)), "}"]


def _indented(lines: list[str]) -> list[str]:
    return [f"  {line}" for line in lines]
