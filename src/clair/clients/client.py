"""What `clair init` needs to know about a client."""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from clair.clients.dialect import EntryFormat
from clair.clients.draft import ConfigEdit
from clair.clients.managed import Managed
from clair.clients.place import Place as Place
from clair.errors import InputError
from clair.text import decode

ENTRY = "clair"
"""CLAIR's name among a client's servers."""


@dataclass(frozen=True)
class Config:
    """One table of servers."""

    file: Path
    dialect: EntryFormat
    table: tuple[str, ...] = ("mcpServers",)


@dataclass(frozen=True)
class ConfigScope:
    """The user's settings, or a project's."""

    configs: tuple[Config, ...]
    """The first wins where two name the same server."""
    project: bool = False
    apart: bool = False
    """The configs belong to separate editions of the client, so each needs an entry for CLAIR."""
    rule_file: Path | None = None
    rule_header: str = ""
    skill_folders: tuple[Path, ...] = ()
    rule_folders: tuple[Path, ...] = ()
    borrowed_folders: tuple[Path, ...] = ()
    """Other clients' folders of skills and rules, which this one scans too."""


@dataclass(frozen=True)
class Approval:
    """What the client does with the tools whose full names match `pattern`.

    `off` disables their server. `hold` is a guard that CLAIR cannot carry over, so their server stays.
    """

    action: Literal["allow", "ask", "deny", "off", "hold"]
    pattern: str
    file: Path
    project: bool = False
    elsewhere: bool = False
    """It stands in another project than the working folder's, whose files init leaves alone."""
    why: str = "guards it in a way that CLAIR cannot take over"
    """What the preview says of a `hold`, after the file's name."""


def plain(name: str) -> str:
    """Return a server's or a tool's name as clients write it for their providers."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)


def agent_guards(folders: Iterable[Path], tool: str) -> Iterator[Approval]:
    """Hold the tools that an agent's front matter names: behind CLAIR, its own list would not apply."""
    for file in (file for folder in folders for file in sorted(folder.rglob("*.md")) if file.is_file()):
        header = decode(file.read_bytes(), file).partition("\n---")[0]
        yield from (Approval("hold", pattern, file) for pattern in re.findall(tool, header))


def hook_guards(draft: ConfigEdit, file: Path, *events: str) -> Iterator[Approval]:
    """Hold every server where a program judges each MCP call: behind CLAIR, it would see other names."""
    if any(draft.get(file, "hooks", event) for event in events):
        yield Approval("hold", "*", file, why="has a hook that judges each call by its server and tool")


