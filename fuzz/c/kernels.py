"""C functions whose floats travel through structs, unions, calls, globals and the heap.

Each defines `double f(double *x, double *y, long n, long *sizes, double a)`. It has no undefined behaviour if
`x` and `y`, which may be one buffer, have `ITEMS` items, and `n` and the two `sizes` are from 0 to `LONGEST`.
Every statement squashes what it stores, so that finite differences stay accurate.
"""

from __future__ import annotations

import random
from collections.abc import Callable

ITEMS, LONGEST = 12, 5

_PRELUDE = """\
void *malloc(unsigned long), *memcpy(void *, const void *, unsigned long), free(void *), abort(void);
void *memmove(void *, const void *, unsigned long), *memset(void *, int, unsigned long);
double sin(double), cos(double), tanh(double), sqrt(double), fabs(double), fmax(double, double);
double cblas_ddot(int, const double *, int, const double *, int);
void cblas_dscal(int, double, double *, int);
void cblas_dgemv(int, int, int, int, double, const double *, int, const double *, int, double, double *, int);
int printf(const char *, ...);
struct Point { double u, v; };
struct Tagged { double value; long tag; };
struct Body { struct Point at; double mass; long steps; };
struct View { double *data; long size; };
union Cell { double real; long whole; };
double total = 0.25;
"""
_MEMBERS = {
    "struct Point": (("double", "u"), ("double", "v")),
    "struct Tagged": (("double", "value"), ("long", "tag")),
    "struct Body": (("struct Point", "at"), ("double", "mass"), ("long", "steps")),
    "struct View": (("double *", "data"), ("long", "size")),
}
_PARAMETERS = (
    "double *",
    "double *",
    "double",
    "struct Point",
    "struct Tagged",
    "struct Body",
    "struct Body *",
    "struct View",
    "struct View *",
    "union Cell",
)


def generate(seed: int) -> str:
    rng = random.Random(seed)
    callees: dict[str, tuple[str, ...]] = {}
    texts = [_PRELUDE]
    for number in range(rng.randint(0, 2)):
        types = ("double *", "long", *rng.choices(_PARAMETERS, k=rng.randint(0, 2)))
        prefix = rng.choice(("static ", "", "__attribute__((noinline)) "))
        function = _Function(rng, callees)
        parameters = ", ".join(function.declare(type, f"p{at}") for at, type in enumerate(types))
        texts.append(f"{prefix}double g{number}({parameters}) {function.body(rng.randint(1, 2))}")
        callees = {**callees, f"g{number}": types}
    function = _Function(rng, callees)
    formals = (("double *", "x"), ("double *", "y"), ("long", "n"), ("long *", "sizes"), ("double", "a"))
    parameters = ", ".join(function.declare(*formal) for formal in formals)
    return "\n".join([*texts, f"double f({parameters}) {function.body(rng.randint(2, 4))}"])


