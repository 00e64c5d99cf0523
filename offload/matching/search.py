"""Finds each record's few likeliest partners, in time that grows with the records not with their pairs."""

from array import array
from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from clair.offload.matching.fields import Field, Record
from clair.offload.matching.words import grams, squashed

Candidates = tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.float32]]
"""For each pair, in the order of the left records: both indices, and their cosine."""

_WEIGHTS = {"prose": 0.25, "category": 0.6, "price": 0.0, "value": 0.5, "date": 0.5}
_VISITS = 1500
"""How many entries of the index a record may read. Its rarest features come first."""
_MEASURED = 24
_KEPT = 6
_KEY_WORDS = 6
_BLOCK = 512
_UNSEEN_ROWS = 20
"""Added to the number of rows, so that what two rows of a tiny table share does not count as common."""


def candidates(fields: Sequence[Field], left: Sequence[Record], right: Sequence[Record] | None) -> Candidates:
    """Without `right`, each record's partners are sought among the others of `left`."""
    records = [*left, *(right or ())]
    start = 0 if right is None else len(left)
    by_field, word_grams = _words(fields, records)
    vectors = _Vectors(fields, by_field, word_grams)
    index = _Index(vectors, _word_pairs(vectors.words), start)
    found: list[Candidates] = []
    for first in range(0, len(left), _BLOCK):
        ours, theirs = index.likeliest(first, min(first + _BLOCK, len(left)))
        if right is None:
            ours, theirs = ours[ours != theirs], theirs[ours != theirs]
        cosines = vectors.cosines(ours, theirs)
        order = np.lexsort((theirs, -cosines, ours))
        ours, theirs, cosines = ours[order], theirs[order], cosines[order]
        best = np.searchsorted(ours, ours)
        rank = np.arange(len(ours)) - best
        # The later candidates matter only where they nearly tie with the best, or fit well.
        least = np.minimum(0.5, np.where(rank < 3, 0.45, 0.7) * cosines[best])
        kept = (rank < _KEPT) & (cosines >= np.maximum(0.08, least))
        found.append((ours[kept], theirs[kept] - start, cosines[kept]))
    ours, theirs, cosines = (np.concatenate(parts) for parts in zip(*found, strict=True))
    return ours, theirs, cosines


def _words(
    fields: Sequence[Field], records: Sequence[Record]
) -> tuple[list[sparse.csr_array], sparse.csr_array]:
    """Return each field's matrix of records by words, and the matrix of words by character n-grams."""
    known = {"": 0}  # Prices alone have no words, and a matrix needs a row.
    lists = [
        _numbered(
            (
                {*map(squashed, record[at].split())} if _WEIGHTS.get(field.kind, 1) else ()
                for record in records
            ),
            known,
        )
        for at, field in enumerate(fields)
    ]
    seen: dict[str, int] = {}
    word_grams = _numbered(({*grams(word)} for word in known), seen)
    return [_matrix(*each, len(known)) for each in lists], _matrix(*word_grams, len(seen))


def _numbered(rows: Iterator[set[str] | tuple[()]], known: dict[str, int]) -> "tuple[array[int], array[int]]":
    numbers, ends = array("i"), array("i", [0])
    for row in rows:
        numbers.extend([known.setdefault(text, len(known)) for text in sorted(row)])
        ends.append(len(numbers))
    return numbers, ends


def _matrix(numbers: "array[int]", ends: "array[int]", width: int) -> sparse.csr_array:
    ones = np.ones(len(numbers), np.float32)
    return sparse.csr_array((ones, np.array(numbers), np.array(ends)), shape=(len(ends) - 1, max(1, width)))


