"""Task shifts, handoffs, tiers, and what all the tools share."""

import json
import re
from pathlib import Path

import pytest
from support.talks import assistant, step, user

from clair import Clair, ClairError
from clair.manifest.load import load_manifest

DOCS = Path(__file__).resolve().parents[2] / "docs"
WORK = [
    user("The login form rejects valid passwords. Fix check_password in src/auth.py. Never log a password."),
    *step(1, "def check_password(given, stored): ...", "cat src/auth.py"),
    assistant(
        "We decided to hash with argon2. Next, add a test to tests/test_auth.py. Should old hashes expire?"
    ),
]


@pytest.mark.parametrize(
    "prompt",
    [
        "yes",
        "Now make that work for admins on mobile devices",
        "Document check_password for the support team's handbook",
        "The login form should show a hint about valid passwords",
        "Create a new task in the tracker about the login form's passwords",
    ],
)
def test_a_follow_up_is_no_task_shift(call, prompt):
    answer = call("detect_task_shift", messages=WORK, prompt=prompt)
    assert (answer["new_task"], answer["carry_over"]) == (False, [])


@pytest.mark.parametrize(
    "prompt", ["Draft a budget for our spring marketing campaign", "New task: style the login form"]
)
def test_a_task_shift_carries_rules_and_decisions_over(call, prompt):
    answer = call("detect_task_shift", messages=[*WORK, user(prompt)])
    assert answer["new_task"]
    assert answer["carry_over"] == ["Never log a password.", "We decided to hash with argon2."]


def test_meaning_links_a_prompt_that_shares_no_word(call, manifest):
    arguments = {
        "messages": ["My car will not start in cold weather."],
        "prompt": "Which automobile engines fail during winter?",
    }
    assert call("detect_task_shift", **arguments)["new_task"]
    manifest.write_text(json.dumps({"toolsets": ["history"]}))
    answer = call("detect_task_shift", **arguments)
    if "similarity" not in answer["reason"]:
        pytest.skip("the embedding model cannot be had")
    assert not answer["new_task"]


def test_a_handoff_holds_what_is_given_and_extracts_the_rest(call):
    packed = call(
        "handoff_pack", messages=WORK, task="Finish the login fix", next_steps="Open a pull request"
    )
    *sections, rest = call("handoff_load", handle=packed["handle"]).split("\n\n")
    assert sections == [
        "## Task\nFinish the login fix",
        "## Constraints\n- Never log a password.",
        "## Decisions\n- We decided to hash with argon2.",
        "## Files\n- src/auth.py\n- tests/test_auth.py",
        "## Open questions\n- Should old hashes expire?",
        "## Next steps\n- Open a pull request",
    ]
    assert rest.startswith("[4 messages left out: clair get h-")


def test_a_checkpoint_is_the_same_agents_after_a_restart(call, manifest, monkeypatch):
    monkeypatch.setenv("CLAIR_AGENT", "kilo")
    call("handoff_pack", task="Port the cart", checkpoint=True)
    call("handoff_pack", task="Someone else's job")
    with Clair(manifest) as restarted:
        assert restarted.call("clair.handoff_load").content[0].text == "## Task\nPort the cart"
    monkeypatch.setenv("CLAIR_AGENT", "other")
    with pytest.raises(ClairError, match="no checkpoint"):
        call("handoff_load")


@pytest.mark.parametrize(
    ("prompt", "tier", "model", "because"),
    [
        ("Fix the typo in the README", "fast", "small", "typo"),
        ("What is the capital of France?", "fast", "small", "6 words"),
        ("Implement pagination for the orders endpoint", "standard", None, "implement"),
        ("Find the root cause of this intermittent deadlock", "advanced", "large", "root cause"),
    ],
)
def test_a_prompt_gets_its_tier_with_the_reason_and_the_manifests_model(call, prompt, tier, model, because):
    answer = call("route_model", prompt=prompt)
    assert (answer["tier"], answer["model"]) == (tier, model)
    assert because in answer["reason"]
    assert call("route_model", messages=[*WORK, user(prompt)]) == answer


@pytest.mark.parametrize(
    ("tool", "arguments", "message"),
    [
        ("dedupe", {"messages": [{"text": "Hi"}]}, r"messages\[0\] has no `role`"),
        ("dedupe", {"messages": ["x"] * 50_001}, "at most 50,000 messages"),
        ("summarize_history", {"messages": ["x"], "preset": "extreme"}, "balanced"),
        ("optimize_request", {"request": {"model": "m"}}, "has `messages`"),
        ("optimize_request", {"messages": [{"role": "tool", "content": "x"}]}, "Anthropic's format"),
        ("detect_task_shift", {"messages": [assistant("Hi")]}, "give a `prompt`"),
        ("handoff_pack", {}, "give the `task`"),
        ("handoff_load", {"handle": "h-0000000000000000"}, "h-0000000000000000"),
        ("route_model", {"prompt": " "}, "give a `prompt`"),
    ],
)
def test_bad_input_gets_a_message_that_says_what_to_do(call, tool, arguments, message):
    with pytest.raises(ClairError, match=message):
        call(tool, **arguments)


def test_the_pages_manifests_load_and_its_python_runs(tmp_path, monkeypatch):
    examples = re.findall(r"```(yaml|python)\n(.*?)```", (DOCS / "proxy.md").read_text("utf-8"), re.DOTALL)
    assert examples
    monkeypatch.chdir(tmp_path)
    for language, text in examples:
        if language == "yaml":
            Path("manifest.yaml").write_text(text)
            load_manifest(tmp_path / "manifest.yaml")
        else:
            exec(text, {})
