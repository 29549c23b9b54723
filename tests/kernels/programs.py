"""Random nests of `while` and `for` that end, as source text."""

import random

TESTS = ("{i} < n", "{i} < n and {i} < m", "{i} < n or {i} < m", "0 <= {i} < n", "not {i} >= m", "True")
CONDITIONS = ("{i} == m", "{i} % 2", "{i} > 2 and n > 3", "total > 9")


def program(seed):
    lines = ["def kernel(n, m):", "    total = i1 = i2 = i3 = 0"]
    _loop(random.Random(seed), lines, 1)
    return "\n".join([*lines, "    return total", ""])


def _loop(rng, lines, depth):
    pad, i = "    " * depth, f"i{depth}"
    test = rng.choice(TESTS).format(i=i)
    if is_for := rng.random() < 0.25:
        lines.append(f"{pad}for {i} in range({rng.choice('nm')}):")
    else:
        lines.append(f"{pad}while {test}:")
    if depth < 3 and rng.random() < 0.3:
        _loop(rng, lines, depth + 1)
    if is_for:
        lines.append(f"{pad}    total += 1")
    else:
        lines.append(f"{pad}    {i} += 1")
        if test == "True":
            lines += [f"{pad}    if {i} > n:", f"{pad}        break"]
    for _ in range(rng.randrange(3)):
        _statement(rng, lines, depth)
    if rng.random() < 0.15:
        lines.append(f"{pad}    continue")
    if rng.random() < 0.2:
        lines += [f"{pad}else:", f"{pad}    total += 3"]
    if rng.random() < 0.7:
        lines.append(f"{pad}{i} = 0")


def _statement(rng, lines, depth):
    pad, choice = "    " * (depth + 1), rng.random()
    if choice < 0.5:
        action = rng.choice(("continue", "continue", "break", "return total", "total += 2"))
        lines += [f"{pad}if {rng.choice(CONDITIONS).format(i=f'i{depth}')}:", f"{pad}    {action}"]
    elif choice < 0.75 and depth < 3:
        _loop(rng, lines, depth + 1)
    else:
        lines += [f"{pad}total += 1"] * rng.choice((1, 1, 1, 1, 60))  # a long body needs a long jump
