"""How long a call may wait for a job, and the progress that its client is sent meanwhile."""

import asyncio
import os
import re
from collections.abc import Callable

from clair.callers import SAFE_SECONDS
from clair.gateway.loop import in_thread
from clair.server.relay import Context

Progress = Callable[[int, int | None], None]

FIRST_SECONDS = 6.5
"""After this long a large job answers an unknown client `running`, in time to reply within 8 s."""
_LONG_SECONDS = 54
_ALLOWS_A_MINUTE = re.compile(r"claude|cursor|codex|cline|windsurf|visual studio code|vscode", re.I)
_ALLOWS_LESS = re.compile(r"kilo|opencode", re.I)
_REPORT_SECONDS = 1


def patience_of(context: Context) -> float:
    """Return the seconds that this client lets a call wait."""
    names = _names(context)
    is_long = _ALLOWS_A_MINUTE.search(names) and not _ALLOWS_LESS.search(names)
    return _LONG_SECONDS if is_long else SAFE_SECONDS


def is_agent(context: Context) -> bool:
    """Say whether the client is a known agent, to which an early `running` only costs a turn."""
    names = _names(context)
    return bool(_ALLOWS_A_MINUTE.search(names) or _ALLOWS_LESS.search(names))


def _names(context: Context) -> str:
    """`clair init` names the client in CLAIR_AGENT."""
    client = context.session.client_params
    return (
        f"{client.client_info.name if client else ''} {'' if context.request else os.getenv('CLAIR_AGENT')}"
    )


async def with_progress(context: Context, work: Callable[[Progress], str]) -> str:
    """Run `work` on a thread, and send its latest progress each second to a client that asked for it."""
    latest: tuple[int, int | None] | None = None

    def note(done: int, total: int | None) -> None:
        nonlocal latest
        latest = done, total

    async def report() -> None:
        sent = 0.0
        while True:
            await asyncio.sleep(_REPORT_SECONDS)
            if latest:
                done, total = latest
                sent = max(done, sent + 0.001)  # The protocol wants each figure to be higher than the last.
                message = f"{done:,} of {total:,} rows" if total else "Reading the rows"
                await context.session.report_progress(sent, total and max(total, sent), message)

    reporter = asyncio.ensure_future(report())
    try:
        return await in_thread(work, note)
    finally:
        reporter.cancel()
