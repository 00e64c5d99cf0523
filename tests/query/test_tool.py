"""`clair.query` and `clair query`, with real files, jobs and a real MCP client."""

import json
import os
from contextvars import ContextVar
from datetime import date

import duckdb
import openpyxl
import psutil
import pytest
from support.serving import connect, first_line, text_of

from clair.engine.engine import Engine
from clair.engine.queries import queries
from clair.errors import AccessError, InputError, NotFoundError
from clair.offload.jobs.state import JobState
from clair.shrink.output import shrink_output

SALES = """Sales report;;

Day;Region;Amount
31.01.2024;NA;1.234,50
01.02.2024;EU;0,50
02.02.2024;EU;n/a
Total;;1.235,00
"""


@pytest.fixture
def root(tmp_path):
    folder = tmp_path / "root"
    folder.mkdir()
    (folder / "sales.csv").write_text(SALES)
    return folder


@pytest.fixture
def manifest(tmp_path):
    path = tmp_path / "manifest.yaml"
    path.write_text("routing: {mode: keyword}\n")
    return path


@pytest.fixture
def engine(manifest, root):
    with Engine(manifest, [root], "stdio") as engine:
        yield engine


def rows(engine, sql, **tables):
    return [json.loads(line) for line in engine.queries.run(sql, tables).body.splitlines()]


def workbook(path):
    book = openpyxl.Workbook()
    book.active.title = "Orders"
    for row in [("id", "customer", "day", "paid"), *((n, n % 2, date(2024, 1, n), 1.5) for n in range(1, 5))]:
        book.active.append(row)
    people = book.create_sheet("People #1")
    for row in [("id", "name"), (0, "Ann"), (1, "Bo")]:
        people.append(row)
    book.save(path)


def test_a_file_comes_through_the_readers_with_useful_types(engine):
    sql = "SELECT region, min(day), sum(amount) FROM t GROUP BY 1 ORDER BY 1"
    assert rows(engine, sql, t="sales.csv") == [["EU", "2024-02-01", 0.5], ["NA", "2024-01-31", 1234.5]]
    assert [row[1] for row in rows(engine, "DESCRIBE t", t="sales.csv")] == ["DATE", "VARCHAR", "DOUBLE"]
    summary = engine.queries.run("SUMMARIZE t", {"t": "sales.csv"}).data
    assert summary["rows"] == 3
    assert "t: skipped line 7, which gives totals" in summary["notes"]


@pytest.mark.parametrize(
    ("cells", "value", "note"),
    [
        (
            "01/02/2024 03/04/2024",
            "01/02/2024",
            "t.x is text, because its dates could have the day or the month first",
        ),
        ("12% 50%", 0.12, "t.x holds fractions: 12% is 0.12"),
        ("2024-01-31T23:00:00-08:00 2024-01-31T10:00:00Z", "2024-02-01 07:00:00", "t.x is in UTC"),
        ("$5 €5", "$5", "t.x is text, because it mixes currencies or percentages"),
        ("2024-01 2024-02", "2024-01", None),
    ],
)
def test_a_reading_that_could_surprise_is_noted_where_the_query_touches_it(engine, cells, value, note):
    table = {"t": [{"x": cell, "y": 1} for cell in cells.split()]}
    reply = engine.queries.run("SELECT x FROM t LIMIT 1", table)
    assert (json.loads(reply.body), reply.data.get("notes")) == ([value], note and [note])
    assert "notes" not in engine.queries.run("SELECT y FROM t", table).data


@pytest.mark.parametrize("ending", ["Total,1000\n", "\nroom,beds\nBlue,2\nRed,3\n"])
def test_lines_far_down_that_are_no_rows_are_not_summed(engine, root, ending):
    (root / "t.csv").write_text("name,amount\n" + "Ann,2\n" * 500 + ending)
    assert rows(engine, "SELECT count(*), sum(amount) FROM t", t="t.csv") == [[500, 1000]]


