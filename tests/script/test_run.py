"""Scripts over a plain async function."""

import asyncio
import json
import time

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.gateway import eventually
from support.probe import asked

from clair.errors import AccessError, ClairError, LimitError, UpstreamError
from clair.script import run, run_script, sandbox

pytestmark = pytest.mark.anyio


class Tools:
    def __init__(self):
        self.calls = []
        self.cancelled = False

    async def __call__(self, tool, arguments):
        self.calls.append((tool, arguments))
        match tool:
            case "broken":
                raise UpstreamError("no such ticket")
            case "faulty":
                raise ZeroDivisionError("secret")
            case "denied":
                raise AccessError("it is denied")
            case "script":
                outcome = await run_script(arguments["code"], self)
                if outcome.error:
                    raise UpstreamError(outcome.error)
                return outcome.value
            case "slow":
                try:
                    await asyncio.sleep(arguments.get("seconds", 600))
                except asyncio.CancelledError:
                    self.cancelled = True
                    raise
        return arguments


@pytest.fixture
def tools():
    return Tools()


def sandboxes():
    return [
        child
        for child, name in asked(psutil.Process().children(), "name").items()
        if name.startswith("monty")
    ]


async def failure_of(code, tools, keep=lambda text: None):
    outcome = await run_script(code, tools)
    assert outcome.error, outcome
    return outcome.failure(keep)


@pytest.mark.parametrize(
    ("code", "output"),
    [
        ("print('a', 1)\n{'é': [1, None]}", 'a 1\n{"é":[1,null]}'),
        ("'two\\nlines'", "two\nlines"),
        ("0", "0"),
        ("[]", "[]"),
        ("from collections import Counter\nCounter('aab').most_common()", '[["a",2],["b",1]]'),
        ("{10, 9, 'a'}", '[9,10,"a"]'),
        ("{(1, 'a'): 2, None: float('nan')}", '{"[1,\\"a\\"]":2,"null":"nan"}'),
        (
            "import datetime, decimal\n[datetime.date(2026, 1, 2), decimal.Decimal('1.10')]",
            '["2026-01-02","1.10"]',
        ),
        ("from dataclasses import dataclass\n@dataclass\nclass P:\n    x: int\nP(1)", '{"x":1}'),
        ("```python\n1 + 1\n```", "2"),
        ("\n    x = 1\r\n    x + 1\r\n", "2"),
        ("'''a\n  \nb'''", "a\n  \nb"),
        ("[true, false, null]", "[true,false,null]"),
        ("return 3", "3"),
    ],
)
async def test_the_output_is_what_was_printed_and_the_last_expression(tools, code, output):
    outcome = await run_script(code, tools)
    assert outcome.printed + outcome.last_expression() == output


async def test_a_script_without_output_says_that_it_ran(tools):
    assert "ended after 1 call," in (await run_script("x = call('echo')", tools)).last_expression()


@pytest.mark.parametrize(
    "code",
    [
        "call('echo', {'id': 1})",
        "call('echo', id=1)",
        "call(id='echo', arguments={'id': 1})",
        "call(tool='echo', id=1)",
        "await call('echo', {'id': 1})",
        "f = call\nf('echo', {'id': 1})",
        "import asyncio\nasync def f():\n    await asyncio.sleep(0)\n    return await call('echo', id=1)\n"
        "(await asyncio.gather(f()))[0]",
    ],
)
async def test_a_call_can_be_written_as_models_write_it(tools, code):
    outcome = await run_script(code, tools)
    assert (outcome.error, outcome.value, tools.calls) == (None, {"id": 1}, [("echo", {"id": 1})])


@pytest.mark.parametrize("code", ["call()", "call(1)", "call('echo', [1])", "call('echo', {}, {})"])
async def test_a_malformed_call_reaches_no_tool(tools, code):
    assert 'TypeError: write call("server.tool"' in await failure_of(code, tools)
    assert not tools.calls


