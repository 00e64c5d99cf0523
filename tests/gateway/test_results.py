"""Bulky results, the cache of results, and what the ledger is told."""

import json
import re
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.gateway import ask, eventually
from support.mock_upstream import entry, events
from support.serving import text_of

from clair import tokens
from clair.errors import ClairError, LimitError, StorageError
from clair.gateway import result_cache

LOG = "".join(f"2026-01-01T00:00:00Z test_case_{n} PASSED\n" for n in range(3000)) + "ERROR: disk is full\n"
RECORDS = [{"id": n, "title": f"Issue {n}", "body": "word " * 60} for n in range(400)]
CODE = "".join(f"def step_{n}(value):\n    return value + {n}\n\n\n" for n in range(2000))
PICTURE = {"type": "image", "data": "QUJD" * 20_000, "mimeType": "image/png"}


def block(text):
    return {"type": "text", "text": text}


def call_blocking(engine, *given, **options):
    """Leave out the instructions that come with a server's first result."""
    result = engine.calls.call_blocking(*given, **options)
    result.content = [b for b in result.content if not getattr(b, "text", "").startswith("Instructions of ")]
    return result


def through(engine, *content, tool="m.result", **more):
    return call_blocking(engine, tool, {"result": {"content": list(content), **more}})


def original(engine, result):
    return engine.store.text(re.search(r"clair get (h-\w+)", text_of(result).splitlines()[-1])[1])


@pytest.fixture
def engine(engine_with):
    return engine_with(
        {"m": entry(), "roomy": entry(max_result_tokens=10**6), "tight": entry(max_result_tokens=500)}
    )


def test_a_bulky_result_is_shrunk_and_its_handle_gives_it_back(engine):
    result = through(engine, PICTURE, block(LOG), isError=True)
    assert tokens.count(text_of(result)) <= 2000
    assert "ERROR: disk is full" in text_of(result)
    assert original(engine, result) == LOG
    assert result.is_error
    assert [block.type for block in result.content] == ["image", "text"]
    assert result.content[0].data == PICTURE["data"]


def test_a_result_at_the_limit_is_left_alone_though_its_structured_content_repeats_it(engine):
    text = tokens.head(LOG, 8000)
    result = through(engine, block(text), structuredContent={"content": text})
    assert (text_of(result), result.structured_content) == (text, {"content": text})


def test_each_server_has_its_own_limit(engine):
    assert text_of(through(engine, block(LOG), tool="roomy.result")) == LOG
    assert tokens.count(text_of(through(engine, block(LOG[:5000]), tool="tight.result"))) <= 500


@pytest.mark.parametrize(
    "content",
    [
        [block(json.dumps({"result": RECORDS}, indent=2))],
        [],
        [block("Found 400.")],
    ],
)
def test_structured_content_does_not_carry_the_bulk_past_the_limit(engine, content):
    result = through(engine, *content, structuredContent={"result": RECORDS})
    assert result.structured_content is None
    assert tokens.count(text_of(result)) <= 2000
    assert json.loads(original(engine, result)) == {"result": RECORDS}


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("more", [{}, {"structuredContent": {"result": RECORDS}}], ids=["bare", "wrapped"])
def test_records_in_a_block_each_are_kept_as_a_list(engine, indent, more):
    result = through(engine, *(block(json.dumps(record, indent=indent)) for record in RECORDS), **more)
    assert result.structured_content is None
    assert tokens.count(text_of(result)) <= 2000
    assert "of 400 records" in text_of(result)
    assert json.loads(original(engine, result)) == RECORDS


def test_structured_content_that_says_more_than_a_bulky_text_is_kept(engine):
    result = through(engine, block(LOG), structuredContent={"exit_code": 17})
    assert '"exit_code":17' in text_of(result)
    assert original(engine, result) == LOG


def test_text_and_structured_content_that_are_both_bulky_each_get_a_handle(engine):
    shown = text_of(through(engine, block(LOG), structuredContent={"items": RECORDS, "page": 1}))
    text, structured = map(engine.store.text, dict.fromkeys(re.findall(r"clair get (h-\w+)", shown)))
    assert tokens.count(shown) <= 2000
    assert (text, json.loads(structured)["items"]) == (LOG, RECORDS)


