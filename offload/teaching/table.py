"""Turns a table and its answers into a lesson, and what was taught into each row's answer."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from clair.errors import InputError, LimitError, ModelError
from clair.offload.backends import Answer, Item, Result, Row, Work
from clair.offload.backends.base import labelled
from clair.offload.rows.cells import cell_text, gaps
from clair.offload.subtasks import sentiment_labels
from clair.offload.teaching.answers import as_classes, class_texts, label_key
from clair.offload.teaching.draw import draw
from clair.offload.teaching.lesson import Lesson, Taught
from clair.offload.teaching.shares import sample_size
from clair.offload.teaching.space import Matrix

SURE = 0.7
MAX_CHANCES = 20_000_000
"""The most texts times classes."""
_LANGUAGE = r"[a-z]{2,3}"


class TaughtTable:
    """Checks the answers when it is made, before any model runs. Rows count from 0 here."""

    def __init__(self, work: Work, rows: Sequence[Row]) -> None:
        self.names = class_texts(work.options.labels) if work.from_names else {}
        """The text that stands for each class, where the job starts from those."""
        self._work, self._rows = work, rows
        self._items = [work.item(row) for row in rows]
        cells = [row.get(work.options.target) for row in rows] if work.options.target else []
        self._examples = {row: cells[row] for row, gap in enumerate(gaps(cells, target=True)) if not gap}
        self._classes = self._given_classes()
        if self.names and (odd := {*map(label_key, self._examples.values())} - {*self._classes}):
            raise InputError(
                f'"{work.options.target}" holds "{min(odd)[:80]}", which is not among the labels.'
            )
        said = {row: label for row, label in (work.answers or {}).items() if label is not None}
        new = _LANGUAGE if work.subtask.id == "language_detection" else "" if self._classes else ".+"
        spelt = as_classes(said, len(rows), self._classes.values(), new)
        self._said = {number - 1: label for number, label in spelt.items()}

        self._firsts: list[int] = []
        self._text_of: dict[int, int] = {}
        self._order: list[int] = []
        self._group()

    def with_examples(self) -> list[Row]:
        """Return the rows with the answers in their target column, except those that measure the model."""
        answered = {self._text_of.get(row) for row in self._said}
        size = sample_size(np.array([self._text_of[row] in answered for row in self._order], bool))
        held_out = {self._text_of[row] for row in self._order[:size]}
        target = self._work.options.target or ""
        return [
            {**row, target: self._said[index]}
            if target and index in self._said and self._text_of.get(index) not in held_out
            else row
            for index, row in enumerate(self._rows)
        ]

    def lesson(self, readings: Sequence[Answer | None], names: Mapping[str, Answer]) -> Lesson | None:
        """`readings` holds what the backend gave for each row, and `names` for each class's text."""
        firsts = [readings[row] or {} for row in self._firsts]
        for label in (*(reading.get("clair_label") for reading in firsts), *self._said.values()):
            if label is not None:
                self._classes.setdefault(label_key(label), label)
        if not self._order or not self._classes:
            return None
        if len(firsts) * len(self._classes) > MAX_CHANCES:
            raise LimitError(f"texts times labels must stay under {MAX_CHANCES:,}. Split the rows.")
        if not all("vector" in reading for reading in names.values()):
            raise ModelError(f"the backend {self._work.spec} cannot start from `labels`. Give it a `target`.")
        codes = {key: code for code, key in enumerate(self._classes)}
        known = {row: codes[label_key(label)] for row, label in self._known().items()}
        return Lesson(
            texts=[self._text_of[row] for row in self._order],
            answers={self._text_of[row]: code for row, code in known.items() if row in self._text_of},
            said={place: known[row] for place, row in enumerate(self._order) if row in known},
            vectors=[reading.get("vector") for reading in firsts],
            names=[names[text]["vector"] if text else None for text in self.names.values()],
            guesses=None if self.names else _guesses(firsts, codes),
        )

    def result(self, readings: Sequence[Answer | None], taught: Taught | None) -> Result:
        classes, known = list(self._classes.values()), self._known()
        learnt = {self._text_of.get(row) for row in known}
        answers = []
        for row, reading in enumerate(readings):
            answer = {
                key: value for key, value in (reading or {}).items() if key not in ("vector", "chances")
            }
            text = self._text_of.get(row)
            if row in known:
                answer |= labelled(self._classes[label_key(known[row])], 1)
            elif taught and text is not None:
                # A row that the model could not judge gets no label from rows that are nothing like it.
                judged = self.names or (known and answer.get("clair_label") is not None)
                if judged or text in learnt:
                    confidence = taught.confidences[text]
                    answer |= labelled(classes[taught.labels[text]], confidence, sure_from=SURE)
            answers.append(answer or self._work.empty())
        facts: dict[str, Any] = {"answered": len(self._said), "to_label": []}
        if taught:
            facts |= {**taught.facts, "to_label": [self._order[place] + 1 for place in taught.to_ask]}
            if taught.shares:
                facts["shares"] = dict(zip(map(cell_text, classes), taught.shares, strict=True))
        return Result(answers, facts)

    def _known(self) -> dict[int, object]:
        """Without class names, the backend has learnt the examples already."""
        return {**(self._examples if self.names else {}), **self._said}

    def _given_classes(self) -> dict[str, object]:
        labels: list[object] = [*(self.names or self._examples.values())]
        if self._work.subtask.id == "sentiment_classification":
            labels = [*sentiment_labels(self._work.options.labels)]
        classes: dict[str, object] = {}
        for label in labels:
            classes.setdefault(label_key(label), label.strip() if isinstance(label, str) else label)
        return classes

    def _group(self) -> None:
        """Number the distinct inputs, and put the rows to label in their random order."""
        texts: dict[Item, int] = {}
        places: dict[int, int] = {}
        for row, item in enumerate(self._items):
            if item is None or (row in self._examples and not self.names):
                continue
            features = () if self.names else self._work.features
            whole = (*item, *(cell_text(self._rows[row].get(name)) for name in features))
            self._text_of[row] = texts.setdefault(whole, len(texts))
            if len(texts) > len(self._firsts):
                self._firsts.append(row)
            if row not in self._examples:
                places[row] = draw(row + 1, item)
        self._order = sorted(places, key=places.__getitem__)


def _guesses(readings: Sequence[Answer], codes: Mapping[str, int]) -> Matrix:
    """Most backends give only their best class and its confidence. The other classes share the rest."""
    guesses = np.full((len(readings), len(codes)), 1 / len(codes))
    for chances, reading in zip(guesses, readings, strict=True):
        if reading.get("chances"):
            chances[:] = [reading["chances"].get(key, 0) for key in codes]
        elif reading.get("clair_label") is not None and len(codes) > 1:
            given = reading.get("clair_confidence")
            confidence = min(max(given, 1.01 / len(codes)), 1) if isinstance(given, int | float) else 0.9
            chances[:] = (1 - confidence) / (len(codes) - 1)
            chances[codes[label_key(reading["clair_label"])]] = confidence
    return guesses