@given(
    st.recursive(
        st.none()
        | st.booleans()
        | st.integers()
        | st.floats(allow_nan=False, allow_infinity=False)
        | st.text(),
        lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
        max_leaves=10,
    )
)
def test_json_passes_through_a_script_unchanged(value):
    async def call(tool, arguments):
        return arguments if tool == "echo" else value

    outcome = asyncio.run(run_script("call('echo', {'v': call('get')})", call))
    assert json.loads(outcome.last_expression()) == {"v": value}


async def test_a_tools_error_can_be_caught(tools):
    code = """
caught = []
for tool in ['broken', 'denied']:
    try:
        call(tool)
    except Exception as error:
        caught.append(error)
caught"""
    assert (await run_script(code, tools)).value == [
        "RuntimeError: no such ticket",
        "PermissionError: it is denied",
    ]


async def test_a_failure_gives_the_line_the_cause_and_the_calls_and_repeats_none(tools):
    code = "def title(t):\n    return t['title']\nprint('é')\ntitle(call('echo', {'rows': [1, 2, 3]}))"
    outcome = await run_script(code, tools)
    assert outcome.failure(lambda text: None).splitlines() == [
        "The script failed at line 2: return t['title']",
        "KeyError: title",
        "These calls already ran. Nothing was undone, so leave out those that write:",
        '1. echo {"rows":[1,2,3]}',
        'echo last gave: {"rows":[1, and 2 more]}',
    ]
    assert (outcome.printed, len(tools.calls)) == ("é\n", 1)


async def test_a_fault_in_a_tool_still_lists_the_calls(tools):
    text = await failure_of("try:\n    call('denied')\nexcept OSError:\n    call('faulty')", tools)
    assert "a fault in CLAIR (ZeroDivisionError)" in text
    assert "1. denied {} was refused\n2. faulty {} was interrupted" in text
    assert "secret" not in text


async def test_many_calls_are_counted_and_kept_behind_a_handle(tools):
    kept = []
    code = "for n in range(50):\n    call('echo', {'n': n})\ncall('broken')"
    text = await failure_of(code, tools, lambda text: kept.append(text) or "HANDLE")
    assert 'echo × 50. The last: echo {"n":49}\nbroken × 1, of which 1 failed' in text
    assert "All 51 calls: clair get HANDLE" in text
    assert kept[0].splitlines()[49:] == ['50. echo {"n":49}', "51. broken {} failed"]


@pytest.mark.parametrize(
    ("second_line", "cause"),
    [("x = (", "SyntaxError"), ("del x", "'del' statement"), ("def f(): yield 1", "yield")],
)
async def test_code_that_cannot_be_parsed_makes_no_call(tools, second_line, cause):
    text = await failure_of(f"x = call('echo')\n{second_line}", tools)
    assert "at line 2" in text
    assert cause in text
    assert not tools.calls


async def test_a_script_has_no_files_network_or_environment(tools, tmp_path, monkeypatch):
    monkeypatch.setenv("SECRET", "hunter2")
    (secret := tmp_path / "secret").write_text("hunter2")
    for code in (
        f"open({str(secret)!r}).read()",
        f"import pathlib\npathlib.Path({str(secret)!r}).write_text('x')",
        "import os\nos.getenv('SECRET')",
        "import socket",
        "import subprocess",
    ):
        assert "hunter2" not in await failure_of(code, tools)
    assert secret.read_text() == "hunter2"


async def test_the_modules_that_an_error_names_can_be_imported(tools):
    advice = (await failure_of("import requests", tools)).partition("can import ")[2].partition(".")[0]
    assert (await run_script(f"import {advice.replace(' and ', ', ')}\n1", tools)).value == 1


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("'a' * 10**9", "A script may hold 512 MB"),
        ("while True:\n    print('a' * 10**6)", "print 10 MB"),
        ("def f():\n    f()\nf()", "RecursionError"),
        ("x = ['a' * 10**6]\nfor _ in range(40):\n    x = [x, x]\nx", "the last expression holds over"),
        ("x = []\nfor _ in range(5000):\n    x = [x]\ncall('echo', {'x': x})", "an argument is nested over"),
        ("10**5000", "over 3,000 digits"),
    ],
)
async def test_memory_and_size_are_limited(tools, code, cause):
    assert cause in await failure_of(code, tools)


