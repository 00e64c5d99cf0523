"""How a script ended, and the words in which the agent hears of it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from clair.script.values import as_text, clip

_LISTED_CALLS = 12
_CAUSE_CHARACTERS = 2_000


@dataclass
class CallLog:
    """One call of a script."""

    tool: str
    arguments: str
    """The start of their JSON."""
    state: Literal["done", "refused", "failed", "interrupted"] = "interrupted"
    result: str = ""
    """A sketch of it."""

    def __str__(self) -> str:
        state = {
            "done": "",
            "refused": " was refused",
            "failed": " failed",
            "interrupted": " was interrupted, and may have taken effect",
        }
        return f"{self.tool} {self.arguments}{state[self.state]}"


@dataclass(frozen=True)
class Outcome:
    value: object
    """The last expression."""
    printed: str
    calls: Sequence[CallLog]
    error: str | None = None
    """The line and the cause."""
    notes: Sequence[str] = ()
    """Where the script may not have done what its author meant."""

    def last_expression(self) -> str:
        """Return it as text, of any size."""
        text = "" if self.value is None else as_text(self.value)
        if text or self.printed:
            return text
        count = f"{len(self.calls):,} call{'s' * (len(self.calls) != 1)}"
        ended = f"The script ended after {count}, printed nothing, and its last expression was empty."
        # A script that only assigns its answer cannot be sent again for it, if it wrote something.
        return "\n".join([ended, *self._last_results()])

    def failure(self, keep: Callable[[str], str | None]) -> str:
        """Say why it failed and what already ran. `keep` stores a long list, and returns its handle."""
        lines = [clip(self.error or "", _CAUSE_CHARACTERS)]
        if not self.calls:
            return f"{lines[0]}\nNo call ran."
        lines.append("These calls already ran. Nothing was undone, so leave out those that write:")
        numbered = [f"{number}. {call}" for number, call in enumerate(self.calls, 1)]
        if len(numbered) <= _LISTED_CALLS:
            lines += numbered
        else:
            lines += self._by_tool()
            if handle := keep("\n".join(numbered)):
                lines.append(f"All {len(numbered):,} calls: clair get {handle}")
        # Most scripts fail on a wrong guess at a result's shape, and a look at it would cost a turn.
        return "\n".join([*lines, *self._last_results()])

    def _last_results(self) -> list[str]:
        results = {call.tool: call.result for call in self.calls if call.state == "done"}
        return [f"{tool} last gave: {result}" for tool, result in list(results.items())[-3:]]

    def _by_tool(self) -> list[str]:
        groups: dict[str, list[CallLog]] = {}
        for call in self.calls:
            groups.setdefault(call.tool, []).append(call)
        lines = []
        for tool, calls in list(groups.items())[:_LISTED_CALLS]:
            failed = sum(call.state in ("refused", "failed") for call in calls)
            count = f"{len(calls):,}" + (f", of which {failed:,} failed" if failed else "")
            lines.append(f"{tool} × {count}. The last: {calls[-1]}")
        return lines + [f"And {len(groups) - len(lines):,} more tools."] * (len(groups) > len(lines))
