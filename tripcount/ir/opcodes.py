"""This module lists the opcodes of LLVM 22 and the keywords that qualify them."""

BINARY = frozenset(
    {"add", "sub", "mul", "udiv", "sdiv", "urem", "srem", "shl", "lshr", "ashr", "and", "or", "xor"}
    | {"fadd", "fsub", "fmul", "fdiv", "frem"}
)
CASTS = frozenset(
    {"trunc", "zext", "sext", "fptrunc", "fpext", "fptoui", "fptosi", "uitofp", "sitofp"}
    | {"ptrtoint", "ptrtoaddr", "inttoptr", "bitcast", "addrspacecast"}
)
CALLS = frozenset({"call", "invoke", "callbr"})
TERMINATORS = frozenset(
    {"ret", "br", "switch", "indirectbr", "invoke", "callbr", "resume", "unreachable"}
    | {"catchswitch", "catchret", "cleanupret"}
)
OPCODES = (
    (BINARY | CASTS | CALLS | TERMINATORS)
    | {"fneg", "freeze", "icmp", "fcmp", "select", "phi", "va_arg", "landingpad", "catchpad", "cleanuppad"}
    | {"alloca", "load", "store", "getelementptr", "fence", "cmpxchg", "atomicrmw"}
    | {"extractelement", "insertelement", "shufflevector", "extractvalue", "insertvalue"}
)

TAIL_MARKERS = frozenset({"tail", "musttail", "notail"})
ASSEMBLY_FLAGS = ("sideeffect", "alignstack", "inteldialect", "unwind")  # in the order of the syntax
ORDERINGS = frozenset({"unordered", "monotonic", "acquire", "release", "acq_rel", "seq_cst"})
# These follow the opcode. Where an instruction has several, LLVM's parser takes them in this order.
ORDERED_FLAGS = (
    *("inbounds", "nusw", "nuw", "nsw", "exact", "disjoint", "nneg", "samesign"),
    *("fast", "reassoc", "nnan", "ninf", "nsz", "arcp", "contract", "afn"),
    *("atomic", "weak", "volatile", "inalloca", "swifterror"),
)
FLAGS = frozenset(ORDERED_FLAGS)
