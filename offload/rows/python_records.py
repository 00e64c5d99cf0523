"""A list of records as Python prints it, which some servers return instead of JSON."""

import ast

from clair.offload.rows.records import file_rows
from clair.offload.rows.source import Source
from clair.offload.rows.table import Table
from clair.offload.rows.text import read_text

MAX_CHARS = 5_000_000
"""Python's parser takes about a hundred times a text's size in memory."""


def read_python_records(source: Source) -> Table:
    """A list that is longer, or holds more than literals, is read as lines of text."""
    with source.open() as stream:
        text = stream.read(MAX_CHARS + 1)
    try:
        items = ast.literal_eval(text.strip()) if len(text) <= MAX_CHARS else None
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        items = None
    if not isinstance(items, list):
        return read_text(source)
    return Table.of(source.name, lambda: file_rows(items, source.name))
