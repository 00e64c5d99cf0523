"""A matching job with its steps run in this process."""

from clair.offload.matching import backend
from clair.offload.matching.tables import Comparison
from clair.offload.rows.inline import read_items


def match(rows, against=None, columns=()):
    table = read_items(rows)
    comparison = Comparison.of(table, columns, against and read_items(against))
    return backend.match_rows(
        list(table.rows()), comparison.columns, comparison, lambda calls: (call() for call in calls)
    )


def table(header, *lines):
    return [dict(zip(header.split("|"), line.split("|"), strict=True)) for line in lines]
