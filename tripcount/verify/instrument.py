"""This module adds the probes to a copy of the user's IR, without changing its control flow."""

from __future__ import annotations

import re
from collections import defaultdict

from tripcount.cfg.flow import Flow
from tripcount.ir.model import Instruction, Module, TypeKind, Value, integer_type
from tripcount.verify import probes as words
from tripcount.verify.listing import Listing
from tripcount.verify.poison import watch_for_poison
from tripcount.verify.probes import ExitProbe, OnEntry, Probes

ENTRY = "tripcount.enter"  # void (ptr state, ptr arguments)
UNDEFINED = "tripcount.undefined"  # void (i64 instruction), which the child process supplies
ARGUMENT_BYTES = 16
_STATE = "%tripcount.state"

# Only the outermost call of the function gets the real state. Recursive ones count in a scratch copy.
_SUPPORT = """
@tripcount.next = internal global ptr @tripcount.scratch
@tripcount.scratch = internal global [{size} x i64] zeroinitializer
declare void @{undefined}(i64)

define internal void @tripcount.check(i1 %bad, i64 %instruction) {{
  br i1 %bad, label %stop, label %fine
stop:
  call void @{undefined}(i64 %instruction)
  br label %fine
fine:
  ret void
}}

define internal void @tripcount.doubt(ptr %state, i1 %bad, i64 %instruction) {{
  br i1 %bad, label %note, label %fine
note:
  %word = getelementptr i64, ptr %state, i64 {doubtful}
  store i64 %instruction, ptr %word
  br label %fine
fine:
  ret void
}}

; %probe holds the counter's word, the exit's number, how many words are kept, and those words.
define internal void @tripcount.leave(ptr %state, i1 %taken, ptr %probe) {{
  br i1 %taken, label %count, label %done
count:
  %fields = load [3 x i64], ptr %probe
  %counter = extractvalue [3 x i64] %fields, 0
  %number = extractvalue [3 x i64] %fields, 1
  %length = extractvalue [3 x i64] %fields, 2
  %word = getelementptr i64, ptr %state, i64 %counter
  %earlier = load i64, ptr %word
  %visits = add i64 %earlier, 1
  store i64 %visits, ptr %word
  %end.word = getelementptr i64, ptr %state, i64 {log_end}
  %limit.word = getelementptr i64, ptr %state, i64 {log_limit}
  %end = load i64, ptr %end.word
  %limit = load i64, ptr %limit.word
  %room = icmp ult i64 %end, %limit
  %early = icmp ult i64 %earlier, {visits}
  %wanted = and i1 %room, %early
  br i1 %wanted, label %log, label %done
log:
  %entry = getelementptr i64, ptr %state, i64 %end
  store i64 %number, ptr %entry
  %list = getelementptr i64, ptr %probe, i64 2
  br label %copy
copy:
  %k = phi i64 [1, %log], [%next, %copy]
  %item = getelementptr i64, ptr %list, i64 %k
  %which = load i64, ptr %item
  %from = getelementptr i64, ptr %state, i64 %which
  %to = getelementptr i64, ptr %entry, i64 %k
  %content = load i64, ptr %from
  store i64 %content, ptr %to
  %next = add i64 %k, 1
  %more = icmp ult i64 %k, %length
  br i1 %more, label %copy, label %close
close:
  %new = add i64 %end, %next
  store i64 %new, ptr %end.word
  br label %done
done:
  ret void
}}
"""


def instrument(module: Module, flow: Flow, probes: Probes) -> str:
    """Return the text of a module whose function `ENTRY` calls `flow.function` and fills in the probes."""
    return _Instrumenter(module, flow, probes).text()


def can_capture(value: Value) -> bool:
    is_terminator = isinstance(value, Instruction) and bool(value.labels) and value.opcode != "phi"
    is_number = value.type.is_scalar or value.type.text in ("float", "double")
    return is_number and value.type.bits <= words.VALUE_BITS and not is_terminator


