"""What VS Code and Cursor keep of their windows: the projects, and the servers and tools switched off."""

import json
import re
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from glob import escape
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from clair import jsonc
from clair.clients.client import Approval
from clair.errors import InputError
from clair.json_values import as_list, as_object
from clair.text import decode

_DATABASES = (
    "globalStorage/state.vscdb",
    "profiles/*/globalStorage/state.vscdb",
    "workspaceStorage/*/state.vscdb",
)
_CURSOR_SETTINGS = (
    "src.vs.platform.reactivestorage.browser.reactiveStorageServiceImpl.persistentStorage.applicationUser"
)
OFF = "has it, or one of its tools, switched off, and CLAIR cannot follow that switch"


def switched_off(
    user_folder: Path, keys: Sequence[str], tool_name: Callable[[str, str], str]
) -> Iterator[Approval]:
    """Yield a `hold` for each server that one of `keys` switches off, in any profile or workspace."""
    for file in sorted(file for pattern in _DATABASES for file in user_folder.glob(pattern)):
        try:
            with closing(sqlite3.connect(f"{file.as_uri()}?mode=ro", uri=True)) as db:
                rows = [
                    row
                    for key in keys
                    for row in db.execute("SELECT value FROM ItemTable WHERE key = ?", [key])
                ]
                nested = db.execute(
                    "SELECT value FROM ItemTable WHERE key = ?", [_CURSOR_SETTINGS]
                ).fetchall()
            ids = [id for (value,) in rows for id in _off(json.loads(value))]
            # Each is written as `SERVER|TOOL`, with or without a scope such as `user-` in front.
            tools = (as_object(json.loads(value)).get("mcpDisabledTools") for (value,) in nested)
            ids += ["-" + id.rsplit("|", 1)[0] for each in tools for id in _off(each)]
        except (sqlite3.Error, ValueError, TypeError):
            # The editor cannot read a damaged database of a workspace either, and starts it afresh.
            if "workspaceStorage" not in file.parts:
                yield Approval("hold", "*", file, why="holds the editor's switches, and cannot be read")
            continue
        for id in ids:
            # A tool's id has the name that its server reports, which need not be the configured one.
            names = (
                ["*"]
                if id.startswith("mcp_")
                else [escape(id[end.end() :]) for end in re.finditer("[.-]", id)]
            )
            yield from (Approval("hold", tool_name(name, "*"), file, why=OFF) for name in names)


def opened_folders(user_folder: Path) -> Iterator[Path]:
    """Yield the local folders that have been open in a window."""
    for file in sorted(user_folder.glob("workspaceStorage/*/workspace.json")):
        with suppress(OSError, ValueError, InputError):
            opened = as_object(json.loads(file.read_bytes()))
            address = urlsplit(str(opened.get("folder") or opened.get("workspace")))
            if address.scheme == "file":
                path = Path(url2pathname(address.path))
                if "folder" in opened:
                    yield path
                else:
                    folders = as_list(jsonc.load(decode(path.read_bytes(), path)).get("folders"))
                    yield from (path.parent / str(as_object(each).get("path")) for each in folders)


def _off(value: object) -> Iterator[str]:
    """Read a list of the ids that are off, pairs of an id and whether it is on, or an object of these."""
    for entry in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        match entry:
            case str(id) | [str(id), False]:
                yield id
            case [str(), True]:
                pass
            case _:
                yield from _off(entry)