def test_two_sheets_of_a_workbook_are_joined(engine, root):
    workbook(root / "shop.xlsx")
    assert "#SHEET after the path" in engine.queries.run("FROM t", {"t": "shop.xlsx"}).data["notes"][0]
    sql = "SELECT name, sum(paid), max(day) FROM o JOIN p ON customer = p.id GROUP BY 1 ORDER BY 1"
    found = rows(engine, sql, o="shop.xlsx", p="shop.xlsx#People #1")
    assert found == [["Ann", 3.0, "2024-01-04"], ["Bo", 3.0, "2024-01-03"]]


def test_parquet_keeps_its_own_types(engine, root):
    with duckdb.connect() as db:
        db.sql("SELECT '12' AS code, 1.25::DECIMAL(9, 2) AS price").write_parquet(str(root / "t.parquet"))
    assert [row[1] for row in rows(engine, "DESCRIBE t", t="t.parquet")] == ["VARCHAR", "DECIMAL(9,2)"]


def test_a_changed_file_is_read_again_and_a_closed_one_no_more(engine, root):
    path = root / "t.csv"
    path.write_text("id,amount\n1,5\n")
    assert rows(engine, "SELECT amount FROM t", t="t.csv") == [[5]]
    before = path.stat()
    path.write_text("id,amount\n1,6\n")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert rows(engine, "SELECT amount FROM t", t="t.csv") == [[6]]
    (root / ".kilocodeignore").write_text("t.csv\n")
    with pytest.raises(AccessError):
        rows(engine, "FROM t", t="t.csv")


def test_only_what_the_read_rule_allows_is_a_table_or_listed(engine, root, tmp_path):
    (tmp_path / "outside.csv").write_text("id,secret\n1,x\n")
    (root / "link.csv").symlink_to(tmp_path / "outside.csv")
    (root / ".env").write_text("KEY=1\n")
    (root / ".kilocodeignore").write_text("private.csv\n")
    (root / "private.csv").write_text("id,secret\n1,x\n")
    for name in ("../outside.csv", "link.csv", ".env", "private.csv", "private.csv#x"):
        with pytest.raises(AccessError):
            rows(engine, "FROM t", t=name)
    with pytest.raises(NotFoundError, match=r"Did you mean sales\.csv"):
        rows(engine, "FROM t", t="sale.csv")
    (root / ".gitignore").write_text("data/\n")
    (root / "data").mkdir()
    workbook(root / "data" / "shop.xlsx")
    assert {row[0]: row[3:] for row in rows(engine, "show tables;")} == {
        "data/shop.xlsx": [["id", "customer", "day", "paid"], ["Orders", "People #1"]],
        "sales.csv": [["Day", "Region", "Amount"], None],
    }


def test_a_shrunk_json_result_says_that_it_can_be_queried(engine):
    issues = [{"number": n, "user": {"login": f"u{n % 2}"}, "title": "word " * 30} for n in range(400)]
    shrunk = shrink_output(engine.store, json.dumps({"total_count": 400, "items": issues}))
    assert "clair.query" in shrunk.splitlines()[-1]
    sql = 'SELECT "user".login, count(*) FROM t GROUP BY 1 ORDER BY 1'
    assert rows(engine, sql, t=shrunk.split()[-1]) == [["u0", 200], ["u1", 200]]


def test_stored_csv_and_one_of_several_lists_are_tables(engine):
    assert rows(engine, "SELECT sum(amount) FROM t", t=engine.store.put("id,amount\n1,2\n2,3\n")) == [[5]]
    handle = engine.store.put(json.dumps({"users": [{"id": 1}], "data": {"teams": [{"id": 2}]}}))
    with pytest.raises(InputError, match=r'"data\.teams".*DATA#LIST'):
        rows(engine, "FROM t", t=handle)
    assert rows(engine, "FROM t", t=f"{handle}#data.teams") == [[2]]


@pytest.mark.parametrize("frame", ["Found 3 issues:\n```json\n{}\n```\n", "Result: {}\nPage 1 of 1."])
def test_stored_json_with_words_around_it_is_a_table(engine, frame):
    records = json.dumps([{"id": n, "state": "open"} for n in range(3)], indent=1)
    assert rows(engine, "SELECT sum(id) FROM t", t=engine.store.put(frame.format(records))) == [[3]]


