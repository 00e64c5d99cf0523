import csv
import json
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.probe import label
from support.simulated_teaching import biased_model, rounds

from clair import ClairError, tokens
from clair.offload.jobs.options import parse_options
from clair.offload.teaching.answers import as_classes, class_texts
from clair.offload.teaching.lesson import teach

with (Path(__file__).parents[2] / "demo" / "tickets.csv").open(encoding="utf-8") as file:
    TEXTS, TOPICS = zip(*((row["message"], row["topic"]) for row in csv.DictReader(file)), strict=True)
LABELS = sorted(set(TOPICS))
REVIEWS = [f"review number {n}" for n in range(300)]


def labels_of(engine, job):
    return [row["clair_label"] for row in engine.store.rows(job["handle"])]


def right(found, truth):
    return np.mean([one == other for one, other in zip(found, truth, strict=True)])


def answer(engine, job, answers, **options):
    return engine.jobs.offload(job["subtask_type"], job["handle"], {"answers": answers, **options}).data


def probed(engine, data, **options):
    return engine.jobs.offload("sentiment", data, options, "probe").data


def test_names_label_the_rows_and_answers_teach_the_others(engine):
    first = engine.jobs.offload("text_classification", list(TEXTS), {"labels": LABELS}).data
    before, asked = labels_of(engine, first), first["result"]["to_label"]
    assert right(before, TOPICS) > 0.8
    assert len({row["row"] for row in asked}) == 50
    assert all(
        (row["text"], row["guess"]) == (TEXTS[row["row"] - 1], before[row["row"] - 1]) for row in asked
    )
    assert "shares" not in first["result"]
    assert first["confidence"] <= right(before, TOPICS)
    assert "The counts are a first guess" in engine.jobs.reply(first["handle"]).text

    # This caller files all that is about money under "account", against the names.
    wanted = ["account" if topic == "billing" else topic for topic in TOPICS]
    second = answer(engine, first, {row["row"]: wanted[row["row"] - 1].upper() for row in asked})
    assert right(labels_of(engine, second), wanted) > 0.95
    assert labels_of(engine, first) == before
    for name, (low, high) in second["result"]["shares"].items():
        assert low <= wanted.count(name) / len(wanted) <= high
    assert not {row["row"] for row in asked} & {row["row"] for row in second["result"]["to_label"]}
    assert list(next(engine.store.rows(second["handle"]))) == list(next(engine.store.rows(first["handle"])))

    third = answer(engine, second, {1: "spam"}, labels=[*LABELS, "spam"])
    assert labels_of(engine, third)[0] == "spam"
    assert third["result"]["answered"] >= 50


def test_one_label_filters_and_other_languages_get_their_model(engine):
    job = engine.jobs.offload("text_classification", list(TEXTS), {"labels": "logging in and passwords"}).data
    found = Counter(
        topic for topic, got in zip(TOPICS, labels_of(engine, job), strict=True) if got != "other"
    )
    assert found["account"] >= max(4, 0.8 * found.total())
    assert "model" not in job["result"]
    assert labels_of(engine, answer(engine, job, {1: True, 2: "No"}))[:2] == [
        "logging in and passwords",
        "other",
    ]

    texts = {
        "Mein Paket ist nach zwei Wochen immer noch nicht angekommen.": "delivery",
        "El repartidor dejó el paquete en otra dirección.": "delivery",
        "Le montant de la facture a été prélevé deux fois.": "billing",
        "クレジットカードに二重に請求されました。": "billing",
        "Я забыл пароль и не могу войти.": "login",
    }
    labels = {"delivery": "", "billing": "payments and invoices", "login": "passwords"}
    job = engine.jobs.offload("text_classification", list(texts), {"labels": labels}).data
    assert labels_of(engine, job) == list(texts.values())
    assert "multilingual" in job["result"]["model"]


def test_answers_add_up_and_the_model_reads_each_text_once(engine, probe, write_rows):
    path = write_rows([*REVIEWS, REVIEWS[0], ""])
    first = probed(engine, path)
    assert 0 < len(first["result"]["to_label"]) <= 8
    second = answer(engine, first, {"1": "Neutral", "2": "neutral", "302": "negative"})
    third = probed(engine, path, answers=[{"row": 3, "label": "neutral"}, {"row": 2, "label": None}])
    found = labels_of(engine, third)
    assert [found[row - 1] for row in (1, 2, 3, 301, 302)] == [
        "neutral",
        label(REVIEWS[1]),
        "neutral",
        "neutral",
        "negative",
    ]
    assert (second["result"]["answered"], third["result"]["answered"]) == (3, 3)
    assert labels_of(engine, answer(engine, third, {301: "positive"}))[::300] == ["neutral", "positive"]
    assert sorted(probe.texts()) == sorted(REVIEWS)
    assert third["result"]["ran_on"] == {"source": "rows.csv"}
    assert "shares" not in third["result"], "rows that the caller picked measure nothing"


