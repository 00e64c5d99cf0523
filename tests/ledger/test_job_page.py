"""Finding a job again: `clair jobs`, and its page in a browser. The jobs really run."""

import csv
import json
import sqlite3
from contextlib import closing
from datetime import datetime

import httpx2
import pytest
from support.browser import fits_a_phone
from support.probe import Probe

from clair.dashboard.job_view import job_view
from clair.errors import InputError
from clair.offload.backends import Backend, Result, registry
from clair.offload.jobs.state import JobState

MARKUP = "<img src=x onerror=alert(1)> {{ 7*7 }}"
FILE = "a&b {{ x }} 'reviews'.csv"


class Doubter(Backend):
    def run(self, items, options):
        if any("explode" in text for (text,) in items):
            raise ValueError(f"cannot read {MARKUP}")
        return Result(
            [
                {
                    "clair_label": "positive" if "good" in text else "negative",
                    "clair_confidence": 0.5 if "maybe" in text else 0.9,
                    "clair_uncertain": "maybe" in text,
                }
                for (text,) in items
            ]
        )


@pytest.fixture
def run(start, tmp_path, monkeypatch):
    """Run a job over texts in a file, in a child process without Ray."""
    probe = Probe(tmp_path / "probe")
    probe.replace_ray("raise ImportError('no Ray today')")
    (probe.folder / "probe-1.dist-info" / "entry_points.txt").write_text(
        "[clair.backends]\nsentiment_classification.doubter = ledger.test_job_page:Doubter\n"
    )
    monkeypatch.setenv("PYTHONPATH", probe.environment["PYTHONPATH"])
    monkeypatch.syspath_prepend(probe.folder)
    registry._plugins.cache_clear()
    engine = start()

    def run(texts, name=FILE, subtask="sentiment_classification", **options):
        with (tmp_path / name).open("w", newline="") as file:
            csv.writer(file).writerows(
                [("text", f"id {MARKUP}"), *((text, n) for n, text in enumerate(texts))]
            )
        hint = None if options else "doubter"
        reply = engine.jobs.offload(subtask, str(tmp_path / name), {"columns": ["text"], **options}, hint)
        engine.recorder.flush()
        return reply.data

    yield run
    registry._plugins.cache_clear()


def test_a_recent_job_opens_with_its_file_counts_and_rows_the_uncertain_first(run, url, page, ledger_bytes):
    texts = [f"{'good' if n % 4 else 'bad'} stay {n}" for n in range(1, 121)]
    texts[69], texts[110] = f"maybe good {MARKUP}", "maybe good " + "x" * 300
    job = run(texts)
    page.goto(f"{url}?days=7")
    page.click("#jobs a")

    assert FILE in page.inner_text("h1")
    assert job["handle"] in page.inner_text("#source")
    assert job["handle"] not in page.url
    assert job["handle"].encode() not in ledger_bytes()
    assert page.inner_text(".counts").split() == ["positive", "90", "75%", "negative", "30", "25%"]
    long, short = (bar.bounding_box()["width"] for bar in page.locator(".counts .bar").all())
    assert long == pytest.approx(3 * short, abs=1)
    assert MARKUP in page.inner_text("#rows tbody tr")
    assert page.locator("img, script").count() == 0
    assert fits_a_phone(page)

    numbers = page.locator("#rows td:first-child").all_inner_texts()
    for _ in range(2):
        page.click("[rel=next]")
        numbers += page.locator("#rows td:first-child").all_inner_texts()
    rest = [str(n) for n in range(1, 121) if n not in (70, 111)]
    assert numbers == ["70 uncertain", "111 uncertain", *rest]
    assert page.locator("[rel=next]").count() == 0

    address = httpx2.URL(page.url)
    assert httpx2.get(address.copy_with(path="/job")).status_code == 401
    for query, status in (
        ({"page": "0"}, 400),
        ({"page": "²"}, 400),
        ({"page": "99"}, 200),
        ({"id": "x"}, 404),
    ):
        assert httpx2.get(address.copy_merge_params(query)).status_code == status
    page.click("text=Back to the dashboard")
    assert page.inner_text("[aria-label=Period] [aria-current]") == "7 days"


