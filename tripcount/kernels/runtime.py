"""What a process needs in order to run a kernel's analysed IR."""

from __future__ import annotations

import re

from tripcount.kernels import routines
from tripcount.kernels.internals import global_compiler_lock, nrtdynmod, registry, rtsys
from tripcount.kernels.lowered import Lowered
from tripcount.kernels.parameters import Part


def load_runtime(text: str) -> str:
    """Make Numba's C functions known to LLVM, and return the IR of the rest that the module `text` calls."""
    with global_compiler_lock:
        context = registry.cpu_target.target_context
        rtsys.initialize(context)
        return str(nrtdynmod.create_nrt_module(context)[0]) + routines.define(text)


def obstacle(lowered: Lowered) -> str | None:
    """Why the IR cannot run in another process, if it cannot."""
    if opaque := next((slot.leaf for slot in lowered.slots if slot.part is Part.OPAQUE), None):
        return f"{opaque.name} is a {opaque.type}, and only numbers, arrays and tuples of them can be passed"
    if re.search(r'^@"?numba\.dynamic\.globals', lowered.text, re.MULTILINE):
        return "the kernel holds an address in this process, of a large global array or a foreign function"
    if re.search(r'^@"?_ZN08NumbaEnv', lowered.text, re.MULTILINE) and _is_read(lowered.text):
        return "the kernel calls into the interpreter, as Numba's code for some types does"
    if missing := re.search(r'^declare [^@\n]*@"?_ZN[^(]*', lowered.text, re.MULTILINE):
        return f"the kernel calls compiled code that has no IR here: {missing[0].partition('@')[2][:60]}"
    return None


def _is_read(text: str) -> bool:
    """The functions that unpack the arguments of an exception read the environment too, but never run."""
    bodies = (
        body for body in text.split("\ndefine ")[1:] if "__excinfo_unwrap_args" not in body.partition("\n")[0]
    )
    return any("_ZN08NumbaEnv" in body for body in bodies)
