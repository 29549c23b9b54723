"""Programs as trees over mutable variables. Any such tree lowers to valid IR, so trees shrink freely."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Expr:
    """`op` is "const", "var", "global", an opcode, a predicate of icmp, an intrinsic or "call"."""

    op: str
    type: str
    operands: tuple[Expr, ...] = ()
    name: str = ""  # a constant's digits, a variable, a callee, or the element type of an address
    flags: tuple[str, ...] = ()

    @property
    def bits(self) -> int:
        return 64 if self.type == "ptr" else int(self.type[1:])


@dataclass(frozen=True, slots=True)
class Assign:
    """To a variable, or to the place that a load reads."""

    place: Expr
    value: Expr


@dataclass(frozen=True, slots=True)
class Assume:
    condition: Expr


@dataclass(frozen=True, slots=True)
class Fill:
    """`memset` if `source` is a byte, and `memmove` if it is a pointer."""

    target: Expr
    source: Expr
    size: Expr


@dataclass(frozen=True, slots=True)
class If:
    condition: Expr
    then: Body
    otherwise: Body = ()


@dataclass(frozen=True, slots=True)
class Switch:
    """Arm k is for `keys[k]`. Other values skip the statement."""

    value: Expr
    keys: tuple[int, ...]
    arms: tuple[Body, ...]


@dataclass(frozen=True, slots=True)
class Repeat:
    """Runs its body until something jumps out. With `side_door` it may be entered at `rest`: irreducibly."""

    label: str
    body: Body
    rest: Body = ()
    side_door: Expr | None = None


@dataclass(frozen=True, slots=True)
class Jump:
    """To "LABEL" for the next pass, "LABEL.end" to leave, "done", "abort", "error" or "undefined"."""

    target: str


Statement = Assign | Assume | Fill | If | Switch | Repeat | Jump
Body = tuple[Statement, ...]


@dataclass(frozen=True, slots=True)
class Routine:
    """Returns the last value of `result`, or -1 after a jump to "error"."""

    name: str
    parameters: tuple[Expr, ...]  # variables, whose flags are their attributes
    body: Body
    result: Expr
    style: tuple[str, ...] = ()  # "allocas", "lcssa", "shared-return"


@dataclass(frozen=True, slots=True)
class Options:
    """As `tripcount.analyze` takes them. An assumption compares two arguments, or one with a number."""

    success: int | None = None
    ignore_exits: tuple[str, ...] = ()
    assume: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Program:
    routines: tuple[Routine, ...]  # callees first; the last is the one that is analysed
    options: Options


def const(value: int, type: str) -> Expr:
    half = 1 << int(type[1:]) - 1
    return Expr("const", type, name=str((value + half) % (2 * half) - half))


def var(name: str, type: str) -> Expr:
    return Expr("var", type, name=name)


def op(name: str, left: Expr, right: Expr | int, flags: tuple[str, ...] = ()) -> Expr:
    """A binary instruction or intrinsic."""
    return Expr(name, left.type, (left, _like(left, right)), flags=flags)


def test(predicate: str, left: Expr, right: Expr | int, flags: tuple[str, ...] = ()) -> Expr:
    """A comparison, or whether an operation such as "sadd.overflows" does."""
    return Expr(predicate, "i1", (left, _like(left, right)), flags=flags)


def select(condition: Expr, then: Expr, otherwise: Expr | int) -> Expr:
    return Expr("select", then.type, (condition, then, _like(then, otherwise)))


def resize(value: Expr, type: str, widen: str = "sext") -> Expr:
    if value.type == type:
        return value
    return Expr(widen if int(type[1:]) > value.bits else "trunc", type, (value,))


def address(base: Expr, index: Expr, element: str, flags: tuple[str, ...] = ()) -> Expr:
    return Expr("getelementptr", "ptr", (base, index), element, flags)


def load(pointer: Expr, type: str) -> Expr:
    return Expr("load", type, (pointer,))


def _like(model: Expr, value: Expr | int) -> Expr:
    return const(value, model.type) if isinstance(value, int) else value
