"""Open a job's `data` as a table, and export a handle's rows."""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from clair.errors import ClairError, InputError, NotFoundError
from clair.offload.rows import inline
from clair.offload.rows.export import write_rows
from clair.offload.rows.formats import read_path, read_unnamed
from clair.offload.rows.json_document import read_json_list, unframed
from clair.offload.rows.records import records_in
from clair.offload.rows.sheet import Sheets
from clair.offload.rows.source import Source
from clair.offload.rows.table import Table
from clair.offload.rows.workbook import WORKBOOK_SUFFIXES, read_workbook
from clair.roots import Roots
from clair.store import HANDLE, Store

OpenRows = Callable[[object, tuple[str | int, ...] | None], Table]
"""Opens a job's `data`, at the given sheets."""


def name_in(data: object) -> str | None:
    """Return the path or handle that `data` is, or None where it holds the rows itself."""
    text = str(data).strip() if isinstance(data, str | Path) else ""
    return _unquoted(text) if text and "\n" not in text and text[0] + text[-1] not in ("[]", "{}") else None


def _unquoted(text: str) -> str:
    return text[1:-1] if text[0] + text[-1] in ('""', "''") else text


@dataclass
class Tables:
    _store: Store
    _roots: Callable[[], Roots]

    def open(self, data: object, sheet: Sheets = None) -> Table:
        """Open a list of items, a path, a handle, or rows that were sent as text."""
        if isinstance(data, Path):
            return read_path(self._roots().resolve(data), self._roots().allows, sheet)
        if isinstance(data, Mapping):
            return inline.read_items(records_in(dict(data), "`data`", []))
        if isinstance(data, str) and data.strip():
            return self._open_text(data.strip(), sheet)
        if isinstance(data, Sequence) and not isinstance(data, str | bytes):
            return inline.read_items(data)
        raise InputError("`data` must be a list of items, a handle or a file's path")

    def open_part(self, data: Path | str, part: str | None) -> Table:
        """Open a file or a handle, or with `part` one sheet of a workbook or one list of a JSON object."""
        if part is None:
            return self.open(data)
        if isinstance(data, str):
            return read_json_list(Source.of_text(data, unframed(self._store.text(data))), part)
        if data.suffix.lower() == ".json":
            return read_json_list(Source.of_file(data.name, self._roots().resolve(data)), part)
        return self.open(data, part)

    def open_handle(self, handle: str) -> Table:
        if self._store.entry(handle).kind == "text":
            return read_unnamed(Source.of_text(handle, unframed(self._store.text(handle))))

        return Table.of(handle, lambda: (row for row in self._store.rows(handle)))

    def export(self, handle: str, path: Path, *, overwrite: bool) -> int:
        """Write a handle's rows to a file, and return their number."""
        source = self._source_workbook(handle) if path.suffix.lower() == ".xlsx" else None
        return write_rows(path, self.open_handle(handle).rows, overwrite=overwrite, source=source)

    def _source_workbook(self, handle: str) -> Table | None:
        """Follow a chain of jobs back to its input, and open that if it is a workbook that still exists."""
        with suppress(ClairError, OSError):
            job = self._store.entry(handle).meta.get("job", {})
            source = job.get("source") or ""
            if HANDLE.fullmatch(source):
                return self._source_workbook(source)
            if source.lower().endswith(WORKBOOK_SUFFIXES) and os.path.isfile(source):
                path = self._roots().resolve(source)
                return read_workbook(path.name, path, job["options"].get("sheet"), styled=True)
        return None

    def _open_text(self, text: str, sheet: Sheets) -> Table:
        if HANDLE.fullmatch(text):
            return self.open_handle(text)
        if "\n" in text:
            return read_unnamed(Source.of_text(inline.NAME, text))
        if text[0] + text[-1] in ("[]", "{}"):
            # Models often send a list as a string that holds its JSON.
            try:
                decoded = json.loads(text, strict=False)
            except (ValueError, RecursionError) as error:
                raise InputError(f"`data` starts like JSON, but is not valid: {str(error)[:200]}") from error
            return self.open(decoded)
        name = _unquoted(text)
        try:
            return self.open(Path(name), sheet)
        except NotFoundError as error:
            if " " in name and not os.path.splitext(name)[1][1:].isalnum():
                raise NotFoundError(
                    "`data` names no file or handle. To send items, put them in a list."
                ) from error
            raise
