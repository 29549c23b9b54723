"""Opcodes and intrinsics that steer control, or that only tell the optimiser something."""

from __future__ import annotations

from tripcount.ops.operation import NO_MEMORY, Operation, Return, each, first_operand, partials, pure

OPCODES = (
    Operation("phi", memory=NO_MEMORY, creates_poison=False),
    *each("br switch indirectbr", memory=NO_MEMORY, undefined_if_poison=(0,)),
    *each("ret resume unreachable", memory=NO_MEMORY, returns=Return.NEVER),
    *each("landingpad catchswitch", memory=NO_MEMORY),
    *each("catchpad cleanuppad catchret cleanupret"),
)

INTRINSICS = (
    Operation(
        "llvm.assume",
        value=lambda _, condition: None,
        undefined_if_poison=(0,),
        undefined_if_zero=(0,),
        memory=NO_MEMORY,
        derivative={},
    ),
    *(
        pure(name, first_operand, derivative=partials(()))
        for name in ("llvm.expect", "llvm.expect.with.probability", "llvm.ssa.copy")
    ),
    Operation("llvm.annotation", value=first_operand),
    Operation("llvm.vscale", repeatable=True, memory=NO_MEMORY, derivative={}),
    Operation("llvm.loop.decrement.reg", memory=NO_MEMORY, derivative={}),
    *each("llvm.donothing llvm.sideeffect llvm.fake.use", memory=NO_MEMORY, derivative={}),
    *each("llvm.experimental.noalias.scope.decl", memory=NO_MEMORY, derivative={}),
    *each("llvm.dbg.value llvm.dbg.declare llvm.dbg.assign llvm.dbg.label", memory=NO_MEMORY, derivative={}),
    *each("llvm.trap llvm.ubsantrap", memory=NO_MEMORY, returns=Return.NEVER),
    Operation("llvm.eh.sjlj.longjmp", returns=Return.NEVER),
    Operation("llvm.eh.sjlj.setjmp", returns=Return.TWICE),
)
