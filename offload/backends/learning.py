"""Learning from the rows that have a target: cross-validation, calibration and prediction."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar
from threadpoolctl import threadpool_limits

from clair.errors import InputError, LimitError
from clair.offload.backends.base import Answer, Result, Row, labelled
from clair.offload.backends.columns import Floats, category_key
from clair.offload.backends.windows import softmax
from clair.offload.rows.cells import gaps

FOLDS = 5
SURE = 0.75
MAX_CLASSES = 500
MAX_EXAMPLES = 20_000
Codes = NDArray[np.intp]
Model = Callable[[Codes, Codes, Codes], Floats]
"""Learns from the rows with the first indexes and their classes, and gives the last rows' probabilities.

It has one for each class that it saw, in their order.
"""


def classify(
    rows: Sequence[Row], target: str, readable: Sequence[bool], models: Mapping[str, Model]
) -> Result:
    """Predict each readable row without a target, by the model that does best in cross-validation.

    A row with a target keeps it as its label.
    """
    cells = [row.get(target) for row in rows]
    unlabelled = gaps(cells, target=True)
    keys = [None if gap else category_key(cell) for cell, gap in zip(cells, unlabelled, strict=True)]
    names: dict[str, object] = {}
    for key, cell in zip(keys, cells, strict=True):
        if key is not None:
            names.setdefault(key, cell.strip() if isinstance(cell, str) else cell)
    labels, codes = list(names.values()), {key: code for code, key in enumerate(names)}
    known = np.array([-1 if key is None else codes[key] for key in keys], np.intp)
    examples, wanted = (np.flatnonzero(np.array(readable, bool) & side) for side in (known >= 0, known < 0))
    _check(target, Counter(known[examples].tolist()))

    facts: dict[str, Any] = {"classes": len(labels)}
    examples = np.random.default_rng(0).permutation(examples)
    if len(examples) > MAX_EXAMPLES:
        # Every class keeps its first example, however rare it is.
        firsts = np.unique(known[examples], return_index=True)[1]
        examples = examples[np.union1d(firsts, np.arange(MAX_EXAMPLES))]
        facts["learnt_from"] = len(examples)

    def scores(model: Model, train: Codes, test: Codes) -> Floats:
        seen = np.unique(known[train])
        chances = np.zeros((len(test), len(labels)))
        chances[:, seen] = model(train, known[train], test) if len(seen) > 1 else 1
        return np.log(chances + 1e-6)

    answers: list[Answer] = [
        labelled(labels[code], 1)
        if code >= 0
        else {"clair_label": None, "clair_confidence": None, "clair_uncertain": False}
        for code in known
    ]
    with threadpool_limits(1):
        tried = {name: _cross_validate(examples, known, partial(scores, m)) for name, m in models.items()}
        right = {name: float((held.argmax(axis=1) == truth).mean()) for name, (held, truth) in tried.items()}
        best = max(right, key=right.__getitem__)
        held_out, truth = tried[best]
        facts["cv_accuracy"] = round(right[best], 3)
        if len(models) > 1:
            facts["learnt_by"] = best
        facts["majority_share"] = round(float(np.bincount(truth).max() / len(truth)), 3)
        if len(wanted):
            chances = softmax(scores(models[best], examples, wanted) * _sharpness(held_out, truth))
            for index, code, chance in zip(wanted, chances.argmax(axis=1), chances.max(axis=1), strict=True):
                answers[index] = labelled(labels[code], chance, sure_from=SURE)
    return Result(answers, facts)


def _check(target: str, sizes: Counter[int]) -> None:
    if len(sizes) < 2:
        raise InputError(
            f'column "{target}" has examples of {len(sizes)} class{"" if sizes else "es"}. Fill it in for a '
            "few rows of each of two classes or more, and leave it empty in the rows to predict."
        )
    if len(sizes) > MAX_CLASSES or len(sizes) > max(20, sizes.total() / 2):
        raise LimitError(
            f'column "{target}" has {len(sizes):,} values in {sizes.total():,} examples, so it holds no '
            f"classes to learn. A target has at most {MAX_CLASSES} values, most of them several times."
        )


def _cross_validate(
    examples: Codes, known: Codes, scores: Callable[[Codes, Codes], Floats]
) -> tuple[Floats, Codes]:
    """Score each example with a model that has not seen it. Each class is dealt evenly over the folds."""
    dealt = examples[np.argsort(known[examples], kind="stable")]
    folds = [dealt[fold::FOLDS] for fold in range(min(FOLDS, len(dealt)))]
    held_out = [scores(np.setdiff1d(dealt, fold), fold) for fold in folds]
    return np.concatenate(held_out), known[np.concatenate(folds)]


def _sharpness(held_out: Floats, truth: Codes) -> float:
    """Fit the temperature. The targets are softened, as a few examples all predicted right prove little."""
    doubt = 1 / (len(truth) + 2)

    def loss(sharpness: float) -> float:
        logs = np.log(softmax(held_out * sharpness) + 1e-12)
        return -float((1 - doubt) * logs[np.arange(len(truth)), truth].mean() + doubt * logs.mean())

    return float(minimize_scalar(loss, bounds=(0.05, 5), method="bounded").x)
