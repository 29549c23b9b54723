"""Trees to IR text: in SSA form, or with every variable in an alloca as a compiler leaves it at -O0."""

from __future__ import annotations

import itertools
import re
from collections import defaultdict

from fuzz.tree import Assign, Assume, Body, Expr, Fill, If, Jump, Program, Repeat, Routine, Statement, Switch

BINARY = ("add", "sub", "mul", "udiv", "sdiv", "urem", "srem", "shl", "lshr", "ashr", "and", "or", "xor")
PREDICATES = ("eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge")
CASTS = ("zext", "sext", "trunc", "ptrtoint")
_TAKE_A_FLAG = ("abs", "ctlz", "cttz")
_TABLE = ", ".join(f"i8 {item}" for item in (3, 1, 4, 1, 5, 9, 2, 6, 0, -3, 5, 8, 0, 7, 9, 0))
_OUTSIDE = {
    "@g": "@g = global [64 x i8] zeroinitializer",
    "@h": "@h = global i64 0",
    "@link": "@link = global ptr null",
    "@table": f"@table = constant [16 x i8] [{_TABLE}]",
    "@abort": "declare void @abort() noreturn",
    "@input": "declare i64 @input() memory(inaccessiblemem: readwrite)",
    "@scribble": "declare i64 @scribble(ptr) memory(argmem: write)",
    "@anything": "declare i64 @anything()",
}
_NAME = re.compile(r"%[\w.]+")


def lower(program: Program) -> str:
    text = ""
    for routine in reversed(program.routines):
        if not text or f"@{routine.name}(" in text:
            text = _Lowering(routine).text() + text
    used = set(re.findall(r"@\w+", text))
    return "".join(f"{line}\n" for name, line in _OUTSIDE.items() if name in used) + text


