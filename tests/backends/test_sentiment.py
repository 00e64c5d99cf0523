import csv
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clair.embedding.classifier import Classifier
from clair.embedding.hub import MULTILINGUAL, SST2
from clair.errors import InputError, ModelError
from clair.manifest.model import Manifest
from clair.offload.backends import Options, Work, choose
from clair.offload.backends.marks import read_marks
from clair.offload.backends.sentiment import Sentiment
from clair.offload.subtasks import SUBTASKS
from clair.offload.summary import summarise

SIDES = {"positive": "", "negative": ""}


@pytest.fixture(params=[None, "transformers"])
def hint(request):
    if request.param:
        pytest.importorskip(request.param)
    return request.param


def test_clear_opinions_are_sure_and_an_empty_cell_has_an_empty_answer(run, hint):
    good, bad, empty = run(
        "sentiment", ["I love it, works perfectly.", "Awful. It broke.", " "], hint
    ).answers
    assert (good["clair_label"], good["clair_uncertain"]) == ("positive", False)
    assert (bad["clair_label"], bad["clair_uncertain"]) == ("negative", False)
    assert empty == {"clair_label": None, "clair_confidence": None, "clair_uncertain": False}


def labels(run, texts, hint=None, **options):
    return [answer["clair_label"] for answer in run("sentiment", texts, hint, **options).answers]


def test_facts_questions_and_other_languages_get_one_of_three_classes(run, hint):
    cases = {
        "The office is on the third floor.": "neutral",
        "@shop do you deliver on Saturdays?": "neutral",
        "You billed me for a month that I never used.": "negative",
        "@rail 55 minutes at a red signal and not one announcement": "negative",
        "@bank thanks, that sorted it": "positive",
        "no problems at all": "positive",
        "Das Essen war wirklich schrecklich.": "negative",
        "La tienda abre a las diez.": "neutral",
        "非常好": "positive",
    }
    assert labels(run, cases, hint) == list(cases.values())


def test_two_labels_force_a_side_and_doubt_a_neutral_text(run, hint):
    texts = ["I love it.", "👎", "Das Essen war wirklich schrecklich.", "The office is on the third floor."]
    *clear, neutral = run("sentiment", texts, hint, labels=SIDES).answers
    assert [answer["clair_label"] for answer in clear] == ["positive", "negative", "negative"]
    assert neutral["clair_label"] in SIDES
    assert neutral["clair_uncertain"]


def test_manifest_that_names_the_two_class_model_gets_the_default_backend(manifest_with, run):
    manifest = manifest_with(f"{{id: sentiment_classification, backend: {SST2}}}")
    assert choose(manifest, "sentiment_classification").spec.needs is None
    assert labels(run, ["The office is on the third floor."], manifest=manifest) == ["neutral"]


def test_other_labels_are_refused(run):
    with pytest.raises(InputError, match="use text_classification"):
        run("sentiment", ["good"], labels={"happy": "", "sad": ""})


def test_demo_reviews_are_all_right(run):
    with (Path(__file__).parents[2] / "demo" / "reviews.csv").open(encoding="utf-8") as file:
        found = labels(run, [row["review"] for row in csv.DictReader(file)])
    assert found == [
        *["positive", "negative"] * 3,
        "positive",
        "neutral",
        "positive",
        "negative",
        *["positive"] * 2,
    ]


@pytest.mark.parametrize(
    ("label", "texts"),
    [
        (
            "positive",
            ["😍😍", "👍🏽", "❤️", ":)", "😂", "10/10", "5 stars", "⭐⭐⭐⭐⭐", "Arrived today 😍", "4.5/5"],
        ),
        (
            "negative",
            ["👎", ":-(", "Arrived today 😡", "1 star", "★★☆☆☆", "0/10 never again", "I give it 2/10"],
        ),
        ("neutral", ["3/5", "Is there a flight on 2/10?", "Add 1/5 of the flour."]),
        (
            None,
            [
                "N/A",
                "None",
                "Nothing.",
                "123",
                "-",
                "🚗",
                "@united",
                "https://example.com/a",
                "\ud800",
                "ሰላም ለዓለም ሁሉ",
            ],
        ),
    ],
)
def test_emoji_and_ratings_are_read_and_a_row_without_a_message_has_no_label(run, label, texts):
    assert labels(run, texts) == [label] * len(texts)


