"""This module defines the objects that the rest of tripcount sees in place of LLVM's.

Whoever builds a function fills in its nodes, and nothing changes them afterwards. Values compare by
identity. Names are those of the user's file, without a sigil or quotes: "for.cond", "7".

The model holds all of a module but its debug info, of which it keeps only locations and variable names.
Fields called `text` are for messages, and `writer` does not depend on them except where a class says so.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from posixpath import normpath

from tripcount.ir.attribute_names import Attributes as Attributes
from tripcount.ir.layout import DataLayout
from tripcount.ir.opcodes import ORDERINGS
from tripcount.ir.types import VOID as VOID
from tripcount.ir.types import Type as Type
from tripcount.ir.types import TypeKind as TypeKind
from tripcount.ir.types import integer_type as integer_type


@dataclass(frozen=True, slots=True)
class Location:
    """A place in the source program. If the code was inlined, `inlined_at` is the place of the call."""

    file: str
    line: int
    column: int = 0
    function: str | None = None
    inlined_at: Location | None = None

    def __str__(self) -> str:
        return f"{normpath(self.file) if self.file else ''}:{self.line}"


@dataclass(eq=False, slots=True, repr=False)
class Metadata:
    """A metadata node, such as `!{i32 0, !"name", null}`. Nodes may form cycles."""

    operands: tuple[Metadata | Value | str | None, ...] = ()
    distinct: bool = False
    debug_kind: str = ""  # such as "DILocation"; the fields of a debug info node are not kept


@dataclass(eq=False, slots=True, repr=False)
class Value:
    type: Type


@dataclass(eq=False, slots=True)
class Integer(Value):
    """An integer constant or the null pointer. `value` is the bits read as an unsigned number."""

    value: int

    @property
    def signed(self) -> int:
        return self.value - (1 << self.type.bits) if self.value >> (self.type.bits - 1) else self.value


@dataclass(eq=False, slots=True)
class Float(Value):
    """A floating-point constant whose value a Python float can hold."""

    value: float
    literal: str = ""  # LLVM's hexadecimal spelling, where `value` does not fix the bits, as for a NaN


@dataclass(eq=False, slots=True)
class Undefined(Value):
    """The constant `undef`, or `poison` if that field is set."""

    poison: bool = False


@dataclass(eq=False, slots=True)
class Zero(Value):
    """The `zeroinitializer` of an array, a vector or a struct."""


@dataclass(eq=False, slots=True)
class Aggregate(Value):
    """A constant array, vector or struct. A splat is expanded to one element for each lane."""

    elements: tuple[Value, ...]


@dataclass(eq=False, slots=True)
class Bytes(Value):
    """A constant array of `i8`, which LLVM writes as `c"..."`."""

    data: bytes


@dataclass(eq=False, slots=True)
class Global(Value):
    """The address of a global variable, function, alias or ifunc. The reader makes one for each name."""

    name: str


@dataclass(eq=False, slots=True)
class Opaque(Value):
    """An operand that the analyses do not look into.

    The subclasses below have fields from which they are written. Any other is a literal that refers to
    nothing and is written as its `text`: the token `none`, or a float that a double cannot hold.
    """

    text: str


@dataclass(eq=False, slots=True)
class InlineAssembly(Opaque):
    template: str
    constraints: str
    flags: frozenset[str] = frozenset()  # sideeffect, alignstack, inteldialect, unwind


@dataclass(eq=False, slots=True)
class BlockAddress(Opaque):
    function: str
    label: str


@dataclass(eq=False, slots=True)
class KeywordConstant(Opaque):
    """A `dso_local_equivalent`, `no_cfi` or `ptrauth` constant, or a `splat` that is not expanded."""

    keyword: str
    operands: tuple[Value, ...]


@dataclass(eq=False, slots=True)
class MetadataArgument(Opaque):
    """An argument of type `metadata`, which some intrinsics take."""

    content: Metadata | Value | str | None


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
        callbr         operands are the arguments; labels (fallthrough, *indirect)
        store          operands (value, address)
        getelementptr  operands (base, *indices); `element` is the source element type
        alloca         operands () or (count,); `element` is the allocated type
        landingpad     operands are the clauses: an array is a filter, and anything else a catch
        catchpad, cleanuppad         operands (parent, *arguments)
        extractvalue, insertvalue    the constant path is in `indices`

    Every terminator lists all its successors in `labels`. A call's tail marker is among its `flags`,
    and its calling convention among its `attributes`.
    """

    opcode: str
    operands: tuple[Value, ...] = ()
    name: str | None = None
    block: str | None = None
    labels: tuple[str, ...] = ()
    flags: frozenset[str] = frozenset()  # nsw, inbounds, volatile, fast, tail, atomic, acquire, ...
    predicate: str = ""  # of icmp and fcmp; the operation of atomicrmw
    element: Type | None = None
    indices: tuple[int, ...] = ()
    callee: Value | None = None
    attributes: Attributes = field(default_factory=dict)  # of a call site; see `attribute_names`
    argument_attributes: tuple[Attributes, ...] = ()
    bundles: tuple[tuple[str, tuple[Value, ...]], ...] = ()
    metadata: Mapping[str, Metadata] = field(default_factory=dict)  # by kind, without "dbg"
    location: Location | None = None
    text: str = ""  # for messages, in the user's names
    alignment: int = 0  # in bytes, of an alloca or a memory access; 0 leaves it to the data layout
    fixed_parameters: int | None = None  # if a call's function type is variadic, the number before "..."
    sync_scope: str = ""  # of an atomic operation; "" is the whole system
    failure_ordering: str = ""  # of cmpxchg, whose `flags` hold both of its orderings
    inrange: tuple[int, int] | None = None  # of a constant getelementptr
    has_unwind_label: bool = False  # whether the last label of a catchswitch is where it unwinds to

    @property
    def callee_name(self) -> str:
        """Return the name of the function that is called directly, or ""."""
        return self.callee.name if isinstance(self.callee, Global) else ""

    @property
    def ordering(self) -> str:
        """Return the ordering of an atomic operation (for cmpxchg, the one on success), or ""."""
        return min((self.flags & ORDERINGS) - {self.failure_ordering}, default=self.failure_ordering)

    def __repr__(self) -> str:
        return f"<{self.text or f'%{self.name} = {self.opcode}'}>"


