"""Makes a failing program small, one deletion or simplification at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TypeVar

from fuzz.lower import lower
from fuzz.tree import (
    Assign,
    Assume,
    Body,
    Expr,
    If,
    Options,
    Program,
    Repeat,
    Routine,
    Statement,
    Switch,
    const,
)

T = TypeVar("T")


def shrink(program: Program, still_fails: Callable[[str, Options], bool], attempts: int) -> Program:
    """`still_fails` is asked about at most `attempts` smaller programs."""
    tried, done = {(lower(program), program.options)}, 0  # after a success, `done` candidates are skipped
    while len(tried) <= attempts:
        for number, candidate in enumerate(_programs(program)):
            if (
                number < done
                or (case := (lower(candidate), candidate.options)) in tried
                or len(tried) > attempts
            ):
                continue
            tried.add(case)
            if still_fails(*case):
                program, done = candidate, number
                break
        else:
            if not done:
                break
            done = 0
    return program


def _each(items: tuple[T, ...], smaller: Callable[[T], Iterator[T]]) -> Iterator[tuple[T, ...]]:
    for place, item in enumerate(items):
        for other in smaller(item):
            yield (*items[:place], other, *items[place + 1 :])


def _without_one(items: tuple[T, ...]) -> Iterator[tuple[T, ...]]:
    return (items[:place] + items[place + 1 :] for place in range(len(items)))


def _programs(program: Program) -> Iterator[Program]:
    for facts in _without_one(program.options.assume):
        yield replace(program, options=replace(program.options, assume=facts))
    yield from (replace(program, routines=each[::-1]) for each in _each(program.routines[::-1], _routines))


def _routines(routine: Routine) -> Iterator[Routine]:
    yield from (replace(routine, style=style) for style in _without_one(routine.style))
    yield from (replace(routine, body=body) for body in _bodies(routine.body))
    yield from (replace(routine, parameters=each) for each in _each(routine.parameters, _plainer))


def _bodies(body: Body) -> Iterator[Body]:
    yield from _without_one(body)
    for place, statement in enumerate(body):
        for part in _parts(statement):
            yield body[:place] + part + body[place + 1 :]
    yield from _each(body, _statements)


def _parts(statement: Statement) -> tuple[Body, ...]:
    match statement:
        case If(_, then, otherwise):
            return then, otherwise
        case Switch(_, _, arms):
            return arms
        case Repeat(_, body, rest):
            return (body + rest,)
    return ()


def _statements(statement: Statement) -> Iterator[Statement]:
    match statement:
        case Assign(place, value):
            yield from (Assign(place, other) for other in _expressions(value))
            for operands in _each(place.operands, _expressions):
                yield Assign(replace(place, operands=operands), value)
        case Assume(condition):
            yield from map(Assume, _expressions(condition))
        case If(condition, then, otherwise):
            yield from (If(condition, *arms) for arms in _each((then, otherwise), _bodies))
            yield from (If(other, then, otherwise) for other in _expressions(condition))
        case Switch(value, keys, arms):
            yield from (Switch(value, keys, others) for others in _each(arms, _bodies))
            yield from (Switch(other, keys, arms) for other in _expressions(value))
        case Repeat(label, body, rest, door):
            yield Repeat(label, body + rest)
            yield from (Repeat(label, first, last, door) for first, last in _each((body, rest), _bodies))


def _plainer(expr: Expr) -> Iterator[Expr]:
    return (replace(expr, flags=flags) for flags in _without_one(expr.flags))


def _expressions(expr: Expr) -> Iterator[Expr]:
    yield from (operand for operand in expr.operands if operand.type == expr.type)
    if expr.type != "ptr" and not (expr.op == "const" and expr.name in ("0", "1", "-1")):
        yield from (const(value, expr.type) for value in (0, 1))
    yield from _plainer(expr)
    yield from (replace(expr, operands=operands) for operands in _each(expr.operands, _expressions))
