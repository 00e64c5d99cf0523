"""What is strange about a row, in words. A row without a reason is not flagged."""

from collections.abc import Iterator, Sequence
from datetime import timedelta
from itertools import combinations

import numpy as np
from scipy.ndimage import median_filter

from clair.offload.backends.columns import EPOCH, FeatureColumn, Floats
from clair.offload.backends.outliers import FEWEST, outliers, resolution
from clair.offload.rows.cells import is_missing

Finding = tuple[int, str, str]
"""A row, the column to blame, and the reason."""
_GROUP = 20
_MOST_PAIRED = 20
_SAMPLE = 5000
_RELATED = 0.85


def find_reasons(columns: Sequence[FeatureColumn]) -> dict[int, list[str]]:
    """Return the reasons of each strange row: the plainest one for each of its columns."""
    categories = [column for column in columns if column.kind == "category"]
    measures = [column for column in columns if column.kind != "category"]
    numbers = [column for column in measures if column.kind == "number"][:_MOST_PAIRED]
    dates = next((column for column in measures if column.kind == "date"), None)
    groupings = categories[:_MOST_PAIRED] + ([_weekends(dates)] if dates else [])
    order = np.argsort(dates.values, kind="stable") if dates else np.arange(len(columns[0].values))
    tests = len(measures)
    checks = [
        *(_extremes(column, groupings, tests) for column in measures),
        *map(_strays, measures),
        *map(_rare, categories),
        *(_in_groups(column, by, tests * len(groupings)) for column in numbers for by in groupings),
        *(_in_sequence(column, order, tests) for column in numbers),
    ]
    found: dict[int, dict[str, str]] = {}
    for check in checks:
        for row, name, reason in check:
            found.setdefault(row, {}).setdefault(name, reason)
    for one, other in combinations(numbers, 2):
        for row, name, reason in _in_pairs(one, other, tests**2):
            found.setdefault(row, {name: reason})
    return {row: list(reasons.values()) for row, reasons in found.items()}


def _extremes(column: FeatureColumn, groupings: Sequence[FeatureColumn], tests: int) -> Iterator[Finding]:
    # Dates come in bursts, so only one that is at least a month off counts.
    step = 7 if column.kind == "date" else resolution(column.values)
    far = outliers(column.values, tests, step)
    if not far.any():
        return
    usual = _range(column, column.values[far == 0])
    for by in groupings:
        # Rent is far above the other expenses, and not strange.
        for code in np.unique(by.values[far != 0]):
            members = by.values == code
            if members.sum() >= FEWEST and (far[members] != 0).mean() >= 0.8:
                far[members] = 0
    for row in np.flatnonzero(far).tolist():
        yield row, column.name, f"{_cell(column, row)} is far {_side(column, far[row])} the usual {usual}"


def _strays(column: FeatureColumn) -> Iterator[Finding]:
    strays = [
        row for row in np.flatnonzero(np.isnan(column.values)).tolist() if not is_missing(column.cells[row])
    ]
    if len(strays) <= max(1, 0.01 * len(column.values)):
        for row in strays:
            yield row, column.name, f'{column.name} "{column.shown(row)}" is not a {column.kind}'


def _rare(column: FeatureColumn) -> Iterator[Finding]:
    """A value is rare only where the column's other values are all common, not at the end of a long tail."""
    counts = np.bincount(column.values[~np.isnan(column.values)].astype(int))
    total = counts.sum()
    for first in range(1, len(counts)):
        few = counts[first:].sum() <= max(1, 0.02 * total) and counts[first] <= max(2, min(5, 0.005 * total))
        if few and counts[first - 1] >= 8 * counts[first]:
            for row in np.flatnonzero(column.values >= first).tolist():
                count = counts[int(column.values[row])]
                yield (
                    row,
                    column.name,
                    f'{column.name} "{column.shown(row)}" is rare: {count} of {total} rows',
                )
            return


