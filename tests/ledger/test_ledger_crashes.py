"""The ledger, written by real processes that die and run out of space."""

import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pytest

from clair.ledger.overview import report
from clair.ledger.record import Record

WRITER = """
import sys
from clair.engine.engine import Engine
from clair.ledger.record import Record
with Engine(sys.argv[1]) as engine:
    for batch in range(int(sys.argv[2])):
        for number in range(400):
            engine.recorder.record(Record("route", tokens=1, baseline=3, task=f"task {number} " * 20))
        while not engine.recorder.flush():
            pass
        print(batch, flush=True)
    print(engine.router.route("fill in this pdf").data["domains"])
"""


def writer(manifest, batches, **options):
    command = [sys.executable, "-c", WRITER, str(manifest), str(batches)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)


def whole_routes(engine, clair_home):
    """Return how many routes there are, each with its record, its task and its share of every total."""
    with closing(sqlite3.connect(clair_home / "ledger.sqlite")) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        query = "SELECT count(*), (SELECT count(*) FROM routes) FROM records"
        records, routes = db.execute(query).fetchone()
    assert records == routes
    for grouping in ("feature", "tool", "session"):
        assert sum(row["routes"] for row in report(engine.recorder, grouping)["rows"]) == routes
    engine.recorder.record(Record("call", "fs.read"))
    assert report(engine.recorder)["calls"] == 1
    return routes


def test_writers_that_are_killed_leave_the_ledger_whole(manifest, engine, clair_home):
    writers = [writer(manifest, 10_000) for _ in range(3)]
    written = 0
    for turn, process in enumerate(writers):
        with process:
            process.stdout.readline()
            time.sleep(0.004 + 0.007 * turn)
            process.kill()
            written += 400 * (1 + len(process.stdout.readlines()))
    assert whole_routes(engine, clair_home) >= written


def test_a_full_disk_fails_no_route_and_leaves_the_ledger_whole(manifest, engine, clair_home):
    resource = pytest.importorskip("resource")
    process = writer(
        manifest, 12, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (900_000, 900_000))
    )
    output, errors = process.communicate()
    assert output.endswith("['pdf']\n")
    assert process.returncode == 0
    assert errors.count("\n") == 1
    assert "the ledger cannot be written" in errors
    assert 0 < whole_routes(engine, clair_home) < 12 * 400
