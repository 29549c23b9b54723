import random
import re

import pytest

import tripcount
from fuzz.c import compiler
from reference.reverse.inputs import ir_call
from reference.reverse.proof import Proof

PARAMETERS = "ptr noalias %x, ptr noalias %y, i64 %n, double %a"


def reals(count, seed=0):
    rng = random.Random(seed)
    return [rng.uniform(0.5, 1.5) for _ in range(count)]


def loop(body, before="", after="", rest="", parameters=PARAMETERS):
    """`for i in range(n)`, with `%px = &x[i]`, `%py = &y[i]` and `%v = x[i]`."""
    return tripcount.analyze(f"""
        define void @f({parameters}) {{
        entry:
          {before}
          br label %head
        head:
          %i = phi i64 [0, %entry], [%next, %latch]
          %more = icmp slt i64 %i, %n
          br i1 %more, label %body, label %done
        body:
          %px = getelementptr inbounds double, ptr %x, i64 %i
          %py = getelementptr inbounds double, ptr %y, i64 %i
          %v = load double, ptr %px
          {re.sub(r" *; *", chr(10), body)}
          br label %latch
        latch:
          %next = add nsw i64 %i, 1
          br label %head
        done:
          {after}
          ret void
        }}
        {rest}""")["f"]


def in_c(body, level="-O2 -fno-vectorize -fno-slp-vectorize -fno-unroll-loops", restrict="restrict"):
    """Compile a function of `x`, `y`, `n` and `a`, which may use the counters `i`, `j` and `t`."""
    if compiler.CLANG is None:
        pytest.skip("needs clang")
    declared = "double sin(double), cos(double); void *malloc(unsigned long), free(void *);"
    head = f"void f(double *{restrict} x, double *{restrict} y, long n, double a)"
    source = f"{declared} {head} {{ long i, j, t; {body} }}"
    return tripcount.analyze(compiler.to_ir(source, f"{level} -fno-discard-value-names"))["f"]


def size(report, n=80, **options):
    return report.cache_plan(**options).bytes.evaluate({"n": n})


def prove(report, *arguments, tight=True, **options):
    """The plan gives the right gradient; and if `tight`, does not without any one entry."""
    plan = report.cache_plan(**options)
    proof = Proof(plan, ir_call(report, *(arguments or (reals(12), reals(12, 1), 9, 0.8))))
    assert proof.holds()
    assert not tight or all(proof.needs(f) for each in (plan, *plan.callees) for f in each.plan.fields)
    return plan


def lines(text):
    """Start a line at each semicolon, and write out `&%p` as the address of `p[i]`."""
    return re.sub(r" *; *", "\n", re.sub(r"&(%\w+)", r"getelementptr inbounds double, ptr \1, i64 %i", text))


def looping(head, body, before="", after="ret void"):
    """Return a function that runs `body` for each `%i` below `%n`. It may add `%term` to the sum `%s`."""
    term = "%term" if "%term =" in body else "0.0"
    return f"""
        define {head} {{
        entry:
          {lines(before)}
          br label %head
        head:
          %i = phi i64 [0, %entry], [%next, %latch]
          %s = phi double [0.0, %entry], [%sum, %latch]
          %more = icmp slt i64 %i, %n
          br i1 %more, label %body, label %done
        body:
          {lines(body)}
          br label %latch
        latch:
          %sum = fadd double %s, {term}
          %next = add nsw i64 %i, 1
          br label %head
        done:
          {lines(after)}
        }}"""
