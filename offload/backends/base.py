"""What a backend is: a class that is loaded once and then answers batches."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

Row = Mapping[str, Any]
Item = tuple[str, ...]
"""The text of a row's chosen cells, one for each column. At least one of them is not blank."""
Answer = dict[str, Any]
"""The columns that a row gains. JSON can hold it."""


@dataclass(frozen=True)
class Options:
    columns: tuple[str, ...]
    """Spelt as the rows spell them, without the target."""
    target: str | None = None
    query: str | None = None
    pattern: str | None = None
    labels: Mapping[str, str] = field(default_factory=dict)
    """The classes to choose among, each with its description or an empty one."""
    pairs: bool = False
    """Whether `text_similarity` scores its two columns against each other."""


@dataclass(frozen=True)
class Result:
    answers: list[Answer]
    facts: dict[str, Any] = field(default_factory=dict)
    """Short statements for the job's summary. Those of several batches are merged by key."""
    readings: list[Answer] = field(default_factory=list)
    """What teaching can learn from, for each item: a packed `vector`, and the `chances` of the classes."""


class Backend:
    """A row-wise backend has `run`. One that needs the whole table has `finish`, and `run` for text."""

    def __init__(self, model: str | None = None) -> None:
        """Load the model. Heavy libraries are imported no earlier than the backend's own module."""

    def warm(self) -> None:
        """Fetch the models that are otherwise loaded only when a row needs them."""

    def run(self, items: Sequence[Item], options: Options) -> Result:
        """Answer each item. The answer must not depend on the other items of the batch."""
        raise NotImplementedError

    def finish(self, rows: Sequence[Row], prepared: Sequence[Answer | None], options: Options) -> Result:
        """Answer every row. `prepared` holds what `run` gave for each, or None where it had no item."""
        raise NotImplementedError


def joined(item: Item) -> str:
    return item[0] if len(item) == 1 else "\n".join(text for text in item if text.strip())


def labelled(label: object, confidence: float, *, sure_from: float = 0.8) -> Answer:
    return {
        "clair_label": label,
        "clair_confidence": round(float(confidence), 3),
        "clair_uncertain": bool(confidence < sure_from),
    }
