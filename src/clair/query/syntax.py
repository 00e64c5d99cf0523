"""Names and texts inside SQL."""

import re
from collections.abc import Iterable

from clair.tokens import well_formed

_QUOTED = "|".join(f"{mark}(?:[^{mark}]|{mark}{mark})*+{mark}" for mark in "'\"")
_SCANNED = re.compile(
    rf"\b(?:from|join|describe|summarize)\s*({_QUOTED})"
    rf"|\bis\s+(?:not\s+)?distinct\s+from|{_QUOTED}|--[^\n]*|/\*.*?(?:\*/|\Z)",
    re.IGNORECASE | re.DOTALL,
)


def quoted_tables(sql: str) -> list[str]:
    """Return the quoted names that follow FROM and the like, outside comments and texts."""
    return [found[1:-1].replace(found[0] * 2, found[0]) for found in _SCANNED.findall(sql) if found]


def texts_in(sql: str) -> list[str]:
    """Return the text constants of a query."""
    return [found[1:-1].replace("''", "'") for found in re.findall(_QUOTED, sql) if found[0] == "'"]


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def as_typed(name: str) -> str:
    """Return a name as a user would write it in a query."""
    return name if name.isidentifier() else identifier(name)


def mentions(sql: str, name: str) -> bool:
    spelt = re.escape(name.replace('"', '""'))
    return re.search(rf"(?<!\w){spelt}(?!\w)", sql, re.IGNORECASE) is not None


def distinct_names(names: Iterable[str]) -> list[str]:
    """Return names that DuckDB can tell apart: it ignores letter case. A repeated one gets a number."""
    stems = [well_formed(name).replace("\0", "") or f"column_{n}" for n, name in enumerate(names, 1)]
    reserved = {stem.lower() for stem in stems}
    taken: dict[str, str] = {}
    for stem in stems:
        name, number = stem, 1
        while name.lower() in taken or (number > 1 and name.lower() in reserved):
            number += 1
            name = f"{stem}_{number}"
        taken[name.lower()] = name
    return list(taken.values())
