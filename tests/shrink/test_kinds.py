"""JSON, diffs and search results, and what holds for every kind of output."""

import argparse
import difflib
import json
import random
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from clair import tokens
from clair.errors import InputError
from clair.shrink import reads_file
from clair.shrink.cut import fits, shrink
from clair.shrink.output import shrink_or_page, shrink_output

SOURCE = Path(argparse.__file__).read_text(encoding="utf-8")
PROSE = "".join(f"On day {n} the error was plain to all who had come to see it fail.\n\n" for n in range(900))
LOG = "".join(f"INFO step {n} is done\n" for n in range(2000))


def tickets(count):
    return [
        {"id": n, "title": f"Ticket {n}", "status": "open", "body": f"text {n} " * 300} for n in range(count)
    ]


def test_json_loses_bulky_fields_before_records(shrunk):
    kept = json.loads(shrunk(json.dumps({"total": 60, "items": tickets(60)}, indent=2)))
    assert kept["total"] == 60
    assert [record["title"] for record in kept["items"][:-1]] == [f"Ticket {n}" for n in range(60)]
    assert kept["items"][-1] == "… 60 records; fields left out: body"


@pytest.mark.parametrize("write", [json.dumps, lambda records: "\r\n".join(map(json.dumps, records))])
def test_too_many_records_keep_their_count_and_the_odd_one_out(shrunk, write):
    records = tickets(3000)
    records[1700]["status"] = "failed"
    *kept, note = json.loads(shrunk(write(records)))
    assert 1700 in [record["id"] for record in kept]
    assert f"{3000 - len(kept):,} more of 3,000 records; status: open ×2,999, failed ×1" in note


def test_json_numbers_keep_their_spelling(shrunk):
    body = shrunk('{"price": 1.10, "huge": 1e999, "text": "%s"}' % ("word " * 5000))
    assert '"price": 1.10' in body
    assert '"huge": 1e999' in body


@given(
    st.recursive(
        st.none() | st.integers() | st.text(max_size=30),
        lambda inner: st.lists(inner, max_size=5) | st.dictionaries(st.text(max_size=5), inner, max_size=5),
    )
)
def test_shrunk_json_is_json(value):
    cut = shrink(json.dumps({"items": [value] * 300, "one": value}).encode(), 400)
    assert cut.kind == "json"
    assert list(json.loads(cut.kept)) == ["items", "one"]


def diff_of(name, lines):
    old = [f"value_{n} = {n}\n" for n in range(lines)]
    new = [line.replace("=", "= 1 +") if n % 20 == 0 else line for n, line in enumerate(old)]
    return "".join(difflib.unified_diff(old, new, f"a/{name}", f"b/{name}"))


@pytest.mark.parametrize("git", [True, False])
def test_a_diff_keeps_every_header_and_shares_the_room(shrunk, git):
    sizes = {"huge.py": 2000, **{f"small{n}.py": 30 for n in range(8)}}
    body = shrunk("".join(f"diff --git a/{n} b/{n}\n" * git + diff_of(n, size) for n, size in sizes.items()))
    assert all(re.search(rf"b/{name}\n@@", body) for name in sizes)
    shown = body.partition("small0")[0].count("\n+value")
    assert f"… +{100 - shown} -{100 - shown} lines not shown" in body


def test_a_diff_of_too_many_files_counts_those_it_cannot_name(shrunk):
    body = shrunk("".join(f"diff --git a/f{n}.py b/f{n}.py\n{diff_of('f', 3)}" for n in range(2000)))
    assert body.endswith(f"… and {2000 - body.count('.py'):,} more")


def test_search_results_are_grouped_with_counts(shrunk):
    sizes = {"src/big.py": 900, "src/one.py": 1, r"C:\src\two.py": 2}
    body = shrunk(
        "".join(f"{name}:{n}:    use(rate, {n})\n" for name, size in sizes.items() for n in range(size))
    )
    assert body.startswith("903 matches in 3 files\nsrc/big.py (900)\nsrc/big.py:0:")
    assert "src/one.py (1)\nsrc/one.py:0:    use(rate, 0)\nC:\\src\\two.py (2)" in body


