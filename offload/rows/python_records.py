"""A list of records as Python prints it, which some servers return instead of JSON."""

import ast

from clair.errors import InputError
from clair.offload.rows.records import file_rows
from clair.offload.rows.source import Source
from clair.offload.rows.table import Table
from clair.offload.rows.text import read_text

MAX_CHARS = 5_000_000
"""Python's parser takes about a hundred times a text's size in memory."""


def read_python_records(source: Source) -> Table:
    """Several lists, one on each line, are read as lines of text."""
    with source.open() as stream:
        text = stream.read(MAX_CHARS + 1).strip()
    try:
        items = ast.literal_eval(text) if len(text) <= MAX_CHARS else None
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        items = None
    if isinstance(items, list):
        return Table.of(source.name, lambda: file_rows(items, source.name))
    if "\n[" in text:
        return read_text(source)
    raise InputError(
        f"{source.name} is a Python list that is cut off, holds objects such as dates, or has over "
        f"{MAX_CHARS:,} characters. Get it as JSON or CSV."
    )
