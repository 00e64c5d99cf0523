"""`clair.query`."""

import json
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

from pydantic import AliasChoices, Field, field_validator

from clair.engine.toolsets.tool import Arguments, own_tool

if TYPE_CHECKING:
    from clair.engine.queries.queries import Queries


class _Query(Arguments):
    sql: str = Field(validation_alias=AliasChoices("sql", "query"))
    """One DuckDB SELECT, DESCRIBE or SUMMARIZE. SHOW TABLES, without `tables`, lists the files."""
    tables: dict[str, str | list[Any]] = Field(default_factory=dict)
    """{name in the SQL: path or handle}. book.xlsx#Orders is one sheet."""

    @field_validator("tables", mode="before")
    @classmethod
    def _decoded(cls, given: Any) -> Any:
        """Models often send an object as a string that holds its JSON, or files without names."""
        if isinstance(given, str) and given.strip():
            given = json.loads(given) if given.lstrip().startswith(("{", "[")) else [given]
        if isinstance(given, list) and all(isinstance(data, str) for data in given):
            named = {data.rpartition("#")[2] if "#" in data else PurePath(data).stem: data for data in given}
            return named if len(named) == len(given) else given
        return given or {}


def _query_whole(queries: "Queries", given: _Query) -> str:
    return queries.with_all_rows(queries.run(given.sql, given.tables))


@own_tool(
    readonly=True,
    hint="DuckDB SELECT; tables is {name: file or handle}; SHOW TABLES lists files",
    whole=_query_whole,
)
def _query(queries: "Queries", given: _Query) -> str:
    """Run SQL to filter, group, count or join the rows of CSV files, workbooks, jobs and stored results. The
    result has a handle, which a job, an export or another query can read.
    """
    return queries.run(given.sql, given.tables).text


TOOLS = (_query,)
