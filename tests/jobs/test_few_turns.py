import json
import os
import re
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import anyio
import openpyxl
import pytest
from mcp import Client, StdioServerParameters
from support.raw_server import RawServer

from clair.engine.engine import Engine
from clair.offload.jobs.job import Job
from clair.server.waiting import FIRST_SECONDS, is_agent, patience_of

TOP = Path(__file__).resolve().parents[2]


def test_one_look_outlasts_a_slow_job_and_reports_progress(no_ray, probe, write_rows):
    path = write_rows(["fine", "hold"])
    words = ["-m", "clair", "serve", "--root", str(path.parent)]
    reports = []

    async def report(progress, total, message):
        reports.append(progress)
        if len(reports) > FIRST_SECONDS + 1:
            probe.release()

    async def run():
        async with Client(
            StdioServerParameters(command=sys.executable, args=words, env={**os.environ})
        ) as client:
            job = {"subtask_type": "sentiment", "data": "rows.csv", "backend_hint": "probe"}
            first = json.loads((await client.call_tool("clair_offload", job)).content[0].text.split("\n")[0])
            assert first["status"] == "running"
            probe.holders()
            return await client.call_tool("clair_get", {"id": first["handle"]}, progress_callback=report)

    assert '"status":"done"' in anyio.run(run).content[0].text
    assert reports == sorted(set(reports))


@pytest.mark.parametrize(
    ("name", "agent", "limit"),
    [("claude-ai", "", 60), ("mcp", "cursor", 60), ("Cline", "kilo-code", 30), ("unknown", "", 30)],
)
def test_a_call_waits_nearly_as_long_as_its_client_allows(monkeypatch, name, agent, limit):
    monkeypatch.setenv("CLAIR_AGENT", agent)
    session = SimpleNamespace(client_params=SimpleNamespace(client_info=SimpleNamespace(name=name)))
    assert 0.8 * limit < patience_of(SimpleNamespace(session=session, request=None)) <= limit - 3


@pytest.mark.parametrize(("name", "known"), [("claude-ai", True), ("Kilo Code", True), ("mcp", False)])
def test_only_an_unknown_client_is_answered_early(monkeypatch, name, known):
    monkeypatch.delenv("CLAIR_AGENT", raising=False)
    session = SimpleNamespace(client_params=SimpleNamespace(client_info=SimpleNamespace(name=name)))
    assert is_agent(SimpleNamespace(session=session, request=None)) == known


def test_a_cold_job_on_a_few_rows_is_waited_for(no_ray, monkeypatch):
    answer = Job._answer
    monkeypatch.setattr(Job, "_answer", lambda *arguments: time.sleep(3) or answer(*arguments))
    with Engine() as engine:
        job = engine.jobs.offload("language", ["Das ist sehr gut", "This is fine"], wait=2, patience=120)
        assert job.data["status"] == "done"


def test_a_small_regex_job_starts_no_ray_and_its_pages_hold_only_rows(probe, write_rows):
    probe.replace_ray(f"open({str(probe.folder / 'imported')!r}, 'w'); raise ImportError")
    with Engine() as engine:
        job = engine.jobs.offload(
            "regex", write_rows([f"order {n}" for n in range(900)]), {"pattern": r"\d+"}
        ).data
        assert (job["result"]["matches"], job["backend_used"]) == (900, "re2 in a child process")
        assert "notes" not in job["result"]
        assert '"status":"done"' in engine.fetcher.get(job["handle"])
        for part in ({"offset": 5}, {"query": "order 5"}, {"lines": "6-9"}):
            assert json.loads(engine.fetcher.get(job["handle"], **part).split("\n")[0])["text"] == "order 5"
    assert not (probe.folder / "imported").exists()


def test_the_spreadsheet_guide_runs_as_written(no_ray, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(TOP / "demo")
    from spreadsheet import write_workbook

    (folder := tmp_path / "documents").mkdir()
    topics = write_workbook(folder / "tickets.xlsx")
    page = (TOP / "docs" / "spreadsheet.md").read_text("utf-8")
    tag, correct, count, save = re.findall(r"```json\n(.*?)```", page, re.S)

    with RawServer(folder) as server:

        def run(block, handle="", more=None):
            call = json.loads(block.replace("HANDLE", handle))
            if more:
                call["arguments"]["options"]["answers"] |= more
            return server.text(call["name"], **call["arguments"])

        def ended(text):
            return server.finished(json.loads(text.partition("\n")[0]))

        job = ended(run(tag))
        answers = {str(row["row"]): topics[row["row"] - 1] for row in job["result"]["to_label"]}
        job = ended(run(correct, job["handle"], answers))
        assert {"accuracy", "shares", "another_round"} <= job["result"].keys()
        weeks = [json.loads(line) for line in run(count, job["handle"]).splitlines()[1:4]]
        run(save, job["handle"])

    shown = [json.loads(line) for line in re.search(r"```text\n(.*?)```", page, re.S)[1].splitlines()]
    for (week, counts), (shown_week, shown_counts) in zip(weeks, shown, strict=True):
        assert week == shown_week
        assert counts == pytest.approx(shown_counts, abs=1)
    header, *rows = openpyxl.load_workbook(folder / "tagged.xlsx").active.values
    assert header == ("ticket", "opened", "message", "clair_label", "clair_confidence", "clair_uncertain")
    assert rows[0][1].date().isoformat() == "2026-03-02"
    assert all(rows[int(row) - 1][3] == label for row, label in answers.items())
    assert sum(row[3] == topic for row, topic in zip(rows, topics, strict=True)) >= 78


def test_the_advice_starts_with_the_sheets_that_were_left_unread(engine, tmp_path):
    book = openpyxl.Workbook()
    for name in ("March", "April"):
        sheet = book.create_sheet(name)
        for text in ("text", "order 1", "order 2"):
            sheet.append([text])
    book.save(path := tmp_path / "orders.xlsx")
    advice = engine.jobs.offload("regex", path, {"pattern": "order"}).text.splitlines()[1]
    options = json.loads(re.match(r"Only one sheet was read.*?(\{.*?\})", advice)[1])
    whole = engine.jobs.offload("regex", path, {"pattern": "order", **options})
    assert whole.data["rows"] == 4
    assert (
        "Only one"
        not in whole.text + engine.jobs.offload("regex", path, {"pattern": "o", "sheet": "March"}).text
    )
