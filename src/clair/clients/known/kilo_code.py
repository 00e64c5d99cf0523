"""Kilo Code 7, which also reads the server files of its earlier versions."""

import re
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, Literal

from clair.clients import dialect, managed
from clair.clients.client import ENTRY, Approval, Client, Config, ConfigScope, Place, agent_guards, plain
from clair.clients.draft import ConfigEdit
from clair.clients.hook_programs import WHY, program_text
from clair.clients.repository import Repository
from clair.errors import InputError
from clair.roots.client_rules import KILO_FOLDERS, KILO_NAMES, KILO_NAMES_IN_FOLDERS

_FOLDERS = KILO_FOLDERS[::-1]
"""The strongest first."""


class _Current(dialect.EntryFormat):
    placeholder = re.compile(r"(?<!\$)\{((?:env|file):[^}]+)\}")
    forwards = None
    timeout_unit = 1000
    merges = True

    def read(self, entry: dialect.Entry) -> dialect.Entry:
        entry = {"env" if key == "environment" else key: value for key, value in entry.items()}
        if isinstance(command := entry.get("command"), list) and command:
            entry |= {"command": command[0], "args": command[1:]}
        return entry

    def write(
        self, command: Sequence[str], env: Mapping[str, str], variables: Sequence[str]
    ) -> dialect.Entry:
        return {"type": "local", "command": list(command), "environment": dict(env)}


class KiloCode(Client):
    name = "kilo-code"
    title = "Kilo Code"
    aliases = ("kilo",)
    asks_by_default = False
    starts_in_project = True

    def scopes(self, place: Place) -> tuple[ConfigScope, ...]:
        old_user = place.app_data / "Code/User/globalStorage/kilocode.kilo-code/settings/mcp_settings.json"
        old_project = [place.folder / folder / "mcp.json" for folder in _FOLDERS]
        return tuple(
            ConfigScope(
                (
                    *(
                        Config(folder / name, _Current(), ("mcp",))
                        for folder in folders
                        for name in reversed(_names(folder))
                        if name.startswith("kilo")
                    ),
                    *(Config(file, dialect.Verbatim()) for file in old),
                ),
                project=project,
                rule_file=_rule_file(base),
                borrowed_folders=(base / ".claude/skills", base / ".agents/skills"),
                skill_folders=tuple(folder / "skills" for folder in folders if folder != base),
            )
            for project, base, folders, old in (
                (False, place.home, _folders(place, project=False), [old_user]),
                (True, place.folder, _folders(place, project=True), old_project),
            )
        )

    def tool_name(self, server: str, tool: str) -> str:
        return f"{plain(server)}_{tool}"

    def approvals(self, place: Place, draft: ConfigEdit) -> Iterator[Approval]:
        for file, project in _files(place):
            yield from _in_settings(draft, file, project)
        for project in (False, True):
            yield from _in_agents_and_plugins(place, project=project)
        yield from self._in_other_projects(place, draft)
        for name in ("KILO_PERMISSION", "KILO_CONFIG_CONTENT"):
            if re.search("ask|deny|false", place.environ.get(name, "")):
                yield Approval("hold", "*", Path(name), why="sets limits in the environment")

    def _in_other_projects(self, place: Place, draft: ConfigEdit) -> Iterator[Approval]:
        """The user's servers are shared by all projects, so the limits of each must hold."""
        for folder in _known_projects(place):
            other = replace(place, folder=folder)
            if folder == place.folder or not other.in_project:
                continue
            limits = list(_in_agents_and_plugins(other, project=True))
            for file in (file for file, project in _files(other) if project):
                # A rule for every tool applies to CLAIR's as well.
                limits += [rule for rule in _in_settings(draft, file, True) if rule.pattern != "*"]
                servers = draft.table(file, "mcp")
                limits += [Approval("hold", self.tool_name(name, "*"), file) for name in servers]
            for limit in limits:
                if limit.action != "allow" and not limit.pattern.startswith(self.tool_name(ENTRY, "")):
                    yield replace(limit, action="hold", project=True, elsewhere=True)

    def managed(self, place: Place) -> Iterator[managed.Managed]:
        folder = managed.system_folder(place, "kilo", "kilo")
        yield from managed.in_files(*(folder / name for name in KILO_NAMES_IN_FOLDERS))
        yield from managed.in_profiles(place, "ai.opencode.managed")

    def policy(self, draft: ConfigEdit, source: Path) -> Iterator[Approval]:
        rules = _in_settings(draft, source, False)
        yield from (rule for rule in rules if (rule.action, rule.pattern) != ("allow", "*"))
        for server in draft.table(source, "mcp"):
            yield Approval("deny", self.tool_name(server, "*"), source)

    def may_start(self, place: Place, draft: ConfigEdit, config: Config, server: str) -> bool | None:
        """Kilo asks nobody: it starts the servers of any project in which it is opened."""
        return True if place.folder in _known_projects(place) else None

    def private_file(self, place: Place, file: Path) -> Path | None:
        strongest = place.folder / ".kilo/kilo.json"
        return None if file.parent == strongest.parent and file.stem == "opencode" else strongest

    def switch_off(self, draft: ConfigEdit, file: Path, server: str) -> None:
        draft.set(file, ("mcp", server), {"enabled": False})

    def default_timeout(self, place: Place, draft: ConfigEdit, config: Config) -> float:
        files = [*(file for file, _ in _files(place)), *self.managed_sources(place, draft)]
        written = (draft.get(file, "experimental", "mcp_timeout") for file in files)
        limits = [limit / 1000 for limit in written if isinstance(limit, int | float)]
        return max([config.dialect.default_timeout, *limits])

    def approve(self, draft: ConfigEdit, file: Path, config: Config, tool: str) -> None:
        draft.set(file, ("permission", self.tool_name(ENTRY, tool)), "allow")

    def ask_before(self, draft: ConfigEdit, file: Path, config: Config, tool: str) -> None:
        if isinstance(everything := draft.get(file, "permission"), str):
            draft.set(file, ("permission",), {"*": everything})
        name = self.tool_name(ENTRY, tool)
        rules = list(_permissions(draft.get(file, "permission")))
        action = "deny" if (name, "deny") in rules else "ask"
        # The last match decides, so a rule above a wider one has to move below it.
        if [pattern for pattern, _ in rules if fnmatchcase(name, pattern)][-1:] != [name]:
            draft.set(file, ("permission", name), None)
        draft.set(file, ("permission", name), action)

    def guarded_skills(self, place: Place, draft: ConfigEdit) -> Iterator[str]:
        for file in (*(file for file, _ in _files(place)), *self.managed_sources(place, draft)):
            limits = _permissions(draft.get(file, "permission", "skill"))
            yield from (pattern for pattern, action in limits if action != "allow")


