"""Which rows `record_matching` takes for the same, with its steps run in this process."""

import csv

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.matching import match, table

from clair.errors import InputError
from clair.offload.matching import backend
from clair.offload.matching.words import cleaned


def partners(*arguments):
    return [answer["clair_match"] for answer in match(*arguments).answers]


def groups(*arguments):
    return [answer["clair_group"] for answer in match(*arguments).answers]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Sony KDL-46V4100 46 inch LCD TV", "SONY kdl46v4100 LCD TV"),
        ("Garmin Nuvi GPS - 0100065620", "Garmin nuvi GPS 010-00656-20"),
        ("Café Müller GmbH", "CAFE MULLER GMBH"),
        ("Jonathan Smith", "Smith, Jonathon"),
        ("Acme Corporation", "ACME Corp."),
        ("Invoice 0042 Acme January 2024", "Acme invoice 42, Jan 2024"),
        ("Age of Empires III", "Age of Empires 3"),
        ("北京市朝阳区建国路餐厅", "北京市朝阳区建国路餐厅。"),
        ("ООО Ромашка Москва", "Ромашка ООО, Москва"),
    ],
)
def test_one_thing_in_two_spellings_is_one(one, other):
    assert partners([one, "Zebra crossing paint"], ["Garden hose", other]) == [2, None]
    assert groups([one, "Garden hose", other]) == [1, 2, 1]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Invoice Acme Ltd hosting January 2024", "Invoice Acme Ltd hosting February 2024"),
        ("Rechnung Acme März", "Acme Rechnung für Mai"),
        ("Invoice 1043 from Acme Ltd for hosting", "Invoice 1044 from Acme Ltd for hosting"),
        ("Invoice 9 from Acme Ltd", "Acme invoice 10"),
        ("Acme invoice 20241043", "Acme invoice 20241044"),
        ("Acme invoice 5501043 part 1", "Acme invoice 5501043 part 2"),
        ("Invoice 104 Acme", "Invoice 1043 Acme"),
        ("Acme hosting 01/02/2024", "Acme hosting 02/01/2024"),
        ("Acme hosting Q1 2024", "Acme hosting Q2 2024"),
        ("Sony WH-1000XM4 headphones", "Sony WF-1000XM4 headphones"),
        ("Apple iPhone 13 128GB", "Apple iPhone 13 256 GB"),
        ("John Smith", "Mary Smith"),
    ],
)
def test_two_things_in_nearly_one_spelling_are_two(one, other):
    assert partners([one], [other]) == [None]
    assert groups([one, other]) == [1, 2]


@pytest.mark.parametrize(
    ("column", "first", "again", "second"),
    [
        ("invoice_no", "INV-0042", "inv 42", "INV-0043"),
        ("invoice id", "1042", "1042", "1043"),
        ("number", "1042", "1042", "1043"),
        ("date", "2024-01-15", "15 Jan 2024", "2024-02-15"),
        ("month", "January", "Jan", "February"),
        ("amount", "$1,200.00", "1200", "1250"),
        ("amount", "120.50", "120.5", "-120.50"),
    ],
)
def test_a_column_of_numbers_or_dates_tells_invoices_apart(column, first, again, second):
    rows = table(f"id|vendor|{column}", f"1|Acme Ltd|{first}", f"2|Acme Ltd|{second}", f"3|ACME Ltd.|{again}")
    assert groups(rows) == [1, 2, 1]
    assert match(rows[:2]).facts["kept_apart_by"] == {column: 1}
    assert partners(rows[:2], rows[2:]) == [1, None]
    assert partners(rows[1:2], rows[2:]) == [None]


def test_a_spreadsheets_serial_number_is_its_date():
    ours = table("vendor|date", "Acme Ltd|45306", "Acme Ltd|45337")
    assert partners(ours, table("vendor|date", "Acme Ltd|2024-02-15")) == [None, 1]


def test_a_shared_phone_number_links_one_name_and_puts_two_in_doubt():
    header = "name|address|phone"
    ours = table(header, "Spago|1114 Horn Ave|310/652-4025", "Blue Door Grill|9 Pier Way|212/555-0100")
    theirs = table(header, "Spago Hollywood|8795 Sunset Blvd|310-652-4025", "Luigi|9 Pier Way|212-555-0100")
    moved, renamed = match(ours, theirs).answers
    assert (moved["clair_match"], renamed["clair_match"], renamed["clair_uncertain"]) == (1, None, True)


def test_a_vague_row_does_not_join_two_invoices():
    found = groups([f"Acme Ltd hosting invoice {month}" for month in ("January", "", "February")])
    assert found[0] != found[2]


def test_columns_are_paired_by_content_and_prices_and_stock_may_differ():
    ours = table(
        "sku|name|price|stock",
        "A1|Sony Turntable - PSLX350H|$149.00|3",
        "A2|Bose Acoustimass 5 Speaker System - AM53BK|$399.00|7",
        "A3|Panasonic Microwave - NNSD797S||1",
        "A4|Weber Grill Cover|$40.00|12",
    )
    theirs = table(
        "stock|cost|title|maker",
        "20|159.99|NN-SD797S 1.6 cu ft Microwave Oven|Panasonic",
        "31|129.5|PS-LX350H Belt-Drive Turntable|Sony",
        "2||Acoustimass 5 Series III Speaker System|Bose",
        "9|19.99|Wireless Mouse|Logitech",
    )
    assert partners(ours, theirs) == [2, 3, 1, None]
    assert match(ours, theirs).facts["compared_with"]["name"] == "title + maker"
    assert partners(ours, theirs, ["name", "title"]) == [2, 3, 1, None]


