"""This module makes new functions in the model, and modules that have them.

build = FunctionBuilder(module.layout, "twice", i64, [("n", i64)])
build.start("entry")
(n,) = build.arguments
build.add(VOID, "ret", build.add(i64, "add", n, n))
text = write(extend(module, build.finish()))
"""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Iterable, Mapping, MutableMapping
from dataclasses import replace
from typing import Any, TypeVar, cast

from tripcount.ir.attribute_names import calling_convention, return_attributes
from tripcount.ir.layout import DataLayout
from tripcount.ir.model import (
    Argument,
    Block,
    Function,
    Global,
    GlobalVariable,
    Instruction,
    Module,
    SymbolProperties,
    Value,
)
from tripcount.ir.opcodes import TERMINATORS
from tripcount.ir.types import Type, TypeKind

_Symbol = TypeVar("_Symbol")


def address_of(symbol: Function | GlobalVariable, layout: DataLayout) -> Global:
    return Global(layout.pointer_type(symbol.properties.address_space), symbol.name)


def extend(module: Module, *symbols: Function | GlobalVariable) -> Module:
    """Return a module that has `symbols` after those of `module`, which is left as it is.

    A name that is already in use raises ValueError. The result has no `text`.
    """
    taken = {*module.functions, *module.variables, *module.aliases}
    for symbol in symbols:
        if symbol.name in taken:
            raise ValueError(f"the module already has a symbol named @{symbol.name}")
        taken.add(symbol.name)
    functions = {each.name: each for each in symbols if isinstance(each, Function)}
    variables = {each.name: each for each in symbols if isinstance(each, GlobalVariable)}
    return replace(
        module,
        functions=_joined(module.functions, functions),
        defined=(*module.defined, *(name for name, each in functions.items() if each.blocks)),
        variables=_joined(module.variables, variables),
        text="",
    )


def _joined(old: Mapping[str, _Symbol], new: dict[str, _Symbol]) -> Mapping[str, _Symbol]:
    # A ChainMap parses none of the old entries, lists them first, and never writes to any map but `new`.
    return ChainMap(new, cast(MutableMapping[str, _Symbol], old))


class FunctionBuilder:
    """This collects the blocks and instructions of one new function."""

    def __init__(
        self, layout: DataLayout, name: str, return_type: Type, parameters: Iterable[tuple[str, Type]]
    ) -> None:
        """`parameters` has the name and type of each argument."""
        self.layout = layout
        self._name = name
        self._return_type = return_type
        self.arguments = tuple(Argument(type, each, at) for at, (each, type) in enumerate(parameters))
        self._blocks: dict[str, list[Instruction]] = {}
        self._label: str | None = None
        self._names = {argument.name for argument in self.arguments}

    def start(self, label: str) -> None:
        """Send later instructions to the end of block `label`, which is made if it is new."""
        self._blocks.setdefault(label, [])
        self._names.add(label)
        self._label = label

    @property
    def label(self) -> str:
        """This is the label of the block that instructions go to."""
        if self._label is None:
            raise ValueError(f"@{self._name} has no block yet: call `start` first")
        return self._label

    def new_label(self, hint: str) -> str:
        """Return a label like `hint` that no block or value has, for a block that is started later."""
        return self._unique(hint)

    def add(self, type: Type, opcode: str, *operands: Value, name: str = "", **fields: Any) -> Instruction:
        """Append an instruction whose result has `type`. `fields` are any others that Instruction has.

        A result gets `name`, or else the opcode, with a suffix if that is in use. Until `finish` is called,
        the instruction may be changed, as a phi must be once the value from its back edge exists.
        """
        instruction = Instruction(type, opcode, operands, block=self.label, **fields)
        if type.kind is not TypeKind.VOID:
            instruction.name = self._unique(name or opcode)
        self._blocks[self.label].append(instruction)
        return instruction

    def call(self, callee: Function, *arguments: Value, name: str = "") -> Instruction:
        """Append a direct call, with the calling convention, argument and return attributes of `callee`."""
        fixed = len(callee.arguments)
        if len(arguments) < fixed or (len(arguments) > fixed and not callee.variadic):
            raise ValueError(f"@{callee.name} takes {fixed} arguments, not {len(arguments)}")
        for given, parameter in zip(arguments, callee.arguments, strict=False):
            if given.type != parameter.type:
                cause = f"argument {parameter.position} of @{callee.name} is {parameter.type}"
                raise ValueError(f"{cause}, not {given.type}")
        return self.add(
            callee.return_type,
            "call",
            *arguments,
            name=name,
            callee=address_of(callee, self.layout),
            attributes={**calling_convention(callee.attributes), **return_attributes(callee.attributes)},
            argument_attributes=(
                *(each.attributes for each in callee.arguments),
                *[{}] * (len(arguments) - fixed),
            ),
            fixed_parameters=fixed if callee.variadic else None,
        )

    def finish(self, **fields: Any) -> Function:
        """Return the function, which is a declaration if no block was started.

        `fields` are any others that Function has, such as `linkage`.
        """
        for label, instructions in self._blocks.items():
            if not instructions or instructions[-1].opcode not in TERMINATORS:
                raise ValueError(f"block {label!r} of @{self._name} does not end with a terminator")
        fields.setdefault("properties", SymbolProperties(address_space=self.layout.program_address_space))
        blocks = {label: Block(label, tuple(each), label) for label, each in self._blocks.items()}
        return Function(self._name, self._return_type, self.arguments, blocks=blocks, **fields)

    def _unique(self, hint: str) -> str:
        name, suffix = hint, len(self._names)
        while name in self._names:
            name, suffix = f"{hint}.{suffix}", suffix + 1
        self._names.add(name)
        return name
