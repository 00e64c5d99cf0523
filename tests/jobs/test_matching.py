"""`record_matching` as a job, and the routes that start one."""

import json
from pathlib import Path

import pytest

from clair.engine.engine import Engine
from clair.errors import AccessError, InputError
from clair.offload.matching import backend

PEOPLE = "id,name,address\n1,Ann Lee,4 Elm Road\n2,Bo Chan,9 Pier Way\n3,Ann Lee,4 Elm Rd\n4,Cy Dorr,\n"
OTHERS = 'street,customer\n7 Oak Lane,Di Fox\n9 Pier Way,"Chan, Bo"\n'
TICKETS = ["My parcel never came and nobody answers me", "I was charged twice for the same order"] * 6
HELD_BACK = "prefer_ml_offload is false"


@pytest.fixture
def root(tmp_path):
    root = tmp_path / "root"
    root.mkdir()
    (root / "a.csv").write_text(PEOPLE)
    (root / "b.csv").write_text(OTHERS)
    (root / "t.csv").write_text("id,text\n" + "".join(f"{n},{text}\n" for n, text in enumerate(TICKETS)))
    return root


@pytest.fixture
def engine(no_ray, root):
    with Engine(roots=[root], caller="stdio") as engine:
        yield engine


def column(engine, job, name="clair_match"):
    return [row[name] for row in engine.store.rows(job["handle"])]


def routed(engine, task, data=None, run=True):
    candidates, replies = engine.job_finder.start(task, data, run=run).finish(None)
    return candidates, [reply.data for reply in replies]


def test_against_is_a_path_a_handle_or_a_list(engine):
    listed = [{"customer": "Di Fox", "street": "7 Oak Lane"}, {"customer": "Bo Chan", "street": "9 Pier Way"}]
    handle = engine.jobs.offload("record_matching", "b.csv").data["handle"]
    for against in ("b.csv", handle, listed, json.dumps(listed)):
        job = engine.jobs.offload("record_matching", "a.csv", {"against": against}).data
        assert column(engine, job) == [None, 2, None, None]
        assert (job["result"]["matched"], job["result"]["against_rows"]) == (1, 2)


def test_against_obeys_the_read_rule(engine, tmp_path):
    (tmp_path / "outside.csv").write_text(OTHERS)
    with pytest.raises(AccessError):
        engine.jobs.offload("record_matching", "a.csv", {"against": str(tmp_path / "outside.csv")})
    with pytest.raises(InputError, match="takes no"):
        engine.jobs.offload("similarity", "a.csv", {"against": "b.csv"})


def test_a_resumed_job_has_its_second_table(no_ray, root, monkeypatch):
    with Engine(roots=[root], caller="stdio") as first, monkeypatch.context() as patch:
        patch.setattr(backend, "match_rows", lambda *_: 1 / 0)
        failed = first.jobs.offload("record_matching", "a.csv", {"against": ["Di Fox", "Chan, Bo"]}).data
    assert failed["status"] == "failed"
    with Engine(roots=[root], caller="stdio") as second:
        assert column(second, second.jobs.resume(failed["handle"]).data) == [None, 2, None, None]


def test_doubtful_pairs_are_shown_side_by_side(engine):
    options = {"against": ["Bolt Cutter Pro Red", "Bolt Cutter Pro Blue"]}
    job = engine.jobs.offload("record_matching", ["Bolt Cutter Pro", "Garden hose"], options).data
    (pair,) = job["result"]["uncertain_sample"]
    assert (pair["text"], pair["other_text"][:15]) == ("Bolt Cutter Pro", "Bolt Cutter Pro")
    assert column(engine, job, "clair_uncertain") == [True, False]


def test_the_command_links_two_files_on_ray(cli, root):
    done = cli("offload", "record_matching", "a.csv", "--against", "b.csv", "--out", "o.jsonl", cwd=root)
    assert "on Ray" in done.stdout
    rows = map(json.loads, (root / "o.jsonl").read_text().splitlines())
    assert [row["clair_match"] for row in rows] == [None, 2, None, None]


