"""Workbooks of Excel and LibreOffice: the rows of one sheet, or of several in turn."""

import pickle
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain, count
from pathlib import Path

from clair.errors import InputError, LimitError
from clair.offload.rows.grid import Grid
from clair.offload.rows.names import TEXT_WORDS, fold, listing, words
from clair.offload.rows.sheet import Book, Sheet, Sheets, too_large, unreadable
from clair.offload.rows.table import SAMPLE_ROWS, Row, Rows, Styles, Table, columns_of

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
MAX_UNPACKED_BYTES = 2_000_000_000
MAX_PACKING = 200
MAX_SECONDS = 600
MAX_MEMORY = 6_000_000_000
MEMORY_BASE = 1_000_000_000
MEMORY_PER_BYTE = 100
_HARMLESS_BYTES = 20_000_000


def read_workbook(name: str, path: Path, wanted: Sheets, *, styled: bool = False) -> Table:
    """Only a `styled` table has number formats and links, which take several times as long to read."""
    choice = [] if wanted is None else [wanted] if isinstance(wanted, str | int) else list(wanted)
    book = _load(name, path, choice, styled)
    read = tuple(sheet.title for sheet in book.sheets)
    notes = []
    if not choice and len(book.titles) > 1:
        notes.append(
            f'read the sheet "{read[0]}" of {listing(book.titles)}; the option `sheet` chooses another'
        )
    if len(read) == 1:
        table = _table(name, book.sheets[0], notes)
    else:
        table = _stack(
            name, {sheet.title: _table(f"{name}, {sheet.title}", sheet, []) for sheet in book.sheets}
        )
    return replace(table, sheets=book.with_data, sheets_read=read)


def _load(name: str, path: Path, choice: Sequence[str | int], styled: bool) -> Book:
    """Parse in a child process, which can be stopped.

    calamine holds a whole sheet as a rectangle, and copies a shared text into each of its cells. So a tiny
    file can ask for any amount of memory, and a failed allocation aborts the process.
    """
    size = path.stat().st_size
    _check_packing(name, path, size)
    most = min(MAX_MEMORY, MEMORY_BASE + MEMORY_PER_BYTE * size)
    deadline = time.monotonic() + MAX_SECONDS
    command = [sys.executable, "-P", "-m", "clair.offload.rows.workbook_parser"]
    with tempfile.TemporaryFile() as request, tempfile.TemporaryFile() as output:
        pickle.dump((name, path.absolute(), choice, styled), request)
        request.seek(0)
        with subprocess.Popen(command, stdin=request, stdout=output, stderr=subprocess.DEVNULL) as child:
            try:
                while child.poll() is None and time.monotonic() < deadline and _memory(child.pid) <= most:
                    with suppress(subprocess.TimeoutExpired):
                        child.wait(0.05)
            finally:
                child.kill()
        if child.returncode:
            limits = f"{most / 1e9:.1f} GB of memory or {MAX_SECONDS // 60} minutes"
            raise too_large(name, f"takes over {limits} to read")
        output.seek(0)
        answer: Book | InputError = pickle.load(output)
    if isinstance(answer, InputError):
        raise answer
    return answer


def _memory(pid: int) -> int:
    import psutil

    try:
        process = psutil.Process(pid)
        # On Windows, the python.exe of a virtual environment only starts the real one.
        family = [process, *(process.children() if sys.platform == "win32" else ())]
        return sum(member.memory_info().rss for member in family)
    except psutil.Error:
        return 0


def _check_packing(name: str, path: Path, size: int) -> None:
    try:
        if not zipfile.is_zipfile(path):
            return
        with zipfile.ZipFile(path) as archive:
            unpacked = sum(part.file_size for part in archive.infolist())
    except (zipfile.BadZipFile, ValueError, NotImplementedError) as error:
        raise unreadable(name, error) from error
    if unpacked > min(MAX_UNPACKED_BYTES, max(_HARMLESS_BYTES, MAX_PACKING * size)):
        raise LimitError(
            f"{name} unpacks to {unpacked:,} bytes. The limit is {MAX_UNPACKED_BYTES:,} bytes, and "
            f"{MAX_PACKING} times the file's size. Save the sheet as CSV."
        )