def test_json_lines_in_a_list_or_a_cell_are_not_taken_for_the_whole(engine):
    record = json.dumps({"id": 1, "state": "a long one, which takes most of the text"})
    for text, count in ((f"[\n {record},\n 7]", 2), (f"[7, {record}]", 2), (f"id\tdata\n1\t{record}\n", 1)):
        assert rows(engine, "SELECT count(*) FROM t", t=engine.store.put(text)) == [[count]]
    assert engine.queries.run("FROM t", {"t": engine.store.put(text)}).data["columns"] == ["id", "data"]


def test_a_log_with_json_lines_stays_lines(engine):
    log = 'got {"id": 1, "state": "a long one, which takes most of the text"}\ngot {"id": 2}\nend\n'
    assert rows(engine, "SELECT count(*) FROM t", t=engine.store.put(log)) == [[3]]


def test_a_spreadsheets_day_numbers_are_named(engine, root):
    (root / "t.csv").write_text("due date,salary\n45306,45306\n45400,52000\n")
    (note,) = engine.queries.run("FROM t", {"t": "t.csv"}).data["notes"]
    assert note.startswith('t."due date" may hold a spreadsheet\'s day numbers')
    assert rows(engine, "SELECT DATE '1899-12-30' + floor(#1)::INT FROM t", t="t.csv")[0] == ["2024-01-15"]


def test_a_job_that_lacks_rows_is_refused(engine, monkeypatch):
    monkeypatch.setattr(queries, "patience", ContextVar("patience", default=0.1))
    stored, state = (
        engine.jobs.runner.stored,
        JobState("regex_extraction", "regex", {}, "request", rows_done=1),
    )
    handle = stored.create(state)
    stored.save(handle, state, [{"text": "the first of many"}])
    with pytest.raises(InputError, match=r"status running.*again"):
        rows(engine, "FROM t", t=handle)
    state.status = "cancelled"
    stored.save(handle, state)
    stored.unlock(handle, state)
    with pytest.raises(InputError, match="status cancelled"):
        rows(engine, "FROM t", t=handle)


@pytest.mark.parametrize(
    ("sql", "note"),
    [
        ("SELECT region, count(*) FROM t GROUP BY 1", 'has both "NORTH " and "North"'),
        ("SELECT count(DISTINCT region) FROM t", "lower(trim(region))"),
        ("SELECT count(*) FROM t WHERE state = 'open'", 'has "Open", and not "open"'),
        ("SELECT count(*) FROM t WHERE state IN ('Open', 'lost')", None),
        ("SELECT count(*) FROM t WHERE state ILIKE 'open'", None),
        ("SELECT lower(trim(t.region)), count(*) FROM t GROUP BY 1", None),
        ("SELECT region FROM t", None),
    ],
)
def test_texts_that_differ_only_in_letter_case_are_named(engine, root, sql, note):
    (root / "t.csv").write_text("region,state,n\nNorth,Open,1\nNORTH ,Closed,2\nSouth,Open,3\n")
    notes = engine.queries.run(sql, {"t": "t.csv"}).data.get("notes", [])
    assert [note in each for each in notes] == ([True] if note else [])


@pytest.mark.parametrize("tables", ["sales.csv", ["sales.csv"], '["sales.csv"]'])
def test_a_file_without_a_name_is_named_by_its_stem(engine, tables):
    result = engine.calls.call_blocking(
        "clair.query", {"sql": "SELECT count(*) FROM sales", "tables": tables}
    )
    assert text_of(result).endswith("\n[3]")


def test_a_query_starts_one_child_and_no_ray(manifest, root):
    before = set(psutil.Process().children(recursive=True))
    with Engine(manifest, [root]) as engine:
        rows(engine, "FROM t", t="sales.csv")
        started = set(psutil.Process().children(recursive=True)) - before
        assert [child.cmdline()[-1] for child in started] == ["clair.query"]
    assert not any(child.is_running() for child in started)


