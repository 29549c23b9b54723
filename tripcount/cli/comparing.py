"""What `tripcount diff` does with two files."""

from __future__ import annotations

from tripcount.api.reports import FunctionReport
from tripcount.cli.options import Planning, Request
from tripcount.cli.output import Status, complain, internal_error, show, write
from tripcount.cli.sources import File, Source, check_request, raise_misses
from tripcount.errors import InputError
from tripcount.ir.demangle import demangle
from tripcount.views.changes import changes_document, changes_page, verdict
from tripcount.views.differences import Change, Difference, differences, pair_up
from tripcount.views.phrases import plural


def compare_files(
    before: str, after: str, request: Request, planning: Planning | None, as_json: bool
) -> Status:
    if before == after == "-":
        raise InputError("only one of the files can be standard input")
    files = [File.named(before), File.named(after)]
    check_request(request, files)
    old, new = (Source(file, request) for file in files)
    # Rust and Numba put a hash in a symbol, which changes from build to build.
    pairs, removed, added = pair_up(old.names, new.names, str, demangle)
    if len(old.names) == len(new.names) == 1:
        pairs, removed, added = [(old.names[0], new.names[0])], [], []
    changes: dict[str, list[Difference]] = {}
    status = Status.DONE
    for first, second in [*pairs, *((name, "") for name in removed), *(("", name) for name in added)]:
        symbol = first or second
        name = symbol if demangle(symbol) in changes else demangle(symbol)
        try:
            changes[name] = _compare(
                old.report(first) if first else None, new.report(second) if second else None, planning
            )
        except InputError as error:
            raise InputError(f"{name}: {error.cause}", error.file, error.line) from None
        except Exception as error:
            old.forget(first)
            new.forget(second)
            complain(f"{name}: {internal_error(error)}")
            changes[name] = [Difference(Change.UNDECIDED, "the function", reason="of an internal error")]
            status = Status.INTERNAL_ERROR
    raise_misses([old.misses(), new.misses()], None)
    if as_json:
        write(changes_document(old.file, new.file, changes))
    else:
        show(changes_page(changes, planning is not None))
    return max(status, Status.DONE if verdict(changes) == "same" else Status.FOUND)


def _compare(
    before: FunctionReport | None, after: FunctionReport | None, planning: Planning | None
) -> list[Difference]:
    if before is not None and after is not None:
        plans = None if planning is None else (planning.plan(before), planning.plan(after))
        return differences(before, after, plans)
    only = before or after
    if only is None or not only.loops:
        return []
    change = Change.ADDED if before is None else Change.REMOVED
    return [Difference(change, f"the function, with {plural(len(only.loops), 'loop')}")]
