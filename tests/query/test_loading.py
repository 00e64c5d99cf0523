"""Each way of loading a file gives what the readers give, cell by cell."""

import csv
import io
import json
from datetime import datetime, timedelta

import duckdb
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from clair.engine.queries.sources import source_of
from clair.errors import InputError
from clair.offload.rows.column_types import column_types, counted_types
from clair.offload.rows.data import Tables
from clair.offload.rows.formats import read_path
from clair.query import columns, csv_file
from clair.query.cells import RowBuffer
from clair.query.load import load_file, load_rows
from clair.query.spellings import cell_of
from clair.roots import Roots

GAPS = st.sampled_from(["", "NA", "n/a", "-", "null", " ", "NaN", "#N/A", "\xa0"])
DAYS = st.dates(datetime(1899, 12, 1).date(), datetime(2101, 1, 1).date())
MOMENTS = st.datetimes(datetime(1999, 1, 1), datetime(2030, 1, 1))
AMOUNTS = st.builds(
    lambda number, places: f"{number / 1000:.{places}f}", st.integers(-(10**7), 10**7), st.integers(1, 5)
)
CELLS = [
    st.integers(-1200, 1200).map(str),
    st.integers(0, 10**17).map(str),
    st.integers(0, 2000).map("{:04}".format),
    AMOUNTS,
    AMOUNTS.map(lambda text: text.replace(".", ",")),
    st.floats(allow_nan=False).map(repr),
    st.sampled_from(
        ["1.234", "1,234", "950", "1.234,5", "1,234.5", "$5", "5 €", "12%", "(7.25)", "1e-05", "-0"]
    ),
    DAYS.map(str),
    DAYS.map("{:%d/%m/%Y}".format),
    DAYS.map("{:%m/%d/%Y}".format),
    st.sampled_from(["01/02/2024", "2024-02-29", "2023-02-29", "1900-02-29", "2024-04-31", "3 Jan 2024"]),
    st.builds(
        lambda moment, separator, unit, zone: moment.isoformat(separator, unit) + zone,
        MOMENTS,
        st.sampled_from(" T"),
        st.sampled_from(["minutes", "seconds", "microseconds"]),
        st.sampled_from(["", "", "Z", "+00:00", "-08:00"]),
    ),
    st.sampled_from(["true", "False", "TRUE"]),
    st.sampled_from(["1:02:03", "100:00:00.5"]),
    st.sampled_from(["EU", "NA", "None", "Total", "Average", "late, again", 'a "b"', "é", "C:\\x", " x "]),
    st.text('a1,;"\n\r\\ \t', max_size=8),
]


TITLES = [[], [], [], [["Sales report"], []], [[], ["Sales, all"], ["", ""]], [["Sales\nreport"], []]]


@st.composite
def column(draw, length):
    usual = draw(st.sampled_from(CELLS))
    cells = draw(st.lists(usual, min_size=length, max_size=length))
    for _ in range(draw(st.sampled_from([0, 0, 1, 2]))):
        cells[draw(st.integers(0, length - 1))] = draw(st.one_of(GAPS, st.one_of(CELLS)))
    return cells


@st.composite
def files(draw):
    """A table as a program saves it. Its first rows are repeated, so that the others lie past the sample."""
    length, width = draw(st.integers(2, 7)), draw(st.integers(1, 3))
    rows = list(zip(*(draw(column(length)) for _ in range(width)), strict=True))
    if draw(st.booleans()):
        rows = rows[:2] * 130 + rows[2:]
    text = io.StringIO(newline="")
    writer = csv.writer(
        text,
        delimiter=draw(st.sampled_from(",,;\t")),
        lineterminator=(end := draw(st.sampled_from(["\n", "\r\n"]))),
        quoting=draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_MINIMAL, csv.QUOTE_ALL])),
    )
    rare = st.sampled_from([False] * 7 + [True])
    writer.writerows(draw(st.sampled_from(TITLES)))
    writer.writerows([["id", "amount", "date"][:width]] * (not draw(rare)) + [[]] * draw(rare))
    writer.writerows(rows)
    writer.writerows([[""] * width, []] * draw(rare) + [["Total", "5", "7"][:width]] * draw(rare))
    return "\ufeff" * draw(rare) + text.getvalue().removesuffix(end * draw(rare))


