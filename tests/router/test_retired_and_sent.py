"""Tools that are marked as retired, and what a session remembers."""

import pytest

from clair import Clair, ClairError
from clair.router.items import Tool
from clair.store import Store


@pytest.mark.parametrize(
    ("description", "retired"),
    [
        ("List orders - DEPRECATED use orders", True),
        ("DEPRECATED List orders", True),
        ("[LEGACY] List orders.", True),
        ("List orders. Superseded by orders.", True),
        ("List orders (obsolete)", True),
        ("Deprecated packages of a project", False),
        ("Legacy-system orders", False),
        ("List obsolete orders - legacy ones too", False),
    ],
)
def test_a_retired_tool_is_told_from_one_about_retired_things(description, retired):
    assert bool(Tool("m.a", "m", "a", {}, description, "clair_call").deprecation) == retired


@pytest.fixture
def clair(tmp_path):
    for name, setting in (("pdf", "triggers: [pdf]"), ("deploy", "disable-model-invocation: true")):
        (tmp_path / name).mkdir()
        (tmp_path / name / "SKILL.md").write_text(
            f"---\nname: {name}\ndescription: Do\n{setting}\n---\nDo it."
        )
    (tmp_path / "manifest.yaml").write_text("routing: {mode: keyword}\nskill_dirs: [.]\n")
    with Clair(tmp_path / "manifest.yaml") as clair:
        yield clair


def test_a_route_that_sends_nothing_new_writes_no_session(clair, monkeypatch):
    writes, write = [], Store.set_note
    monkeypatch.setattr(Store, "set_note", lambda *given: writes.append(write(*given)))
    texts = [clair.route("a pdf", session_id="s").text for _ in range(3)]
    assert ["already sent" in text for text in texts] == [False, True, True]
    assert len(writes) == 1


def test_a_skill_that_only_the_user_may_call_for_is_never_suggested(clair):
    with pytest.raises(ClairError, match=r'"deploys"\.$'):
        clair.get("deploys")
