"""What a job's page shows: its counts, and one page of its rows."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

from clair.errors import NotFoundError
from clair.offload.jobs.state import JobState
from clair.offload.jobs.store import JobStore
from clair.offload.rows.cells import cell_text
from clair.store import Row, Store

PAGE_ROWS = 50
_MAX_COLUMNS = 30
_MAX_CHARACTERS = 1000
_MARKS = {"clair_uncertain": "uncertain", "clair_anomaly": "anomalous"}
"""The columns that put a row first, and the word for such a row."""


class ShownRow(NamedTuple):
    number: int
    marked: bool
    cells: list[str]


@dataclass(frozen=True)
class JobView:
    state: JobState
    counts: dict[str, int]
    mark: str | None
    """What the rows that come first are."""
    columns: list[str]
    hidden_columns: int
    rows: list[ShownRow]
    total: int
    page: int
    pages: int


def job_view(store: Store, handle: str, page: int) -> JobView:
    """Pages count from 1, and one past the end gives the last."""
    state = JobStore(store).state(handle)
    if state is None:
        raise NotFoundError(f"{handle} is not a job's handle")
    total = store.entry(handle).extent
    pages = max(-(-total // PAGE_ROWS), 1)
    page = min(page, pages)
    mark = next((column for column in _MARKS if column in state.added), None)
    found = list(islice(_marked_first(store, handle, mark), (page - 1) * PAGE_ROWS, page * PAGE_ROWS))
    present = dict.fromkeys(name for _, row in found for name in row if name != mark)
    ordered = dict.fromkeys([*state.summary.get("columns", ())[:1], *state.added, *present])
    columns = [name for name in ordered if name in present][:_MAX_COLUMNS]
    rows = [
        ShownRow(number, bool(mark and row.get(mark)), [_text(row.get(name)) for name in columns])
        for number, row in found
    ]
    counts = _counts(state, store.rows(handle))
    hidden = len(present) - len(columns)
    return JobView(state, counts, mark and _MARKS[mark], columns, hidden, rows, total, page, pages)


def _marked_first(store: Store, handle: str, mark: str | None) -> Iterator[tuple[int, Row]]:
    for wanted in (True, False) if mark else (False,):
        for number, row in enumerate(store.rows(handle), 1):
            if bool(mark and row.get(mark)) is wanted:
                yield number, row


def _counts(state: JobState, rows: Iterator[Row]) -> dict[str, int]:
    """Return the counts that the job's reply gave. A job that gave none is counted by its rows."""
    summary = state.summary
    if "counts" in summary:
        others = summary.get("rows_with_other_labels")
        return {**summary["counts"], **({"(other)": others} if others else {})}
    if isinstance(summary.get("top"), dict):
        return dict(summary["top"])
    if "anomalies" in summary:
        return {"anomalous": summary["anomalies"], "ordinary": state.rows_done - summary["anomalies"]}
    if "matched" in summary:
        return {name: summary[name] for name in ("matched", "unmatched")}
    if "clair_score" in state.added:
        scores = (row.get("clair_score") for row in rows)
        rounded = Counter(round(score, 1) + 0.0 for score in scores if isinstance(score, int | float))
        return {f"score {score:.1f}": rounded[score] for score in sorted(rounded, reverse=True)[:21]}
    return {}


def _text(cell: Any) -> str:
    text = ", ".join(map(_finding, cell)) if isinstance(cell, list) else cell_text(cell)
    return text if len(text) <= _MAX_CHARACTERS else f"{text[:_MAX_CHARACTERS]}…"


def _finding(item: Any) -> str:
    match item:
        case {"text": text, "label": label}:
            return f"{text} ({label})"
        case {"word": word, "suggestion": suggestion}:
            return f"{word} → {suggestion or '?'}"
    return cell_text(item)
