"""Reports as people lay them out: stacked tables, sections, pivot tables and stray quotation marks."""

import csv
import io

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clair.errors import InputError
from clair.offload.rows.cells import date_readings, read_numbers
from clair.offload.rows.delimited import read_delimited
from clair.offload.rows.source import Source


@pytest.fixture(params=["csv", "xlsx"])
def sheet(request, opened):
    """Open lines with `|` between them as a CSV file, and as a workbook with the same cells."""

    def save(text):
        lines = text.split("|")
        if request.param == "csv":
            return opened("\n".join(lines) + "\n")
        book, content = openpyxl.Workbook(), io.BytesIO()
        for row in csv.reader(lines):
            book.active.append([int(cell) if cell.isdigit() else cell or None for cell in row])
        book.save(content)
        return opened(content.getvalue(), "rows.xlsx")

    return save


def column(table, name):
    return [str(row[name] or "") for row in table.rows()]


def read(text):
    return read_delimited(Source.of_text("rows", text))


SALES = "region,month,sales|N,Jan,10|N,Feb,12|S,Jan,9|S,Feb,11"
FOUR = ["10", "12", "9", "11"]


@pytest.mark.parametrize(
    "below",
    [
        "||product,units,price|Pen,3,1|Ink,4,2",
        "|Total,,42|,,|Returns,,|Reason,Cases,|Broken,3,|Late,4,",
        "||product,units,price,colour|Pen,3,1,red|Ink,4,2,blue",
        "||Summary,,|Total revenue,42,|Orders,4,",
    ],
)
def test_what_stands_below_the_table_is_left_out_and_named(sheet, below):
    table = sheet(SALES + below)
    assert (table.columns, column(table, "sales")) == (("region", "month", "sales"), FOUR)
    assert [note for note in table.notes if "another table" in note or "summary" in note]


@pytest.mark.parametrize(
    "below", ["||rep,calls" + "|Ann,3" * 5, "||month,region,sales,returns|Mar,N,3,1|Mar,S,4,2"]
)
def test_a_second_table_that_may_be_meant_is_refused(sheet, below):
    with pytest.raises(InputError, match="line 7 starts another table"):
        sheet(SALES + below)


@pytest.mark.parametrize(
    "text",
    [
        "item,sales,price|Fruit,,|Apple,10,1|Pear,12,1|Greens,,|Kale,9,2|Leek,11,2",
        "who,sales,age|Leeds,,|Ann,10,1|Bo,12,1|,,|York,,|Cy,9,2|Di,11,2",
        "who,sales,age|LEEDS,,|Ann,10,1|Bo,12,1|YORK,,|Cy,9,2|Di,11,2",
        "who,sales,age|Leeds,,|Ann Lee,10,1|Bo Ek,12,1|York,,|Cy Fu,9,2|Di Ng,11,2",
        "id,note,sales|Week 1,,|1,a,10|2,b,12|Week 2,,|3,c,9|4,d,11",
        "who,sales|Leeds,|Ann,10|Bo,12|Total Leeds,22|York,|Cy,9|Di,11|Total York,20",
        "Leeds|who,sales|Ann,10|Bo,12||York|who,sales|Cy,9|Di,11",
        "Row Labels,sales|North,22|Pen,10|Ink,12|South,20|Pen,9|Ink,11|Grand Total,42",
    ],
)
def test_headings_are_a_column_and_no_rows(sheet, text):
    table = sheet(text)
    assert column(table, "sales") == FOUR
    first, second, third, fourth = column(table, "section")
    assert "" != first == second != third == fourth


@pytest.mark.parametrize(
    "text",
    [
        "name,age,city|Ann,,|Bob,31,York|Cy,22,Bath|Di,,|Ed,40,Hull|Flo,33,Leeds",
        "review,label|Great value,|It broke on the first day,neg|Would buy,pos|Meh,|Never,neg|Nice,pos",
        "name,mon,tue|Ann,7,8|Cy,6,8||Bob,absent,sick|Di,7,7|Ed,5,5",
        "name,age,city|Ann,30,York|Cy,22,Bath||Bob,,|Di,40,Hull|Ed,33,Leeds",
        "name,from,to|Ann,2001,2004|Cy,2010,2015||Bob,2019,2020|Di,2003,2007|Ed,2011,2012",
        "id,note,stars|1,a,3|2,,|3,b,4||4,,|5,c,1",
        "team,name,goals|Reds,Ann,1|,Bo,2|Blues,Cy,3|,Di,1",
    ],
)
def test_rows_with_gaps_stay_as_they_are(sheet, text):
    header, *rows = (line.split(",") for line in text.split("|") if line)
    table = sheet(text)
    assert list(table.columns) == header
    assert column(table, header[0]) == [row[0] for row in rows]


