import json
import subprocess
import sys
import threading
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clair.engine.engine import Engine
from clair.offload.intent.recognise import recognise
from clair.offload.jobs.runner import JobRunner
from clair.offload.rows.data import Tables

PROJECT = Path(__file__).resolve().parents[2]
HELD_BACK = "prefer_ml_offload is false"
REVIEWS = "id,title,review,customer,category\n" + "".join(
    f"{n},A short title {n},The parcel {n} came late and it was dented,Ann{n},{('post', 'box', '')[n % 3]}\n"
    for n in range(30)
)
SALES = "day,region,units,unit_price,churned\n" + "".join(
    f"{n},{'ns'[n % 2]},{n * 3},{n}.5,{('yes', 'no', '')[n % 3]}\n" for n in range(30)
)


@pytest.fixture
def planned(engine, root):
    (root / "reviews.csv").write_text(REVIEWS)
    (root / "sales.csv").write_text(SALES)
    return lambda task, data=None: engine.job_finder.start(task, data, run=False).finish(None)[0]


def read(task, has_data=False):
    return recognise(task, lambda _: (), has_data=has_data)


def test_96_in_100_of_the_labelled_tasks_are_recognised():
    def kinds(ids):
        return {id.replace("tabular", "text") for id in ids}

    lines = (PROJECT / "benchmarks" / "intent_tuning.jsonl").read_text(encoding="utf-8").splitlines()
    wrong = [
        case["task"]
        for case in map(json.loads, lines)
        if kinds(ask.subtask for ask in read(case["task"], "data" in case).asks) != kinds(case["asks"])
    ]
    assert len(wrong) <= len(lines) * 4 // 100, wrong


ITEMS = ["Fix the script, it's broken", "Add a test for a.csv", "Any typos or outliers?"]


@pytest.mark.parametrize(
    "task",
    [
        "Sentiment of these:\n- {}\n- {}\n- {}\nThanks!",
        "Positive or negative?\n\n1. {}\n2) {}\n3. {}",
        'What is the sentiment of "{}", "{}" and "{}"?',
        "Sentiment: “{}” “{}” “{}”",
        'Label as "positive" or "negative": {}; {}; {}',
        "Task: sentiment of these: 1) {} 2) {} 3) {}",
        "Which of these are happy or angry? {} | {} | {}",
        'Get the sentiment: ["{}", "{}", "{}"]',
        "Sentiment of these:\n{}\n{}\n{}\n\nBe brief.",
        "{}\n{}\n{}\n\nWhat is the sentiment of these?",
        "Sentiment please\n```\n{}\n{}\n{}\n```",
    ],
)
def test_listed_items_are_only_data_whatever_they_say(task):
    intent = read(task.format(*ITEMS))
    assert [(ask.subtask, ask.places) for ask in intent.asks] == [("sentiment_classification", ())]
    assert intent.items in (ITEMS, "\n".join(ITEMS))


@pytest.mark.parametrize(
    ("task", "subtask", "options"),
    [
        (
            "What do customers complain about in reviews.csv?",
            "sentiment_classification",
            {"columns": ["review"]},
        ),
        ("Spell check the titles in reviews.csv", "spell_check", {"columns": ["title"]}),
        (
            "Run NER on the Customer column of reviews.csv",
            "named_entity_extraction",
            {"columns": ["customer"]},
        ),
        (
            "Detect the language of column 'title' in reviews.csv",
            "language_detection",
            {"columns": ["title"]},
        ),
        ("anything unusual in sales.csv", "anomaly_detection", None),
        (
            "Find outliers in unit price by region in sales.csv",
            "anomaly_detection",
            {"columns": ["unit_price"], "by": "region"},
        ),
        ("Predict who will churn in sales.csv", "tabular_classification", {"target": "churned"}),
        (
            "Predict region from units and unit_price in sales.csv",
            "tabular_classification",
            {"columns": ["units", "unit_price"], "target": "region"},
        ),
        (
            "Fill in the missing categories in reviews.csv",
            "text_classification",
            {"target": "category"},
        ),
        (
            'Which rows of reviews.csv are most similar to "the title was wrong"?',
            "text_similarity",
            {"columns": ["review"], "query": "the title was wrong"},
        ),
        (
            "How similar are the title and review columns in reviews.csv?",
            "text_similarity",
            {"columns": ["title", "review"]},
        ),
        (
            "Extract phone numbers from the emails in reviews.csv",
            "regex_extraction",
            {"pattern": "phone", "columns": ["review"]},
        ),
        (
            r"Find the regex `P/\d+\.csv` in reviews.csv",
            "regex_extraction",
            {"pattern": r"P/\d+\.csv", "columns": ["review"]},
        ),
    ],
)
def test_every_subtask_is_reached_with_the_options_that_the_task_names(planned, task, subtask, options):
    (candidate,) = planned(task)
    assert (candidate["id"], candidate.get("options"), candidate["reason"]) == (subtask, options, HELD_BACK)


