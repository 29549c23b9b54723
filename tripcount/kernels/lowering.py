"""Numba's lowering of the user's functions, with line numbers and marks added."""

# mypy: disable-error-code="attr-defined"
# Numba's stubs lack most of its types.

from __future__ import annotations

import itertools
import operator
from contextlib import nullcontext
from functools import cached_property
from typing import Any

from llvmlite import ir as llvm

from tripcount.kernels import marks
from tripcount.kernels.arrays import indexing
from tripcount.kernels.arrays.origins import Origins
from tripcount.kernels.arrays.table import rule_for
from tripcount.kernels.error_model import numpy_errors
from tripcount.kernels.internals import cgutils, debuginfo, lowering, types
from tripcount.kernels.parallel import IS_PARALLEL, parallel_loops
from tripcount.kernels.source_loops import find_loops, is_users

WHILE_TESTS = "tripcount.while_tests"  # in the compiler's metadata
_numbers = itertools.count()


class LineTable(debuginfo.DummyDIBuilder):  # type: ignore[misc]
    """Debug info with nothing but lines. Numba's own has one file for a function, and changes its code."""

    def __init__(self, module: Any, file: str) -> None:
        self._module, self._own_file = module, file
        self.file = file
        self._scope: Any = None

    def _node(self, kind: str, **fields: object) -> Any:
        return self._module.add_debug_info(
            kind, fields, is_distinct=kind in ("DICompileUnit", "DISubprogram")
        )

    def _file(self, name: str) -> Any:
        return self._node("DIFile", filename=name, directory="")

    def mark_subprogram(self, function: Any, qualname: str, argnames: Any, argtypes: Any, line: int) -> None:
        file, word = self._file(self._own_file), llvm.IntType(32)
        unit = self._node(
            "DICompileUnit",
            language=llvm.DIToken("DW_LANG_Python"),
            file=file,
            emissionKind=llvm.DIToken("LineTablesOnly"),
        )
        self._module.add_named_metadata("llvm.dbg.cu", unit)
        if self._scope is None:  # a generator is lowered as several functions
            self._module.add_named_metadata("llvm.module.flags", [word(2), "Debug Info Version", word(3)])
        type = self._node("DISubroutineType", types=self._module.add_metadata([]))
        self._scope = self._node("DISubprogram", name=qualname, file=file, line=line, type=type, unit=unit)
        function.set_metadata("dbg", self._scope)

    def mark_location(self, builder: Any, line: int) -> None:
        """Code that Numba inlines from its own library or templates stays on the user's line."""
        is_borrowed = self.file != self._own_file and (self.file == "<string>" or not is_users(self.file))
        if self._scope is None or (builder.debug_metadata and is_borrowed):
            return
        scope = self._scope
        if self.file != self._own_file and not is_borrowed:
            scope = self._node("DILexicalBlockFile", scope=scope, file=self._file(self.file), discriminator=0)
        builder.debug_metadata = self._node("DILocation", line=max(line or 0, 0), scope=scope)

    def name_value(self, builder: Any, value: Any, name: str) -> None:
        """So that a symbol or a cache entry for the value is called by the user's variable."""
        if builder.debug_metadata is None or self.file != self._own_file:
            return
        type_ = llvm.FunctionType(llvm.VoidType(), [llvm.MetaDataType()] * 3)
        record = cgutils.get_or_insert_function(self._module, type_, "llvm.dbg.value")
        variable = self._node("DILocalVariable", name=name, scope=self._scope)
        builder.call(record, [value, variable, self._node("DIExpression")])


