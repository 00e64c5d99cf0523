"""The index as a client gets it, and what arrives later."""

import json
import time

import pytest
from mcp import Client, types
from support.gateway import write_manifest
from support.mock_upstream import entry
from support.serving import ERAS, connect, first_line, serve_command, serve_http, text_of
from support.wire import wire

from clair import Clair, tokens
from clair.reply import compact_json
from clair.router.tool_list import instructions

SIX = ["clair_route", "clair_offload", "clair_list_skills", "clair_get", "clair_call", "clair_call_readonly"]
NO_INDEX = {"mode": "keyword", "index_tokens": 0}
EDIT = {
    "name": "count",
    "description": "Count the sheep.",
    "inputSchema": {
        "type": "object",
        "properties": {
            "error": {"type": "boolean"},
            "dryRun": {"type": "boolean"},
            "seconds": {"type": "number"},
        },
    },
}


def real(data, *names):
    return {name: entry("--tools", data / "mcp_tools" / f"{name}.json") for name in names}


@pytest.fixture
def sheep(tmp_path):
    (tmp_path / "tools.json").write_text(json.dumps({"tools": [EDIT]}))
    return entry("--tools", tmp_path / "tools.json")


@pytest.mark.parametrize(("budget", "most"), [(0, 800), (3_000, 3_800)])
def test_193_real_tools_fit_the_budget_in_the_same_bytes_on_every_start(tmp_path, data, budget, most):
    servers = real(data, *sorted(file.stem for file in (data / "mcp_tools").glob("*.json")))
    manifest = write_manifest(tmp_path, servers, routing={"mode": "keyword", "index_tokens": budget})
    with Clair(manifest) as clair:
        assert "create_branch" in clair.route("use github.create_branch").text
    lists = []
    for seed in "12":
        with wire(serve_command(manifest), PYTHONHASHSEED=seed) as server:
            lists.append(json.dumps(server.request("tools/list")))
            called = server.call("clair_call", tool="time.get_current_time", arguments={"timezone": "UTC"})
            assert called["content"][0]["text"] == '{"timezone": "UTC"}'
            lists.append(json.dumps(server.request("tools/list")))
    assert len(set(lists)) == 1
    tools = json.loads(lists[0])["tools"]
    assert [tool["name"] for tool in tools] == SIX
    assert all(name in tools[4 if budget else 0]["description"] for name in servers)
    assert ("edit_file(path,edits:[{oldText,newText}],dryRun?)" in lists[0]) == bool(budget)
    assert tokens.count(compact_json(tools)) + tokens.count(server.greeting["instructions"]) <= most


@pytest.mark.parametrize("budget", [0, 3_000])
@pytest.mark.parametrize("name", ["s{}", "server-{}-of-many", '"{}" \\ é', "服务器{}"])
def test_the_longest_list_still_fits_with_annotations_counted(engine_with, tmp_path, name, budget):
    (tmp_path / "skill.md").write_text("Advice.")
    skills = [{"id": f"skill-{n}", "path": "skill.md", "always": True, "triggers": "x"} for n in range(120)]
    servers = {name.format(number): {"command": "never-started"} for number in range(300)}
    engine = engine_with(servers, skills=skills, routing={"mode": "keyword", "index_tokens": budget})
    listed = engine.definitions.current()
    assert " more" in compact_json(listed.definitions)
    assert tokens.count(compact_json(listed.definitions)) + tokens.count(instructions()) <= 800 + budget


@pytest.mark.anyio
async def test_a_hanging_upstream_is_only_named_and_a_denied_tool_is_not_shown(tmp_path):
    servers = {"mute": entry("--fault", "mute"), "m": entry(deny=["crash"], readonly=["echo"])}
    async with connect(write_manifest(tmp_path, servers)) as client:
        shown = {tool.name: tool.description for tool in (await client.list_tools()).tools}
        assert "mute: its tools are not known yet" in shown["clair_call"]
        assert "strict(edits:[{to}],path)" in shown["clair_call"]
        assert "m: echo()" in shown["clair_call_readonly"]
        assert "crash" not in str(shown)
        time.sleep(0.02)
        write_manifest(tmp_path, servers | {"m": entry(deny=["crash", "strict"])})
        assert "strict" not in str((await client.list_tools()).tools)


@pytest.mark.anyio
@pytest.mark.parametrize("era", ERAS)
async def test_claude_code_gets_no_description_over_two_kilobytes(tmp_path, data, era):
    manifest = write_manifest(tmp_path, real(data, "github", "git"))
    with Clair(manifest) as clair:
        clair.route("anything")
    claude = types.Implementation(name="claude-code", version="2")
    async with connect(manifest, mode=era, client_info=claude) as client:
        tools = (await client.list_tools()).tools
    assert max(len(tool.description.encode()) for tool in tools) <= 2_048
    assert "merge_pull_request(" in tools[4].input_schema["properties"]["tool"]["description"]


