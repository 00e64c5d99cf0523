"""Calls and scripts as models write them work at the first try, and no spelling gets round a rule."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import mock_upstream
from support.gateway import ask
from support.serving import text_of

from clair.engine.calls.arguments import CallArguments
from clair.engine.calls.ids import meant
from clair.errors import AccessError, InputError, NotFoundError
from clair.gateway.arguments import typed_arguments
from clair.script.source import read_source

TEXT = {"type": "string"}
OPTIONS = {"type": "object", "properties": {"dryRun": {"type": "boolean"}}, "required": ["mode"]}
SCHEMA = {
    "type": "object",
    "$defs": {"Options": OPTIONS},
    "properties": {
        "id": TEXT,
        "cursor": TEXT,
        "limit": {"type": "number"},
        "pages": {"type": "array", "items": {"type": "integer"}},
        "either": {"type": ["string", "integer"]},
        "options": {"anyOf": [{"$ref": "#/$defs/Options"}, {"type": "null"}]},
    },
}
PACKAGE = '{\n  "version": "1.10"\n}\n'
HEDGE = 'def text(x):\n    return x["content"] if isinstance(x, dict) else x\n'
READ = f'call("m.read_file", result={mock_upstream.text(PACKAGE)!r})'


@pytest.fixture
def engine(engine_with, tmp_path):
    tools = [{"name": f"git_{name}", "inputSchema": SCHEMA} for name in ("add", "log", "reset", "push")]
    (tmp_path / "tools.json").write_text(json.dumps({"tools": tools}))
    rules = {"deny": ["git_reset"], "pin": ["git_push"], "readonly": ["git_log"]}
    git = mock_upstream.entry("--tools", tmp_path / "tools.json", "--log", tmp_path / "log", **rules)
    return engine_with({"git": git, "m": mock_upstream.entry()})


def script(engine, code):
    return engine.calls.call_blocking("clair.script", {"code": code})


def test_a_short_id_calls_its_tool_once_even_before_the_tools_are_known(engine, tmp_path):
    ids = ["git.add", "Git.git_add", "git.gitAdd", "git_add", "git add", "mcp__git__git_add", "git_git_add"]
    for id in ids:
        assert ask(engine, id, id="a") == {"id": "a"}
    assert mock_upstream.events(tmp_path / "log").count("git_add") == len(ids)
    assert engine.fetcher.get("git.add") == engine.fetcher.get("git.git_add")
    assert text_of(engine.calls.call_blocking("script", {"code": "1 + 1"})) == "2"


@pytest.mark.parametrize("id", ["git.reset", "git.push", "git.gitPush", "git-reset"])
def test_no_spelling_reaches_a_denied_or_pinned_tool(engine, tmp_path, id):
    engine.upstreams.refresh()
    with pytest.raises(AccessError):
        engine.calls.call_blocking(id)
    assert "PermissionError" in text_of(script(engine, f"call({id!r})"))
    with pytest.raises(AccessError):
        engine.calls.call_blocking("git.add", readonly=True)
    assert not [event for event in mock_upstream.events(tmp_path / "log") if event.startswith("git_")]


def test_kilo_codes_name_for_a_tool_denies_it_and_allows_nothing(engine_with):
    engine = engine_with({"m": mock_upstream.entry(deny=["m_write"], readonly=["m_echo"])})
    for tool, readonly in (("m.write", False), ("m.echo", True)):
        with pytest.raises(AccessError):
            engine.calls.call_blocking(tool, readonly=readonly)


def test_a_query_finds_a_json_field_as_the_shrunk_view_shows_it(engine):
    handle = engine.store.put(json.dumps([{"id": 1}, {"id": 2}], indent=1))
    assert '"id": 2' in engine.fetcher.get(handle, '"id":2')


def test_only_a_servers_subject_may_be_left_out_of_a_name():
    names = {
        "web": ["browser_click", "browser_type", "browser_close"],
        "db": ["drop_table", "drop_view", "drop_index"],
        "one": ["truncate_log"],
    }
    assert meant("web.click", names) == [("web", "browser_click")]
    assert meant("db.table", names) == meant("one.log", names) == meant("click", names) == []


def test_an_mcp_tool_that_is_sent_through_a_call_is_named_as_such(engine):
    with pytest.raises(NotFoundError, match="clair_offload is no catalog tool"):
        engine.calls.call_blocking("clair.offload")


def test_a_subtask_of_the_index_can_be_fetched(engine):
    assert "options: columns?, pattern" in engine.fetcher.get("regex_extraction")


def test_values_get_the_types_that_the_index_does_not_show(engine):
    given = {"id": 7, "limit": "5", "pages": '["1", 2]', "options": {"mode": 1, "dryRun": "true"}}
    sent = {"id": "7", "limit": 5, "pages": [1, 2], "options": {"mode": 1, "dryRun": True}}
    assert ask(engine, "git.git_add", **given) == sent
    unchanged = {"id": 1.10, "limit": "007", "pages": "1", "either": "5", "cursor": None}
    assert ask(engine, "git.git_add", **unchanged) == unchanged
    assert ask(engine, "git.git_log", cursor=None, options=None) == {"options": None}


@given(st.dictionaries(st.sampled_from(list(SCHEMA["properties"])), st.text() | st.integers() | st.none()))
def test_typing_keeps_every_argument_and_is_done_in_one_pass(arguments):
    typed = typed_arguments(SCHEMA, arguments, drop_nulls=False)
    assert typed.keys() == arguments.keys()
    assert typed_arguments(SCHEMA, typed, drop_nulls=False) == typed


@pytest.mark.parametrize(
    ("options", "complaint"),
    [({"mode": 1, "dry_run": True}, "write dryRun for dry_run"), ({}, "is missing: options.mode")],
)
def test_nested_arguments_are_checked_before_the_call(engine, tmp_path, options, complaint):
    with pytest.raises(InputError, match=complaint):
        engine.calls.call_blocking("git.git_add", {"options": options})
    assert "git_add" not in mock_upstream.events(tmp_path / "log")


def test_a_tools_arguments_may_stand_beside_its_id():
    flat = {"name": "a", "id": 1}
    assert CallArguments.read("clair_call", {"tool": "m.echo", **flat}).arguments == flat
    with pytest.raises(InputError, match="Did you mean arguments"):
        CallArguments.read("clair_call", {"tool": "m.echo", "argumnets": flat})


@pytest.mark.parametrize(
    ("code", "reply"),
    [
        ('READ["version"]', "1.10"),
        ('é = "é"; json.loads(READ)["version"]', "1.10"),
        ('import json as j\ndef read():\n    return READ\nj.loads(read())["version"]', "1.10"),
        ('from json import loads\nloads(READ)["version"] + loads(\'"!"\')', "1.10!"),
        ('READ.replace("1.10", "2")', PACKAGE.replace("1.10", "2")),
        ("text = await READ\nlen(text.splitlines())", "3"),
        ('re.findall(r"\\d+", READ)', '["1","10"]'),
        ('text = READ\ncall("m.echo", {"content": text})["content"]', PACKAGE),
        ('r = READ\nr.strip() if isinstance(r, str) else r["version"]', "1.10"),
        ('r = READ\nsize = len(r)\nr = " a "\n[size, r.strip()]', '[1,"a"]'),
        (
            "import asyncio\nasync def one():\n    return 1\nawait asyncio.gather(one(), READ)",
            '[1,{"version":"1.10"}]',
        ),
        ('READ.count("\\n")', "3"),
        (HEDGE + "len(text(READ).splitlines())", "3"),
        (HEDGE + 'text(call("m.echo", content=" a ")).strip()', "a"),
        ('r = READ\nt = r.get("content") if isinstance(r, dict) else r\nlen(t.splitlines())', "3"),
        ('def version(x):\n    return x["version"]\nversion(READ).strip()', "1.10"),
        ('Counter("aab").most_common(1)', '[["a",2]]'),
    ],
)
def test_a_script_gets_a_result_in_the_form_that_it_uses(engine, code, reply):
    assert text_of(script(engine, code.replace("READ", READ))) == reply


@given(
    st.lists(
        st.sampled_from(["json.loads(x)", "é", "\n", "\r", "\f", " ", ";", "x = ", "call(1)", ".strip()"])
    )
)
def test_reading_a_script_moves_no_byte(parts):
    code = "".join(parts)
    source = read_source(code)
    assert source.code.replace("_ld       ", "json.loads") == code
    assert all(code.encode()[start:].startswith(b"call") for start in source.uses)


def test_text_that_is_no_json_fails_on_the_scripts_own_line(engine):
    assert 'at line 2: json.loads("a")' in text_of(script(engine, 'str = 1\njson.loads("a")'))


def test_a_failed_script_brings_a_servers_instructions_once(engine):
    codes = ['call("m.echo")', 'call("m.echo")["a"]', 'call("m.echo")["a"]']
    assert ["Handle with care" in text_of(script(engine, code)) for code in codes] == [False, True, False]


def test_notes_reach_the_agent_though_the_script_returns_none_of_them(engine):
    query = {"sql": "SELECT * FROM t WHERE status = 'Paid'", "tables": {"t": [{"status": "paid"}]}}
    code = f'len(call("clair.query", {query})["rows"]), "hit" in call("m.echo", out="a hit")'
    reply = text_of(script(engine, code))
    assert reply.startswith("[0,true]")
    assert 'has "paid", and not "Paid"' in reply
    assert "Line 1: a result of m.echo" in reply