def _in_groups(column: FeatureColumn, by: FeatureColumn, tests: int) -> Iterator[Finding]:
    counts = np.bincount(by.values[~np.isnan(by.values)].astype(int))
    groups = min(50, int((counts >= _GROUP).sum()))
    stride = len(column.values) // _SAMPLE + 1
    for code in range(groups):
        members = np.flatnonzero(by.values == code)
        values = column.values[members]
        others = column.values[::stride][by.values[::stride] != code]
        if np.isnan(values).all() or np.isnan(others).all():
            continue
        low, high = np.nanquantile(values, [0.1, 0.9])
        # A group that is like the rest adds nothing to the test of the whole column, but false alarms.
        if ((others < low) | (others > high)).mean() < 0.5:
            continue
        far = outliers(values, tests * groups, max(resolution(values), 0.015 * abs(low + high)))
        usual = f"{_range(column, values[far == 0])} for {_cell(by, members[0])}"
        for row, size in zip(members[far != 0], far[far != 0], strict=True):
            yield row, column.name, f"{_cell(column, row)} is far {_side(column, size)} the usual {usual}"


def _weekends(dates: FeatureColumn) -> FeatureColumn:
    weekend = dates.weekends()
    return FeatureColumn(
        "a", "category", weekend.astype(float), ["weekend" if on else "weekday" for on in weekend]
    )


def _in_sequence(column: FeatureColumn, order: np.ndarray, tests: int) -> Iterator[Finding]:
    """In a series with a trend or seasons, a spike or dip can lie well within the column's range."""
    rows = order[~np.isnan(column.values[order])]
    values = column.values[rows]
    changes = np.diff(values)
    # The column by which a table is sorted has no spikes, though its ends lie far from the rows beside them.
    if len(values) < 1.5 * _GROUP or (changes >= 0).all() or (changes <= 0).all():
        return
    expected = median_filter(values, footprint=[1, 1, 1, 0, 1, 1, 1], mode="mirror")
    steps = np.abs(changes)
    if not 0 < np.quantile(steps, 0.8) < 0.5 * np.subtract(*np.quantile(values, [0.75, 0.25])):
        return
    far = _off(values, expected, tests, max(float(np.median(steps)), resolution(values)))
    for place in np.flatnonzero(far).tolist():
        around = np.delete(values[max(0, place - 2) : place + 3], min(place, 2))
        # A step to a new level is near the rows on one side of it.
        if np.median(np.abs(around - values[place])) > 0.8 * abs(values[place] - expected[place]):
            side, near = _side(column, far[place]), _number(expected[place])
            reason = f"{_cell(column, rows[place])} is far {side} the rows around it, near {near}"
            yield rows[place], column.name, reason


def _in_pairs(one: FeatureColumn, other: FeatureColumn, tests: int) -> Iterator[Finding]:
    """Where two columns rise and fall together, a row can be strange with two ordinary values."""
    rows = np.flatnonzero(~np.isnan(one.values + other.values))
    sample = rows[:: len(rows) // _SAMPLE + 1]
    if len(rows) < 2 * _GROUP or abs(_rank_correlation(one.values[sample], other.values[sample])) < _RELATED:
        return
    rows = rows[np.argsort(one.values[rows], kind="stable")]
    values = other.values[rows]
    expected = median_filter(values, size=11, mode="nearest")
    far = _off(values, expected, tests, resolution(values))
    for place in np.flatnonzero(far[5:-5]) + 5:
        row, near = rows[place], _number(expected[place])
        yield row, other.name, f"{_cell(other, row)} does not fit {_cell(one, row)}, which goes with {near}"


def _off(values: Floats, expected: Floats, tests: int, step: float) -> Floats:
    """Noise often grows with the level, so a value must be far off both in amount and in proportion."""
    far = outliers(values - expected, tests, step)
    if far.any() and (expected > 0).all():
        far *= outliers((values - expected) / expected, tests) != 0
    return far


def _rank_correlation(one: Floats, other: Floats) -> float:
    ranks = [np.searchsorted(np.sort(values), values) for values in (one, other)]
    return float(np.asarray(np.corrcoef(ranks))[0, 1]) if all(rank.any() for rank in ranks) else 0


def _cell(column: FeatureColumn, row: int) -> str:
    return f"{column.name} {column.shown(row)}"


def _side(column: FeatureColumn, far: float) -> str:
    return (("below", "above"), ("before", "after"))[column.kind == "date"][bool(far > 0)]


def _range(column: FeatureColumn, values: Floats) -> str:
    ends = np.nanquantile(values, [0.05, 0.95])
    dated = column.kind == "date"
    return " to ".join(
        dict.fromkeys(f"{EPOCH + timedelta(end):%Y-%m-%d}" if dated else _number(end) for end in ends)
    )


def _number(value: float) -> str:
    return f"{value:.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"
