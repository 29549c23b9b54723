"""Arguments and memory to run a function on: mostly small numbers, and some at the edges of their types."""

from __future__ import annotations

import random
from dataclasses import dataclass

from reference.memory import Memory
from tripcount.ir.model import Bytes, Function, Module, TypeKind
from tripcount.ops.values import signed

_BUFFER = 320


@dataclass(frozen=True)
class Inputs:
    arguments: tuple[int, ...]
    memory: Memory
    globals: dict[str, int]
    description: str


def draw(module: Module, function: Function, rng: random.Random) -> Inputs:
    memory, item = Memory(module.layout), rng.choice([1, 2, 4, 8, *[_usual_size(module, function)] * 12])

    def data(size: int) -> bytes:
        return b"".join(rng.randrange(10).to_bytes(item, "little") for _ in range(size // item))

    globals = {}
    for name, variable in module.variables.items():
        fixed = variable.initializer if variable.constant else None
        content = (
            fixed.data
            if isinstance(fixed, Bytes)
            else data(module.layout.alloc_size(variable.value_type) or 0)
        )
        globals[name] = memory.allocate(content, variable.constant)
    shared = memory.allocate(data(_BUFFER))
    if "link" in globals:
        memory.write(globals["link"], (shared + rng.choice((0, 0, 1, 2, 8)) * item).to_bytes(8, "little"))
    arguments: list[int] = []
    words = []
    for formal in function.arguments:
        if formal.type.kind is not TypeKind.POINTER:
            arguments.append(_integer(formal.type.bits, arguments, rng))
            words.append(f"{formal.name}={signed(arguments[-1], formal.type.bits)}")
            continue
        if "noalias" in formal.attributes or rng.random() < 0.3:
            home, start = "own", memory.allocate(data(_BUFFER))
        else:
            home, start = (
                ("@g", globals["g"]) if "g" in globals and rng.random() < 0.2 else ("shared", shared)
            )
        offset = rng.choice((0, 0, 0, 1, 2, 3, 5, 8, 12)) * rng.choice((item, item, item, 1))
        arguments.append(start + offset)
        words.append(f"{formal.name}={start + offset:#x} ({home}+{offset})")
    return Inputs(tuple(arguments), memory, globals, " ".join(words))


def _usual_size(module: Module, function: Function) -> int:
    types = (argument.type for argument in function.arguments if argument.type.kind is TypeKind.INTEGER)
    return next(map(module.layout.alloc_size, types), None) or 1


def _integer(bits: int, earlier: list[int], rng: random.Random) -> int:
    chance = rng.random()
    if chance < 0.55:
        value = rng.randrange(14)
    elif chance < 0.68:
        value = rng.randint(-8, 40)
    elif chance < 0.82:
        value = rng.choice((0, 1 << bits - 1)) + rng.randint(-6, 5)
    elif chance < 0.9 and earlier:
        value = rng.choice(earlier) + rng.randint(-9, 9)
    else:
        value = rng.getrandbits(bits)
    return value % (1 << bits)
