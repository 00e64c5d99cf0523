"""Windsurf, now Devin Desktop, as an editor and as a plugin. Init sets up the user's servers only."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from clair.clients import managed
from clair.clients.client import Approval, Client, Config, ConfigScope, Place, hook_guards
from clair.clients.dialect import EntryFormat
from clair.clients.draft import ConfigEdit
from clair.clients.editor_state import opened_folders

_HOOK = "pre_mcp_tool_use"


class _WindsurfFormat(EntryFormat):
    placeholder = re.compile(r"\$\{((?:env|file):[^}]*)\}")


class Windsurf(Client):
    name = "windsurf"
    title = "Windsurf"
    aliases = ("devin", "devindesktop")

    def scopes(self, place: Place) -> tuple[ConfigScope, ...]:
        editor = place.home / ".codeium/windsurf"
        folders = sorted(_folders(place), key=lambda folder: not folder.is_dir())
        # People link the old file to the new one.
        files = {os.path.realpath(file): file for file in (each / "mcp_config.json" for each in folders)}
        return (
            ConfigScope(
                tuple(Config(file, _WindsurfFormat()) for file in files.values()),
                apart=True,
                rule_file=editor / "memories/global_rules.md",
                skill_folders=(editor / "skills",),
                borrowed_folders=(place.home / ".agents/skills", place.folder / ".agents/skills"),
            ),
        )

    def approvals(self, place: Place, draft: ConfigEdit) -> Iterator[Approval]:
        for folder in (*_folders(place), place.folder / ".windsurf", place.folder / ".devin"):
            yield from hook_guards(draft, folder / "hooks.json", _HOOK)
            for file in (folder / "config.json", folder / "config.local.json"):
                limits = draft.texts(file, "permissions", "deny") + draft.texts(file, "permissions", "ask")
                for server in re.findall(r"\bmcp__([\w*-]+?)(?:__|\s|$)", " ".join(limits)):
                    yield Approval("hold", self.tool_name(server, "*"), file)

    def projects(self, place: Place, draft: ConfigEdit) -> Iterator[Path]:
        for edition in ("Devin", "Windsurf"):
            yield from opened_folders(place.app_data / edition / "User")

    def managed(self, place: Place) -> Iterator[managed.Managed]:
        folders = (managed.system_folder(place, name.lower(), name) for name in ("Devin", "Windsurf"))
        return managed.in_files(*(folder / "hooks.json" for folder in folders))

    def policy(self, draft: ConfigEdit, source: Path) -> Iterator[Approval]:
        return hook_guards(draft, source, _HOOK)


def _folders(place: Place) -> tuple[Path, ...]:
    """Return the folders of its settings, the newest first."""
    base = place.app_data if place.platform == "win32" else place.named("XDG_CONFIG_HOME", ".config")
    return base / "devin", place.home / ".codeium/windsurf", place.home / ".codeium"
