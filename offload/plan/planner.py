"""Turn what a task asks for into jobs: find the rows, settle the options, and check that a job covers it."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from clair.errors import ClairError, InputError
from clair.offload.breakdown import Focus
from clair.offload.intent.phrases import (
    ANOMALY,
    ENTITIES,
    MATCHING,
    PATTERNS,
    REGEX,
    SENTIMENT,
    SIMILARITY,
    TABULAR,
    TEXT_CLASSES,
)
from clair.offload.intent.recognise import OWN_PATTERN
from clair.offload.intent.result import Ask, Intent, NamedData
from clair.offload.jobs.input import handle_in
from clair.offload.jobs.options import MAX_BY_COLUMNS, parse_options
from clair.offload.jobs.runner import JobRunner
from clair.offload.plan.columns import (
    columns_in,
    fields_in,
    gapped_in,
    has_text,
    holding,
    named_columns,
    target_in,
)
from clair.offload.plan.locate import locate
from clair.offload.plan.matching import are_records, columns_to_match, wants_duplicates
from clair.offload.plan.profile import Profile
from clair.offload.plan.query import query_in, topic_in
from clair.offload.plan.scope import RowScope, scope_of
from clair.offload.plan.shape import shape_of, subtasks_for
from clair.offload.plan.sheets import sheets_in, two_sheets
from clair.offload.plan.words import find_names
from clair.offload.rows.choose import are_paired, choose_columns
from clair.offload.rows.data import OpenRows
from clair.offload.rows.names import fold, listing
from clair.offload.rows.table import Table
from clair.offload.subtasks import Subtask
from clair.roots import Roots

MAX_PLACES = 6
MAX_DESCRIBED = 3
TABLE = "table"
"""The id of the candidate for a table about which the task asks no subtask."""
_REASON_CHARS = 600
_NOT_ASKED = (
    "the task asks for no job. A job adds its answers to each row and changes no file. If one of `subtasks` "
    "helps, adapt `call`. clair.query can filter, group and count it"
)
_THEN = "Run `call` on all rows, then filter or group its handle with clair.query"
_ALL_ROWS = 'keeping to "{}": no column holds that, so the figures are of all rows'
_NEAR_TOO = "keeping to exact copies: near ones are counted too. Copies have a clair_score of 1"
_NO_CLASSES = "it needs classes: name them in the option `labels`, or give a `target` column of examples"
_LISTED_FILES = re.compile(r"FILE(?:(?:,? (?:and|or|vs\.?|versus|than)(?: in| of)? |, )FILE)+")
_APART = r"\b(?:each of|within|separately)\b"
_TOGETHER = r"\b(?:across|within|each|together|combined)\b"
_TWO_SIDES = re.compile(r"\bas (?:either )?\W?positive\W? or \W?negative\b", re.I)
_PERSONAL = re.compile(r"personal|\bpii\b|anonymi|redact", re.I)


@dataclass
class Plan:
    subtask: str
    data: object = None
    options: dict[str, Any] = field(default_factory=dict)
    source: str | None = None
    """The file or handle, where the task named it."""
    profile: Profile | None = None
    against: Profile | None = None
    """The second table of a match."""
    focus: Focus = field(default_factory=dict)
    not_done: tuple[str, ...] = ()
    reason: str | None = None
    """Why it does not run."""
    subtasks: list[str] = field(default_factory=list)
    """Those that suit the table, where the task asks for none."""
    handle: str | None = None

    def start(self, runner: JobRunner) -> None:
        try:
            table = self.profile.table if self.profile else None
            self.handle = runner.start(
                self.subtask, self.data, parse_options(self.options), None, table, self.focus
            )
        except ClairError as error:
            self.reason = str(error)

    def candidate(self, *, with_shape: bool) -> dict[str, Any]:
        """Return its entry of `ml_candidates`."""
        entry: dict[str, Any] = {"id": self.subtask, "source": self.source, "options": self.options}
        entry |= {"not_done": list(self.not_done), "reason": self.reason and self.reason[:_REASON_CHARS]}
        if self.reason and self.profile and self.source:
            entry |= shape_of(self.profile) if with_shape else {}
            subtask = self.subtask
            if subtask == TABLE:
                entry |= {"options": None, "subtasks": self.subtasks}
                subtask = self.subtasks[0]
            arguments = {"subtask_type": subtask, "data": self.source, "options": self.options}
            entry["call"] = {"tool": "clair_offload", "arguments": arguments}
        return {key: value for key, value in entry.items() if value}


def candidates(plans: list[Plan]) -> list[dict[str, Any]]:
    """Return `ml_candidates`. A table's shape is given once."""
    described: dict[str | None, Plan] = {}
    for plan in plans:
        if plan.reason and plan.profile and len(described) < MAX_DESCRIBED:
            described.setdefault(plan.source, plan)
    return [plan.candidate(with_shape=described.get(plan.source) is plan) for plan in plans]