def _table(name: str, sheet: Sheet, notes: list[str]) -> Table:
    try:
        grid = _grid(name, sheet, notes)
    except InputError as error:
        if sheet.details.unsaved:
            raise InputError(_no_results(name)) from error
        raise

    def styled_rows() -> Iterator[tuple[Row, Styles]]:
        for number, row in grid.numbered_rows():
            yield row, {column: sheet.details.style(number, place) for place, column in grid.names.items()}

    unusable = _unsaved_columns(name, sheet, grid)
    table = replace(grid.table(), styled_rows=styled_rows, unusable=unusable)
    # Without the texts, a job would settle for another column and answer another question.
    table.require([column for column in unusable if TEXT_WORDS.intersection(words(column))])
    if unusable:
        notes.append(f"formulas without saved results are empty, in {listing(unusable)}")
    return table


def _grid(name: str, sheet: Sheet, notes: list[str]) -> Grid:
    """Below the header, a cell that is merged over several rows stands for each of them."""
    merged_down = {
        number for top, bottom, _ in sheet.merged for number in range(top, min(bottom, SAMPLE_ROWS))
    }
    grid = partial(
        Grid, name, gap=None, merged_down=merged_down, summing=sheet.details.totals, spanning=sheet.spanning
    )
    if not sheet.merged:
        return grid(sheet.lines, notes=notes)
    return grid(partial(sheet.filled_down, grid(sheet.lines, notes=[]).header_lines), notes=notes)


def _unsaved_columns(name: str, sheet: Sheet, grid: Grid) -> dict[str, str]:
    """Return a message for each column whose rows hold formulas without results. Totals do not count."""
    if not sheet.details.unsaved:
        return {}
    end = max(number for number, _ in grid.numbered_rows())
    skipped = {*grid.skipped} | {number for number in sheet.details.totals if number > end}
    columns = (
        grid.names.get(place, f"column_{place + 1}")
        for place, numbers in sorted(sheet.details.unsaved.items())
        if any(number >= grid.first_line and number not in skipped for number in numbers)
    )
    return {column: _no_results(f'{name}: the column "{column}"') for column in columns}


def _no_results(where: str) -> str:
    return (
        f"{where} holds formulas whose results were never saved. "
        "Open the workbook in Excel or LibreOffice, and save it again."
    )


def _stack(name: str, tables: dict[str, Table]) -> Table:
    """Join sheets, with a first column that names each row's sheet. Columns match in any case or spacing."""
    spellings: dict[str, str] = {}
    renamed: dict[str, dict[str, str]] = {}
    for title, table in tables.items():
        alike = {column: spellings.get(fold(column), column) for column in table.columns}
        renamed[title] = alike if len(set(alike.values())) == len(alike) else {}
        spellings = {fold(column): column for column in table.columns} | spellings
    candidates = chain(["sheet"], (f"sheet_{number}" for number in count(2)))
    label = next(column for column in candidates if fold(column) not in spellings)
    notes: list[str] = []

    def joined(title: str, row: Row) -> Row:
        return {label: title} | {renamed[title].get(column, column): cell for column, cell in row.items()}

    def gather_notes() -> None:
        notes[:] = [f"{title}: {note}" for title, table in tables.items() for note in table.notes]

    def rows() -> Rows:
        for title, table in tables.items():
            yield from (joined(title, row) for row in table.rows())
        gather_notes()

    def styled_rows() -> Iterator[tuple[Row, Styles]]:
        for title, table in tables.items():
            for row, styles in table.styled_rows() if table.styled_rows else ():
                yield joined(title, row), {renamed[title].get(key, key): it for key, it in styles.items()}

    gather_notes()
    samples = [[joined(title, row) for row in table.sample] for title, table in tables.items()]
    # Every sheet has a share of the sample, so that it shows all columns and all values of `label`.
    enough = (n for n in range(1, SAMPLE_ROWS) if sum(min(n, len(each)) for each in samples) >= SAMPLE_ROWS)
    share = next(enough, SAMPLE_ROWS)
    sample = tuple(row for rows_of_sheet in samples for row in rows_of_sheet[:share])
    unusable = {
        renamed[title].get(column, column): message
        for title, table in tables.items()
        for column, message in table.unusable.items()
    }
    return Table(
        name,
        rows,
        columns_of(sample),
        sample,
        notes,
        sheet_column=label,
        styled_rows=styled_rows,
        unusable=unusable,
    )