# The node that `llvm.experimental.noalias.scope.decl` takes is repeated in the call's `metadata` under this
# kind, which LLVM does not have.
DECLARED_SCOPES = "scope.decl"


@dataclass(frozen=True, slots=True)
class CallSite:
    """A call that was inlined."""

    callee: str
    call: Instruction


@dataclass(eq=False, slots=True, repr=False)
class Block:
    label: str
    instructions: tuple[Instruction, ...] = ()  # phis first, the terminator last
    # These say where a block of a rewritten function came from. In a function as read, `origin` is `label`.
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


@dataclass(frozen=True, slots=True)
class SymbolProperties:
    """What functions, variables and aliases tell the linker and the code generator, apart from linkage.

    A string field is "" where the text says nothing.
    """

    dso_local: bool = False  # False also where LLVM infers it from the linkage or the visibility
    visibility: str = ""  # hidden or protected
    dll_storage: str = ""  # dllimport or dllexport
    thread_local: str = ""  # generaldynamic, localdynamic, initialexec or localexec
    unnamed_addr: str = ""  # unnamed_addr or local_unnamed_addr
    address_space: int = 0  # of a function or a variable; an alias is in that of its target
    section: str = ""
    partition: str = ""
    comdat: str | None = None  # a key of `Module.comdats`
    alignment: int = 0
    code_model: str = ""
    sanitizer_flags: frozenset[str] = frozenset()  # no_sanitize_address, sanitize_memtag, ...
    metadata: tuple[tuple[str, Metadata], ...] = ()  # without "dbg"; a kind such as "type" may repeat


