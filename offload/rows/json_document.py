"""JSON: a list, an object that holds one, or several values in a row."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import TextIO

from clair.errors import InputError, LimitError
from clair.offload.rows.records import REMARK, file_rows, list_in, records_in
from clair.offload.rows.source import Source
from clair.offload.rows.table import Rows, Table, too_deep

MAX_VALUE_CHARS = 100_000_000
"""A list is streamed item by item. Any other value is read whole, at several times its size in memory."""
_BLOCK = 1 << 20
_SPACE = re.compile(r"\s*")
_FRAME_CHARS = 1_000
_OPENING = re.compile(r'\{\s*"|\[\s*\{')
_DECODER = json.JSONDecoder(strict=False)


def read_json(source: Source) -> Table:
    notes: list[str] = []

    def rows() -> Rows:
        with source.open() as stream:
            yield from file_rows(_items(_Scanner(stream, source.name), notes), source.name)

    return Table.of(source.name, rows, notes)


def unframed(text: str) -> str:
    """Return the JSON of a tool's result that has a few words or a code fence around it, or else the text."""
    opening = _OPENING.search(text, 0, _FRAME_CHARS)
    before = text[: opening.start()] if opening else ""
    # A CSV file can have JSON in a cell, and a log on some of its lines.
    if before.endswith(("\n", ": ")) and "[" not in before:
        with suppress(ValueError, RecursionError):
            start, end = len(before), _DECODER.raw_decode(text, len(before))[1]
            is_most = len(text) - end <= _FRAME_CHARS and end - start > len(text) / 2
            if is_most and not _OPENING.search(text, end):
                return text[start:end]
    return text


def read_json_list(source: Source, name: str) -> Table:
    """Read one of the lists that an object holds."""
    with source.open() as stream:
        scanner = _Scanner(stream, source.name)
        items = list_in(scanner.value() if scanner.peek() == "{" else None, name, source.name)
    return Table.of(source.name, lambda: file_rows(items, source.name))


class _Scanner:
    def __init__(self, stream: TextIO, name: str) -> None:
        self.name = name
        self._stream = stream
        self._text = ""
        self._at = 0
        self._line = 1

    def peek(self) -> str:
        """Return the next character that is no space, or nothing at the end."""
        while True:
            space = _SPACE.match(self._text, self._at)
            self._at = space.end() if space else self._at
            if self._at < len(self._text) or not self._read_on():
                return self._text[self._at : self._at + 1]

    def has_more(self) -> bool:
        """Pass over remarks, and say whether another value follows."""
        while self.peek() and (remark := REMARK.match(self._text, self._at)):
            if remark.end() < len(self._text) or not self._read_on():
                self._at = remark.end()
        return bool(self.peek())

    def take(self, mark: str) -> bool:
        found = self.peek() == mark
        self._at += found
        return found

    def value(self) -> object:
        self.peek()
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                cut_off = error.pos > len(self._text) - 16 or error.msg.startswith("Unterminated")
                if not (cut_off and self._read_on()):
                    raise self.broken(error.msg, error.pos) from error
            except RecursionError as error:
                raise too_deep(self.name) from error
            except ValueError as error:
                raise self.broken("a number is too long") from error
            else:
                # A number may go on in the next block.
                if end < len(self._text) - 2 or not self._read_on():
                    self._at = end
                    return value

    def broken(self, cause: str, position: int | None = None) -> InputError:
        line = self._line + self._text.count("\n", 0, self._at if position is None else position)
        return InputError(f"{self.name}:{line}: not valid JSON: {cause.removesuffix(' at')}")

    def _read_on(self) -> bool:
        held = len(self._text) - self._at
        if held >= MAX_VALUE_CHARS:
            raise LimitError(
                f"{self.name}: one JSON value has more than {MAX_VALUE_CHARS:,} characters. "
                "Save the records as a plain list, or as JSON Lines."
            )
        block = self._stream.read(min(max(_BLOCK, 3 * held), MAX_VALUE_CHARS - held))
        if block:
            self._line += self._text.count("\n", 0, self._at)
            self._text, self._at = self._text[self._at :] + block, 0
        return bool(block)


def _items(scanner: _Scanner, notes: list[str]) -> Iterator[object]:
    first = True
    while scanner.has_more():
        if scanner.take("["):
            while not scanner.take("]"):
                yield scanner.value()
                if not scanner.take(",") and scanner.peek() != "]":
                    raise scanner.broken("a comma or the closing ] is missing")
        else:
            value = scanner.value()
            if first and isinstance(value, dict) and not scanner.has_more():
                yield from records_in(value, scanner.name, notes)
            else:
                yield value
        first = False