async def test_computing_is_limited_and_the_limit_cannot_be_caught(tools, monkeypatch):
    monkeypatch.setattr(sandbox, "COMPUTE_SECONDS", 0.2)
    code = "call('echo')\ntry:\n    while True: pass\nexcept BaseException:\n    call('late')"
    assert (await failure_of(code, tools)).startswith(
        "The script failed after line 1.\nTimeoutError: a script may"
    )
    assert tools.calls == [("echo", {})]


async def test_the_whole_time_is_limited(tools, monkeypatch):
    monkeypatch.setattr(run, "MAX_SECONDS", 1)
    text = await failure_of("x = 1\ncall('slow')", tools)
    assert "at line 2" in text
    assert "slow {} was interrupted, and may have taken effect" in text
    assert tools.cancelled
    assert "may take 1 s" in await failure_of("import time\ntime.sleep(1000)", tools)


async def test_nested_scripts_share_the_limit_of_calls_which_cannot_be_caught(tools, monkeypatch):
    monkeypatch.setattr(run, "MAX_CALLS", 10)
    code = """
while True:
    try:
        call('script', {'code': 'for _ in range(6): call("echo")'})
    except BaseException:
        pass"""
    assert "may make 10 calls" in await failure_of(code, tools)
    assert len(tools.calls) == 10


async def test_nesting_is_limited(tools):
    code = "1"
    for _ in range(run.MAX_NESTING - 1):
        code = f"call('script', code={code!r})"
    assert (await run_script(code, tools)).value == 1
    assert "nested 3 deep" in await failure_of(f"call('script', code={code!r})", tools)


async def test_long_code_is_refused(tools):
    with pytest.raises(LimitError, match="1,000,000 characters"):
        await run_script("#" * 1_000_001, tools)


@pytest.mark.parametrize("wait", ["while True: pass", "call('slow')", "import time; time.sleep(600)"])
async def test_cancelling_ends_the_sandbox_and_makes_no_more_calls(tools, monkeypatch, wait):
    monkeypatch.setattr(sandbox, "COMPUTE_SECONDS", 600)
    task = asyncio.create_task(run_script(f"call('echo')\n{wait}\ncall('late')", tools))
    await asyncio.to_thread(eventually, lambda: len(tools.calls) == 1 + ("slow" in wait) and sandboxes())
    await asyncio.sleep(0.1)
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    eventually(lambda: not sandboxes())
    assert ("late", {}) not in tools.calls


async def test_progress_rises_while_a_call_is_slow_and_ends_with_the_script(tools, monkeypatch):
    monkeypatch.setattr(run, "PROGRESS_SECONDS", 0.02)
    reports = []

    async def progress(done, total, message):
        reports.append((done, message))

    await run_script("call('slow', seconds=0.5)", tools, progress)
    seen = len(reports)
    await asyncio.sleep(0.1)
    assert len(reports) == seen > 1
    assert reports[0][0] < reports[-1][0]
    assert reports[-1][1] == "call 1: slow"


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="needs tzset")
async def test_the_clock_is_the_users(tools):
    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("TZ", "XXX-9")
            time.tzset()
            outcome = await run_script("import datetime\ndatetime.datetime.now().astimezone()", tools)
    finally:
        time.tzset()
    assert outcome.value.endswith("+09:00")


async def test_a_missing_sandbox_is_a_clear_error(tools, monkeypatch, tmp_path):
    monkeypatch.setenv("MONTY_BIN", str(tmp_path / "none"))
    with pytest.raises(ClairError, match="cannot start"):
        await run_script("1", tools)


async def test_the_usual_modules_need_no_import_and_their_names_stay_free(tools):
    outcome = await run_script("re = 4\njson.dumps([math.sqrt(re)])", tools)
    assert outcome.value == "[2.0]"


async def test_a_script_that_only_assigns_its_answer_shows_its_last_results(tools):
    outcome = await run_script('result = call("create", {"id": 7})', tools)
    assert outcome.last_expression().endswith('create last gave: {"id":7}')
