"""A real client of each era, the real server, and upstreams of each era."""

import json
import sys

import anyio
import pytest
from mcp import Client, MCPError, types
from support import modern_upstream
from support.gateway import eventually, write_manifest
from support.mock_upstream import entry, events
from support.serving import ERAS, connect, first_line, serve_http, text_of

pytestmark = pytest.mark.anyio

LONG = ["a" * 39 + "1", "a" * 39 + "2"]
NAME = {"type": "object", "properties": {"name": {"type": "string"}}}
ELICIT = {"method": "elicitation/create", "params": {"message": "Who?", "requestedSchema": NAME}}
SAMPLE = {"method": "sampling/createMessage", "params": {"messages": [], "maxTokens": 5}}


def json_of(result):
    """The upstream's own block comes first. CLAIR's notes follow it."""
    return json.loads(result.content[0].text)


async def elicit(context, params):
    return types.ElicitResult(action="accept", content={"name": "Ada"})


async def sample(context, params):
    return types.CreateMessageResult(role="assistant", content=types.TextContent(text="Hi"), model="any")


async def roots(context):
    return types.ListRootsResult(roots=[types.Root(uri="file:///project")])


async def call(client, tool, **arguments):
    return await client.call_tool("clair_call", {"tool": tool, "arguments": arguments})


@pytest.fixture(scope="module")
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("through")


@pytest.fixture(scope="module")
def manifest(folder):
    servers = {name: entry("--name", name[-2:], pin=["about"]) for name in LONG}
    return write_manifest(
        folder,
        {
            "m": entry("--log", folder / "log", pin=["strict"]),
            "new": {"command": sys.executable, "args": [modern_upstream.__file__]},
            "down": {"command": "no-such-program-anywhere", "pin": ["search"]},
            **servers,
        },
    )


@pytest.fixture(scope="module")
def hosted(manifest):
    with serve_http(manifest) as server:
        yield server.url


@pytest.fixture(
    scope="module", params=[(way, era) for way in ("stdio", "http") for era in ERAS], ids="-".join
)
async def client(request, manifest):
    way, era = request.param
    answers = {"elicitation_callback": elicit, "sampling_callback": sample, "list_roots_callback": roots}
    if way == "stdio":
        opening = connect(manifest, mode=era, **answers)
    else:
        opening = Client(request.getfixturevalue("hosted"), mode=era, cache=None, **answers)
    async with opening as client:
        yield client


async def test_a_reply_is_one_text_block_whose_first_line_is_json(client):
    for tool, arguments in [("clair_route", {"task_description": "hello"}), ("clair_list_skills", {})]:
        result = await client.call_tool(tool, arguments)
        assert (len(result.content), result.structured_content) == (1, None)
        assert isinstance(first_line(result), dict)


@pytest.mark.parametrize(
    ("tool", "arguments", "message"),
    [
        ("clair_rout", {}, "Did you mean clair_route"),
        ("m__echo", {}, "lists no tool"),
        ("clair_get", {"id": "pdf", "offset": -1}, "`offset`"),
        ("clair_offload", {"subtask_type": "sentimental", "data": ["a"]}, "sentiment_classification"),
        ("clair_call", {"tool": "m.echo", "path": {}}, "`path` is unknown. It takes tool, arguments"),
        ("clair_call", {"tool": "m.strict"}, "m__strict directly"),
        ("clair_call_readonly", {"tool": "m.write"}, "Use clair_call"),
        ("m__strict", {}, "missing: path, edits"),
        ("down__search", {}, 'upstream "down" did not start'),
    ],
)
async def test_a_failure_is_an_error_result_with_a_message(client, tool, arguments, message):
    result = await client.call_tool(tool, arguments)
    assert result.is_error
    assert message in text_of(result)


async def test_pinned_tools_have_short_names_that_reach_the_right_server(client):
    names = [tool.name for tool in (await client.list_tools()).tools[6:]]
    assert names[:2] == ["m__strict", "down__search"]
    assert all(len(f"mcp__clair__{name}") <= 64 for name in names)
    assert [json_of(await client.call_tool(name))["name"] for name in names[2:]] == ["a1", "a2"]


async def test_progress_arrives_in_order(client):
    seen = []

    async def note(progress, total, message):
        seen.append((progress, message))

    await client.call_tool(
        "clair_call", {"tool": "m.progress", "arguments": {"steps": 3}}, progress_callback=note
    )
    await anyio.to_thread.run_sync(eventually, lambda: len(seen) == 3)
    assert seen == [(1, "step 1"), (2, "step 2"), (3, "step 3")]


