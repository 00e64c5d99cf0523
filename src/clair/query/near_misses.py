"""Notes on texts that a person takes for equal and SQL does not, which would make a result quietly wrong.

They cannot simply be compared without letter case, because in ids and codes it counts.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import islice

import duckdb

from clair.query.syntax import as_typed, identifier, mentions, texts_in

_MOST_COLUMNS = 16
_MOST_ROWS = 1_000_000
_MOST_VALUES = 20_000
_LONGEST = 80


def near_misses(db: duckdb.DuckDBPyConnection, sql: str, tables: Mapping[str, object]) -> list[str]:
    """Look at the text columns that a query names."""
    texts = texts_in(sql)
    notes = []
    for table, column in islice(_compared_columns(db, sql, tables), _MOST_COLUMNS):
        name = identifier(column)
        values = db.execute(
            f"SELECT DISTINCT {name} FROM (SELECT {name} FROM {identifier(table)} LIMIT {_MOST_ROWS}) "
            f"WHERE strlen({name}) <= {_LONGEST} LIMIT {_MOST_VALUES}"
        ).fetchall()
        spellings = defaultdict(list)
        for (value,) in sorted(values):
            spellings[_folded(value)].append(value)
        missed = [
            (text, each[0]) for text in texts if text not in (each := spellings.get(_folded(text), [text]))
        ]
        if pair := next((each for each in spellings.values() if len(each) > 1), None):
            found = f"has both {_shown(pair[0])} and {_shown(pair[1])}"
        elif missed:
            found = f"has {_shown(missed[0][1])}, and not {_shown(missed[0][0])}"
        else:
            continue
        notes.append(
            f"{as_typed(table)}.{as_typed(column)} {found}, which SQL keeps apart. "
            f"To take them as one, use lower(trim({as_typed(column)}))"
        )
    return notes


def _compared_columns(
    db: duckdb.DuckDBPyConnection, sql: str, tables: Mapping[str, object]
) -> Iterator[tuple[str, str]]:
    if not re.search(r"=|\b(?:group|distinct|in|like|join|partition|pivot)\b|<>", sql, re.IGNORECASE):
        return
    for table in tables:
        relation = db.sql(f"FROM {identifier(table)}")
        for column, type in zip(relation.columns, relation.types, strict=True):
            if str(type) == "VARCHAR" and mentions(sql, column) and not _is_folded(sql, column):
                yield table, column


def _is_folded(sql: str, column: str) -> bool:
    name = rf'(?:\w+\.)?"?{re.escape(column)}"?'
    in_a_call = rf"\b(?:lower|upper|lcase|ucase)\s*\((?:\s*\w+\s*\()*\s*{name}"
    folding = rf"{in_a_call}|{name}\s+(?:not\s+)?(?:ilike|collate)\b"
    return re.search(folding, sql, re.IGNORECASE) is not None


def _folded(text: str) -> str:
    return text.strip().lower()


def _shown(text: str) -> str:
    return json.dumps(text[:30], ensure_ascii=False)
