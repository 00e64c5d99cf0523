"""Positive, neutral or negative, from a text's words, emoji and rating."""

import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from clair.embedding.classifier import Classifier
from clair.embedding.hub import ENTAILMENT, MINILM, MULTILINGUAL, SST2
from clair.errors import ModelError
from clair.offload.backends.base import Answer, Backend, Item, Options, Result, joined, labelled
from clair.offload.backends.foreign import Readers
from clair.offload.backends.marks import Marked, read_marks
from clair.offload.backends.sentiment_models import STATE, Matrix, Models
from clair.offload.backends.vectors import packed
from clair.offload.backends.windows import Encoder, text_windows, windows_fact
from clair.offload.subtasks import SENTIMENTS, SIDES, sentiment_labels

SURE = {SENTIMENTS: 0.7, SIDES: 0.9}
WINDOW = 200
_RETRY_SECONDS = 60
# What a mark multiplies each class's chance by. An emoji settles a plain text, but not a clear complaint.
_MOODS = {-1: (60, 1, 2), None: (1, 1, 1), 1: (2, 1, 60)}
_RATINGS = {-1: (300, 3, 1), 0: (1, 30, 1), None: (1, 1, 1), 1: (1, 3, 300)}


class Sentiment(Backend):
    """Its models are fixed, because the heads and confidences are fitted to them."""

    def __init__(self, model: str | None = None, load: Callable[[str], Encoder] = Classifier) -> None:
        self._models = Models(load)
        self._readers = Readers()
        self._failure = (-np.inf, "")

    def warm(self) -> None:
        for model in (ENTAILMENT, MINILM, SST2, MULTILINGUAL):
            self._models.encoder(model)

    def run(self, items: Sequence[Item], options: Options) -> Result:
        labels = sentiment_labels(options.labels)
        chances, states, facts = self._judge([joined(item) for item in items], labels)
        readings = [
            {**vector, "chances": dict(zip(labels, row.round(4).tolist(), strict=True))} if row.any() else {}
            for row, vector in zip(chances, packed(states.astype(np.float32)), strict=True)
        ]
        return Result([_answer(row, labels) for row in chances], facts, readings)

    def _judge(self, texts: Sequence[str], labels: tuple[str, ...]) -> tuple[Matrix, Matrix, dict[str, Any]]:
        """Return each text's chances (all 0 if it cannot be judged) and state, and facts to report."""
        marked = list(map(read_marks, texts))
        readers = [self._readers.of(text.words) if text.words else None for text in marked]
        english = [row for row, reader in enumerate(readers) if reader == "english"]
        foreign = [row for row, reader in enumerate(readers) if reader == "multilingual"]
        outputs = np.zeros((len(texts), len(SENTIMENTS) + STATE))
        facts: dict[str, Any] = {}

        def read(rows: list[int], model: str, judge: Callable[[Sequence[str]], Matrix]) -> None:
            encoder = self._models.encoder(model)
            parts = [text_windows(encoder, marked[row].words, WINDOW) for row in rows]
            found = judge([window for windows in parts for window in windows])
            outputs[rows] = list(map(_whole, np.split(found, np.cumsum(list(map(len, parts)))[:-1])))
            facts.update(windows_fact(WINDOW, len(found) > len(rows)))

        if english and labels == SIDES:
            read(english, SST2, self._models.sides)
            facts["model"] = SST2
        elif english:
            read(english, ENTAILMENT, self._models.english)
        if foreign and (failure := self._multilingual_failure()):
            facts["unjudged_because"] = f"rows in other languages need another model: {failure}"
        elif foreign:
            read(foreign, MULTILINGUAL, self._models.multilingual)
        chances, states = np.hsplit(outputs, [len(SENTIMENTS)])
        marked_chances = [_over(labels, _with_marks(*row)) for row in zip(chances, marked, strict=True)]
        return np.array(marked_chances), states, facts

    def _multilingual_failure(self) -> str:
        """Say why the model cannot be had. A few foreign rows must not fail a job, or stall each batch."""
        if time.monotonic() > self._failure[0] + _RETRY_SECONDS:
            try:
                self._models.encoder(MULTILINGUAL)
            except ModelError as error:
                self._failure = time.monotonic(), str(error)
            else:
                return ""
        return self._failure[1]


def _whole(windows: Matrix) -> Matrix:
    """A long text says what its opinionated windows say, however much plain description surrounds them."""
    return np.asarray(np.average(windows, axis=0, weights=(1 - windows[:, 1]) ** 3 + 1e-9))


def _with_marks(chances: Matrix, text: Marked) -> Matrix:
    marks = np.multiply(_MOODS[text.mood], _RATINGS[text.rating])
    if text.mood is None and text.rating is None:
        return chances
    weighed = marks * (chances + 0.01)
    return np.asarray(weighed / weighed.sum())


def _over(labels: tuple[str, ...], chances: Matrix) -> Matrix:
    """Where a side is forced, a text that is most likely neutral comes close to a toss of a coin."""
    if labels == SENTIMENTS or not chances.any():
        return chances[: len(labels)]
    sides, opinion = chances[::2], chances[::2].sum()
    return np.asarray(sides / opinion if opinion >= 0.5 else sides + chances[1] / 2)


def _answer(chances: Matrix, labels: tuple[str, ...]) -> Answer:
    if not chances.any():
        return {"clair_label": None, "clair_confidence": None, "clair_uncertain": False}
    return labelled(labels[chances.argmax()], chances.max(), sure_from=SURE[labels])
