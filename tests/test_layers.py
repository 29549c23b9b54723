"""Imports between the layers point one way, and heavy libraries stay behind their borders."""

import ast
from pathlib import Path

import networkx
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
    "summaries",
    "rewrite",
    "cache",
    "gradients",
    "report",
    "kernels",
    "verify",
    "views",
    "api",
    "cli",
]
BORDERS = {
    "llvmlite": {"ir", "kernels", "verify"},
    "numba": {"kernels"},
    "sympy": {"symbolic"},
    "click": {"cli"},
}
FILES = sorted(
    path for path in PACKAGE.rglob("*.py") if path.parent != PACKAGE or not path.stem.startswith("__")
)


def module_name(path):
    return ".".join(("tripcount", *path.relative_to(PACKAGE).with_suffix("").parts)).removesuffix(".__init__")


MODULES = {module_name(path): path for path in PACKAGE.rglob("*.py")}


def imports(source):
    """Every module that the text imports, inside functions and for type checking too."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ImportFrom):
            assert node.level == 0, "a relative import"
            for alias in node.names:
                yield inner if (inner := f"{node.module}.{alias.name}") in MODULES else node.module
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


@pytest.mark.parametrize("path", FILES, ids=lambda path: str(path.relative_to(PACKAGE)))
def test_imports_point_one_way(path):
    layer = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
    for module in imports(path.read_text()):
        top, *rest = module.split(".")
        assert layer in BORDERS.get(top, LAYERS), f"{layer} imports {top}"
        if top == "tripcount":
            assert LAYERS.index(rest[0]) <= LAYERS.index(layer), f"{layer} imports {module}"


def test_one_module_imports_numba_s_internals():
    public = {"numba", "numba.extending"}
    inside = {
        name
        for name, path in MODULES.items()
        for module in imports(path.read_text())
        if module.startswith("numba") and module not in public
    }
    assert inside == {"tripcount.kernels.internals"}


def cycles(sources):
    graph = networkx.DiGraph((name, other) for name, source in sources.items() for other in imports(source))
    return [sorted(part) for part in networkx.strongly_connected_components(graph) if len(part) > 1]


def test_no_modules_import_each_other():
    assert cycles({name: path.read_text() for name, path in MODULES.items()}) == []


def test_a_cycle_through_a_lazy_import_is_seen():
    assert cycles({"a": "import b", "b": "def f():\n    from a import g"}) == [["a", "b"]]
