"""What the agent is told about a table on which no job ran, so that it can finish in one call."""

from typing import Any

from clair.offload.intent.phrases import (
    ANOMALY,
    ENTITIES,
    LANGUAGE,
    MATCHING,
    REGEX,
    SENTIMENT,
    SIMILARITY,
    SPELLING,
    TABULAR,
    TEXT_CLASSES,
)
from clair.offload.plan.columns import has_text
from clair.offload.plan.profile import Profile
from clair.offload.summary import cost
from clair.offload.summary_tallies import Detail

SHAPE_TOKENS = 300
_MOST_SHEETS = 12
_DETAILS = (Detail(6, 40), Detail(3, 30), Detail(2, 20), Detail(1, 16), Detail(0, 0))
_NAME = Detail(1, 60)
_TEXT_SUBTASKS = (SENTIMENT, LANGUAGE, ENTITIES, REGEX, SIMILARITY, SPELLING)


def shape_of(profile: Profile) -> dict[str, Any]:
    """Return the row count, the sheets, and the columns with a few values each."""
    table = profile.table
    shape: dict[str, Any] = {"rows" if profile.complete else "rows_at_least": profile.rows}
    if table.sheets:
        more = [f"… {len(table.sheets) - _MOST_SHEETS} more"] if table.sheets[_MOST_SHEETS:] else []
        shape["sheets"] = [*table.sheets[:_MOST_SHEETS], *more]
        if table.sheets_read != table.sheets:
            shape["rows_of"] = list(table.sheets_read[:_MOST_SHEETS])
    for detail in _DETAILS:
        columns = {_NAME.clip(name): _values(profile, name, detail) for name in profile.columns}
        if cost(columns) <= SHAPE_TOKENS:
            return shape | {"columns": columns}
    while cost(columns) > SHAPE_TOKENS:
        columns = dict(list(columns.items())[: len(columns) * 3 // 4])
    return shape | {"columns": columns, "more_columns": len(table.columns) - len(columns)}


def subtasks_for(profile: Profile) -> list[str]:
    """Return the subtasks that suit the table's columns, the likeliest first."""
    columns = [column for column in profile.columns.values() if column.cells and not column.is_id()]
    worded = has_text(profile) or any(column.is_prose() for column in columns)
    found = [*_TEXT_SUBTASKS] if worded else []
    if worded and not has_text(profile):  # Names and addresses have no sentiment.
        found.insert(0, MATCHING)
    if any(not column.is_text() for column in columns):
        found.insert(len(found) if has_text(profile) else 0, ANOMALY)
    if has_text(profile):
        found.append(TEXT_CLASSES)
    elif any(column.gaps and profile.is_category(column.name) for column in columns):
        found.append(TABULAR)
    return list(dict.fromkeys([*found, MATCHING])) if found else [MATCHING, REGEX]


def _values(profile: Profile, name: str, detail: Detail) -> list[str]:
    """Return a category's commonest values, or any other column's first ones."""
    if profile.is_category(name):
        values = [value for value, _ in profile.values[name].most_common() if value]
        more = [f"… {len(values) - detail.items} more"] if 0 < detail.items < len(values) else []
        return [*map(detail.clip, values[: detail.items]), *more]
    return [detail.clip(text) for text in profile.columns[name].texts[: min(detail.items, 2)]]
