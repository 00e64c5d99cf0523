"""Cursor, and its command line."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from glob import escape
from pathlib import Path

from clair.clients import dialect, managed
from clair.clients.approvals import CALL
from clair.clients.client import ENTRY, Approval, Client, Config, ConfigScope, Place, hook_guards
from clair.clients.draft import ConfigEdit
from clair.clients.editor_state import OFF, opened_folders, switched_off
from clair.clients.hook_programs import hook_text, if_about_mcp
from clair.json_values import as_list, parsed

_HOOK = "beforeMCPExecution"
_SWITCHES = ("cursor/disabledMcpServers", "cursor/disabledGlobalMcpServers")
_BORROWED = (".claude/skills", ".codex/skills", ".agents/skills")


class Cursor(Client):
    name = "cursor"
    title = "Cursor"
    defers = True

    def scopes(self, place: Place) -> tuple[ConfigScope, ...]:
        user, project = place.home / ".cursor", place.folder / ".cursor"
        return (
            ConfigScope(
                (Config(user / "mcp.json", dialect.Editor()),),
                skill_folders=(user / "skills",),
                borrowed_folders=tuple(place.home / name for name in _BORROWED),
            ),
            ConfigScope(
                (Config(project / "mcp.json", dialect.Editor()),),
                project=True,
                rule_file=project / "rules/clair.mdc",
                rule_header="---\nalwaysApply: true\n---\n",
                skill_folders=(project / "skills",),
                rule_folders=(project / "rules",),
                borrowed_folders=tuple(place.folder / name for name in _BORROWED),
            ),
        )

    def approvals(self, place: Place, draft: ConfigEdit) -> Iterator[Approval]:
        files = {place.home / ".cursor/cli-config.json": False, place.folder / ".cursor/cli.json": True}
        for file, project in files.items():
            for rule in draft.texts(file, "permissions", "allow"):
                if _allows(rule, CALL):
                    yield Approval("allow", self.tool_name(ENTRY, CALL), file, project)
                elif pattern := _pattern(rule):
                    yield Approval("allow", pattern, file, project)
        for file, project in files.items():
            for rule in draft.texts(file, "permissions", "deny"):
                if pattern := _pattern(rule):
                    yield Approval("deny", pattern, file, project)
        for file, project in files.items():
            hooks = file.with_name("hooks.json")
            yield from hook_guards(draft, hooks, _HOOK)
            start = place.folder if project else file.parent
            yield from if_about_mcp(hook_text(draft.get(hooks, "hooks", "preToolUse"), start), hooks)

    def switches(self, place: Place, draft: ConfigEdit) -> Iterator[Approval]:
        yield from switched_off(place.app_data / "Cursor/User", _SWITCHES, self.tool_name)
        # Its command line has a list for each project.
        for file in sorted(place.home.glob(".cursor/projects/*/mcp-disabled.json")):
            for name in as_list(parsed(file.read_bytes())):
                yield Approval("hold", self.tool_name(escape(str(name)), "*"), file, why=OFF)

    def projects(self, place: Place, draft: ConfigEdit) -> Iterator[Path]:
        return opened_folders(place.app_data / "Cursor/User")

    def managed(self, place: Place) -> Iterator[managed.Managed]:
        return managed.in_files(managed.system_folder(place, "cursor", "Cursor") / "hooks.json")

    def policy(self, draft: ConfigEdit, source: Path) -> Iterator[Approval]:
        return hook_guards(draft, source, _HOOK)

    def approve(self, draft: ConfigEdit, file: Path, config: Config, tool: str) -> None:
        draft.add(file, ("permissions", "allow"), f"Mcp({self.tool_name(ENTRY, tool)})")

    def ask_before(self, draft: ConfigEdit, file: Path, config: Config, tool: str) -> None:
        """It has no rule for asking: it asks about whatever is not allowed."""
        for rule in draft.texts(file, "permissions", "allow"):
            if _allows(rule, tool):
                draft.drop(file, ("permissions", "allow"), rule)


def _pattern(rule: str) -> str:
    named = re.fullmatch(r"Mcp\(([^:]+)(:.+)?\)", rule)
    return named[1] + (named[2] or ":*") if named else ""


def _allows(rule: str, tool: str) -> bool:
    """Only a rule that names CLAIR counts. One for every server already covered those that move."""
    return _pattern(rule).startswith(f"{ENTRY}:") and fnmatchcase(f"{ENTRY}:{tool}", _pattern(rule))
