"""What clang's type-based alias metadata says that the source loads or stores."""

from __future__ import annotations

import re

from tripcount.ir.model import Instruction, Metadata

# The names that it gives to scalars. A mangled name is an enumeration's.
_FLOAT = re.compile(r"float|double|long double|_Float\d+|__float128|__bf16|__fp16|half")
_INTEGER = re.compile(r"_Bool|bool|short|int|long|long long|__int128")
_NOT_FLOAT = re.compile(rf"{_INTEGER.pattern}|.* pointer|p\d+ .*|_ZTS.*")


def tag_name(tag: Metadata | None) -> str:
    """A tag still says `double` when an optimiser has made the access an integer's."""
    accessed = tag.operands[1] if tag is not None and len(tag.operands) > 1 else None
    name = accessed.operands[0] if isinstance(accessed, Metadata) and accessed.operands else None
    return name if isinstance(name, str) else ""


def is_tagged_integer(access: Instruction) -> bool:
    """Say whether the source loads or stores through an integer type, and not as bytes or in a union."""
    return bool(_INTEGER.fullmatch(tag_name(access.metadata.get("tbaa"))))


def is_tagged_other_than_float(access: Instruction) -> bool:
    """Do as `is_tagged_integer`, with pointers and enumerations too."""
    return bool(_NOT_FLOAT.fullmatch(tag_name(access.metadata.get("tbaa"))))


def is_tagged_float(access: Instruction) -> bool:
    return bool(_FLOAT.fullmatch(tag_name(access.metadata.get("tbaa"))))
