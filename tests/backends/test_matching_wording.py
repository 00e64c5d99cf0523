"""Names that differ in one word that counts are no sure match."""

import pytest
from support.matching import match, table


def sure(answer):
    return bool(answer["clair_match"]) and not answer["clair_uncertain"]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("University of York", "University of New York"),
        ("Michigan University", "Michigan State University"),
        ("Martin Luther King", "Martin Luther King Jr."),
        ("Henry Ford", "Henry Ford II"),
        ("Apple iPhone 13 Pro 128GB", "Apple iPhone 13 Pro Max 128GB"),
        ("Samsung Galaxy S21", "Samsung Galaxy S21+"),
        ("Samsung Galaxy Tab", "Samsung Galaxy Tab S"),
        ("Nike Pegasus Men's running shoe", "Nike Pegasus Women's running shoe"),
    ],
)
def test_a_further_or_another_word_puts_a_match_in_doubt(one, other):
    assert not sure(match([one], [other]).answers[0])
    assert not any(map(sure, match([one, other]).answers))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("The Boeing Company", "Boeing"),
        ("Dr. Maria Gonzalez", "Maria Gonzalez"),
        ("Wal-Mart Stores", "Walmart Stores Inc."),
        ("N. Carolina State Univ.", "North Carolina State University"),
        ("Samsung Galaxy S21 Plus", "Samsung Galaxy S21+"),
    ],
)
def test_titles_legal_forms_and_short_forms_leave_a_match_sure(one, other):
    assert sure(match([one], [other]).answers[0])


def test_opposite_variants_are_no_match():
    (answer,) = match(["North Carolina State University"], ["South Carolina State University"]).answers
    assert answer["clair_match"] is None


@pytest.mark.parametrize(("suffix", "expected"), [("Bakery", True), ("Jr", False), ("III", False)])
def test_a_shared_address_excuses_a_word_but_not_a_generation(suffix, expected):
    header, home = "name|address|phone", "9 Pier Way|212-555-0100"
    ours, theirs = table(header, f"Paul Hartley|{home}"), table(header, f"Paul Hartley {suffix}|{home}")
    assert sure(match(ours, theirs).answers[0]) == expected


def test_two_spellings_of_each_of_two_names_are_no_sure_group():
    names = [
        "University of York",
        "The University of York",
        "University of New York",
        "Universty of New York",
    ]
    first, _, *others = match(names).answers
    assert all(row["clair_uncertain"] or row["clair_group"] != first["clair_group"] for row in others)


def test_a_husband_and_wife_at_one_address_are_no_sure_match():
    rows = table("name|address", "Mr John Hartley|9 Pier Way", "Mrs John Hartley|9 Pier Way")
    assert not any(map(sure, match(rows).answers))


def test_a_row_that_fits_two_different_things_is_no_sure_duplicate():
    rows = table("vendor|invoice_no", "Acme Trading Ltd|1042", "Acme Trading Ltd|1043", "Acme Trading Ltd|")
    assert not sure(match(rows).answers[2])
