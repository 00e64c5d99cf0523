"""What the index leaves out, added to a call's result when it matters."""

import threading
import time
from collections import OrderedDict
from dataclasses import dataclass, field

from clair import tokens
from clair.gateway.arguments import mismatches, unknown_arguments
from clair.gateway.caller import Json
from clair.router.signature import signature

_INSTRUCTIONS_TOKENS = 500
_DEFINITION_TOKENS = 2_000
_MAX_WARNINGS = 5
_MAX_CALLERS = 10_000
# One stdio connection serves many conversations, and a pause is the only sign of a new one.
_PAUSE_SECONDS = 1_800


class Told:
    """The tools and servers whose notes each caller was sent. A long pause empties a caller's set."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._callers: OrderedDict[str, tuple[float, set[str]]] = OrderedDict()

    def of(self, caller: str) -> set[str]:
        now = time.monotonic()
        with self._lock:
            last, told = self._callers.pop(caller, (now, set()))
            self._callers[caller] = now, told if now - last < _PAUSE_SECONDS else set()
            if len(self._callers) > _MAX_CALLERS:
                self._callers.popitem(last=False)
            return self._callers[caller][1]


@dataclass
class ScriptNotes:
    """What a script's calls have to tell the agent. The script itself sees none of it."""

    warnings: dict[str, str] = field(default_factory=dict)
    """By tool, or by their own text."""
    instructions: dict[str, str] = field(default_factory=dict)
    """By server. They matter to an agent that has to write the script again."""
    failed: tuple[str, Json] | None = None
    """The id and the definition of the last call's tool, if that call failed."""

    def texts(self, told: set[str], *, script_failed: bool) -> list[str]:
        texts = list(self.warnings.values())[:_MAX_WARNINGS]
        if script_failed:
            texts += [definition_note(*self.failed)] if self.failed else []
            texts += filter(None, (server_note(*each, told) for each in self.instructions.items()))
        return texts


def definition_note(id: str, definition: Json) -> str:
    description = str(definition.get("description") or "")
    text = signature(id, description, definition["inputSchema"])
    return _bounded(f"Definition: {text}", _DEFINITION_TOKENS, id)


def unknown_note(id: str, definition: Json, arguments: Json) -> str | None:
    names = ", ".join(name[:80] for name in unknown_arguments(definition["inputSchema"], arguments)[:10])
    return f"{id} does not list the arguments {names}, and may have ignored them." if names else None


def tool_note(id: str, definition: Json, arguments: Json, told: set[str], *, failed: bool) -> str | None:
    """Return the tool's definition after wrong arguments or its first error."""
    schema = definition["inputSchema"]
    if warning := unknown_note(id, definition, arguments):
        if id in told and not failed:
            return warning
        told.add(id)
        return f"{warning}\n{definition_note(id, definition)}"
    says_more = definition.get("description") or schema.get("properties")
    if failed and says_more and (id not in told or mismatches(schema, arguments)):
        told.add(id)
        return definition_note(id, definition)
    return None


def server_note(server: str, instructions: str, told: set[str]) -> str | None:
    """Return a server's own instructions, once."""
    if not instructions.strip() or server in told:
        return None
    told.add(server)
    return _bounded(f"Instructions of {server}: {instructions.strip()}", _INSTRUCTIONS_TOKENS, f"{server}.*")


def _bounded(text: str, limit: int, id: str) -> str:
    kept = tokens.head(text, limit)
    rest = f"\n[{len(text) - len(kept):,} more characters: clair get {id}]" if kept != text else ""
    return tokens.well_formed(kept + rest)
