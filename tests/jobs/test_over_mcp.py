import json
import os
import signal
from contextlib import closing

import psutil
import pytest
from support.probe import alive, asked, eventually, label
from support.raw_server import RawServer

from clair import tokens
from clair.store import Store

HELD = [*(f"review number {n}" for n in range(700)), "hold", "the last"]
JOB = {"subtask_type": "sentiment_classification", "data": "rows.csv", "backend_hint": "probe"}


@pytest.fixture
def keyword_manifest(tmp_path):
    (tmp_path / "manifest.yaml").write_text("routing: {mode: keyword}\noffload: {actors: 1}\n")
    return "--manifest", tmp_path / "manifest.yaml"


def stored(handle):
    with closing(Store()) as store:
        return list(store.rows(handle))


def start_held(server, probe):
    """Send the call, and leave its reply unread: it would come only after the deadline."""
    server.request("tools/call", {"name": "clair_offload", "arguments": JOB})
    probe.holders()


def test_a_route_runs_3000_reviews_on_ray_actors(data):
    with RawServer(data / "offload" / "sentiment") as server:
        task = "Classify the reviews in uci_sentences.csv as positive or negative"
        (job,) = server.call("clair_route", task_description=task)["ml_results"]
        job = server.finished(job)
    assert (job["status"], job["rows"]) == ("done", 3000)
    assert " on Ray (" in job["backend_used"]
    assert tokens.count(json.dumps(job, separators=(",", ":"))) < 1000
    assert job["result"]["negative_themes"]
    rows = stored(job["handle"])
    assert sum(row["clair_label"] == row["label"] for row in rows) >= 0.92 * 3000
    assert job["result"]["uncertain"] == sum(row["clair_uncertain"] for row in rows)


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize("ending", ["stdin", "SIGTERM", "SIGKILL"])
def test_no_process_outlives_the_server(ending, probe, write_rows, keyword_manifest):
    with RawServer(write_rows(HELD).parent, *keyword_manifest) as server:
        start_held(server, probe)
        started = psutil.Process(server.process.pid).children(recursive=True)
        assert "raylet" in asked(alive(started), "name").values()
        folder = psutil.Process(probe.holders()[0]).cwd()
        if ending == "stdin":
            server.process.stdin.close()
        else:
            server.process.send_signal(getattr(signal, ending))
        server.process.wait(60)
        # Left alone, Ray's agents would linger for a minute.
        eventually(lambda: not alive(started) and not os.path.exists(folder), 30)


def test_after_a_crash_reading_the_job_makes_it_go_on(no_ray, probe, write_rows, keyword_manifest):
    root = write_rows(HELD).parent
    with RawServer(root, *keyword_manifest) as server:
        job = server.call("clair_offload", **JOB)
        assert job["status"] == "running"
        probe.holders()
        kept = len(eventually(lambda: stored(job["handle"])))
        workers = psutil.Process(server.process.pid).children()
        server.process.kill()
    eventually(lambda: not alive(workers))
    probe.release()
    with RawServer(root, *keyword_manifest) as server:
        assert server.finished(job)["status"] == "done"
    assert [(row["text"], row["clair_label"]) for row in stored(job["handle"])] == [
        (t, label(t)) for t in HELD
    ]
    assert all(probe.texts().count(text) == 1 for text in HELD[:kept])


def test_a_job_is_cancelled_and_resumed_through_clair_offload(engine, probe, write_rows, keyword_manifest):
    path = write_rows(HELD)
    with RawServer(path.parent, *keyword_manifest) as server:
        start_held(server, probe)
        handle = engine.jobs.offload("sentiment", path, None, "probe", wait=0).data["handle"]
        assert '{"action":"cancel"}' in server.text("clair_get", id=handle, offset=1)
        call = {"subtask_type": "sentiment_classification", "data": handle}
        job = server.call("clair_offload", **call, options={"action": "cancel"})
        assert server.finished(job)["status"] == "cancelled"
        probe.release()
        job = server.finished(server.call("clair_offload", **call, options={"action": "resume"}))
        assert (job["status"], job["rows"], job["handle"]) == ("done", 702, handle)
