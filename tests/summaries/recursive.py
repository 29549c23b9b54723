"""Functions `g` that call themselves, each with a caller `f`."""

_CALLER = "double f(double *restrict x, const long *restrict size, int n) {{ return g({}); }}"
_SQUARE = "x[i] *= x[i];"


def _program(parameters, arguments, body):
    return f"__attribute__((noinline)) double g({parameters}) {{ {body} }}\n{_CALLER.format(arguments)}"


EXACT = {
    "halves a size beside its depth": _program(
        "double *x, int level, int n",
        "x, 3, n",
        f"for (int i = 0; i < n; i++) {_SQUARE} return level > 0 ? g(x + 1, level - 1, n / 2) * x[1] : 1;",
    ),
    "counts down": _program(
        "double *x, int n",
        "x, n",
        f"if (n <= 0) return 1; for (int i = 0; i < n; i++) {_SQUARE} return g(x, n - 1) * x[0];",
    ),
    "counts down to zero by threes": _program(
        "double *x, unsigned n",
        "x, n",
        f"if (n < 3) return 1; for (unsigned i = 0; i < n; i++) {_SQUARE} return g(x, n - 3) * x[0];",
    ),
    "stops at zero": _program(
        "double *x, unsigned n",
        "x, n",
        f"if (!n) return 1; for (unsigned i = 0; i < n; i++) {_SQUARE} return g(x, n - 1) * x[0];",
    ),
    "halves": _program(
        "double *x, int n",
        "x, n",
        f"for (int i = 0; i < n; i++) {_SQUARE} return n > 2 ? g(x + 1, n / 2) * x[1] : 1;",
    ),
    "halves twice": _program(
        "double *x, int n, int s",
        "x, n, 1",
        "if (n <= 1) return x[0]; double a = g(x, n / 2, 2 * s), b = g(x + s, n / 2, 2 * s);"
        "for (int i = 0; i < n / 2; i++) x[i * s] *= a; return a * b;",
    ),
    "has sizes by level": _program(
        "double *restrict x, const long *restrict size, int level, int last",
        "x, size, 0, n / 3",
        f"for (int i = 0; i < size[level]; i++) {_SQUARE} double p = x[0];"
        "return level < last ? p * g(x, size, level + 1, last) * g(x, size, level + 1, last) : p;",
    ),
    "calls itself in a loop": _program(
        "double *x, int n",
        "x, n",
        f"for (int i = 0; i < n; i++) {_SQUARE} double p = x[0];"
        "if (n > 1) for (int c = 0; c < 2; c++) p *= g(x, n / 3); return p;",
    ),
}
BOUNDED = {
    "splits until one is left": _program(
        "double *x, int n",
        "x, n",
        f"for (int i = 0; i < n; i++) {_SQUARE} return n == 1 ? x[0] : g(x, n / 2) * g(x + 1, n - n / 2);",
    ),
    "splits a range": _program(
        "double *x, int lo, int hi",
        "x, 0, n",
        "if (hi - lo < 2) return 1; int mid = lo + (hi - lo) / 2; double p = g(x, lo, mid) * g(x, mid, hi);"
        "for (int i = lo; i < hi; i++) x[i] *= x[lo]; return p * x[lo];",
    ),
    "splits until it is short": _program(
        "double *x, int n",
        "x, n",
        f"if (n > 3) return g(x, n / 2) * g(x + n / 2, n - n / 2); for (int i = 0; i < n; i++) {_SQUARE}"
        "return x[0];",
    ),
    "takes two steps": _program(
        "double *x, int n",
        "x, n / 2",
        "for (int i = 0; i < n; i++) x[i] *= x[9]; return n < 2 ? x[0] : g(x, n - 1) * g(x, n - 2);",
    ),
    "stops on data": _program(
        "double *x, int n",
        "x, n",
        f"for (int i = 0; i < n; i++) {_SQUARE} return n > 0 && x[2] < 1.2 ? g(x, n - 1) * x[0] : 1;",
    ),
    "expands by minors": _program(
        "double *x, unsigned long m",
        "x, n / 2 + 1",
        "if (m == 1) return x[0]; double s = 0;"
        "for (unsigned long j = 0; j < m; j++) { x[j] *= x[9]; s += x[j] * g(x, m - 1); } return s;",
    ),
    "fans out more as it goes down": _program(
        "double *x, int k, int last",
        "x, 0, n / 2",
        "double s = 1; if (k < last) for (int j = 0; j <= k; j++) s += x[j] * g(x, k + 1, last); return s;",
    ),
}
UNKNOWN = {
    "walks a tree of any width": _program(
        "double *x, int depth, int width",
        "x, n / 3, n / 2",
        "if (depth > 0) for (int j = 0; j < width; j++) x[j] *= g(x, depth - 1, width); return x[9];",
    ),
    "prunes": _program(
        "double *x, int m",
        "x, n / 2",
        "if (m > 0) for (int j = 0; j < m; j++) if (x[j] > 0.5) x[j] *= g(x, m - 1); return x[9];",
    ),
    "fans out to many sizes": _program(
        "double *x, int n",
        "x, n",
        "double s = x[0]; for (int j = 0; j < n; j++) s += x[j] * g(x, j); return s;",
    ),
    "fans out as it is told": _program(
        "double *x, int n, int m",
        "x, n / 3, 2",
        "double s = x[0]; if (n > 0) for (int j = 0; j < m; j++) s += x[j] * g(x, n - 1, m + j); return s;",
    ),
    "may grow": _program(
        "double *x, int n",
        "x, n",
        "for (int i = 0; i < 2; i++) x[i] *= x[9]; return n > 1 ? g(x, n % 2 ? n + 1 : n / 2) * x[0] : 1;",
    ),
    "counts what it is handed": _program(
        "double *x, int n, int m",
        "x, n, 3",
        "for (int i = 0; i < m; i++) x[i] *= x[9]; return n > 0 ? g(x, n - 1, m * m % 7) * x[0] : 1;",
    ),
    "changes its sizes": _program(
        "double *restrict x, long *restrict size, int level, int last",
        "x, (long *)size, 0, n / 3",
        f"for (int i = 0; i < size[level]; i++) {_SQUARE} size[level + 1] += 1;"
        "return level < last ? g(x, size, level + 1, last) * x[0] : 1;",
    ),
}
