"""The runner through its front, with rows that need no reader."""

import json
import subprocess
import sys
import threading
import time
from contextlib import suppress

import psutil
import pytest
from support.probe import asked

from clair import tokens
from clair.errors import InputError, LimitError
from clair.offload.rows.column_types import counted_types
from clair.query.result import reply, store_result, stored_types
from clair.query.runner import QueryLimits, QueryRunner
from clair.query.sources import Contents, TableSource
from clair.store import Store

ENDLESS = "SELECT count(*) FROM range(1000000000000) a, range(1000000) b WHERE a.range + b.range < 0"


class Counted:
    """A source that counts how often it is read."""

    def __init__(self, rows, keep=True):
        self.rows, self.reads, self.version = rows, 0, object()
        self.source = TableSource(self._open, lambda: self.version, keep)

    def _open(self):
        self.reads += 1
        return Contents(lambda: self.rows)


def table(rows):
    return Counted(rows).source


def rows_of(result):
    return [row for batch in result.selected.batches for row in json.loads(batch)]


def children():
    return [
        child
        for child, words in asked(psutil.Process().children(), "cmdline").items()
        if "clair.query" in words
    ]


@pytest.fixture(scope="module")
def db():
    database = QueryRunner(counted_types)
    yield database
    database.close()


@pytest.fixture
def limited():
    made = []

    def make(**limits):
        made.append(QueryRunner(counted_types, QueryLimits(**limits)))
        return made[-1]

    yield make
    for database in made:
        database.close()


def test_tables_are_joined_and_grouped(db):
    orders = table([{"who": "1", "paid": "1.234,50 €"}, {"who": "1", "paid": "0,50 €"}, {"who": "2"}])
    people = table([{"id": 1, "name": "Ann"}, {"id": 2, "name": "Bo"}])
    sql = "SELECT name, sum(paid) FROM o JOIN p ON who = id GROUP BY 1 ORDER BY 1; -- by name"
    assert rows_of(db.run(sql, {"o": orders, "p": people})) == [["Ann", 1235.0], ["Bo", None]]


def test_nested_columns_can_be_unnested(db):
    found = [[{"text": "Oslo", "label": "LOC"}, {"text": "Ann", "label": "PER"}], [], None]
    sql = "SELECT e.text FROM t, unnest(clair_entities) u(e) WHERE e.label = 'LOC'"
    assert rows_of(db.run(sql, {"t": table([{"clair_entities": each} for each in found])})) == [["Oslo"]]
    assert rows_of(db.run(sql, {"t": table([{"clair_entities": []}])})) == []


def test_rows_of_any_shape_lose_nothing(db):
    rows = [{"a": 2**70, "A": {"x": 1, "X": 2}, "": "\0"}] * 3000 + [{"a": 1, "A": "word", "late": [1, "b"]}]
    result = db.run("FROM t", {"t": table(rows)})
    assert list(result.selected.types) == ["a", "A_2", "column_3", "late"]
    assert rows_of(result)[-2:] == [[str(2**70), {"x": 1, "X": 2}, "\0", None], ["1", "word", None, [1, "b"]]]


def test_a_stray_keeps_its_column_text_and_the_numbers_come_on_request(db):
    source = {"t": table([{"price": cell} for cell in ["1.234,5", "2,5", "3", "ask us", "n/a"]])}
    everything = db.run("FROM t", source)
    assert rows_of(everything) == [["1.234,5"], ["2,5"], ["3"], ["ask us"], ["n/a"]]
    assert everything.notes == [
        't.price is text, because of 1 such as "ask us". price_value has the other cells as DOUBLE'
    ]
    assert rows_of(db.run("SELECT sum(price_value) FROM t", source)) == [[1240.0]]
    with pytest.raises(InputError, match="price_value"):
        db.run("SELECT sum(price) FROM t", source)


def test_a_wrong_name_gets_the_right_ones(db):
    source = {"t": table([{"airline": "a", "Sent at": "b"}])}
    with pytest.raises(InputError, match='t has the columns airline, "Sent at"'):
        db.run("SELECT carrier FROM t", source)
    with pytest.raises(InputError, match=r"no table tweets\. The tables are t\."):
        db.run("FROM tweets", source)


def test_a_query_sees_only_the_tables_that_it_names(db):
    db.run("FROM private", {"private": table([{"a": 1}])})
    assert rows_of(db.run("SHOW TABLES", {"t": table([{"a": 1}])})) == [["t"]]


