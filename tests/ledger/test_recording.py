import sqlite3
import string
import subprocess
import sys
import time
from contextlib import closing
from datetime import date, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.ledger_history import enter, history

from clair.engine.engine import Engine
from clair.ledger.overview import report
from clair.ledger.privacy import MAX_TASK, task_text
from clair.ledger.record import Record
from clair.ledger.removal import remove_before

WRITER = """
import sys, time
from clair.engine.engine import Engine
from clair.ledger.record import Record
engine = Engine(sys.argv[1])
for number in range(300):
    engine.recorder.record(Record("call", "fs.read", tokens=1, baseline=3))
    time.sleep(0.002)
sys.stdin.read()
"""


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_processes_write_at_once_and_their_records_outlive_a_kill(manifest, engine):
    command = [sys.executable, "-c", WRITER, str(manifest)]
    writers = [subprocess.Popen(command, stdin=subprocess.PIPE) for _ in range(3)]
    try:
        eventually(lambda: report(engine.recorder)["calls"] == 900)
    finally:
        for writer in writers:
            writer.kill()
            writer.communicate()
    assert [row["tokens_saved"] for row in report(engine.recorder, "session")["rows"]] == [600] * 3


def test_a_program_that_never_closes_its_engine_loses_no_record(manifest, engine):
    subprocess.run([sys.executable, "-c", WRITER, str(manifest)], input="", check=True)
    assert report(engine.recorder)["calls"] == 300


def test_a_record_has_its_time_session_agent_sizes_and_latency(start, monkeypatch, clair_home):
    monkeypatch.setenv("CLAIR_AGENT", "kilo")
    engine = start()
    engine.recorder.record(Record("route", tokens=5, baseline=9, latency_ms=2.5, session="s1"))
    engine.close()
    with closing(sqlite3.connect(clair_home / "ledger.sqlite")) as db:
        [row] = db.execute("SELECT time, session, agent, tokens, baseline, latency_ms FROM records")
    assert row == (pytest.approx(time.time(), abs=120), "s1", "kilo", 5, 9, 2.5)


def test_a_job_that_ends_after_the_engine_is_still_recorded(manifest, engine):
    with Engine(manifest) as other:
        other.recorder.record(Record("route"))
    other.recorder.record(Record("job", "spell_check", ok=False))
    assert report(engine.recorder)["jobs"] == 1


@pytest.mark.parametrize("damage", ["garbage", "folder"])
def test_a_ledger_that_cannot_be_written_fails_no_request(cli, manifest, clair_home, damage):
    file = clair_home / "ledger.sqlite"
    file.mkdir() if damage == "folder" else file.write_bytes(b"not a database" * 100)
    routed = cli("route", "--manifest", manifest, "--json", "read this pdf")
    assert routed.returncode == 0
    assert '"pdf"' in routed.stdout
    reported = cli("report", "--manifest", manifest)
    assert reported.returncode == 1
    assert "ledger.sqlite" in reported.stderr


def test_routes_go_on_while_the_ledger_is_locked_and_are_entered_afterwards(engine, clair_home):
    report(engine.recorder)
    with closing(sqlite3.connect(clair_home / "ledger.sqlite")) as db:
        db.execute("BEGIN EXCLUSIVE")
        for _ in range(3):
            assert engine.router.route("read this pdf").data["domains"] == ["pdf"]
            time.sleep(0.15)
        assert db.execute("SELECT count(*) FROM records").fetchone() == (0,)
    assert report(engine.recorder)["routes"] == 3


def test_one_bad_record_spoils_no_other(engine):
    for tokens in (1, 10**30, 2):
        engine.recorder.record(Record("route", tokens=tokens, session="half a pair \ud83d", task="\ud83d"))
    assert report(engine.recorder)["tokens"] == 3


def test_recording_can_be_switched_off(start, clair_home):
    engine = start("ledger: {enabled: false}")
    engine.router.route("read this pdf")
    engine.close()
    assert not list(clair_home.glob("ledger*"))


def test_handles_and_paths_are_kept_only_as_hashes(engine, ledger_bytes):
    handle = engine.store.put("the result itself")
    engine.recorder.record(Record("job", "spell_check", handle=handle, source="/home/payroll.csv"))
    engine.router.route(f"look at {handle}")
    engine.fetcher.get(handle)
    assert report(engine.recorder)["gets"] == 1
    assert b"look at" in ledger_bytes()
    assert not any(text in ledger_bytes() for text in (handle.encode(), b"payroll", b"result itself"))


def test_with_keep_tasks_off_no_task_is_kept_but_misses_still_count(start, ledger_bytes):
    engine = start("ledger: {keep_tasks: false}")
    engine.recorder.record(Record("route", task="the zebra merger", loaded={"python": "path: zebra.py"}))
    engine.fetcher.get("pdf")
    assert report(engine.recorder)["misses"] == 1
    assert b"zebra" not in ledger_bytes()
    assert engine.recorder.examples() == ()


@pytest.mark.parametrize(
    ("task", "kept"),
    [
        ("use sk-ant-api03-abcdefghijklmnop now", "use [hidden] now"),
        ("log in with password: hunter2, then", "log in with password: [hidden] then"),
        ('set {"api_key": "two words"} there', 'set {"api_key": [hidden]} there'),
        ("Authorization: Bearer abc.def", "Authorization: Bearer [hidden]"),
        ("open postgres://ann:pw@db/app", "open postgres://[hidden]@db/app"),
        ("id " + "AKIA" + "IOSFODNN7EXAMPLE", "id [hidden]"),
        ("fix test_invoice_rounding_in_2026_q3 in src/billing/invoice.py", None),
        ("Make the hotkey: F5 save, and the key: Ctrl+S too. Monkey: bananas", None),
        ("Sort by the primary key: user_id, and bind the shortcut key: F5", None),
        ("Primary key: Zm9v/YmFy== bearer token: abc", "Primary key: [hidden] bearer token: [hidden]"),
        ("apikey: abc and snapshotKey: abc", "apikey: [hidden] and snapshotKey: [hidden]"),
        ("count the tokens of this key feature, 请帮我做代码审查", None),
    ],
)
def test_what_looks_like_a_key_is_taken_out_of_a_task(task, kept):
    assert task_text(task) == (kept or task)


@given(st.text(max_size=1200), st.text(string.ascii_letters, min_size=23, max_size=60), st.text())
def test_a_long_random_word_never_survives_and_a_task_is_bounded(before, letters, rest):
    kept = task_text(f"{before} 7{letters} {rest}")
    assert f"7{letters}" not in kept
    assert len(kept.encode().decode()) <= MAX_TASK


def test_old_records_are_removed_with_their_texts_and_the_rest_stay(engine, ledger_bytes):
    enter(history(500, days=10))
    cutoff = date.today() - timedelta(4)
    recent, events = report(engine.recorder, since=str(cutoff)), report(engine.recorder)["events"]
    assert 0 < remove_before(engine.recorder, "5d") == events - recent["events"]
    assert report(engine.recorder)["rows"] == recent["rows"]
    assert b"quarterly statement" in ledger_bytes()
    remove_before(engine.recorder, "all")
    assert (report(engine.recorder)["events"], engine.recorder.examples()) == (0, ())
    assert b"quarterly statement" not in ledger_bytes()
