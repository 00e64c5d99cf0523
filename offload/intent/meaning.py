"""The subtask that a task asks for in words that no phrase holds, by a linear model on its sentence vector.

`benchmarks/fit_intent.py` fits the model.
"""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from clair.embedding.embedder import Vectors
from clair.offload.intent.phrases import PATTERNS, REGEX
from clair.offload.intent.result import Ask, Intent

WEIGHTS = Path(__file__).with_suffix(".json")
_LIKELY = 0.4
_SURE = 0.95
"""From this chance on the job runs. Below it, it is only the first that the reply offers."""


def with_guess(intent: Intent, embed: Callable[[Sequence[str]], Vectors]) -> Intent:
    """Add the likeliest subtask of a task that no phrase has settled."""
    model = _model()
    odds = np.exp(np.array(model["weights"]) @ embed([plain(intent.unsettled)])[0] + model["bias"])
    subtask, chance = model["classes"][odds.argmax()], odds.max() / odds.sum()
    patterns = [
        name for name, words in PATTERNS.items() if re.search(rf"\b(?:{words})\b", intent.unsettled, re.I)
    ]
    if not subtask or chance < _LIKELY or (subtask == REGEX and not patterns):
        return intent
    pattern = patterns[0] if subtask == REGEX else None
    guess = Ask(subtask, intent.places, intent.unsettled, pattern=pattern)
    return replace(intent, guess=guess, guess_is_sure=chance >= _SURE and not (pattern and patterns[1:]))


def plain(request: str) -> str:
    """Return a request as the model reads it."""
    return re.sub("FILE|OUTPUT", "the file", request)


@cache
def _model() -> dict[str, Any]:
    model: dict[str, Any] = json.loads(WEIGHTS.read_bytes())
    return model
