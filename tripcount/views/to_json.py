"""Reports as JSON, in the format that docs/json.md describes."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Mapping
from functools import cache, partial
from typing import Any, TypeAlias

from tripcount.arith.terms import Limit
from tripcount.errors import InputError
from tripcount.ir.model import Location
from tripcount.summaries.inputs import Input
from tripcount.summaries.program import Options
from tripcount.symbolic.count import Count
from tripcount.views.records import CalleeLoopRecord, ExitRecord, FunctionRecord, LoopRecord
from tripcount.views.values import NOT_REACHED, Value, value_of

FORMAT_VERSION = 1
_INDENTED_LEVELS = 6
_encode = json.JSONEncoder(check_circular=False).encode

Json: TypeAlias = dict[str, Any]


def document(kind: str, **members: Any) -> str:
    return _laid_out({"format": f"tripcount-{kind}", "format_version": FORMAT_VERSION, **members}, 0)


def _laid_out(value: Any, depth: int) -> str:
    """Give each loop, input or entry one line. `json.dumps` is ten times as slow when it indents."""
    if depth == _INDENTED_LEVELS or not value or not isinstance(value, dict | list):
        return _encode(value)
    if isinstance(value, dict):
        ends, items = "{}", [f"{_encode(key)}: {_laid_out(v, depth + 1)}" for key, v in value.items()]
    else:
        ends, items = "[]", [_laid_out(item, depth + 1) for item in value]
    margin = "\n" + "  " * depth
    return f"{ends[0]}{margin}  {f',{margin}  '.join(items)}{margin}{ends[1]}"


def options_json(options: Options) -> Json:
    return {"success": options.success, "ignore_exits": options.ignore_exits, "assume": options.assume}


def file_json(
    file: str, notes: Iterable[str], functions: Iterable[Json], error: InputError | None = None
) -> Json:
    return {
        "file": file,
        "error": error and {"cause": error.cause, "line": error.line},
        "notes": list(notes),
        "functions": list(functions),
    }


def function_json(function: FunctionRecord) -> Json:
    at = function.at
    total = cache(partial(count_json, at=at))  # a few counts are the totals of many callee loops
    return {
        "name": function.name,
        "demangled": function.demangled,
        "location": location_json(function.location),
        "is_kernel": function.is_kernel,
        "error": function.error,
        "inputs": inputs_json(function.named_inputs.values(), function.counts),
        "assumptions": function.assumptions,
        "at": dict(at),
        "loops": [_loop(loop, at) for loop in function.loops],
        "callee_loops": [_callee_loop(loop, total) for loop in function.callee_loops],
        "unseen_calls": [{"callee": callee, "reason": why} for callee, why in function.unseen_calls],
        "irreducible": [{"entries": cycle.entries, "blocks": cycle.blocks} for cycle in function.irreducible],
        "doomed_blocks": function.doomed_blocks,
    }


def count_json(count: Count, at: Mapping[str, float], reached: bool = True) -> Json:
    members: Json = {
        "kind": count.kind.value,
        "expr": count.text,
        "condition": count.condition_text,
        "reason": count.reason,
        "symbols": count.symbol_names,
        "arrays": count.array_names,
    }
    if at:
        value = value_of(count, at) if reached or not count.symbol_names else NOT_REACHED
        members |= {"value": value.number, "missing": value.missing, "no_value_because": value.excuse}
    return members


def location_json(location: Location | None) -> Json | None:
    if location is None:
        return None
    outermost = location
    while outermost.inlined_at is not None:
        outermost = outermost.inlined_at
    return {
        "file": location.file,
        "line": location.line,
        "column": location.column,
        "inlined_at": None if outermost is location else location_json(outermost),
    }


def inputs_json(inputs: Iterable[Input], counts: Iterable[Count]) -> list[Json]:
    ranges: dict[str, tuple[Limit, Limit]] = {}
    for count in dict.fromkeys(counts):
        for variable, name in count.names.items():
            low, high = ranges.get(name, (variable.low, variable.high))
            ranges[name] = min(low, variable.low), max(high, variable.high)
    return [_input(found, None if found.is_float else ranges.get(found.name)) for found in inputs]


def _input(found: Input, limits: tuple[Limit, Limit] | None) -> Json:
    # As strings, because readers that keep numbers as doubles would round the usual 2**63 - 1.
    low, high = (str(limit) if isinstance(limit, int) else None for limit in limits or (None, None))
    return {
        "name": found.name,
        "ir_name": found.ir_name,
        "is_argument": found.is_argument,
        "description": found.description,
        "bits": found.bits,
        "is_pointer": found.is_pointer,
        "is_float": found.is_float,
        "is_array": found.is_array,
        "known_at_entry": found.known_at_entry,
        "min": low,
        "max": high,
    }


def _loop(loop: LoopRecord, at: Mapping[str, float]) -> Json:
    reached = not at or loop.doomed or value_of(loop.total_trips, at) != Value(0)
    members = {
        "header": loop.header,
        "parent": loop.parent_header,
        "depth": loop.depth,
        "index": loop.index_name,
        "location": location_json(loop.location),
        "source_text": loop.source_text,
        "from_source": loop.from_source,
        "doomed": loop.doomed,
        "backedge_taken": count_json(loop.backedge_taken, at, reached),
        "total_trips": count_json(loop.total_trips, at),
        "total_iterations": count_json(loop.total_iterations, at),
        "shared_iterations": loop.shared_iterations and count_json(loop.shared_iterations, at),
        "exits": [_exit(edge, at, reached) for edge in loop.exits],
    }
    if loop.late_trips is not None:
        members["late_trips"] = count_json(loop.late_trips, at)
    if loop.explanation:
        members["explanation"] = [{"topic": topic, "text": text} for topic, text in loop.explanation]
    return members


def _exit(edge: ExitRecord, at: Mapping[str, float], reached: bool) -> Json:
    return {
        "source": edge.source,
        "target": edge.target,
        "abnormal": edge.abnormal,
        "why": edge.why,
        "location": location_json(edge.location),
        "backedge_taken": count_json(edge.backedge_taken, at, reached),
    }


def _callee_loop(loop: CalleeLoopRecord, total: Callable[[Count], Json]) -> Json:
    return {
        "callees": loop.callees,
        "header": loop.header,
        "location": location_json(loop.location),
        "total_trips": total(loop.total_trips),
        "total_iterations": total(loop.total_iterations),
    }
