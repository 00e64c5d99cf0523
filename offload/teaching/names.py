"""Each text's chance of each class, from the classes' names alone."""

from collections.abc import Sequence

import numpy as np

from clair.offload.backends.windows import softmax
from clair.offload.teaching.space import Matrix, centred, smoothed, unit

_SHARPNESS = 12
_LEAST_LIKENESS = 0.22
_BARS = (0.7, 0.62)
"""How far a text must be on the way from the usual texts to a class's own, for one class and for several.

One class is a filter, and picks few rows. Several are meant to cover most.
"""
_MOST_BELIEF = 0.88


def chances_by_name(vectors: Matrix, names: Sequence[Matrix | None]) -> Matrix:
    """A name of None is the class of all other texts."""
    named = [place for place, name in enumerate(names) if name is not None]
    meanings = np.array([name for name in names if name is not None])
    chances = np.zeros((len(vectors), len(names)))
    clustered = smoothed(vectors)
    chances[:, named] = _among(clustered, meanings) if len(named) > 1 else 1
    if len(named) < len(names):
        own, way = centred(clustered), _BARS[len(named) > 1]
        margins = np.max([_margins(clustered @ meaning, own, meaning, way) for meaning in meanings], axis=0)
        inside = 1 / (1 + np.exp(-2 * _SHARPNESS * margins[:, None]))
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


def _margins(likeness: Matrix, own: Matrix, meaning: Matrix, way: float) -> Matrix:
    """Return how far each text is inside one class. The texts most like its name say what else belongs."""
    best, usual = np.sort(likeness)[-1 - min(len(likeness) // 100, 5)], np.quantile(likeness, 0.1)
    margins = likeness - max(_LEAST_LIKENESS, usual + way * (best - usual))
    for _ in range(2):
        inside = margins > 0
        if inside.all() or not inside.any():
            break
        scores = own @ unit(unit(own[inside].mean(axis=0)) + meaning)
        bar = way * scores[inside].mean() + (1 - way) * scores[~inside].mean()
        margins = np.minimum(scores - bar, likeness - _LEAST_LIKENESS / 2)
    return np.asarray(margins)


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