@pytest.mark.parametrize(
    ("tool", "text"),
    [("m.read_file", LOG), ("m.read_file", json.dumps(RECORDS, indent=1)), ("m.result", CODE)],
    ids=["log", "json", "code"],
)
def test_a_file_read_is_paged_and_never_rewritten(engine, tool, text):
    result = through(engine, block(text), tool=tool)
    page = text_of(result).rpartition("\n")[0]
    assert len(page) > 1000
    assert text.startswith(page)
    assert original(engine, result) == text


@pytest.mark.parametrize("tool", ["m.result", "m.read_file"])
@pytest.mark.parametrize("error", [StorageError, LimitError])
def test_a_result_that_cannot_be_stored_is_still_cut_to_the_limit(engine, monkeypatch, tool, error):
    def full(*_):
        raise error("full")

    monkeypatch.setattr(engine.store, "put", full)
    text = text_of(through(engine, block(LOG), tool=tool, structuredContent={"records": RECORDS}))
    assert tokens.count(text) <= 2000
    assert "could not be kept" in text.splitlines()[-1]
    assert "clair get" not in text


@pytest.fixture
def caching(engine_with, tmp_path):
    reads = {"readonly": ["count"], "cache_ttl": 600}
    return engine_with({"m": entry("--log", tmp_path / "log", **reads), "other": entry(**reads)})


def test_a_repeated_read_comes_from_the_cache_and_gives_its_age(caching):
    assert text_of(call_blocking(caching, "m.count", {"a": 1, "b": 2})) == "1"
    for _ in range(2):
        again = call_blocking(caching, "m.count", '{"b": 2, "a": 1}', readonly=True)
        assert re.fullmatch(r"1\n\[cached result, age \d+ s\]", text_of(again))
    assert ask(caching, "m.count", a=2) == 2


def test_a_cached_result_expires(caching, monkeypatch):
    assert ask(caching, "m.count") == 1
    later = time.time() + 601
    monkeypatch.setattr(result_cache, "time", type("Clock", (), {"time": lambda: later}))
    assert ask(caching, "m.count") == 2


def test_errors_are_not_cached(caching):
    assert [text_of(call_blocking(caching, "m.count", {"error": True})) for _ in range(2)] == ["1", "2"]


def test_a_write_clears_the_cache_of_its_own_server_only(caching):
    assert [ask(caching, "m.count"), ask(caching, "other.count")] == [1, 1]
    ask(caching, "m.write")
    assert [ask(caching, "m.count"), ask(caching, "other.count")] == [2, 1]


def test_a_read_that_overlapped_a_write_is_not_kept(caching, tmp_path):
    with ThreadPoolExecutor() as pool:
        slow = pool.submit(ask, caching, "m.count", seconds=0.3)
        eventually(lambda: "count" in events(tmp_path / "log"))
        ask(caching, "m.write")
    assert [slow.result(), ask(caching, "m.count", seconds=0.3)] == [1, 2]


def test_the_cache_drops_its_oldest_results_when_full(monkeypatch):
    monkeypatch.setattr(result_cache, "MAX_BYTES", 4000)
    cache = result_cache.ResultCache()
    for number in range(10):
        cache.put(bytes([number]), "x" * 700, cache.generation)
    assert [number for number in range(10) if cache.get(bytes([number]), 60)] == [6, 7, 8, 9]


def test_each_call_is_recorded_once(caching, monkeypatch):
    records = []
    monkeypatch.setattr("clair.ledger.recorder.Recorder.record", lambda _, event: records.append(event))
    ask(caching, "m.count"), ask(caching, "m.count"), through(caching, block(LOG))
    for tool in ("m.crash", "m.unknown"):
        with pytest.raises(ClairError):
            ask(caching, tool)
    records = [event for event in records if event.kind != "connect"]
    assert [(event.name, event.ok, event.cached) for event in records] == [
        ("m.count", True, False),
        ("m.count", True, True),
        ("m.result", True, None),
        ("m.crash", False, None),
        ("", False, None),
    ]
    assert records[2].tokens <= 2000 < records[2].baseline == tokens.count(LOG)
    assert caching.store.text(records[2].handle) == LOG
