"""Codex."""

import base64
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from clair.clients import dialect, managed
from clair.clients.client import ENTRY, Approval, Client, Config, ConfigScope, Place
from clair.clients.draft import ConfigEdit, texts
from clair.clients.formats import at
from clair.clients.hook_programs import hook_text, named_servers
from clair.clients.repository import Repository
from clair.clients.translate import Translated

_TABLE = "mcp_servers"
_RENAMED = {"http_headers": "headers", "enabled_tools": "allow", "disabled_tools": "deny"}
_LONGEST_DEFAULT = 300
"""Versions differ: the first ones gave a call 60 s."""
_MODE = "default_tools_approval_mode"
_DROPPED = (_MODE, "tools", "startup_timeout_sec", "startup_timeout_ms", "supports_parallel_tool_calls")


class _CodexFormat(dialect.Verbatim):
    timeout_key = "tool_timeout_sec"
    merges = True

    def read(self, entry: dialect.Entry) -> dialect.Entry:
        entry = {_RENAMED.get(key, key): value for key, value in entry.items() if key not in _DROPPED}
        passed, named = entry.pop("env_vars", []), entry.pop("env_http_headers", {})
        if passed != texts(passed) or not all(
            isinstance(table, dict) for table in (named, entry.get("env", {}), entry.get("headers", {}))
        ):
            raise dialect.Stays("its variables are not plain names and values")
        headers = {header: Translated(f"${{{name}}}") for header, name in named.items()}
        if token := entry.pop("bearer_token_env_var", None):
            headers["Authorization"] = Translated(f"Bearer ${{{token}}}")
        env = {name: Translated(f"${{{name}:-}}") for name in passed}
        return entry | {"env": env | entry.get("env", {}), "headers": entry.get("headers", {}) | headers}

    def write(
        self, command: Sequence[str], env: Mapping[str, str], variables: Sequence[str]
    ) -> dialect.Entry:
        # Codex hands a server only the variables that its entry names.
        return super().write(command, env, variables) | ({"env_vars": list(variables)} if variables else {})


class Codex(Client):
    name = "codex"
    title = "Codex"
    aliases = ("codexcli",)
    starts_in_project = True
    defers = True
    trusts_hints = True

    def scopes(self, place: Place) -> tuple[ConfigScope, ...]:
        user = place.named("CODEX_HOME", ".codex")
        return tuple(
            ConfigScope(
                (Config(folder / "config.toml", _CodexFormat(), (_TABLE,)),),
                project=project,
                rule_file=rules / "AGENTS.md",
                skill_folders=(base / ".agents/skills", folder / "skills"),
            )
            for project, folder, rules, base in (
                (False, user, user, place.home),
                (True, place.folder / ".codex", place.folder, place.folder),
            )
        )

    def approvals(self, place: Place, draft: ConfigEdit) -> Iterator[Approval]:
        for scope in self.scopes(place)[: 1 + place.in_project]:
            file = scope.configs[0].file
            yield from self._hooks(draft, file)
            yield from self._hooks(draft, file.with_name("hooks.json"))
            for server, entry in draft.table(file, _TABLE).items():
                tools = draft.table(file, _TABLE, server, "tools")
                modes = {"*": at(entry, (_MODE,))} | {t: at(tools, (t, "approval_mode")) for t in tools}
                for tool, mode in modes.items():
                    if mode not in (None, "auto"):
                        name = self.tool_name(server, tool)
                        yield Approval("allow" if mode == "approve" else "ask", name, file, scope.project)

    def projects(self, place: Place, draft: ConfigEdit) -> Iterator[Path]:
        """It reads a project's settings only once the user's name it as trusted."""
        known = draft.table(self.scopes(place)[0].configs[0].file, "projects")
        return (Path(name) for name, entry in known.items() if at(entry, ("trust_level",)) == "trusted")

    def managed(self, place: Place) -> Iterator[managed.Managed]:
        windows = place.platform == "win32"
        folder = (
            managed.system_folder(place, "codex", "OpenAI/Codex") if windows else managed.SYSTEM / "etc/codex"
        )
        names = ("config.toml", "managed_config.toml", "requirements.toml", "hooks.json")
        own = place.named("CODEX_HOME", ".codex") / "managed_config.toml"
        yield from managed.in_files(*(folder / name for name in names), own)
        for profile in managed.in_profiles(place, "com.openai.codex"):
            yield from _unpacked(profile) if profile.settings is not None else [profile]

    def policy(self, draft: ConfigEdit, source: Path) -> Iterator[Approval]:
        # In requirements, the table lists the only servers that may run.
        if source.name.startswith("requirements") and draft.get(source, _TABLE) is not None:
            yield Approval("hold", "*", source)
        for server in draft.table(source, _TABLE):
            yield Approval("deny", self.tool_name(server, "*"), source)
        yield from self._hooks(draft, source)

    def _hooks(self, draft: ConfigEdit, file: Path) -> Iterator[Approval]:
        for server in named_servers(hook_text(draft.get(file, "hooks"), file.parent.parent)):
            yield Approval("hold", self.tool_name(server.replace("_", "?"), "*"), file)

    def may_start(self, place: Place, draft: ConfigEdit, config: Config, server: str) -> bool:
        user = self.scopes(place)[0].configs[0].file
        folders = (place.folder, Repository(place.folder).top)
        levels = (draft.get(user, "projects", str(f), "trust_level") for f in folders)
        return next(filter(None, levels), None) == "trusted"

    def default_timeout(self, place: Place, draft: ConfigEdit, config: Config) -> float:
        return _LONGEST_DEFAULT

    def approve(self, draft: ConfigEdit, file: Path, config: Config, tool: str) -> None:
        draft.set(config.file, (_TABLE, ENTRY, "tools", tool, "approval_mode"), "approve")

    def ask_before(self, draft: ConfigEdit, file: Path, config: Config, tool: str) -> None:
        draft.set(config.file, (_TABLE, ENTRY, "tools", tool, "approval_mode"), "prompt")

    def guarded_skills(self, place: Place, draft: ConfigEdit) -> Iterator[str]:
        for scope in self.scopes(place):
            for skill in draft.items(scope.configs[0].file, "skills", "config"):
                path = Path(str(at(skill, ("path",)) or at(skill, ("name",))))
                yield path.parent.name if path.name == "SKILL.md" else path.name


def _unpacked(profile: managed.Managed) -> Iterator[managed.Managed]:
    """A macOS profile holds each of the files as base64."""
    for key, packed in (profile.settings or {}).items():
        if key.endswith("_toml_base64"):
            try:
                settings = tomllib.loads(base64.b64decode(packed).decode())
            except (ValueError, TypeError):
                settings = None
            yield managed.Managed(profile.source / key, settings)
