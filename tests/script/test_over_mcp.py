"""`clair.script` as an agent meets it: through the real server, with real upstreams."""

import asyncio
import json
import re
import sqlite3
from collections import Counter
from contextlib import closing

import psutil
import pytest
from mcp import types
from support import mock_upstream
from support.gateway import write_manifest
from support.probe import Probe, asked, eventually, label
from support.serving import ERAS, connect, text_of

from clair import Clair, tokens

pytestmark = pytest.mark.anyio

TICKETS = [{"id": n, "component": f"part{n % 4}", "text": f"ticket {n} " + "word " * 20} for n in range(500)]


@pytest.fixture
def probe(tmp_path):
    probe = Probe(tmp_path / "probe")
    probe.replace_ray("raise ImportError('no Ray today')")
    return probe


@pytest.fixture
def serve(tmp_path, probe):
    def start(*words, toolsets=(), client=None, **settings):
        upstream = mock_upstream.entry("--log", tmp_path / "log", *words, **settings)
        manifest = write_manifest(tmp_path, {"m": upstream}, toolsets=toolsets)
        return connect(manifest, env=probe.environment, cwd=tmp_path, **(client or {}))

    return start


@pytest.fixture
def called(tmp_path):
    return lambda tool: mock_upstream.events(tmp_path / "log").count(tool)


async def script(client, code, door="clair_call", **options):
    return await client.call_tool(door, {"tool": "clair.script", "arguments": {"code": code}}, **options)


async def value(client, code, door="clair_call"):
    result = await script(client, code, door)
    assert not result.is_error, text_of(result)
    return json.loads(text_of(result))


async def failure(client, code, door="clair_call"):
    result = await script(client, code, door)
    assert result.is_error, text_of(result)
    return text_of(result)


def job(data):
    arguments = f'"subtask_type": "sentiment_classification", "backend_hint": "probe", "data": {data}'
    return f'call("clair_offload", {{{arguments}}})'


async def test_angry_tickets_are_counted_in_one_call_and_only_its_reply_is_charged(serve, clair_home):
    code = f"""
from collections import Counter
tickets = call("m.echo", {{"tickets": {TICKETS}}})["tickets"]
rows = call("clair_get", {{"id": {job("tickets")}["handle"]}})
Counter(row["component"] for row in rows if row["clair_label"] == "negative")"""
    async with serve() as client:
        reply = text_of(await script(client, code))
    assert json.loads(reply) == Counter(t["component"] for t in TICKETS if label(t["text"]) == "negative")
    with closing(sqlite3.connect(clair_home / "ledger.sqlite")) as db:
        query = "SELECT kind, name, tokens, baseline FROM records WHERE kind IN ('call', 'job', 'get')"
        assert sorted(db.execute(query)) == [
            ("call", "clair.script", tokens.count(reply), 0),
            ("call", "m.echo", 0, 0),
            ("get", "sentiment_classification", 0, 0),
            ("job", "sentiment_classification", 0, 0),
        ]


async def test_jobs_queries_and_handles_give_all_their_rows(serve, tmp_path):
    (tmp_path / "n.csv").write_text("n\n" + "".join(f"{n}\n" for n in range(5000)))
    async with serve() as client:
        code = f"""
job = {job("['a', 'b', 'c']").replace("clair_offload", "clair.offload")}
found = call("clair.query", sql="select n from t order by n", tables={{"t": "n.csv"}})
call("clair.export", handle=found["handle"], path="out.csv")
[job["status"], job["rows"], [row["clair_label"] for row in call("clair.get", id=job["handle"])],
 len(found["rows"]), found["rows"][-1], call("clair_get", id=found["handle"], lines="2-3"),
 call("clair_get", id=[found["handle"]], query="n=7")]"""
        labels = list(map(label, "abc"))
        rows = [5000, {"n": 4999}, [{"n": 1}, {"n": 2}], [[{"n": 7}]]]
        assert await value(client, code) == ["done", 3, labels, *rows]
        assert (tmp_path / "out.csv").is_file()
        assert "too much for me" in await failure(client, job("['raise']"))
        assert "missing.csv" in await failure(client, job("'missing.csv'"))


async def test_the_file_tools_give_a_script_everything(serve, tmp_path):
    (tmp_path / "big.txt").write_text(text := "".join(f"needle {n}\n" for n in range(20_000)))
    (tmp_path / ".env").write_text("KEY=hunter2")
    code = """
found = call("clair.grep", pattern="needle", glob="*.txt")
[len(call("clair.read", path="big.txt")), len(found), found[-1], call("clair.glob", pattern="big.*")]"""
    async with serve(toolsets=["files"]) as client:
        last = {"path": "big.txt", "line": 20_000, "text": "needle 19999"}
        assert await value(client, code) == [len(text), 20_000, last, ["big.txt"]]
        assert "hunter2" not in await failure(client, 'call("clair.read", path=".env")')


async def test_a_large_reply_is_shrunk_behind_a_handle_and_prints_do_not_push_out_the_answer(serve):
    async with serve() as client:
        reply = text_of(await script(client, "[{'n': n, 'square': n * n} for n in range(5000)]"))
        assert tokens.count(reply) <= 2000
        handle = re.findall(r"h-[0-9a-f]{16}", reply)[-1]
        assert await value(client, f"len(call('clair_get', id='{handle}'))") == 5000
        reply = text_of(await script(client, "for n in range(9000):\n    print('line', n)\n'the answer'"))
        assert tokens.count(reply) <= 2000
        assert "the answer" in reply


