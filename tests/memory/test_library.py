"""Output and allocation leave a program's own memory alone, unless they are handed it."""

import shutil
import subprocess

import pytest

import tripcount
from fuzz.c import compiler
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
        'printf("%wf64n", &limit);': False,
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


@pytest.mark.parametrize("how", ["rdbuf(to->rdbuf())", "tie(to)"])
def test_a_stream_that_the_module_redirects_may_run_its_code(how):
    redirect = f"void redirect(std::ostream *to) {{ std::cout.{how}; }}"
    assert not any(is_counted(["std::cout << i;"], STREAMS, redirect).values())


@pytest.mark.parametrize(
    ("file", "is_standard"),
    [('fmemopen(&limit, 8, "w")', False), ('fopen("log", "w")', True), ("stderr", True)],
)
def test_stdout_may_be_set_to_a_file_in_memory(file, is_standard):
    found = is_counted(['printf("%ld", i);', 'puts("a");'], C, f"void redirect() {{ stdout = {file}; }}")
    assert set(found.values()) == {is_standard}


@pytest.mark.parametrize(("buffer", "is_standard"), [("(char *)&limit", False), ("0", True)])
def test_a_stream_may_be_given_a_buffer(buffer, is_standard):
    start = f"void start(FILE *file) {{ setvbuf(file, {buffer}, _IOFBF, 8); }}"
    assert set(is_counted(['puts("a");'], C, start).values()) == {is_standard}


def test_a_program_may_supply_its_own_stdout():
    assert not any(is_counted(['puts("a");'], C, "FILE console; FILE *stdout = &console;").values())


@pytest.mark.parametrize(("facet", "count"), [("_ZNSt3__15ctypeIcE2idE", 0), ("_ZN7Counter2idE", None)])
def test_a_facet_of_the_programs_own_may_do_anything(facet, count):
    get = "@_ZNKSt3__16locale9use_facetERNS0_2idE"
    text = f"""
    @done = global i8 0
    @{facet} = external global i64
    declare ptr {get}(ptr, ptr)
    define void @f(ptr %locale) {{
    entry:
      %facet = call ptr {get}(ptr %locale, ptr @{facet})
      br label %head
    head:
      %table = load ptr, ptr %facet
      %method = load ptr, ptr %table
      %c = call i8 %method(ptr %facet, i8 10)
      %flag = load i8, ptr @done
      %more = icmp eq i8 %flag, 0
      br i1 %more, label %head, label %end
    end:
      ret void
    }}"""
    found = tripcount.analyze(text)["f"].loops[0].backedge_taken
    assert (None if found.kind == "unknown" else found.evaluate({})) == count


@pytest.mark.parametrize(("type", "kind"), [("int", "unknown"), ("long", "exact")])
def test_a_call_may_give_the_address_of_errno(type, kind):
    body = f'{type} *where(void), *e = where(); int puts(const char *); for (i = 0; i < *e; i++) puts("a");'
    assert in_c(body).loops[0].backedge_taken.kind == kind


@pytest.mark.parametrize(
    ("there", "back", "is_known"),
    [
        ('snprintf(text, 40, "%a", x[i]);', "t = strtod(text, 0);", False),
        ('sprintf(word, "%a", x[i]); sprintf(text, "%s0", word);', "t = atof(text);", False),
        ("fwrite(x + i, 8, 1, file);", "rewind(file); fread(&t, 8, 1, file);", False),
        ('fprintf(file, "%a", x[i]);', 'rewind(file); fscanf(file, "%la", &t);', False),
        ('snprintf(text, 40, "%ld", i);', "t = strtod(text, 0);", True),
        ('fprintf(stderr, "%a", x[i]);', "fread(&t, 8, 1, file);", True),
        ('fprintf(file, "%a", x[i]);', "t = 2;", True),
    ],
)
def test_a_float_that_is_printed_may_be_read_back(there, back, is_known):
    start = "char text[40], word[32]; double s = 1, t; FILE *file = tmpfile();"
    body = f"{start} for (long i = 0; i < n; i++) {{ {there} {back} s *= t; }} return s;"
    report = tripcount.analyze(compiler.to_ir(f"{C} double f(double *x, long n) {{ {body} }}", "-O1"))["f"]
    assert (report.cache_plan().bytes.kind != "unknown") == is_known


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
        "void *calloc(unsigned long, unsigned long); w = calloc(n, 8);",
    ],
)
def test_derivatives_pass_through_such_buffers(start):
    filled = 'for (i = w[0] == a; i < n; i++) w[i] = sin(x[i]), printf("%g", x[i]);'
    declared = "int printf(const char *, ...), posix_memalign(void **, unsigned long, unsigned long);"
    declared += "void *realloc(void *, unsigned long); double *w;"
    body = f"{declared} {start} {filled} for (i = 0; i < n; i++) y[0] *= w[i]; free(w);"
    prove(in_c(body, "-O0"), reals(6), reals(6, 1), 5, 0.8, tight=False)
