"""Claude Code."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from clair.clients import dialect, managed
from clair.clients.client import ENTRY, Approval, Client, Config, ConfigScope, Place, agent_guards, plain
from clair.clients.draft import ConfigEdit
from clair.clients.hook_programs import WHY, hook_text, named_servers
from clair.clients.repository import Repository

_MANAGED = {"darwin": "/Library/Application Support/ClaudeCode", "win32": "C:/Program Files/ClaudeCode"}
_LONGEST_CALL = 100_000
_SERVER_LISTS = ("deniedMcpServers", "allowManagedMcpServersOnly", "strictPluginOnlyCustomization")
_ORDER = ("allow", "ask", "deny", "off", "hold")


class _ClaudeCodeFormat(dialect.EntryFormat):
    placeholder = re.compile(r"\$\{([A-Za-z_]\w*(?::-[^}]*)?)\}")
    forwards = None
    timeout_unit = 1000
    default_timeout = 1800
    typed = True

    def read(self, entry: dialect.Entry) -> dialect.Entry:
        if entry.get("alwaysLoad"):
            raise dialect.Stays("alwaysLoad asks for its tools in every turn")
        return dict(entry)


class ClaudeCode(Client):
    name = "claude-code"
    title = "Claude Code"
    starts_in_project = True
    defers = True
    fetching_tools = ("clair_get", "clair_list_skills", "clair_route")

    def scopes(self, place: Place) -> tuple[ConfigScope, ...]:
        local = Config(
            _state(place), _ClaudeCodeFormat(), ("projects", place.folder.as_posix(), "mcpServers")
        )
        shared = Config(place.folder / ".mcp.json", _ClaudeCodeFormat())
        return tuple(
            ConfigScope(
                configs,
                project=len(configs) > 1,
                rule_file=folder / "rules/clair.md",
                skill_folders=(folder / "skills",),
                rule_folders=(folder / "rules",),
            )
            for folder, configs in (
                (_folder(place), (Config(_state(place), _ClaudeCodeFormat()),)),
                (place.folder / ".claude", (local, shared)),
            )
        )

    def tool_name(self, server: str, tool: str) -> str:
        return f"mcp__{plain(server)}__{tool}"

    def approvals(self, place: Place, draft: ConfigEdit) -> list[Approval]:
        user, *own = settings_files(place)
        found = [*self._in_settings(draft, user), *self._in_projects(place, draft)]
        if place.in_project:
            found += [replace(a, project=True) for file in own for a in self._in_settings(draft, file)]
            found += self._not_yet_enabled(place, draft)
        agents = [_folder(place) / "agents", place.folder / ".claude/agents"]
        found += [replace(a, pattern=_pattern(a.pattern)) for a in agent_guards(agents, r"mcp__[\w*-]+")]
        return sorted(found, key=lambda approval: _ORDER.index(approval.action))

    def managed(self, place: Place) -> Iterator[managed.Managed]:
        folder = Path(_MANAGED.get(place.platform, "/etc/claude-code"))
        yield from managed.in_files(folder / "managed-settings.json", folder / "managed-mcp.json")
        yield from managed.in_folder(folder / "managed-settings.d")
        yield from managed.in_files(_folder(place) / "remote-settings.json")
        yield from managed.in_profiles(place, "com.anthropic.claudecode")
        yield from managed.in_registry(place, "ClaudeCode", "Settings")

    def policy(self, draft: ConfigEdit, source: Path) -> Iterator[Approval]:
        # That file is the whole list of servers that may run.
        if source.name == "managed-mcp.json":
            yield Approval("hold", "*", source)
        yield from self._in_settings(draft, source)

    def may_start(self, place: Place, draft: ConfigEdit, config: Config, server: str) -> bool:
        if config.file == _state(place):
            return True
        user, shared, local = settings_files(place)
        project = ("projects", place.folder.as_posix())
        # A repository cannot approve its own servers before the user has trusted it.
        trusted = draft.get(_state(place), *project, "hasTrustDialogAccepted")
        own = trusted or not Repository(place.folder).committed(local)
        files = [user, *([shared] if trusted else []), *([local] if own else [])]
        return any(
            draft.get(file, *path, "enableAllProjectMcpServers") is True
            or server in draft.texts(file, *path, "enabledMcpjsonServers")
            for file, path in (*((file, ()) for file in files), (_state(place), project))
        )

    def private_file(self, place: Place, file: Path) -> Path:
        return settings_files(place)[2]

    def switch_off(self, draft: ConfigEdit, file: Path, server: str) -> None:
        draft.add(file, ("disabledMcpjsonServers",), server)

    def default_timeout(self, place: Place, draft: ConfigEdit, config: Config) -> float:
        """A call that reports progress may take this long. Only a silent one ends sooner."""
        return _LONGEST_CALL

    def approvals_file(self, place: Place, scope: ConfigScope, *, shared: bool) -> Path:
        user, teams, local = settings_files(place)
        return teams if shared else local if scope.project else user

    def approve(self, draft: ConfigEdit, file: Path, config: Config, tool: str) -> None:
        draft.add(file, ("permissions", "allow"), self.tool_name(ENTRY, tool))

    def ask_before(self, draft: ConfigEdit, file: Path, config: Config, tool: str) -> None:
        draft.add(file, ("permissions", "ask"), self.tool_name(ENTRY, tool))

    def guarded_skills(self, place: Place, draft: ConfigEdit) -> Iterator[str]:
        for file in (*settings_files(place), *self.managed_sources(place, draft)):
            yield from (name for name, use in draft.table(file, "skillOverrides").items() if use != "on")
            for rule in draft.texts(file, "permissions", "deny") + draft.texts(file, "permissions", "ask"):
                if skill := re.fullmatch(r"Skill(?:\((.*?)(?:[ :]\*)?\))?", rule):
                    yield skill[1] or "*"

    def _in_projects(self, place: Place, draft: ConfigEdit) -> Iterator[Approval]:
        """The user's servers are shared by all projects, so the limits of each must hold."""
        state = _state(place)
        top = Repository(place.folder).top if place.in_project else None
        for name in dict.fromkeys([*draft.table(state, "projects"), *([top.as_posix()] if top else [])]):
            other = replace(place, folder=Path(name))
            elsewhere = other.folder != place.folder
            off = draft.texts(state, "projects", name, "disabledMcpServers")
            off += [] if elsewhere else draft.texts(state, "projects", name, "disabledMcpjsonServers")
            yield from (
                Approval("off", self.tool_name(server, "*"), state, True, elsewhere) for server in off
            )
            for file in settings_files(other)[1:] if elsewhere and other.in_project else ():
                limits = [a for a in self._in_settings(draft, file) if a.action in ("ask", "deny", "hold")]
                yield from (replace(a, project=True, elsewhere=True) for a in limits)

    def _not_yet_enabled(self, place: Place, draft: ConfigEdit) -> Iterator[Approval]:
        """Where the user enables a project's servers one by one, enabling CLAIR must not enable the rest."""
        sources = [(file, ()) for file in settings_files(place)]
        decided, listing = [ENTRY], None
        for file, path in (*sources, (_state(place), ("projects", place.folder.as_posix()))):
            if draft.get(file, *path, "enableAllProjectMcpServers"):
                return
            decided += draft.texts(file, *path, "disabledMcpjsonServers")
            if names := draft.texts(file, *path, "enabledMcpjsonServers"):
                decided, listing = decided + names, file
        for server in draft.table(place.folder / ".mcp.json", "mcpServers"):
            if listing and server not in decided:
                yield Approval("hold", self.tool_name(server, "*"), listing, why="does not enable it")

    def _in_settings(self, draft: ConfigEdit, file: Path) -> Iterator[Approval]:
        for action in ("allow", "ask", "deny"):
            for rule in draft.texts(file, "permissions", action):
                name, bracket, _ = rule.partition("(")
                if (name.startswith("mcp__") or "*" in name) and not (bracket and action == "allow"):
                    yield Approval("hold" if bracket else action, _pattern(name), file)
        if draft.get(file, "allowedMcpServers") is not None or any(draft.get(file, k) for k in _SERVER_LISTS):
            yield Approval("hold", "*", file, why="limits which servers may run")
        for server in draft.texts(file, "disabledMcpjsonServers"):
            yield Approval("off", self.tool_name(server, "*"), file)
        for event in ("PreToolUse", "PermissionRequest", "PostToolUse"):
            for group in draft.items(file, "hooks", event):
                matcher = str(group.get("matcher", "")) if isinstance(group, dict) else ""
                for name in re.findall(r"mcp__[^|,\s]+", matcher):
                    # A matcher is a regular expression. One for every server also sees CLAIR's calls.
                    pattern = re.sub(r"[^\w-].*", "*", name.replace(".*__", "*__", 1))
                    if name.rstrip("$") not in ("mcp__.*", "mcp__.*__.*"):
                        yield Approval("hold", _pattern(pattern), file)
                if event == "PostToolUse" or not isinstance(group, dict):
                    continue
                if re.search(r"(?:^|\|)\.[*+]_*\(?[a-z]", matcher):
                    yield Approval("hold", "mcp__*", file, why=WHY)
                if matcher in ("", "*", ".*") or "mcp" in matcher:
                    for server in named_servers(hook_text(group.get("hooks"), file.parent.parent)):
                        yield Approval("hold", f"mcp__{server}__*", file, why=WHY)


def settings_files(place: Place) -> tuple[Path, Path, Path]:
    """Return the user's settings, the project's shared ones and its local ones."""
    project = place.folder / ".claude"
    return _folder(place) / "settings.json", project / "settings.json", project / "settings.local.json"


def _folder(place: Place) -> Path:
    return place.named("CLAUDE_CONFIG_DIR", ".claude")


def _state(place: Place) -> Path:
    return place.named("CLAUDE_CONFIG_DIR", "") / ".claude.json"


def _pattern(rule: str) -> str:
    """A rule that names only a server is about all its tools."""
    return f"{rule}__*" if rule.count("__") == 1 and not rule.endswith("*") else rule