class Client(ABC):
    name: str
    title: str
    aliases: tuple[str, ...] = ()
    asks_by_default = True
    starts_in_project = False
    """It starts servers in the folder that the user works in, which is then CLAIR's root."""
    defers = False
    """It loads tool definitions on demand."""
    trusts_hints = False
    """It runs a tool unasked if the server says that it only reads."""
    fetching_tools: tuple[str, ...] = ("clair_get", "clair_list_skills")
    """CLAIR's tools that bring in no more than the client reads unasked by itself."""

    @abstractmethod
    def scopes(self, place: Place) -> tuple[ConfigScope, ...]:
        """Return the user's scope, then the working folder's if the client has one."""

    def tool_name(self, server: str, tool: str) -> str:
        """Return a tool's full name, as the client's approvals write it."""
        return f"{server}:{tool}"

    def approvals(self, place: Place, draft: ConfigEdit) -> Iterable[Approval]:
        """Return the approvals in such an order that the last match decides."""
        return ()

    def switches(self, place: Place, draft: ConfigEdit) -> Iterable[Approval]:
        """Return a `hold` for what is switched off outside the settings files, in any project."""
        return ()

    def projects(self, place: Place, draft: ConfigEdit) -> Iterable[Path]:
        """Return the folders in which the client has been used, unless `approvals` covers them itself."""
        return ()

    def in_other_projects(self, place: Place, draft: ConfigEdit) -> Iterator[Approval]:
        """The user's servers are shared by all projects, so one that any of them limits has to stay."""
        for folder in dict.fromkeys(folder.resolve() for folder in self.projects(place, draft)):
            other = replace(place, folder=folder)
            if folder == place.folder or not other.in_project or not os.path.isdir(folder):
                continue
            try:
                limits = [rule for rule in self.approvals(other, draft) if rule.file.is_relative_to(folder)]
                # Such an entry adds to the user's, and would be left without a command.
                limits += [
                    Approval("hold", self.tool_name(name, "*"), config.file)
                    for scope in self.scopes(other)
                    for config in scope.configs
                    if scope.project and config.dialect.merges
                    for name in draft.table(config.file, *config.table)
                ]
            except (InputError, OSError):
                limits = [Approval("hold", "*", folder, why="has settings that cannot be read")]
            for limit in limits:
                if limit.action != "allow" and not limit.pattern.startswith(self.tool_name(ENTRY, "")):
                    yield replace(limit, action="hold", project=True, elsewhere=True)

    def managed(self, place: Place) -> Iterable[Managed]:
        """Return an administrator's settings."""
        return ()

    def policy(self, draft: ConfigEdit, source: Path) -> Iterable[Approval]:
        """Return the rules in one source of managed settings."""
        return ()

    def managed_sources(self, place: Place, draft: ConfigEdit) -> Iterator[Path]:
        """Make the managed settings known to `draft`, and yield the sources that could be read."""
        for managed in self.managed(place):
            if managed.settings is not None:
                draft.assume(managed.source, managed.settings)
                yield managed.source

    def holds(self, place: Place, draft: ConfigEdit) -> Iterator[Approval]:
        """An administrator's limits do not belong in a manifest, which the user can edit."""
        why = "is an administrator's, and has a rule for it"
        unreadable = [managed.source for managed in self.managed(place) if managed.settings is None]
        for source in self.managed_sources(place, draft):
            try:
                rules = list(self.policy(draft, source))
            except InputError:
                unreadable.append(source)
                continue
            for rule in rules:
                blocks_clair = rule.action == "deny" and rule.pattern.startswith(self.tool_name(ENTRY, ""))
                yield replace(rule, action="hold", pattern="*" if blocks_clair else rule.pattern, why=why)
        for source in unreadable:
            yield Approval("hold", "*", source, why="holds an administrator's settings, and cannot be read")

    def may_start(self, place: Place, draft: ConfigEdit, config: Config, server: str) -> bool | None:
        """Say whether the user lets the client start one of a project's servers. None: init cannot tell."""
        return None

    def private_file(self, place: Place, file: Path) -> Path | None:
        """Return a settings file of the user's own that outranks one of a project's."""
        return None

    def switch_off(self, draft: ConfigEdit, file: Path, server: str) -> None:
        """Turn a project's server off in a `private_file`."""
        raise NotImplementedError

    def approvals_file(self, place: Place, scope: ConfigScope, *, shared: bool) -> Path | None:
        """Return the file for new approvals, if the client asks about tools that only read."""
        return None

    def approve(self, draft: ConfigEdit, file: Path, config: Config, tool: str) -> None:
        """Let the client run one of CLAIR's tools unasked. Only one with `allow` approvals needs this."""
        raise NotImplementedError

    def ask_before(self, draft: ConfigEdit, file: Path, config: Config, tool: str) -> None:
        """Make the client ask before one of CLAIR's tools. Only one with `ask` approvals needs this."""
        raise NotImplementedError

    def guarded_skills(self, place: Place, draft: ConfigEdit) -> Iterable[str]:
        """Return patterns for the names of skills that the client's settings restrict."""
        return ()

    def default_timeout(self, place: Place, draft: ConfigEdit, config: Config) -> float:
        """Return the most seconds that a call can get without a limit of its server's own."""
        return config.dialect.default_timeout

    def environment(self, place: Place) -> dict[str, str]:
        """Return the variables that CLAIR needs under this client."""
        return {}

    def roots(self, place: Place) -> list[Path]:
        """Return the roots of the user's manifest."""
        if self.starts_in_project:
            return []
        return [place.folder] if place.in_project else place.documents
