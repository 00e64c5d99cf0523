"""The one place that builds CLAIR's parts, hands each what it needs, and closes them.

A part's module is imported when the part is first used, so that a hook or a command starts quickly.
"""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar

from clair.callers import CallerKind
from clair.manifest.load import find_manifest
from clair.manifest.model import Manifest
from clair.manifest.source import ManifestSource
from clair.roots import Roots
from clair.roots.client_rules import Managed
from clair.roots.client_syntax import user_folder
from clair.store import Store

if TYPE_CHECKING:
    from clair.engine.calls.calls import Calls
    from clair.engine.calls.scripts import Scripts
    from clair.engine.fetching.fetcher import Fetcher
    from clair.engine.queries.queries import Queries
    from clair.engine.rewrite.history import HistoryTools
    from clair.engine.rewrite.rewriter import Rewriter
    from clair.engine.routing.catalog import Catalog
    from clair.engine.routing.definitions import Definitions
    from clair.engine.routing.router import Router
    from clair.engine.routing.task_jobs import JobFinder
    from clair.engine.toolsets.tool import OwnTool
    from clair.files.search import CodeSearch
    from clair.gateway.upstreams import Upstreams
    from clair.history.journal import Journal
    from clair.ledger.recorder import Recorder
    from clair.offload.jobs.service import Jobs
    from clair.offload.rows.data import Tables
    from clair.ranking.vectors import VectorCache

P = TypeVar("P")


class _Part(Generic[P]):
    """An attribute that is built once, on first use, and closed with its engine. Building starts nothing."""

    def __init__(self, build: Callable[[Engine], P]) -> None:
        self._build, self._name = build, build.__name__

    def __get__(self, engine: Engine, _: type) -> P:
        with engine._lock:
            if self._name not in vars(engine):
                part = vars(engine)[self._name] = self._build(engine)
                if close := getattr(part, "close", None):
                    engine._closing.callback(close)
            built: P = vars(engine)[self._name]
            return built


