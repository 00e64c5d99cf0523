"""First guesses from the classes' names, beside a class for all other rows."""

import csv
import random

import numpy as np
import pytest

from clair.embedding.hub import MINILM
from clair.offload.backends.vectors import TextVectors
from clair.offload.teaching.names import chances_by_name
from clair.offload.teaching.table import SURE


@pytest.fixture(scope="module")
def banking(data):
    with (data / "offload/text_classification/banking77_examples.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    embed, labels = TextVectors(MINILM).embed, [row["label"].replace("_", " ") for row in rows]
    names = sorted(set(labels))
    return embed([row["text"] for row in rows])[0], labels, dict(zip(names, embed(names)[0], strict=True))


def draws(banking, named):
    """Yield the chances and the truth for some random sets of names. The last class is that of the rest."""
    vectors, labels, names = banking
    for seed in range(8):
        chosen = random.Random(seed).sample(list(names), named)
        truth = np.array([chosen.index(label) if label in chosen else named for label in labels])
        yield chances_by_name(vectors, [*map(names.get, chosen), None]), truth


def test_narrow_names_take_their_own_rows_and_leave_the_rest(banking):
    chances, truth = map(np.concatenate, zip(*draws(banking, 5), strict=True))
    right = chances.argmax(axis=1) == truth
    assert right.mean() > 0.8
    assert right[truth < 5].mean() > 0.6


@pytest.mark.parametrize("named", [3, 10])
def test_guesses_look_no_surer_than_they_are(banking, named):
    chances, truth = map(np.concatenate, zip(*draws(banking, named), strict=True))
    right, confidence = chances.argmax(axis=1) == truth, chances.max(axis=1)
    assert right[confidence >= SURE].mean() > 0.8
    assert confidence.mean() < right.mean() + 0.05
