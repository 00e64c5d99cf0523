"""A limit that is in no settings file of the working folder still keeps its server in place."""

import json
import sqlite3
from contextlib import closing

import pytest

from clair.clients.place import Place

SERVERS = {name: {"command": "serve"} for name in ("my-notes", "other")}
SETTINGS = (
    "src.vs.platform.reactivestorage.browser.reactiveStorageServiceImpl.persistentStorage.applicationUser"
)


def staying(machine, file, table="mcpServers"):
    return [name for name in machine.read(file)[table] if name != "clair"]


@pytest.mark.parametrize("id", ["user-my-notes|wipe", "my-notes|wipe"])
def test_a_tool_that_is_switched_off_in_cursors_window_keeps_its_server(machine, id):
    machine.write("~/.cursor/mcp.json", {"mcpServers": SERVERS})
    folder = Place.here().app_data / "Cursor/User/globalStorage"
    folder.mkdir(parents=True)
    with closing(sqlite3.connect(folder / "state.vscdb")) as db, db:
        db.execute("CREATE TABLE ItemTable (key TEXT, value BLOB)")
        value = {"mcpDisabledTools": [id], "recent": ["user-other"]}
        db.execute("INSERT INTO ItemTable VALUES (?, ?)", (SETTINGS, json.dumps(value)))
    assert "switched off" in machine.init("--client", "cursor")
    assert staying(machine, "~/.cursor/mcp.json") == ["my-notes"]


def test_a_server_that_cursors_command_line_has_disabled_stays(machine):
    machine.write("~/.cursor/mcp.json", {"mcpServers": SERVERS})
    machine.write("~/.cursor/projects/shop/mcp-disabled.json", '["my-notes"]')
    assert "switched off" in machine.init("--client", "cursor")
    assert staying(machine, "~/.cursor/mcp.json") == ["my-notes"]


@pytest.mark.parametrize("multi_root", [False, True])
@pytest.mark.parametrize(
    ("editor", "config", "file", "settings"),
    [
        ("Cursor", "~/.cursor/mcp.json", ".cursor/cli.json", {"permissions": {"deny": ["Mcp(my-notes:a)"]}}),
        (
            "Code",
            None,
            ".vscode/settings.json",
            {"chat.tools.eligibleForAutoApproval": {"my-notes/a": False}},
        ),
        (
            "Windsurf",
            "~/.codeium/windsurf/mcp_config.json",
            ".devin/config.json",
            {"permissions": {"deny": ["mcp__my-notes__a"]}},
        ),
    ],
)
def test_another_project_of_an_editor_keeps_its_limits(machine, editor, config, file, settings, multi_root):
    user, table = Place.here().app_data / editor / "User", "mcpServers" if config else "servers"
    config = config or str(user / "mcp.json")
    machine.write(config, {table: SERVERS})
    limit = machine.write(f"~/the shop/{file}", settings)
    workspace = machine.write("~/all.code-workspace", {"folders": [{"path": "the shop"}]})
    opened = {"workspace": workspace.as_uri()} if multi_root else {"folder": limit.parents[1].as_uri()}
    machine.write(str(user / "workspaceStorage/1/workspace.json"), opened)
    machine.write(str(user / "workspaceStorage/2/workspace.json"), {"folder": "file:///no/longer/there"})
    assert str(limit) in machine.init("--client", editor.lower())
    assert staying(machine, config, table) == ["my-notes"]


@pytest.mark.parametrize(
    ("settings", "stay"),
    [('[mcp_servers.my-notes]\ndisabled_tools = ["a"]\n', ["my-notes"]), ("[broken", [*SERVERS])],
)
def test_another_project_of_codex_keeps_its_limits(machine, settings, stay):
    shop = machine.write("~/shop/.codex/config.toml", settings).parents[1]
    servers = "".join(f'[mcp_servers.{name}]\ncommand = "serve"\n' for name in SERVERS)
    machine.write("~/.codex/config.toml", f"{servers}[projects.'{shop}']\ntrust_level = 'trusted'\n")
    assert str(shop) in machine.init("--client", "codex")
    assert staying(machine, "~/.codex/config.toml", "mcp_servers") == stay