@dataclass
class Planner:
    _intent: Intent
    _subtasks: Mapping[str, Subtask]
    _roots: Roots
    _open_rows: OpenRows
    _found: dict[NamedData, object] = field(default_factory=dict)
    _tables: dict[tuple[str | None, tuple[str | int, ...]], Table] = field(default_factory=dict)
    _profiles: dict[int, Profile] = field(default_factory=dict)

    def plans(self, data: object) -> list[Plan]:
        plans = [plan for ask in self._intent.asks for plan in self._plans_for(ask, data)]
        guess = self._intent.guess
        if guess and self._intent.guess_is_sure:
            plans = [plan for plan in self._plans_for(guess, data) if _bears_out(plan, guess.request)]
        if not plans:
            places = self._intent.tables_and_texts if guess else self._intent.tables
            for place in places[:MAX_DESCRIBED] if data is None else [None]:
                # A task may name a file that it is about to make, or one that may not be read.
                with suppress(ClairError):
                    plans.append(self._describe(place, data))
            if len(plans) == 2 and all(plan.source for plan in plans):
                plans[0].subtasks = list(dict.fromkeys([MATCHING, *plans[0].subtasks]))
                sheet = {"sheet": plans[0].options["sheet"]} if "sheet" in plans[0].options else {}
                plans[0].options = {**sheet, "against": plans[1].source}
        return [plan for plan in plans if plan.source or plan.subtask != TABLE]

    def _plans_for(self, ask: Ask, data: object) -> Iterator[Plan]:
        places = list({place.names[-1]: place for place in ask.places}.values()) if data is None else []
        if len(places) > MAX_PLACES:
            yield Plan(ask.subtask, reason=f"the task names more than {MAX_PLACES} files. Use clair_offload.")
            return
        if linked := self._link(ask, places, data):
            yield linked
            return
        plans = []
        for place in places or (None,):
            plan = Plan(
                ask.subtask, options={"pattern": ask.pattern} if ask.pattern else {}, not_done=ask.not_done
            )
            try:
                request = self._open(plan, place, data, ask.request)
                if not self._settle(plan, ask, request):
                    continue
            except ClairError as error:
                plan.reason = str(error)
            plans.append(plan)
        if len(plans) > 1 and not _each_alone(ask, plans):
            reason = "the task relates several files. `call` reads this one alone, and clair.query joins them"
            plans = [replace(plan, reason=reason) if plan.profile else plan for plan in plans]
        yield from plans

    def _link(self, ask: Ask, places: list[NamedData], data: object) -> Plan | None:
        """Return the plan that matches two tables, if the task asks for one."""
        sides: list[NamedData | None] = [*places]
        # Beside `data`, the one file of "find duplicates in a.csv" is only where those rows came from.
        if data is not None and (ask.subtask == MATCHING or ask.places[1:]):
            given = Path(data).name if isinstance(data, str | Path) else None
            sides = [None, *[place for place in ask.places if Path(place.names[-1]).name != given][-1:]]
        if len(sides) != 2 or ask.subtask not in (MATCHING, SIMILARITY):
            return None
        if ask.subtask == SIMILARITY and (query_in(ask.request) or re.search(_APART, ask.request)):
            return None
        plan, second = Plan(MATCHING, not_done=ask.not_done), Plan(MATCHING)
        try:
            request = self._open(plan, sides[0], data, ask.request)
            self._open(second, sides[1], None, None)
            if plan.source == second.source or plan.profile is None:
                return None
            by_meaning = not wants_duplicates(request) and not are_records(request, plan.profile)
            if ask.subtask == SIMILARITY and by_meaning:
                return None
            plan.options["against"], plan.against = second.source, second.profile
            self._settle(plan, ask, request)
        except ClairError as error:
            plan.reason = str(error)
        return plan

    def _describe(self, place: NamedData | None, data: object) -> Plan:
        plan = Plan(TABLE, reason=_NOT_ASKED)
        request = self._intent.request
        self._open(plan, place, data, None)
        with suppress(InputError):  # The shape lists the sheets.
            request = self._open(plan, place, data, request)
        if not (profile := plan.profile):
            return plan
        first: list[str] = []
        if _set_two_sheets(plan, self._intent.request) or wants_duplicates(request):
            first = [MATCHING]
            plan.options |= {"columns": named} if (named := fields_in(request, profile)) else {}
        elif _PERSONAL.search(request):
            first = [ENTITIES, REGEX]
        elif target := gapped_in(request, profile):
            first, plan.options["target"] = [TEXT_CLASSES if has_text(profile, target) else TABULAR], target
        elif has_text(profile) and (topic := topic_in(request)):
            first, plan.options["labels"] = [TEXT_CLASSES], [topic]
        elif (guess := self._intent.guess) and guess.subtask in {*subtasks_for(profile)} - {TEXT_CLASSES}:
            first = [guess.subtask]
            plan.options |= {"pattern": guess.pattern} if guess.pattern else {}
        plan.subtasks = list(dict.fromkeys([*first, *subtasks_for(profile)]))
        subtask = self._subtasks[plan.subtasks[0]]
        if subtask.id != MATCHING and "target" not in plan.options:
            plan.options |= _first_choice(profile, subtask)
            read = [name for name in plan.options.get("columns", ()) if name in profile.columns]
            _set_by(plan, scope_of(request, profile, subtask, read).by, profile.table)
        return plan

    def _open(self, plan: Plan, place: NamedData | None, data: object, request: str | None) -> str:
        """Give the plan its rows. Return the request without the words that name the file and its sheets."""
        if place is not None:
            if place not in self._found:
                self._found[place] = handle_in(place.names[0]) or locate(place.names, self._roots)
            data = self._found[place]
        elif data is None and not (data := self._intent.items):
            raise InputError("no items: pass them as `data` (a list, a handle or a path), or name a file")
        plan.data, plan.source = data, str(data) if place else None
        table = self._table(plan, ())
        plan.source = plan.source or handle_in(data) or (str(table.path) if table.path else None)
        words = request or ""
        if isinstance(data, Path) and (start := data.name.rpartition(" ")[0]):
            words = re.sub(rf"{re.escape(start)} FILE", "FILE", words, flags=re.I)
        try:
            if table.sheets and request:
                sheets, words = sheets_in(words, table, partial(self._table, plan))
                if sheets and sheets != table.sheets_read:
                    table = self._table(plan, sheets)
                if sheets and len(table.sheets) > 1:
                    plan.options["sheet"] = list(sheets) if sheets[1:] else sheets[0]
        finally:
            if id(table) not in self._profiles:
                self._profiles[id(table)] = Profile.of(table)
            plan.profile = self._profiles[id(table)]
        return words

    def _table(self, plan: Plan, sheets: tuple[str | int, ...]) -> Table:
        key = (str(plan.data) if isinstance(plan.data, str | Path) else None, sheets)
        if key not in self._tables:
            self._tables[key] = self._open_rows(plan.data, sheets or None)
        return self._tables[key]

    def _settle(self, plan: Plan, ask: Ask, request: str) -> bool:
        """Set the plan's options. Return False where the words that seemed to ask for it name a column."""
        profile, subtask = plan.profile, self._subtasks[plan.subtask]
        if profile is None:
            return False
        table = profile.table
        beside = [other for other in self._intent.asks if other.request == ask.request]
        real = [other for other in beside if not find_names(other.phrase, table.columns)] or beside
        if real and ask not in real:
            return False

        target = None
        if "target" in subtask.options and not (target := self._target(plan, profile, ask, request)):
            subtask = replace(self._subtasks[TEXT_CLASSES], options=("columns",))
            plan.subtask, plan.options["labels"] = subtask.id, list(ask.labels)
        elif target:
            subtask = self._subtasks[TEXT_CLASSES if has_text(profile, target) else TABULAR]
            plan.subtask, plan.options["target"] = subtask.id, target
        if subtask.id == SIMILARITY and (query := query_in(request)):
            plan.options["query"], request = query, request.replace(query, "")
        elif subtask.id == SIMILARITY and _compares_records(request, profile, subtask):
            plan.subtask, subtask = MATCHING, self._subtasks[MATCHING]
        request = OWN_PATTERN.sub("", request)
        if subtask.id == SENTIMENT and _TWO_SIDES.search(request) and "neutral" not in request.lower():
            plan.options["labels"] = ["positive", "negative"]
        try:
            if subtask.id == MATCHING:
                columns, request = columns_to_match(request, profile, plan.against)
                plan.options |= {"columns": columns} if columns else {}
                read = [name for name in columns if name in profile.columns]
                if (
                    not plan.against
                    and not re.search(_TOGETHER, request)
                    and _set_two_sheets(plan, ask.request)
                ):
                    plan.profile = profile = Profile.of(table := self._table(plan, (plan.options["sheet"],)))
                    read = [name for name in read if name in profile.columns]
            else:
                read = self._choose(plan, profile, subtask, request)
        except InputError:
            plan.options |= _first_choice(profile, subtask)
            raise
        if profile.rows < subtask.volume_threshold and profile.complete:
            raise InputError(
                f"too few items: {profile.rows}, and the volume_threshold is {subtask.volume_threshold}"
            )
        if subtask.id == REGEX and not ask.pattern:
            raise InputError("no pattern: name email, url, phone, date or amount, or write: the regex `...`")
        for sheet, filled in profile.filled.items():
            if read and filled and filled.isdisjoint(read):
                raise InputError(
                    f'the sheet "{sheet}" has nothing in {listing(read)}. Give it a job of its own'
                )
        for other in beside:  # In "extract the phone numbers", "phone" is no product or channel.
            request = re.sub(rf"\b(?:{PATTERNS.get(other.pattern or '', '_')})\b", "_", request, flags=re.I)
        if target:
            read = [
                name for name in (*read, *plan.options.get("columns", ()), target) if name in profile.columns
            ]
        scope = scope_of(request, profile, subtask, read)
        if target:  # A classifier answers for each row that lacks the target, and the task names its classes.
            scope = RowScope(scope.by, {name: scope.focus[name] for name in scope.by if name in scope.focus})
        _set_by(plan, scope.by, table)
        plan.focus = scope.focus
        known = [*table.columns, *table.sheets, *(name for names in scope.focus.values() for name in names)]
        plan.not_done = tuple(thing for thing in plan.not_done if not find_names(thing, known))
        plan.not_done += tuple(_ALL_ROWS.format(words) for words in scope.unknown)
        if subtask.id == MATCHING and re.search(r"\bexact(?:ly)?\b", request, re.I):
            plan.not_done += (_NEAR_TOO,)
        if ask.after and any(other.subtask == ask.after for other in real):
            plan.reason = (
                f'it depends on {ask.after}: run `call` on that job\'s handle, with "by":"clair_label"'
            )
        elif scope.uncovered:
            plan.reason = f"{scope.uncovered}. {_THEN}"
        return True

    def _target(self, plan: Plan, profile: Profile, ask: Ask, request: str) -> str | None:
        """Return the column to learn from, or None where the task's own classes are all there is."""
        if ask.labels:
            wanted = set(map(fold, ask.labels))
            partly_filled = (name for name, values in profile.values.items() if "" in values)
            return next(
                (name for name in partly_filled if wanted <= set(map(fold, profile.values[name]))), None
            )
        try:
            if len(profile.columns) > 1:
                return choose_columns(
                    profile.table, self._subtasks[TABULAR], (), target_in(request, profile)
                ).target
        except InputError as error:
            if plan.subtask != TEXT_CLASSES:
                raise
            raise InputError(f"{_NO_CLASSES}. {error}") from error
        raise InputError(_NO_CLASSES)

    def _choose(self, plan: Plan, profile: Profile, subtask: Subtask, request: str) -> list[str]:
        """Set the columns to read. Return those that cannot serve as `by`."""
        table, options = profile.table, plan.options
        target, rows_with_rows = options.get("target"), subtask.id == SIMILARITY and wants_duplicates(request)
        named = (
            fields_in(request, profile) if rows_with_rows else columns_in(request, profile, subtask, target)
        )
        if subtask.id == REGEX and (holders := holding(options.get("pattern", ""), profile)):
            texts = [name for name, column in profile.columns.items() if column.is_prose()]
            named = list(dict.fromkeys([*holders, *(named or texts)]))
        may_pair = not rows_with_rows and "query" not in options
        columns = list(choose_columns(table, subtask, named, target, pairs=may_pair).inputs)
        left_out = {n.column.name for n in named_columns(request, profile) if n.role == "left out"}
        kept = [name for name in columns if name not in left_out] or columns
        if subtask.reads == "table" and all(
            n in profile.columns and profile.columns[n].is_prose() for n in kept
        ):
            raise InputError(f"it needs numbers, dates or categories, and {table.name} holds only prose")
        # What the job would infer by itself need not be spelt out, and a table's columns can be many.
        if named or kept != columns or (subtask.reads == "text" and not target and len(table.columns) > 1):
            options["columns"] = kept
        return [name for name in (kept if subtask.reads == "text" else named) if name in profile.columns]