class MarkingLower(lowering.Lower):  # type: ignore[misc]
    context: Any

    def init(self) -> None:
        super().init()
        self.debuginfo = LineTable(self.module, self.func_ir.loc.filename)
        self._variables = frozenset(self.func_ir.func_id.code.co_varnames)
        self._marks: dict[Any, list[tuple[str, int]]] = {}
        blocks = self.func_ir.blocks
        loops = parallel_loops(blocks) if self.metadata.get(IS_PARALLEL) else {}
        self._parallel = {blocks[label] for loop in loops for label in loop.body}
        if any(self._sees_layout(each) for block in blocks.values() for each in block.find_exprs()):
            self.library.reads_strides = True
        if self.generator_info is not None:
            return  # each yield cuts its loops open, so the IR has no cycle that stands for one
        for found in find_loops(blocks, self.metadata.get(WHILE_TESTS, ())):
            number = next(_numbers)
            self.library.loops[number] = marks.SourceLoop(found.file, found.line, self.fndesc.qualname)
            self._marks.setdefault(blocks[found.header], []).insert(0, ("header", number))
            if found.body is not None:
                self._marks.setdefault(blocks[found.body], []).append(("body", number))

    def _sees_layout(self, expression: Any) -> bool:
        if expression.op == "binop" and expression.fn in (operator.is_, operator.is_not):
            operands = (self.fndesc.typemap[each.name] for each in expression.list_vars())
            return all(isinstance(getattr(each, "type", each), types.Array) for each in operands)
        return expression.op == "getattr" and expression.attr in ("strides", "flags", "ctypes")

    def _compute_def_location(self) -> Any:
        return self.func_ir.loc

    def lower_block(self, block: Any) -> None:
        own = self.context
        with numpy_errors(own) if block in self._parallel else nullcontext(own) as self.context:
            super().lower_block(block)
        self.context = own

    def pre_block(self, block: Any) -> None:
        super().pre_block(block)
        for kind, number in self._marks.get(block, ()):
            marks.plant(self.builder, kind, number)

    def loadvar(self, name: str) -> Any:
        """An integer that typing has shown to be constant is one, so that rules can see an exponent."""
        if isinstance(type_ := self.typeof(name), types.IntegerLiteral):
            return self.context.get_constant(type_.literal_type, type_.literal_value)
        return super().loadvar(name)

    def lower_binop(self, resty: Any, expr: Any, op: Any) -> Any:
        """Numba's way would compile its own version of an operator that a rule replaces."""
        signature = self.fndesc.calltypes[expr]
        if (rule := rule_for(op, signature)) is None:
            return super().lower_binop(resty, expr, op)
        values = list(map(self._cast_var, (expr.lhs, expr.rhs), signature.args))
        result = rule.lower(self.context, self.builder, signature, values)
        return self.context.cast(self.builder, result, signature.return_type, resty)

    def lower_getitem(self, resty: Any, expr: Any, value: Any, index: Any, signature: Any) -> Any:
        if not indexing.can_get(*signature.args):
            return super().lower_getitem(resty, expr, value, index, signature)
        values = list(map(self._cast_var, (value, index), signature.args))
        view = indexing.get(self.context, self.builder, signature, values, self._origins.windows(index))
        return self.context.cast(self.builder, view, signature.return_type, resty)

    def lower_setitem(self, target_var: Any, index_var: Any, value_var: Any, signature: Any) -> Any:
        variables, origins = (target_var, index_var, value_var), self._origins
        if not indexing.can_set(*signature.args):
            return super().lower_setitem(*variables, signature)
        if origins.is_written_back(*variables):
            return None
        values = list(map(self._cast_var, variables, signature.args))
        windows, may_overlap = origins.windows(index_var), origins.may_overlap(target_var, value_var)
        return indexing.assign(self.context, self.builder, signature, values, windows, may_overlap)

    @cached_property
    def _origins(self) -> Origins:
        return Origins(self.func_ir, self.fndesc.typemap)

    def storevar(self, value: Any, name: str, argidx: int | None = None) -> None:
        super().storevar(value, name, argidx)
        written = name.partition(".")[0]  # Numba numbers the versions of a variable
        is_number = isinstance(self.typeof(name), types.Integer | types.Float)
        if is_number and isinstance(value, llvm.Instruction) and written in self._variables:
            self.debuginfo.name_value(self.builder, value, written)

    def lower_inst(self, inst: Any) -> None:
        self.debuginfo.file = inst.loc.filename
        super().lower_inst(inst)