@pytest.mark.anyio
async def test_a_client_filters_labels_groups_and_exports(manifest, root):
    lines = [
        f"{n},2024-01-{n:02},{'write to a@example.com' if n % 3 else 'no address given'}"
        for n in range(1, 15)
    ]
    (root / "tickets.csv").write_text("\n".join(["id,opened,text", *lines]))
    async with connect(manifest, "--root", root) as client:

        async def query(sql, data):
            call = {"tool": "clair.query", "arguments": {"sql": sql, "tables": {"t": data}}}
            return await client.call_tool("clair_call_readonly", call)

        listed = {tool.name: tool.description for tool in (await client.list_tools()).tools}
        assert "query(sql,tables?" in listed["clair_call_readonly"]
        assert "{name: file or handle}" in listed["clair_call_readonly"]
        wrong = await query("SELECT day FROM t", "tickets.csv")
        assert wrong.is_error
        assert "id, opened, text" in text_of(wrong)
        late = first_line(await query("FROM t WHERE id > 5", "tickets.csv"))
        assert (late["rows"], late["columns"]) == (9, ["id", "opened", "text"])
        order = {"subtask_type": "regex_extraction", "data": late["handle"], "options": {"pattern": "email"}}
        job = first_line(await client.call_tool("clair_offload", order))["handle"]
        weekly = await query(
            "SELECT date_trunc('week', opened) AS week, sum(len(clair_matches)) AS n "
            "FROM t GROUP BY 1 ORDER BY 1",
            job,
        )
        assert text_of(weekly).splitlines()[1:] == ['["2024-01-01",1]', '["2024-01-08",5]']
        assert "clair.query" in text_of(await client.call_tool("clair_get", {"id": job}))
        export = {"handle": first_line(weekly)["handle"], "path": "weekly.xlsx"}
        await client.call_tool("clair_call", {"tool": "clair.export", "arguments": export})
    sheet = openpyxl.load_workbook(root / "weekly.xlsx").active
    assert [(week.date(), n) for week, n in list(sheet.values)[1:]] == [
        (date(2024, 1, 1), 1),
        (date(2024, 1, 8), 5),
    ]


def test_the_command_prints_the_reply_and_its_handle_outlives_it(cli, root):
    done = cli("query", "SELECT region FROM s WHERE amount > 1", "--table", "s=sales.csv", cwd=root)
    first, row = map(json.loads, done.stdout.splitlines())
    assert (first["rows"], first["columns"], row) == (1, ["Region"], ["NA"])
    assert json.loads(cli("get", first["handle"]).stdout) == {"Region": "NA"}
    wrong = cli("query", "FROM s", "--table", "sales.csv", cwd=root)
    assert (wrong.returncode, "NAME=DATA" in wrong.stderr) == (1, True)


def test_a_file_or_a_handle_can_be_named_in_the_sql(engine, root):
    workbook(root / "Bo's shop.xlsx")
    assert rows(engine, "SELECT sum(amount) FROM './sales.csv'") == [[1235]]
    assert len(rows(engine, "DESCRIBE 'sales.csv'")) == 3
    handle = engine.queries.run("FROM 'Bo''s shop.xlsx#People #1'", {}).data["handle"]
    sql = f'SELECT DISTINCT name FROM o JOIN "{handle}" p ON customer = p.id ORDER BY 1'
    assert rows(engine, sql, o="Bo's shop.xlsx") == [["Ann"], ["Bo"]]


@pytest.mark.parametrize("name", ["../outside.csv", ".hidden.csv"])
def test_the_read_rule_holds_for_a_file_that_the_sql_names(engine, root, name):
    (root / name).write_text("a,b\n1,2\n")
    with pytest.raises(AccessError):
        rows(engine, f"FROM '{name}'")


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT 'a' IS DISTINCT FROM 'gone.csv'",
        "SELECT 'from \"gone.csv\"' <> ''",
        "SELECT true -- FROM 'gone.csv'",
        "SELECT /* FROM 'gone.csv' */ true",
        "SELECT trim(BOTH 'x' FROM 'xax') = 'a'",
    ],
)
def test_a_text_or_a_comment_names_no_table(engine, sql):
    assert rows(engine, sql) == [[True]]


def test_most_rows_may_have_more_cells_than_the_header_and_the_first_row(engine, root):
    (root / "t.csv").write_text("name,city\nAnn,Rome\n" + "Bo,Oslo,late\n" * 3)
    assert [row[2] for row in rows(engine, "FROM t", t="t.csv")] == [None, "late", "late", "late"]