def test_unjudged_rows_are_in_no_class_count(run):
    texts = ["I love it.", "N/A", "???"]
    rows = [{"text": text, **a} for text, a in zip(texts, run("sentiment", texts).answers, strict=True)]
    subtask = SUBTASKS["sentiment_classification"]
    work = Work(subtask, choose(Manifest(), subtask.id).spec, Options(("text",)))
    result = summarise(work, rows, list(subtask.empty), {}, 500).result
    assert (result["counts"], result["unjudged"], result["uncertain"]) == ({"positive": 1}, 2, 0)


def test_answer_does_not_depend_on_the_batch(run):
    texts = ["Fine", "It came on Friday, a bit dented.", "ok 👍", "Muy bueno", "Não gostei nada disso", "meh"]
    assert run("sentiment", texts).answers == [run("sentiment", [text]).answers[0] for text in texts]


def test_each_model_is_loaded_only_for_rows_that_need_it_and_a_missing_multilingual_one_fails_no_job():
    asked = []

    def load(model):
        asked.append(model)
        if model == MULTILINGUAL:
            raise ModelError("no network")
        return Classifier(model)

    backend, options = Sentiment(load=load), Options(("text",), labels=SIDES)
    short = ["ok", "meh", "thx", "lol", "gr8 svc", "No comment", "Super", "@JetBlue ty", "nice café", "A+"]
    backend.run([(text,) for text in short], options)
    assert asked == [SST2]
    for _ in range(2):
        result = backend.run([("Great!",), ("Das war wirklich schrecklich.",)], options)
        assert [answer["clair_label"] for answer in result.answers] == ["positive", None]
        assert "no network" in result.facts["unjudged_because"]
    assert asked == [SST2, MULTILINGUAL]


@given(
    st.lists(st.text(max_size=6) | st.sampled_from(["@a", "#B", "5", "/10", " stars", "★", "👍", ":("])).map(
        "".join
    )
)
def test_any_text_has_marks_in_range_and_words_without_emoji(text):
    words, mood, rating = read_marks(text)
    assert mood in (None, -1, 1)
    assert rating in (None, -1, 0, 1)
    assert "👍" not in words
    assert words == words.strip()


def test_review_beyond_the_window_is_read_to_its_end_and_says_so(run):
    review = "The box is on the table. " * 130 + "This is a wonderful, excellent product and I love it. " * 15
    result = run("sentiment", ["Terrible.", review, "Great!"])
    assert [answer["clair_label"] for answer in result.answers] == ["negative", "positive", "positive"]
    assert "windows" in result.facts
    assert "windows" not in run("sentiment", ["Great!"]).facts


def test_two_class_confidence_matches_accuracy_on_data_that_was_not_fitted(run, table):
    rows = table("sentiment/sst2_validation.csv")
    answers = run("sentiment", rows, columns=["text"], labels=SIDES).answers
    right = np.array(
        [answer["clair_label"] == row["label"] for answer, row in zip(answers, rows, strict=True)]
    )
    sure = np.array([not answer["clair_uncertain"] for answer in answers])
    assert right.mean() >= 0.9
    assert sure.mean() >= 0.75
    assert right[sure].mean() >= 0.95
    assert abs(np.mean([answer["clair_confidence"] for answer in answers]) - right.mean()) < 0.03


def test_three_class_confidence_matches_accuracy_on_data_that_was_not_fitted(run, table):
    rows = table("sentiment/goemotions_test.csv")[::8]
    answers = run("sentiment", rows, columns=["text"]).answers
    judged = [
        (a, a["clair_label"] == r["label"]) for a, r in zip(answers, rows, strict=True) if a["clair_label"]
    ]
    accuracy = np.mean([right for _, right in judged])
    assert accuracy >= 0.6
    assert abs(np.mean([answer["clair_confidence"] for answer, _ in judged]) - accuracy) < 0.1