def test_a_failed_job_gives_its_reason_and_an_expired_one_says_so(run, url, page, cli):
    assert run(["good", "explode"])["status"] == "failed"
    run(["ann@example.com wrote", "no address"], "mail.csv", "regex_extraction", pattern="email")
    page.goto(url)
    assert f"cannot read {MARKUP}" in page.inner_text("#jobs")
    assert fits_a_phone(page)
    page.click("#jobs >> text=sentiment_classification")
    assert f"cannot read {MARKUP}" in page.inner_text("[role=alert]")
    page.go_back()
    page.click("#jobs >> text=regex_extraction")
    assert page.inner_text(".counts").split() == ["ann@example.com", "1"]
    assert f"cannot read {MARKUP}" in cli("jobs").stdout

    cli("store", "--clear")
    assert page.reload().status == 404
    page.goto(url)
    assert page.inner_text("#jobs").count("no longer in the store") == 2
    assert page.locator("#jobs a").count() == 0


def test_the_command_lists_every_job_and_renews_none(run, engine, cli, clair_home, tmp_path, monkeypatch):
    def last_uses():
        with closing(sqlite3.connect(clair_home / "store.sqlite")) as db:
            return db.execute("SELECT used FROM entries WHERE handle = ?", (done["handle"],)).fetchall()

    assert (cli("jobs", "--json").stdout, cli("jobs").stdout[:22]) == ("[]\n", "The store holds no job")
    done = run(["good", "bad"])
    with pytest.raises(InputError):
        run(["good"], "other.csv", "regex_extraction", pattern="email", columns=["absent"])
    orphan = engine.store.new_rows({"job": vars(JobState("spell_check", "any", {}, ""))})
    engine.store.put("a text, and no job")
    before = last_uses()

    jobs = json.loads(cli("jobs", "--json").stdout)
    assert [job["status"] for job in jobs] == ["interrupted", "failed", "done"]
    assert (jobs[0]["handle"], jobs[0]["file"]) == (orphan, None)
    assert (jobs[2]["handle"], jobs[2]["file"]) == (done["handle"], str(tmp_path / FILE))
    assert datetime.fromisoformat(jobs[2]["time"]) <= datetime.now().astimezone()
    monkeypatch.setenv("COLUMNS", "40")
    (line,) = (line for line in cli("jobs").stdout.splitlines() if done["handle"] in line)
    assert all(word in line for word in ("done", "sentiment_classification", FILE))
    assert last_uses() == before

    engine.jobs.offload("regex_extraction", done["handle"], {"pattern": "good", "columns": ["text"]})
    assert json.loads(cli("jobs", "--json").stdout)[0]["file"] == str(tmp_path / FILE)


@pytest.mark.parametrize(
    ("summary", "added", "counts"),
    [
        ({"counts": {"a": 2}, "unjudged": 1}, "clair_label", {"a": 2}),
        ({"anomalies": 1, "top": []}, "clair_anomaly", {"anomalous": 1, "ordinary": 2}),
        ({"matched": 2, "unmatched": 1, "uncertain": 1}, "clair_score", {"matched": 2, "unmatched": 1}),
        ({"top": []}, "clair_score", {"score 0.9": 1, "score 0.0": 1}),
    ],
)
def test_each_kind_of_job_has_counts(engine, summary, added, counts):
    state = JobState("any", "any", {}, "", status="done", rows_done=3, added=[added], summary=summary)
    handle = engine.store.new_rows({"job": vars(state)})
    engine.store.append_rows(handle, [{"clair_score": score} for score in (-0.01, 0.93, None)])
    assert job_view(engine.store, handle, 1).counts == counts


def test_the_dashboard_opens_without_a_ledger_and_with_a_damaged_store(start, url, clair_home):
    store = start("ledger: {enabled: false}").store
    (clair_home / "store.sqlite").write_bytes(b"not a database" * 100)
    assert httpx2.get(url).status_code == 200
    store.clear()
    store.new_rows({"job": vars(JobState("spell_check", "any", {}, ""))})
    assert "interrupted" in httpx2.get(url).text


def test_rows_without_an_answer_are_named_beside_the_counts(run, url, page):
    run(["good", "", "bad", "good", "", "good"])
    page.goto(url)
    page.click("#jobs a")
    shown = " ".join(page.inner_text("#counts").split())
    assert "positive 3 75%" in shown
    assert "2 rows without text, and in no count." in shown


def test_a_route_shows_the_job_that_it_ran_and_no_other(start, url, page, tmp_path):
    notes = tmp_path / "notes.csv"
    notes.write_text("note\n" + "".join(f"Write to person{n}@example.com today\n" for n in range(40)))
    engine = start(caller="local")
    engine.router.route("Extract the email addresses", data=str(notes))
    engine.router.route("Good morning")
    engine.jobs.offload("regex_extraction", str(notes), {"pattern": "url"}, None)
    engine.recorder.flush()
    page.goto(url)
    later, first = page.locator(".items").all_inner_texts()
    assert (later.count(" job"), first.count(" job")) == (0, 1)
    assert "regex_extraction job" in first
