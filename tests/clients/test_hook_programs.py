"""A server stays where a program of the user's judges calls by its tools' names."""

import pytest

from clair.clients.place import Place

SERVERS = {name: {"command": "serve"} for name in ("my-notes", "other")}


def staying(machine, file, table="mcpServers"):
    return [name for name in machine.read(file)[table] if name != "clair"]


@pytest.mark.parametrize(
    ("matcher", "program", "stay"),
    [
        ("*", '[ "$tool" = mcp__my-notes__wipe ] && exit 2', ["my-notes"]),
        ("mcp__.*", "grep -q 'mcp__.*__delete' && exit 2", [*SERVERS]),
        (".*delete.*", "exit 2", [*SERVERS]),
        ("", "grep '^mcp__' >> log", []),
        ("Bash", "echo Use mcp__my-notes__list", []),
    ],
)
def test_claude_codes_hook(machine, matcher, program, stay):
    machine.write("~/.claude.json", {"mcpServers": SERVERS})
    machine.write(".claude/hooks/guard.sh", program)
    hook = {"type": "command", "command": '"$CLAUDE_PROJECT_DIR"/.claude/hooks/guard.sh'}
    machine.write(".claude/settings.json", {"hooks": {"PreToolUse": [{"matcher": matcher, "hooks": [hook]}]}})
    assert ("has a hook" in machine.init("--client", "claude-code")) == bool(stay)
    assert staying(machine, "~/.claude.json") == stay


@pytest.mark.parametrize(
    ("client", "file", "content", "stay"),
    [
        ("cursor", "~/.cursor/hooks.json", {"hooks": {"preToolUse": [{"matcher": "MCP:wipe"}]}}, [*SERVERS]),
        ("cursor", "~/.cursor/hooks.json", {"hooks": {"preToolUse": [{"matcher": "Shell"}]}}, []),
        (
            "vscode",
            ".github/hooks/a.json",
            {"hooks": {"PreToolUse": [{"command": "grep mcp_a"}]}},
            [*SERVERS],
        ),
        ("cline", ".clinerules/hooks/PreToolUse", "grep use_mcp_tool", [*SERVERS]),
        ("cline", "~/.cline/hooks/PreToolUse.py", "if __name__: tool == 'my-notes__wipe'", ["my-notes"]),
        ("kilo-code", ".kilo/plugin/a.ts", '"tool.execute.before": tool == "my-notes_wipe"', ["my-notes"]),
    ],
)
def test_the_other_clients_hooks(machine, client, file, content, stay):
    local = {name: {"type": "local", "command": ["serve"]} for name in SERVERS}
    config, table = {
        "cursor": ("~/.cursor/mcp.json", "mcpServers"),
        "vscode": (str(Place.here().app_data / "Code/User/mcp.json"), "servers"),
        "cline": ("~/.cline/data/settings/cline_mcp_settings.json", "mcpServers"),
        "kilo-code": ("~/.config/kilo/kilo.json", "mcp"),
    }[client]
    machine.write(config, {table: local if table == "mcp" else SERVERS})
    machine.write(file, content)
    assert ("has a hook" in machine.init("--client", client)) == bool(stay)
    assert staying(machine, config, table) == stay


def test_a_denial_at_the_top_of_the_repository_holds_when_init_runs_below_it(machine, monkeypatch):
    machine.write("~/.claude.json", {"mcpServers": SERVERS})
    machine.write(".claude/settings.json", {"permissions": {"deny": ["mcp__my-notes__wipe"]}})
    machine.commit()
    monkeypatch.chdir(machine.write("web/a.txt", "").parent)
    machine.init("--client", "claude-code")
    assert machine.manifest("~/.claude.json").servers["my-notes"].denies("wipe")
