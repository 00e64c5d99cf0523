"""A call with `answers` is a new job that follows an earlier one, and takes over its rows and options."""

from collections.abc import Collection
from contextlib import closing, suppress
from dataclasses import replace
from typing import Any

from clair.errors import InputError, NotFoundError
from clair.offload.jobs.options import JobOptions, parse_options
from clair.offload.jobs.state import JobState
from clair.offload.jobs.store import JobStore
from clair.offload.rows.table import Rows, Table
from clair.offload.teaching.answers import OTHER, label_key


def earlier_job(
    jobs: JobStore, subtask: str, handle: str | None, series: str, options: JobOptions
) -> tuple[str, JobState] | None:
    """Return the job that `handle` names, or else the last one on the same data that has these options."""
    found = []
    for candidate in (handle, *jobs.last_of(series)):
        with suppress(NotFoundError):
            if candidate and (state := jobs.state(candidate)) and state.subtask == subtask:
                found.append((candidate, state))
    fitting = [job for job in found if _agree(parse_options(job[1].options), options)]
    # A handle's own job may be given other labels.
    return next(iter(fitting or [job for job in found if job[0] == handle]), None)


def next_round(handle: str, earlier: JobState, options: JobOptions, request: str) -> JobState:
    """Later answers replace earlier ones for the same row, and null takes an answer back."""
    if earlier.status != "done":
        raise InputError(f"the job {handle} is {earlier.status}. Let it finish before you answer.")
    new = options.answers or {}
    old = {
        int(row): label for row, label in earlier.options.get("answers", {}).items() if int(row) not in new
    }
    settings: dict[str, Any] = {**earlier.options, **({"by": earlier.by} if earlier.by else {})}
    settings |= options.model_dump(exclude_defaults=True) | {"answers": old | new}
    # An answer in a class that the new labels lack shows that they are further ones.
    before = earlier.options.get("labels", {})
    dropped = set(map(label_key, before)) - set(map(label_key, options.labels))
    if options.labels and not dropped.isdisjoint(map(label_key, (old | new).values())):
        kept = {name: words for name, words in before.items() if label_key(name) in dropped}
        settings["labels"] = kept | options.labels
    state = JobState(earlier.subtask, earlier.backend, settings, request, source=handle, earlier=handle)
    state.readings, state.model, state.series = earlier.readings, earlier.model, earlier.series
    state.ran_on, state.focus = earlier.ran_on, {} if options.by else earlier.focus
    return state


def without(table: Table, added: Collection[str]) -> Table:
    """Return a job's output rows as its input was."""

    def rows() -> Rows:
        with closing(table.rows()) as stream:
            for row in stream:
                yield {name: cell for name, cell in row.items() if name not in added}

    return replace(Table.of(table.name, rows), notes=table.notes)


def _agree(earlier: JobOptions, given: JobOptions) -> bool:
    def keys(options: JobOptions, name: str) -> set[str]:
        value = getattr(options, name) or ()
        return {label_key(part) for part in ([value] if isinstance(value, str) else value)} - {OTHER}

    return all(
        keys(given, name) in (set(), keys(earlier, name)) for name in ("labels", "columns", "target", "sheet")
    )
