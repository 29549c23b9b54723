"""Output and allocation leave a program's own memory alone, unless they are handed it."""

import shutil
import subprocess

import pytest

import tripcount
from tests.cache.helper import in_c, prove, reals

CLANG = shutil.which("clang++-22") or shutil.which("clang++")
pytestmark = pytest.mark.skipif(CLANG is None, reason="needs clang++")
C = "#include <stdio.h>\n#include <stdlib.h>\n"
STREAMS = "#include <iostream>\n#include <iomanip>\n#include <new>\n"


def is_counted(statements, headers, extra=""):
    """Say, for each statement, whether a loop around it keeps a limit that is in a global."""
    loops = (
        f'extern "C" void f{n}(void *p, char *format) {{ for (long i = 0; i < limit; i++) {{ {each} }} }}'
        for n, each in enumerate(statements)
    )
    source = "\n".join([headers, "long limit; void *volatile sink;", extra, *loops])
    command = [CLANG, "-O1", "-w", "-S", "-emit-llvm", "-x", "c++", "-", "-o", "-"]
    module = tripcount.analyze(subprocess.check_output(command, input=source, text=True))
    counts = [module[f"f{n}"].loops[0].total_trips for n in range(len(statements))]
    return {
        each: c.kind == "exact" and c.condition_text == "True"
        for each, c in zip(statements, counts, strict=True)
    }


def test_the_c_library():
    expected = {
        'printf("%ld\\n", i);': True,
        'fprintf(stderr, "%ld", i); fflush(stderr); puts("a");': True,
        'char text[32]; snprintf(text, 32, "%ld", i); fputs(text, stdout);': True,
        "void *q; if (posix_memalign(&q, 64, i)) abort(); sink = realloc(q, 2 * i);": True,
        'printf("%ln", &limit);': False,
        "printf(format, &limit);": False,
        'fprintf((FILE *)p, "%ld", i);': False,
        'snprintf((char *)&limit, 8, "%ld", i);': False,
        "posix_memalign((void **)&limit, 64, i);": False,
    }
    assert is_counted(list(expected), C) == expected


def test_the_cpp_library():
    expected = {
        'std::cout << "step " << std::setw(4) << i << 0.5 << std::endl;': True,
        "double *q = new (std::nothrow) double[i]; sink = q; delete[] q;": True,
        "*(std::ostream *)p << i;": False,
    }
    assert is_counted(list(expected), STREAMS) == expected


def test_a_stream_that_the_module_redirects_may_run_its_code():
    redirect = "void redirect(std::streambuf *to) { std::cout.rdbuf(to); }"
    assert not any(is_counted(["std::cout << i;"], STREAMS, redirect).values())


def test_rusts_allocator():
    name = "_RNvCs1234abcd_7___rustc12___rust_alloc"
    text = f"""
    @limit = global i64 0
    declare ptr @{name}(i64, i64)
    define void @f() {{
    entry:
      br label %head
    head:
      %i = phi i64 [0, %entry], [%next, %head]
      %p = call ptr @{name}(i64 8, i64 8)
      store i64 %i, ptr %p
      %next = add nsw i64 %i, 1
      %n = load i64, ptr @limit
      %more = icmp slt i64 %next, %n
      br i1 %more, label %head, label %done
    done:
      ret void
    }}"""
    assert tripcount.analyze(text)["f"].loops[0].total_trips.evaluate({"limit": 9}) == 9
    other = tripcount.analyze(text.replace("7___rustc", "7_my_crate"))["f"]
    assert other.loops[0].total_trips.kind != "exact"


@pytest.mark.parametrize(
    "start",
    [
        "if (posix_memalign((void **)&w, 64, 8 * n)) return;",
        "w = malloc(8); w[0] = a; w = realloc(w, 8 * n);",
    ],
)
def test_derivatives_pass_through_such_buffers(start):
    filled = 'for (i = w[0] == a; i < n; i++) w[i] = sin(x[i]), printf("%g", x[i]);'
    declared = "int printf(const char *, ...), posix_memalign(void **, unsigned long, unsigned long);"
    declared += "void *realloc(void *, unsigned long); double *w;"
    body = f"{declared} {start} {filled} for (i = 0; i < n; i++) y[0] *= w[i]; free(w);"
    prove(in_c(body, "-O0"), reals(6), reals(6, 1), 5, 0.8, tight=False)
