import pytest


def fixes(run, text, hint=None):
    (answer,) = run("spell", [text], hint).answers
    return [(fix["word"], fix["suggestion"]) for fix in answer["clair_corrections"]]


@pytest.mark.parametrize("hint", ["symspellpy", "pyspellchecker"])
def test_typos_are_corrected_in_their_own_case(run, hint):
    assert fixes(run, "Becuase I recieve it.", hint) == [("Becuase", "Because"), ("recieve", "receive")]


def test_names_addresses_code_and_contractions_are_left_alone(run):
    text = (
        "Rajesh doesn’t know Mr. Przybyl's colour or color; it's in NASDQ: see https://exmple.org/teh, "
        "mail jdoe@exmple.org, call getUsr or my_varr, and meet at the café on the 2nd."
    )
    assert fixes(run, text) == []


def test_another_language_is_not_corrected_into_english(run):
    result = run("spell", ["Ich komme gerne wieder, alles war sauber.", "I recieved teh wrnog item"])
    assert [len(answer["clair_corrections"]) for answer in result.answers] == [0, 3]
    assert "other languages" in result.facts["skipped"]


def test_lost_apostrophe_is_put_back(run):
    assert fixes(run, "it doesnt work") == [("doesnt", "doesn't")]


def test_four_in_five_real_typos_are_corrected(run, table):
    rows = table("spelling/misspellings.csv")
    assert sum(fixes(run, row["misspelling"]) == [tuple(row.values())] for row in rows) >= 0.8 * len(rows)
