"""The themes of the negative rows: what they speak of more often than the other rows do.

A theme is a few words that mean much the same or come together. Its count is of the rows that use the
first of them, or a word of like meaning. A row can have several themes.

Only rows that the model is sure of make a theme. The others still count for one, because a complaint
that just states a fact is often among them.
"""

import random
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache, partial
from typing import Any, NamedTuple

from clair.errors import ModelError
from clair.offload.theme_words import rows_by_stem

THEMES = 6
SAMPLE = 20_000
"""With more negative texts than this, the counts are scaled up from a sample."""
_READ = 5_000
_CANDIDATES = 60
_ALIKE = 0.52
_APART = 1.6
"""A theme's word is at least this many times as common in the negative rows as in the others."""
_EVERYWHERE = 0.95
_THIN = 0.4
"""Where such words cover less of the negative rows, what all rows judge counts too."""
_ASPECT = (0.04, 0.145)
"""That is in at least this share of the negative rows, and at most this of all: more is their subject."""
_EXCERPT = 100


class Complaint(NamedTuple):
    text: str
    sure: bool
    negative: bool = True
    """False for a row that is there only for comparison."""


def find_themes(sample: list[Complaint], total: int) -> list[dict[str, Any]]:
    """Return up to six themes, the largest first, as `{theme, count, examples}`.

    `total` is how many negative rows the sample stands for.
    """
    uses, spelling = rows_by_stem([complaint.text for complaint in sample])
    negative = {row for row, complaint in enumerate(sample) if complaint.negative}
    rows = {stem: found & negative for stem, found in uses.items()}
    sure = {row for row in negative if sample[row].sure}
    least = max(2, len(sure) // 200)

    def is_as_common(stem: str, times: float) -> bool:
        """One mention elsewhere is let pass, so that a few other rows cannot veto a theme."""
        elsewhere = (len(uses[stem]) - len(rows[stem]) - 1) / max(1, len(sample) - len(negative))
        return len(rows[stem]) / len(negative) >= times * elsewhere

    used = sorted(
        (stem for stem in rows if len(rows[stem] & sure) >= least), key=lambda s: (-len(rows[s]), s)
    )
    common = [stem for stem in used if is_as_common(stem, _APART)]
    # A word in every row, such as a form's label, tells no complaint from another.
    stems = [
        stem for stem in common if len(uses[stem]) <= max(_EVERYWHERE * len(sample), 2 * least)
    ] or common
    of_stems = partial(_themes, sample, total, rows, spelling, least)
    themes = of_stems(stems[:_CANDIDATES])
    if sum(theme["count"] for theme in themes) >= _THIN * total:
        return themes
    # Guests blame the food and the service about as often as they praise them.
    aspects = [
        stem
        for stem in used
        if len(rows[stem]) >= max(_ASPECT[0] * len(negative), 2 * least)
        and len(uses[stem]) <= _ASPECT[1] * len(sample)
        and is_as_common(stem, 1 / _APART)
    ]
    return (
        of_stems([stem for stem in used if stem in {*stems[:_CANDIDATES], *aspects}]) if aspects else themes
    )


def _themes(
    sample: list[Complaint],
    total: int,
    rows: dict[str, set[int]],
    spelling: dict[str, str],
    least: int,
    stems: list[str],
) -> list[dict[str, Any]]:
    """`rows` has the negative rows that use each stem, and `stems` the candidates, the commonest first."""
    negative = {row for row, complaint in enumerate(sample) if complaint.negative}
    sure = {row for row in negative if sample[row].sure}
    alike = _likeness([spelling[stem] for stem in stems])

    groups: list[list[int]] = []
    for place, stem in enumerate(stems):
        fits = [max(alike(group[0], place), _together(rows[stems[group[0]]], rows[stem])) for group in groups]
        if fits and max(fits) >= _ALIKE:
            groups[fits.index(max(fits))].append(place)
        else:
            groups.append([place])

    # A word that only came along with the first adds no rows: it has other uses too.
    members = [
        set[int]().union(*(rows[stems[place]] for place in group if alike(group[0], place) >= _ALIKE))
        for group in groups
    ]
    themes: list[dict[str, Any]] = []
    covered: set[int] = set()
    while members and len(themes) < THEMES:
        best = max(range(len(members)), key=lambda index: len(members[index] - covered))
        group, found = groups.pop(best), members.pop(best)
        if len(found - covered) < least:
            break
        if len(found) <= len(negative) / 2:
            covered |= found
        themes.append(
            {
                "theme": ", ".join(spelling[stems[place]] for place in group[:3]),
                "count": round(len(found) * total / len(negative)),
                "examples": _examples(sample, found & sure, [rows[stems[p]] for p in group], stems[group[0]]),
            }
        )
    return sorted(themes, key=lambda theme: -theme["count"])


def sample_of(complaints: Iterable[Complaint]) -> tuple[list[Complaint], int]:
    """Return even samples of bounded size of the negative rows and the others, and how many were negative."""
    chance = random.Random(0)
    samples: dict[bool, list[Complaint]] = {True: [], False: []}
    totals: Counter[bool] = Counter()
    for text, sure, negative in complaints:
        totals[negative] += 1
        if totals[negative] <= SAMPLE:
            samples[negative].append(Complaint(text[:_READ], sure, negative))
        elif (place := chance.randrange(totals[negative])) < SAMPLE:
            samples[negative][place] = Complaint(text[:_READ], sure, negative)
    return samples[True] + samples[False], totals[True]


def _likeness(words: list[str]) -> Callable[[int, int], float]:
    """Compare words by meaning. Without the embedding model, each word is like itself alone."""
    if len(words) > 1:
        with suppress(ModelError):
            vectors = _embedder().embed(words)
            return lambda one, other: float(vectors[one] @ vectors[other])
    return lambda one, other: float(one == other)


@cache
def _embedder() -> Any:
    from clair.embedding.embedder import Embedder

    return Embedder()


def _together(first: set[int], other: set[int]) -> float:
    """Every word comes together with a very common one, so only words of like frequency count."""
    return len(first & other) / len(other) if 4 * len(other) >= len(first) else 0


def _examples(sample: list[Complaint], rows: set[int], uses: list[set[int]], stem: str) -> list[str]:
    """Prefer texts that use several of the theme's words, and are short enough to show whole."""
    texts = {row: sample[row].text for row in rows}
    ranked = sorted(
        rows, key=lambda row: (not 25 <= len(texts[row]) <= _EXCERPT, -sum(row in u for u in uses), row)
    )
    excerpts: dict[str, None] = {}
    for row in ranked:
        text = " ".join(texts[row].split())
        start = (
            text.rfind(" ", 0, max(0, text.lower().find(stem[:-1]) - 30)) + 1 if len(text) > _EXCERPT else 0
        )
        excerpts[
            "…" * (start > 0) + text[start : start + _EXCERPT] + "…" * (len(text) > start + _EXCERPT)
        ] = None
        if len(excerpts) == 2:
            break
    return list(excerpts)
