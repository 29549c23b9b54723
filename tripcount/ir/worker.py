"""This is the program that runs LLVM's parser, verifier and printer for `tripcount.ir.llvm`.

It is run as a script, and imports nothing from the package, so that it starts quickly. It exchanges
these messages on its standard input and output, where MARK is its first argument:

    greeting   a reply whose outcome is "ready"
    request    "KIND SIZE\\n", where KIND is "text", "incomplete" or "bitcode", then that many bytes
    reply      whatever LLVM says, then "\\nMARK OUTCOME SIZE\\n", then that many bytes
"""

from __future__ import annotations

import contextlib
import faulthandler
import os
import sys
import threading

STACK_BYTES = 64 << 20
BASE_SECONDS = 15
BYTES_A_SECOND = 200_000
BASE_MEMORY = 2 << 30
MEMORY_FOR_A_BYTE = 200


def convert(kind: str, data: bytes) -> tuple[str, str]:
    """Return "printed" and the module's text, or else "unparsed" or "unverified" and LLVM's diagnostic."""
    import llvmlite.binding as llvm

    stage = "unparsed"
    # The parser then declares what is used and not declared, and drops the metadata that is not defined.
    llvm.set_option("", f"-allow-incomplete-ir={int(kind == 'incomplete')}")
    with llvm.create_context() as context:
        try:
            module = (
                llvm.parse_assembly(data.decode(), context)
                if kind != "bitcode"
                else llvm.parse_bitcode(data, context)
            )
            with module:
                stage = "unverified"
                module.verify()
                module.name = ""
                if module.triple and not module.data_layout:
                    module.data_layout = _layout_of(module.triple)
                return "printed", str(module)
        except RuntimeError as error:
            return stage, str(error)
        except UnicodeDecodeError as error:  # of a diagnostic that quotes corrupt input
            return stage, error.object.decode(errors="replace")


def _layout_of(triple: str) -> str:
    """As `opt` and clang do, take a missing data layout from the target. An unknown target has none."""
    import llvmlite.binding as llvm

    llvm.initialize_all_targets()
    try:
        target = llvm.Target.from_triple(triple)
    except RuntimeError:
        return ""
    return str(target.create_target_machine(codemodel="default").target_data)


def _limit(name: str, amount: int) -> None:
    if sys.platform != "linux":  # elsewhere the limits are missing, or count memory differently
        return
    with contextlib.suppress(OSError, ValueError):
        import resource

        kind = getattr(resource, name)
        hard = resource.getrlimit(kind)[1]
        resource.setrlimit(kind, (amount if hard == resource.RLIM_INFINITY else min(amount, hard), hard))


def serve(mark: str) -> None:
    import llvmlite.binding  # noqa: F401  (loaded while the parent is still busy, and before any limit)

    _limit("RLIMIT_CORE", 0)
    requests, replies = sys.stdin.buffer, sys.stdout.buffer
    replies.write(f"\n{mark} ready 0\n".encode())
    replies.flush()
    while header := requests.readline():
        kind, size = header.decode().split()
        # Corrupt input can make LLVM loop, or ask for all the memory there is.
        _limit("RLIMIT_AS", BASE_MEMORY + MEMORY_FOR_A_BYTE * int(size))
        data = requests.read(int(size))
        faulthandler.dump_traceback_later(BASE_SECONDS + len(data) / BYTES_A_SECOND, exit=True)
        outcome, text = convert(kind, data)
        faulthandler.cancel_dump_traceback_later()
        reply = text.encode()
        replies.write(f"\n{mark} {outcome} {len(reply)}\n".encode())
        replies.write(reply)
        replies.flush()
    os._exit(0)


if __name__ == "__main__":
    sys.path[:] = sys.argv[2:]
    # A thread's stack is the same size on every system, and so is what fits in it.
    threading.stack_size(STACK_BYTES)
    threading.Thread(target=serve, args=(sys.argv[1],)).start()