def test_two_columns_go_with_the_one_that_holds_both():
    ours = table("first|last|mail", "Ann|Lee|", "Bo|Chan|bo@x.org", "Ann|Dorr|")
    assert partners(ours, table("full name", "Bo Chan", "Lee, Ann", "Cy Dorr")) == [2, 1, None]


def test_orders_share_their_customer():
    orders = ["Acme Inc", "ACME Incorporated", "acme", "Bolt Industries", "Acme Inc", "Cog"]
    assert partners(orders, ["Bolt Industries Ltd", "Acme Inc."]) == [2, 2, 2, 1, 2, None]


def test_a_short_form_that_only_may_be_the_same_is_marked():
    answer = match(["Bolt Industries", "Bolt Ind."], ["Bolt Industries Ltd", "Acme Inc."]).answers[1]
    assert answer["clair_uncertain"]


def test_empty_rows_match_nothing():
    rows = table("name|city", "|", "Ann Lee|Oslo", "N/A|", "|", "Ann Lee|")
    assert (groups(rows), partners(rows)) == ([1, 2, 3, 4, 2], [None, 5, None, None, 2])


def test_tables_with_nothing_in_common_say_so():
    with pytest.raises(InputError, match="no column of `against` resembles"):
        match(table("name|town", "Ann Lee|Oslo"), table("x|y", "1.5|2", "7.25|9"))


def public(data, name):
    ours, theirs, pairs = (
        list(csv.DictReader((data / f"offload/matching/{name}_{part}.csv").read_text("utf-8").splitlines()))
        for part in ("a", "b", "pairs")
    )
    return ours, theirs, {(pair["a"], pair["b"]) for pair in pairs}


@pytest.mark.parametrize(("name", "least"), [("software", 0.68), ("restaurants", 0.95)])
def test_public_sets_are_matched_whatever_the_batches(data, monkeypatch, name, least):
    ours, theirs, truth = public(data, name)
    found = partners(ours, theirs)
    pairs = {(row["id"], theirs[other - 1]["id"]) for row, other in zip(ours, found, strict=True) if other}
    assert 2 * len(pairs & truth) / (len(pairs) + len(truth)) >= least
    monkeypatch.setattr(backend, "BATCH_PAIRS", 37)
    assert partners(ours, theirs) == found


CELLS = st.one_of(
    st.none(),
    st.integers(),
    st.floats(),
    st.text(max_size=12),
    st.text("ab 12-./,²٣", max_size=12),
    st.booleans(),
)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.lists(
        st.fixed_dictionaries(dict.fromkeys(["name", "price", "phone", "x"], CELLS)), min_size=1, max_size=6
    )
)
def test_any_rows_are_grouped_with_their_copies(rows):
    answers = match(rows + rows).answers
    for row, copy in zip(answers, answers[len(rows) :], strict=False):
        assert (row["clair_group"] == copy["clair_group"]) == bool(row["clair_match"])
        assert row["clair_score"] in (None, 1)
    assert [bool(found) for found in partners(rows * 2, rows * 2)] == [
        bool(a["clair_match"]) for a in answers
    ]


@given(st.text("abÉé 12-./,'", max_size=30))
def test_letter_case_does_not_change_a_cleaned_text(text):
    assert cleaned(text.upper()) == cleaned(text)


def test_a_short_form_is_its_word():
    rows = table("name|address", "Acme Ltd|12 High St", "ACME Limited|12 High Street", "Bolt Ltd|4 Mill Rd")
    assert groups(rows) == [1, 1, 3]


def test_another_size_colour_or_letter_is_another_thing():
    shirts = ("Basic T-shirt|red|M", "Basic T-shirt|red|L", "Basic T-shirt|blue|M", "Basic Tshirt|Red|M")
    assert groups(table("product|colour|size", *shirts)) == [1, 2, 3, 1]
    assert groups(["Vitamin C tablets", "Vitamin D tablets", "Rain jacket XL", "Rain jacket XXL"]) == [
        1,
        2,
        3,
        4,
    ]


def test_duplicates_that_differ_in_a_category_are_doubtful():
    rows = table(
        "name|town", "Northern Timber Supplies|York", "Northern Timber Supplies|Hull", "Dune Cafe|York"
    )
    assert [answer["clair_uncertain"] for answer in match(rows).answers] == [True, True, False]


def test_one_email_address_is_one_person_unless_many_rows_share_it():
    people = (
        "Robert Brown|rb@x.org",
        "Bob Brown|RB@x.org",
        "Ann Lee|ann@y.org",
        "Li Wei|li@q.cn",
        "Jo Ng|jo@q.cn",
    )
    assert groups(table("name|email", *people)) == [1, 1, 3, 4, 5]
    goods = (
        "Sony bravia television|s@x.org",
        "Sony compact camera|s@x.org",
        "Sony wireless headphones|s@x.org",
    )
    assert groups(table("name|email", *goods)) == [1, 2, 3]


def test_rows_with_nothing_but_a_town_are_no_duplicates():
    assert groups(table("name|city", "Bob Ray|York", "|York", "n/a|York", "Ann Lee|Hull")) == [1, 2, 3, 4]
