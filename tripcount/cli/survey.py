"""Does one job on every function of many files, so that a bad file or function spoils only itself."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

from tripcount.api.reports import FunctionReport
from tripcount.arith.context import sharing
from tripcount.cli.options import Request
from tripcount.cli.output import Status, complain, internal_error, show, write
from tripcount.cli.parallel import spread
from tripcount.cli.progress import Tracker
from tripcount.cli.sources import File, Miss, Source, check_request, options_of, raise_misses
from tripcount.errors import InputError
from tripcount.ir.demangle import demangle
from tripcount.views import to_json
from tripcount.views.page import Page, Style
from tripcount.views.phrases import some
from tripcount.views.tree import module_page


@dataclass(frozen=True, slots=True)
class Result:
    """What a job has to say about one function. `view` is None if that is nothing."""

    view: Page | to_json.Json | None
    complaints: Sequence[tuple[Status, str]] = ()


def failure(name: str, error: str, as_json: bool) -> Result:
    if as_json:
        return Result({"name": name, "demangled": demangle(name), "error": error})
    page = Page()
    page.add((demangle(name), Style.TITLE))
    page.add((error, Style.FAULT), lead="  ")
    return Result(page)


class Job(Protocol):
    @property
    def request(self) -> Request: ...
    @property
    def as_json(self) -> bool: ...
    @property
    def kind(self) -> str:
        """Of its JSON document."""

    @property
    def nothing(self) -> str:
        """What is said of functions without a view: "no loops"."""

    def run(self, source: Source, report: FunctionReport) -> Result: ...
    def failed(self, name: str, error: str) -> Result: ...


@dataclass(slots=True)
class _Outcome:
    file: str
    error: InputError | None = None
    notes: tuple[str, ...] = ()
    results: dict[str, Result] = field(default_factory=dict)
    misses: list[Miss] = field(default_factory=list)
    complaints: list[tuple[Status, str]] = field(default_factory=list)


def survey(arguments: Sequence[str], job: Job, jobs: int | None) -> Status:
    files = [File.named(argument) for argument in dict.fromkeys(arguments)]
    check_request(job.request, files)
    with sharing():
        outcomes = spread(functools.partial(_survey_file, job), files, jobs)
    try:
        whole = [outcome for outcome in outcomes if outcome.error is None]
        raise_misses([outcome.misses for outcome in whole], whole[0].file if len(whole) == 1 else None)
    except InputError as error:
        # The name may well be that of something which could not be read or analysed.
        return _complain(outcomes, (Status.BAD_INPUT, str(error)))
    if job.as_json:
        options = to_json.options_json(options_of(job.request))
        write(to_json.document(job.kind, options=options, files=list(map(_json, outcomes))))
    else:
        show(Page.join(_page(outcome, job) for outcome in outcomes))
    return _complain(outcomes)


def _survey_file(job: Job, file: File, tracker: Tracker) -> _Outcome:
    outcome = _Outcome(file.name)
    try:
        source = Source(file, job.request)
        outcome.notes = source.notes
        for name in tracker.each(source.names):
            outcome.results[name] = _survey_function(job, source, name, outcome)
        outcome.misses = source.misses()
    except InputError as error:
        outcome.error = InputError(error.cause, error.file or file.name, error.line)
        outcome.complaints.append((Status.BAD_INPUT, str(outcome.error)))
    except Exception as error:
        outcome.error = InputError(internal_error(error), file.name)
        outcome.complaints.append((Status.INTERNAL_ERROR, str(outcome.error)))
    return outcome


def _survey_function(job: Job, source: Source, name: str, outcome: _Outcome) -> Result:
    try:
        result = job.run(source, source.report(name))
    except InputError as error:
        status, cause = Status.BAD_INPUT, error.cause
    except Exception as error:
        status, cause = Status.INTERNAL_ERROR, internal_error(error)
    else:
        for status, complaint in result.complaints:
            outcome.complaints.append((status, f"{source.file}: {demangle(name)}: {complaint}"))
        return result
    source.forget(name)
    outcome.complaints.append((status, f"{source.file}: {demangle(name)}: {cause}"))
    return job.failed(name, cause)


def _json(outcome: _Outcome) -> to_json.Json:
    views = [result.view for result in outcome.results.values() if isinstance(result.view, dict)]
    return to_json.file_json(outcome.file, outcome.notes, views, outcome.error)


def _page(outcome: _Outcome, job: Job) -> Page:
    if not outcome.results and (outcome.error or job.request.functions):
        return Page()
    pages = [result.view for result in outcome.results.values() if isinstance(result.view, Page)]
    plain = dict.fromkeys(demangle(name) for name, result in outcome.results.items() if result.view is None)
    return module_page(
        outcome.file, outcome.notes, pages, f"{job.nothing} in {some(plain, 4)}" if plain else ""
    )


def _complain(outcomes: Sequence[_Outcome], *more: tuple[Status, str]) -> Status:
    complaints = [*(complaint for outcome in outcomes for complaint in outcome.complaints), *more]
    for _, message in complaints:
        complain(message)
    return max((status for status, _ in complaints), default=Status.DONE)
