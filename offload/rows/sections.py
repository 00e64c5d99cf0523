"""Which lone cells are headings above groups of rows, and which are rows with nothing else filled in."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from clair.offload.rows.cells import cell_text, is_blank, is_missing, is_value
from clair.offload.rows.header import Cells, Line, column_at, filled, follows_gap, is_sentence, lone_text
from clair.offload.rows.names import words
from clair.offload.rows.totals import has_total

_LISTED_WORDS = frozenset(
    """item product article account description category expense position line task activity material
    ingredient artikel produkt konto bezeichnung""".split()  # noqa: SIM905
)
"""The names of first columns whose entries come with figures, as opposed to people who may not answer."""
_DECORATED = re.compile(r"[-=*#]{2,}.*\w.*|.*\w:")


@dataclass
class Sections:
    head: Sequence[Line]
    """The first lines below the header."""
    names: Sequence[str]
    title: str
    """The lone text above the header, if there is one."""
    spanning: Collection[int]
    """A workbook's lines with a cell that is merged with some beside it."""
    is_delimited: bool
    """Whether a row with gaps would still have its separators."""

    def is_heading(self, previous: Line | None, line: Line) -> bool:
        """Decide for a lone text that fuller rows follow. `previous` is None for the first line."""
        place = next(place for place, cell in enumerate(line[1]) if not is_blank(cell))
        if place > self._margin or len(self._rows) < 2 or is_missing(line[1][place]):
            return False
        if line[0] in self.spanning and not self._holds_prose:
            return True
        text = cell_text(line[1][place]).strip()
        is_set_off = previous is None or self._sets_off(previous, line)
        # Beside one other column, a cell stands alone wherever that has a gap.
        if len(self.names) <= 2 and not (is_set_off or self.starts_with_heading):
            return False
        if self._is_unlike(text, place):
            # A text's next line stands alone too, where the writer left its line break bare.
            return is_set_off or len(line[1]) > 1 or self.starts_with_heading
        if is_sentence(text) or _form(text) in self._forms:
            return False
        if self._holds_prose:
            return self.starts_with_heading and is_set_off and self._headings_are_set_off
        return (is_set_off and self._headings_are_set_off) or self._has_groups

    def is_title(self, previous: Line | None, line: Line) -> bool:
        """Decide for a lone text above the repeated header, which could be an export's last row."""
        return previous is None or follows_gap(previous, line) or bool(self.title)

    def may_be_heading(self, line: Line, below: Line) -> bool:
        text = lone_text(line[1][: self._margin + 1])
        return bool(text) and len(filled(below[1])) > 2 and not (is_sentence(text) or self._holds_prose)

    def _sets_off(self, previous: Line, line: Line) -> bool:
        return (follows_gap(previous, line) and self._gaps_are_rare) or has_total(previous[1])

    def _is_unlike(self, text: str, place: int) -> bool:
        """Say whether a text could be no entry of its column."""
        entries = self._entries
        if place < self._margin or (entries and all(map(is_value, entries))):
            return place < self._margin or not re.fullmatch(r"\S*\d\S*", text) or self.starts_with_heading
        if _DECORATED.fullmatch(text) and not self._holds_prose:
            return not any(map(_DECORATED.fullmatch, entries))
        is_code = all(re.fullmatch(r"\S*[\d@]\S*", entry) for entry in entries)
        return bool(entries) and is_code and not re.search(r"[\d@]", text) and self.starts_with_heading

    @cached_property
    def _rows(self) -> list[Cells]:
        header = filled(self.names)
        fuller = (cells for _, cells in self.head if len(filled(cells)) > 1)
        return [cells for cells in fuller if not has_total(cells) and filled(cells) != header]

    @cached_property
    def _margin(self) -> int:
        starts = (next(at for at, cell in enumerate(cells) if not is_blank(cell)) for cells in self._rows)
        return min(starts, default=0)

    @cached_property
    def _entries(self) -> list[str]:
        return [cell_text(cell).strip() for cell in column_at(self._margin, self._rows)]

    @cached_property
    def _forms(self) -> set[str]:
        return set(map(_form, self._entries))

    @cached_property
    def _holds_prose(self) -> bool:
        return sum(map(is_sentence, self._entries)) * 4 > len(self._entries)

    @cached_property
    def _lone(self) -> list[int]:
        """The indexes in `head` of the lone texts above its last fuller row."""
        last = max((at for at, (_, cells) in enumerate(self.head) if len(filled(cells)) > 1), default=0)
        return [at for at, (_, cells) in enumerate(self.head[:last]) if lone_text(cells)]

    @cached_property
    def starts_with_heading(self) -> bool:
        return self._lone[:1] == [0]

    @cached_property
    def _gaps_are_rare(self) -> bool:
        return sum(follows_gap(*pair) for pair in pairwise(self.head)) < 0.7 * (len(self.head) - 1)

    @cached_property
    def _headings_are_set_off(self) -> bool:
        """Whether there are several lone texts, and each follows an empty line or totals."""
        later = [at for at in self._lone if at and at - 1 not in self._lone]
        return len(later) + self.starts_with_heading > 1 and all(
            self._sets_off(self.head[at - 1], self.head[at]) for at in later
        )

    @cached_property
    def _has_groups(self) -> bool:
        """Whether the first line and others stand alone above whole rows, from which they differ."""
        lone, entries = self._lone, self._entries
        if not self.starts_with_heading or len(lone) < 2 or any(b - a < 2 for a, b in pairwise(lone)):
            return False
        texts = [lone_text(self.head[at][1]) for at in lone]
        if not self._forms.isdisjoint(map(_form, texts)) or any(map(is_sentence, texts)):
            return False
        if {_case(text) for text in texts}.isdisjoint(map(_case, entries)) and len(lone) * 2 <= len(entries):
            return len({_case(text) for text in texts}) == 1
        counts = [len(filled(cells)) for cells in self._rows]
        if len(lone) * 2 > len(counts) or counts.count(max(counts)) < 0.9 * len(counts):
            return False
        name = words("".join(self.names[self._margin : self._margin + 1]))
        is_list = max(counts) > 2 and not _LISTED_WORDS.isdisjoint(name)
        if (
            self.is_delimited
            and len(set(counts)) == 1
            and counts[0] > 2
            and all(len(self.head[at][1]) == 1 for at in lone)
        ):
            return True
        lengths = {len(entry.split()) for entry in entries}
        if max(counts) > 2 and len(lengths) == 1 and lengths.isdisjoint(len(text.split()) for text in texts):
            return True
        return is_list or len(set(entries)) <= 0.7 * len(entries)


def _form(text: str) -> str:
    """Return a text without its figures, so that A-102 is like A-101."""
    return re.sub(r"\d+", "0", text)


def _case(text: str) -> tuple[bool, bool]:
    return text.isupper() and len(text) > 3, text[:1].islower()
