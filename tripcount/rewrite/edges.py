"""Edits to the blocks and edges of a function's text. Each keeps the phis in step with the edges."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence

from tripcount.rewrite.statements import Statement, phi
from tripcount.rewrite.text import Block, CannotEditError, FunctionText

_SCOPE_DECLARATION = "llvm.experimental.noalias.scope.decl"


def jump(target: str) -> Statement:
    return Statement(f"br label {target}")


def branch(test: str, then: str, otherwise: str) -> Statement:
    return Statement(f"br i1 {test}, label {then}, label {otherwise}")


def add_incoming(target: Block, source: str, *, like: str) -> None:
    """Give the phis of `target` an entry for `source` for each that they have for the block `like`."""
    target.phis = [
        each.with_incoming(
            [*each.incoming, *((value, source) for value, label in each.incoming if label == like)]
        )
        for each in target.phis
    ]


def remove_incoming(target: Block, sources: Collection[str]) -> None:
    target.phis = [
        each.with_incoming(e for e in each.incoming if e[1] not in sources) for each in target.phis
    ]


def rename_incoming(target: Block, old: str, new: str) -> None:
    target.phis = [each.renamed({old: new}) for each in target.phis]


def split_block(text: FunctionText, label: str, at: int, hint: str) -> Block:
    """Move the statements from `at` on to a new block, which is returned. The old one then jumps to it."""
    block = text.blocks[label]
    rest = Block(text.fresh(hint, label), block.statements[at:])
    block.statements[at:] = [jump(rest.label)]
    text.insert([rest], after=label)
    for target in dict.fromkeys(rest.terminator.labels):
        rename_incoming(text.blocks[target], label, rest.label)
    return rest


def split_predecessors(text: FunctionText, label: str, sources: Sequence[str], hint: str) -> Block:
    """Lead the edges from `sources` to `label` through a new block, which is returned."""
    target = text.blocks[label]
    if target.is_pad:
        raise CannotEditError("it starts with a landingpad")
    between = Block(text.fresh(hint, label), [jump(label)])
    phis = []
    for each in target.phis:
        moved = [entry for entry in each.incoming if entry[1] in sources]
        value = moved[0][0]
        if any(other != value for other, _ in moved):
            value = text.fresh(hint, each.result)
            between.append(phi(value, each.phi_type, moved))
        phis.append(
            each.with_incoming([*(e for e in each.incoming if e not in moved), (value, between.label)])
        )
    target.phis = phis
    for source in sources:
        text.blocks[source].terminator = text.blocks[source].terminator.renamed({label: between.label})
    text.insert([between], after=sources[-1])
    return between


def remove_unreachable(text: FunctionText) -> None:
    """Remove the code that nothing leads to, on which Enzyme's type analysis can fail.

    Before LLVM 18 numbers may have no gaps, so each numbered value or block leaves a placeholder.
    """
    reachable = text.flow.position
    dead = {label: block for label, block in text.blocks.items() if label not in reachable}
    gone = {each.result for block in dead.values() for each in block.statements}
    for label, block in list(text.blocks.items()):
        if label not in dead:
            remove_incoming(block, dead)
            kept = (s for s in block.statements if not s.is_debug_info or gone.isdisjoint(s.names))
            block.statements = list(kept)
            continue
        numbered = (each.result for each in block.statements if each.result and each.result[1:].isdigit())
        placeholders = [Statement(f"{name} = freeze i1 false") for name in numbered]
        block.statements = [*placeholders, Statement("unreachable")]
        if not placeholders and not label[1:].isdigit():
            del text.blocks[label]


def preheader(text: FunctionText, header: str) -> Block:
    """Return the one block from which the loop is entered, and which leads nowhere else. It may be new."""
    entries = text.flow.loop_at[header].entries
    terminator = text.blocks[entries[0]].terminator
    if len(entries) == 1 and terminator.opcode == "br" and len(terminator.labels) == 1:
        return text.blocks[entries[0]]
    return split_predecessors(text, header, entries, "before")


def without_alias_scopes(statements: Iterable[Statement]) -> list[Statement]:
    """Drop what says that accesses do not alias within one run of a scope, as a copy is another run."""
    return [
        each.without(["!alias.scope", "!noalias"]) for each in statements if each.callee != _SCOPE_DECLARATION
    ]


def copy_blocks(text: FunctionText, labels: Sequence[str], hint: str, after: str) -> Mapping[str, str]:
    """Copy blocks, and return the new name of each block and value.

    Nothing leads into the copy yet. Its edges to other blocks are those of the original. Uses outside still
    refer to the original, until `ssa_update.merge_copies` is called.
    """
    blocks = [text.blocks[label] for label in labels]
    defined = [*labels, *(each.result for block in blocks for each in block.statements if each.result)]
    names = {name: text.fresh(hint, name) for name in defined}
    declares_scopes = any(each.callee == _SCOPE_DECLARATION for block in blocks for each in block.statements)
    sources, copies = text.predecessors(), []
    for block in blocks:
        statements = without_alias_scopes(block.statements) if declares_scopes else block.statements
        copy = Block(names[block.label], [each.bare().renamed(names) for each in statements])
        remove_incoming(copy, [source for source in sources[block.label] if source not in names])
        copies.append(copy)
        for target in (
            text.blocks[each] for each in dict.fromkeys(block.terminator.labels) if each not in names
        ):
            target.phis = [
                each.with_incoming(
                    [
                        *each.incoming,
                        *((names.get(v, v), copy.label) for v, b in each.incoming if b == block.label),
                    ]
                )
                for each in target.phis
            ]
    text.insert(copies, after=after)
    return names