@pytest.mark.parametrize(
    "spelling",
    ["Q3 notes (final).csv", '"Q3 notes (final).csv"', "q3 NOTES (final).CSV", "`b/Q3 notes (final).csv`"],
)
def test_a_named_file_is_found_at_any_depth(planned, root, spelling):
    path = root / "a" / "b" / "Q3 notes (final).csv"
    path.parent.mkdir(parents=True)
    path.write_text(REVIEWS)
    (candidate,) = planned(f"What is the sentiment of {spelling}? Save the result to out.csv.")
    assert Path(candidate["source"]).samefile(path)


@pytest.mark.parametrize("words", ["the Old Stock sheet of", "sheet 'old stock' in", "the second tab of"])
def test_a_named_sheet_is_read(planned, root, words):
    book = openpyxl.Workbook()
    sheet = book.create_sheet("Old Stock")
    for text in ("text", "good", "bad", "fine"):
        sheet.append([text])
    book.save(root / "a.xlsx")
    (candidate,) = planned(f"Sentiment of {words} a.xlsx")
    assert candidate["reason"] == HELD_BACK
    assert (candidate["sheets"], candidate["rows"]) == (["Old Stock"], 3)


def test_each_subtask_gets_the_file_of_its_own_clause(planned):
    candidates = planned("Check the sentiment of reviews.csv and find outliers in sales.csv")
    assert [Path(candidate["source"]).name for candidate in candidates] == ["reviews.csv", "sales.csv"]


def test_a_handle_in_the_task_is_data_and_data_goes_before_a_named_file(planned, engine):
    handle = engine.store.put(REVIEWS)
    assert planned(f"Sentiment of {handle}.")[0]["source"] == handle
    assert "too few items: 1" in planned("Sentiment of reviews.csv", ["good"])[0]["reason"]


@pytest.mark.parametrize(
    ("task", "reason"),
    [
        ("Classify the sentiment of these reviews", "no items"),
        ("Sentiment of these: good; bad", "too few items: 2, and the volume_threshold is 3"),
        ("Sentiment of reveiws.csv", "Did you mean reviews.csv?"),
        ("Sentiment of ../outside.csv", "outside the roots"),
        ("Sentiment of twice.csv", "2 files are called twice.csv"),
        ("Sentiment of broken.json", "broken.json:1: not valid JSON"),
        ("Sentiment of the remarks column in reviews.csv", 'no column "remarks"'),
        ("Classify these tickets: a; b; c", "name them in the option `labels`"),
    ],
)
def test_a_candidate_that_cannot_run_says_why(planned, engine, root, tmp_path, task, reason):
    for path in (
        root / "a" / "twice.csv",
        root / "b" / "twice.csv",
        tmp_path / "outside.csv",
        root / "broken.json",
    ):
        path.parent.mkdir(exist_ok=True)
        path.write_text(REVIEWS)
    (candidate,), replies = engine.job_finder.start(task, None, run=True).finish(60)
    assert reason in candidate["reason"]
    assert replies == []