def test_similarity_scores_each_rows_two_cells_and_says_where_duplicates_are_found(engine):
    job = engine.jobs.offload("similarity", "a.csv", {"columns": ["name", "address"]}).data
    assert "clair_nearest" not in next(engine.store.rows(job["handle"]))
    assert "record_matching" in job["result"]["ran_on"]["compared"]


@pytest.mark.parametrize("task", ["Find duplicates by name and address in a.csv", "Deduplicate a.csv"])
def test_a_route_for_duplicates_compares_rows_with_rows(engine, task):
    _, (job,) = routed(engine, task)
    assert column(engine, job, "clair_group") == [1, 2, 1, 4]


@pytest.mark.parametrize(
    "task",
    [
        "Which names in a.csv are duplicates of ones in b.csv?",
        "Match a.csv against b.csv by name and customer",
        "Which people in a.csv are also in b.csv?",
    ],
)
def test_a_route_for_two_files_matches_one_against_the_other(engine, task):
    (candidate,), (job,) = routed(engine, task)
    assert (column(engine, job), candidate.get("not_done")) == ([None, 2, None, None], None)


def test_duplicate_sentences_are_found_by_their_meaning(engine):
    (candidate,), _ = routed(engine, "Find duplicate tickets in t.csv", run=False)
    assert candidate["id"] == "text_similarity"


@pytest.mark.parametrize("task", ["Tidy up a.csv", "Compare a.csv with b.csv"])
def test_a_table_without_a_job_gets_a_matching_call_that_runs(engine, task):
    (candidate, *_), _ = routed(engine, task)
    job = engine.jobs.offload(**candidate["call"]["arguments"]).data
    assert (job["subtask_type"], job["result"]["matched"] > 0) == ("record_matching", True)


@pytest.mark.parametrize(
    ("task", "word"),
    [
        ("What share of the urgent tickets in t.csv are negative?", "urgent"),
        ("How many high priority tickets in t.csv are negative?", "high priority"),
        ("Sentiment of our VIP customers in t.csv", "VIP"),
        ("Which of the tickets in t.csv are negative?", None),
        ("What share of the parcel tickets in t.csv are negative?", None),
        ("What are the main complaints in t.csv?", None),
    ],
)
def test_a_filter_word_that_no_column_holds_is_named(engine, task, word):
    (candidate,), _ = routed(engine, task, run=False)
    assert [thing.split('"')[1] for thing in candidate.get("not_done", ())] == ([word] if word else [])


def test_a_condition_points_to_a_query_on_the_jobs_handle(engine):
    (candidate,), _ = routed(engine, "Sentiment of the first 5 rows of t.csv")
    assert "its handle with clair.query" in candidate["reason"]


@pytest.mark.parametrize(
    ("task", "data", "labels"),
    [
        ("Tag these tickets as A, B or C", TICKETS, ["A", "B", "C"]),
        ("Classify t.csv into Fraud, Bug report, or Other", None, ["Fraud", "Bug report", "Other"]),
        ('Label t.csv with the categories "lost bags" and "refund"', None, ["lost bags", "refund"]),
        ("Categorize the tickets in t.csv: billing, delivery", None, ["billing", "delivery"]),
    ],
)
def test_listed_classes_become_labels(engine, task, data, labels):
    (candidate,), _ = routed(engine, task, data, run=False)
    assert (candidate["id"], candidate["reason"]) == ("text_classification", HELD_BACK)
    assert candidate["options"]["labels"] == labels


@pytest.mark.parametrize(
    ("task", "data", "against"),
    [
        ("Match these against b.csv", ["Ann Lee", "Bo Chan"], "b.csv"),
        ("Match a.csv against b.csv", "b.csv", "a.csv"),
        ("Find duplicates in b.csv", ["Ann Lee", "Bo Chan"], ""),
    ],
)
def test_a_file_beside_data_is_the_second_table_only_in_a_match(engine, task, data, against):
    (candidate,), _ = routed(engine, task, data, run=False)
    assert (candidate["id"], candidate["reason"]) == ("record_matching", HELD_BACK)
    assert Path(candidate.get("options", {}).get("against", "")).name == against