@pytest.mark.parametrize(
    "text",
    [
        "city,sales,cost|Leeds,10,1|York,12,2|North Total,22,3|Bath,9,3|Hull,11,4|South Total,20,7",
        "city,sales,cost|All cities,42,10|Leeds,10,1|York,12,2|Bath,9,3|Hull,11,4",
        "item,qty,price,sales|A,1,10,10|B,1,12,12|C,1,9,9|D,1,11,11|,,Subtotal,42|,,VAT 20%,8|,,Total,50",
        "Year,(All)|,|Row Labels,sales|A,10|B,12|C,9|D,11|Grand Total,42",
    ],
)
def test_a_reports_sums_and_filters_are_no_rows(sheet, text):
    assert column(sheet(text), "sales") == FOUR


def test_a_heading_shows_itself_by_its_width(opened):
    lines = ["who,sales,age", "Leeds", "Ann,10,1", "Bo,12,1", "York", "Cy,9,2", "Di,11,2"]
    book, content = openpyxl.Workbook(), io.BytesIO()
    for line in lines:
        book.active.append(line.split(","))
    for cells in ("A2:C2", "A5:C5"):
        book.active.merge_cells(cells)
    book.save(content)
    for table in (opened("\n".join(lines)), opened(content.getvalue(), "rows.xlsx")):
        assert column(table, "section") == ["Leeds", "Leeds", "York", "York"]


def test_a_pivot_tables_label_is_in_each_row_of_its_group(sheet):
    table = sheet(
        "Region,Item,sales|N,Pen,10|,Ink,12|N Total,,22|S,Pen,9|,Ink,11|S Total,,20|Grand Total,,42"
    )
    assert (column(table, "Region"), column(table, "sales")) == (list("NNSS"), FOUR)


def test_a_pivot_table_with_three_levels_in_one_column_is_refused(sheet):
    with pytest.raises(InputError, match="3 levels"):
        sheet("Row Labels,Sum|N,22|Jan,22|Pen,10|Ink,12|S,9|Jan,9|Pen,9|Grand Total,31")


@pytest.mark.parametrize("header", ["Segment,2024,2023,2022", "Segment,1940,1945,1950", ",16,17,19"])
def test_years_and_classes_name_columns(sheet, header):
    assert len(sheet(header + "|Peru,22,44,59|Chad,10,15,29|Togo,3,5,9").sample) == 3


def test_a_row_with_a_usual_name_in_it_is_no_header():
    assert read(",region,age,vote\n1,N,65,Y\n2,N,29,N\n3,S,38,Y\n").columns[1:] == ("region", "age", "vote")


def test_a_text_with_bare_commas_is_no_header():
    table = read("review,stars\nWell, it works, I guess,3\nBad,1\nGood, really,5\n")
    assert column(table, "review") == ["Well, it works, I guess", "Bad", "Good, really"]


REVIEWS = ["The room smelled damp.", "Great breakfast and a fine view", "Nobody fixed the shower"]


@pytest.mark.parametrize(
    ("first", "line"),
    [
        ("Fast Shipping", "{text}"),
        ("Worthwhile.", "{text}"),
        ("Why did I buy this?", "{text}"),
        ("Highly recommended.", "Guest {text[4]},{text}"),
        ("Price", "{text},{n}"),
    ],
)
def test_a_first_review_that_looks_like_a_heading_is_a_row(sheet, first, line):
    lines = [line.format(n=n, text=text) for n, text in enumerate([first, *REVIEWS], 1)]
    assert len(sheet("|".join(lines)).sample) == 4


def test_a_question_above_questions_is_a_row(sheet):
    assert len(sheet("Where is the card?|Can it be frozen?|The app is down|Is there a fee?").sample) == 4


STRAYS = ["Works well", '"Best in class, they said', "Lovely, really", 'I needed 16"', "Great value"]


@pytest.mark.parametrize("separator", ",;")
@pytest.mark.parametrize("columns", ["name review", "review label", "name review label", "review"])
@pytest.mark.parametrize("lead", [0, 300])
def test_stray_quotation_marks_join_no_rows_of_words(separator, columns, lead):
    reviews = ["Fine"] * lead + STRAYS
    rows = [[{"name": "Ann", "label": "pos"}.get(name, text) for name in columns.split()] for text in reviews]
    text = "\n".join(separator.join(row) for row in [columns.split(), *rows])
    assert column(read(text), "review") == reviews


def test_one_column_of_texts_with_several_lines_stays_whole():
    assert column(read("review\n" + '"\nFine\nBad"\n' * 600), "review") == ["\nFine\nBad"] * 600


def test_a_last_row_with_gaps_is_no_title_of_the_next_export():
    assert (
        column(read("name,age,city\nAnn,3,York\nCy,4,Hull\nBob,,\n" * 2), "name") == ["Ann", "Cy", "Bob"] * 2
    )


def test_one_column_that_could_be_one_text_or_many_says_so():
    assert "lines 3 to 4" in read('review\nGood\n"Fine\nBad"\nMeh\n').notes[0]
    with pytest.raises(InputError, match="enclose lines 3 to 14"):
        read('review\nGood\n"Fine\n' + "Nice\n" * 10 + 'Bad"\nMeh\n')