def test_the_manifest_adds_triggers_thresholds_and_subtasks_of_its_own(tmp_path):
    manifest = tmp_path / "manifest.yaml"
    manifest.write_text(
        "ml_offload_registry:\n"
        "  - {id: sentiment_classification, triggers: [Stimmung], volume_threshold: 2}\n"
        "  - {id: toxicity_detection, backend: acme/toxic, backend_type: huggingface}\n"
    )
    with Engine(manifest) as engine:

        def found(task, data):
            return [
                (c["id"], c["reason"]) for c in engine.job_finder.start(task, data, run=False).finish(None)[0]
            ]

        assert found("Wie ist die Stimmung?", ["a", "b"]) == [("sentiment_classification", HELD_BACK)]
        assert found("Classify these comments by toxicity", ["a", "b", "c"]) == [
            ("toxicity_detection", HELD_BACK)
        ]
        assert (
            engine.job_finder.start("Write a function that scores toxicity", ["a", "b", "c"], run=False)
            is None
        )


def test_the_jobs_of_one_task_run_and_answer_together(engine, tmp_path, monkeypatch):
    (tmp_path / "ray.py").write_text("raise ImportError('this test need not wait for Ray')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    lines = ["Bitte schreiben Sie mir an anna@example.org", "Thank you very much for all your help"] * 3
    task = "Detect the language and extract the email addresses:\n- " + "\n- ".join(lines)
    candidates, (languages, addresses) = engine.job_finder.start(task, None, run=True).finish(None)
    assert [candidate.get("reason") for candidate in candidates] == [None, None]
    assert [row["clair_label"] for row in engine.store.rows(languages.data["handle"])] == ["de", "en"] * 3
    assert next(engine.store.rows(addresses.data["handle"]))["clair_matches"] == ["anna@example.org"]


def test_jobs_start_before_the_route_waits_for_them(engine, monkeypatch):
    started = threading.Event()
    monkeypatch.setattr(JobRunner, "start", lambda *_: started.set())
    engine.job_finder.start("Sentiment of these", ["a", "b", "c"], run=True)
    assert started.wait(100)


def test_rows_that_are_slow_to_open_delay_no_reply_and_start_no_job_after_it(engine, monkeypatch):
    opened, real, started = threading.Event(), Tables.open, []
    monkeypatch.setattr(Tables, "open", lambda *given: opened.wait(100) and real(*given))
    monkeypatch.setattr(JobRunner, "start", lambda *given: started.append(given))
    (candidate,), replies = engine.job_finder.start("Sentiment of these", ["a", "b", "c"], run=True).finish(0)
    planners = [thread for thread in threading.enumerate() if thread.name == "clair-plan"]
    opened.set()
    for thread in planners:
        thread.join()
    assert "Call clair_offload" in candidate["reason"]
    assert replies == started == []


def test_a_task_without_a_job_loads_no_reader_and_no_job():
    program = (
        "import sys; from clair.engine.engine import Engine\n"
        "assert Engine().job_finder.start('Fix the login page', None, run=True) is None\n"
        "print(*sys.modules)"
    )
    modules = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    ).stdout
    unwanted = {
        "clair.offload.jobs.service",
        "clair.offload.rows.data",
        "clair.offload.plan",
        "openpyxl",
        "ray",
    }
    assert not unwanted & set(modules.split())


pieces = ["sentiment", "these", "a.csv", "FILE", "regex ", "- ", "1. ", "```", *"\n\n\"'`:;,?[]|/ "]


@given(st.lists(st.sampled_from(pieces), max_size=25))
def test_any_task_is_read_without_a_fault(parts):
    assert all(ask.subtask for ask in read("sentiment " + "".join(parts)).asks)


def test_the_manuals_tasks_give_the_jobs_that_it_says():
    page = (PROJECT / "docs" / "offload.md").read_text(encoding="utf-8")
    table = page.partition("| Task | Job |\n|---|---|\n")[2].partition("\n\n")[0]
    examples = dict(line.strip("| ").split(" | ") for line in table.splitlines())
    assert len(examples) > 9
    found = {task: " ".join(f"`{ask.subtask}`" for ask in read(task).asks) or "none" for task in examples}
    assert found == examples
