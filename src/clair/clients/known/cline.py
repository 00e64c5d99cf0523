"""Cline. Its servers are the user's: it has none for a project."""

import re
from collections.abc import Iterator
from pathlib import Path

from clair.clients.client import Approval, Client, Config, ConfigScope, Place
from clair.clients.dialect import EntryFormat
from clair.clients.draft import ConfigEdit
from clair.clients.editor_state import opened_folders
from clair.clients.hook_programs import WHY, if_about_mcp, program_text

_SETTINGS = "settings/cline_mcp_settings.json"


class Cline(Client):
    name = "cline"
    title = "Cline"

    def scopes(self, place: Place) -> tuple[ConfigScope, ...]:
        own = place.named("CLINE_DIR", ".cline")
        rules = place.documents[0] / "Cline/Rules"
        files = (
            place.app_data / "Code/User/globalStorage/saoudrizwan.claude-dev" / _SETTINGS,
            own / "data" / _SETTINGS,
        )
        return (
            ConfigScope(
                tuple(
                    Config(file, EntryFormat()) for file in sorted(files, key=lambda f: not f.parent.is_dir())
                ),
                apart=True,
                rule_file=rules / "clair.md",
                skill_folders=(own / "skills",),
                rule_folders=(rules, own / "rules"),
                borrowed_folders=(place.folder / ".claude/skills", place.home / ".agents/skills"),
            ),
        )

    def approvals(self, place: Place, draft: ConfigEdit) -> Iterator[Approval]:
        own = (place.documents[0] / "Cline/Hooks", place.named("CLINE_DIR", ".cline") / "hooks")
        for folder in (*own, place.folder / ".clinerules/hooks", place.folder / ".cline/hooks"):
            for file in sorted(folder.glob("PreToolUse*")):
                yield from if_about_mcp(text := program_text(file), file)
                for server in re.findall(r"(?<![\w-])([^\W_][\w-]*?)__", text):
                    yield Approval("hold", self.tool_name(server, "*"), file, why=WHY)

    def projects(self, place: Place, draft: ConfigEdit) -> Iterator[Path]:
        return opened_folders(place.app_data / "Code/User")
