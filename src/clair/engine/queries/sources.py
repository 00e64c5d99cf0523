"""A query's tables, opened by the readers."""

import hashlib
import json
import os
from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import partial
from pathlib import Path

from clair.errors import InputError
from clair.offload.rows.data import Tables, name_in
from clair.offload.rows.parquet import is_parquet
from clair.offload.rows.screening import holds_only_data
from clair.offload.rows.strays import is_one_row
from clair.offload.rows.table import Table
from clair.query.result import stored_types
from clair.query.sources import Contents, CsvFile, ParquetFile, TableSource
from clair.roots import Roots
from clair.store import HANDLE, Store

_ADVICE = {
    "the option `sheet`": "#SHEET after the path",
    "Leave `sheet` out.": "Leave out what follows the #.",
    "`data` must be": "each table must be",
    "Pass one of them alone.": "Name one after a #, as in DATA#LIST.",
}
"""The readers' advice for a job, and what it is for a query."""


def source_of(data: object, roots: Roots, store: Store, tables: Tables) -> TableSource:
    """The read rule is applied here, so that it also holds for a table that is still loaded."""
    given = name_in(data)
    if given is None:
        digest = hashlib.sha256(json.dumps(data, default=str).encode()).digest()
        return TableSource(partial(_contents, partial(tables.open, data)), lambda: digest, keep=False)
    name, part = _split(given, roots)
    if HANDLE.fullmatch(name):
        return _stored(name, part, store, tables)
    real = roots.resolve(name)
    contents = partial(_contents, partial(tables.open_part, real, part))
    return TableSource(contents, partial(_file_version, real, part), keep=not os.path.isdir(real))


def _split(name: str, roots: Roots) -> tuple[str, str | None]:
    """Split `book.xlsx#Orders` at the first # that follows a handle or a file's name."""
    for place in (place for place, character in enumerate(name[:1000]) if character == "#" and place):
        whole = name[:place]
        if HANDLE.fullmatch(whole):
            return whole, name[place + 1 :]
        if not os.path.exists(roots.place(name)) and os.path.isfile(roots.place(whole)):
            return whole, name[place + 1 :]
    return name, None


def _stored(handle: str, part: str | None, store: Store, tables: Tables) -> TableSource:
    entry = store.entry(handle)
    version = (handle, part, entry.extent)
    if entry.kind == "rows" and part is None and (types := stored_types(entry)):
        return TableSource(
            lambda: Contents(partial(store.rows, handle), tuple(types), types=types), lambda: version
        )
    return TableSource(partial(_contents, partial(tables.open_part, handle, part)), lambda: version)


def _file_version(path: Path, part: str | None) -> Hashable:
    try:
        status = path.stat()
    except OSError:
        return path  # Opening it says what is wrong.
    return path, part, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _contents(open: Callable[[], Table]) -> Contents:
    try:
        table = open()
    except InputError as error:
        raise type(error)(_reworded(str(error))) from error
    table.notes[:] = map(_reworded, table.notes)
    contents = Contents(table.rows, table.columns, table.notes, unusable=table.unusable)
    if table.ambiguous:
        note = "is text, because its points could mark decimals or thousands"
        types, notes = (dict.fromkeys(table.ambiguous, value) for value in ("VARCHAR", note))
        return replace(contents, types=types, column_notes=notes)
    path, separator = table.path, table.separator
    if path and separator:
        only_rows = partial(holds_only_data, path, separator, table.header_lines, len(table.columns))
        one_row = partial(is_one_row, separator, len(table.columns))
        file = CsvFile(path, separator, table.header_lines, table.columns, table.sample, one_row)
        return replace(contents, file=file, file_holds_only_rows=only_rows)
    return replace(contents, file=ParquetFile(path)) if path and is_parquet(path) else contents


def _reworded(text: str) -> str:
    for old, new in _ADVICE.items():
        text = text.replace(old, new)
    return text