async def test_a_cancellation_reaches_the_upstream(client, folder):
    def grows(event):
        before = events(folder / "log").count(event)
        return lambda: events(folder / "log").count(event) > before

    started, cancelled = grows("hang"), grows("notifications/cancelled")
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(call, client, "m.hang")
        await anyio.to_thread.run_sync(eventually, started)
        tasks.cancel_scope.cancel()
    await anyio.to_thread.run_sync(eventually, cancelled)


@pytest.mark.parametrize(
    ("question", "word"), [(ELICIT, "Ada"), (SAMPLE, "Hi"), ({"method": "roots/list"}, "file:///project")]
)
async def test_an_older_upstreams_question_reaches_the_client_and_the_call_runs_once(
    client, folder, question, word
):
    before = events(folder / "log").count("ask")
    assert word in json.dumps(json_of(await call(client, "m.ask", **question))["result"])
    assert events(folder / "log").count("ask") == before + 1


async def test_a_newer_upstreams_question_reaches_the_client(client):
    assert text_of(await call(client, "new.greet")) == "Hello, Ada"


async def test_structured_content_that_is_no_object_suits_each_era(client):
    result = await call(client, "new.numbers")
    assert text_of(result) == "[1, 2]"
    assert result.structured_content == ([1, 2] if client.protocol_version == ERAS[1] else {"result": [1, 2]})


async def test_prompts_are_listed_and_reach_their_upstream(client):
    names = [prompt.name for prompt in (await client.list_prompts()).prompts]
    greetings = [(await client.get_prompt(name, {"who": "Bo"})).messages[0].content.text for name in names]
    assert names[0] == "m__greet"
    assert greetings == ["mock greets Bo", "a1 greets Bo", "a2 greets Bo"]
    with pytest.raises(MCPError, match="no prompt"):
        await client.get_prompt("greet")


async def test_resources_reach_their_upstream_even_where_two_share_a_uri(client):
    async def read(uri):
        return (await client.read_resource(uri)).contents[0].text

    uris = [resource.uri for resource in (await client.list_resources()).resources]
    assert uris[0] == "mock://notes"
    assert [await read(uri) for uri in uris] == [f"{name} has mock://notes" for name in ("mock", "a1", "a2")]
    assert len((await client.list_resource_templates()).resource_templates) == 3
    assert await read("a2://page/7") == "a2 has a2://page/7"
    await call(
        client, "m.result", result={"content": [{"type": "resource_link", "uri": "x://1", "name": "x"}]}
    )
    assert await read("x://1") == "mock has x://1"
    with pytest.raises(MCPError, match="no upstream has"):
        await read("unknown://1")


async def test_a_model_can_read_a_resource_with_clair_get(client):
    assert "m/mock://notes" in text_of(await client.call_tool("clair_get", {"id": "m"}))
    assert text_of(await client.call_tool("clair_get", {"id": "m/mock://notes"})) == "mock has mock://notes"


@pytest.mark.parametrize("era", ERAS)
async def test_a_client_that_cannot_answer_is_not_asked(hosted, era):
    async with Client(hosted, mode=era) as client:
        assert "does not support" in json_of(await call(client, "m.ask", **ELICIT))["error"]["message"]


async def test_one_clients_question_never_goes_to_another(hosted, folder):
    asked = []

    async def overhear(context, params):
        asked.append(params)
        return await elicit(context, params)

    hanging = events(folder / "log").count("hang")
    async with (
        Client(hosted, mode="legacy", elicitation_callback=overhear) as other,
        Client(hosted, mode="legacy", elicitation_callback=overhear) as client,
        anyio.create_task_group() as tasks,
    ):
        tasks.start_soon(call, other, "m.hang")
        await anyio.to_thread.run_sync(eventually, lambda: events(folder / "log").count("hang") > hanging)
        answer = json_of(await call(client, "m.ask", **ELICIT))
        tasks.cancel_scope.cancel()
    assert "cannot tell which client" in answer["error"]["message"]
    assert not asked


async def test_a_request_state_works_once_and_only_for_its_own_call(hosted):
    asking = {"tool": "new.greet"}
    async with Client(hosted, mode=ERAS[1], elicitation_callback=elicit) as client:
        first = await client.session.call_tool("clair_call", asking, allow_input_required=True)
        answers = {key: await elicit(None, None) for key in first.input_requests}
        again = {"input_responses": answers, "request_state": first.request_state}
        results = [
            await client.call_tool("clair_call", a, **again) for a in ({"tool": "m.echo"}, asking, asking)
        ]
    assert [result.is_error for result in results] == [True, False, True]
