"""The child process that parses a workbook with calamine. It reads one request and writes one answer."""

import pickle
import sys
from collections.abc import Iterator, Sequence
from datetime import timedelta
from pathlib import Path
from typing import Any

from python_calamine import CalamineSheet, CalamineWorkbook, PasswordError, SheetTypeEnum, SheetVisibleEnum

from clair.errors import InputError
from clair.offload.rows.names import fold, match_name
from clair.offload.rows.sheet import Book, Details, Sheet, pack, unreadable
from clair.offload.rows.table import plain
from clair.offload.rows.xlsx_details import Xlsx

_FIRST_ROWS = 40
_TABLE_CELLS = 8
_COVERS = ("readme", "instructions", "notes", "cover", "about", "info", "contents", "legend", "summary")
_EXACT = 2**53


def parse(name: str, path: Path, choice: Sequence[str | int], styled: bool) -> Book:
    # Given a path, calamine would trust the file's ending.
    with path.open("rb") as file:
        book = CalamineWorkbook.from_filelike(file)
    xlsx = Xlsx.of(path)
    pages = [page for page in book.sheets_metadata if page.typ == SheetTypeEnum.WorkSheet]
    titles = tuple(page.name for page in pages)
    sizes = {
        page.name: xlsx.count_cells(page.name, _FIRST_ROWS) if xlsx else _count_cells(book, page.name)
        for page in pages
        if page.visible == SheetVisibleEnum.Visible
    }
    largest = max(sizes.values(), default=0)
    sizes = {title: size for title, size in sizes.items() if size * 2 > largest or fold(title) not in _COVERS}
    if not sizes and not choice:
        raise InputError(f"{name} has no visible sheet with rows. Choose one with the option `sheet`.")
    chosen = [_title(name, str(wanted), titles) for wanted in choice] or [
        next(title for title, size in sizes.items() if size >= min(_TABLE_CELLS, largest / 2))
    ]
    scanned = {
        title: xlsx.details(title) for title in chosen if xlsx and (styled or xlsx.has_formulas(title))
    }
    sheets = [
        _sheet(name, book.get_sheet_by_name(title), scanned.get(title, Details()))
        for title in dict.fromkeys(chosen)
    ]
    return Book(titles, tuple(title for title, size in sizes.items() if size > 1), sheets)


def _title(name: str, wanted: str, titles: tuple[str, ...]) -> str:
    if wanted not in titles and wanted in map(str, range(1, len(titles) + 1)):
        return titles[int(wanted) - 1]
    return match_name(wanted, titles, "sheet", name)


def _count_cells(book: CalamineWorkbook, title: str) -> int:
    return sum(
        cell != "" for row in book.get_sheet_by_name(title).to_python(nrows=_FIRST_ROWS) for cell in row
    )


def _sheet(name: str, page: CalamineSheet, details: Details) -> Sheet:
    ranges = page.merged_cell_ranges or ()
    merged = [(top + 1, bottom + 1, place) for (top, place), (bottom, _) in ranges if bottom > top]
    spanning = frozenset(top + 1 for (top, left), (_, right) in ranges if right > left)
    return Sheet(page.name, pack(_lines(name, page, details)), merged, spanning, details)


def _lines(name: str, page: CalamineSheet, details: Details) -> Iterator[tuple[int, list[Any]]]:
    if page.start is None:
        return
    # calamine's rows start at the sheet's first row, but at the first column that is used.
    margin = [None] * page.start[1]
    unsaved = {place: set(numbers) for place, numbers in details.unsaved.items()}
    for number, row in enumerate(page.iter_rows(), 1):
        if row.count("") == len(row) and number not in details.errors:
            continue
        cells = margin + [_value(cell, name) for cell in row]
        for place, numbers in unsaved.items():
            if number in numbers and place < len(cells):
                cells[place] = None
        for place, error in details.errors.get(number, {}).items():
            cells[place : place + 1] = [error]
        while cells and cells[-1] is None:
            cells.pop()
        yield number, cells


def _value(cell: object, name: str) -> Any:
    if isinstance(cell, float) and cell.is_integer() and abs(cell) <= _EXACT:
        return int(cell)
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(round(abs(cell).total_seconds()), 60)
        return f"{'-' * (cell.days < 0)}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return None if cell == "" else plain(cell, name)


def main() -> None:
    name, path, choice, styled = pickle.load(sys.stdin.buffer)
    answer: Book | InputError
    try:
        answer = parse(name, path, choice, styled)
    except InputError as error:
        answer = error
    except PasswordError:
        answer = InputError(f"{name} has a password. Save a copy without one.")
    except BaseException as error:  # noqa: BLE001  A panic of the library's Rust code is no Exception.
        answer = unreadable(name, error)
    pickle.dump(answer, sys.stdout.buffer)


if __name__ == "__main__":
    main()
