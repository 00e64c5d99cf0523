import csv
import io

import openpyxl
import pytest

from clair.offload.rows.cells import gaps

DATA = "".join(f"G{n},{3 + n % 2},4,Stay number {n} was fine overall.\n" for n in range(6))
NAMES = ("Guest", "Room", "Food", "Comment")


@pytest.fixture(params=["csv", "xlsx"])
def sheet(request, opened):
    """Open comma-separated text as it is, and as a workbook with the same cells."""

    def save(text):
        if request.param == "csv":
            return opened(text)
        book, content = openpyxl.Workbook(), io.BytesIO()
        for row in csv.reader(io.StringIO(text)):
            book.active.append([int(cell) if cell.isdigit() else cell or None for cell in row])
        book.save(content)
        return opened(content.getvalue(), "rows.xlsx")

    return save


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("Guest,Scores,,Comment\n,Room,Food,\n", NAMES),
        ("Guest,Scores,Scores,Comment\n,Room,Food,\n", NAMES),
        ("Guest,Scores,Scores,Comment\nGuest,Room,Food,Comment\n", NAMES),
        (",Scores,,\nGuest,Room,Food,Comment\n", NAMES),
        ("Survey of March,,,\n\nGuest,Scores,,Comment\n,Room,Food,\n", NAMES),
        ("Survey of March,,,\nGuest,Scores,,Comment\n,Room,Food,\n,(1-5),(1-5),\n", NAMES),
        ("Guest,Hotel,,Comment\n,Scores,,\n,Room,Food,\n", NAMES),
        (",Scores,Scores,Comment\n,Room,Food,\nGuest,,,\n", NAMES),
        ("Guest,Jan,Feb,Comment\n,kg,kg,\n", ("Guest", "Jan", "Feb", "Comment")),
        (",Jan,Feb,\nGuest,Score,Score,Comment\n", ("Guest", "Jan Score", "Feb Score", "Comment")),
        ("Guest,Score,,Comment\n,2024,2025,\n", ("Guest", "Score 2024", "Score 2025", "Comment")),
        (
            "Guest,How was it?,,Anything else?\n,Room,Food,Open-Ended Response\n",
            ("Guest", "Room", "Food", "Anything else? Open-Ended Response"),
        ),
        (
            "GuestId,Q1,Q2,Q3\nGuest ID,How was the room?,Rate the food,Anything else?\n"
            + ",".join(f'"{{""ImportId"":""QID{n}""}}"' for n in range(4))
            + "\n",
            ("GuestId", "Q1", "Q2", "Q3"),
        ),
        ("Guest,Room,Food,Comment\n-,,,\n", NAMES),
        ("Guest,Room,Food,Comment\n---,---,---,---\n", NAMES),
        ("Guest,Room,Food,Comment\n-,stars,stars,(free text)\n", NAMES),
    ],
)
def test_a_header_of_several_rows_names_every_column_and_is_no_data(sheet, header, names):
    table = sheet(header + DATA)
    assert table.columns == names
    assert [row[names[0]] for row in table.rows()] == [f"G{n}" for n in range(6)]


def test_a_header_of_two_rows_is_found_above_words_only(sheet):
    table = sheet("Team,Person,,Comment\n,First,Last,\nA,Ann,Lee,All went well\nB,Bo,Ek,It was too slow\n")
    assert (table.columns, len(table.sample)) == (("Team", "First", "Last", "Comment"), 2)


def test_repeated_subheadings_get_their_heading(sheet):
    table = sheet("Guest,Jan,,Feb,\n,Room,Food,Room,Food\nA,1,2,3,4\nB,2,3,4,5\n")
    assert table.columns == ("Guest", "Jan Room", "Jan Food", "Feb Room", "Feb Food")


@pytest.mark.parametrize(
    "content",
    [
        "Name,,Comment\nAnn,Lee,Lovely\nBo,Ek,Too slow\nCy,Fu,Fine\n",
        "Team,Name,,Comment\nA,Ann,Lee,\nB,Bo,Ek,Too slow\nC,Cy,Fu,Fine\n",
        "name,monday,tuesday\nAnn,absent,sick\nBo,7,8\nCy,6,8\n",
        "review,stars\nGood,4\nBad,1\nAverage,3\n",
    ],
)
def test_an_unusual_first_or_last_row_is_still_data(sheet, content):
    assert len(sheet(content).sample) == 3


def test_dates_above_figures_are_names(sheet):
    table = sheet("land,2024-01-31,2024-02-29\nPeru,1,2\nChad,3,4\n")
    assert table.columns == ("land", "2024-01-31", "2024-02-29")


def test_a_header_that_could_be_data_is_noted(sheet):
    assert "taken for the header" in sheet("Anna,Shipping\nBob,It broke after a day\n").notes[0]


REVIEWS = ["The room smelled damp.", "Great breakfast and a fine view", "Nobody fixed the shower"]


@pytest.mark.parametrize(
    "first",
    ["Great product", "Terrible", "Arrived on time", "Love it :)", "Not worth the price", "No comment"],
)
def test_reviews_without_a_header_are_all_read(sheet, first):
    assert [row["column_1"] for row in sheet("\n".join([first, *REVIEWS])).rows()] == [first, *REVIEWS]


@pytest.mark.parametrize("line", ["R-00{n},{text}", "{text},guest{n}@example.com"])
def test_codes_of_one_shape_show_that_there_is_no_header(sheet, line):
    lines = [line.format(n=n, text=text) for n, text in enumerate(["Quick delivery", *REVIEWS])]
    assert len(sheet("\n".join(lines)).sample) == 4


@pytest.mark.parametrize(
    "name", ["Kundenmeinung", "Guest remarks", "Reason for leaving", "Q1", "Was it good?"]
)
def test_an_unusual_name_above_reviews_is_a_header(sheet, name):
    assert sheet("\n".join([name, *REVIEWS])).columns == (name,)


@pytest.mark.parametrize(
    "end",
    ["Total,,,\n", "Total,=SUM(B2:B7),,\n", "Total,21,24,\nAverage,3.5,4,\n", "\nTotal (6 guests),21,24,-\n"],
)
def test_the_totals_at_the_end_are_no_rows(sheet, end):
    assert len(sheet(",".join(NAMES) + "\n" + DATA + end).sample) == 6


@pytest.mark.parametrize(
    ("others", "is_gap"),
    [
        (["EMEA", "APAC", ""], False),
        (["EMEA", "APAC"], False),
        (["DE", "ZA", "US"], False),
        (["Europe", "Middle East", None], False),
        (["spam", "ham"], True),
        (["YES", "NO"], True),
        (["1", "0", ""], True),
        (["It broke on the first day", ""], True),
    ],
)
def test_the_column_decides_whether_na_is_a_gap(others, is_gap):
    assert gaps(["NA", "n/a", *others], target=True) == [is_gap, True, *(not cell for cell in others)]
