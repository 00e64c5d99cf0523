"""A job's state. It is stored with the job's rows, so any process can read it or take the job over."""

from dataclasses import dataclass, field
from typing import Any, Literal

from clair import tokens
from clair.offload.breakdown import Focus
from clair.offload.summary import cost
from clair.reply import Reply, compact_json

Status = Literal["done", "running", "failed", "cancelled", "interrupted"]
FORMAT = 1
REPLY_TOKENS = 950
MOST_FURTHER = 10
_MOST_NOTES = 4
_MOST_SHEETS = 12


@dataclass
class JobState:
    subtask: str
    backend: str
    options: dict[str, Any]
    request: str
    """A hash that is the same for each call that asks for this job."""
    place: str = ""
    """Where the backend ran."""
    source: str | None = None
    """The path or handle from which the rows can be read again."""
    inline: bool = False
    """Whether the rows came in the call itself."""
    digest: str | None = None
    """Of the rows, which must be the same ones when the job goes on."""
    status: Status = "running"
    rows: int | None = None
    rows_done: int = 0
    latency_ms: int = 0
    added: list[str] = field(default_factory=list)
    """The columns that the answers have."""
    facts: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    error: str | None = None
    download: str | None = None
    """The size and progress of the models that were downloaded while the job ran."""
    started: float | None = None
    """Seconds since 1970. A job of the first release has none."""
    summary: dict[str, Any] = field(default_factory=dict)
    confidence: float | None = None
    ran_on: dict[str, Any] = field(default_factory=dict)
    focus: Focus = field(default_factory=dict)
    sheets: list[str] = field(default_factory=list)
    """A workbook's sheets, where the call named none and so left some unread."""
    by: list[str] = field(default_factory=list)
    """The columns of `by`, as the output rows spell them."""
    earlier: str | None = None
    """The job whose answers this round goes on from."""
    series: str | None = None
    """A hash that is the same for all labelling jobs of one subtask on the same data."""
    readings: str | None = None
    """The handle of what the model computed."""
    model: str | None = None
    """The model that suits the rows' language."""
    further: list[str] = field(default_factory=list)
    """The first of the input's columns that the job does not read."""
    format: int = FORMAT

    def reply(self, handle: str) -> Reply:
        return Reply(self.first_line(handle), self._unread() + self.advice(handle))

    def first_line(self, handle: str) -> dict[str, Any]:
        result: dict[str, Any] = {**self.summary} if self.status == "done" else {"rows_done": self.rows_done}
        if self.ran_on:
            result["ran_on"] = {name: _brief(value) for name, value in self.ran_on.items()}
        if self.download:
            result["download"] = self.download
        if self.error:
            result["error"] = _short(self.error, 250)
        if self.notes:
            result["notes"] = [_short(note, 70) for note in self.notes[:_MOST_NOTES]]
            if len(self.notes) > _MOST_NOTES:
                result["notes"].append(f"… {len(self.notes) - _MOST_NOTES} more")
        return {
            "subtask_type": self.subtask,
            "status": self.status,
            "rows": self.rows or 0,
            "result": result,
            "handle": handle,
            "backend_used": f"{_short(self.backend, 60)} {self.place}".strip(),
            "latency_ms": self.latency_ms,
            "confidence": self.confidence,
            "fallback_to_llm": self.status == "failed",
        }

    def advice(self, handle: str) -> str:
        """Say what the reader can do next."""
        again = f'clair_offload with data "{handle}" and options'
        if self.status == "running":
            return (
                f'The job goes on. To stop it: {again} {{"action":"cancel"}}. To read it: clair get {handle}'
            )
        if self.status == "done":
            judge = self._asking(again)
            if "by_handle" in self.summary:
                judge += f"All values of `by`: clair get {self.summary['by_handle']}. "
            judge += f"clair.query runs SQL on the handle{self._further()}. "
            return f"{judge}All rows ({self.rows:,}), with their answers: clair get {handle}"
        if self.status == "failed" and not self.rows_done:
            return "Mend the cause and run the job again, or do the work yourself."
        return f'To go on: {again} {{"action":"resume"}}. The rows so far: clair get {handle}'

    def _unread(self) -> str:
        if not self.sheets:
            return ""
        names = compact_json([_short(name, 20) for name in self.sheets[:_MOST_SHEETS]])
        return f'Only one sheet was read. For more, call again with options such as {{"sheet":{names}}}. '

    def _further(self) -> str:
        """Name columns for a query, which would otherwise take a call to learn them."""
        if not self.further:
            return ""
        names = [_short(name, 10) for name in self.further[:MOST_FURTHER]]
        return f", which also has {compact_json(names + ['…'] * (len(self.further) > MOST_FURTHER))}"

    def _asking(self, again: str) -> str:
        how = f'{again} {{"answers":{{"ROW":"LABEL"}}}}. '
        every = f"Label every row of to_label, right guesses too: {how}"
        if not self.summary.get("to_label"):
            return "Judge the uncertain rows yourself. " if self.summary.get("uncertain") else ""
        if "another_round" not in self.summary:
            return f"To correct or teach it, label to_label: {how}"
        if self.summary["another_round"] and self.options.get("labels") and not self.summary.get("answered"):
            return f"The counts are a first guess, and can be far off. {every}"
        if self.summary["another_round"]:
            return f"Another round is worth its tokens. {every}"
        return "Another round would change few labels, and only narrow the shares. "

    def room_for_summary(self, handle: str) -> int:
        """Return the tokens that the rest of the reply leaves."""
        advice_tokens = 125 if "clair_label" in self.added else 85
        return (
            REPLY_TOKENS
            - cost(self.first_line(handle))
            - advice_tokens
            - tokens.count(self._unread() + self._further())
        )


def _brief(value: str | list[str]) -> str | list[str]:
    if isinstance(value, str):
        return _short(value, 30)
    more = [f"… {len(value) - _MOST_SHEETS} more"] if len(value) > _MOST_SHEETS else []
    return [*(_short(name, 10) for name in value[:_MOST_SHEETS]), *more]


def _short(text: str, limit: int) -> str:
    """Cut a text to `limit` tokens, as JSON will have it."""
    kept = tokens.head(text, limit)
    while cost(kept) > limit + 2:
        kept = kept[: len(kept) * 3 // 4]
    return text if kept == text else f"{kept}…"
