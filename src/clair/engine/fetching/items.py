"""The text behind an id of the catalog: a skill, one of its files, a tool, a server or a resource."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path, PurePosixPath

from clair.engine.calls.ids import meant
from clair.engine.fetching.describe import describe_server, describe_subtask, describe_tool
from clair.engine.routing.catalog import Catalog
from clair.errors import AccessError, InputError, NotFoundError, UpstreamError, did_you_mean
from clair.gateway.listing import Listing
from clair.gateway.offers import resource_text
from clair.gateway.upstreams import Upstreams
from clair.home import home, is_state
from clair.manifest.source import ManifestSource
from clair.offload.subtasks import subtasks_of
from clair.roots import Roots
from clair.router.skill_file import is_agent_skill, read_text
from clair.router.skills import Skill

_UPSTREAM_SECONDS = 6
_MAX_NAMED_FILES = 50
_MAX_LISTED_FILES = 10_000


@dataclass
class ItemTexts:
    _source: ManifestSource
    _catalog: Catalog
    _upstreams: Upstreams
    _roots: Callable[[], Roots]
    names_folders: bool
    """Whether a skill's text says where its folder is."""

    def text(self, id: str) -> tuple[str | None, str]:
        """Return the catalog item that `id` belongs to, if any, and the text."""
        skills = self._catalog.skills().skills
        if id in skills:
            path = Path(skills[id].path)
            return id, _read(path, id) + (_folder_note(path, id) if self.names_folders else "")
        for length in (position for position in range(min(len(id), 1_000) - 1, 0, -1) if id[position] == "/"):
            if id[:length] in skills:
                return id[:length], _skill_file(self._roots(), skills[id[:length]], id[length + 1 :])
        # `SERVER.*` reaches an upstream that has the name of a skill.
        if id.removesuffix(".*") in self._source.current().servers:
            return None, self._server_text(id.removesuffix(".*"))
        server, slash, uri = id.partition("/")
        if slash and server in self._source.current().servers:
            return None, resource_text(self._upstreams, server, uri)
        tools = self._catalog.snapshot(_UPSTREAM_SECONDS).tools
        if id in tools:
            return id, describe_tool(tools[id])
        if id == "clair":
            return None, describe_server(id, tools.values(), Listing())
        if problem := self._upstreams.problems().get(id.partition(".")[0]):
            raise NotFoundError(f'cannot look up "{id[:200]}": {problem}')
        if fault := self._catalog.skills().unreadable.get(id):
            raise NotFoundError(fault.message)
        if subtask := subtasks_of(self._source.current()).get(id):
            return None, describe_subtask(subtask)
        names: dict[str, list[str]] = {}
        for tool in tools.values():
            names.setdefault(tool.server, []).append(tool.name)
        alike = [".".join(pair) for pair in meant(id, names)]
        if len(alike) == 1:
            return alike[0], describe_tool(tools[alike[0]])
        # The model must not learn of a skill that only the user may call for.
        known = [*(skill.id for skill in skills.values() if not skill.manual), *tools]
        hint = f" Did you mean {' or '.join(alike[:3])}?" if alike else did_you_mean(id, known)
        raise NotFoundError(f'no skill, tool, upstream or handle is called "{id[:200]}".{hint}')

    def client_loads(self, item: str | None) -> bool:
        """Say whether the client alone would have loaded `item` on demand too, as it does an Agent Skill."""
        skill = self._catalog.skills().skills.get(item) if item else None
        return skill is not None and is_agent_skill(Path(skill.path))

    def _server_text(self, server: str) -> str:
        upstream = self._upstreams.named(server)
        self._upstreams.await_lists([upstream], _UPSTREAM_SECONDS)
        if upstream.listing is None:
            raise UpstreamError(self._upstreams.problems().get(server, f'upstream "{server}" was stopped'))
        return describe_server(server, self._catalog.snapshot().tools.values(), upstream.listing)


def _folder_note(path: Path, id: str) -> str:
    """A skill names its scripts relative to its folder, which the agent needs in order to run them."""
    files = islice(path.parent.rglob("*"), _MAX_NAMED_FILES) if is_agent_skill(path) else ()
    if any(file.suffix not in ("", ".md", ".txt") or file.name == "scripts" for file in files):
        return f"\n[This skill is in {path.parent}. Its files: clair_get {id}/PATH]"
    return ""


def _skill_file(roots: Roots, skill: Skill, name: str) -> str:
    if not is_agent_skill(Path(skill.path)):
        raise NotFoundError(f'the skill "{skill.id}" is a single file, and has no "{name[:200]}"')
    folders = [Path(skill.path).parent.resolve(), Path(skill.path).resolve().parent]
    if "\0" in name:
        raise InputError("a path cannot hold a NUL character")
    # A linked SKILL.md has its files beside the link, or beside what the link leads to.
    folders = folders if is_agent_skill(Path(skill.path).resolve()) else folders[:1]
    for folder in folders:
        path = Path(os.path.realpath(folder / name))
        holder = next((own for own in folders if path.is_relative_to(own)), None)
        if holder is None or (is_state(path) and home().is_relative_to(folder)):
            raise AccessError(f'"{name[:200]}" is outside the folder of the skill "{skill.id}"')
        rule = roots.within(holder)
        # The name that was asked for counts, and so does that of the file which it leads to.
        asked = folder / name if holder == folder else path
        if os.path.isdir(path):
            if not rule.enters(asked):
                rule.resolve(asked)
            return "\n".join(_files(rule, path, PurePosixPath(skill.id, name), _MAX_LISTED_FILES))
        if os.path.exists(path):
            return _read(rule.resolve(asked), f"{skill.id}/{name}")
    known = _files(roots.within(folders[-1]), folders[-1], PurePosixPath(), _MAX_NAMED_FILES)
    raise NotFoundError(f'the skill "{skill.id}" has no file "{name[:200]}". It has: {", ".join(known)}')


def _files(rule: Roots, folder: Path, shown: PurePosixPath, limit: int) -> list[str]:
    found = islice(_readable(rule, folder), limit + 1)
    names = sorted(str(shown / path.relative_to(folder).as_posix()) for path in found)
    return names[:limit] + ["and more: ask for one folder at a time"] * (len(names) > limit)


def _readable(rule: Roots, folder: Path) -> Iterator[Path]:
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if rule.enters(Path(parent, name))]
        yield from (path for name in files if rule.allows(path := Path(parent, name)) and path.is_file())


def _read(path: Path, id: str) -> str:
    try:
        return read_text(path)
    except InputError as error:
        raise InputError(f"cannot read {id} ({path}): {error}") from error
