"""The IR as the rest of tripcount sees it.

Whoever builds a function fills in its nodes; after that nothing changes them. Values compare by
identity. Names carry no sigil and no quotes, and are the user's own: "for.cond", "7".
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tripcount.ir.layout import DataLayout

# Attribute name to the text in its parentheses, or its string value, or "":
# {"noalias": "", "memory": "argmem: read", "range": "i32 0, 10"}. Attribute groups are expanded.
Attributes = Mapping[str, str]


class TypeKind(Enum):
    VOID = "void"
    INTEGER = "integer"
    FLOAT = "float"
    POINTER = "pointer"
    ARRAY = "array"
    VECTOR = "vector"
    STRUCT = "struct"
    OTHER = "other"  # label, token, metadata, function, target and opaque types


@dataclass(frozen=True, slots=True)
class Type:
    kind: TypeKind
    text: str  # as LLVM prints it
    bits: int = field(default=0, compare=False)  # of an integer, a float or a pointer
    count: int = field(default=0, compare=False)  # of an array or a vector
    elements: tuple[Type, ...] = field(default=(), compare=False)  # fields, or the one element type
    packed: bool = field(default=False, compare=False)
    scalable: bool = field(default=False, compare=False)
    address_space: int = field(default=0, compare=False)

    @property
    def is_scalar(self) -> bool:
        """Whether a value of this type is one bit vector: an integer or a pointer."""
        return self.kind is TypeKind.INTEGER or self.kind is TypeKind.POINTER

    def __str__(self) -> str:
        return self.text


VOID = Type(TypeKind.VOID, "void")


def integer_type(bits: int) -> Type:
    return Type(TypeKind.INTEGER, f"i{bits}", bits)


@dataclass(frozen=True, slots=True)
class Location:
    """A place in the source program. `inlined_at` is the call that brought it here."""

    file: str
    line: int
    column: int = 0
    function: str | None = None
    inlined_at: Location | None = None

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


@dataclass(eq=False, slots=True, repr=False)
class Metadata:
    """A generic `!{...}` node. Nodes may form cycles; specialised (`!DI...`) nodes have no operands."""

    operands: tuple[Metadata | Value | str | None, ...] = ()


@dataclass(eq=False, slots=True, repr=False)
class Value:
    type: Type


@dataclass(eq=False, slots=True)
class Integer(Value):
    """An integer constant or the null pointer. `value` is the unsigned reading."""

    value: int

    @property
    def signed(self) -> int:
        return self.value - (1 << self.type.bits) if self.value >> (self.type.bits - 1) else self.value


@dataclass(eq=False, slots=True)
class Float(Value):
    value: float


@dataclass(eq=False, slots=True)
class Undefined(Value):
    """`undef` or `poison`."""


@dataclass(eq=False, slots=True)
class Zero(Value):
    """`zeroinitializer` of an array, a vector or a struct."""


@dataclass(eq=False, slots=True)
class Aggregate(Value):
    """A constant array, vector or struct. A splat is written out."""

    elements: tuple[Value, ...]


@dataclass(eq=False, slots=True)
class Bytes(Value):
    """A `c"..."` constant."""

    data: bytes


@dataclass(eq=False, slots=True)
class Global(Value):
    """The address of a global variable, function or alias. One object for each name in a module."""

    name: str


@dataclass(eq=False, slots=True)
class Opaque(Value):
    """An operand that nothing looks into: inline assembly, a block address, metadata."""

    text: str


@dataclass(eq=False, slots=True)
class Argument(Value):
    name: str
    position: int
    attributes: Attributes = field(default_factory=dict)


@dataclass(eq=False, slots=True, repr=False)
class Instruction(Value):
    """An instruction, or a constant expression (whose `block` is None).

    Operands are in the order of the text, with these particulars:

        phi            operands[i] comes from labels[i]
        br             operands () or (condition,); labels (target,) or (if true, if false)
        switch         operands (value, *cases); labels (default, *targets)
        call, invoke   operands are the arguments; an invoke's labels are (normal, unwind)
        store          operands (value, address)
        getelementptr  operands (base, *indices); `element` is the source element type
        alloca         operands () or (count,); `element` is the allocated type
        extractvalue, insertvalue    the constant path is in `indices`

    Every terminator lists all its successors in `labels`.
    """

    opcode: str
    operands: tuple[Value, ...] = ()
    name: str | None = None
    block: str | None = None
    labels: tuple[str, ...] = ()
    flags: frozenset[str] = frozenset()  # nsw, inbounds, volatile, atomic, fast, ...
    predicate: str = ""  # of icmp and fcmp; the operation of atomicrmw
    element: Type | None = None
    indices: tuple[int, ...] = ()
    callee: Value | None = None
    attributes: Attributes = field(default_factory=dict)  # a call site's function and return attributes
    argument_attributes: tuple[Attributes, ...] = ()
    bundles: tuple[tuple[str, tuple[Value, ...]], ...] = ()
    metadata: Mapping[str, Metadata] = field(default_factory=dict)  # by kind, without "dbg"
    location: Location | None = None
    text: str = ""  # for messages, in the user's names

    @property
    def callee_name(self) -> str:
        """The name of the function that is called directly, or ""."""
        return self.callee.name if isinstance(self.callee, Global) else ""

    def __repr__(self) -> str:
        return f"<{self.text or f'%{self.name} = {self.opcode}'}>"


@dataclass(frozen=True, slots=True)
class CallSite:
    """A call whose callee's blocks were copied into the caller."""

    callee: str
    call: Instruction


