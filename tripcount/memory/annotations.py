"""This module reads what metadata says about two accesses: their TBAA types and their alias scopes."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import cached_property

from tripcount.cfg.flow import Flow
from tripcount.ir.model import Instruction, Integer, Metadata

_DEPTH = 64  # of a tree of types
_FLANG_ROOT = "Flang function root "
_VERSIONED_LOOP = "LVerDomain"


@dataclass(frozen=True, eq=False, slots=True)
class Tag:
    """An access of a `scalar` that lies `offset` bytes into an `outer`."""

    outer: Metadata
    scalar: Metadata
    offset: int
    immutable: bool
    generalisations: tuple[Metadata, ...]  # the scalar, then each more general one
    path: tuple[tuple[Metadata, int], ...]  # the `_descent` from `outer`

    @property
    def root(self) -> Metadata | None:
        return self.generalisations[-1] if len(self.generalisations) < _DEPTH else None


class Annotations:
    def __init__(self, flow: Flow) -> None:
        self._flow = flow
        self._tags: dict[Metadata, Tag | None] = {}
        self._differ: dict[tuple[Tag, Tag], bool] = {}

    def tag(self, access: Instruction) -> Tag | None:
        """Return the TBAA tag of a load or store. A copy moves bytes of every type, so it has none."""
        node = access.metadata.get("tbaa") if access.opcode in ("load", "store") else None
        if node is not None and node not in self._tags:
            self._tags[node] = _read_tag(node)
        return None if node is None else self._tags[node]

    def key(self, load: Instruction) -> Hashable:
        """Return a key that is equal for loads annotated alike, or None if position matters too."""
        if "noalias" in load.metadata or "alias.scope" in load.metadata:
            return None
        return self.tag(load), "invariant.load" in load.metadata

    def is_immutable(self, load: Instruction) -> bool:
        tag = self.tag(load)
        return "invariant.load" in load.metadata or (tag is not None and tag.immutable)

    def types_differ(self, a: Instruction, b: Instruction) -> bool:
        return self.tags_differ(self.tag(a), self.tag(b))

    def tags_differ(self, first: Tag | None, second: Tag | None) -> bool:
        """Say whether TBAA rules out an overlap, which needs one type to be part of the other at that offset.

        Every scalar is a part of `char`, in this sense, so a `char` access meets everything.
        """
        if first is None or second is None:
            return False
        if (differ := self._differ.get((first, second))) is None:
            root = first.root
            is_comparable = root is not None and root is second.root and self._holds_here(root)
            differ = is_comparable and not _may_be_within(first, second) and not _may_be_within(second, first)
            self._differ[first, second] = differ
        return differ

    def _holds_here(self, root: Metadata) -> bool:
        """Say whether the TBAA tree `root` applies.

        Flang's trees are for one call, so inlining voids them.
        """
        name = root.operands[0] if root.operands else None
        return (
            not isinstance(name, str)
            or not name.startswith(_FLANG_ROOT)
            or name == _FLANG_ROOT + self._flow.function.name
        )

    def scopes_differ(self, a: Instruction, b: Instruction) -> bool:
        return self._excludes(a, b) or self._excludes(b, a)

    def _excludes(self, a: Instruction, b: Instruction) -> bool:
        """Say whether, in some domain, `a` keeps out of every scope that `b` is in."""
        if "noalias" not in a.metadata or "alias.scope" not in b.metadata:
            return False
        avoided = set(_nodes(a.metadata["noalias"])) - self._repeated
        by_domain: defaultdict[Metadata, list[Metadata]] = defaultdict(list)
        for scope in _nodes(b.metadata["alias.scope"]):
            if isinstance(domain := scope.operands[1] if scope.operands[1:] else None, Metadata):
                by_domain[domain].append(scope)
        return any(
            avoided.issuperset(scopes) and (_VERSIONED_LOOP not in domain.operands or self._one_visit(a, b))
            for domain, scopes in by_domain.items()
        )

    def _one_visit(self, a: Instruction, b: Instruction) -> bool:
        """Say whether `a` and `b` share a loop that is entered once.

        The vectoriser's scopes last one visit.
        """
        loop = self._flow.loop_of.get(a.block or "")
        if loop is None or loop is not self._flow.loop_of.get(b.block or ""):
            return False
        return loop.depth == 1 and loop.header not in self._flow.in_irreducible

    @cached_property
    def _repeated(self) -> frozenset[Metadata]:
        """These scopes can begin more than once in a call, and are about other accesses each time."""
        beginnings: Counter[Metadata] = Counter()
        for call in self._flow.function.instructions:
            if call.callee_name == "llvm.experimental.noalias.scope.decl":
                for scope in _nodes(call.metadata["scope.decl"]):
                    beginnings[scope] += 2 if self._flow.in_cycle(call.block or "") else 1
        return frozenset(scope for scope, times in beginnings.items() if times > 1)


def _nodes(node: Metadata) -> Iterator[Metadata]:
    return (operand for operand in node.operands if isinstance(operand, Metadata))


def _read_tag(node: Metadata) -> Tag | None:
    match node.operands:
        case (Metadata() as outer, Metadata(operands=(str(), *_)) as scalar, Integer(value=offset), *rest):
            immutable = any(isinstance(flag, Integer) and flag.value for flag in rest)
            general = tuple(type for type, _ in _descent(scalar, 0))
            return Tag(outer, scalar, offset, immutable, general, tuple(_descent(outer, offset)))
    return None


def _descent(type: Metadata, offset: int) -> Iterator[tuple[Metadata, int]]:
    """Yield `type`, its field at `offset`, and so on. After a scalar come the more general scalars."""
    for _ in range(_DEPTH):
        yield type, offset
        starts = [start.value if isinstance(start, Integer) else 0 for start in type.operands[2::2]] or [0]
        fields = [
            (start, field)
            for start, field in zip(starts, type.operands[1::2], strict=False)
            if start <= offset
        ]
        if not fields or not isinstance(field := fields[-1][1], Metadata) or field is type:
            return
        type, offset = field, offset - fields[-1][0]


def _may_be_within(whole: Tag, part: Tag) -> bool:
    if whole.scalar is not part.scalar and whole.scalar in part.generalisations:
        return True
    for type, offset in whole.path:
        if type is part.outer:
            return offset == part.offset or part.outer is part.scalar
    return len(whole.path) == _DEPTH
