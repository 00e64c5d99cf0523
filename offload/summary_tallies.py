"""What each kind of answer adds up to, in memory that does not grow with the rows."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from clair.offload.backends import Item, Row, Work
from clair.offload.backends.base import joined
from clair.offload.rows.cells import cell_text, is_missing

MOST_SHOWN = 10
_MOST_COUNTED = 200_000


@dataclass(frozen=True)
class Detail:
    """How much a summary shows: the length of its lists, and of the texts in them."""

    items: int
    chars: int

    def clip(self, value: object) -> str:
        text = " ".join(cell_text(value)[: self.chars * 8].split())
        return text if len(text) <= self.chars else f"{text[: self.chars]}…"

    def top(self, counts: Counter[str], least: int = 0) -> dict[str, int]:
        shown: Counter[str] = Counter()
        for name, count in counts.most_common(max(self.items, least)):
            shown[self.clip(name)] += count
        return dict(shown)


class Best:
    """The rows with the highest scores, one for each distinct text. The earlier row wins a tie."""

    def __init__(self) -> None:
        self._kept: dict[object, tuple[float, int, Row]] = {}
        self._floor = float("-inf")

    def offer(self, score: float, number: int, row: Row, identity: object) -> None:
        if score <= self._floor or identity in self._kept:
            return
        self._kept[identity] = (score, -number, row)
        if len(self._kept) > MOST_SHOWN:
            self._floor = self._kept.pop(min(self._kept, key=lambda key: self._kept[key][:2]))[0]

    def first(self, count: int) -> list[tuple[int, Row]]:
        ranked = sorted(self._kept.values(), key=lambda kept: kept[:2], reverse=True)
        return [(-negated, row) for _, negated, row in ranked[:count]]


class Tally:
    """Sees each row that had something to read. This one is for columns of the user's own."""

    def __init__(self, work: Work, added: Sequence[str]) -> None:
        self.work = work
        self.added = added
        self.rows = 0
        self.best = Best()
        self.counts: Counter[str] = Counter()
        self.total = 0.0

    def add(self, number: int, row: Row, item: Item) -> None:
        self.best.offer(-number, number, row, item)

    def result(self, detail: Detail) -> dict[str, Any]:
        shown = self.added[: detail.items]
        first = [
            {"row": number, **{column: detail.clip(row.get(column)) for column in shown}}
            for number, row in self.best.first(detail.items)
        ]
        return {"first_rows": first}

    def confidence(self) -> float | None:
        return None

    def text(self, row: Row, detail: Detail) -> str:
        return " | ".join(detail.clip(row.get(column)) for column in self.work.options.columns[:2])


class Labels(Tally):
    def __init__(self, work: Work, added: Sequence[str]) -> None:
        super().__init__(work, added)
        self._uncertain = 0
        self._unjudged = 0
        self._examples = 0
        self._rated = 0

    def add(self, number: int, row: Row, item: Item) -> None:
        if self.is_example(row):
            self._examples += 1
            return
        self.rows += 1
        confidence = row.get("clair_confidence")
        if isinstance(confidence, int | float):
            self._rated += 1
            self.total += confidence
        else:
            confidence = 0
        if row.get("clair_label") is not None:
            _count(self.counts, str(row["clair_label"]))
        else:
            self._unjudged += 1
        if row.get("clair_uncertain"):
            self._uncertain += 1
            self.best.offer(-confidence, number, row, item)

    def result(self, detail: Detail) -> dict[str, Any]:
        result: dict[str, Any] = {"counts": detail.top(self.counts, least=4 * detail.items)}
        if others := self.counts.total() - sum(result["counts"].values()):
            result["rows_with_other_labels"] = others
        if self._unjudged:
            result["unjudged"] = self._unjudged
        if self.work.options.target:
            result |= {"examples": self._examples, "predicted": self.rows}
        result["uncertain"] = self._uncertain
        if self._uncertain and not self.work.taught:
            result["uncertain_sample"] = [
                {"row": number, "text": self.text(row, detail), "guess": detail.clip(row.get("clair_label"))}
                for number, row in self.best.first(min(detail.items, 3))
            ]
        return result

    def is_example(self, row: Row) -> bool:
        target = self.work.options.target
        return bool(target and _is_example(row.get(target), row.get("clair_label")))

    def confidence(self) -> float | None:
        return round(self.total / self._rated, 3) if self._rated else None

    def text(self, row: Row, detail: Detail) -> str:
        if self.work.row_wise:
            return detail.clip(joined(self.work.item(row) or ("",)))
        return _cells(self.work, row, detail)


class EntityTally(Tally):
    def __init__(self, work: Work, added: Sequence[str]) -> None:
        super().__init__(work, added)
        self._names: dict[str, Counter[str]] = {}

    def add(self, number: int, row: Row, item: Item) -> None:
        for label, text in entities_of(row):
            self.counts[label] += 1
            _count(self._names.setdefault(label, Counter()), text)

    def result(self, detail: Detail) -> dict[str, Any]:
        labels = [label for label, _ in self.counts.most_common(min(detail.items + 1, 6))]
        return {
            "counts": detail.top(self.counts, least=4),
            "top": {detail.clip(label): detail.top(_in_any_case(self._names[label])) for label in labels},
        }


