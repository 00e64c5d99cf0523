"""What is taken out of a text before the ledger keeps it."""

import hashlib
import re

from clair.tokens import well_formed

MAX_TASK = 1000
MAX_NAME = 200

_SECRET = re.compile(
    r"""
      -----BEGIN[ A-Z]*PRIVATE\ KEY.*
    | (?<=://)[^\s/@]+(?=@)
    | (?P<harmless>
        \b(?:primary|foreign|unique|sort|partition|cache|shortcut|arrow)\ key
        \s?[:=]\s?[a-z_.]{1,19}\d?(?![^\s,;])
      )
    | (?P<label>
        (?:pass(?:word|wd|phrase) | secret | token
        | (?<!\b(?:hot|mon|don|tur|hoc|joc))(?<!\b(?:whis|turn))key  # not the end of an English word
        )["']?\s{0,3}[:=]\s{0,3} | \bbearer\s(?:token[\s:=]{1,4})?
      )
      (?!["']?(?:ctrl|cmd|alt|shift|option|meta)\+)  # nor a key on the keyboard
      (?:"[^"\n]*"|'[^'\n]*'|\S+)
    | \b(?:h-[0-9a-z]{11,} | (?:sk|pk|rk|gh[pousr]|github_pat|glpat|xox[a-z]|hf)[-_][\w-]{12,})
    | (?<![\w+-])(?=[\w+-]*\d)(?=[\w+-]*?[^\W_]{16})[\w+-]{20,}
    """,
    re.VERBOSE | re.IGNORECASE | re.ASCII | re.DOTALL,
)


def task_text(task: str) -> str:
    """Return the start of a task, without handles and without what looks like a key or a password."""
    start = well_formed(task[: MAX_TASK + 100])
    hidden = _SECRET.sub(lambda found: found["harmless"] or f"{found['label'] or ''}[hidden]", start)
    return hidden[:MAX_TASK].strip()


def short_name(name: str) -> str:
    return well_formed(name[:MAX_NAME])


def fingerprint(text: str) -> str:
    """Stand in for a handle, a path or a session's secret, which whoever reads a report must not learn."""
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]
