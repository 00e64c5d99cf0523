"""What was recognised in a task."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

Triggered = Callable[[str], Iterable[str]]
"""Returns the subtasks whose triggers in the manifest a text hits."""
Items = list[object] | str
"""The items, or a pasted block of lines whose format the readers find out."""
MAX_REQUEST_CHARS = 2_000
TABLES = (".csv", ".tsv", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".parquet", ".jsonl", ".ndjson")


@dataclass(frozen=True)
class NamedData:
    """A file, folder or handle."""

    start: int
    end: int
    names: tuple[str, ...]
    """What it may be called, the longest first: a name with spaces has no clear start."""
    is_output: bool = False


@dataclass(frozen=True)
class Ask:
    subtask: str
    places: tuple[NamedData, ...]
    request: str
    """The task's words that bear on it, with FILE for each place and without any listed items."""
    phrase: str = ""
    pattern: str | None = None
    after: str | None = None
    """A subtask whose answers choose this one's rows, as in "the typos in the negative reviews"."""
    not_done: tuple[str, ...] = ()
    """What is asked in the same breath, and is no subtask."""
    labels: tuple[str, ...] = ()
    """The classes that it lists."""


@dataclass(frozen=True)
class Intent:
    asks: tuple[Ask, ...] = ()
    items: Items = field(default_factory=list)
    places: tuple[NamedData, ...] = ()
    request: str = ""
    unsettled: str = ""
    """Where no phrase asks for a job and nothing speaks against one, the clauses that still may ask."""
    guess: Ask | None = None
    """What those clauses probably ask for, going by their meaning."""
    guess_is_sure: bool = False

    @property
    def tables(self) -> list[NamedData]:
        return self._ending_in(TABLES)

    @property
    def tables_and_texts(self) -> list[NamedData]:
        return self._ending_in((*TABLES, ".txt"))

    def _ending_in(self, endings: tuple[str, ...]) -> list[NamedData]:
        return list({p.names[-1]: p for p in self.places if p.names[-1].lower().endswith(endings)}.values())


def ends(text: str) -> str:
    """Return the part of a request that is read: all of it, or the start and end of a long one."""
    if len(text) <= MAX_REQUEST_CHARS:
        return text
    return f"{text[: MAX_REQUEST_CHARS * 3 // 4]}\n{text[-MAX_REQUEST_CHARS // 4 :]}"
