"""What a summary reports of patterns, spelling, entities and outliers in ordinary tables."""

import pytest


def result(engine, subtask, rows, **options):
    return engine.jobs.offload(subtask, rows, options).data["result"]


@pytest.mark.parametrize(
    ("pattern", "found"),
    [("phone", "310/246-1501"), ("phone", "212/ 319-1660"), ("amount", "30 pounds"), ("amount", "45 francs")],
)
def test_a_named_pattern_finds_the_whole_of_a_common_form(engine, pattern, found):
    assert result(engine, "regex", [f"It was {found} on 10/12/2024"], pattern=pattern)["top"] == {found: 1}


def test_a_compound_is_no_typo(engine):
    assert result(engine, "spelling", ["My passcode is not workign"])["top"] == {"workign → working": 1}


def test_a_name_is_counted_once_whatever_its_case(engine):
    texts = ["I live in London.", "She moved to London.", "WE FLEW TO LONDON LAST WEEK."]
    assert result(engine, "entities", texts)["top"] == {"LOC": {"London": 3}}


def test_a_long_tail_is_shown_though_it_is_not_flagged(engine):
    found = result(engine, "anomalies", [{"fare": round(10 + n**2 / 50)} for n in range(100)])
    assert found["anomalies"] == 0
    assert found["least_usual"][0] == {"row": 100, "text": "fare=206"}


@pytest.mark.parametrize("step", [1, -1])
def test_sorting_a_table_makes_no_outliers(engine, step):
    rows = [{"fare": round(1.05**n, 2)} for n in range(100)]
    assert result(engine, "anomalies", rows[::step])["anomalies"] == 0