class _Function:
    def __init__(self, rng: random.Random, callees: dict[str, tuple[str, ...]]) -> None:
        self._rng, self._callees = rng, callees
        self._arrays: list[str] = []
        self._reals = ["total"] * (rng.random() < 0.3)  # lvalues
        self._sizes: list[str] = []  # lvalues, from 0 to LONGEST
        self._objects: dict[str, list[str]] = {}  # lvalues, by the type of struct or union
        self._counters: list[str] = []
        self._leave = ""  # what must be done before a return

    def declare(self, type: str, name: str) -> str:
        declaration = f"{type} {name}"
        if type.startswith("struct") and type.endswith("*"):
            type, name = type.removesuffix(" *"), f"(*{name})"
        self._objects.setdefault(type, []).append(name)
        match type:
            case "double *":
                self._arrays.append(name)
            case "double":
                self._reals.append(name)
            case "long":
                self._sizes.append(name)
            case "long *":
                self._sizes += [f"{name}[0]", f"{name}[1]"]
            case "union Cell":
                self._reals.append(f"{name}.real")
            case _:
                for member_type, member in _MEMBERS[type]:
                    self.declare(member_type, f"{name}.{member}")
        return declaration

    def body(self, statements: int) -> str:
        rng = self._rng
        lines = [f"{self.declare('double', 'sum')} = 0.5;"]
        for at, type in enumerate(rng.sample([*_MEMBERS, "union Cell"], rng.randint(0, 2))):
            value = self._fresh(type)
            lines.append(f"{self.declare(type, f'local{at}')} = {value};")
        if (draw := rng.random()) < 0.35:
            is_heap, size = draw < 0.2, f"{ITEMS} * sizeof(double)"
            lines.append(f"double *work = malloc({size});" if is_heap else f"double work[{ITEMS}];")
            lines.append(f"memcpy(work, {rng.choice(self._arrays)}, {size});")
            self._leave = "free(work); " * is_heap
            self._arrays.append("work")
        lines += [self._loop(), *[self._statement() for _ in range(statements - 1)], self._return()]
        return "\n".join(["{", *[f"  {line}" for line in lines], "}\n"])

    # Expressions

    def _index(self) -> str:
        rng = self._rng
        i = rng.choice(self._counters or self._sizes)
        return str(rng.choice((i, i, i, f"{i} + 1", f"2 * {i}", f"{i} + {self._size()}", rng.randrange(3))))

    def _size(self) -> str:
        return self._rng.choice([*self._sizes, *self._counters])

    def _place(self) -> str:
        rng = self._rng
        return (
            f"{rng.choice(self._arrays)}[{self._index()}]" if rng.random() < 0.55 else rng.choice(self._reals)
        )

    def _real(self) -> str:
        a, b, c = self._place(), self._place(), self._place()
        forms = (
            f"0.5 * {a} * {b}",
            f"sin({a}) * {b}",
            f"0.3 * ({a} + {b})",
            f"tanh({a} * {b} - {c})",
            f"{a} / (1.5 + {b} * {b})",
            f"0.5 * sqrt(1 + {a} * {a})",
            f"({a} > 0.8 ? cos({b}) : 0.5 * {c})",
            f"0.7 * fmax({a}, fabs({b}) - 0.1)",
            f"0.1 * {self._size()} * {a}",
            a,
        )
        return self._rng.choice(forms)

    def _fresh(self, type: str) -> str:
        """Return a value of the type that is no copy of an object."""
        match type:
            case "double *":
                return self._rng.choice(self._arrays)
            case "double":
                return self._real()
            case "long":
                return self._size()
            case "union Cell":
                return f"(union Cell){{{self._real()}}}"
        return f"({type}){{{', '.join(self._fresh(each) for each, _ in _MEMBERS[type])}}}"

    def _argument(self, type: str) -> str:
        if type.startswith("struct") and type.endswith("*"):
            return f"&{self._argument(type.removesuffix(' *'))}"
        known = self._objects.get(type)
        return self._rng.choice(known) if known and self._rng.random() < 0.6 else self._fresh(type)

    # Statements

    def _statement(self) -> str:
        kinds: list[tuple[Callable[[], str], int]] = [
            (self._loop, (5, 2, 0)[len(self._counters)]),
            (self._assignment, 7),
            (self._copy, 2),
            (self._call, 4 * (bool(self._callees) and len(self._counters) < 2)),
            (self._branch, 2),
            (self._library, 1),
        ]
        return self._rng.choices([kind for kind, _ in kinds], [weight for _, weight in kinds])[0]()

    def _assignment(self) -> str:
        if self._rng.random() < 0.08:
            return f"{self._rng.choice(self._sizes)} = {self._size()} / 2 + 1;"
        place = self._place()
        return self._rng.choice((f"{place} = {self._real()};", f"{place} = sin({place} * {self._real()});"))

    def _copy(self) -> str:
        rng, arrays = self._rng, self._arrays
        target, source = (f"{rng.choice(arrays)} + {self._size()}" for _ in range(2))
        forms = [
            f"memmove({target}, {source}, {rng.choice((1, 2, 3, self._size()))} * sizeof(double));",
            f"memset({target}, 0, {rng.choice((1, self._size()))} * sizeof(double));",
            f"{{ union Cell c = {{{self._real()}}}, d; d.whole = c.whole; {self._place()} = d.real; }}",
        ]
        # A view is never assigned, since it could then outlive its array.
        for type in ("struct Point", "struct Tagged", "struct Body", "union Cell"):
            for name in self._objects.get(type, ()):
                forms.append(f"{{ {type} copy = {self._argument(type)}; {name} = copy; }}")
        return rng.choice(forms)

    def _library(self) -> str:
        rng, n = self._rng, self._size()
        a, b = rng.choices(self._arrays, k=2)
        product = (
            f"{rng.choice((101, 102))}, {rng.choice((111, 112))}, 2, 2, 0.3 * {self._place()}, {a}, 3, {b}, 1"
        )
        forms = (
            f"{self._place()} = sin(cblas_ddot({n}, {a}, 1, {b}, {rng.choice((1, 2, -1))}));",
            f"cblas_dscal({n}, sin({self._place()}), {a}, {rng.choice((1, 2))});",
            f"{{ double out[2] = {{0}}; cblas_dgemv({product}, 0, out, 1); {self._place()} = sin(out[1]); }}",
            f'printf("%g", {self._place()});',
        )
        return rng.choice(forms)

    def _call(self) -> str:
        name, types = self._rng.choice(list(self._callees.items()))
        call = f"{name}({', '.join(map(self._argument, types))})"
        return self._rng.choice((f"{call};", f"{{ double got = {call}; sum = sin(sum * got); }}"))

    def _branch(self) -> str:
        rng = self._rng
        test = rng.choice((f"{self._place()} > 0.9", f"{self._size()} == 2", f"{self._size()} & 1"))
        forms = [
            f"if ({test}) {self._assignment()}",
            f"if ({test}) {self._assignment()} else {self._assignment()}",
            f"if ({test}) {{ {self._return()} }}",
            f"if ({self._size()} > {LONGEST}) abort();",
        ]
        return rng.choice(forms + [f"if ({test}) break;", f"if ({test}) continue;"] * bool(self._counters))

    def _loop(self) -> str:
        i, n = f"i{len(self._counters)}", self._size()
        heading = self._rng.choice(
            (
                *[f"long {i} = 0; {i} < {n}; {i}++"] * 3,
                f"int {i} = 1; {i} <= {n}; {i} += 2",
                f"long {i} = {n}; {i} > 0; {i}--",
            )
        )
        self._counters.append(i)
        body = " ".join(self._statement() for _ in range(self._rng.randint(1, 3)))
        self._counters.pop()
        return f"for ({heading}) {{ {body} }}"

    def _return(self) -> str:
        return f"sum += {self._real()}; {self._leave}return sum;"
