"""Imports between the layers point one way, and heavy libraries stay behind their borders."""

import ast
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "tripcount"
# Each may import those before it.
LAYERS = [
    "version",
    "errors",
    "arith",
    "ir",
    "ops",
    "cfg",
    "memory",
    "ssa",
    "scev",
    "counts",
    "symbolic",
    "cache",
    "report",
    "api",
    "kernels",
    "verify",
    "views",
    "cli",
]
BORDERS = {
    "llvmlite": {"ir", "kernels", "verify"},
    "numba": {"kernels"},
    "sympy": {"symbolic"},
    "click": {"cli"},
}
# A report's methods hand it to these later layers, importing them only when called.
HANDED_ON = {("report", "verify"), ("report", "views")}
FILES = sorted(
    path for path in PACKAGE.rglob("*.py") if path.parent != PACKAGE or not path.stem.startswith("__")
)


def imports(path):
    """Yield (module, whether importing this file imports it)."""
    tree = ast.parse(path.read_text())
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            names = (
                [f"tripcount.{alias.name}" for alias in node.names]
                if node.module == "tripcount"
                else [node.module]
            )
            yield from ((name, node in tree.body) for name in names)
        elif isinstance(node, ast.Import):
            yield from ((alias.name, node in tree.body) for alias in node.names)


@pytest.mark.parametrize("path", FILES, ids=lambda path: str(path.relative_to(PACKAGE)))
def test_imports_point_one_way(path):
    layer = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
    for module, at_once in imports(path):
        top, *rest = module.split(".")
        assert layer in BORDERS.get(top, LAYERS), f"{layer} imports {top}"
        if top == "tripcount" and (at_once or (layer, rest[0]) not in HANDED_ON):
            assert LAYERS.index(rest[0]) <= LAYERS.index(layer), f"{layer} imports {module}"