@dataclass(eq=False, slots=True, repr=False)
class Block:
    label: str
    instructions: tuple[Instruction, ...] = ()  # phis first, the terminator last
    # Where a block of a rewritten function came from. In a function as read, `origin` is `label`.
    origin: str = ""  # the user's block that this is part of, or whose call it was inlined for
    calls: tuple[CallSite, ...] = ()  # outermost first; empty for the function's own code
    callee_label: str = ""  # its label in the innermost callee

    @property
    def terminator(self) -> Instruction:
        return self.instructions[-1]

    @property
    def phis(self) -> Iterator[Instruction]:
        for instruction in self.instructions:
            if instruction.opcode != "phi":
                return
            yield instruction


@dataclass(eq=False, slots=True, repr=False)
class Function:
    name: str
    return_type: Type
    arguments: tuple[Argument, ...]
    attributes: Attributes = field(default_factory=dict)  # function and return attributes
    linkage: str = "external"
    variadic: bool = False
    blocks: Mapping[str, Block] = field(default_factory=dict)  # in text order; empty for a declaration
    location: Location | None = None
    source_names: Mapping[Value, str] = field(default_factory=dict)  # of values and allocas, by debug info
    loop_locations: Mapping[str, Location] = field(default_factory=dict)  # latch label to !llvm.loop's start

    @property
    def entry(self) -> Block:
        return next(iter(self.blocks.values()))

    @property
    def instructions(self) -> Iterator[Instruction]:
        for block in self.blocks.values():
            yield from block.instructions

    @property
    def has_final_body(self) -> bool:
        """Whether the body is here, and the linker cannot put a different one in its place."""
        return bool(self.blocks) and self.linkage not in ("weak", "linkonce", "extern_weak", "common")


@dataclass(eq=False, slots=True, repr=False)
class GlobalVariable:
    name: str
    value_type: Type
    constant: bool
    linkage: str
    initializer: Value | None  # None unless it is the one that the program runs with


@dataclass(eq=False, slots=True, repr=False)
class Module:
    file: str  # for messages
    layout: DataLayout
    triple: str
    functions: Mapping[str, Function]  # declarations too; each is parsed when first asked for
    defined: tuple[str, ...]  # the functions that have bodies, in text order
    variables: Mapping[str, GlobalVariable]  # likewise lazy; aliases and ifuncs are not here
    text: str  # the module as LLVM printed it
    notes: tuple[str, ...] = ()  # what was rewritten so that it could be read