class _Instrumenter:
    def __init__(self, module: Module, flow: Flow, probes: Probes) -> None:
        self._flow, self._function, self._probes = flow, flow.function, probes
        self._listing = Listing(module, flow.function)
        self._sources: dict[str, list[str]] = defaultdict(list)  # one for each edge, unreachable ones too
        for label, block in self._function.blocks.items():
            for target in block.terminator.labels:
                self._sources[target].append(label)

    def text(self) -> str:
        listing, probes = self._listing, self._probes
        listing.opening[self._function.entry.label] += [
            f"{_STATE} = load ptr, ptr @tripcount.next",
            "store ptr @tripcount.scratch, ptr @tripcount.next",
        ]
        tables = [self._leave(probe) for probe in probes.exits]  # first, since an exit may lead to a header
        for loop in self._flow.loops:
            self._count_backedges(loop.header, set(loop.latches))
        for label, word in probes.executions.items():
            self._increase(listing.opening[label], word, "1")
        for value, word in probes.values.items():
            first = listing.opening[self._function.entry.label]
            code = listing.after[value] if isinstance(value, Instruction) else first
            self._capture(code, value, self._fetch(code, value), word)
            code.append(f"store i64 1, ptr {self._word(code, word + words.COMPUTED)}")
        numbers = {instruction: n for n, instruction in enumerate(self._function.instructions, 1)}
        watch_for_poison(
            listing,
            lambda bad, at: f"call void @tripcount.check(i1 {bad}, i64 {numbers[at]})",
            lambda bad, at: f"call void @tripcount.doubt(ptr {_STATE}, i1 {bad}, i64 {numbers[at]})",
        )
        support = _SUPPORT.format(
            size=probes.size,
            undefined=UNDEFINED,
            doubtful=words.DOUBTFUL,
            log_end=words.LOG_END,
            log_limit=words.LOG_LIMIT,
            visits=words.VISITS_KEPT,
        )
        # No other module is there to supply the body of such a function.
        own = re.sub(r"(?m)^define available_externally ", "define linkonce_odr ", listing.text())
        return "\n".join([own, support, *tables, *self._entry()])

    def _word(self, code: list[str], word: int) -> str:
        return self._listing.add(code, f"getelementptr i64, ptr {_STATE}, i64 {word}")

    def _increase(self, code: list[str], word: int, amount: str, factor: str | None = None) -> None:
        add, place = self._listing.add, self._word(code, word)
        total = add(code, f"add i64 {add(code, f'load i64, ptr {place}')}, {amount}")
        code.append(f"store i64 {add(code, f'mul i64 {total}, {factor}') if factor else total}, ptr {place}")

    def _came_from(self, label: str, sources: set[str], type: str) -> str:
        listing = self._listing
        incoming = [f"[{int(each in sources)}, {listing.label(each)}]" for each in self._sources[label]]
        return listing.add(listing.phis[label], f"phi {type} {', '.join(incoming)}")

    def _count_backedges(self, header: str, latches: set[str]) -> None:
        code, repeats = self._listing.opening[header], self._came_from(header, latches, "i64")
        self._increase(code, self._probes.backedges[header], "1", repeats)
        self._increase(code, self._probes.visits[header], self._listing.add(code, f"xor i64 {repeats}, 1"))

    def _leave(self, probe: ExitProbe) -> str:
        """Add the code that logs the exit of `probe`, and return the table that the code reads."""
        (source, target), table = probe.edge, f"@tripcount.exit.{probe.number}"
        call = f"call void @tripcount.leave(ptr {_STATE}, i1 {{}}, ptr {table})"
        branch = self._function.blocks[source].terminator
        condition = self._listing.spelling(branch.operands[0]) if branch.opcode == "br" else None
        if condition is None or not condition.startswith("%"):
            self._listing.opening[target].append(call.format(self._came_from(target, {source}, "i1")))
        else:  # a phi for each of many edges into one block would take quadratic time
            code = self._listing.after[branch]
            taken = self._listing.add(code, f"xor i1 {condition}, {int(branch.labels[0] != target)}")
            code.append(call.format(taken))
        fields = [probe.taken, probe.number, len(probe.kept), *probe.kept]
        return f"{table} = internal constant [{len(fields)} x i64] [{', '.join(f'i64 {n}' for n in fields)}]"

    def _fetch(self, code: list[str], value: Value) -> str:
        listing = self._listing
        if not isinstance(value, OnEntry):
            return listing.spelling(value) or ""
        place = listing.add(
            code, f"getelementptr i8, ptr {listing.spelling(value.variable)}, i64 {value.offset}"
        )
        return listing.add(code, f"load {value.type}, ptr {place}, align 1")

    def _capture(self, code: list[str], value: Value, name: str, word: int) -> None:
        type = value.type
        if type.kind is TypeKind.FLOAT:
            name, type = (
                self._listing.add(code, f"bitcast {type} {name} to i{type.bits}"),
                integer_type(type.bits),
            )
        if type.bits < words.VALUE_BITS:
            widen = "ptrtoint" if type.kind is TypeKind.POINTER else "zext"
            name = self._listing.add(code, f"{widen} {type} {name} to i{words.VALUE_BITS}")
        code.append(f"store i{words.VALUE_BITS} {name}, ptr {self._word(code, word)}, align 8")

    def _entry(self) -> list[str]:
        listing, returned = self._listing, Value(self._function.return_type)
        code = [f"define void @{ENTRY}(ptr {_STATE}, ptr %tripcount.arguments) {{", "tripcount.start:"]
        for argument in self._function.arguments:
            offset = argument.position * ARGUMENT_BYTES
            place = listing.add(code, f"getelementptr i8, ptr %tripcount.arguments, i64 {offset}")
            code.append(f"{listing.spelling(argument)} = load {argument.type}, ptr {place}, align 1")
        code.append(f"store ptr {_STATE}, ptr @tripcount.next")
        if returned.type.kind is TypeKind.VOID:
            code.append(listing.call)
        else:
            result = listing.add(code, listing.call)
            if can_capture(returned):
                self._capture(code, returned, result, words.RESULT)
        return [*code, "ret void", "}", ""]
