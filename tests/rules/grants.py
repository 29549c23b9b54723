"""Strip-mined loops under every sequence of vector lengths that a machine may grant."""

from dataclasses import replace

from tests.rules import contract
from tests.rules.iterations import INDEX, Loop, carried
from tests.rules.steps import WIDTH, A, op, word
from tripcount.arith.interpret import Point
from tripcount.arith.terms import Var
from tripcount.scev.solvers.strip_mining import Grant, without_grant

LENGTH, LANES = Var("length", 0, 7), Var("lanes", 1, 5)
GRANTED = word(LENGTH.term)


def _allowed(request, lanes):
    """The lengths that LLVM's manual allows, which include those that RISC-V does."""
    return range(-(-request // -(-request // lanes)), min(request, lanes) + 1) if request else [0]


def check(start, following, request, test):
    """The rewritten test is the test, in each iteration of each run. Return how often it was new."""
    step = carried("x", WIDTH, start, following)
    loop = Loop(test(step.current, step.successor), steps=(step,), data=(LENGTH,))
    grant = Grant(LENGTH.term, request(step.current).unsigned, LANES.term)
    closed = without_grant(contract.problem_of(replace(loop, repeats=(~loop.test,)), ()), grant) or loop.test
    compared = 0
    for a in range(-8, 8):
        for lanes in range(1, 6):
            inputs = {A.term.atom: a, LANES: lanes}
            states = {Point(inputs).value(step.start.signed)}
            for k in range(20):
                now, states = states, set()
                for x in now:
                    known = inputs | {INDEX: k, step.variable: x}
                    for length in _allowed(Point(known).value(grant.request), lanes):
                        point = Point(known | {LENGTH: length})
                        assert point.holds(grant.facts)
                        assert point.holds(closed) == point.holds(loop.test), (closed, loop, known, length)
                        compared += closed is not loop.test
                        if not point.holds(loop.test):
                            states.add(point.value(step.successor.without_promises().signed))
    return compared


def _tests(limit, *predicates):
    at_top = [lambda x, _, p=p: op(p, x, limit) for p in predicates]
    return [*at_top, *[lambda _, x, p=p: op(p, x, limit) for p in predicates]]


def counting_down():
    return [
        check(A, lambda x: op("sub", x, GRANTED), lambda x: x, t) for t in _tests(0, "eq", "ne", "sle", "ult")
    ]


def counting_up():
    tests = _tests(A, "eq", "uge", "sge")
    return [check(0, lambda x: op("add", x, GRANTED), lambda x: op("sub", A, x), test) for test in tests]


def near_misses():
    """The loop takes more than it is granted, or asks for other than what is left."""
    taken, twice = lambda x: op("sub", x, GRANTED), lambda x: op("sub", x, op("add", GRANTED, GRANTED))
    shapes = ((twice, lambda x: x), (taken, lambda x: op("lshr", x, 1)))
    return [check(A, step, request, test) for step, request in shapes for test in _tests(0, "eq")]