@pytest.mark.parametrize(
    "text",
    [
        SOURCE,
        PROSE,
        "".join(f"{number:6}\t{line}\n" for number, line in enumerate(LOG.splitlines(), 1)),
        "".join(f"{n},Ann,{n * 7},open\n" for n in range(2000)),
        f"{LOG}… 9 more characters: clair get h-0123456789abcdef",
        "## Errors\n\n```\nError: no such file\nError: again\n```\n\nSee above.\n" * 300,
    ],
    ids=["source", "prose", "numbered read", "table", "fetched back", "markdown"],
)
def test_what_may_be_a_file_is_never_rewritten_automatically(engine, shrunk, text):
    assert shrink_output(engine.store, text, automatic=True) == text
    page = shrink_or_page(engine.store, text)
    offset, handle = re.search(r"offset (\d+) of clair get (\S+)$", page).groups()
    assert tokens.count(page) <= 2000
    assert page.rpartition("\n")[0] + "\n" + engine.store.text(handle, int(offset)) == text
    assert shrunk(text)


def test_a_caller_who_knows_of_a_file_read_gets_a_page(engine):
    assert shrink_or_page(engine.store, LOG, verbatim=True).startswith(LOG[:2000])
    assert len(shrink_or_page(engine.store, LOG)) < 2000


def test_what_fits_is_left_alone_and_not_stored(engine):
    text = "\x1b[31m2026-01-05T10:00:00Z error\r\n" * 20
    assert shrink_output(engine.store, text) == shrink_or_page(engine.store, text) == text
    assert engine.store.statistics().texts == 0


def test_a_budget_without_room_is_refused(engine):
    with pytest.raises(InputError, match="50 or more"):
        shrink_output(engine.store, LOG, 10)


@pytest.mark.parametrize("budget", [50, 300, 2000])
@pytest.mark.parametrize(
    "text",
    [
        *(random.Random(0).randbytes(50_000), "x" * 300_000, " " * 1_000_000, "\n" * 300_000, "\0" * 50_000),
        *("[" * 100_000, '[{"a":' * 400 + "1" + "}]" * 400 + " \t" * 9000, '{"cut": [' + "1, " * 9000),
        *(
            "错误：找不到文件。" * 3000,
            "\ud800 error\n" * 3000,
            "diff --git a/x b/x\n@@ -1 +1 @@\n+" + "y z" * 9000,
        ),
        *(
            json.dumps({f"k{n}": n for n in range(5000)}),
            json.dumps(list(range(9000))),
            "a.py:1:" + "b c" * 9000,
        ),
    ],
    ids=range(14),
)
def test_any_input_fits_and_comes_back(shrunk, text, budget):
    assert shrunk(text, budget) == shrunk(text, budget)


FRAGMENTS = st.sampled_from(
    [
        *(
            b"\n",
            b"\n",
            b"\r",
            b"  ",
            b"error: ",
            b"a/b.py:3:",
            b"##[error]",
            b"##[group]Run ",
            b"##[endgroup]",
        ),
        *(
            b"\x1b[1m",
            b"\xff",
            b"\0",
            b"diff --git a b\n",
            b"@@ -1 +1 @@\n",
            b"+",
            b'{"a":',
            b"}",
            b"10:11:12 ",
        ),
    ]
)


@given(st.lists(FRAGMENTS | st.binary(max_size=5), min_size=1).map(b"".join), st.integers(50, 400))
def test_the_budget_holds_for_any_mix_of_fragments(piece, budget):
    data = piece * 200
    assert fits(data, budget) == (tokens.count(data.decode(errors="replace")) <= budget)
    assert tokens.count(shrink(data, budget).text("h-1a2b3c4d5e6f7a8b")) <= budget


@pytest.mark.parametrize(
    ("command", "reads"),
    [
        ("cat build.log", True),
        ("cd src && sed -n 1,90p a.py | nl", True),
        ("git show HEAD:data.json", True),
        ("clair get h-0123456789abcdef", True),
        ("bash -lc 'tail -n 500 app.log'", True),
        ("pytest -q | tail -n 500", False),
        ("cat > t.py <<EOF\nprint(1)\nEOF\npython t.py", False),
        ("git show HEAD", False),
    ],
)
def test_commands_that_print_a_file_are_told_from_others(command, reads):
    assert reads_file(command) is reads


def test_a_counted_value_that_is_clipped_says_so(shrunk):
    titles = ["Login is broken again, and this time for everyone", "Slow"]
    note = json.loads(shrunk(json.dumps([{"id": n, "title": titles[n % 2]} for n in range(3000)])))[-1]
    assert "title: Login is broken again, and thi… ×1,500, Slow ×1,500" in note
