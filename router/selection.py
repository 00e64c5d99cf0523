"""Which items a task loads, and which it lists."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from clair.ranking.ranker import Candidate
from clair.router.globs import GlobIndex
from clair.router.items import Item, Tool
from clair.router.mentions import Mentions
from clair.router.skills import Skill
from clair.router.triggers import TriggerIndex

# The chance from which an item is loaded rises with its cost: to half of this at _HALFWAY_TOKENS.
LOAD_COSTLY_FROM = 0.16
_HALFWAY_TOKENS = 90
# Its author gave this item triggers, and none was hit.
LOAD_DESPITE_TRIGGERS_FROM = 0.5
LOAD_ANYTHING_FROM = 0.17
# A wrong skill costs thousands of tokens and misleads the agent, so a doubtful one is only listed.
LOAD_SKILL_FROM = 0.75
_SKILL_HALFWAY_TOKENS = 150
LIST_FROM = 0.025
LIST_WITH_ROOM_FROM = 0.006
MAX_MATCHES = 8
MAX_LISTED = 20
_LINE_TOKENS = 26
_SHORT_REPLY = 260
_MANY_PARTS = 4
_TOOLS_OF_A_SERVER = 3
_TRIGGER_ALONE = 0.85


@dataclass
class Selection:
    loaded: dict[str, str] = field(default_factory=dict)
    """Ids with their reasons, best first, a parent before its children."""
    listed: dict[str, str] = field(default_factory=dict)
    client_tools: dict[str, str] = field(default_factory=dict)
    """Dependencies that name no upstream, each with the skill that needs it."""
    first: str | None = None
    """The best item, whether it is loaded or not."""
    confidence: float = 0
    """The chance that the task needs `first`."""


class Selector:
    def __init__(self, items: Mapping[str, Item], servers: Mapping[str, Sequence[str]]) -> None:
        """`servers` has the triggers of each upstream."""
        self._items = items
        self._servers = servers
        skills = [item for item in items.values() if isinstance(item, Skill)]
        tools = [item for item in items.values() if isinstance(item, Tool)]
        self._tools_of: dict[str, list[str]] = {}
        for tool in tools:
            self._tools_of.setdefault(tool.server, []).append(tool.id)
        self._successors = {tool.id: _successor(tool, items) for tool in tools if tool.deprecation}
        offered = [skill for skill in skills if not skill.manual]
        self._always = [skill.id for skill in offered if skill.always]
        self._defaults = [skill.id for skill in offered if skill.is_default]
        triggered: list[Item] = [*tools, *offered]
        self._triggers = TriggerIndex((item.id, trigger) for item in triggered for trigger in item.triggers)
        self._server_triggers = TriggerIndex((name, trigger) for name in servers for trigger in servers[name])
        self._globs = GlobIndex((skill.id, glob) for skill in offered for glob in skill.file.globs)
        self._mentions = Mentions(
            ((skill.id, skill.file.name) for skill in skills), ((tool.id, tool.name) for tool in tools)
        )

    def select(self, task: str, candidates: Sequence[Candidate]) -> Selection:
        candidates = self._successors_first(candidates)
        chances = {candidate.id: candidate.probability for candidate in candidates}
        asked = self._asked_for(task, candidates)
        for id, reason in asked.items():
            doubt = 0 if reason == "named" else 1 - _TRIGGER_ALONE
            chances[id] = 1 - doubt * (1 - chances.get(id, 0))
        wanted = self._matches(candidates, beside_others=bool(asked)) | asked
        best_first = sorted(dict.fromkeys([*asked, *chances]), key=lambda id: -chances[id])
        selection = Selection()
        if best_first:
            selection.first, selection.confidence = best_first[0], chances[best_first[0]]
        for id in best_first:
            if id in wanted:
                self._load(selection, id, wanted[id])
        for id in () if wanted else self._defaults:
            self._load(selection, id, "default")
        for id in self._always:
            self._load(selection, id, "always")
        self._add_dependencies(selection, candidates)
        selection.listed = dict.fromkeys(self._near_misses(selection, candidates), "near miss")
        return selection

    def _successors_first(self, candidates: Sequence[Candidate]) -> Sequence[Candidate]:
        """Give a deprecated tool's chance to the tool that replaces it."""
        ranked = {candidate.id: candidate for candidate in candidates}
        for old in candidates:
            if new := self._successors.get(old.id):
                if new not in ranked or ranked[new].probability < old.probability:
                    ranked[new] = replace(old, id=new)
                ranked[old.id] = replace(old, probability=min(old.probability / 2, LIST_FROM))
        return sorted(ranked.values(), key=lambda candidate: -candidate.probability)

    def _asked_for(self, task: str, candidates: Sequence[Candidate]) -> dict[str, str]:
        """Return what always loads, with the reason: names, triggers and globs."""
        asked = dict.fromkeys(self._mentions.hits(task), "named")
        hits = self._triggers.hits(task)
        for id in sorted(hits, key=lambda id: -len(hits[id])):
            asked.setdefault(id, f"trigger: {', '.join(hits[id][:3])}")
        for id, path in self._globs.hits(task).items():
            asked.setdefault(id, f"path: {path}")
        for server, triggers in self._server_triggers.hits(task).items():
            tools = self._fitting(server, candidates) or self._tools_of.get(server, [])[:_TOOLS_OF_A_SERVER]
            for id in tools:
                asked.setdefault(id, f"trigger: {triggers[0]}")
        return asked

    def _matches(self, candidates: Sequence[Candidate], *, beside_others: bool) -> dict[str, str]:
        if not candidates or candidates[0].probability < LOAD_ANYTHING_FROM:
            return {}
        matches = {}
        for candidate in candidates[:MAX_MATCHES]:
            item = self._items[candidate.id]
            needed = LOAD_COSTLY_FROM * item.token_cost / (item.token_cost + _HALFWAY_TOKENS)
            if item.triggers:
                alone = candidate is candidates[0] and not beside_others
                needed = LOAD_DESPITE_TRIGGERS_FROM / (2 if alone else 1)
            if isinstance(item, Skill):
                needed = max(
                    needed, LOAD_SKILL_FROM * item.token_cost / (item.token_cost + _SKILL_HALFWAY_TOKENS)
                )
            if candidate.probability >= needed and not self._successors.get(candidate.id):
                matches[candidate.id] = "learnt" if candidate.signals.get("learnt", 0) > 0.1 else "match"
        return matches

    def _load(self, selection: Selection, id: str, reason: str) -> None:
        line = {id: reason}
        item = self._items[id]
        while isinstance(item, Skill) and item.parent and item.parent not in selection.loaded:
            line[item.parent] = f"parent of {item.id}"
            item = self._items[item.parent]
        if id not in selection.loaded or not reason.startswith(("default", "always")):
            selection.loaded.update(reversed(line.items()))

    def _add_dependencies(self, selection: Selection, candidates: Sequence[Candidate]) -> None:
        for skill in [item for id in selection.loaded if isinstance(item := self._items[id], Skill)]:
            for name in skill.dependencies:
                if name in self._servers or isinstance(self._items.get(name), Tool):
                    for id in self._fitting(name, candidates) if name in self._servers else [name]:
                        selection.loaded.setdefault(id, f"for {skill.id}")
                elif name.partition(".")[0] not in self._servers:
                    selection.client_tools.setdefault(name, skill.id)

    def _fitting(self, server: str, candidates: Sequence[Candidate]) -> list[str]:
        """Return a server's best tools, among those that have something to do with the task."""
        own = set(self._tools_of.get(server, ()))
        related = [
            c for c in candidates if c.id in own and (c.signals["words"] > 0 or c.signals["meaning"] > 0.2)
        ]
        return [c.id for c in related[:_TOOLS_OF_A_SERVER] if c.probability >= related[0].probability / 4]

    def _near_misses(self, selection: Selection, candidates: Sequence[Candidate]) -> list[str]:
        """List the likely items, and less likely ones where their lines cost little beside the rest."""
        loaded = [self._items[id] for id in selection.loaded]
        # A task that loads many items has several parts, and each part gets the room of a short reply.
        room = _SHORT_REPLY * max(len(loaded) - 1, 1) - sum(item.token_cost for item in loaded)
        with_room = LIST_WITH_ROOM_FROM / (2 if len(loaded) >= _MANY_PARTS else 1)
        # A missed skill is dear, and a tenth of the likely ones pays for many lines.
        likely = {*selection.loaded, *(c.id for c in candidates if c.probability >= LOAD_ANYTHING_FROM)}
        skills = [item for id in likely if isinstance(item := self._items[id], Skill) and not item.always]
        beside_skills = sum(skill.token_cost for skill in skills) / 10
        others = [candidate for candidate in candidates if candidate.id not in selection.loaded]
        return [
            candidate.id
            for spent, candidate in zip(
                range(0, MAX_LISTED * _LINE_TOKENS, _LINE_TOKENS), others, strict=False
            )
            if candidate.probability >= (with_room if spent < room else LIST_FROM)
            or (spent + _LINE_TOKENS <= beside_skills and not self._items[candidate.id].triggers)
        ]


def _successor(tool: Tool, items: Mapping[str, Item]) -> str | None:
    """Return the tool of the same server that a deprecation note names."""
    words = re.findall(r"\w+(?:[-.]\w+)*", tool.deprecation)
    return next((id for word in words if (id := f"{tool.server}.{word}") in items and id != tool.id), None)
