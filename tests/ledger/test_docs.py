import re
import shlex
from pathlib import Path

import pytest
from support.ledger_history import enter, history

from clair.cli import main
from clair.manifest.load import load_manifest

DOCS = Path(__file__).resolve().parents[2] / "docs"
REPORTS = (DOCS / "reports.md").read_text("utf-8")
LEARNING = (DOCS / "routing.md").read_text("utf-8").partition("## Learning from misses")[2]


def blocks(text, language):
    found = re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)
    assert found
    return found


@pytest.mark.parametrize("text", [REPORTS, LEARNING], ids=["reports", "learning"])
def test_the_manuals_commands_run(text, manifest, monkeypatch, capsys):
    monkeypatch.setenv("CLAIR_MANIFEST", str(manifest))
    enter(history(300, days=5))
    for line in "".join(blocks(text, "sh")).splitlines():
        assert main(shlex.split(line, comments=True)[1:]) == 0, line
        assert capsys.readouterr().out, line


def test_the_manuals_settings_change_the_ledger(manifest, tmp_path):
    for text in blocks(REPORTS, "yaml"):
        (tmp_path / "example.yaml").write_text(text)
        assert load_manifest(tmp_path / "example.yaml").ledger != load_manifest(manifest).ledger