async def test_a_script_can_do_no_more_than_the_tool_that_it_came_through(serve, called, tmp_path):
    asking = {"_meta": {"anthropic/requiresUserInteraction": True}}
    tools = [{"name": name, "inputSchema": {"type": "object"}} for name in ("echo", "write", "drop", "pay")]
    tools.append({"name": "sign", "inputSchema": {"type": "object"}, **asking})
    (listing := tmp_path / "tools.json").write_text(json.dumps({"tools": tools}))
    async with serve("--tools", listing, readonly=["echo"], deny=["drop"], pin=["pay"]) as client:
        for door, tool, cause in [
            ("clair_call_readonly", "m.write", "readonly"),
            ("clair_call_readonly", "clair.export", "does more than read"),
            ("clair_call", "m.drop", "denied"),
            ("clair_call", "m.pay", "pinned"),
            ("clair_call", "m__pay", "pinned"),
            ("clair_call", "m.sign", "pinned"),
        ]:
            direct = f"call({tool!r})"
            for code in (
                direct,
                f"call('clair.script', code={direct!r})",
                f"call('clair_call', tool={tool!r})",
            ):
                assert cause in await failure(client, code, door)
        assert "readonly" in await failure(client, "call('clair_call_readonly', tool='m.write')")
        assert [called(name) for name in ("write", "drop", "pay", "sign")] == [0] * 4
        assert await value(client, "call('m.echo', a=1)", "clair_call_readonly") == {"a": 1}
        assert await value(client, "call('clair.script', code='call(\"m.write\", a=1)')") == {"a": 1}


async def test_a_tools_error_is_caught_or_ends_the_script_and_nothing_runs_twice(serve, called):
    async with serve() as client:
        code = "try:\n    call('m.count', error=True)\nexcept Exception as e:\n    said = str(e)\n[said]"
        assert await value(client, code) == ["1"]
        text = await failure(client, "print('begun')\ncall('m.count')\ncall('m.strict', path='a')")
        for part in ("at line 3", "missing: edits", "1. m.count {}", "begun", "Definition: m.strict("):
            assert part in text
        assert called("count") == 2


async def test_notes_reach_the_agent_and_not_the_script(serve):
    async with serve() as client:
        result = await script(client, "[call('m.strict', path='a', edits=[], force=1) for _ in range(3)][0]")
        assert [block.text for block in result.content] == [
            '{"path":"a","edits":[],"force":1}',
            "m.strict does not list the arguments path, force, and may have ignored them.",
        ]
        assert (
            await value(
                client, "call('m.result', result={'content': [], 'structuredContent': {'result': []}})"
            )
            == []
        )
        # The script has not used up the server's instructions.
        assert "Handle with care." in text_of(await client.call_tool("clair_call", {"tool": "m.echo"}))


@pytest.mark.parametrize("era", ERAS)
async def test_a_long_script_reports_rising_progress_and_passes_questions_on(serve, called, era):
    reports = []

    async def progress(done, total, message):
        reports.append(done)

    async def answer(context, params):
        return types.ElicitResult(action="accept", content={})

    question = {"message": "Go on?", "requestedSchema": {"type": "object", "properties": {}}}
    code = f"""
for _ in range(2):
    call("m.progress", steps=3, seconds=0.75)
call("m.ask", method="elicitation/create", params={question})["result"]["action"]"""
    async with serve(client={"mode": era, "elicitation_callback": answer}) as client:
        assert text_of(await script(client, code, progress_callback=progress)) == "accept"
    assert len(reports) >= 2
    assert reports == sorted(set(reports))
    assert called("progress") == 2


async def test_cancelling_stops_the_script_and_its_job(serve, called, probe, clair_home):
    def sandboxes():
        return "monty" in asked(psutil.Process().children(recursive=True), "name").values()

    def job_is_cancelled():
        with closing(sqlite3.connect(clair_home / "store.sqlite")) as db:
            return db.execute("SELECT 1 FROM entries WHERE meta LIKE '%\"cancelled\"%'").fetchall()

    async with serve() as client:
        running = asyncio.create_task(
            script(client, "call('m.echo')\n" + job("['hold']") + "\ncall('m.write')")
        )
        await asyncio.to_thread(probe.holders)
        assert sandboxes()
        running.cancel()
        await asyncio.to_thread(eventually, lambda: not sandboxes())
        await asyncio.to_thread(eventually, job_is_cancelled, 30)
        probe.release()
        assert await value(client, "1") == 1
    assert called("write") == 0


async def test_the_index_says_when_a_script_pays_and_what_it_lacks(serve):
    async with serve() as client:
        described = {tool.name: tool.description for tool in (await client.list_tools()).tools}
    assert re.search(r'script\(code\) ".*dependent calls.*yield, del', described["clair_call"])


def test_a_program_can_run_a_script(tmp_path):
    with Clair(write_manifest(tmp_path, {"m": mock_upstream.entry()})) as clair:
        assert text_of(clair.call("clair.script", {"code": "call('m.count') + call('m.count')"})) == "3"


async def test_without_an_index_the_script_is_still_named_and_no_route_loads_it(tmp_path):
    async with connect(
        write_manifest(tmp_path, {}, routing={"mode": "keyword", "index_tokens": 0})
    ) as client:
        described = {tool.name: tool.description for tool in (await client.list_tools()).tools}
        route = await client.call_tool(
            "clair_route", {"task_description": "Write a Python script for all calls"}
        )
    assert "clair.script(code)" in described["clair_call"]
    assert "clair.script" not in text_of(route)
