"""Runs a whole program natively, and gives the record of each call that `fuzz.claims` judges.

A copy of the module logs every block that it enters, every call that it makes, and the values that symbols
stand for. `tripcount.verify` watches one call of one function, and so cannot tell a callee's loops apart by
the chain of calls that reached them; its sandbox runs the copy.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import partial

from fuzz.inputs import Inputs
from fuzz.machine import Run, Values, natural_loops
from reference.memory import Memory
from tripcount.arith.terms import Var
from tripcount.ir.layout import DataLayout
from tripcount.ir.model import (
    Attributes,
    Function,
    Global,
    Instruction,
    Integer,
    Module,
    Type,
    TypeKind,
    Value,
    integer_type,
)
from tripcount.ir.reader import read
from tripcount.ir.types import VOID
from tripcount.ir.writer import write
from tripcount.ops.values import UndefinedBehaviour
from tripcount.summaries.names import Names
from tripcount.verify import probes
from tripcount.verify.instrument import ENTRY
from tripcount.verify.native import Program, execute
from tripcount.verify.results import Ending

_WORD = integer_type(64)
_SECONDS = 60
_WINDOW = range(0, 160, 8)  # the words of an array that are logged
_EFFECTS = ("memory", "willreturn", "speculatable")  # with these, a call that logs could be dropped

# An entry of the log is two words: the number of an event, and a value.
_SUPPORT = f"""
@trace.state = internal global ptr null
declare i32 @main()

define void @{ENTRY}(ptr %state, ptr %arguments) {{
  store ptr %state, ptr @trace.state
  call i32 @main()
  ret void
}}

define void @trace.log(i64 %event, i64 %value) {{
  %state = load ptr, ptr @trace.state
  %end.word = getelementptr i64, ptr %state, i64 {probes.LOG_END}
  %limit.word = getelementptr i64, ptr %state, i64 {probes.LOG_LIMIT}
  %end = load i64, ptr %end.word
  %limit = load i64, ptr %limit.word
  %room = icmp ult i64 %end, %limit
  br i1 %room, label %log, label %done
log:
  %first = getelementptr i64, ptr %state, i64 %end
  %second = getelementptr i64, ptr %first, i64 1
  store i64 %event, ptr %first
  store i64 %value, ptr %second
  %next = add i64 %end, 2
  store i64 %next, ptr %end.word
  br label %done
done:
  ret void
}}

