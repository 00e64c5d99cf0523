"""A matching job's steps: read the fields, find candidates, compare them in batches, and decide."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import compress
from typing import Any, Protocol, TypeVar

from clair.offload.backends.base import Answer, Result, Row
from clair.offload.matching.compare import compare
from clair.offload.matching.decide import (
    Link,
    Pair,
    doubt_shared_phones,
    group,
    link,
    ruled_out,
    without_noise,
)
from clair.offload.matching.fields import Cells, Field, Record, read_fields
from clair.offload.matching.tables import Comparison
from clair.offload.matching.wording import worded_apart
from clair.offload.rows.cells import cell_text

BATCH_PAIRS = 10_000
_SHOWN = 8
_ADDED = "clair_match (the partner's row, from 1), clair_score, clair_uncertain"
T = TypeVar("T")


class Spread(Protocol):
    def __call__(self, calls: Iterable[Callable[[], T]], /) -> Iterator[T]:
        """Run picklable calls on the workers, and yield their results in order."""


@dataclass(frozen=True)
class _Side:
    """A table's distinct records. Rows that read the same are compared once."""

    records: list[Record]
    rows: list[list[int]]
    """For each record, the indices of its rows."""

    @classmethod
    def of(cls, fields: Sequence[Field], records: Sequence[Record]) -> "_Side":
        """A row that has only one category, such as its town, is no record of anything."""
        rows: dict[Record, list[int]] = {}
        for index, record in enumerate(records):
            filled = [field.kind for field, text in zip(fields, record, strict=True) if text]
            if filled and filled != ["category"]:
                rows.setdefault(record, []).append(index)
        return cls(list(rows), list(rows.values()))


@dataclass(frozen=True)
class _Search:
    fields: list[Field]
    left: _Side
    right: _Side
    pairs: list[tuple[int, int, float]]


def match_rows(rows: Sequence[Row], columns: Sequence[str], comparison: Comparison, spread: Spread) -> Result:
    """Answer each row. The work is done in the calls that `spread` runs."""
    left = _cells(rows, columns)
    right = _cells(comparison.against.rows(), comparison.against_columns) if comparison.against else None
    (found,) = spread([partial(_search, left, right, named=comparison.named)])
    kinds, ours, theirs = [field.kind for field in found.fields], found.left.records, found.right.records
    batches = (
        partial(
            compare,
            kinds,
            [(ours[a], theirs[b], cosine) for a, b, cosine in found.pairs[at : at + BATCH_PAIRS]],
        )
        for at in range(0, len(found.pairs), BATCH_PAIRS)
    )
    verdicts = (verdict for batch in spread(batches) for verdict in batch)
    pairs = [
        Pair(score, a, b, clash, covered)
        for (a, b, _), (score, clash, covered) in zip(found.pairs, verdicts, strict=True)
    ]
    if right is None:
        ((links, firsts),) = spread([partial(group, kinds, pairs, ours)])
    else:
        pairs = without_noise(kinds, pairs, ours, theirs)
        (links,) = spread([partial(link, pairs, (len(ours), len(theirs)))])
    doubt_shared_phones(kinds, pairs, links, ours, theirs)
    matches = [(record, best.other) for record, best in links.items() if best.matched]
    if right is None:  # Two spellings of York and two of New York each have a sure partner, in one group.
        matches += [
            (record, firsts[record]) for record, other in matches if firsts[record] not in (record, other)
        ]
    (doubts,) = spread([partial(worded_apart, kinds, [(ours[a], theirs[b]) for a, b in matches])])
    for record, _ in compress(matches, doubts):
        links[record].uncertain = True
    answers = _answers(len(rows), found, links)
    if right is None:
        facts = _add_groups(answers, found.left, firsts)
    else:
        facts = _against_facts(answers, found.fields, left, right)
    facts["adds"] = _ADDED + (", clair_group" if right is None else "")
    lost = zip(found.fields, ruled_out(pairs, links, len(kinds)), strict=True)
    if apart := {" + ".join(field.left): count for field, count in lost if count}:
        facts["kept_apart_by"] = apart
    return Result(answers, _samples(answers, found, links, left, right) | facts)


def _cells(rows: Iterable[Row], columns: Sequence[str]) -> Cells:
    cells: dict[str, list[object]] = {name: [] for name in columns}
    for row in rows:
        for name, column in cells.items():
            cell = row.get(name)
            column.append(cell if isinstance(cell, int | float | None) else cell_text(cell)[:400])
    return cells


