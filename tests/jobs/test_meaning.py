"""A task in words that no phrase holds gets its job, or a call that runs it."""

import csv

import pytest

from clair.embedding import embedder
from clair.engine.engine import Engine
from clair.errors import ModelError

HELD_BACK = "prefer_ml_offload is false"
UPBEAT = "I want to know if the staff comments in {} are upbeat or gloomy"


@pytest.fixture
def candidate(tmp_path):
    texts = [f"Ann Lee of Acme rang from 555-010-{n:04} and was not helped at all" for n in range(40)]
    tables = {
        "notes.csv": [("comment", "minutes"), *((text, n % 7) for n, text in enumerate(texts))],
        "meters.csv": [("volts", "amps"), *((220 + n % 5, n / 7) for n in range(40))],
    }
    for name, rows in tables.items():
        with (tmp_path / name).open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(rows)
    (tmp_path / "notes.txt").write_text("\n".join(texts), encoding="utf-8")
    manifest = tmp_path / "manifest.yaml"
    manifest.write_text("roots: [.]\n", encoding="utf-8")
    with Engine(manifest) as engine:
        yield lambda task: engine.job_finder.start(task, None, run=False).finish(None)[0][0]


@pytest.mark.parametrize(
    ("task", "subtask"),
    [
        (UPBEAT.format("notes.csv"), "sentiment_classification"),
        (UPBEAT.format("notes.txt"), "sentiment_classification"),
        ("Do any rows in meters.csv deviate from the usual pattern?", "anomaly_detection"),
    ],
)
def test_a_clear_meaning_starts_its_job(candidate, task, subtask):
    found = candidate(task)
    assert (found["id"], found["reason"]) == (subtask, HELD_BACK)


@pytest.mark.parametrize(
    ("task", "subtask", "pattern"),
    [
        ("Which athletes get mentioned most in notes.csv?", "named_entity_extraction", None),
        ("Collect every telephone number from notes.txt", "regex_extraction", "phone"),
    ],
)
def test_the_ready_call_is_the_likeliest_job(candidate, task, subtask, pattern):
    arguments = candidate(task)["call"]["arguments"]
    assert (arguments["subtask_type"], arguments["options"].get("pattern")) == (subtask, pattern)


@pytest.mark.parametrize(
    "task",
    [
        UPBEAT.format("meters.csv"),
        "How many comments are in notes.csv?",
        "Put each comment in notes.csv into one of the buckets",
        "Write a script that tells if the comments in notes.csv are upbeat or gloomy",
        "Do not check if the comments in notes.csv are upbeat or gloomy",
    ],
)
def test_no_job_is_guessed_against_the_table_or_the_words(candidate, task):
    assert candidate(task)["id"] == "table"


def test_without_the_model_the_table_is_still_described(candidate, monkeypatch):
    def missing(*_, **__):
        raise ModelError("not downloaded")

    monkeypatch.setattr(embedder, "model_file", missing)
    assert candidate(UPBEAT.format("notes.csv"))["id"] == "table"