@pytest.mark.parametrize(
    ("answers", "message"),
    [
        ({0: "neutral"}, "no row 0: rows count from 1 to 20"),
        ({2: "neutral", 21: "neutral"}, "no row 21"),
        ({2: "nuetral"}, "Did you mean.*neutral"),
        ({"second": "neutral"}, "no row number"),
        ({2: ["neutral"]}, "one label"),
        (["neutral"], "row number: label"),
    ],
)
def test_a_wrong_answer_is_refused_and_loses_no_earlier_one(engine, write_rows, answers, message):
    path = write_rows(REVIEWS[:20])
    probed(engine, path, answers={1: "neutral"})
    with pytest.raises(ClairError, match=message):
        probed(engine, path, answers=answers)
    job = probed(engine, path, answers={3: "neutral"})
    assert job["result"]["answered"] == 2
    assert labels_of(engine, job)[:3:2] == ["neutral", "neutral"]


def test_a_round_keeps_the_breakdown_and_needs_neither_the_file_nor_the_readings(engine, tmp_path):
    path = tmp_path / "rows.csv"
    path.write_text("shop,text\n" + "".join(f"{'ab'[n % 2]},{text}\n" for n, text in enumerate(REVIEWS)))
    first = probed(engine, path, by="shop")
    path.unlink()
    # So the first release stored a job.
    state = engine.store.entry(first["handle"]).meta["job"]
    old = {
        key: value
        for key, value in state.items()
        if key not in ("by", "earlier", "series", "readings", "model")
    }
    engine.store.append_rows(first["handle"], [], {"job": old})
    job = answer(engine, first, {1: "neutral"})
    assert job["result"]["by"]["shop"]["a"]["counts"]["neutral"] == 1


def test_shares_correct_a_biased_model_and_end_exact(engine, write_rows):
    truth = ["negative" if n % 5 else "neutral" for n in range(120)]
    job = probed(engine, write_rows(REVIEWS[:120]), answers={})
    while asked := job["result"]["to_label"]:
        assert job["result"]["answered"] or job["result"]["another_round"]
        job = answer(engine, job, {row["row"]: truth[row["row"] - 1] for row in asked})
        low, high = job["result"]["shares"]["negative"]
        assert 0.55 < low <= 0.8 <= high
    result = job["result"]
    assert result["shares"] == {"negative": [0.8, 0.8], "neutral": [0.2, 0.2], "positive": [0, 0]}
    assert (result["accuracy"], result["another_round"]) == (1, False)


def test_a_classifier_with_a_target_learns_from_answers_too(engine):
    # Its examples show no large value that is "low".
    rows = [
        {"size": n, "kind": ("low" if n < 30 else "high") if n < 60 and n % 2 else ""} for n in range(200)
    ]
    first = engine.jobs.offload("tabular_classification", rows, {"target": "kind", "columns": "size"}).data
    assert all(not rows[row["row"] - 1]["kind"] for row in first["result"]["to_label"])
    second = answer(engine, first, {n + 1: "low" if n >= 120 else "high" for n in range(60, 200, 3)})
    assert set(labels_of(engine, first)[150:]) == {"high"}
    assert set(labels_of(engine, second)[150:]) == {"low"}
    assert [row["kind"] for row in engine.store.rows(second["handle"])] == [row["kind"] for row in rows]
    with pytest.raises(ClairError, match='takes no "answers"'):
        engine.jobs.offload("regex", list(TEXTS), {"pattern": "a", "answers": {1: "a"}})


def test_long_texts_are_cut_so_that_fifty_rows_fit(engine, write_rows):
    path = write_rows([f"{n} " + "龘 word " * 300 for n in range(200)])
    assert tokens.count(engine.jobs.offload("sentiment", path, None, "probe").text) < 1000
    job = engine.jobs.offload("sentiment", path, {"answers": {}}, "probe")
    assert len(job.data["result"]["to_label"]) == 50
    assert tokens.count(job.text) < 3000


@pytest.mark.parametrize(
    ("name", "content"), [("a.json", '\ufeff{"2": "neutral"}'), ("a.csv", "Row,Label\n1,\n2,neutral\n")]
)
def test_the_command_reads_answers_from_a_file(no_ray, cli, write_rows, tmp_path, name, content):
    (tmp_path / name).write_text(content, "utf-8")
    words = "--backend", "probe", "--answers", tmp_path / name, "--out", tmp_path / "out.jsonl"
    cli("offload", "sentiment", write_rows(REVIEWS[:20]), *words)
    assert json.loads((tmp_path / "out.jsonl").read_text().splitlines()[1])["clair_label"] == "neutral"


def test_95_percent_intervals_hold_the_truth_at_least_93_percent_of_the_time():
    held, widths = [], []
    for seed in range(60):
        lesson, truth = biased_model(np.random.default_rng(seed))
        true = np.bincount(truth) / len(truth)
        assert true[0] - np.mean(lesson.guesses.argmax(axis=1) == 0) > 0.1
        for taught in rounds(lesson, truth, 3):
            low, high = np.array(taught.shares).T
            held += [*((low <= true) & (true <= high))]
        widths.append((high - low).mean())
    assert np.mean(held) >= 0.93
    assert np.mean(widths) < 0.16