class _Vectors:
    """TF-IDF over character n-grams. A word counts wherever it stands, so a brand may be part of a title."""

    def __init__(
        self, fields: Sequence[Field], by_field: list[sparse.csr_array], word_grams: sparse.csr_array
    ) -> None:
        weighted = [
            words * np.float32(_WEIGHTS.get(f.kind, 1)) for f, words in zip(fields, by_field, strict=True)
        ]
        self.words = weighted[0]
        for words in weighted[1:]:
            self.words = self.words.maximum(words)
        self.grams = self.words @ word_grams
        rows = self.grams.shape[0]
        counts = np.zeros(word_grams.shape[1], np.int64)
        np.add.at(counts, self.grams.indices, 1)
        idf = np.log((rows + _UNSEEN_ROWS) / (1 + counts)).astype(np.float32)
        self.grams.data *= idf[self.grams.indices]
        self.grams.sort_indices()
        squares = np.concatenate(
            [self.grams[at : at + _BLOCK].power(2).sum(axis=1) for at in range(0, rows, _BLOCK)]
        )
        self.grams.data /= np.repeat(np.sqrt(squares), np.diff(self.grams.indptr))
        mass = np.stack([words.power(2) @ (word_grams @ idf**2) for words in weighted], axis=1)
        self._shares = mass / np.maximum(mass.sum(axis=1, keepdims=True), 1e-9)

    def cosines(self, ours: NDArray[np.int32], theirs: NDArray[np.int32]) -> NDArray[np.float32]:
        """A cell whose counterpart is empty counts little against a pair."""
        one, other = self._shares[ours], self._shares[theirs]
        unanswered = [(a * (b == 0)).sum(axis=1) for a, b in ((one, other), (other, one))]
        dots = self.grams[ours].multiply(self.grams[theirs]).sum(axis=1)
        answered = (1 - 0.7 * unanswered[0]) * (1 - 0.7 * unanswered[1])
        raised = np.minimum(dots / np.sqrt(answered), 1 - (1 - dots) * answered)
        return np.asarray(raised.clip(0, 1), np.float32)


def _word_pairs(words: sparse.csr_array) -> sparse.csr_array:
    """Return keys for the pairs of each record's rarest words: in a long table only "Ann Lee" is rare."""
    counts = np.bincount(words.indices, minlength=words.shape[1])
    rows = np.repeat(np.arange(words.shape[0], dtype=np.int32), np.diff(words.indptr))
    shared = counts[words.indices] > 1
    rows, ids = rows[shared], words.indices[shared]
    order = np.lexsort((ids, counts[ids], rows))
    ids, rank = ids[order], np.arange(len(rows)) - np.searchsorted(rows, rows)
    rarest = np.full((words.shape[0], _KEY_WORDS), -1, np.int64)
    rarest[rows[rank < _KEY_WORDS], rank[rank < _KEY_WORDS]] = ids[rank < _KEY_WORDS]
    one, other = np.array(list(combinations(range(_KEY_WORDS), 2))).T
    present = rarest[:, other] >= 0
    keys = (rarest[:, one] * words.shape[1] + rarest[:, other])[present]
    distinct, numbers = np.unique(keys, return_inverse=True)
    ends = np.concatenate([[0], np.cumsum(present.sum(axis=1))]).astype(np.int32)
    weights = np.full(len(keys), 0.12, np.float32)
    return sparse.csr_array(
        (weights, numbers.astype(np.int32), ends), shape=(len(rarest), max(1, len(distinct)))
    )


class _Index:
    """For each n-gram and pair of words, the records from `start` on that have it."""

    def __init__(self, vectors: _Vectors, pairs: sparse.csr_array, start: int) -> None:
        self._features = (vectors.grams, pairs)
        self._start = start
        self._holders = [features[start:].T.tocsr() for features in self._features]

    def likeliest(self, first: int, end: int) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
        """Return the pairs that are worth measuring, for the records from `first` to `end`."""
        grams, pairs = (
            _rarest(features[first:end], np.diff(holders.indptr)) @ holders
            for features, holders in zip(self._features, self._holders, strict=True)
        )
        votes = grams + pairs
        chosen = []
        for begin, stop in zip(votes.indptr[:-1], votes.indptr[1:], strict=True):
            found = votes.indices[begin:stop]
            if len(found) > _MEASURED:
                found = found[np.argpartition(votes.data[begin:stop], -_MEASURED)[-_MEASURED:]]
            chosen.append(found)
        ours = np.repeat(np.arange(first, end, dtype=np.int32), [len(each) for each in chosen])
        return ours, (np.concatenate(chosen) + self._start).astype(np.int32)


def _rarest(block: sparse.csr_array, counts: NDArray[np.int32]) -> sparse.csr_array:
    """Keep each row's rarest features, as far as `_VISITS` goes."""
    rows, visits = np.repeat(np.arange(block.shape[0]), np.diff(block.indptr)), counts[block.indices]
    order = np.lexsort((visits, rows))
    spent = np.concatenate([[0], np.cumsum(visits[order])])
    block.data[order[spent[1:] - spent[block.indptr[rows]] > _VISITS]] = 0
    block.eliminate_zeros()
    return block
