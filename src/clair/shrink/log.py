"""Logs, builds and test runs: the failures, their causes and places, and the summary.

Every line gets a worth, from what it says and from how close it stands to the point of failure. Lines are
taken best first. Each one that is taken raises the worth of its context, and lowers that of lines like it.
"""

import heapq
import re
from collections import Counter

from clair import tokens
from clair.shrink.sift import GAP, WORD, Sifted
from clair.shrink.signals import Role, signals
from clair.shrink.summary import summary_lines
from clair.shrink.terminal import shown, without_tags
from clair.shrink.worth import Offer, context, family, following, own_worth

_LEAST_WORTH = 0.1
_ALARM_BYTES = 700
_PLAIN_BYTES = 320
_TOKENS_A_STAMP = 600
"""For so many tokens of the budget, one error of a service's log keeps its timestamp."""
_ERROR_LEVEL = re.compile(rb"\b(?:ERROR|FATAL|CRITICAL|SEVERE)\b")
_MISSES = 10
"""How many lines may prove too long for the room that is left, before the search for a short one ends."""


def shrink_log(data: bytes, budget: int) -> str:
    choice = _Choice(Sifted(data, budget), budget)
    taken = choice.make()
    text = choice.render(taken)
    while taken and (excess := tokens.count(text) - budget) > 0:
        while taken and excess > 0:
            excess -= tokens.count(taken.popitem()[1]) + 1
        text = choice.render(taken)
    return text


def _unpadded(shape: bytes) -> bytes:
    """Padding changes with the width of a number, as in "[ 9%]" and "[10%]"."""
    return shape.replace(b" ", b"")


