"""A result reaches a script as text or as data, whichever the script means, or the reply says otherwise."""

import json

import pytest

from clair.script import Parsed, run_script
from clair.script.source import read_source

pytestmark = pytest.mark.anyio

PACKAGE = '{\n  "name": "shop",\n  "version": "1.10"\n}\n'
TEXTS = {
    "file": PACKAGE,
    "shell": json.dumps({"exit_code": 1, "stdout": "ok\nFAILED größe\nan error\n"}),
    "log": json.dumps({"exit_code": 0, "stdout": "ok\n" * 50}),
    "tree": json.dumps([{"name": "a.py"}]),
    "names": json.dumps(["Anne", "Bo"]),
    "count": "2",
}
READ = 'def read():\n    return call("file")\n'


async def tools(tool, arguments):
    return Parsed(json.loads(TEXTS[tool]), TEXTS[tool]) if tool in TEXTS else arguments or "done"


async def outcome_of(code):
    outcome = await run_script(code, tools)
    assert not outcome.error
    return outcome


@pytest.mark.parametrize(
    "code",
    [
        '"FAILED" in call("shell")',
        '"größe" in call("shell")',
        '"a.py" in call("tree")',
        'r = call("shell")\nprint(r)\nnot ("FAILED" not in r)',
        'word = "FAILED"\nword in call("shell")',
        'r = call("shell")\nall(word in r for word in ("ok", "FAILED"))',
        'r = call("tree")\nr = call("shell")\n"FAILED" in r',
        READ + '"shop" in read()',
        'def failed(output):\n    return "FAILED" in output\nfailed(call("shell"))',
    ],
)
async def test_in_finds_words_inside_json(code):
    assert (await outcome_of(code)).value is True


async def test_a_word_that_may_have_been_meant_as_a_key_is_named():
    assert not (await outcome_of('"FAILED" in call("shell")')).notes
    (note,) = (await outcome_of('[\n"error" in call("shell") for _ in range(3)]')).notes
    assert note == 'Line 2: a result of shell has no key "error", so `in` searched its whole text.'


@pytest.mark.parametrize(
    ("code", "value"),
    [
        ('"stdout" in call("shell")', True),
        ('"PASSED" in call("shell")', False),
        ('"Ann" in call("names")', False),
        ('r = call("shell")\nr["error"] if "error" in r else r["exit_code"]', 1),
        ('old = call("tree")\n[t for t in call("tree") if t not in old]', []),
        ('r = call("shell")\n"FAILED" in r["stdout"]', True),
        ('r = call("file")\n"shop" in r.keys()', False),
        ('"FAILED" in json.dumps(call("shell"))', True),
        ('runs = [call("shell")]\n["FAILED" in r["stdout"] for r in runs]', [True]),
    ],
)
async def test_in_still_tests_keys_and_members(code, value):
    outcome = await outcome_of(code)
    assert (outcome.value, outcome.notes) == (value, [])


@pytest.mark.parametrize(
    ("code", "value"),
    [
        ('kept = []\nr = call("shell")\nif "error" not in r: kept.append(r)\nkept[0]["exit_code"]', 1),
        ('texts = {n: call("file") for n in "ab"}\n[n for n, t in texts.items() if "shop" in t]', []),
        ('other = call("file")\n[key for key in call("shell") if key not in other]', ["exit_code", "stdout"]),
    ],
)
async def test_an_in_that_could_mean_either_is_named_once(code, value):
    outcome = await outcome_of(code)
    assert outcome.value == value
    assert ["tests only keys" in note for note in outcome.notes] == [True]


@pytest.mark.parametrize(
    ("code", "value"),
    [
        ('t = call("file")\nt = t.replace("shop", "store")\nt', PACKAGE.replace("shop", "store")),
        (READ + 'call("echo", content=read())["content"]', PACKAGE),
        (READ + '[len(read().splitlines()), json.loads(read())["name"]]', [4, "shop"]),
        ('t = call("file")\ncall("echo", {"content": f"{t}!"})["content"]', PACKAGE + "!"),
        ('call("file") + "!"', PACKAGE + "!"),
        ('def size(t):\n    return len(t.splitlines())\nsize(call("file"))', 4),
        ('t = call("file")\n[[t.strip() for t in [" a"]], t["name"]]', [["a"], "shop"]),
        ('n = call("count")\ncall("echo", text=f"{n} {n + 1}")["text"]', "2 3"),
        ('def run(t):\n    return call(t)\n[len(run("names")), run("prose").upper()]', [2, "DONE"]),
        ('def again(x, n):\n    return again(x, n - 1) if n else x\nagain(call("names"), 2)', ["Anne", "Bo"]),
        ("datetime.date(2026, 1, 2)", "2026-01-02"),
    ],
)
async def test_a_result_is_followed_through_names_and_functions(code, value):
    assert (await outcome_of(code)).value == value


async def test_a_script_that_splits_a_wrapped_text_is_told_where_its_lines_are():
    (note,) = (await outcome_of('call("log").splitlines()')).notes
    assert note.endswith('Its lines are in ["stdout"].')
    for code in ('call("log")["stdout"].splitlines()', 'call("file").splitlines()'):
        assert not (await outcome_of(code)).notes


def test_a_chain_too_long_to_follow_is_left_as_it_is():
    code = 'x = call("file")\n' + "x = x\n" * 5000
    assert read_source(code).code == code
