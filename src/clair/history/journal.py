"""What the proxy decided for each conversation, kept so that a restart sends the same bytes."""

import hashlib
import json
import logging
import sqlite3
import threading
import time
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from typing import Any

from clair.database import Database
from clair.errors import DamageError, StorageError

FILE = "proxy.sqlite"
IDLE_DAYS = 30
MOST_BYTES = 256 * 10**6
CONVERSATION_BYTES = 16 * 10**6
"""Far above what one context holds. Runs that share a first message and name no session get there."""
_OVERHEAD = 256
"""Bytes that SQLite spends on a decision's key and its indexes."""
_UNSAVED_CONVERSATIONS = 100
_UNSAVED_DECISIONS = 2_000
_log = logging.getLogger(__name__)
_MIGRATIONS = [
    """
    CREATE TABLE conversations (
        id TEXT PRIMARY KEY, used REAL NOT NULL, stored INTEGER NOT NULL, rewritten INTEGER NOT NULL
    );
    CREATE TABLE decisions (
        conversation TEXT NOT NULL, key TEXT NOT NULL, value TEXT NOT NULL, PRIMARY KEY (conversation, key)
    );
    CREATE INDEX decisions_by_key ON decisions (key);
    CREATE TRIGGER conversation_removed AFTER DELETE ON conversations BEGIN
        DELETE FROM decisions WHERE conversation = old.id;
    END
    """
]


def digest(*texts: str) -> str:
    return hashlib.sha256("\0".join(texts).encode(errors="surrogatepass")).hexdigest()[:32]


def journal_database() -> Database:
    return Database(FILE, _MIGRATIONS)


class Journal:
    """A decision is a JSON value under a key: an object, if it is a rewrite. The first one written stands.

    What the file cannot take is held in memory until it can: a full disk must not let bulky results through.
    """

    def __init__(self) -> None:
        self._database = journal_database()
        self._lock = threading.Lock()
        self._unsaved: dict[str, dict[str, Any]] = {}

    def read(self, conversation: str) -> dict[str, Any]:
        known = dict(self._unsaved.get(conversation, {}))
        with suppress(StorageError), self._database.reading() as db:
            rows = db.execute("SELECT key, value FROM decisions WHERE conversation = ?", (conversation,))
            known |= {key: json.loads(value) for key, value in rows}
        return known

    def holder(self, keys: Iterable[str]) -> str | None:
        """Return a conversation with the first of `keys` that any has."""
        query = "SELECT conversation FROM decisions WHERE key = ? ORDER BY rowid DESC"
        unsaved = dict(self._unsaved)
        for key in keys:
            if held := next((id for id in reversed(unsaved) if key in unsaved[id]), None):
                return held
            with suppress(StorageError), self._database.reading() as db:
                if row := db.execute(query, (key,)).fetchone():
                    return str(row[0])
        return None

    def write(
        self, conversation: str, decisions: Mapping[str, Any], in_use: Collection[str], limit: int
    ) -> bool:
        """Add decisions, and keep at most `limit` conversations. The keys `in_use` stay in any case.

        Returns False, and adds none, where another request has made one of them in the meantime.
        """
        with self._lock:
            unsaved = self._unsaved.get(conversation, {})
            if not unsaved.keys().isdisjoint(decisions):
                return False
            try:
                if not self._save(conversation, decisions, unsaved, in_use, limit):
                    return False
                self._unsaved.pop(conversation, None)
            except StorageError as error:
                if not self._unsaved:
                    _log.warning("rewrites are held in memory only: %s", error)
                self._hold(conversation, {**unsaved, **decisions}, in_use)
            return True

    def _hold(self, conversation: str, decisions: dict[str, Any], in_use: Collection[str]) -> None:
        if len(decisions) > _UNSAVED_DECISIONS:
            decisions = {key: value for key, value in decisions.items() if key in in_use}
        others = {id: held for id, held in self._unsaved.items() if id != conversation}
        if len(others) >= _UNSAVED_CONVERSATIONS:
            # As in the file, one without rewrites goes first, and then the idlest.
            del others[min(others, key=lambda id: any(isinstance(v, dict) for v in others[id].values()))]
        self._unsaved = others | {conversation: decisions}

    def _save(
        self,
        conversation: str,
        new: Mapping[str, Any],
        unsaved: Mapping[str, Any],
        in_use: Collection[str],
        limit: int,
    ) -> bool:
        decisions = {**unsaved, **new}
        rows = [(conversation, key, json.dumps(value)) for key, value in decisions.items()]
        added = sum(len(value) + _OVERHEAD for _, _, value in rows)
        rewrites = any(isinstance(value, dict) for value in decisions.values())
        with self._database.writing() as db:
            clash = "SELECT 1 FROM decisions WHERE conversation = ? AND key = ?"
            if any(db.execute(clash, (conversation, key)).fetchone() for key in new):
                return False
            db.executemany("INSERT OR IGNORE INTO decisions VALUES (?, ?, ?)", rows)
            is_new = db.execute("INSERT OR IGNORE INTO conversations VALUES (?, 0, 0, 0)", (conversation,))
            db.execute(
                "UPDATE conversations SET used = ?, stored = stored + ?, rewritten = rewritten OR ? "
                "WHERE id = ?",
                (time.time(), added, rewrites, conversation),
            )
            if rows:
                _trim(db, conversation, in_use)
            if is_new.rowcount or rewrites:
                _forget_others(db, conversation, limit)
        return True

    def clear(self) -> None:
        try:
            with self._database.reading() as db:
                db.executescript(
                    "PRAGMA secure_delete = ON; DELETE FROM conversations; "
                    "PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE)"
                )
        except DamageError:
            self._database.discard()

    def close(self) -> None:
        self._database.close()


def _trim(db: sqlite3.Connection, conversation: str, in_use: Collection[str]) -> None:
    """Halve a conversation that is past its size, from its oldest decision on."""
    (stored,) = db.execute("SELECT stored FROM conversations WHERE id = ?", (conversation,)).fetchone()
    if stored <= CONVERSATION_BYTES:
        return
    oldest = "SELECT rowid, key, length(value) FROM decisions WHERE conversation = ? ORDER BY rowid"
    for number, key, length in db.execute(oldest, (conversation,)).fetchall():
        if stored > CONVERSATION_BYTES / 2 and key not in in_use:
            db.execute("DELETE FROM decisions WHERE rowid = ?", (number,))
            stored -= length + _OVERHEAD
    db.execute("UPDATE conversations SET stored = ? WHERE id = ?", (stored, conversation))


def _forget_others(db: sqlite3.Connection, conversation: str, limit: int) -> None:
    db.execute("DELETE FROM conversations WHERE used < ?", (time.time() - IDLE_DAYS * 86_400,))
    # Clients send many one-off requests, such as for a title. To forget those changes no request.
    first_to_go = "SELECT id, stored FROM conversations WHERE id != ? ORDER BY rewritten, used LIMIT 1"
    count, stored = db.execute("SELECT count(*), total(stored) FROM conversations").fetchone()
    while count > limit or (stored > MOST_BYTES and count > 1):
        leaving, size = db.execute(first_to_go, (conversation,)).fetchone()
        db.execute("DELETE FROM conversations WHERE id = ?", (leaving,))
        count, stored = count - 1, stored - size
