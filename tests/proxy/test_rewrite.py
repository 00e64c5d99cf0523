"""The default rewrites, and the promise that what was sent once is sent again."""

import copy
import sqlite3
from contextlib import closing

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support.talks import BASH, FAILURE, assistant, handle_in, pytest_log, request, results, step, user

from clair.database import Database
from clair.engine.rewrite import results as rewrite_results
from clair.engine.rewrite.exchange import Exchange
from clair.errors import StorageError
from clair.ledger import controls
from clair.providers.events import json_bytes

LOG = pytest_log()
SMALL = pytest_log(25)
START = [user("Fix it"), *step(1, LOG)]
SOURCE = "\n".join(
    f"def price_{n}(cart):\n    total = cart.total * {n}\n    return total\n" for n in range(200)
)


def sent(engine, messages, session="", **fields):
    return results(engine.rewriter.rewrite(request(messages, **fields), session).request)


def test_a_result_that_was_not_the_newest_at_first_sight_is_never_shrunk(engine_with):
    engine = engine_with()
    assert sent(engine, [*START, *step(2, "ok")]) == [LOG, "ok"]
    assert sent(engine, START) == [LOG]


def test_the_clients_request_is_not_modified(engine_with):
    given = request(START)
    before = copy.deepcopy(given)
    assert engine_with().rewriter.rewrite(given).request != before == given


@pytest.mark.parametrize(
    "read",
    [
        step(1, LOG, tool="Read"),
        step(1, LOG, tool="filesystem__read_text_file"),
        step(1, LOG, tool="mcp__clair__clair_get"),
        step(1, LOG, "view", tool="files"),
        step(1, LOG, "cd build && sed -n 1,900p ci.log"),
        step(1, LOG, "clair get h-0123456789abcdef"),
    ],
)
def test_a_file_read_or_a_fetch_is_never_altered_even_when_repeated(engine_with, read):
    engine = engine_with()
    assert sent(engine, [user("Fix it"), *read]) == [LOG]
    assert sent(engine, [user("Fix it"), *read, *read]) == [LOG, LOG]


def test_source_code_from_an_unknown_tool_is_not_shrunk_or_folded(engine_with):
    engine, edited = engine_with(), SOURCE.replace("* 7\n", "* 8\n")
    messages = [user("Fix it"), *step(1, SOURCE, tool="fetch")]
    assert sent(engine, messages) == [SOURCE]
    assert sent(engine, [*messages, *step(2, edited, tool="fetch")]) == [SOURCE, edited]


def test_a_shrunk_listing_keeps_the_lines_that_the_task_is_after(engine_with):
    paths = [f"src/shop/part{n}/models.py" for n in range(900)]
    paths.insert(431, "src/shop/coupons/models.py")
    listing = step(1, "\n".join(paths), "find src")
    kept = [sent(engine_with(), [user(task), *listing])[0] for task in ("Coupons expire early", "Fix it")]
    assert ["coupons/" in text for text in kept] == [True, False]


def test_shrinking_needs_a_way_to_fetch(engine_with):
    assert sent(engine_with(), START) != [LOG]
    assert sent(engine_with(), START, tools=[BASH]) == [LOG]
    assert sent(engine_with(proxy={"agent_has_shell": True}), START, "other", tools=[BASH]) != [LOG]


def test_a_repeat_shows_what_changed_and_names_what_it_repeats(engine_with):
    engine, fixed = engine_with(), SMALL.replace(FAILURE + "\n", "").replace("1 failed", "0 failed")
    messages = [user("Fix it"), *step(1, SMALL)]
    sent(engine, messages)
    sent(engine, messages := [*messages, *step(2, SMALL)])
    first, same, changed = sent(engine, [*messages, *step(3, fixed)])
    assert first == SMALL
    assert same.startswith("[All 28 lines are the same as the earlier result of `bash pytest -v`")
    assert "0 failed" in changed
    assert "[24 lines as before]" in changed
    assert FAILURE not in changed
    assert engine.store.text(handle_in(changed)) == fixed


def test_a_repeat_is_sent_whole_once_the_client_drops_its_first_copy(engine_with):
    engine = engine_with()
    assert sent(engine, [user("Fix it"), *step(1, SMALL), *step(2, SMALL)])[1] != SMALL
    assert sent(engine, [user("Fix it"), *step(1, "[cleared]"), *step(2, SMALL), *step(3, "ok")])[1] == SMALL


def test_a_rewrite_is_repeated_when_the_client_edits_other_messages(engine_with):
    engine = engine_with()
    shrunk = sent(engine, [user("Fix it"), *step(0, SMALL), *step(1, LOG)])[1]
    later = [user([{"type": "text", "text": "Fix it"}]), *step(0, "[cleared]"), *step(1, LOG), *step(2, "ok")]
    assert sent(engine, later, system="Today is another day.")[1] == shrunk


