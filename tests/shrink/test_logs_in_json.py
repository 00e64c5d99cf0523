"""Logs and pages that a server returns inside JSON: as one string, or a line to each record."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from clair import tokens
from clair.shrink.cut import shrink

RUN = "".join(f"tests/test_cart.py::test_case_{n} PASSED\n" for n in range(3000))
RUN += "E   AssertionError: 3 != 4\n=== 1 failed, 3000 passed in 4.2s ===\n"
PAGE = {"items": [{"id": n, "name": f"thing-{n}"} for n in range(900)], "next_cursor": "c3VyZQ"}
ERROR = "10:28:20 ERROR the pool of the orders service gave up after three tries: no route to db-7:5432"
LINES = [ERROR if n == 1700 else f"10:00:00 INFO served request {n} from the cache" for n in range(3000)]


def test_a_run_in_a_string_keeps_its_failure_and_the_other_fields(shrunk):
    warning = "The plugin is out of date, and its next release drops this option. " * 6
    kept = json.loads(shrunk(json.dumps({"stdout": RUN, "stderr": warning, "code": 1}), automatic=True))
    assert "E   AssertionError: 3 != 4\n=== 1 failed, 3000 passed in 4.2s ===" in kept.pop("stdout")
    assert kept == {"stderr": warning, "code": 1}


@pytest.mark.parametrize(
    "wrap",
    [
        lambda text: text,
        lambda text: {"statusCode": 200, "body": text},
        lambda text: {"content": [{"type": "text", "text": json.dumps({"result": text})}]},
    ],
)
@pytest.mark.parametrize("separators", [None, (",", ":")])
def test_a_page_in_a_string_keeps_its_cursor(shrunk, wrap, separators):
    kept = shrunk(json.dumps(wrap(json.dumps(PAGE, separators=separators))), automatic=True)
    assert "c3VyZQ" in str(json.loads(kept))
    assert "more of 900 records" in kept


def test_source_code_in_a_string_keeps_its_start_unaltered(shrunk):
    source = "".join(f"def step_{n}():\n    raise ValueError('error {n}')\n\n\n" for n in range(900))
    start = json.loads(shrunk(json.dumps({"content": source})))["content"].rpartition("\n… ")[0]
    assert len(start) > 1000
    assert source.startswith(start)


def test_no_tokens_go_to_an_encoded_picture(shrunk):
    assert len(shrunk(json.dumps({"picture": "iVBORw0KGgo" * 9000}))) < 100


@pytest.mark.parametrize(
    "log",
    [
        json.dumps({"pod": "api-1", "logs": LINES}),
        json.dumps({"events": [{"at": n, "textPayload": line} for n, line in enumerate(LINES)]}),
        "\n".join(json.dumps({"log": line, "stream": "stdout"}) for line in LINES),
    ],
    ids=["strings", "records", "json lines"],
)
def test_an_error_among_a_logs_records_is_kept_whole(shrunk, log):
    kept = shrunk(log, automatic=True)
    assert json.loads(kept)
    assert ERROR in kept
    assert LINES[1] in kept
    assert "at least 1 with an error" in kept


def test_a_record_that_only_mentions_an_error_is_not_picked_out(shrunk):
    commits = [{"id": n, "message": f"Mend the error of step {n}"} for n in range(3000)]
    *kept, note = json.loads(shrunk(json.dumps(commits)))
    assert kept == commits[: len(kept)]
    assert "error" not in note


@given(
    st.lists(st.text(min_size=1, max_size=20), min_size=1, max_size=3),
    st.integers(100, 900),
    st.booleans(),
)
def test_wrapped_texts_stay_json_within_the_budget(pieces, budget, ascii_only):
    value = {f"text {n}": f"{piece} \n" * 300 for n, piece in enumerate(pieces)}
    cut = shrink(json.dumps(value, ensure_ascii=ascii_only).encode(), budget)
    assert tokens.count(cut.text("h-0123456789a")) <= budget
    assert cut.kind != "json" or isinstance(json.loads(cut.kept), dict)
