"""One quick pass that brings a log of any size down to the stretches worth weighing line by line."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

import re2

from clair.shrink.signals import Role, byte_options, signals
from clair.shrink.summary import summary_lines
from clair.shrink.terminal import DIGITS, plain_lines, without_stamps, without_tags

GAP = b"\0"
"""Stands for lines that were sifted out."""
WORD = re.compile(rb"[A-Za-z\x80-\xff]{3,}")

_BLOCK_BYTES = 256 * 1024
_HEAD_LINES = 60
_TAIL_LINES = 1200
_STRETCHES = 20
"""How many alarms of one block keep their surroundings. A log of few blocks can afford more."""
_STEP_LEAD = 120
"""How many lines are kept before the end of a CI step that failed."""
_REMEMBERED = 60_000
_HINT = (
    r"(?i)(?:error|fail|fatal|panic|exception|critical|severe|not |denied|fault|timed out|unable|undefined"
    r"|assert|##\[|warn| race|abort|killed|out of mem|no s|refused|deadlock|exit|err!|\*\*\*|traceback"
    r"|caused by|invalid|unexpected|mismatch|conflict|timeout|diff --|e   |✗|✘|✖|✕|❌|●)[^\n]*"
)


class Sifted:
    """A log's start, end and summaries, and what surrounds the strongest alarms that say something new."""

    def __init__(self, data: bytes, budget: int) -> None:
        self.shapes: list[bytes] = []
        """Each kept line without its digits."""
        self.repeats: Counter[bytes] = Counter()
        """How often each shape occurs in the whole log."""
        self.stamped: list[bytes] = []
        """Each kept line with its timestamp."""
        self._words: set[bytes] = set()
        self._weighed: set[bytes] = set()
        self._quota = max(_STRETCHES, 4 * _STRETCHES // (len(data) // _BLOCK_BYTES + 1))
        head, tail = max(_HEAD_LINES, budget // 10), max(_TAIL_LINES, budget // 3)
        carried = head
        for block, is_last in _blocks(data):
            carried = self._take(plain_lines(block).removesuffix(b"\n"), carried, tail if is_last else 0)
        self.lines = without_stamps(self.stamped)

    def _take(self, text: bytes, head: int, tail: int) -> int:
        """Keep a block's part, and return how many lines of the next block its last stretch still needs."""
        if len(self.repeats) > _REMEMBERED:
            self._forget()
        lines = text.split(b"\n")
        shapes = text.translate(None, DIGITS).split(b"\n")
        known = len(self.repeats)
        self.repeats.update(shapes)
        end = max(len(lines) - tail, 0)
        wanted = [range(head), range(end, len(lines))]
        if end:
            new = list(islice(reversed(self.repeats), len(self.repeats) - known))[::-1]
            wanted += self._stretches(lines, self._hinted(shapes, new, end + _STEP_LEAD))
            sums = summary_lines(lines, shapes, self.repeats)
            wanted += [range(max(number - 3, 0), min(number + 4, len(lines))) for number in sums]
        done = 0
        for stretch in sorted(wanted, key=lambda stretch: stretch.start):
            if stretch.start > done:
                self.stamped.append(GAP)
                self.shapes.append(GAP)
            self.stamped += lines[max(stretch.start, done) : stretch.stop]
            self.shapes += shapes[max(stretch.start, done) : stretch.stop]
            done = max(done, stretch.stop)
        return done - len(lines)

    def _hinted(self, shapes: list[bytes], new: list[bytes], end: int) -> list[int]:
        """Return the first line of each new shape that may be an alarm, if it stands before `end`."""
        text = b"\n".join(new)
        numbers = []
        number = 0
        for found in re2.compile(_HINT.encode(), byte_options()).finditer(text):
            stop = found.end()
            shape = text[text.rfind(b"\n", 0, stop) + 1 : stop]
            # Hexadecimal ids leave letters behind, which make one message look like many.
            if (message := shape.translate(None, b"abcdef")) not in self._weighed:
                self._weighed.add(message)
                number = shapes.index(shape, number)
                if number >= end:
                    break
                numbers.append(number)
        return numbers

    def _stretches(self, lines: list[bytes], numbers: list[int]) -> list[range]:
        hinted = without_tags(without_stamps([lines[number] for number in numbers]))
        ranked = []
        stretches = []
        for number, line, (weight, role) in zip(numbers, hinted, signals(hinted), strict=True):
            if role is Role.STEP:
                stretches.append(range(number, _script_end(lines, number)))
            elif weight:
                words = WORD.findall(line, 0, 300)
                before = len(self._words)
                self._words.update(words)
                novelty = (len(self._words) - before) / (len(words) + 1)
                failed = role is Role.STEP_FAILED
                # An indented alarm may stand far below its heading, such as its file's name.
                around = (30 if line[:1].isspace() else 6, 24) if weight > 0.35 and novelty else (0, 1)
                lead, trail = (_STEP_LEAD, 10) if failed else around
                ranked.append((-weight * (1 + novelty) - failed, max(number - lead, 0), number + trail))
        return stretches + [range(start, stop) for _, start, stop in sorted(ranked)[: self._quota]]

    def _forget(self) -> None:
        """Drop rare shapes, so that memory stays level on a log that never repeats itself."""
        repeated = [shape for shape, count in self.repeats.items() if count > 1]
        kept = [*repeated[: _REMEMBERED // 4], *self.shapes[-_REMEMBERED // 4 :]]
        self.repeats = Counter({shape: self.repeats[shape] for shape in kept})
        if len(self._weighed) > _REMEMBERED:
            self._weighed.clear()
            self._words.clear()


def _blocks(data: bytes) -> Iterator[tuple[bytes, bool]]:
    """Yield whole lines, and whether they are the last. The last block is never a short one."""
    start = 0
    while start < len(data):
        stop = data.find(b"\n", start + _BLOCK_BYTES) + 1
        if not stop or len(data) - stop < _BLOCK_BYTES // 2:
            stop = len(data)
        yield data[start:stop], stop == len(data)
        start = stop


def _script_end(lines: list[bytes], step: int) -> int:
    """Return the line after a CI step's script, so that what it prints is not taken for more script."""
    following = enumerate(lines[step : step + 150], step + 1)
    return next((after for after, line in following if line.endswith(b"##[endgroup]")), step + 1)
