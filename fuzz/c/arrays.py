"""C functions that sweep over arrays, as stencils and solvers do, with near misses of each shape.

They have the signature and the limits of those in `kernels`. Their plans have rows, scratch that is made
again, rows that stay intact and branches that share slots, or else just fail to.
"""

from __future__ import annotations

import random

from fuzz.c.kernels import ITEMS

_PRELUDE = """\
void *malloc(unsigned long), *memcpy(void *, const void *, unsigned long), free(void *);
double sin(double), cos(double);
"""


def generate(seed: int) -> str:
    rng = random.Random(seed)
    steps = " ".join(_Sweep(rng).text() for _ in range(rng.randint(2, 4)))
    if rng.random() < 0.4:
        steps += rng.choice(("", "", "{ double *s = w; w = v; v = s; }"))
        steps = f"for (long t = 0; t < sizes[1]; t++) {{ {steps} }}"
    size = f"{ITEMS} * sizeof(double)"
    return f"""{_PRELUDE}
double f(double *x, double *y, long n, long *sizes, double a) {{
  long m = sizes[0] / 2 + 1, rows = n / 2 + 1;
  double sum = 0.5, last = a, *w = malloc({size}), *v = malloc({size});
  memcpy(w, y, {size}); memcpy(v, x, {size});
  {steps}
  free(w); free(v);
  return sum + last;
}}"""


class _Sweep:
    """It is one loop, or one nest over at most three rows of three."""

    def __init__(self, rng: random.Random) -> None:
        self._rng, self._is_nest = rng, rng.random() < 0.35
        self._source = rng.choice("xxywwv")

    def text(self) -> str:
        rng = self._rng
        if rng.random() < 0.08:
            target, source = f"{rng.choice('wv')} + {rng.randrange(2)}", f"{rng.choice('xy')} + 1"
            return f"memcpy({target}, {source}, n * sizeof(double));"
        body = " ".join(self._statement() for _ in range(rng.choice((1, 1, 2))))
        if self._is_nest:
            inner = rng.choice(("j < m", "j < m", "j <= i"))
            loop = f"for (long i = 0; i < rows; i++) for (long j = 0; {inner}; j++)"
        else:
            headings = ("0; i < n; i++",) * 5 + (
                "1; i < n; i++",
                "0; i <= n; i++",
                "n - 1; i >= 0; i--",
                "0; i < n; i += 2",
            )
            loop = f"for (long i = {rng.choice(headings)})"
        text = f"{loop} {{ {body} }}"
        if rng.random() < 0.4:  # scratch is filled, perhaps disturbed, and read
            item = self._item(scratch := rng.choice("wv"))
            making = f"{item} = {self._item(rng.choice('xyyv'))} - 0.5 * {self._item('y')};"
            other = f"{self._item(scratch)} = {self._item('y')};"
            making = rng.choice(
                (making,) * 5 + (f"if (i & 1) {making}", f"{making} {body}", f"{making} {other}")
            )
            between = rng.choice(("",) * 5 + (f"{scratch}[1] = a;", "y[1] += a;"))
            read = rng.choice((item, item, self._item(scratch)))
            text = f"{loop} {{ {making} }} {between} {loop} sum += 0.1 * sin({read});"
        if (draw := rng.random()) < 0.2:
            other = _Sweep(rng).text() if draw < 0.12 else ""
            return f"if ({rng.choice(('sum > 0.6', 'm > 1'))}) {{ {text} }} else {{ {other} }}"
        return text

    def _item(self, array: str) -> str:
        forms: tuple[str, ...]
        if self._is_nest:
            forms = ("i * m + j",) * 3 + (
                "(i + 1) * m + j",
                "i * m + j + 1",
                "j * m + i",
                "j",
                "i + j",
                "3 * i + j",
            )
        else:
            forms = ("i",) * 5 + ("i + 1", "i + 1", "i + 2", "n - i", "n + i", "2 * i", "2 * i + 1", "0")
        return f"{array}[{self._rng.choice(forms)}]"

    def _assignment(self) -> str:
        rng = self._rng
        p, q, r = (self._item(rng.choice((self._source,) * 5 + ("x",))) for _ in range(3))
        value = rng.choice(
            (f"sin({p} * {q} * {r})", f"{p} - 0.5 * {q}", f"cos({p})", f"sin({p} * last)", "a")
        )
        if (draw := rng.random()) < 0.35:
            return f"sum += 0.1 * sin({value});"
        return (
            f"last = {rng.choice((p, value))};"
            if draw < 0.45
            else f"{self._item(rng.choice('xywwv'))} = {value};"
        )

    def _statement(self) -> str:
        test = self._rng.choice((f"{self._item('y')} > 0.9", "i & 1"))
        one, two = self._assignment(), self._assignment()
        forms = (
            (one,) * 9
            + (f"if ({test}) {one} else {two}",) * 2
            + (f"if ({test}) {one}", f"if ({test}) break;")
        )
        return self._rng.choice(forms)