@pytest.mark.parametrize(
    "sql",
    [
        "FROM read_csv('{file}')",
        "FROM read_text('{file}')",
        "FROM '{file}'",
        "DESCRIBE FROM '{file}'",
        "FROM glob('{folder}/*')",
        "FROM query('FROM read_text(''{file}'')')",
        "FROM histogram('{file}', secret)",
        "COPY t TO '{folder}/new.csv'",
        "WITH x AS (COPY t TO '{folder}/new.csv') SELECT 1",
        "SELECT 1; COPY t TO '{folder}/new.csv'",
        "FROM enable_logging(storage = 'file', storage_path = '{folder}/log')",
        "ATTACH '{folder}/new.db'",
        "EXPORT DATABASE '{folder}/dump'",
        "SET enable_external_access = true",
        "LOAD '{file}'",
        "DELETE FROM t",
        "",
    ],
)
def test_a_query_opens_no_file_and_changes_nothing(db, tmp_path, sql):
    file = tmp_path / "other.csv"
    file.write_text("secret\nswordfish\n")
    with pytest.raises(InputError) as refused:
        db.run(sql.format(file=file, folder=tmp_path), {"t": table([{"a": 1}])})
    assert "swordfish" not in str(refused.value)
    assert list(tmp_path.iterdir()) == [file]


def test_the_settings_that_keep_a_query_in_are_set_and_locked(db):
    wanted = dict.fromkeys(
        [
            "enable_external_access",
            "autoinstall_known_extensions",
            "autoload_known_extensions",
            "allow_community_extensions",
            "python_enable_replacements",
        ],
        "false",
    ) | {"lock_configuration": "true", "temp_directory": ""}
    found = dict(rows_of(db.run("SELECT name, value FROM duckdb_settings()", {})))
    assert {name: found[name] for name in wanted} == wanted


def test_an_endless_query_is_stopped_and_the_next_one_runs(limited):
    db = limited(query_seconds=2)
    with pytest.raises(LimitError, match="more than 2 seconds"):
        db.run(ENDLESS, {"t": table([{"a": 1}])})
    assert rows_of(db.run("FROM t", {"t": table([{"a": 2}])})) == [[2]]


@pytest.mark.parametrize(
    "sql",
    ["SELECT list(range) FROM range(3000000000)", "SELECT repeat('x', 100000000 + range) FROM range(20)"],
)
def test_a_query_that_takes_too_much_memory_is_stopped(limited, sql):
    db = limited(memory_bytes=400_000_000)
    with pytest.raises(LimitError, match="GB of memory"):
        db.run(sql, {})
    assert rows_of(db.run("SELECT 1", {})) == [[1]]


def test_a_result_past_the_row_limit_is_refused_not_cut(db):
    with pytest.raises(LimitError, match="1,000,000 rows"):
        db.run("FROM range(1000001)", {})


def test_a_table_is_kept_until_its_version_changes(db):
    counted = Counted([{"a": 1}])
    for name in "tu":
        db.run(f"FROM {name}", {name: counted.source})
    assert counted.reads == 1
    counted.rows, counted.version = [{"a": 2}], object()
    assert rows_of(db.run("FROM t", {"t": counted.source})) == [[2]]
    unkept = Counted([{"a": 1}], keep=False)
    for _ in range(2):
        db.run("FROM t", {"t": unkept.source})
    assert unkept.reads == 2


def test_the_table_used_longest_ago_makes_room(limited):
    db = limited(memory_bytes=600_000_000)
    first, second, third = (Counted([{"text": "word " * 12_000}] * 1000) for _ in range(3))
    for counted in (first, second, first, third, first, second):
        db.run("SELECT count(*) FROM t", {"t": counted.source})
    assert (first.reads, second.reads, third.reads) == (1, 2, 1)


def test_a_table_that_changes_or_fails_while_it_is_read_leaves_nothing_behind(db):
    def failing():
        yield from [{"a": 1}] * 5000
        raise InputError("line 5001 is broken")

    with pytest.raises(InputError, match="line 5001"):
        db.run("FROM t", {"t": TableSource(lambda: Contents(failing), lambda: "failing")})
    with pytest.raises(InputError, match="changed while it was read"):
        db.run("FROM t", {"t": TableSource(lambda: Contents(lambda: [{"a": 1}]), object)})
    assert rows_of(db.run("FROM t", {"t": table([{"b": 2}])})) == [[2]]