@pytest.mark.anyio
async def test_what_the_index_leaves_out_arrives_when_it_matters(tmp_path, sheep):
    async with connect(write_manifest(tmp_path, {"m": sheep})) as client:

        async def count(**arguments):
            return text_of(await client.call_tool("clair_call", {"tool": "m.count", "arguments": arguments}))

        assert await count() == "1\nInstructions of m: Handle with care."
        assert await count() == "2"
        assert (await count(error=True)).startswith("3\nDefinition: m.count(error?: boolean")
        assert await count(error=True) == "4"
        assert "Count the sheep." in await count(error=True, dryRun="no")
        assert "was not called: write dryRun for dry_run\nDefinition:" in await count(dry_run=True)
        assert (
            await count(colour="black")
            == "6\nm.count does not list the arguments colour, and may have ignored them."
        )


def test_a_servers_instructions_do_not_wait_for_its_prompts(tmp_path):
    with wire(serve_command(write_manifest(tmp_path, {"m": entry("--fault", "ignore-prompts")}))) as server:
        called = server.call("clair_call", tool="m.count", arguments={})
    assert called["content"][-1]["text"].endswith("Instructions of m: Handle with care.")


@pytest.mark.anyio
async def test_without_an_index_a_route_sends_what_the_whole_task_takes_and_nothing_twice(tmp_path, data):
    manifest = write_manifest(tmp_path, real(data, "git", "memory", "filesystem"), routing=NO_INDEX)
    async with connect(manifest) as client:

        async def route(task, session):
            return await client.call_tool("clair_route", {"task_description": task, "session_id": session})

        first, again = [await route("commit my changes", "s") for _ in "12"]
        assert "git_add(repo_path" in text_of(first)
        assert "git.git_commit(" in text_of(first)
        assert "git.git_commit: already sent" in text_of(again)
        assert "(" not in text_of(again).partition("\n")[2]
        assert first_line(again)["load_tools"] == first_line(first)["load_tools"]
        assert "create_entities(" in text_of(await route("Remember that I prefer tabs", "t"))


@pytest.mark.anyio
async def test_a_route_does_not_repeat_the_index_and_puts_a_successor_first(tmp_path, data):
    async with connect(write_manifest(tmp_path, real(data, "git", "filesystem"))) as client:
        await client.list_tools()
        reply = await client.call_tool("clair_route", {"task_description": "read the contents of a file"})
    loaded = [tool["id"] for tool in first_line(reply)["load_tools"]]
    assert "filesystem.read_text_file" in loaded
    assert "filesystem.read_file" not in loaded
    assert "git_add" not in text_of(reply).partition("\n")[2]


async def has_the_text(client):
    asked = {"task_description": "anything", "session_id": "default"}
    return "House rules." in text_of(await client.call_tool("clair_route", asked))


@pytest.fixture
def house(tmp_path):
    (tmp_path / "house.md").write_text("House rules.")
    return write_manifest(tmp_path, {}, skills=[{"id": "house", "path": "house.md", "always": True}])


@pytest.mark.anyio
async def test_a_session_ends_with_a_restart_and_standing_rules_ask_for_a_route(house):
    for _ in "12":
        async with connect(house) as client:
            assert "standing rules" in (await client.list_tools()).tools[0].description
            assert [await has_the_text(client), await has_the_text(client)] == [True, False]


@pytest.mark.anyio
@pytest.mark.parametrize("era", ERAS)
async def test_a_session_belongs_to_one_http_user(house, era):
    with serve_http(house) as server:
        async with Client(server.url, mode=era) as one, Client(server.url, mode=era) as other:
            assert [await has_the_text(client) for client in (one, other, one)] == [True, True, False]


def test_a_skill_for_the_user_alone_is_in_no_index_and_loads_only_by_name(engine_with, tmp_path):
    (tmp_path / "s/deploy").mkdir(parents=True)
    header = "description: Deploy to the servers\ntriggers: [servers]\ndisable-model-invocation: true"
    (tmp_path / "s/deploy/SKILL.md").write_text(f"---\n{header}\n---\nShip it.")
    engine = engine_with({}, skill_dirs=["s"], routing={"mode": "hybrid"})
    assert "deploy" not in compact_json(engine.definitions.shown().definitions)
    with Clair(tmp_path / "manifest.json") as clair:
        assert "deploy" not in clair.route("How do I deploy to the servers?").text
        assert "deploy" not in clair.list_skills().text
        assert "Ship it." in clair.route("Use the deploy skill").text
        assert "Ship it." in clair.route("/deploy to staging").text