; It logs an address, and then the word there. The program's pointers are all mapped, or null.
define i64 @trace.peek(i64 %event, i64 %address) {{
  %is.null = icmp slt i64 %address, 4096
  br i1 %is.null, label %null, label %read
read:
  %pointer = inttoptr i64 %address to ptr
  %word = load i64, ptr %pointer, align 1
  call void @trace.log(i64 %event, i64 %address)
  call void @trace.log(i64 %event, i64 %word)
  ret i64 %word
null:
  ret i64 0
}}
"""


class BadProgram(Exception):
    """The program did not return from `main`, which is a fault of the generator."""


class _Event(Enum):
    ENTER = auto()
    BLOCK = auto()
    CALL = auto()
    RETURN = auto()
    VALUE = auto()
    ADDRESS = auto()
    PEEK = auto()


class _Glimpses(Memory):
    """It has the bytes of memory that were logged on entry to a call."""

    def __init__(self, layout: DataLayout) -> None:
        super().__init__(layout)
        self.bytes: dict[int, int] = {}

    def load(self, address: int | None, bits: int) -> int:
        try:
            data = [self.bytes[(address or 0) + offset] for offset in range((bits + 7) // 8)]
        except KeyError:
            raise UndefinedBehaviour(f"the run does not show what is at {address}") from None
        return int.from_bytes(data, "little") % (1 << bits)


@dataclass(slots=True)
class _Activation:
    name: str
    memory: _Glimpses
    run: Run | None  # None if this call is not among those that are judged
    # The callers that are judged, each with the calls that lead from it to here.
    watchers: list[tuple[Run, tuple[str, ...]]]
    values: Values = field(default_factory=dict)
    block: str | None = None
    call: str = ""  # the text of its latest call


def traced_calls(
    module: Module, symbols: Mapping[str, Iterable[Names]], calls: int
) -> Iterator[tuple[str, Inputs, Run]]:
    """Run `main`, and give the first `calls` calls of each function that `symbols` has the names of."""
    events: list[tuple[_Event, str]] = []
    copies = {
        name: _Instrumenter(module, module.functions[name], events).copy(symbols.get(name, ()))
        for name in module.defined
    }
    support = read(_SUPPORT)
    functions = {**support.functions, **module.functions, **copies}
    text = write(replace(module, functions=functions, variables={**support.variables, **module.variables}))
    first = probes.Probes().size
    (trace,) = execute(Program(text, first, (), {}), [b""], _SECONDS)
    if trace.ending is not Ending.NORMAL:
        raise BadProgram(f"{trace.ending}: {trace.detail}")
    return _replay(module, events, trace.words[first:], symbols.keys(), calls)


def _replay(
    module: Module,
    events: Sequence[tuple[_Event, str]],
    log: Sequence[int],
    judged: Collection[str],
    calls: int,
) -> Iterator[tuple[str, Inputs, Run]]:
    loops = {name: natural_loops(module.functions[name]) for name in module.defined}
    seen: Counter[str] = Counter()
    addresses: dict[str, int] = {}
    stack = [now := _Activation("", _Glimpses(module.layout), None, [])]
    entries = zip(log[::2], log[1::2], strict=True)
    for number, value in entries:
        event, subject = events[number]
        if event is _Event.BLOCK:
            for run, path in now.watchers:
                run.take(loops[now.name], path, now.block, subject, now.values.copy)
            now.block = subject
        elif event is _Event.VALUE:
            now.values[subject] = value
        elif event is _Event.CALL:
            now.call = subject
        elif event is _Event.ADDRESS:
            addresses[subject] = value
        elif event is _Event.PEEK:
            word = next(entries, (0, 0))[1] % 2**64
            now.memory.bytes.update(enumerate(word.to_bytes(8, "little"), value))
        elif event is _Event.ENTER:
            seen[subject] += 1
            own = Run() if subject in judged and seen[subject] <= calls else None
            watchers = [(run, (*path, now.call)) for run, path in now.watchers]
            watchers += [(own, ())] if own else []
            stack.append(now := _Activation(subject, _Glimpses(module.layout), own, watchers))
        else:
            ended, now = stack.pop(), stack[-1]
            if ended.run is not None:
                ended.run.returned, ended.run.result, ended.run.values = True, 0, ended.values
                description = f"call {seen[ended.name]} of {ended.name}"
                yield ended.name, Inputs((), ended.memory, addresses, description), ended.run


class _Instrumenter:
    def __init__(self, module: Module, function: Function, events: list[tuple[_Event, str]]) -> None:
        """Each event that it makes the function log is added to `events`."""
        self._function, self._events = function, events
        self._address_of = partial(Global, module.layout.pointer_type(0))
        self._code: list[Instruction] = []
        self._label, self._fresh = function.entry.label, 0

    def copy(self, symbols: Iterable[Names]) -> Function:
        function, watched = self._function, set[str]()
        self._log(_Event.ENTER, function.name)
        for names in symbols:
            watched.update(each.ir_name[1:] for each in names.inputs.values() if each.ir_name)
            found: dict[Var, Value | None] = {}
            for variable in names.inputs:
                self._on_entry(names, variable, found)
        for argument in function.arguments:
            if argument.name in watched:
                self._log(_Event.VALUE, argument.name, argument)
        blocks = {}
        for self._label, block in function.blocks.items():
            phis = list(block.phis)
            self._code += phis
            self._log(_Event.BLOCK, self._label)
            for instruction in block.instructions:
                if instruction.opcode == "ret":
                    self._log(_Event.RETURN, "")
                elif instruction.callee is not None and not instruction.callee_name.startswith("llvm."):
                    self._log(_Event.CALL, instruction.text)
                self._code += [instruction] * (instruction.opcode != "phi")
                if instruction.name in watched:
                    self._log(_Event.VALUE, instruction.name, instruction)
            blocks[self._label], self._code = replace(block, instructions=tuple(self._code)), []
        return replace(function, blocks=blocks, attributes=_with_effects(function.attributes))

    def _on_entry(self, names: Names, variable: Var, found: dict[Var, Value | None]) -> Value | None:
        """Log a global's address, or memory at a fixed offset from a pointer that is known on entry."""
        origin = names.procedure.symbols[variable]
        if variable in found or origin.block is not None:
            return found.get(variable)
        found[variable] = None
        if origin.base is not None:
            pointer = self._on_entry(names, origin.base, found)
            if pointer is not None:
                for start in _WINDOW:
                    self._peek(pointer, start)
        elif origin.address is not None:
            base = (origin.address - origin.address.constant).atom
            if isinstance(base, Var) and (pointer := self._on_entry(names, base, found)) is not None:
                found[variable] = self._peek(pointer, origin.address.constant)
        elif isinstance(origin.value, Global):
            self._log(_Event.ADDRESS, origin.value.name, origin.value)
            found[variable] = origin.value
        elif origin.value is not None:
            found[variable] = names.procedure.prepared.user_value(origin.value)
        return found[variable]

    def _peek(self, pointer: Value, offset: int) -> Value:
        address = self._add("add", self._as_word(pointer), Integer(_WORD, offset % 2**64))
        return self._add("call", self._event(_Event.PEEK, ""), address, callee="trace.peek")

    def _event(self, event: _Event, subject: str) -> Integer:
        self._events.append((event, subject))
        return Integer(_WORD, len(self._events) - 1)

    def _log(self, event: _Event, subject: str, value: Value | None = None) -> None:
        operands = self._event(event, subject), Integer(_WORD, 0) if value is None else self._as_word(value)
        callee = self._address_of("trace.log")
        self._code.append(
            Instruction(
                VOID, "call", operands, block=self._label, callee=callee, argument_attributes=({}, {})
            )
        )

    def _as_word(self, value: Value) -> Value:
        if value.type.kind is TypeKind.POINTER:
            return self._add("ptrtoint", value)
        if value.type.kind is TypeKind.FLOAT:
            value = self._add("bitcast", value, type=integer_type(value.type.bits))
        return value if value.type.bits == 64 else self._add("zext", value)

    def _add(self, opcode: str, *operands: Value, callee: str = "", type: Type = _WORD) -> Instruction:
        self._fresh += 1
        made = Instruction(type, opcode, operands, f"trace.{self._fresh}", self._label)
        if callee:
            made.callee, made.argument_attributes = self._address_of(callee), ({}, {})
        self._code.append(made)
        return made


def _with_effects(attributes: Attributes) -> Attributes:
    return {name: value for name, value in attributes.items() if name not in _EFFECTS}
