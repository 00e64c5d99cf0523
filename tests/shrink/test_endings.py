"""What stands at an output's end reaches the agent with its first page: the cursor, and the outcome."""

import hashlib
import json
import re

import pytest

from clair import tokens
from clair.shrink.output import shrink_or_page


def sha(number):
    return hashlib.sha1(str(number).encode()).hexdigest()


CURSOR = sha("cursor")
LINK = f"https://api.example/v1?skip={CURSOR * 14}"
ITEMS = [{"key": f"OPS-{n}", "summary": f"Printer {n} is jammed again"} for n in range(900)]
RELATIONS = ("self", "first", "previous", "last", "next")
PHRASE = "open bugs in the parser that nobody has looked at since the spring, oldest first, " * 2


@pytest.mark.parametrize(
    "paging",
    [
        {"link": [{"relation": name, "url": f"{LINK[:200]}&{name}"} for name in RELATIONS]},
        {"_links": {"next": {"href": LINK}}},
        {"LastEvaluatedKey": {"pk": {"S": PHRASE}, "sk": {"S": CURSOR}}},
        {"next": f"https://api.example/search?q={PHRASE}&page=2"},
        {"cursor": json.dumps({"filter": PHRASE, "after": CURSOR})},
        {"nextpagetoken": CURSOR * 14},
        {"next": "half of a pair \ud83d"},
    ],
)
def test_a_paging_field_keeps_all_that_it_holds(shrunk, paging):
    kept = json.loads(shrunk(json.dumps({"items": ITEMS} | paging)))
    assert len(kept.pop("items")) > 10
    assert kept == json.loads(tokens.well_formed(json.dumps(paging, ensure_ascii=False)))


def test_paging_fields_that_cannot_all_fit_leave_valid_json(shrunk):
    bulky = {f"page_{n}": PHRASE * 4 for n in range(12)}
    assert json.loads(shrunk(json.dumps({"items": ITEMS} | bulky), 600))["items"][0] == ITEMS[0]


@pytest.mark.parametrize(
    "trailer",
    [
        'More results are available. Call again with cursor "{}".',
        "To go on, pass --starting-token {}",
        'Link: <https://api.example/?p={}>; rel="next"',
        "[Next page](https://api.example/?p={})",
        "**Next cursor:** `{}`",
        "Next page token:\n{}",
        "Use after={} to go on.",
        "NEXTTOKEN\t{}",
        "next_cursor: {}\nhas_more: true\ntotal: 4000\nlimit: 900",
        "Next cursor: {}\nPrevious cursor: abc",
    ],
)
def test_a_cursor_in_plain_text_is_passed_on(engine, trailer):
    text = "".join(f"- Order {n}: a jammed printer\n" for n in range(900)) + trailer.format(CURSOR)
    page = shrink_or_page(engine.store, text)
    assert CURSOR in page.splitlines()[-1]
    assert tokens.count(page) <= 2000


def test_one_long_line_gives_whole_ids_and_its_cursor(engine, shrunk):
    text = "".join(f"<Key>{sha(n)}</Key>" for n in range(900)) + f"<NextMarker>{CURSOR}</NextMarker>"
    page = shrink_or_page(engine.store, f"<List>{text}</List>")
    assert CURSOR in page
    prose = " ".join(f"We looked at it again and saw that it was in fact {sha(n)}" for n in range(900))
    for kept in (page, shrunk(prose, 500), shrunk(prose, 510)):
        assert {len(id) for id in re.findall(r"(?<!h-)\b[0-9a-f]{7,}\b", kept)} == {40}


SENTENCES = "".join(f"  shows the cart with its tax when a guest adds item {n} to it\n" for n in range(900))


@pytest.mark.parametrize(
    ("outcome", "after"),
    [("900 examples, 0 failures", SENTENCES[:3000]), ("*** No errors detected", ""), ("Alles gut", "")],
    ids=["buried", "unknown", "foreign"],
)
def test_a_run_that_reads_like_prose_still_gives_its_outcome(engine, outcome, after):
    assert outcome in shrink_or_page(engine.store, f"{SENTENCES}\n{outcome}\n{after}")


@pytest.mark.parametrize(
    "shape",
    [
        "* commit {sha}\n| Author: Ann\n| \n|     {line}\n| \n",
        "{sha:.8} {line}\nM\tsrc/cart.py\nA\tsrc/tax.py\n",
        "{sha}\nAnn\n{line}\n\n",
        "r{n} | ann | 2026-01-05 | 1 line\n\n{line}\n--------\n",
        "[SHOP-{n}] {line}\n  seen twice\n",
        "v1.{n}.0 (2026-01-05)\n  * {line}\n  * Tidy up\n\n",
    ],
)
def test_records_under_a_heading_come_first_and_whole(shrunk, shape):
    lines = ("Add a page", "Tidy up", "Fix error in the parser", "Handle a failed upload")
    records = [shape.format(sha=sha(n), n=n, line=lines[n % 4]) for n in range(1000)]
    kept = shrunk("".join(records)) + "\n"
    assert kept in {"".join(records[:count]) for count in range(20, 200)}


def test_a_history_that_runs_backwards_is_records_and_a_log_is_not(shrunk):
    lines = [f"2026-01-05 {n // 60:02}:{n % 60:02}:00 +0000 Ann: Tidy up page {n}\n" for n in range(1000)]
    lines[500] = "2026-01-05 08:20:00 +0000 Ann: error: the upload failed\n"
    history = "".join(reversed(lines))
    assert history.startswith(shrunk(history) + "\n")
    for log in ("".join(lines), history.replace("Ann: Tidy", "INFO Tidy")):
        assert "the upload failed" in shrunk(log)


def test_the_line_after_a_list_is_passed_on_in_any_language(engine):
    text = "".join(f"- Auftrag {n}: Drucker klemmt\n" for n in range(900))
    assert CURSOR in shrink_or_page(engine.store, f"{text}\nWeitere Ergebnisse: {CURSOR}\n")
    assert "Its end has" not in shrink_or_page(engine.store, text)
