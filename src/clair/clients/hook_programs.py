"""The user's programs that judge each tool call. Behind CLAIR, a tool that they name has another name."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from clair.clients.client import Approval
from clair.errors import InputError
from clair.text import decode

WHY = "has a hook that judges calls by their tool's name"
_MAX_BYTES = 1_000_000
_PROJECT = re.compile(r"^\$\{?(?:\w+_PROJECT_DIR|PWD)\}?/")
_HOME = re.compile(r"^\$\{?HOME\}?/")


def hook_text(hooks: object, folder: Path) -> str:
    """Return the strings of some hooks' settings, and the programs that they name from `folder`."""
    return "\n".join(text for string in _strings(hooks) for text in (string, *_programs(string, folder)))


def program_text(file: Path) -> str:
    """Return nothing for what is no short text, such as an interpreter."""
    with suppress(OSError, ValueError, InputError):
        if file.is_file() and file.stat().st_size <= _MAX_BYTES:
            return decode(file.read_bytes(), file)
    return ""


def named_servers(text: str) -> Iterable[str]:
    """Return a pattern for each server that `text` names as in `mcp__server__tool`."""
    plain = re.findall(r"mcp__([\w-]+?)(?:__|(?![\w-]))", text)
    # A regular expression or a wildcard in the server's place, and then a tool's name.
    any_server = re.search(r"mcp__(?:[^\w\s\"'][^\s\"']{0,80}?__[.*]*[\w(]|\(\??:?\w)", text)
    return dict.fromkeys([*plain, *["*"] * bool(any_server)])


def if_about_mcp(text: str, file: Path) -> Iterator[Approval]:
    """Hold every server, where the names that a hook sees do not tell which one it means."""
    if re.search(r"(?<![a-z])mcp(?:[_:]|.?(?:tool|server))", text, re.IGNORECASE):
        yield Approval("hold", "*", file, why=WHY)


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _strings(inner)


def _programs(command: str, folder: Path) -> Iterator[str]:
    try:
        words = shlex.split(command.replace("\\", "/"))
    except ValueError:
        words = command.split()
    for word in words:
        yield program_text(folder / os.path.expanduser(_HOME.sub("~/", _PROJECT.sub("", word))))