def test_the_same_call_again_joins_a_query_that_outlasted_its_caller(db):
    release, reads = threading.Event(), []

    def slow():
        reads.append(release.wait(60))
        return [{"a": 1}]

    source = {"t": TableSource(lambda: Contents(slow), lambda: "slow", keep=False)}
    with pytest.raises(LimitError, match="goes on"):
        db.run("FROM t", source, wait=1)
    with pytest.raises(LimitError, match="another query"):
        db.run("SELECT 1", {}, wait=0.1)
    release.set()
    assert rows_of(db.run("FROM t", source)) == [[1]]
    assert reads == [True]


def test_an_idle_child_ends_and_comes_back(limited):
    db, before = limited(idle_seconds=0.2), children()
    db.run("SELECT 1", {})
    deadline = time.monotonic() + 60
    while children() != before and time.monotonic() < deadline:
        time.sleep(0.05)
    assert children() == before
    assert rows_of(db.run("SELECT 2", {})) == [[2]]


@pytest.mark.parametrize("names", [["t", "T"], [""], ["a\nb"], [f"t{n}" for n in range(33)]])
def test_unusable_table_names_are_refused(db, names):
    with pytest.raises(InputError):
        db.run("SELECT 1", dict.fromkeys(names, table([{"a": 1}])))


def test_a_stored_result_keeps_its_types_and_values_for_the_next_query(db):
    sql = """
        SELECT '007' AS code, '12' AS word, '' AS empty, 1.50 AS price, DATE '2024-01-31' AS day,
            1 AS n, 2 AS n,
            TIMESTAMP '2024-01-31 10:00:00' AS sent, INTERVAL 90 MINUTE AS took, [{'a b': 1}] AS nested,
            NULL::BOOLEAN AS unknown, '{"a": 1}'::JSON AS document, MAP {'k': 1} AS pairs
    """
    store = Store()
    for query in (sql, f"{sql} WHERE false"):
        first = db.run(query, {})
        handle = store_result(store, first.selected)
        types = stored_types(store.entry(handle))
        contents = Contents(lambda handle=handle: store.rows(handle), tuple(types), types=types)
        assert (
            db.run("FROM r", {"r": TableSource(lambda c=contents: c, lambda h=handle: h)}).selected
            == first.selected
        )


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT range, 'word ' || range FROM range(5000)",
        "SELECT repeat('long cell ', 5000) FROM range(2)",
        f"SELECT {', '.join(f'{n} AS a_long_name_{n}' for n in range(1500))}",
    ],
    ids=["long", "large cells", "wide"],
)
def test_a_reply_fits_its_budget_and_says_how_to_read_on(db, sql):
    first, body = reply(db.run(sql, {}), "h-0123456789abcdef", json.dumps)
    assert 1_500 < tokens.count(f"{json.dumps(first)}\n{body}") <= 2_000
    whole = sum(line.endswith("]") for line in body.splitlines()[:-1])
    assert body.endswith(f"clair get h-0123456789abcdef with offset {whole}]")


def test_a_small_reply_has_every_row_as_json(db):
    sql = "SELECT 0.1::DOUBLE + 0.2, date_trunc('week', TIMESTAMP '2024-01-31 10:00:00'), 0 / 0, 1 / 0"
    first, body = reply(db.run(sql, {}), "h", json.dumps)
    assert (first["rows"], len(first["columns"]), first["handle"]) == (1, 4, "h")
    assert json.loads(body) == [0.3, "2024-01-29", None, "inf"]


def test_the_child_ends_with_a_killed_parent_even_in_an_endless_query():
    program = (
        "from clair.query.messages import Select; from clair.query.process import QueryProcess\n"
        f"w = QueryProcess(10**9); w.ask(Select('SELECT 1', {{}}, 10**9))\n"
        f"w.send(Select({ENDLESS!r}, {{}}, 10**9))\n"
        "print(flush=True); input()"
    )
    with subprocess.Popen(
        [sys.executable, "-c", program], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as parent:
        parent.stdout.readline()
        (child,) = psutil.Process(parent.pid).children()
        time.sleep(0.5)
        parent.kill()
    with suppress(psutil.NoSuchProcess):
        deadline = time.monotonic() + 30
        while child.status() != psutil.STATUS_ZOMBIE and time.monotonic() < deadline:
            time.sleep(0.05)
        outlived = child.status() != psutil.STATUS_ZOMBIE
        child.kill()
        assert not outlived