def _search(left: Cells, right: Cells | None, *, named: bool) -> _Search:
    from clair.offload.matching.search import candidates  # Only the workers need SciPy.

    fields, records, others = read_fields(left, right, named=named)
    ours = _Side.of(fields, records)
    theirs = ours if right is None else _Side.of(fields, others)
    if not ours.records or not theirs.records:
        return _Search(fields, ours, theirs, [])
    one, other, cosines = candidates(fields, ours.records, None if right is None else theirs.records)
    pairs = {
        (a, b): cosine for a, b, cosine in zip(one.tolist(), other.tolist(), cosines.tolist(), strict=True)
    }
    if right is None:
        pairs = {(min(pair), max(pair)): cosine for pair, cosine in pairs.items()}
    else:  # A record that is all common words still finds its exact copy.
        copies = {record: index for index, record in enumerate(theirs.records)}
        pairs |= {(index, copies[record]): 1 for index, record in enumerate(ours.records) if record in copies}
    return _Search(fields, ours, theirs, [(a, b, cosine) for (a, b), cosine in pairs.items()])


def _answers(count: int, found: _Search, links: dict[int, Link]) -> list[Answer]:
    answers: list[Answer] = [
        {"clair_match": None, "clair_score": None, "clair_uncertain": False} for _ in range(count)
    ]
    for record, best in links.items():
        partner = found.right.rows[best.other][0] + 1 if best.matched else None
        for index in found.left.rows[record]:
            answers[index].update(
                clair_match=partner, clair_score=round(best.score, 3), clair_uncertain=best.uncertain
            )
    return answers


def _add_groups(answers: list[Answer], side: _Side, firsts: list[int]) -> dict[str, Any]:
    """Number each group after its first row, and link the rows that read the same. Return the counts."""
    for index, answer in enumerate(answers):
        answer["clair_group"] = index + 1
    for rows, first in zip(side.rows, firsts, strict=True):
        for index in rows:
            answers[index]["clair_group"] = side.rows[first][0] + 1
            if rows[1:]:
                answers[index].update(clair_match=rows[index == rows[0]] + 1, clair_score=1.0)
                answers[index]["clair_uncertain"] &= side.rows[first] is not rows
    sizes = Counter(answer["clair_group"] for answer in answers)
    return {"groups": sum(size > 1 for size in sizes.values()), "distinct": len(sizes)}


def _against_facts(answers: list[Answer], fields: list[Field], left: Cells, right: Cells) -> dict[str, Any]:
    compared = {" + ".join(field.left): " + ".join(field.right) for field in fields}
    skipped = [name for name in left if not any(name in field.left for field in fields)]
    return {
        "against_rows": len(next(iter(right.values()))),
        **({"compared_with": compared} if any(one != other for one, other in compared.items()) else {}),
        **({"not_compared": skipped} if skipped else {}),
    }


def _samples(
    answers: list[Answer], found: _Search, links: dict[int, Link], left: Cells, right: Cells | None
) -> dict[str, Any]:
    """Return doubtful pairs side by side, the likeliest first, and a few of the sure ones."""

    def text(cells: Cells, names: Iterable[Sequence[str]], index: int) -> str:
        texts = (cell_text(cells[name][index]).strip() for each in names for name in each)
        return " | ".join(filter(None, texts))

    def shown(index: int, other: int) -> dict[str, Any]:
        return {
            "row": index + 1,
            "text": text(left, (field.left for field in found.fields), index),
            "other_row": other + 1,
            "other_text": text(right or left, (field.right for field in found.fields), other),
            "score": answers[index]["clair_score"],
        }

    doubtful: dict[object, dict[str, Any]] = {}
    sure: dict[object, dict[str, Any]] = {}
    for record, rows in enumerate(found.left.rows):
        index, answer = rows[0], answers[rows[0]]
        other = answer["clair_match"] - 1 if answer["clair_match"] else None
        if other is None and answer["clair_uncertain"]:
            other = found.right.rows[links[record].other][0]
        sample, most = (doubtful, _SHOWN) if answer["clair_uncertain"] else (sure, 3)
        if other is not None and len(sample) < most:
            guess = {"matched": bool(answer["clair_match"])} if sample is doubtful else {}
            sample.setdefault(index if right else frozenset((index, other)), shown(index, other) | guess)
    samples = {"uncertain_sample": doubtful, "matched_sample": sure}
    return {name: list(sample.values()) for name, sample in samples.items() if sample}