SENTENCES = st.sampled_from(["Hello", "Well, fine", "It cost 1,200", "Yes, yes, yes", 'A 5" disk', "", "Bo"])


@given(st.lists(st.lists(SENTENCES, min_size=1, max_size=5).map("\n".join), max_size=5), st.booleans())
def test_texts_of_several_lines_stay_whole(texts, text_first):
    rows = [("name", "review"), ("Ann", "Good"), *(("Bob", text) for text in texts), ("Cy", "Bad")]
    saved = io.StringIO()
    csv.writer(saved, lineterminator="\n").writerows(row[::-1] if text_first else row for row in rows)
    assert column(read(saved.getvalue()), "review") == [text for _, text in rows[1:]]


@pytest.mark.parametrize(
    "text",
    [
        "region,city,sales|N,Leeds,10|N Total,,10|S,Bath,12|S,Hull,9|S Total,,22|W,Ayr,11|W Total,,11",
        "region,city,sales|N,Leeds,10|N,York,12|N Average,,11|S,Bath,9|S,Hull,11|S Average,,10",
        "region,city,sales|N,Leeds,10|N,York,12|,,22|S,Bath,9|S,Hull,11|,,20|,,42",
        "campaign,reach,sales|,35,42|A,9,10|B,9,12|C,9,9|D,9,11",
        "video,title,sales|Total,,44|a,Rice,10|b,Bread,12|c,Soup,9|d,Tea,11",
        "ad,sales,rate|A,10,1%|B,12,2%|C,9,1%|D,11,3%|Total: Search,42,2%|Total: Account,50,2%",
        "item,qty,sales|A,1,10|B,1,12|C,1,9|D,1,11" + "|,,0" * 9 + "|Total,,42",
        ",sales|Income,|Fees,10|Rent,12|Total Income,22|Costs,|Tax,9|Pay,11|Total Costs,20|Net Income,2",
        "owner,firm,sales|A,x,10|B,y,12|C,z,9|D,w,11||Open deals|Confidential - do not pass it on|Acme",
        "Ledger,,Page 1||day,to,sales|Mo,a,10|Tu,b,12||Ledger,,Page 2|day,to,sales|We,c,9|Th,d,11",
    ],
)
def test_an_export_gives_its_rows_alone(sheet, text):
    assert column(sheet(text), "sales") == FOUR


def test_a_surveys_second_header_may_repeat_in_its_answers(sheet):
    table = sheet(
        "Id,Which?,,Why?|,Email,Chat,Open-Ended Response|1,Email,,Quick|2,,Chat,|3,Email,Chat,Habit"
    )
    assert (table.columns[1:3], len(table.sample)) == (("Email", "Chat"), 3)


def test_a_blank_cell_is_not_joined_to_the_one_before():
    assert column(read("id,type,sales\n1,card,10,\n2,cash, ,\n"), "type") == ["card", "cash"]


@pytest.mark.parametrize(
    "text",
    [
        "Found two:\n\n| id | title |\n|---|:--|\n| 1 | App crashes |\n| 2 | a \\| b |\n",
        " id |    title\n----+-------------\n  1 | App crashes\n  2 | a \\| b\n(2 rows)\n",
        "+--+--+\n| id | title |\n+--+--+\n| 1 | App crashes |\n| 2 | a \\| b |\n+--+--+\n2 rows in set\n",
        "[{'id': 1, 'title': 'App crashes'},\n {'id': 2, 'title': 'a | b'}]",
    ],
)
def test_a_table_that_a_tool_printed_gives_its_cells(engine, text):
    table = engine.tables.open(text)
    assert (table.columns, column(table, "title")) == (("id", "title"), ["App crashes", "a | b"])


def test_python_records_that_hold_objects_are_not_one_row_of_text(engine):
    with pytest.raises(InputError, match="holds objects such as dates"):
        engine.tables.open("[{'id': 1, 'day': datetime.date(2024, 1, 2)},\n {'id': 2, 'day': None}]")


def test_the_accounting_format_gives_numbers():
    assert read_numbers("sum", [" $1,200.00 ", " $(50.00)", " $-   ", " $  7.50 "]) == [1200, -50, 0, 7.5]


def test_a_date_may_start_with_its_weekday():
    assert f"{date_readings('Tuesday, January 16, 2024')[0]:%F}" == "2024-01-16"


@pytest.mark.parametrize(
    "text",
    [
        "company,product,qty|Shell,Tea,1|BP,Mug,2|Total,Pot,3|Ford,Pot,1",
        "id,company|1,Shell|2,BP|3,Total|4,Ford",
        "code,amount,product|A-100,,|A-101,665.95,Tea||A-102,,|A-103,262.03,Pan",
    ],
)
def test_a_row_that_looks_like_totals_or_a_heading_by_chance_stays(sheet, text):
    assert len(list(sheet(text).rows())) == 4
