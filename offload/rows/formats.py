"""Which reader a file or a text needs."""

import os
import re
import stat
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from clair.errors import InputError, LimitError, NotFoundError, did_you_mean
from clair.offload.rows.delimited import find_dialect, read_delimited
from clair.offload.rows.drawn import is_drawn, read_drawn
from clair.offload.rows.folder import read_folder
from clair.offload.rows.json_document import read_json
from clair.offload.rows.json_lines import read_json_lines
from clair.offload.rows.parquet import SIGNATURE, read_parquet
from clair.offload.rows.python_records import read_python_records
from clair.offload.rows.sheet import Sheets
from clair.offload.rows.source import Source
from clair.offload.rows.table import MAX_FILE_BYTES, Table
from clair.offload.rows.text import read_text
from clair.offload.rows.workbook import WORKBOOK_SUFFIXES, read_workbook

TABLE_SUFFIXES = (".csv", ".tsv", ".parquet", ".jsonl", ".ndjson", ".json", *WORKBOOK_SUFFIXES)
_NOT_READ = (".doc", ".docx", ".ppt", ".pptx", ".odt", ".numbers", ".zip", ".gz")
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_PYTHON_START = re.compile(r"\s*\[\s*\{\s*'")
_JSON_START = re.compile(r'\s*(?:\{\s*["}]|\[\s*(?:["{\[\]]|-?[\d.]+\s*,))')


def read_path(path: Path, allows: Callable[[Path], bool], sheet: Sheets = None) -> Table:
    """Open a file or a folder. `allows` says which of a folder's entries may be read."""
    name = path.name or str(path)
    try:
        return replace(_read(name, path, allows, sheet), path=path)
    except FileNotFoundError as error:
        beside = os.listdir(path.parent) if allows(path.parent) and os.access(path.parent, os.R_OK) else []
        raise NotFoundError(f"no such file: {path}.{did_you_mean(name, beside[:2000])}") from error
    except OSError as error:
        raise InputError(f"cannot read {str(path)[:300]}: {error.strerror}") from error


def read_unnamed(source: Source) -> Table:
    """Open a text whose format only its content shows, such as a tool's result."""
    if _PYTHON_START.match(source.head()):
        return read_python_records(source)
    if _JSON_START.match(source.head()):
        return read_json(source)
    if is_drawn(source):
        return read_drawn(source)
    dialect = find_dialect(source)
    return read_delimited(source) if dialect.agreement > 0.9 and not dialect.padded else read_text(source)


def _read(name: str, path: Path, allows: Callable[[Path], bool], sheet: Sheets) -> Table:
    status = path.stat()
    if stat.S_ISDIR(status.st_mode):
        return read_folder(name, path, allows)
    if not stat.S_ISREG(status.st_mode):
        raise InputError(f"{name} is a pipe or a device. Save the rows to a file first.")
    if status.st_size > MAX_FILE_BYTES:
        raise LimitError(f"{name} has more than {MAX_FILE_BYTES:,} bytes. Split it.")
    with path.open("rb") as file:
        signature = file.read(16)
    suffix = path.suffix.lower()
    if signature.startswith(b"%PDF-") or suffix in _NOT_READ:
        raise InputError(f"{name}: CLAIR does not read this format. Save it as CSV, .xlsx or plain text.")
    if signature.startswith(_WORKBOOK_SIGNATURES):
        return read_workbook(name, path, sheet)
    # Many systems give a tab-separated file, a web page or XML the ending .xls.
    if suffix in WORKBOOK_SUFFIXES and signature.lstrip(b"\xef\xbb\xbf \r\n").startswith(b"<"):
        raise InputError(f"{name} is a web page or XML, not a workbook. Save it as .xlsx or CSV.")
    if sheet is not None:
        raise InputError(f"{name} is no workbook, so it has no sheets. Leave `sheet` out.")
    if signature.startswith(SIGNATURE) or (signature and suffix == ".parquet"):
        return read_parquet(name, path)
    source = Source.of_file(name, path)
    table = _READERS.get(suffix, read_unnamed)(source)
    if source.code_page:
        table.notes.append(f"read as {source.code_page}; if accents look wrong, save the file as UTF-8")
    return table


def _read_csv(source: Source) -> Table:
    return read_drawn(source) if is_drawn(source) else read_delimited(source)


def _read_jsonl(source: Source) -> Table:
    is_one_list = re.match(r"\s*\[\s*[{\r\n]", source.head())
    return read_json(source) if is_one_list else read_json_lines(source)


def _read_txt(source: Source) -> Table:
    # Excel gives its tab-separated files this ending.
    tabs = find_dialect(source, "\t").agreement > 0.9 and not source.head().startswith("\t")
    return read_delimited(source) if tabs else read_text(source)


_READERS: dict[str, Callable[[Source], Table]] = {
    ".csv": _read_csv,
    ".tsv": read_delimited,
    **dict.fromkeys(WORKBOOK_SUFFIXES, read_delimited),
    ".json": read_json,
    ".jsonl": _read_jsonl,
    ".ndjson": _read_jsonl,
    ".txt": _read_txt,
    ".md": read_text,
    ".log": read_text,
}
