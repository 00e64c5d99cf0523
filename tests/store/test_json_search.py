"""Searching a text that lies inside a JSON string, as a command's output often does."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from clair.store.paging import HANDLE_PAGE, Excerpt, text_page
from clair.store.search import pattern_of


def search(text, query):
    return text_page("h", lambda at, length: text[at : at + length], len(text), Excerpt(query), HANDLE_PAGE)


@pytest.mark.parametrize(
    ("stored", "query"),
    [
        (json.dumps("die Größe"), "größe"),
        (json.dumps("Échec"), "échec"),
        (json.dumps("ошибка 😀"), "ОШИБКА 😀"),
        (json.dumps('KeyError: "size"'), 'KeyError: "size"'),
        (json.dumps(json.dumps({"id": 7})), '"id":7'),
        (json.dumps("C:\\src\\a.py"), "C:\\src\\a.py"),
        (json.dumps("C:\\src\\a.py"), "C:\\\\src"),
        ('"List\\u003cT\\u003E \\u0026 it\\u0027s"', "List<T> & it's"),
        ('"src\\/a.php"', "src/a.php"),
    ],
)
def test_a_query_finds_text_that_json_escapes(stored, query):
    assert search(stored, query).startswith("[1 of 1 lines match]")


@given(
    st.text(st.characters(exclude_categories=["C", "Z"], exclude_characters="|:"), min_size=1), st.booleans()
)
def test_any_text_is_found_both_plain_and_inside_json(text, ascii_only):
    pattern = pattern_of(text)
    assert pattern.search(text)
    assert pattern.search(json.dumps(text, ensure_ascii=ascii_only))


def test_a_run_of_backslashes_is_searched_without_backtracking():
    assert search("\\" * 500, "\\" * 200 + "x").startswith("No line")


def test_many_matches_in_a_wrapped_log_fit_one_page():
    log = [f"{'INFO served' if n % 50 else 'ERROR timeout'} request {n}" for n in range(6000)]
    heading, *found = search(json.dumps({"stdout": "\n".join(["start", *log])}), "error").split("\n")
    assert heading == "[1 of 1 lines match, 120 times]"
    assert [line.partition("): ")[2] for line in found] == log[::50]


def test_a_short_line_is_not_cut_at_an_escape():
    line = 'print("a\\nERROR\\nb")'
    assert search(f"{line}\n" * 30, "error").split("\n")[1:] == [f"{n}: {line}" for n in range(1, 31)]
