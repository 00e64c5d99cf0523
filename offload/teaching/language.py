"""Which embedding model suits a table."""

from collections.abc import Mapping, Sequence

from clair.embedding.hub import MINILM, MULTILINGUAL

FOREIGN_SHARES = {"text_classification": 0.05, "text_similarity": 0.3}
"""The share of foreign rows that takes the other model. Similarity often reads names, which look foreign."""
_LEAST_WORDS = 4
"""Fewer words are too often taken for another language."""


def model_for(texts: Sequence[str], labels: Mapping[str, str], share: float) -> str:
    """Prefer the English model, which is better at English, twice as fast and a fifth of the size."""
    from clair.offload.backends.foreign import Readers  # Only a worker loads the dictionary.

    readers = Readers()
    names = " ".join([*labels, *labels.values()]).replace("_", " ")
    foreign = sum(readers.of(text) == "multilingual" for text in texts)
    foreign_names = (not names.isascii() or len(names.split()) >= _LEAST_WORDS) and readers.of(
        names
    ) == "multilingual"
    return MULTILINGUAL if foreign > share * len(texts) or foreign_names else MINILM