def test_skipped_random_rows_widen_the_intervals_and_many_leave_none():
    lesson, truth = biased_model(np.random.default_rng(0))

    def shares(skipped):
        return teach(
            replace(lesson, answers={row: truth[row] for row in range(60) if row not in skipped})
        ).shares

    assert np.ptp(shares({3, 9, 20, 33})[0]) > np.ptp(shares(())[0]) + 0.1
    assert shares(set(np.flatnonzero(truth == 1))) is None


def test_the_class_of_all_other_rows_has_no_meaning_of_its_own():
    assert class_texts({"about lost bags": "", "not about lost bags": ""}) == {
        "about lost bags": "lost bags",
        "not about lost bags": None,
    }
    assert class_texts({"card_fee": "", "not working": "", "Other": ""}) == {
        "card_fee": "card fee",
        "not working": "not working",
        "Other": None,
    }
    for labels in (["yes", "no"], ["Spam", "spam"], [" "]):
        with pytest.raises(ClairError, match="labels"):
            class_texts(dict.fromkeys(labels, ""))


@settings(derandomize=True, max_examples=200, deadline=None)
@given(
    st.dictionaries(
        st.integers(-2, 12) | st.text(max_size=3),
        st.sampled_from(["A b", "a_B", "c", 1]) | st.text(max_size=3),
        max_size=3,
    )
)
def test_answers_become_classes_of_existing_rows_or_an_error(answers):
    try:
        spelt = as_classes(parse_options({"answers": answers}).answers, 10, ["a b", 1])
    except ClairError:
        return
    assert set(spelt) == {int(row) for row in answers} <= set(range(1, 11))
    assert set(spelt.values()) <= {"a b", 1}


def test_languages_can_be_corrected_with_any_code(engine):
    job = engine.jobs.offload("language_detection", [*TEXTS[:9], "Wo ist mein Paket geblieben?", "12"]).data
    taught = answer(engine, job, {1: "DE", 11: "fr"})
    assert labels_of(engine, taught) == ["de", *labels_of(engine, job)[1:10], "fr"]
    with pytest.raises(ClairError, match='"German" is no label'):
        answer(engine, job, {1: "German"})


def test_a_columns_examples_count_beside_the_labels(engine):
    rows = [{"text": text, "topic": TOPICS[n] if n < 30 else ""} for n, text in enumerate(TEXTS)]
    for options in ({"labels": LABELS, "target": "topic"}, {"target": "topic"}):
        job = engine.jobs.offload("text_classification", rows, options).data
        asked = [row["row"] for row in job["result"]["to_label"]]
        assert min(asked) > 30
        job = answer(engine, job, {row: TOPICS[row - 1] for row in asked})
        assert job["result"]["examples"] == 30
        assert right(labels_of(engine, job), TOPICS) > 0.85


@pytest.mark.parametrize("rest", ["Other issues", "none of the above", "Sonstiges", "autre", "其他"])
def test_the_class_of_all_other_rows_has_many_names(rest):
    assert class_texts({"billing": "", rest: ""}) == {"billing": "billing", rest: None}


def test_a_class_for_the_rest_takes_few_rows_where_the_others_cover_all(engine):
    labels = [*sorted(set(TOPICS)), "other"]
    job = engine.jobs.offload("text_classification", TEXTS, {"labels": labels}).data
    assert right(labels_of(engine, job), TOPICS) > 0.82


def test_a_later_round_has_the_themes_of_its_own_labels(engine):
    texts = [f"My {thing} was broken on day {n}" for n in range(6) for thing in ("suitcase", "seat")]
    first = engine.jobs.offload("sentiment", [*texts, "Lovely crew", "Great flight"]).data
    later = engine.jobs.offload("sentiment", first["handle"], {"answers": {13: "positive"}}).data
    assert later["result"]["negative_themes"]


def test_a_round_may_name_only_its_further_label(engine):
    first = engine.jobs.offload("text_classification", list(TEXTS), {"labels": ["billing", "delivery"]}).data
    second = answer(engine, first, {2: "delivery"})
    third = answer(engine, second, {1: "account"}, labels=["account"])
    assert set(third["result"]["counts"]) == {"billing", "delivery", "account"}


def test_similarity_in_another_language_gets_its_model(engine):
    texts = [
        "Meine Rechnung ist viel zu hoch",
        "Die Lieferung kam zwei Wochen zu spät",
        "Das Paket ist schön",
    ]
    job = engine.jobs.offload("similarity", texts, {"query": "My parcel was delayed"}).data
    assert job["result"]["top"][0]["row"] == 2
    assert job["result"]["top"][0]["score"] > 0.3