class _Choice:
    def __init__(self, sifted: Sifted, budget: int) -> None:
        self._originals = sifted.lines
        self._stamped = sifted.stamped
        self._lines = without_tags(sifted.lines)
        self._shapes = sifted.shapes
        self._repeats = sifted.repeats
        self._totals: Counter[bytes] = Counter()
        for shape, count in sifted.repeats.items():
            self._totals[_unpadded(shape)] += count
        self._budget = budget
        self._signals = signals(self._lines)
        # When a CI service printed a line says nothing about the failure.
        from_ci = any(signal.role in (Role.STEP, Role.STEP_FAILED) for signal in self._signals)
        self._stamps_left = 0 if from_ci else budget // _TOKENS_A_STAMP
        self._said: set[bytes] = set()
        self._words: set[bytes] = set()
        self._likes: dict[object, int] = {}
        self._traits: dict[int, tuple[frozenset[bytes], object]] = {}

    def make(self) -> dict[int, str]:
        """Return the chosen lines by number, best first."""
        # A worth only falls as lines are taken, so an offer needs a new look only when it comes to the top.
        queue = [(-offer.worth, offer) for offer in own_worth(self._lines, self._signals, self._budget)]
        heapq.heapify(queue)
        taken = self._summary()
        followed: set[tuple[int, int]] = set()
        room, misses = self._budget - sum(tokens.count(text) + 2 for text in taken.values()), 0
        while queue and room > 3 and misses < _MISSES:
            offer = heapq.heappop(queue)[1]
            worth, number, direction = offer
            more = []
            if number not in taken:
                worth *= self._freshness(offer)
                if worth < _LEAST_WORTH:
                    continue
                if queue and worth < -queue[0][0] - 0.04:
                    heapq.heappush(queue, (-worth, offer))
                    continue
                text = self._stamp(number) + self._shown(number, worth)
                cost = tokens.count(text) + 1 + (number - 1 not in taken and number + 1 not in taken)
                if cost > room:
                    misses += 1
                    continue
                room -= cost
                taken[number] = text
                self._note(number)
                if (weight := self._signals[number].weight) > 0.35:
                    more = context(self._lines, self._signals, number, min(worth, weight))
            if direction and (number, direction) not in followed:
                followed.add((number, direction))
                more += following(
                    self._lines, self._signals, Offer((worth + offer.worth) / 2, number, direction)
                )
            for new in more:
                heapq.heappush(queue, (-new.worth, new))
        return taken

    def _summary(self) -> dict[int, str]:
        """The surest line is always kept, and the others as far as they fit a tenth of the budget."""
        taken: dict[int, str] = {}
        room = self._budget // 10
        for number in summary_lines(self._lines, self._shapes, self._repeats):
            text = self._shown(number, 1)
            room -= tokens.count(text) + 2
            if taken and room < 0:
                break
            self._freshness(Offer(1, number))
            if number in self._traits:
                taken[number] = text
                self._note(number)
        return taken

    def render(self, taken: dict[int, str]) -> str:
        shapes = {number: _unpadded(self._shapes[number]) for number in sorted(taken)}
        last = {shape: number for number, shape in shapes.items()}
        kept = Counter(shapes.values())
        out: list[str] = []
        previous = -1
        for number, shape in shapes.items():
            between = range(previous + 1, number)
            if any(self._signals[n].role is not Role.EMPTY or self._lines[n] == GAP for n in between):
                out.append("…")
            out.append(taken[number])
            total = self._totals[shape]
            if last[shape] == number and total > kept[shape] and self._is_worth_counting(number, total):
                out.append(f"[{total} lines like this]")
            previous = number
        return "\n".join(out)

    def _is_worth_counting(self, number: int, total: int) -> bool:
        """The context of a repeated failure is repeated with it, and needs no count of its own."""
        in_a_run = self._shapes[max(number - 1, 0) : number + 2].count(self._shapes[number]) > 1
        return in_a_run or total >= 100 or self._signals[number].weight >= 0.3

    def _stamp(self, number: int) -> str:
        """Return the timestamp of an error, while there are some to give."""
        stamp = self._stamped[number].removesuffix(self._originals[number])
        if not (stamp and self._stamps_left and _ERROR_LEVEL.search(self._originals[number], 0, 60)):
            return ""
        self._stamps_left -= 1
        return stamp.decode()

    def _shown(self, number: int, worth: float) -> str:
        limit = _ALARM_BYTES if self._signals[number].weight or worth > 0.6 else _PLAIN_BYTES
        # A log of a few huge lines shares the budget among them.
        limit = min(max(limit, self._budget * 2 // len(self._lines)), self._budget * 2)
        text = shown(self._originals[number], limit)
        while limit > self._budget // 2 and tokens.count(text) > self._budget // 2:
            limit = limit * 2 // 3
            text = shown(self._originals[number], limit)
        return text

    def _freshness(self, offer: Offer) -> float:
        """Return the share of its worth that a line keeps, given the lines that were taken before it."""
        line, signal = self._lines[offer.number], self._signals[offer.number]
        if self._originals[offer.number].strip() in self._said:
            return 0
        if offer.number not in self._traits:
            found = frozenset(WORD.findall(line, 0, _ALARM_BYTES))
            self._traits[offer.number] = found, family(line, signal)
        words, kin = self._traits[offer.number]
        stale = max(1 - 2 * len(words - self._words) / len(words), 0) if words else 0
        share = 1 - (0.12 if offer.direction else 0.24) * stale
        if likes := self._likes.get(self._shapes[offer.number]):
            # The same message with another counter is no news. The same error at another place is, and
            # so is the second of a pair of values, such as the actual after the expected.
            placed = signal.weight > 0.6 and signal.role is Role.PLACE
            share *= (0.92 if placed or (offer.direction and likes == 1) else 0.72) ** likes
        if likes := self._likes.get(kin):
            # A service's chatter rewords itself without end, and must not crowd out a failure's context.
            share *= max(0.95**likes, 0.55 - 0.3 * stale)
        return share if len(line) < 200 else share * float((200 / min(len(line), _ALARM_BYTES)) ** 0.1)

    def _note(self, number: int) -> None:
        words, kin = self._traits[number]
        self._said.add(self._originals[number].strip())
        self._words |= words
        for trait in (self._shapes[number], kin):
            self._likes[trait] = self._likes.get(trait, 0) + 1
