"""The subtasks: what each reads, which options it takes, and which columns it adds."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from clair.errors import InputError, did_you_mean
from clair.manifest.model import Manifest

SENTIMENTS = ("negative", "neutral", "positive")
SIDES = ("negative", "positive")
_SHORT_NAMES = {
    "entities": "entity",
    "anomalies": "anomaly",
    "spelling": "spell",
    "classes": "text_classification",
}
"""Those of the tool's description that are no word of an id."""
_LABEL: dict[str, Any] = {"clair_label": None, "clair_confidence": None, "clair_uncertain": False}


@dataclass(frozen=True)
class Subtask:
    id: str
    description: str
    volume_threshold: int
    """The fewest items for which a route runs it."""
    empty: Mapping[str, Any]
    """The added columns, with their values for a row that has nothing to read."""
    reads: Literal["text", "table"] = "text"
    """`text` reads a text column; `table` reads columns of any kind, by default all."""
    options: tuple[str, ...] = ("columns",)
    required: tuple[str, ...] = ()
    triggers: tuple[str, ...] = ()
    """The manifest's words for it."""


SUBTASKS = {
    subtask.id: subtask
    for subtask in (
        Subtask(
            "sentiment_classification",
            "Positive, neutral or negative. `labels: [positive, negative]` forces a side.",
            3,
            _LABEL,
            options=("columns", "labels"),
        ),
        Subtask("language_detection", "The language of each text.", 3, {**_LABEL, "clair_label": "und"}),
        Subtask("named_entity_extraction", "People, organisations and places.", 5, {"clair_entities": []}),
        Subtask(
            "text_similarity",
            "Scores two columns, ranks one against a query, or finds each text's nearest in meaning.",
            3,
            {"clair_score": None},
            options=("columns", "query"),
        ),
        Subtask(
            "anomaly_detection",
            "Strange rows of a table, each with a reason.",
            20,
            {"clair_score": None, "clair_anomaly": False, "clair_reason": ""},
            reads="table",
        ),
        Subtask("spell_check", "Misspelt English words, with corrections.", 5, {"clair_corrections": []}),
        Subtask(
            "regex_extraction",
            "Matches of a pattern: email, url, phone, date, amount, or your own.",
            5,
            {"clair_matches": []},
            options=("columns", "pattern"),
            required=("pattern",),
        ),
        Subtask(
            "tabular_classification",
            "Learns a target column from the rows that have it, and predicts the rest.",
            20,
            _LABEL,
            reads="table",
            options=("columns", "target"),
            required=("target",),
        ),
        Subtask(
            "text_classification",
            "Sorts texts into your `labels` (one label filters), or learns a `target` column's classes.",
            10,
            _LABEL,
            options=("columns", "labels", "target"),
        ),
        Subtask(
            "record_matching",
            "Groups a table's duplicates, or links its rows to those of `against`.",
            2,
            {"clair_match": None, "clair_score": None, "clair_uncertain": False},
            reads="table",
            options=("columns", "against"),
        ),
    )
}


def sentiment_labels(labels: Iterable[str]) -> tuple[str, ...]:
    """Return the classes of a sentiment job: all three, unless its `labels` name the two sides."""
    given = tuple(sorted({label.strip().casefold() for label in labels})) or SENTIMENTS
    if given not in (SENTIMENTS, SIDES):
        raise InputError(
            'the "labels" of sentiment_classification are positive and negative, with or without neutral. '
            "For classes of your own, use text_classification."
        )
    return given


def subtasks_of(manifest: Manifest) -> dict[str, Subtask]:
    """Return CLAIR's subtasks with the manifest's settings, and the subtasks that the user defined."""
    known = dict(SUBTASKS)
    for entry in manifest.ml_offload_registry:
        if entry.id in SUBTASKS:
            base = SUBTASKS[entry.id]
        elif entry.backend:
            empty = {"clair_entities": []} if entry.backend_type == "spacy" else _LABEL
            base = Subtask(entry.id, f"Labels each text with {entry.backend}.", 3, empty)
        else:
            continue
        settings = {
            "triggers": entry.triggers,
            "volume_threshold": entry.volume_threshold or base.volume_threshold,
            "description": entry.description or base.description,
        }
        known[entry.id] = Subtask(**{**vars(base), **settings})
    return known


def find_subtask(manifest: Manifest, name: str) -> Subtask:
    """Return a subtask by its id, in any letter case and with any separator, or by the start of its id."""
    known = subtasks_of(manifest)
    wanted = "_".join(name.casefold().replace("-", " ").split())
    wanted = (
        wanted if wanted in map(str.casefold, known) or name in known else _SHORT_NAMES.get(wanted, wanted)
    )
    exact = [subtask for id, subtask in known.items() if id == name or id.casefold() == wanted]
    found = exact or [subtask for id, subtask in known.items() if wanted and f"_{wanted}_" in f"_{id}_"]
    if len(found) == 1 or exact:
        return found[0]
    raise InputError(
        f'unknown subtask "{name[:80]}".{did_you_mean(wanted, known)} The subtasks are {", ".join(known)}.'
    )
