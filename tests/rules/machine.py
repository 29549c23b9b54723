"""What LLVM's integer operations give, in plain Python.

A value is its bits as an unsigned number. None is poison or undefined behaviour.
"""

import operator

RING = {"add": operator.add, "sub": operator.sub, "mul": operator.mul}


def read(value, width, signed):
    return value - (1 << width) if signed and value >> width - 1 else value


def fits(number, width, signed):
    return read(number % (1 << width), width, signed) == number


def _flagged(width, flags, exact):
    """`exact(signed)` is the true result in one reading."""
    wraps = any(flag in flags and not fits(exact(s), width, s) for flag, s in (("nsw", True), ("nuw", False)))
    return None if wraps else exact(False) % (1 << width)


def ring(opcode, width, a, b, flags):
    return _flagged(width, flags, lambda s: RING[opcode](read(a, width, s), read(b, width, s)))


def divide(opcode, width, a, b, flags):
    signed = opcode[0] == "s"
    a, b = read(a, width, signed), read(b, width, signed)
    if b == 0:
        return None
    quotient = abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)
    if not fits(quotient, width, signed) or ("exact" in flags and quotient * b != a):
        return None
    return (quotient if opcode.endswith("div") else a - quotient * b) % (1 << width)


def shift(opcode, width, a, b, flags):
    if b >= width or ("exact" in flags and a % (1 << b)):
        return None
    if opcode == "shl":
        return _flagged(width, flags, lambda s: read(a, width, s) << b)
    return (read(a, width, opcode == "ashr") >> b) % (1 << width)


def bitwise(opcode, width, a, b, flags):
    return None if "disjoint" in flags and a & b else {"and": a & b, "or": a | b, "xor": a ^ b}[opcode]


def compare(predicate, width, a, b, flags):
    if "samesign" in flags and (a ^ b) >> width - 1:
        return None
    signed = predicate[0] == "s"
    return int(getattr(operator, predicate[-2:])(read(a, width, signed), read(b, width, signed)))


def resize(opcode, width, a, target, flags):
    if "nneg" in flags and a >> width - 1:
        return None
    if opcode == "trunc":
        return _flagged(target, flags, lambda s: read(a, width, s))
    return read(a, width, opcode == "sext") % (1 << target)


def extreme(name, width, a, b):
    return (max if name.endswith("max") else min)(a, b, key=lambda v: read(v, width, name[0] == "s"))


def overflows(opcode, signed, width, a, b):
    return int(not fits(RING[opcode](read(a, width, signed), read(b, width, signed)), width, signed))


def saturate(opcode, signed, width, a, b):
    exact = RING[opcode](read(a, width, signed), read(b, width, signed))
    while not fits(exact, width, signed):
        exact += -1 if exact > 0 else 1
    return exact % (1 << width)


def absolute(width, a, least_is_poison):
    return None if least_is_poison and a == 1 << width - 1 else abs(read(a, width, True))


def leading_zeros(width, a):
    return width - a.bit_length()


def trailing_zeros(width, a):
    return next((place for place in range(width) if a >> place & 1), width)
