"""A spaCy pipeline, installed as a package or saved in a folder."""

import os
from collections.abc import Iterator, Sequence
from typing import Any

import spacy

from clair.errors import ModelError
from clair.offload.backends.base import Backend, Item, Options, Result, joined, labelled
from clair.offload.backends.entities import LABELS, entity_answers
from clair.tokens import well_formed

_PIECE = 20_000
"""Characters. spaCy needs about a gigabyte for each 100,000 that it reads at once."""
_NUMBERS = {"CARDINAL", "DATE", "MONEY", "ORDINAL", "PERCENT", "QUANTITY", "TIME"}
_NO_NAMES = _NUMBERS | {"EVENT", "LANGUAGE", "LAW", "MISC", "NORP", "PRODUCT", "WORK_OF_ART"}


class SpacyModel(Backend):
    """A pipeline that classifies texts gives labels. Any other gives its entities."""

    def __init__(self, model: str | None = None) -> None:
        try:
            self._pipeline = spacy.load(model, exclude=["tagger", "parser", "lemmatizer", "attribute_ruler"])
        except OSError as error:
            advice = (
                "Check the folder."
                if os.path.isabs(model or "")
                else f"Run: python -m spacy download {model}"
            )
            raise ModelError(f"spaCy cannot load the model {model}. {advice}") from error

    def run(self, items: Sequence[Item], options: Options) -> Result:
        if not any(name.startswith("textcat") for name in self._pipeline.pipe_names):
            return self._entities(items, options)
        answers = []
        for pieces in self._read([joined(item) for item in items]):
            means = {
                name: sum(doc.cats[name] for _, doc in pieces) / len(pieces) for name in pieces[0][1].cats
            }
            label = max(means, key=means.__getitem__)
            answers.append(labelled(label, means[label]))
        return Result(answers, {"calibrated": False})

    def _entities(self, items: Sequence[Item], options: Options) -> Result:
        spans = [
            [
                (at + entity.start_char, at + entity.end_char, entity.label_)
                for at, doc in pieces
                for entity in self._kept(doc.ents)
            ]
            for pieces in self._read([text for item in items for text in item])
        ]
        return Result(entity_answers(items, spans, options))

    def _kept(self, entities: Sequence[Any]) -> Iterator[Any]:
        yield from entities

    def _read(self, texts: list[str]) -> Iterator[list[tuple[int, Any]]]:
        """Yield the pieces of each text, each with its offset."""
        plans = [list(_pieces(well_formed(text))) for text in texts]
        docs = self._pipeline.pipe((piece for plan in plans for _, piece in plan), batch_size=32)
        for plan in plans:
            yield [(offset, next(docs)) for offset, _ in plan]


class SpacyNames(SpacyModel):
    """Entities under CLAIR's labels, without the dates, amounts and titles that English pipelines add."""

    def run(self, items: Sequence[Item], options: Options) -> Result:
        return self._entities(items, options)

    def _kept(self, entities: Sequence[Any]) -> Iterator[Any]:
        for entity in entities:
            if entity.label_ not in _NO_NAMES:
                # English pipelines count the article as part of "the United States".
                name = entity[1:] if len(entity) > 1 and entity[0].text == "the" else entity[:]
                name.label_ = LABELS.get(entity.label_, entity.label_)
                yield name


def _pieces(text: str) -> Iterator[tuple[int, str]]:
    """Cut after a sentence where there is one, else after a word."""
    start = 0
    while len(text) - start > _PIECE:
        cuts = (text.rfind(mark, start + _PIECE // 2, start + _PIECE) for mark in ("\n", ". ", " "))
        end = next((cut + 1 for cut in cuts if cut > 0), start + _PIECE)
        yield start, text[start:end]
        start = end
    yield start, text[start:]
