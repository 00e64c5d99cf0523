"""VS Code, with GitHub Copilot's agent."""

import json
from collections.abc import Iterator
from pathlib import Path

from clair.clients import dialect, managed
from clair.clients.client import ENTRY, Approval, Client, Config, ConfigScope, Place
from clair.clients.draft import ConfigEdit
from clair.clients.editor_state import opened_folders, switched_off
from clair.clients.hook_programs import hook_text, if_about_mcp
from clair.errors import InputError

_ELIGIBLE = "chat.tools.eligibleForAutoApproval"
_SERVER_LISTS = ("ChatAllowedMcpServers", "ChatDeniedMcpServers")
_SWITCHES = ("mcp.enablement", "chat/selectedTools")
_BORROWED = (".claude/skills", ".claude/rules", ".agents/skills")
_ALWAYS = '---\napplyTo: "**"\n---\n'


class _VsCodeFormat(dialect.Editor):
    typed = True


class VSCode(Client):
    name = "vscode"
    title = "VS Code"
    aliases = ("code", "copilot", "visualstudiocode")
    trusts_hints = True

    def scopes(self, place: Place) -> tuple[ConfigScope, ...]:
        return tuple(
            ConfigScope(
                tuple(Config(folder / "mcp.json", _VsCodeFormat(), ("servers",)) for folder in folders),
                project=project,
                apart=True,
                rule_file=copilot / "instructions/clair.instructions.md",
                rule_header=_ALWAYS,
                skill_folders=(copilot / "skills",),
                rule_folders=(copilot / "instructions",),
                borrowed_folders=tuple(copilot.parent / name for name in _BORROWED),
            )
            for project, folders, copilot in (
                (False, _editions(place), place.home / ".copilot"),
                (True, [place.folder / ".vscode"], place.folder / ".github"),
            )
        )

    def tool_name(self, server: str, tool: str) -> str:
        return f"{server}/{tool}"

    def approvals(self, place: Place, draft: ConfigEdit) -> Iterator[Approval]:
        for folder in (*_editions(place), place.folder / ".vscode"):
            for name, eligible in draft.table(folder / "settings.json", _ELIGIBLE).items():
                if eligible is False:
                    yield Approval("ask", name, folder / "settings.json", folder.name == ".vscode")
        for folder in (place.home / ".copilot/hooks", place.folder / ".github/hooks"):
            for file in sorted(folder.glob("*.json")):
                hooks = [draft.get(file, "hooks", event) for event in ("PreToolUse", "preToolUse")]
                yield from if_about_mcp(hook_text(hooks, place.folder), file)

    def switches(self, place: Place, draft: ConfigEdit) -> Iterator[Approval]:
        for folder in _editions(place):
            yield from switched_off(folder, _SWITCHES, self.tool_name)

    def projects(self, place: Place, draft: ConfigEdit) -> Iterator[Path]:
        for folder in _editions(place):
            yield from opened_folders(folder)

    def managed(self, place: Place) -> Iterator[managed.Managed]:
        yield from managed.in_files(managed.SYSTEM / "etc/vscode/policy.json")
        yield from managed.in_profiles(place, "com.microsoft.VSCode")
        yield from managed.in_registry(place, r"Microsoft\VSCode")

    def policy(self, draft: ConfigEdit, source: Path) -> Iterator[Approval]:
        if (
            draft.get(source, "ChatMCP") not in (None, "all")
            or draft.get(source, "ChatAllowManagedMcpServersOnly")
            or any(draft.get(source, key) is not None for key in _SERVER_LISTS)
        ):
            yield Approval("hold", "*", source)
        eligible = draft.get(source, "ChatToolsEligibleForAutoApproval") or {}
        try:
            # Profiles and the registry hold an object as its JSON.
            tools = dict(json.loads(eligible) if isinstance(eligible, str) else eligible)
        except (ValueError, TypeError) as error:
            raise InputError(f"{source}: a policy is not valid JSON") from error
        yield from (Approval("ask", name, source) for name, may in tools.items() if may is False)

    def ask_before(self, draft: ConfigEdit, file: Path, config: Config, tool: str) -> None:
        draft.set(file, (_ELIGIBLE, self.tool_name(ENTRY, tool)), False)


def _editions(place: Place) -> list[Path]:
    return [place.app_data / edition / "User" for edition in ("Code", "Code - Insiders")]
