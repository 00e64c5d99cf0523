import pytest
from hypothesis import given
from hypothesis import strategies as st

from clair.errors import InputError
from clair.offload.backends.patterns import MAX_MATCHES

DECOYS = "Order 123456789 of 12 items, v1.2.3, at 192.168.100.200, card 4111 1111 1111 1111, you may 5 times"
CASES = {
    "E-mail addresses": ["ann.o'neil+x@mail.example.co.uk", "jörg@müller.example"],
    "urls": ["https://example.org/a?b=1&c=2#d", "www.example.org", "http://example.org/wiki/A_(b)"],
    "phone_number": [
        *("+1 415 555 0132", "(415) 555-0132", "415-555-0132", "415.555.0132", "1-800-555-0199", "555-0132"),
        *("+44 20 7946 0958", "+49 (0)30 901820", "020 7946 0958", "+33 1 23 45 67 89", "+14155550132"),
    ],
    "dates": [
        *("2024-03-15", "15/03/2024", "3/5/24", "15.03.2024", "March 15, 2024", "15th of March 2024"),
        *("Sept. 3 2021", "15-Mar-24", "May 5", "June 2020", "2024-03-15T10:30:00Z"),
    ],
    "amount": [
        "$1,234.56",
        "€5",
        "12,50 €",
        "USD 40",
        "1 200 EUR",
        "£3.5m",
        "$2 million",
        "20 dollars",
        "5€",
    ],
}


def matches(run, text, pattern):
    return run("regex", [text], pattern=pattern).answers[0]["clair_matches"]


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("frame", ["See {}.", "({}), then", "'{}' or"])
def test_named_pattern_finds_its_kind_whole_and_nothing_else(run, name, frame):
    everything = " ".join(frame.format(case) for cases in CASES.values() for case in cases)
    assert matches(run, f"{DECOYS}; {everything}", name) == CASES[name]


@given(st.dates().filter(lambda date: date.year > 999), st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%d %B %Y"]))
def test_every_date_is_a_date_and_no_phone_number(run, date, form):
    assert matches(run, f"on {date:{form}}.", "date") == [f"{date:{form}}"]
    assert matches(run, f"on {date:{form}}.", "phone") == []


@pytest.mark.parametrize("pattern", ["email|phone", "emails, phone numbers", "E-mail and phone"])
def test_several_named_patterns_are_all_found(run, pattern):
    text = "Ask ann@example.org by email about order 123456789, or call 415-555-0132."
    assert matches(run, text, pattern) == ["ann@example.org", "415-555-0132"]
    assert matches(run, text, "email|order") == ["email", "order"]


def test_own_pattern_gives_whole_matches_and_no_empty_ones(run):
    assert matches(run, "é INV-12, INV-7 \ud800", r"(INV)-(\d+)|x*") == ["INV-12", "INV-7"]


def test_pattern_that_ruins_a_backtracking_engine_finishes(run):
    assert matches(run, "a" * 100_000 + "!", "(a+)+$") == []


def test_pattern_that_reads_to_the_end_from_every_character_is_stopped(run, monkeypatch):
    monkeypatch.setattr("clair.offload.backends.patterns.MAX_SECONDS", 0.05)
    with pytest.raises(InputError, match="the pattern took more than"):
        matches(run, "a" * 1_000_000, "(?:a*b)?")


def test_matches_past_the_limit_are_reported(run):
    result = run("regex", ["a" * (MAX_MATCHES + 1)], pattern="a")
    assert len(result.answers[0]["clair_matches"]) == MAX_MATCHES
    assert "limit" in result.facts


@pytest.mark.parametrize("pattern", ["(", r"(a)\1", "a" * 20_000, "(a{1000}){1000}"], ids=range(4))
def test_bad_pattern_is_an_input_error(run, pattern):
    with pytest.raises(InputError, match="pattern"):
        matches(run, "a", pattern)
