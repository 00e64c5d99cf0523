"""Who is calling, so that sessions and checkpoints belong to one caller."""

import secrets
from contextvars import ContextVar
from typing import Literal

CallerKind = Literal["local", "stdio", "http"]

SAFE_SECONDS = 27
"""The entries that CLAIR's first release wrote for Kilo Code end a call after 30 s."""

http_session: ContextVar[str | None] = ContextVar("http_session", default=None)
"""The Mcp-Session-Id of the request in hand."""
http_peer: ContextVar[str] = ContextVar("http_peer", default="")
"""The address and port that the HTTP request in hand came from."""
in_script: ContextVar[bool] = ContextVar("in_script", default=False)
"""Whether the request in hand is a script's, so that its answer does not enter the context."""
patience: ContextVar[float] = ContextVar("patience", default=SAFE_SECONDS)
"""How many seconds the client of the request in hand lets a call wait."""

_PROCESS = secrets.token_hex(8)


def owner(kind: CallerKind) -> str | None:
    """Name the caller: the local user, this process's stdio client, or an HTTP session.

    None is an HTTP client without a session, which may be any of several users.
    """
    if kind == "http":
        return (session := http_session.get()) and f"http-{session}"
    return "local" if kind == "local" else f"stdio-{_PROCESS}"


def recipient(kind: CallerKind) -> str:
    """Name the caller well enough to avoid sending it a text twice, but not to keep a secret for it."""
    return owner(kind) or f"peer-{_PROCESS}-{http_peer.get()}"