def _folders(place: Place, *, project: bool) -> list[Path]:
    if project:
        return [*(place.folder / name for name in _FOLDERS), place.folder]
    return [place.named("XDG_CONFIG_HOME", ".config") / "kilo", *(place.home / name for name in _FOLDERS)]


def _names(folder: Path) -> tuple[str, ...]:
    """Return the names of a folder's settings files, the weakest first."""
    return KILO_NAMES_IN_FOLDERS if folder.name in _FOLDERS else KILO_NAMES


def _rule_file(base: Path) -> Path:
    files = [base / folder / "rules/clair.md" for folder in _FOLDERS]
    return max(files, key=lambda file: (file.exists(), file.parents[1].is_dir()))


def _files(place: Place) -> Iterator[tuple[Path, bool]]:
    """Yield every file that can hold permissions, the weakest first."""
    user, *others = _folders(place, project=False)
    yield user / "config.json", False
    for folder in (user, *others):
        yield from ((folder / name, False) for name in _names(folder))
    if place.environ.get("KILO_CONFIG"):
        yield place.named("KILO_CONFIG", ""), False
    if place.in_project:
        top = Repository(place.folder).top or place.folder
        above = [folder for folder in reversed(place.folder.parents) if folder.is_relative_to(top)]
        for each in (*(replace(place, folder=folder) for folder in above if folder != place.home), place):
            for folder in reversed(_folders(each, project=True)):
                yield from ((folder / name, True) for name in _names(folder))
    if place.environ.get("KILO_CONFIG_DIR"):
        yield from ((place.named("KILO_CONFIG_DIR", "") / name, False) for name in KILO_NAMES_IN_FOLDERS)


def _permissions(written: Any) -> Iterator[tuple[str, Literal["allow", "ask", "deny"]]]:
    """A rule can have an action for each argument. The strictest one counts here."""
    for pattern, action in written.items() if isinstance(written, dict) else [("*", written)]:
        actions = list(action.values()) if isinstance(action, dict) else [action]
        if action:
            yield pattern, "deny" if "deny" in actions else "ask" if "ask" in actions else "allow"


def _in_settings(draft: ConfigEdit, file: Path, project: bool) -> Iterator[Approval]:
    for pattern, on in draft.table(file, "tools").items():
        yield Approval("allow" if on else "deny", pattern, file, project)
    for pattern, action in _permissions(draft.get(file, "permission")):
        yield Approval(action, pattern, file, project)
    for agent in draft.table(file, "agent"):
        limits = _permissions(draft.get(file, "agent", agent, "permission"))
        off = [pattern for pattern, on in draft.table(file, "agent", agent, "tools").items() if not on]
        for pattern in [pattern for pattern, action in limits if action != "allow"] + off:
            if pattern != "*":
                yield Approval("hold", pattern, file, project)


def _in_agents_and_plugins(place: Place, *, project: bool) -> Iterator[Approval]:
    folders = [
        base / name
        for base in _folders(place, project=project)
        for name in ("agent", "agents", "mode", "modes")
    ]
    yield from agent_guards(folders, r"""([\w*-]*_[\w*-]*)["']?:\s*["']?(?:ask|deny|false)""")
    own = [base for base in _folders(place, project=project) if base != place.folder]
    for file in (file for base in own for file in sorted(base.glob("plugin*/*.[jt]s"))):
        if "tool.execute.before" in (text := program_text(file)):
            for name in dict.fromkeys(re.findall(r"""["'`/^]([\w-]+_[\w-]*)""", text)):
                yield Approval("hold", f"{name}*", file, why=WHY)


def _known_projects(place: Place) -> list[Path]:
    """Return the repositories in which Kilo has been opened, from its database."""
    file = place.named("XDG_DATA_HOME", ".local/share") / "kilo/kilo.db"
    if not file.is_file():
        return []
    try:
        with closing(sqlite3.connect(f"{file.as_uri()}?mode=ro", uri=True)) as database:
            return [Path(folder) for (folder,) in database.execute("SELECT worktree FROM project")]
    except sqlite3.Error as error:
        raise InputError(
            f"cannot read Kilo's projects in {file}: {error}. Close Kilo, and try again."
        ) from error
