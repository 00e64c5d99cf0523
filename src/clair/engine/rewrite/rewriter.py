"""Rewrite a request on its way to the provider, so that what was sent once is sent again unchanged."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from clair.engine.rewrite.cuts import apply_cuts, latest_cut
from clair.engine.rewrite.draft import RequestRewrite
from clair.engine.rewrite.history import HistoryTools
from clair.engine.rewrite.prompts import add_to_prompts, choose_model
from clair.engine.rewrite.results import rewrite_results
from clair.errors import StorageError
from clair.history.forks import inherited, sent_key
from clair.history.journal import Journal, digest
from clair.history.messages import Request, messages_key, messages_of, role, text_of, tool_names, unanswered
from clair.ledger.recorder import Recorder
from clair.manifest.source import ManifestSource
from clair.store import HANDLE, Store

if TYPE_CHECKING:
    from clair.files.search import CodeSearch

Purpose = Literal["send", "count", "replay"]
"""To `count` tokens, earlier rewrites are repeated and none is made. A `replay` has no control share."""
_ATTEMPTS = 3
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Rewritten:
    request: Request
    """The very object that was given, if nothing changed."""
    conversation: str | None = None
    saved: int = 0
    rules: tuple[str, ...] = ()
    handle: str | None = None
    """The handle in the latest rewrite."""
    control: bool = False


@dataclass
class Rewriter:
    _source: ManifestSource
    _store: Store
    _journal: Journal
    _tools: HistoryTools
    _search: Callable[[], "CodeSearch"]
    recorder: Recorder

    def rewrite(self, request: Request, session: str = "", purpose: Purpose = "send") -> Rewritten:
        """Return the request to send. If rewriting fails, that is the original."""
        try:
            return self._rewrite(request, session, purpose)
        except Exception as error:  # noqa: BLE001 (the request must go through, whatever it holds)
            _log.warning(
                "a request passes unchanged: %s",
                error if isinstance(error, StorageError) else type(error).__name__,
            )
            return Rewritten(request)

    def _rewrite(self, request: Request, session: str, purpose: Purpose) -> Rewritten:
        # A client sends its side requests under the session's name too, so the first message always counts.
        first = next((message for message in messages_of(request) if role(message) != "system"), None)
        if first is None:
            return Rewritten(request)
        conversation = digest(session, text_of(first))[:16]
        draft = self._settled(request, conversation, purpose)
        if draft.known.get("control"):
            return Rewritten(request, conversation, control=True)
        sent = request
        if draft.applied:
            key = messages_key(request)
            sent = {
                **draft.request,
                key: draft.messages[0] if isinstance(request[key], str) else draft.messages,
            }
        decisions = [decision for _, decision in sorted(draft.applied, key=lambda pair: pair[0])]
        return Rewritten(
            sent,
            conversation,
            saved=sum(decision["saved"] for decision in decisions),
            rules=tuple(dict.fromkeys(decision["rule"] for decision in decisions)),
            handle=next(filter(None, map(_handle, reversed(decisions))), None),
        )

    def _settled(self, request: Request, conversation: str, purpose: Purpose) -> RequestRewrite:
        """Return a draft whose decisions are all in the journal. Retry if another request wrote one first."""
        for _ in range(_ATTEMPTS if purpose != "count" else 0):
            draft = self._draft(request, conversation, purpose)
            if self._journal.write(conversation, draft.new, draft.in_use, draft.settings.max_conversations):
                return draft
        return self._draft(request, conversation, "count")

    def _draft(self, request: Request, conversation: str, purpose: Purpose) -> RequestRewrite:
        settings, original = self._source.current().proxy, messages_of(request)
        known = self._journal.read(conversation)
        new = {} if known else inherited(self._journal, original)
        known.update(new)
        newest = len(original) if purpose == "count" else unanswered(original)
        draft = RequestRewrite(
            self._store,
            self._tools,
            self._search,
            self.recorder.rule_enabled,
            settings,
            dict(request),
            list(original),
            newest,
            known,
            new,
        )
        if purpose == "send" and "control" not in known:
            draft.note("control", self.recorder.in_control(conversation))
        if known.get("control"):
            return draft
        can_fetch = settings.agent_has_shell or any(
            n.endswith("clair_get") for n in tool_names(request.get("tools"))
        )
        cut = latest_cut(draft, original)
        add_to_prompts(draft)
        choose_model(draft)
        if can_fetch:
            rewrite_results(draft, cut["through"] if cut else 0)
            apply_cuts(draft, original, cut)
        if draft.applied and (key := sent_key(original)) not in known:
            draft.note(key, None)
        return draft


def _handle(decision: dict[str, Any]) -> str | None:
    found: list[str] = HANDLE.findall(decision.get("handle") or decision.get("text", "")[-100:])
    return found[-1] if found else None