class _Lowering:
    def __init__(self, routine: Routine) -> None:
        self._routine = routine
        self._numbers = itertools.count()
        self._code: dict[str, list[str]] = {"entry": []}
        self._sources: dict[str, list[str]] = defaultdict(list)  # a block's predecessors, one for each edge
        self._block: str | None = "entry"  # None after a jump
        self._open = {"done", "abort", "error", "undefined"}  # where a jump may go from here
        self._latest = {("entry", p.name): f"%{p.name}" for p in routine.parameters}
        self._phis: list[tuple[str, Expr]] = []
        self._slots: dict[str, Expr] = {}

    def text(self) -> str:
        routine, result = self._routine, self._routine.result
        self._body(routine.body, "done")
        if self._start("abort"):
            self._code["abort"] += ["call void @abort()", "unreachable"]
        if self._start("undefined"):
            self._code["undefined"].append("unreachable")
        for label, value in (("error", Expr("const", result.type, name="-1")), ("done", result)):
            if self._start(label) and "shared-return" in routine.style:
                self._statement(Assign(Expr("var", result.type, name="status"), value), None)
                self._branch("br label %return", "return")
            elif self._block:
                self._branch(f"ret {result.type} {self._value(value)}")
        if self._start("return"):
            self._branch(f"ret {result.type} {self._value(Expr('var', result.type, name='status'))}")
        self._code["entry"][:0] = [line for slot in self._slots.values() for line in self._allocate(slot)]
        same = self._place_phis()
        parameters = ", ".join(" ".join((p.type, *p.flags, f"%{p.name}")) for p in routine.parameters)
        lines = [f"define {result.type} @{routine.name}({parameters}) {{"]
        for label, code in self._code.items():
            lines += [f"{label}:", *(f"  {line}" for line in code)]
        return _NAME.sub(lambda name: _resolve(same, name[0]), "\n".join(lines)) + "\n}\n"

    # Control flow

    def _start(self, label: str) -> bool:
        self._block = label if self._sources[label] else None
        if self._block:
            self._code[label] = []
        return self._block is not None

    def _branch(self, line: str, *targets: str) -> None:
        if self._block:
            self._code[self._block].append(line)
            for target in targets:
                self._sources[target].append(self._block)
        self._block = None

    def _body(self, body: Body, follow: str) -> None:
        for place, statement in enumerate(body, 1):
            if self._block:
                self._statement(statement, follow if place == len(body) else None)
        self._branch(f"br label %{follow}", follow)

    def _statement(self, statement: Statement, follow: str | None) -> None:
        match statement:
            case Assign(Expr(op="load", operands=(pointer,)), value):
                self._emit(f"store {self._typed(value)}, {self._typed(pointer)}, align 1")
            case Assign(place, value) if "allocas" in self._routine.style:
                self._emit(f"store {self._typed(value)}, ptr {self._slot(place)}")
            case Assign(place, value):
                self._latest[self._block or "", place.name] = self._value(value)
            case Assume(condition):
                self._emit(f"call void @llvm.assume({self._typed(condition)})")
            case Fill(target, source, size):
                callee = "memmove.p0.p0" if source.type == "ptr" else "memset.p0"
                operands = ", ".join(map(self._typed, (target, source, size)))
                self._emit(f"call void @llvm.{callee}.i64({operands}, i1 false)")
            case Jump(target) if target in self._open:
                self._branch(f"br label %{target}", target)
            case If() | Switch():
                self._choice(statement, follow)
            case Repeat():
                self._repeat(statement)

    def _choice(self, statement: If | Switch, follow: str | None) -> None:
        arms = (statement.then, statement.otherwise) if isinstance(statement, If) else statement.arms
        join = follow or f"b{next(self._numbers)}"
        shortcuts = [self._shortcut(arm, join) for arm in arms]
        labels = [shortcut or f"b{next(self._numbers)}" for shortcut in shortcuts]
        if isinstance(statement, If):
            condition = self._typed(statement.condition)
            self._branch(f"br {condition}, label %{labels[0]}, label %{labels[1]}", *labels)
        else:
            value = statement.value
            cases = {
                key % (1 << value.bits): label for key, label in zip(statement.keys, labels, strict=True)
            }
            table = " ".join(f"{value.type} {key}, label %{label}" for key, label in cases.items())
            self._branch(f"switch {self._typed(value)}, label %{join} [ {table} ]", join, *cases.values())
        for arm, shortcut, label in zip(arms, shortcuts, labels, strict=True):
            if not shortcut and self._start(label):
                self._body(arm, join)
        if not follow:
            self._start(join)

    def _shortcut(self, arm: Body, join: str) -> str | None:
        """Where an arm leads that needs no block of its own."""
        match arm:
            case ():
                return join
            case (Jump(target),):
                return target if target in self._open else join
        return None

    def _repeat(self, loop: Repeat) -> None:
        head, rest, end = loop.label, f"{loop.label}.rest", f"{loop.label}.end"
        if loop.side_door is None:
            self._branch(f"br label %{head}", head)
        else:
            self._branch(f"br {self._typed(loop.side_door)}, label %{rest}, label %{head}", rest, head)
        self._open |= {head, end}
        self._start(head)
        self._body(loop.body, rest if loop.rest or loop.side_door else head)
        if self._start(rest):
            self._body(loop.rest, head)
        self._open -= {head, end}
        self._start(end)

    # Values

    def _emit(self, line: str) -> None:
        self._code[self._block or ""].append(line)

    def _define(self, text: str) -> str:
        name = f"%t{next(self._numbers)}"
        self._emit(f"{name} = {text}")
        return name

    def _typed(self, expr: Expr) -> str:
        return f"{expr.type} {self._value(expr)}"

    def _value(self, expr: Expr) -> str:
        match expr.op:
            case "const":
                return expr.name
            case "global":
                return f"@{expr.name}"
            case "var" if "allocas" in self._routine.style:
                return self._define(f"load {expr.type}, ptr {self._slot(expr)}")
            case "var":
                return self._read(self._block or "", expr)
            case "local":
                return self._slot(expr)
        return self._define(self._instruction(expr, [self._typed(operand) for operand in expr.operands]))

    def _instruction(self, expr: Expr, operands: list[str]) -> str:
        name, listed = expr.op, ", ".join(operands)
        flags = "".join(f"{flag} " for flag in expr.flags)
        if name in BINARY or name in PREDICATES:
            head = f"{name} {flags}" if name in BINARY else f"icmp {flags}{name} "
            return f"{head}{operands[0]}, {operands[1].split()[1]}"
        if name in CASTS:
            return f"{name} {flags}{listed} to {expr.type}"
        if name in ("select", "freeze"):
            return f"{name} {listed}"
        if name == "getelementptr":
            return f"{name} {flags}{expr.name}, {listed}"
        if name == "load":
            return f"load {flags}{expr.type}, {listed}, align 1"
        if name == "call":
            return f"call {flags}{expr.type} @{expr.name}({listed})"
        type = expr.operands[0].type
        if name.endswith((".overflows", ".wrapped")):
            pair = self._define(f"call {{{type}, i1}} @llvm.{name[:4]}.with.overflow.{type}({listed})")
            return f"extractvalue {{{type}, i1}} {pair}, {int(name.endswith('s'))}"
        if name in _TAKE_A_FLAG:
            listed += ", i1 true" if flags else ", i1 false"
        return f"call {type} @llvm.{name}.{type}({listed})"

    def _slot(self, variable: Expr) -> str:
        self._slots.setdefault(variable.name, variable)
        return f"%{variable.name}.addr"

    def _allocate(self, slot: Expr) -> list[str]:
        if slot.op == "local":
            cells = [f"%{slot.name}.addr = alloca [4 x i64]"]
            return [*cells, f"call void @llvm.memset.p0.i64(ptr %{slot.name}.addr, i8 0, i64 32, i1 false)"]
        start = self._read("entry", slot)
        return [
            f"%{slot.name}.addr = alloca {slot.type}",
            f"store {slot.type} {start}, ptr %{slot.name}.addr",
        ]

    # SSA form: a phi wherever a block reads what it has not written, and then the needless ones go.

    def _read(self, block: str, variable: Expr) -> str:
        if (block, variable.name) not in self._latest:
            if block == "entry":
                return "null" if variable.type == "ptr" else "0"
            self._latest[block, variable.name] = f"%{variable.name}.{block}"
            self._phis.append((block, variable))
        return self._latest[block, variable.name]

    def _place_phis(self) -> dict[str, str]:
        """Write the phis that are needed, and give what each of the others stands for."""
        incoming: dict[str, list[str]] = {}
        for block, variable in self._phis:  # which grows meanwhile
            incoming[f"%{variable.name}.{block}"] = [self._read(b, variable) for b in self._sources[block]]
        same: dict[str, str] = {}
        for _ in range(len(incoming)):
            before = len(same)
            for name, values in incoming.items():
                distinct = {_resolve(same, value) for value in values} - {name}
                if len(distinct) == 1 and name not in same and not self._closes_loop(name, distinct):
                    same[name] = distinct.pop()
            if len(same) == before:
                break
        for block, variable in self._phis:
            if (name := f"%{variable.name}.{block}") not in same:
                pairs = zip(incoming[name], self._sources[block], strict=True)
                listed = ", ".join(f"[ {value}, %{source} ]" for value, source in pairs)
                self._code[block].insert(0, f"{name} = phi {variable.type} {listed}")
        return same

    def _closes_loop(self, phi: str, values: set[str]) -> bool:
        """Whether it is the kind of phi through which LLVM passes a value out of a loop."""
        computed = any(re.fullmatch(r"%t\d+|%[a-z]+\d+\.L\d+", value) for value in values)
        return "lcssa" in self._routine.style and phi.endswith(".end") and computed


def _resolve(same: dict[str, str], name: str) -> str:
    while name in same:
        name = same[name]
    return name