@dataclass(eq=False, slots=True, repr=False)
class Function:
    name: str
    return_type: Type
    arguments: tuple[Argument, ...]
    attributes: Attributes = field(default_factory=dict)  # with the calling convention; see `attribute_names`
    linkage: str = "external"
    variadic: bool = False
    blocks: Mapping[str, Block] = field(default_factory=dict)  # in text order; empty for a declaration
    location: Location | None = None
    source_names: Mapping[Value, str] = field(default_factory=dict)  # of values and allocas, by debug info
    loop_locations: Mapping[str, Location] = field(default_factory=dict)  # latch label to !llvm.loop's start
    properties: SymbolProperties = SymbolProperties()
    personality: Value | None = None
    garbage_collector: str = ""
    prefix: Value | None = None
    prologue: Value | None = None
    is_preemptible: bool = False  # the module asks for semantic interposition, and it is not `dso_local`

    @property
    def entry(self) -> Block:
        return next(iter(self.blocks.values()))

    @property
    def size(self) -> int:
        """This is the number of its instructions."""
        return sum(len(block.instructions) for block in self.blocks.values())

    @property
    def instructions(self) -> Iterator[Instruction]:
        for block in self.blocks.values():
            yield from block.instructions

    @property
    def has_final_body(self) -> bool:
        """Say whether the body is here and the linker cannot put a different one in its place."""
        is_weak = self.linkage in ("weak", "linkonce", "extern_weak", "common")
        is_replaceable = self.is_preemptible or "loader-replaceable" in self.attributes
        return bool(self.blocks) and not is_weak and not is_replaceable

    @property
    def is_coroutine(self) -> bool:
        """Say whether it returns wherever it suspends, and goes on later with the arguments that it had."""
        return "presplitcoroutine" in self.attributes


@dataclass(eq=False, slots=True, repr=False)
class GlobalVariable:
    """A global variable. A definition has exactly one of the two initializers, and a declaration neither."""

    name: str
    value_type: Type
    constant: bool
    linkage: str
    initializer: Value | None  # the value that the program is certain to start with
    replaceable_initializer: Value | None = None  # a value that the linker or the loader may replace
    externally_initialized: bool = False
    properties: SymbolProperties = SymbolProperties()
    attributes: Attributes = field(default_factory=dict)


@dataclass(eq=False, slots=True, repr=False)
class Alias:
    """An alias, whose `target` is the aliasee, or an ifunc, whose `target` is the resolver."""

    name: str
    value_type: Type  # a function type has the kind OTHER
    target: Value
    linkage: str = "external"
    is_ifunc: bool = False
    properties: SymbolProperties = SymbolProperties()


@dataclass(eq=False, slots=True, repr=False)
class Module:
    """A module. The reader parses each entry of its mappings when that entry is first asked for.

    Threads may share a module. Nothing outside it refers to it, so it is freed when it is dropped.
    """

    file: str  # for messages
    layout: DataLayout
    triple: str
    functions: Mapping[str, Function]  # declarations too
    defined: tuple[str, ...]  # the functions that have bodies, in text order
    variables: Mapping[str, GlobalVariable]  # aliases and ifuncs are not here
    text: str  # the module as LLVM printed it; "" for one that was built or extended
    notes: tuple[str, ...] = ()  # what was rewritten so that it could be read
    aliases: Mapping[str, Alias] = field(default_factory=dict)  # ifuncs too
    types: Mapping[str, Type] = field(default_factory=dict)  # the named structs, by their `text`
    comdats: Mapping[str, str] = field(default_factory=dict)  # each with its selection kind, such as "any"
    named_metadata: Mapping[str, tuple[Metadata, ...]] = field(default_factory=dict)  # "llvm.module.flags"...
    assembly: tuple[str, ...] = ()  # the lines of `module asm`
    source_filename: str = ""
    null_is_valid: bool = False  # in some function, to which the others may hand it, or which they may inline
