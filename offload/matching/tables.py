"""What a matching job compares: its columns, and its second table. Importing this loads no library."""

import hashlib
import re
from collections.abc import Callable, Container, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from typing import Any, Self

from clair.errors import InputError, LimitError
from clair.offload.rows.choose import match_columns
from clair.offload.rows.column import Column
from clair.offload.rows.data import OpenRows, name_in
from clair.offload.rows.names import ADDED, fold
from clair.offload.rows.table import Table
from clair.offload.rows.workbook import WORKBOOK_SUFFIXES
from clair.store import Store

MAX_ROWS = 200_000
MAX_COLUMNS = 40
IDENTIFYING = frozenset(
    """invoice order receipt bill po serial model part mpn isbn ean upc gtin vat tax passport
    rechnung rechnungsnummer facture factura""".split()  # noqa: SIM905
)
"""Words that make a column's number that of the thing itself, and not of its row in one system."""
_BOOKKEEPING = frozenset(
    "created updated modified added imported signup registered scraped source url link image".split()  # noqa: SIM905
)
_SHARED_KEYS = ("sku",)
"""Ids that two tables may have in common, though within one they differ for each row."""
_STRIDE = 4096
_SHEET = re.compile(rf"(.+(?:{'|'.join(map(re.escape, WORKBOOK_SUFFIXES))}))#([^/\\]+)", re.I)


@dataclass(frozen=True)
class Comparison:
    columns: tuple[str, ...]
    named: bool
    """Whether the caller chose the columns."""
    against: Table | None = None
    against_columns: tuple[str, ...] = ()
    """Those among which the partners of `columns` are sought."""

    @classmethod
    def of(cls, table: Table, wanted: Sequence[str], against: Table | None) -> Self:
        """`wanted` may hold names of either table."""
        if against is None or _same(table, against):
            return cls(_limited(table, match_columns(table, wanted) or _usable(table)), bool(wanted))
        own, other = ({fold(name) for name in each.columns} for each in (table, against))
        theirs = [name for name in wanted if fold(name) in other - own]
        columns = match_columns(table, [name for name in wanted if name not in theirs])
        shared = [name for name in against.columns if fold(name) in map(fold, columns)]
        partners = (*shared, *(match_columns(against, theirs) or _usable(against, _SHARED_KEYS)))
        partners = _limited(against, tuple(dict.fromkeys(partners)))
        against.require(partners)
        return cls(_limited(table, columns or _usable(table, _SHARED_KEYS)), bool(columns), against, partners)

    def digest(self, tick: Callable[[], None]) -> bytes:
        """Return a hash of the second table's rows, and refuse too many."""
        digest = hashlib.sha256()
        if self.against:
            with closing(self.against.rows()) as rows:
                for number, row in enumerate(rows, 1):
                    digest.update(repr(row).encode())
                    if number % 256 == 0:
                        tick()
                    if number > MAX_ROWS:
                        raise LimitError(f"{self.against.name} has more than {MAX_ROWS:,} rows. Split them.")
        return digest.digest()

    def description(self) -> dict[str, Any]:
        """Return its part of `ran_on`."""
        if self.against is None:
            return {}
        name = self.against.path.name if self.against.path else self.against.name.strip("`")
        return {"against": name, "against_sheets": list(self.against.sheets_read)}


def open_against(against: object, open_rows: OpenRows) -> Table:
    """Open the second table. As in a query, `book.xlsx#Orders` is one sheet."""
    found = _SHEET.fullmatch(name_in(against) or "")
    return open_rows(found[1], (found[2],)) if found else open_rows(against, None)


def lasting(against: object, open_rows: OpenRows, store: Store) -> str:
    """Return a handle or an absolute path that gives the rows of `against` after a restart too."""
    try:
        table = open_against(against, open_rows)
    except InputError as error:
        raise type(error)(f"`against`: {str(error).replace('`data`', 'it')}") from error
    if table.path:
        return "#".join([str(table.path), *(table.sheets_read if table.sheets[1:] else ())])
    if handle := name_in(against):
        status = store.entry(handle).meta.get("job", {}).get("status", "done")
        if status != "done":
            raise InputError(f"the job {handle} is {status}, so not all its rows are there. Let it finish.")
        return handle
    handle, rows = store.new_rows(), table.rows()
    while part := list(islice(rows, _STRIDE)):
        store.append_rows(handle, part)
    return handle


def _same(table: Table, other: Table) -> bool:
    return table.path is not None and (table.path, table.sheets_read) == (other.path, other.sheets_read)


def _usable(table: Table, keys: Container[str] = ()) -> tuple[str, ...]:
    """Return the columns that describe a row's subject: no row ids, and no notes on how the row came."""
    names = [name for name in table.columns if not name.startswith(ADDED) and name != table.sheet_column]
    columns = [Column(table, name) for name in names if name not in table.unusable]
    found = [column.name for column in columns if _describes(column) or column.words[-1] in keys]
    return tuple(found[:MAX_COLUMNS] or names or table.columns)


def _describes(column: Column) -> bool:
    if not _BOOKKEEPING.isdisjoint(column.words):
        return False
    if not IDENTIFYING.isdisjoint(column.words):
        return True
    numbers = [[str(start + n) for n in range(max(3, len(column.texts)))] for start in (0, 1)]
    return not column.is_id() and column.texts not in numbers


def _limited(table: Table, columns: tuple[str, ...]) -> tuple[str, ...]:
    if len(columns) > MAX_COLUMNS:
        raise LimitError(f"{table.name}: matching compares at most {MAX_COLUMNS} columns. Name fewer.")
    return columns
