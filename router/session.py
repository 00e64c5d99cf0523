"""What a session has been sent, so that a route sends nothing twice."""

import zlib
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal

from clair import tokens
from clair.callers import CallerKind, recipient
from clair.errors import StorageError
from clair.store import Store

Form = Literal["whole", "entry", "line"]
_SPACE = "sent-skills"


@dataclass
class Sent:
    """For each form in which items were sent, their ids with a checksum of what was sent."""

    forms: dict[str, dict[str, int]] = field(default_factory=dict)
    changed: bool = False

    def ids(self, form: Form) -> list[str]:
        return list(self.forms.get(form, ()))

    def has(self, form: Form, id: str, version: str) -> bool:
        return self.forms.get(form, {}).get(id) == _checksum(version)

    def add(self, form: Form, id: str, version: str) -> None:
        self.changed |= not self.has(form, id, version)
        self.forms.setdefault(form, {})[id] = _checksum(version)


class Sessions:
    """Kept in the store, since each hook is a process of its own. What cannot be kept is only sent again."""

    def __init__(self, store: Store, caller: CallerKind) -> None:
        self._store = store
        self._caller = caller

    def load(self, session_id: str | None) -> Sent:
        with suppress(StorageError):
            return Sent(self._store.note(_SPACE, self._key(session_id)) or {}) if session_id else Sent()
        return Sent()

    def save(self, session_id: str, sent: Sent) -> None:
        if sent.changed:
            with suppress(StorageError):
                self._store.set_note(_SPACE, self._key(session_id), sent.forms)

    def forget(self, session_id: str) -> None:
        """Send everything again, as after the client has compacted its conversation."""
        self._store.forget_notes(_SPACE, self._key(session_id))

    def _key(self, session_id: str) -> str:
        """Models make up the same ids, such as "default", so a session belongs to its caller."""
        return tokens.well_formed(f"{recipient(self._caller)}/{session_id}")


def _checksum(text: str) -> int:
    return zlib.crc32(text.encode(errors="replace"))
