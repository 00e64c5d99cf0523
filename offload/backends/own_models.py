"""The user's own models: a saved scikit-learn pipeline, a file of rules, or a Python function."""

import json
import runpy
from collections.abc import Mapping, Sequence
from pathlib import Path
from pkgutil import resolve_name

import yaml

from clair.errors import ModelError
from clair.offload.backends.base import Answer, Backend, Item, Options, Result, joined, labelled
from clair.offload.backends.patterns import compile_pattern
from clair.text import decode
from clair.tokens import well_formed


class SavedPipeline(Backend):
    """A pipeline that takes raw texts, saved with joblib or pickle. Loading one runs its code."""

    def __init__(self, model: str | None = None) -> None:
        import joblib

        path = Path(model or "")
        if path.is_dir():
            saved = sorted(file for file in path.iterdir() if file.suffix in (".joblib", ".pkl", ".pickle"))
            if len(saved) != 1:
                raise ModelError(f"{path} must hold one .joblib or .pkl file. Name the file as the backend.")
            path = saved[0]
        self._pipeline = joblib.load(path)

    def run(self, items: Sequence[Item], options: Options) -> Result:
        texts = [joined(item) for item in items]
        if not hasattr(self._pipeline, "predict_proba"):
            return Result([_answer(label) for label in self._pipeline.predict(texts).tolist()])
        labels = self._pipeline.classes_.tolist()
        rows = self._pipeline.predict_proba(texts)
        answers = [labelled(labels[row.argmax()], row.max()) for row in rows]
        return Result(answers, {"calibrated": False})


class Rules(Backend):
    """A YAML or JSON file gives each label its patterns. The label with the most that match wins."""

    def __init__(self, model: str | None = None) -> None:
        rules = yaml.load(decode(Path(model or "").read_bytes(), model or ""), yaml.BaseLoader)
        if not isinstance(rules, dict) or not rules:
            raise ModelError(f"{model} must give each label its patterns, as in `urgent: [asap, outage]`.")
        self._rules = {
            label: [
                compile_pattern(f"(?i){p}") for p in ([patterns] if isinstance(patterns, str) else patterns)
            ]
            for label, patterns in rules.items()
        }

    def run(self, items: Sequence[Item], options: Options) -> Result:
        return Result([self._label(well_formed(joined(item))) for item in items], {"calibrated": False})

    def _label(self, text: str) -> Answer:
        hits = {label: sum(bool(p.search(text)) for p in patterns) for label, patterns in self._rules.items()}
        label = max(hits, key=hits.__getitem__)
        share = hits[label] / (sum(hits.values()) or 1)
        return labelled(label if share else None, share)


class Function(Backend):
    """`module:function` or `file.py:function`, which takes a list of texts and gives an answer for each."""

    def __init__(self, model: str | None = None) -> None:
        self._name = model or ""
        source, _, name = self._name.rpartition(":")
        self._function = runpy.run_path(source)[name] if source.endswith(".py") else resolve_name(self._name)

    def run(self, items: Sequence[Item], options: Options) -> Result:
        texts = [joined(item) for item in items]
        try:
            # The trip through JSON turns NumPy's values into plain ones, and refuses what cannot be stored.
            given = json.loads(json.dumps(list(self._function(texts)), default=lambda value: value.tolist()))
            answers = [_answer(value) for value in given]
        except Exception as error:  # The user's own code.
            raise ModelError(f"{self._name} failed: {type(error).__name__}: {error}") from error
        if len(answers) != len(texts):
            raise ModelError(f"{self._name} gave {len(answers)} answers for {len(texts)} texts.")
        return Result(answers)


def _answer(value: object) -> Answer:
    """Read a label, a label with its confidence, or the added columns themselves."""
    if isinstance(value, Mapping):
        answer = {f"clair_{name.removeprefix('clair_')}": cell for name, cell in value.items()}
        if "clair_label" not in answer:
            return answer
        return _answer([answer["clair_label"], answer.get("clair_confidence")]) | answer
    label, confidence = value if isinstance(value, list) else (value, None)
    if confidence is None:
        return {"clair_label": label, "clair_confidence": None, "clair_uncertain": label is None}
    return labelled(label, confidence)
