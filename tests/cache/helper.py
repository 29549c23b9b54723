import random
import re

import tripcount
from tests.cache.proof import Proof, ir_call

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


def size(report, n=80, **options):
    return report.cache_plan(**options).bytes.evaluate({"n": n})


def prove(report, *arguments, tight=True, **options):
    """The plan gives the right gradient; and if `tight`, does not without any one entry."""
    plan = report.cache_plan(**options)
    proof = Proof(plan, ir_call(report, *(arguments or (reals(12), reals(12, 1), 9, 0.8))))
    assert proof.holds()
    assert not tight or all(proof.needs(f) for each in (plan, *plan.callees) for f in each.plan.fields)
    return plan


def looping(signature, body, end="ret void"):
    """This is a callee with a loop, which the `summaries` fixture keeps from being inlined."""
    return f"""define {signature} {{; entry:; br label %loop; loop:; %i = phi i64 [0, %entry], [%next, %loop]
        {body}; %next = add nsw i64 %i, 1; %more = icmp slt i64 %next, 2
        br i1 %more, label %loop, label %done; done:; {end}; }}""".replace(";", "\n")