def _bears_out(plan: Plan, request: str) -> bool:
    """Say whether a table bears out a job that was only guessed from the task's meaning."""
    if not (profile := plan.profile) or plan.reason:
        return False
    if plan.subtask in (TABULAR, TEXT_CLASSES):
        return profile.columns[plan.options["target"]].gaps > 0
    if plan.subtask in (ANOMALY, MATCHING):
        return plan.subtask in subtasks_for(profile)
    # Where a column already holds the cities or the dates, a query lists them.
    named = (n.column for n in named_columns(request, profile) if n.role != "grouping")
    return has_text(profile) and (plan.subtask not in (ENTITIES, REGEX) or all(c.is_prose() for c in named))


def _set_by(plan: Plan, columns: list[str], table: Table) -> None:
    by = list(dict.fromkeys([*columns, *filter(None, [table.sheet_column])]))[:MAX_BY_COLUMNS]
    plan.options |= {"by": by if by[1:] else by[0]} if by else {}


def _set_two_sheets(plan: Plan, request: str) -> bool:
    """Match one sheet against another, if the request names two and they hold records."""
    pair = two_sheets(request, plan.profile.table) if plan.profile and plan.source else []
    if pair and plan.profile and (plan.subtask == MATCHING or not has_text(plan.profile)):
        plan.options |= {"sheet": pair[0], "against": f"{plan.source}#{pair[1]}"}
    return "against" in plan.options