class Findings(Tally):
    """Matches of a pattern, or misspelt words."""

    def add(self, number: int, row: Row, item: Item) -> None:
        names = [f"{fix['word']} → {fix['suggestion'] or '?'}" for fix in row.get("clair_corrections", ())]
        if "clair_matches" in self.work.subtask.empty:
            names = [str(match) for match in row["clair_matches"]]
        self.rows += bool(names)
        self.total += len(names)
        for name in names:
            _count(self.counts, name)

    def result(self, detail: Detail) -> dict[str, Any]:
        kind = "matches" if "clair_matches" in self.work.subtask.empty else "corrections"
        top = detail.top(self.counts, least=2 * detail.items)
        return {kind: int(self.total), f"rows_with_{kind}": self.rows, "top": top}


class Scores(Tally):
    def add(self, number: int, row: Row, item: Item) -> None:
        if isinstance(row.get("clair_score"), int | float):
            self.rows += 1
            self.total += row["clair_score"]
            nearest = row.get("clair_nearest") if self.work.whole_table else None
            # Two rows that are each other's nearest are one finding.
            identity = frozenset((number, nearest)) if isinstance(nearest, int) else item
            self.best.offer(row["clair_score"], number, row, identity)

    def result(self, detail: Detail) -> dict[str, Any]:
        top = []
        for number, row in self.best.first(detail.items):
            top.append({"row": number, "text": self.text(row, detail), "score": row["clair_score"]})
            if self.work.whole_table:
                top[-1]["nearest"] = row["clair_nearest"]
        return {"mean_score": round(self.total / self.rows, 3) if self.rows else None, "top": top}


class AnomalyTally(Tally):
    def __init__(self, work: Work, added: Sequence[str]) -> None:
        super().__init__(work, added)
        self._unflagged = Best()

    def add(self, number: int, row: Row, item: Item) -> None:
        if row["clair_anomaly"]:
            self.rows += 1
            self.best.offer(row["clair_score"], number, row, number)
        elif row["clair_score"] is not None and not self.rows:
            self._unflagged.offer(row["clair_score"], number, row, number)

    def result(self, detail: Detail) -> dict[str, Any]:
        if not self.rows:  # A long tail is not flagged, and a bare zero would hide it.
            least = [
                {"row": number, "text": _cells(self.work, row, detail)}
                for number, row in self._unflagged.first(min(detail.items, 3))
            ]
            return {"anomalies": 0, "top": [], "least_usual": least}
        top = [
            # The first cell is usually the id or date by which the user knows the row.
            {
                "row": number,
                "first_cell": detail.clip(next(iter(row.values()))),
                "score": row["clair_score"],
                "reason": detail.clip(row["clair_reason"]),
            }
            for number, row in self.best.first(detail.items)
        ]
        return {"anomalies": self.rows, "top": top}


class Links(Tally):
    """The pairs that are shown side by side come with the job's facts."""

    def add(self, number: int, row: Row, item: Item) -> None:
        self.counts["unmatched" if row.get("clair_match") is None else "matched"] += 1
        self.counts["uncertain"] += bool(row.get("clair_uncertain"))

    def result(self, detail: Detail) -> dict[str, Any]:
        return {name: self.counts[name] for name in ("matched", "unmatched", "uncertain")}


_KINDS = {
    "clair_match": Links,
    "clair_label": Labels,
    "clair_entities": EntityTally,
    "clair_corrections": Findings,
    "clair_matches": Findings,
    "clair_anomaly": AnomalyTally,
    "clair_score": Scores,
}


def tally_for(work: Work, added: Sequence[str]) -> Tally:
    # These read their columns on trust, so they take only the subtask that defines them.
    foreign = {"clair_corrections", "clair_matches", "clair_anomaly", "clair_match"} - set(work.subtask.empty)
    kinds = (kind for column, kind in _KINDS.items() if column in added and column not in foreign)
    return next(kinds, Tally)(work, added)


def entities_of(row: Row) -> list[tuple[str, str]]:
    """Return each entity's label and text."""
    return [
        (str(entity.get("label")), str(entity.get("text"))) if isinstance(entity, dict) else ("", str(entity))
        for entity in row.get("clair_entities") or ()
    ]


def _cells(work: Work, row: Row, detail: Detail) -> str:
    return detail.clip(", ".join(f"{name}={cell_text(row.get(name))}" for name in work.options.columns))


def _is_example(target: object, label: object) -> bool:
    """A mark such as NA is a class in some columns. The row then keeps it as its label."""
    kept = label is not None and cell_text(target).strip().casefold() == cell_text(label).casefold()
    return kept or not is_missing(target)


def _in_any_case(counts: Counter[str]) -> Counter[str]:
    """Count "Visa" and "VISA" as one, under the commoner spelling."""
    spellings: dict[str, str] = {}
    merged: Counter[str] = Counter()
    for name, count in counts.most_common():
        merged[spellings.setdefault(name.casefold(), name)] += count
    return merged


def _count(counts: Counter[str], name: str) -> None:
    counts[name[:200]] += 1
    if len(counts) > _MOST_COUNTED:
        frequent = dict(counts.most_common(_MOST_COUNTED // 2))
        counts.clear()
        counts.update(frequent)
