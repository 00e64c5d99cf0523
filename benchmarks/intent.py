"""How well, and how quickly, a route recognises the jobs that a task asks for.

The baseline looks for each subtask's keywords anywhere in the task. `--misses` prints the wrong tasks.
"""

import json
import re
import statistics
import sys
import time
from functools import cache
from pathlib import Path

from clair.embedding.embedder import Embedder
from clair.offload.intent.meaning import with_guess
from clair.offload.intent.recognise import recognise

HERE = Path(__file__).resolve().parent
DATA = HERE.parents[1] / "shared" / "data"
KEYWORDS = {
    "sentiment_classification": "sentiment|positive|negative",
    "language_detection": "language",
    "named_entity_extraction": "entit(?:y|ies)|ner\\b",
    "text_similarity": "similar|duplicate",
    "anomaly_detection": "anomal|outlier|unusual",
    "spell_check": "spell|typo",
    "regex_extraction": "regex|email address|phone number|url",
    "tabular_classification": "predict",
    "text_classification": "categori[sz]e|classify",
}
embedder = cache(Embedder)


def by_phrases(task, has_data):
    return {ask.subtask for ask in recognise(task, lambda _: (), has_data=has_data).asks}


def by_clair(task, has_data):
    """A route also needs the table to bear a guess out, and these tasks have no tables."""
    intent = recognise(task, lambda _: (), has_data=has_data)
    if intent.unsettled and (intent.tables_and_texts or has_data):
        intent = with_guess(intent, embedder().embed)
    return {ask.subtask for ask in ([intent.guess] if intent.guess_is_sure else intent.asks)}


def by_keywords(task, _):
    return {id for id, words in KEYWORDS.items() if re.search(rf"\b(?:{words})", task, re.I)}


def read(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n") if line]


def as_kinds(ids):
    """The table decides between the two classifiers, and between the two ways to find duplicates."""
    same = {"tabular_classification": "text_classification", "record_matching": "text_similarity"}
    return {same.get(id, id) for id in ids}


def score(cases, method, misses):
    right = found = wanted = 0
    for case in cases:
        got, asked = as_kinds(method(case["task"], case.get("data", False))), as_kinds(case["asks"])
        right, found, wanted = right + len(got & asked), found + len(got), wanted + len(asked)
        if misses and got != asked:
            print(f"  wanted {sorted(asked)}, got {sorted(got)}: {case['task']!r}")
    return f"precision {right / found:.1%}, recall {right / wanted:.1%}"


def main():
    misses = "--misses" in sys.argv
    for name in ("tuning", "held_out"):
        cases = read(HERE / f"intent_{name}.jsonl")
        idle = sum(not case["asks"] for case in cases)
        print(f"{name}: {len(cases)} model-labelled tasks, {idle} without a job")
        print("  CLAIR:   ", score(cases, by_clair, misses))
        print("  phrases: ", score(cases, by_phrases, False))
        print("  keywords:", score(cases, by_keywords, False))
    if not DATA.is_dir():
        sys.exit(f"the public data sets are not in {DATA}")
    tasks = [case["task"] for path in sorted(DATA.glob("routing/*/tasks.jsonl")) for case in read(path)]
    print(f"public: {len(tasks):,} tasks written for other tools and skills")
    for name, method in (("CLAIR", by_clair), ("keywords", by_keywords)):
        times, hits = [], []
        for task in tasks:
            started = time.thread_time()
            if found := method(task, False):
                hits.append((sorted(found), task[:200]))
            times.append((time.thread_time() - started) * 1000)
        short = [ms for ms, task in zip(times, tasks, strict=True) if len(task) <= 300]
        print(
            f"  {name}: {len(hits)} get a candidate; median {statistics.median(times):.3f} ms, p95 "
            f"{statistics.quantiles(times, n=20)[-1]:.3f} ms ({statistics.quantiles(short, n=20)[-1]:.3f} ms "
            "up to 300 characters)"
        )
        if misses and method is by_clair:
            print(*hits, sep="\n")


if __name__ == "__main__":
    main()