class Engine:
    """`caller` decides which files can be named: any for a local one, and only the roots over MCP."""

    def __init__(
        self, manifest: str | Path | None = None, roots: Sequence[Path] = (), caller: CallerKind = "local"
    ) -> None:
        self.source = ManifestSource(find_manifest(manifest))
        self.caller = caller
        self._roots = _roots([*self.manifest.roots, *roots], caller)
        self._removable_roots = {*Roots.of(self.manifest.roots).folders} - {*Roots.of(roots).folders}
        self.store = Store(self.manifest.store.expire_days, self.manifest.store.max_mb)
        self._lock = threading.RLock()
        self._closing = ExitStack()
        self._closing.callback(self.store.close)

    @property
    def manifest(self) -> Manifest:
        return self.source.current()

    @property
    def roots(self) -> Roots:
        """The read rule, as the manifest, the ignore files and the clients' settings now have it.

        An edit of the manifest can close a root, but opens a new one only after a restart.
        """
        manifest = self.manifest
        closed = self._removable_roots.difference(Roots.of(manifest.roots).folders)
        folders = tuple(f for f in self._roots.folders if f not in closed or self.caller == "local")
        return replace(self._roots, folders=folders, allowed=manifest.allow_files, managed=_managed_settings)

    @_Part
    def recorder(self) -> Recorder:
        from clair.ledger.recorder import Recorder

        return Recorder(self.source.current, self.caller)

    @_Part
    def vectors(self) -> VectorCache:
        from clair.ranking.vectors import VectorCache

        return VectorCache()

    @_Part
    def upstreams(self) -> Upstreams:
        from clair.gateway.upstreams import Upstreams

        on_start, has_browser = self.recorder.record_start, self.caller != "http"
        return Upstreams(self.source, self._roots.folders, on_start, has_browser=has_browser)

    @_Part
    def catalog(self) -> Catalog:
        from clair.engine.routing.catalog import Catalog

        return Catalog(self.source, self.upstreams, self.vectors)

    @_Part
    def definitions(self) -> Definitions:
        from clair.engine.routing.definitions import Definitions

        return Definitions(self.source, self.catalog, self.upstreams, self.recorder, self.caller)

    @_Part
    def job_finder(self) -> JobFinder:
        from clair.engine.routing.task_jobs import JobFinder

        return JobFinder(self.source, lambda: self.jobs, lambda: self.roots, self._vectors_in_use)

    @_Part
    def router(self) -> Router:
        from clair.engine.routing.router import Router
        from clair.router.session import Sessions

        sessions = Sessions(self.store, self.caller)
        return Router(self.catalog, self.definitions, self.job_finder, sessions, self.recorder)

    @_Part
    def tables(self) -> Tables:
        from clair.offload.rows.data import Tables

        return Tables(self.store, lambda: self.roots)

    @_Part
    def jobs(self) -> Jobs:
        from clair.engine.recording import record_job
        from clair.offload.jobs.runner import JobRunner
        from clair.offload.jobs.service import Jobs

        on_end = partial(record_job, self.recorder)
        runner = JobRunner(self.store, lambda: self.roots, self.source.current, self.tables.open, on_end)
        return Jobs(runner, resumes=self.caller != "local")

    @_Part
    def queries(self) -> Queries:
        from clair.engine.queries.queries import Queries

        local = self.caller == "local"
        return Queries(self.store, lambda: self.roots, self.tables, lambda: self.jobs, waits_for_ever=local)

    @_Part
    def fetcher(self) -> Fetcher:
        from clair.engine.fetching.fetcher import Fetcher
        from clair.engine.fetching.items import ItemTexts

        items = ItemTexts(
            self.source, self.catalog, self.upstreams, lambda: self.roots, names_folders=self.caller != "http"
        )
        return Fetcher(self.store, items, self.jobs, self.tables, self.recorder)

    @_Part
    def calls(self) -> Calls:
        from clair.engine.calls.calls import Calls

        return Calls(
            self.source,
            self.upstreams,
            self.run_tool,
            lambda: self.scripts,
            self.store,
            self.recorder,
            self.caller,
        )

    @_Part
    def scripts(self) -> Scripts:
        from clair.engine.calls.scripts import Scripts

        return Scripts(self.store, lambda: self.jobs, lambda: self.fetcher)

    @_Part
    def code_search(self) -> CodeSearch:
        from clair.files.search import CodeSearch

        return CodeSearch(lambda: self.roots, self._vectors_in_use)

    @_Part
    def history(self) -> HistoryTools:
        from clair.engine.rewrite.history import HistoryTools

        return HistoryTools(self.source, self.store, self._vectors_in_use, self.caller)

    @_Part
    def journal(self) -> Journal:
        from clair.history.journal import Journal

        return Journal()

    @_Part
    def rewriter(self) -> Rewriter:
        from clair.engine.rewrite.rewriter import Rewriter

        return Rewriter(
            self.source, self.store, self.journal, self.history, lambda: self.code_search, self.recorder
        )

    def run_tool(self, tool: OwnTool, arguments: Any) -> str:
        """Run one of CLAIR's own tools, handing it what its toolset works with."""
        from clair.engine.toolsets.tool import Export, Files

        parts: dict[str, Callable[[], object]] = {
            "export": lambda: Export(self.roots, self.jobs, self.tables),
            "files": lambda: Files(self.roots, self.store, self.code_search, self.recorder),
            "history": lambda: self.history,
            "query": lambda: self.queries,
            "reports": lambda: self.recorder,
        }
        return tool.run(parts[tool.toolset](), arguments)

    def close(self) -> None:
        """Close the parts, the newest first, so that each outlives those that were built on it."""
        self._closing.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _vectors_in_use(self) -> VectorCache | None:
        return self.vectors if self.manifest.routing.mode == "hybrid" else None


def _managed_settings() -> Managed:
    from clair.clients.known import CLIENTS
    from clair.clients.place import Place

    place = Place(user_folder(), user_folder(), sys.platform, os.environ)
    return [(each.source, each.settings) for client in CLIENTS for each in client.managed(place)]


def _roots(folders: list[Path], caller: CallerKind) -> Roots:
    if caller == "local":
        return Roots.of([Path.cwd(), *folders], confined=False)
    if not folders and caller == "stdio":
        here = Path.cwd().resolve()
        if here not in (Path.home().resolve(), Path(here.anchor)):
            folders = [here]
    return Roots.of(folders)
