"""A module as plain data, so that two modules can be compared by structure and not by identity.

It walks every field of the model's classes, so a field that is added later is compared too.
"""

import dataclasses
import struct
from collections.abc import Mapping

from tripcount.ir.layout import DataLayout
from tripcount.ir.model import Argument, Block, Function, Instruction, Metadata, Opaque, Type

# These are for messages, or come from debug info, which is not written.
_IGNORED = {"text", "file", "notes", "location", "source_names", "loop_locations"}


def _is_location(operand):
    return isinstance(operand, Metadata) and operand.debug_kind == "DILocation"


def _is_debug(node):
    """A debug info node, or a loop's node with nothing but locations."""
    if node.operands[:1] == (node,) and node.operands[1:]:
        return all(map(_is_location, node.operands[1:]))
    return bool(node.debug_kind)


class _Flattener:
    def __init__(self):
        self.nodes, self.numbers = [], {}

    def flat(self, item):
        match item:
            case Instruction(block=str()):
                return "result", item.block, item.name
            case Argument():
                return "argument", item.position
            case Metadata():
                return self._node(item)
            case Type():
                return item.text
            case DataLayout():
                return item.text
            case float():
                return struct.pack("d", item)
            case str():
                return item, getattr(item, "spelling", None) if not item.isdigit() else None
            case Mapping():
                pairs = ((key, item[key]) for key in sorted(item))
                return {key: self.flat(value) for key, value in pairs if not self._is_dropped(value)}
            case tuple():
                return [self.flat(each) for each in item if not self._is_dropped(each)]
        return self.fields(item) if dataclasses.is_dataclass(item) else item

    def fields(self, item):
        found = {"class": type(item).__name__.replace("_DeferredVariable", "GlobalVariable")}
        for field in dataclasses.fields(item):
            value = getattr(item, field.name)
            if (type(item), field.name) in ((Block, "instructions"), (Function, "arguments")):
                found[field.name] = [self.fields(each) for each in value]
            elif field.name == "types":
                found["types"] = {name: (t.kind, t.elements, t.packed) for name, t in value.items()}
            elif field.name not in _IGNORED or (type(item), field.name) == (Opaque, "text"):
                found[field.name] = self.flat(value)
        if isinstance(item, Function):
            found["block order"] = list(item.blocks)
        return found

    @staticmethod
    def _is_dropped(item):
        match item:
            case Metadata():
                return _is_debug(item)
            case (str(), Metadata() as node):
                return _is_debug(node)
            case (Metadata(), *_):
                return all(node.debug_kind for node in item if isinstance(node, Metadata))
        return False

    def _node(self, node):
        if node.debug_kind:
            return None
        if node not in self.numbers:
            self.numbers[node] = len(self.nodes)
            self.nodes.append(node)
        return "node", self.numbers[node]


def structure(module):
    flattener = _Flattener()
    found = flattener.fields(module)
    # The list grows while it is walked.
    found["nodes"] = [
        (node.distinct, [flattener.flat(each) for each in node.operands if not _is_location(each)])
        for node in flattener.nodes
    ]
    return found


def first_difference(one, other, path=""):
    """Where two structures first differ, and how; None if they are equal. pytest's own diff takes minutes."""
    if one == other:
        return None
    if isinstance(one, dict) and isinstance(other, dict) and one.keys() == other.keys():
        keys = one
    elif isinstance(one, list) and isinstance(other, list) and len(one) == len(other):
        keys = range(len(one))
    else:
        return f"{path}: {one!r:.300} is not {other!r:.300}"
    return next(filter(None, (first_difference(one[key], other[key], f"{path}/{key}") for key in keys)))
