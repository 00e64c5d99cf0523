"""What a job reads: its table, the columns that it uses, and a way to read the same rows again."""

import hashlib
import json
from collections.abc import Callable, Container
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from itertools import count, islice
from pathlib import Path
from typing import Any, Self

from clair import tokens
from clair.errors import ClairError, InputError, LimitError
from clair.offload.backends import MAX_TABLE_ROWS, Options, Spec, Work
from clair.offload.breakdown import MAX_GROUPS, group_key
from clair.offload.jobs.options import JobOptions
from clair.offload.matching.tables import Comparison
from clair.offload.rows.choose import Columns, choose_columns, match_columns
from clair.offload.rows.names import ADDED
from clair.offload.rows.table import Rows, Table, add_note
from clair.offload.subtasks import Subtask
from clair.roots import Roots
from clair.store import HANDLE, Store

MAX_TABLE_BYTES = 500_000_000
_STRIDE = 4096
_COUNTED_CHARS = 2000


@dataclass(frozen=True)
class JobInput:
    table: Table
    work: Work
    by: tuple[str, ...]

    @classmethod
    def of(
        cls, table: Table, subtask: Subtask, spec: Spec, options: JobOptions, against: Table | None = None
    ) -> Self:
        """Choose the columns, and rename those that the job's answers would overwrite."""
        by = match_columns(table, options.by)
        comparison = Comparison.of(table, options.columns, against) if "against" in subtask.options else None
        if comparison:
            chosen = Columns(comparison.columns)
        elif against:
            raise InputError(f'{subtask.id} takes no "against". To link two tables, use record_matching.')
        elif options.labels and not options.target:
            chosen = choose_columns(
                table, replace(subtask, options=("columns",)), options.columns, pairs=False
            )
        else:
            chosen = choose_columns(table, subtask, options.columns, options.target, pairs=not options.query)
        if subtask.id == "anomaly_detection":  # A value is judged beside those of its own group.
            chosen = replace(chosen, inputs=tuple(dict.fromkeys([*chosen.inputs, *by])))
        pairs = subtask.id == "text_similarity" and not options.query and len(chosen.inputs) == 2
        table.require([*chosen.inputs, *by, *filter(None, [chosen.target])])
        renamed = _renames(table, subtask, spec)
        columns, features, by = (
            tuple(renamed.get(name, name) for name in names) for names in (chosen.inputs, chosen.features, by)
        )
        target = renamed.get(chosen.target or "", chosen.target or options.target)
        settled = Options(
            columns,
            target,
            options.query,
            options.pattern,
            labels=options.labels,
            pairs=pairs,
        )
        work = Work(subtask, spec, settled, features, comparison, options.answers)
        return cls(_with_names(table, renamed), work, by)

    def description(self) -> dict[str, Any]:
        """Return the result's `ran_on`."""
        options, table = self.work.options, self.table
        described = {
            "source": table.path.name if table.path else table.name.strip("`"),
            "sheets": list(table.sheets_read),
            "target": options.target,
            "query": options.query,
            "pattern": options.pattern,
            "compared": options.pairs and "each row's two cells. For duplicate rows, use record_matching",
            **(self.work.comparison.description() if self.work.comparison else {}),
        }
        return {name: value for name, value in described.items() if value}

    def check(self, tick: Callable[[], None]) -> tuple[int, str]:
        """Return the rows' number and digest. A fault in the last row shows now, not after an hour's work."""
        digest, name = hashlib.sha256(), self.table.name
        groups: dict[str, set[str]] = {column: set() for column in self.by}
        number = size = 0
        for number, row in enumerate(self.table.rows(), 1):
            content = repr(row).encode()
            digest.update(content)
            size += len(content)
            if number % 256 == 0:
                tick()
            if (number > MAX_TABLE_ROWS or size > MAX_TABLE_BYTES) and self.work.whole_table:
                raise LimitError(
                    f"{name} has more than {MAX_TABLE_ROWS:,} rows or {MAX_TABLE_BYTES // 10**6} MB, and "
                    f"this {self.work.subtask.id} job needs them all in memory at once. Split the rows."
                )
            for column, values in groups.items():
                values.add(group_key(row.get(column)))
                if len(values) > MAX_GROUPS:
                    raise LimitError(
                        f'{name}: "{column}" has more than {MAX_GROUPS:,} values. Give `by` a column of '
                        "categories."
                    )
        if self.work.comparison:
            digest.update(self.work.comparison.digest(tick))
        return number, digest.hexdigest()

    def source(self, store: Store, data: object) -> str:
        """Return a path or handle that gives the same rows after a restart. Inline rows are stored."""
        if source := self.table.path or handle_in(data):
            return str(source)
        handle = store.new_rows()
        rows = self.table.rows()
        while part := list(islice(rows, _STRIDE)):
            store.append_rows(handle, part)
        return handle

    def tokens_to_read(self, rows: int) -> int:
        """Estimate from the sample what the LLM would have paid to read the job's columns."""
        texts = [",".join(self.work.item(row) or ()) + "\n" for row in self.table.sample]
        counts = tokens.count_each(text[:_COUNTED_CHARS] for text in texts)
        sampled = sum(n * max(1, len(text) / _COUNTED_CHARS) for n, text in zip(counts, texts, strict=True))
        return round(sampled * rows / len(texts))


def handle_in(data: object) -> str | None:
    return data.strip() if isinstance(data, str) and HANDLE.fullmatch(data.strip()) else None


def is_users_code(spec: Spec) -> bool:
    return spec.name == "python" or not spec.loader.startswith("clair.")


def request_key(roots: Roots, data: object, *settings: object) -> str:
    """Return a hash that is the same for two calls that ask for the same job. It reads no file."""
    if isinstance(data, str | Path):
        with suppress(ClairError, OSError, ValueError):  # Opening it says what is wrong.
            path = roots.resolve(data)
            status = path.stat()
            data = [str(path), status.st_size, status.st_mtime_ns]
    try:
        request = json.dumps([*settings, data], default=repr, skipkeys=True)
    except (ValueError, RecursionError) as error:
        raise LimitError("`data` is nested too deeply. Flatten it.") from error
    return hashlib.sha256(request.encode()).hexdigest()


def _renames(table: Table, subtask: Subtask, spec: Spec) -> dict[str, str]:
    """Return a free name for each column that the job may write."""
    written = [*subtask.empty, *(["clair_nearest"] if subtask.id == "text_similarity" else [])]
    written += ["clair_group"] if subtask.id == "record_matching" else []
    # A function or plugin of the user's may add any column.
    if is_users_code(spec):
        written += [name for name in table.columns if name.startswith(ADDED)]
    number = next(n for n in count(1) if not any(f"{name}_{n}" in table.columns for name in written))
    return {name: f"{name}_{number}" for name in written}


def _with_names(table: Table, renamed: dict[str, str]) -> Table:
    def free(name: str, taken: Container[str]) -> str:
        return free(f"{name}_1", taken) if name in taken else name

    def rename(row: dict[str, Any]) -> dict[str, Any]:
        if renamed.keys().isdisjoint(row):
            return row
        names = {old: free(new, row) for old, new in renamed.items() if old in row}
        add_note(table.notes, f"Kept {', '.join(f'{old} as {new}' for old, new in names.items())}.")
        return {names.get(name, name): cell for name, cell in row.items()}

    def rows() -> Rows:
        with closing(table.rows()) as stream:
            yield from map(rename, stream)

    columns = tuple(renamed.get(name, name) for name in table.columns)
    return replace(table, rows=rows, columns=columns, sample=tuple(map(rename, table.sample)))
