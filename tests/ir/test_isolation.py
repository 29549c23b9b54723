"""A module can be shared between threads and leaves nothing behind, and the package has no import cycle."""

import ast
import gc
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from graphlib import TopologicalSorter
from pathlib import Path

import tripcount.ir
from tests.ir.helper import sample
from tripcount.ir.demangle import demangle
from tripcount.ir.reader import read
from tripcount.ir.writer import write

TABLE = f"@table.long = constant [2000 x i32] [{', '.join(f'i32 {n}' for n in range(2000))}], align 16\n"
CHAIN = "".join(f"!{n} = !{{!{n + 1}}}\n" for n in range(100, 600)) + "!600 = !{}\n"
USERS = "".join(f"define void @user{n}() {{\n  ret void, !k !100\n}}\n" for n in range(8))


def test_threads_see_the_same_whole_objects():
    def use(module, barrier, number):
        barrier.wait()
        node, length = module.functions[f"user{number}"].entry.terminator.metadata["k"], 0
        while node.operands:
            node, length = node.operands[0], length + 1
        initializer = module.variables["table.long"].initializer
        return length, id(initializer), *map(id, module.functions.values()), write(module)

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        for _ in range(3):
            module, barrier = read(sample("everything.ll") + TABLE + USERS + CHAIN), threading.Barrier(8)
            with ThreadPoolExecutor(8) as pool:
                (result,) = set(pool.map(use, [module] * 8, [barrier] * 8, range(8)))
            assert result[0] == 500
    finally:
        sys.setswitchinterval(interval)


def test_a_dropped_module_is_freed_without_the_cycle_collector():
    gc.disable()
    try:
        module = read(sample("everything.ll") + TABLE)
        write(module)
        layout = weakref.ref(module.layout)  # which every table of the reader leads to
        del module
        assert layout() is None
    finally:
        gc.enable()


def global_sizes():
    sizes = {}
    for name, module in list(sys.modules.items()):
        for key, value in vars(module).items() if name.startswith("tripcount.ir.") else ():
            if hasattr(value, "cache_info"):
                sizes[name, key] = value.cache_info().currsize
            elif isinstance(value, dict | list | set) and not key.startswith("__"):
                sizes[name, key] = len(value)
    return sizes


def test_no_global_table_grows():
    before = global_sizes()
    module = read(
        'define void @_Z6unseenv(i77 %x, half %h) "unseen" {\n  fneg ninf afn arcp half %h\n  ret void\n}'
    )
    write(module)
    assert demangle(module.defined[0]) == "unseen"
    assert global_sizes() == before


def test_there_is_no_import_cycle():
    graph = {}
    for path in Path(tripcount.ir.__file__).parent.glob("*.py"):
        graph[path.stem] = imported = set()
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                names = [prefix + alias.name for alias in node.names]
                imported |= {name.split(".")[2] for name in names if name.startswith("tripcount.ir.")}
    order = list(TopologicalSorter(graph).static_order())  # which raises CycleError
    assert order.index("layout") < order.index("model") < order.index("writer")
