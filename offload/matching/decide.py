"""Turns the scores of candidate pairs into partners and groups, and marks the doubtful ones."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import median
from typing import NamedTuple

from clair.offload.matching.compare import compare, differ_in_a_category, share
from clair.offload.matching.fields import Kind, Record

DUPLICATE = 0.6
"""The least score of two duplicates within one table."""
_CONTRADICTED = 0.2
"""What is left of a score where numbers, dates or codes contradict each other."""
_DOUBT = 0.1
_CLOSE = 0.9
_CHECKED_MEMBERS = 4


class Pair(NamedTuple):
    score: float
    left: int
    right: int
    conflicts: int
    covered: bool


@dataclass
class Link:
    """A record's best candidate."""

    other: int
    score: float
    matched: bool = False
    uncertain: bool = False


def link(pairs: list[Pair], sizes: tuple[int, int]) -> dict[int, Link]:
    """Give each left record its partner, the best pairs first.

    A partner that is taken goes to a further record only if that says nothing else, or if partners are
    commonly shared, as a customer is by orders. Otherwise that record is only a similar thing.
    """
    pairs = _ranked(pairs)
    best = {pair.left: pair for pair in reversed(pairs)}
    wanted = [pair.right for pair in best.values() if pair.score >= DUPLICATE]
    many_to_one = len(wanted) > 1.5 * len(set(wanted)) + 1
    links = {left: Link(pair.right, pair.score) for left, pair in best.items()}
    winners: dict[int, Pair] = {}
    rivals: Counter[int] = Counter()
    for pair in pairs:
        score, left, right, conflicts, covered = pair
        rivals[left] += score > _CLOSE * best[left].score
        if links[left].matched or conflicts or score < 0.6 * best[left].score:
            continue
        if right not in winners or (pair is best[left] and (many_to_one or (covered and score >= 0.4))):
            links[left] = Link(right, score, matched=True)
            winners.setdefault(right, pair)
    least = _least_score([pair.score for pair in winners.values()], min(sizes))
    for left, found in links.items():
        further = found.other in winners and winners[found.other].left != left
        found.matched = found.matched and found.score >= least
        if found.matched:
            contested = rivals[left] > 1 or (further and not many_to_one and found.score < _CLOSE)
            found.uncertain = found.score < max(least + _DOUBT, 0.45) or (contested and found.score < 0.999)
        else:
            outdone = further and not best[left].covered
            found.uncertain = found.score >= max(least - _DOUBT, DUPLICATE if outdone else 0.2)
    return links


def _least_score(scores: list[float], rows: int) -> float:
    """Return the least score of a match, going by how alike the two tables spell their shared rows.

    It is lower where most rows have a partner, because the rest then probably have one too.
    """
    likely = [score for score in scores if score >= 0.3]
    typical = median([*likely, 0.7, 0.7])
    return max(typical, 0.5) * (0.58 - 0.37 * (len(likely) / (rows + 10)) ** 3)


def without_noise(
    kinds: Sequence[Kind], pairs: list[Pair], ours: Sequence[Record], theirs: Sequence[Record]
) -> list[Pair]:
    """Drop the conflicts in fields on which two tables seldom agree, such as stock."""
    likely = [pair for pair in _best(pairs) if pair.score >= 0.3]
    noisy = 0
    for at in (at for at, kind in enumerate(kinds) if kind == "value"):
        clashes = [
            pair.conflicts >> at & 1 for pair in likely if ours[pair.left][at] and theirs[pair.right][at]
        ]
        noisy |= (sum(clashes) > max(2, 0.7 * len(clashes))) << at
    return [pair._replace(conflicts=pair.conflicts & ~noisy) for pair in pairs] if noisy else pairs


def doubt_shared_phones(
    kinds: Sequence[Kind],
    pairs: list[Pair],
    links: dict[int, Link],
    ours: Sequence[Record],
    theirs: Sequence[Record],
) -> None:
    """Mark the records without a partner whose candidate has their phone number and contradicts nothing."""
    for _, left, right, conflicts, _ in pairs:
        found = links[left]
        if not (found.matched or conflicts) and found.other == right:
            found.uncertain |= share("phone", kinds, ours[left], theirs[right])


def ruled_out(pairs: list[Pair], links: dict[int, Link], fields: int) -> list[int]:
    """Count, for each field, the records without a partner whose likely one differs in that field alone."""
    lost = Counter(
        pair.conflicts for pair in _best(pairs) if pair.score >= DUPLICATE and not links[pair.left].matched
    )
    return [lost[1 << at] for at in range(fields)]


def _best(pairs: list[Pair]) -> Iterable[Pair]:
    """Return each left record's best pair, before conflicts lower any score."""
    best: dict[int, Pair] = {}
    for pair in pairs:
        if pair.left not in best or pair.score > best[pair.left].score:
            best[pair.left] = pair
    return best.values()


def _ranked(pairs: list[Pair]) -> list[Pair]:
    counted = (pair._replace(score=pair.score * _CONTRADICTED) if pair.conflicts else pair for pair in pairs)
    return sorted(counted, key=lambda pair: (-pair.score, pair.left, pair.right))


def group(
    kinds: Sequence[Kind], pairs: list[Pair], records: Sequence[Record]
) -> tuple[dict[int, Link], list[int]]:
    """Return each record's link, and the first record of its group."""
    links: dict[int, Link] = {}
    members = [[index] for index in range(len(records))]
    for score, left, right, conflicts, _ in _ranked(pairs):
        ours, theirs = sorted((members[left], members[right]), key=len, reverse=True)
        matched = score >= DUPLICATE and not conflicts
        if matched and ours is not theirs:
            # "Invoice" is like the January one and the February one, and must not join them.
            across = [
                (records[one], records[other], 1.0)
                for one in ours[:_CHECKED_MEMBERS]
                for other in theirs[:_CHECKED_MEMBERS]
                if ours[1:]
            ]
            if matched := all(fit >= DUPLICATE and not clash for fit, clash, _ in compare(kinds, across)):
                ours += theirs
                for index in theirs:
                    members[index] = ours
        refused = score >= DUPLICATE and not matched
        uncertain = refused or DUPLICATE - _DOUBT <= score < DUPLICATE + _DOUBT
        uncertain |= matched and differ_in_a_category(kinds, records[left], records[right])
        for one, other in ((left, right), (right, left)):
            if one not in links or (matched and not links[one].matched):
                links[one] = Link(other, score, matched, uncertain)
            elif refused and len("".join(records[one])) < len("".join(records[other])):
                links[one].uncertain = True  # It says so little that it fits two different things.
    firsts = {id(each): each for each in members}
    lowest = {key: min(each) for key, each in firsts.items()}
    return links, [lowest[id(each)] for each in members]
