"""Each text's chance of each class, from the classes' names alone."""

from collections.abc import Sequence

import numpy as np

from clair.offload.backends.windows import softmax
from clair.offload.teaching.space import Indexes, Matrix, centred, smoothed, unit

_SHARPNESS = 12
_LEAST_LIKENESS = 0.22
_BAR = 0.7
"""How far a text must be on the way from the usual texts to those most like a name."""
_MOST_BELIEF = 0.88


def chances_by_name(vectors: Matrix, names: Sequence[Matrix | None]) -> Matrix:
    """A name of None is the class of all other texts."""
    named = [place for place, name in enumerate(names) if name is not None]
    meanings = np.array([name for name in names if name is not None])
    chances = np.zeros((len(vectors), len(names)))
    clustered = smoothed(vectors)
    chances[:, named] = _among(clustered, meanings) if len(named) > 1 else 1
    if len(named) < len(names):
        if len(named) > 1:
            odds = _odds_of_any(vectors, clustered, meanings, chances[:, named].argmax(axis=1))
        else:
            odds = _odds_of_one(clustered, meanings[0])
        inside = 1 / (1 + np.exp(-odds[:, None]))
        chances *= inside
        chances[:, [name is None for name in names]] = (1 - inside) / (len(names) - len(named))
    # Clusters make every text look sure, also where a whole cluster has the wrong name. So a guess is
    # doubted as far as the text alone does not point to it, and somewhat in any case.
    alone = chances.copy()
    alone[:, named] = softmax(vectors @ meanings.T * _SHARPNESS) * chances[:, named].sum(
        axis=1, keepdims=True
    )
    support = np.take_along_axis(alone, chances.argmax(axis=1)[:, None], 1) / alone.max(axis=1, keepdims=True)
    belief = _MOST_BELIEF * (1 + support**2) / 2
    return np.asarray(belief * chances + (1 - belief) / len(names))


def _odds_of_one(clustered: Matrix, meaning: Matrix) -> Matrix:
    """Return the log odds that each text passes a filter. The texts most like its name say what else does."""
    likeness, own = clustered @ meaning, centred(clustered)
    usual, best = _span(likeness)
    margins = likeness - np.maximum(_LEAST_LIKENESS, usual + _BAR * (best - usual))
    for _ in range(2):
        inside = margins > 0
        if inside.all() or not inside.any():
            break
        scores = own @ unit(unit(own[inside].mean(axis=0)) + meaning)
        bar = _BAR * scores[inside].mean() + (1 - _BAR) * scores[~inside].mean()
        margins = np.minimum(scores - bar, likeness - _LEAST_LIKENESS / 2)
    return np.asarray(6 * margins)


def _odds_of_any(vectors: Matrix, clustered: Matrix, meanings: Matrix, classes: Indexes) -> Matrix:
    """Return the log odds that each text has one of the named classes, of which `classes` is its likeliest.

    No fixed bar will do, because the names may cover all of a table or a twentieth of it. The weights are
    those of a logistic regression on tables drawn from BANKING77 and MMLU.
    """
    likeness, own = clustered @ meanings.T, centred(clustered)
    chosen = np.eye(len(meanings), dtype=bool)[classes]
    usual, best = _span(likeness)
    best = np.maximum(best, 0.3)  # A class may have no text at all.
    core = chosen & (likeness > usual + _BAR * (best - usual))
    like_the_core = (own @ unit(unit(core.T @ own) + meanings).T)[chosen]
    lead = likeness[chosen] - np.where(chosen, usual, likeness).max(axis=1)
    like_its_neighbours = (clustered * vectors).sum(axis=1)
    # Where the names cover the table, the mean text is nearly as like its name as the best ones are.
    shortfall = (best[classes] - likeness[chosen]).mean()
    prior = 6.1 / len(meanings) - 15.9 * shortfall - 6.7
    odds = prior + 4.1 * like_the_core + 1.6 * lead + 7.8 * like_its_neighbours
    # However little the names cover, each class keeps the texts that are most like its name.
    odds = np.maximum(odds, _SHARPNESS * (likeness - usual - 0.8 * (best - usual))[chosen])
    return np.asarray(np.minimum(odds, 2 * _SHARPNESS * (likeness[chosen] - _LEAST_LIKENESS / 2)))


def _span(likeness: Matrix) -> tuple[Matrix, Matrix]:
    """Return how like each name the usual texts are, and the best ones."""
    return np.quantile(likeness, 0.1, axis=0), np.sort(likeness, axis=0)[-1 - min(len(likeness) // 100, 5)]


def _among(clustered: Matrix, meanings: Matrix) -> Matrix:
    """Start from the names, then let each class move towards the texts that it got."""
    chances = softmax(clustered @ meanings.T * 2 * _SHARPNESS)
    # Each class counts alike for the centre. Else that of most rows would lose what marks it out.
    clustered = centred(clustered, chances @ (1 / (chances.sum(axis=0) + 5)))
    scores = clustered @ meanings.T
    for _ in range(3):
        chances = softmax(scores * 2 * _SHARPNESS)
        sizes = chances.sum(axis=0)[:, None]
        # A class that got few texts may have none in truth, and stays near its name.
        scores = clustered @ unit(meanings + unit(chances.T @ clustered) * sizes / (sizes + 10)).T
    return softmax(scores * _SHARPNESS)