def opened(path):
    roots = Roots.of([path.parent])
    return source_of(path, roots, None, Tables(None, lambda: roots)).open()


def values(table):
    """Return a loaded table's columns, as Python values."""
    with duckdb.connect() as db:
        relation = db.from_arrow(table.arrow(" ".join(table.on_request)))
        return dict(zip(relation.columns, map(list, zip(*relation.fetchall(), strict=True)), strict=True))


def by_the_readers(rows):
    """Return the same from the readers alone, with nothing counted, sampled or cast."""
    cells = [{name: cell_of(c) if isinstance(c, str) else c for name, c in row.items()} for row in rows]
    expected = {}
    for name, type in column_types(cells).items():
        if type.kind == "text" or type.strays:
            texts = [row.get(name) for row in rows]
            expected[name] = [
                (t if t is None or isinstance(t, str) else json.dumps(t)) or None for t in texts
            ]
        else:
            read = [type.read(row.get(name)) for row in cells]
            expected[name] = [value and value.date() for value in read] if type.kind == "date" else read
    return expected


def from_rows(rows):
    buffer = RowBuffer()
    buffer.add(rows)
    return load_rows(buffer, (), {}, counted_types)


def same(table, expected):
    found = values(table)
    assert list(table.columns) == list(expected)
    for name, cells in expected.items():
        assert found[name] == cells
        assert [isinstance(c, bool | str) for c in found[name]] == [isinstance(c, bool | str) for c in cells]


@settings(max_examples=30, suppress_health_check=list(HealthCheck))
@given(files())
def test_a_csv_file_gives_the_readers_own_values_by_every_way(tmp_path, text):
    path = tmp_path / "t.csv"
    path.write_bytes(text.encode())
    try:
        rows = list(read_path(path, lambda _: True).rows())
    except InputError:
        return
    expected = by_the_readers(rows)
    same(from_rows(rows), expected)
    file = opened(path).file
    if table := file and load_file(file, counted_types):
        same(table, expected)


@given(
    st.lists(
        st.one_of(st.integers(-5, 999), st.sampled_from([1.234, 0.5, 1e20]), *CELLS[:5], GAPS), min_size=1
    )
)
def test_a_workbooks_numbers_are_not_mistaken_for_spellings(cells):
    rows = [{"amount": cell} for cell in [*cells, "n/a"]]
    same(from_rows(rows), by_the_readers(rows))


def way_of(path, monkeypatch):
    """Load a file, and say how much of the work DuckDB could do alone."""
    counted = []
    monkeypatch.setattr(
        columns, "_groups", lambda *given, real=columns._groups: counted.append(1) or real(*given)
    )
    contents = opened(path)
    table = contents.file and contents.file_holds_only_rows() and load_file(contents.file, counted_types)
    way = "readers" if not table else "counted" if counted else "direct"
    return way, values(table or from_rows(list(contents.rows())))


CLEAN = "id,cell\n" + "1,{usual}\n" * 300 + "2,{last}\n"
JANUARY_2 = datetime(2024, 1, 2).date()


@pytest.mark.parametrize(
    ("usual", "last", "way", "first_value", "last_value"),
    [
        ("12", "7", "direct", 12, 7),
        ("12", "NA", "direct", 12, None),
        ("12", "007", "counted", "12", "007"),
        ("12", "7.5", "counted", 12.0, 7.5),
        ("12", "1234567890123456789", "counted", "12", "1234567890123456789"),
        ("EU", "NA", "direct", "EU", "NA"),
        ("01234", "98765", "direct", "01234", "98765"),
        ('"1,5"', '"1,234"', "direct", 1.5, 1.234),
        ('"1,5"', "1.234", "counted", 1.5, 1234.0),
        ("1.5", "1e-05", "direct", 1.5, 1e-05),
        ("true", "", "direct", True, None),
        ("", "5", "counted", None, 5),
        ("2024-01-02", "2024-02-29", "direct", JANUARY_2, datetime(2024, 2, 29).date()),
        ("2024-01-02", "2023-02-29", "counted", "2024-01-02", "2023-02-29"),
        ("01/02/2024", "03/04/2024", "counted", "01/02/2024", "03/04/2024"),
        ("01/02/2024", "01/31/2024", "counted", JANUARY_2, datetime(2024, 1, 31).date()),
        ("1:30:00", "0:00:01", "counted", timedelta(minutes=90), timedelta(seconds=1)),
        ("word", '"two\nlines"\n3,end', "direct", "word", "end"),
        ("word", '"stray\n3,marks"\n4,end', "readers", "word", "end"),
        ("word", '5" disk', "readers", "word", '5" disk'),
        ("12", "7\nTotal,3607", "readers", 12, 7),
        ("12", "7\n , ", "counted", 12, 7),
    ],
)
def test_the_last_row_decides_as_much_as_the_first(
    tmp_path, monkeypatch, usual, last, way, first_value, last_value
):
    path = tmp_path / "t.csv"
    path.write_text(CLEAN.format(usual=usual, last=last), newline="")
    taken, found = way_of(path, monkeypatch)
    assert (taken, found["cell"][0], found["cell"][-1]) == (way, first_value, last_value)


