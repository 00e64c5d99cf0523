"""Fits the model that guesses a task's subtask from its meaning, and writes it into the package.

It learns from the tuning tasks and from `cases/intent_no_job.txt`, all model-written and model-labelled.
"""

import json

from intent import HERE, as_kinds, read
from sklearn.linear_model import LogisticRegression

from clair.embedding.embedder import Embedder
from clair.offload.intent.meaning import WEIGHTS, plain
from clair.offload.intent.recognise import recognise


def examples():
    """Yield each request with its subtask, which is empty where it asks for none."""
    for case in read(HERE / "intent_tuning.jsonl"):
        if len(kinds := as_kinds(case["asks"])) < 2:
            yield recognise(case["task"], lambda _: (), has_data=True).request, "".join(kinds)
    for line in (HERE / "cases" / "intent_no_job.txt").read_text(encoding="utf-8").splitlines():
        yield line, ""


if __name__ == "__main__":
    requests, subtasks = zip(*(example for example in examples() if example[0]), strict=True)
    vectors = Embedder().embed([plain(request.partition("\n")[0]) for request in requests])
    model = LogisticRegression(C=30, max_iter=500).fit(vectors.astype(float), subtasks)
    figures = {"classes": model.classes_, "weights": model.coef_.round(2), "bias": model.intercept_.round(2)}
    text = json.dumps({name: values.tolist() for name, values in figures.items()}, separators=(",", ":"))
    WEIGHTS.write_text(text + "\n", encoding="utf-8")
    print(f"fitted on {len(requests)} requests")
