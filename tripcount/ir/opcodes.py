"""The words that begin and qualify instructions."""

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
ORDERINGS = frozenset({"unordered", "monotonic", "acquire", "release", "acq_rel", "seq_cst"})
FLAGS = frozenset(
    {"nsw", "nuw", "nusw", "exact", "disjoint", "nneg", "samesign", "inbounds"}
    | {"fast", "nnan", "ninf", "nsz", "arcp", "contract", "afn", "reassoc"}
    | {"volatile", "atomic", "weak", "inalloca", "swifterror"}
)