def test_a_title_is_skipped(tmp_path, monkeypatch):
    path = tmp_path / "t.csv"
    path.write_text("Sales report,\n\nid,amount\n1,2\n3,4\n")
    assert way_of(path, monkeypatch) == ("direct", {"id": [1, 3], "amount": [2, 4]})


def test_a_header_that_is_repeated_far_below_a_title_is_no_row(tmp_path, monkeypatch):
    path = tmp_path / "t.csv"
    path.write_text("Sales report,\n\n" + ("id,amount\n" + "1,2\n" * 300) * 2)
    assert way_of(path, monkeypatch) == ("readers", {"id": [1] * 600, "amount": [2] * 600})


def test_a_typed_column_settles_the_spelling_of_another(tmp_path, monkeypatch):
    path = tmp_path / "t.csv"
    path.write_text("price;sold\n1,5;1.234\n2,25;950\n")
    assert way_of(path, monkeypatch) == ("counted", {"price": [1.5, 2.25], "sold": [1234, 950]})


def test_a_name_that_looks_like_a_glob_reads_only_its_own_file(tmp_path, monkeypatch):
    folder = tmp_path / "year=2024"
    folder.mkdir()
    path = folder / "a[1]'.csv"
    (folder / "a1'.csv").write_text("id,amount\n9,9\n")
    path.write_text("id,amount\n1,2\n")
    assert way_of(path, monkeypatch) == ("direct", {"id": [1], "amount": [2]})


def test_a_file_that_is_not_regular_is_not_given_to_duckdb(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text(CLEAN.format(usual="a", last="b,c") + "3,d\n" * 10)
    assert not csv_file.is_regular(opened(path).file)


@pytest.mark.parametrize(
    ("middle", "way", "rows"),
    [
        ("\nroom,floor,beds\n", "readers", 300),
        ("Second week,,\n", "readers", 302),
        ('2,"Big,x\n3,a 5",y\n', "readers", 304),
        ('2,"one\n\nSecond week,,\nthree",x\n', "direct", 303),
        ("2,,\n", "direct", 303),
        ("\n2,a,b\n\n,,\n3,a,b\n", "direct", 304),
        ("\n2,a,b\n3,a,b\n\nroom,floor,beds\n", "readers", 302),
        ("\n2,a,b\nSecond week,,\n", "readers", 303),
        ("2,,0\n", "direct", 303),
    ],
)
def test_a_line_far_down_that_is_no_row_leaves_the_file_to_the_readers(
    tmp_path, monkeypatch, middle, way, rows
):
    path = tmp_path / "t.csv"
    path.write_text("id,text,tag\n" + "1,a,b\n" * 300 + middle + "7,1,2\n" * 2, newline="")
    taken, found = way_of(path, monkeypatch)
    assert (taken, len(found["id"])) == (way, rows)


def test_a_wide_file_is_read_directly(tmp_path, monkeypatch):
    path = tmp_path / "t.csv"
    path.write_text(",".join(f"q{n}" for n in range(800)) + "\n" + (",".join("7" * 800) + "\n") * 3)
    assert way_of(path, monkeypatch)[0] == "direct"


@pytest.mark.parametrize(("price", "types"), [("3", {"sold": "VARCHAR"}), ("3,5", {}), ("3.5", {})])
def test_points_that_nothing_settles_stay_text_among_semicolons(tmp_path, price, types):
    path = tmp_path / "t.csv"
    path.write_text(f"price;sold\n{price};1.200\n2;12.500\n")
    contents = opened(path)
    assert (contents.types, contents.column_notes.keys()) == (types, types.keys())