def test_conversations_are_kept_apart_by_session_and_by_first_message(engine_with):
    engine, later = engine_with(), step(2, "ok")
    assert sent(engine, START, "a") != [LOG]
    assert sent(engine, [*START, *later], "b")[0] == LOG
    assert sent(engine, [user("Another task"), *START[1:], *later], "a")[0] == LOG
    assert sent(engine, [*START, *later], "a")[0] != LOG


def test_past_the_cap_the_idlest_conversation_is_forgotten(engine_with, clair_home):
    engine, later = engine_with(proxy={"max_conversations": 2}), [*START, *step(2, "ok")]
    for session in "abac":
        sent(engine, START, session)
    with closing(sqlite3.connect(clair_home / "proxy.sqlite")) as db:
        assert db.execute("SELECT count(DISTINCT conversation) FROM decisions").fetchone() == (2,)
    assert [sent(engine, later, session)[0] == LOG for session in "acb"] == [False, False, True]


def test_a_handle_works_again_after_the_store_was_cleared(engine_with):
    engine = engine_with()
    (shrunk,) = sent(engine, START)
    engine.store.clear()
    assert sent(engine, [*START, *step(2, "ok")])[0] == shrunk
    assert engine.store.text(handle_in(shrunk)) == LOG


def test_when_a_new_rewrite_fails_the_old_ones_still_hold(engine_with, monkeypatch):
    engine, other = engine_with(), pytest_log(name="tax")
    (shrunk,) = sent(engine, START)

    def fail(*_, **__):
        raise RuntimeError

    with monkeypatch.context() as patched:
        patched.setattr(rewrite_results, "shrink_output", fail)
        assert sent(engine, [*START, *step(2, other)]) == [shrunk, other]
    assert sent(engine, [*START, *step(2, other), *step(3, "ok")]) == [shrunk, other, "ok"]


def test_with_a_damaged_journal_results_are_still_shrunk_and_repeated(engine_with, clair_home):
    (clair_home / "proxy.sqlite").write_bytes(b"not a database" * 100)
    engine = engine_with()
    (shrunk,) = sent(engine, START)
    assert len(shrunk) < len(LOG) / 4
    assert sent(engine, [*START, *step(2, "ok")]) == [shrunk, "ok"]


def test_a_result_that_is_cut_on_a_full_disk_stays_the_same_once_there_is_room(engine_with, monkeypatch):
    engine, later = engine_with(), [*START, *step(2, "ok")]

    def full(*_):
        raise StorageError("the disk is full")

    with monkeypatch.context() as patched:
        patched.setattr(Database, "writing", full)
        (cut,) = sent(engine, START)
        assert len(cut) < len(LOG) / 4
        assert "could not be kept" in cut
        assert sent(engine, later) == [cut, "ok"]
    assert sent(engine, later) == [cut, "ok"]
    assert sent(engine_with(), later) == [cut, "ok"]


def test_a_rule_that_feedback_switched_off_repeats_what_it_sent_and_makes_nothing_new(engine_with):
    engine, other = engine_with(), pytest_log(name="tax")
    for _ in range(3):
        exchange = Exchange(engine.rewriter, "/v1/messages", json_bytes(request(START)), "")
        exchange.finish("", {"input_tokens": 600}, ok=True)
        engine.recorder.flush()
        off = controls.rate(engine.recorder, "rewrite", good=False)
    assert off == ["shrink"]
    assert sent(engine, [*START, *step(2, other)]) == [*results(exchange.request), other]
    assert results(exchange.request) != [LOG]


def test_a_control_conversation_passes_untouched_even_after_the_share_changes(engine_with):
    body = json_bytes(request(START))
    engine = engine_with(ledger={"control_share": 0.5})
    untouched = [Exchange(engine.rewriter, "/v1/messages", body, str(n)).body is body for n in range(30)]
    assert 5 < sum(untouched) < 25
    engine = engine_with()
    assert [
        Exchange(engine.rewriter, "/v1/messages", body, str(n)).body is body for n in range(30)
    ] == untouched


@settings(max_examples=20, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.tuples(st.sampled_from([LOG, SMALL, SOURCE, "ok", None]), st.booleans()), max_size=7),
    st.uuids(),
)
def test_any_conversation_is_append_only_whichever_turns_the_proxy_sees(engine_with, turns, session):
    engine, messages, before = engine_with(), [user("Fix it")], []
    for output, is_seen in turns:
        messages = [*messages, *(step(1, output) if output else [assistant("Done."), user("Go on")])]
        if is_seen:
            now = engine.rewriter.rewrite(request(messages), str(session)).request["messages"]
            assert now[: len(before)] == before
            before = now