def _compares_records(request: str, profile: Profile, similarity: Subtask) -> bool:
    """Say whether a request for similar rows is one for `record_matching`."""
    if wants_duplicates(request):
        return are_records(request, profile)
    named = fields_in(request, profile)
    if len(named) != 2:
        with suppress(InputError):
            named = list(
                choose_columns(
                    profile.table, similarity, columns_in(request, profile, similarity, None)
                ).inputs
            )
    return len(named) == 2 and not are_paired(named)


def _each_alone(ask: Ask, plans: list[Plan]) -> bool:
    """Say whether a job on each file answers a task that names several."""
    if ask.subtask in (SIMILARITY, MATCHING, TABULAR, TEXT_CLASSES):
        apart = wants_duplicates(ask.request) and re.search(_APART, ask.request)
        return bool(apart) or all(plan.options.keys() & {"query", "labels"} for plan in plans)
    headers = {frozenset(map(fold, plan.profile.table.columns)) for plan in plans if plan.profile}
    return bool(_LISTED_FILES.search(ask.request)) or (ask.subtask != ANOMALY and len(headers) == 1)


def _first_choice(profile: Profile, subtask: Subtask) -> dict[str, Any]:
    """Return options with which a call runs, where the task does not settle them."""
    if subtask.reads == "table":
        return {}
    try:
        return {"columns": list(choose_columns(profile.table, replace(subtask, options=("columns",))).inputs)}
    except InputError:
        return {"columns": [max(profile.columns.values(), key=lambda column: column.length()).name]}
