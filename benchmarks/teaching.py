"""Teaching: accuracy by answers, how often the shares' intervals hold, and the tokens of a grouped question.

python benchmarks/teaching.py [accuracy] [other] [shares] [tokens]

The data sets' own labels stand in for the agent's answers.
"""

import csv
import os
import random
import sys
import tempfile
from datetime import date, timedelta
from pathlib import Path

import numpy as np
from offload_data import read
from sklearn.linear_model import LogisticRegression

from clair import tokens
from clair.embedding.hub import MINILM
from clair.engine.engine import Engine
from clair.offload.backends.vectors import TextVectors, packed
from clair.offload.teaching.lesson import ASKED, Lesson
from clair.offload.teaching.names import chances_by_name
from clair.offload.teaching.table import SURE

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from support.simulated_teaching import biased_model, rounds

BANKING = "text_classification/banking77_test.csv"
ROUNDS = 4
# An intent belongs to the first topic that has a word of its name.
TOPICS = {
    "top up": "top_up topping",
    "identity": "verify",
    "exchange": "exchange fiat",
    "transfers": "transfer beneficiary receiving",
    "cash": "cash atm swallowed",
    "refunds": "efund reverted",
    "payments": "payment charge pay",
    "security": "pin passcode stolen compromised",
    "cards": "card contactless",
    "account": "_",
}


def tables():
    """Yield a name, texts and their labels."""
    rows = read(BANKING)
    intents = sorted({row["label"] for row in rows})
    for seed in range(3):
        chosen = random.Random(seed).sample(intents, 20)
        kept = [row for row in rows if row["label"] in chosen]
        yield f"20 intents, draw {seed + 1}", [row["text"] for row in kept], [row["label"] for row in kept]
    topics = [
        next(topic for topic, words in TOPICS.items() if any(word in row["label"] for word in words.split()))
        for row in rows
    ]
    yield "10 broad topics", [row["text"] for row in rows], topics


def accuracy(engine, _):
    embed = TextVectors(MINILM).embed
    print("Right after 0, 50, 100, 150 and 200 answers. Baseline: the nearest name, then a logistic")
    print("regression on as many random answers.")
    for name, texts, truth in tables():
        labels, truth = sorted(set(truth)), np.array(truth)
        job, ours, costs = engine.jobs.offload("text_classification", texts, {"labels": labels}), [], []
        while True:
            result, handle = job.data["result"], job.data["handle"]
            ours.append(np.mean([row["clair_label"] for row in engine.store.rows(handle)] == truth))
            costs.append(tokens.count(job.text))
            if len(ours) > ROUNDS:
                break
            answers = {row["row"]: str(truth[row["row"] - 1]) for row in result["to_label"]}
            job = engine.jobs.offload("text_classification", handle, {"answers": answers})

        vectors, names = embed(texts)[0], embed([label.replace("_", " ") for label in labels])[0]
        theirs = [np.mean(np.array(labels)[(vectors @ names.T).argmax(axis=1)] == truth)]
        order = np.random.default_rng(0).permutation(len(texts))
        for asked in (order[: ASKED * number] for number in range(1, ROUNDS + 1)):
            model = LogisticRegression(C=30, max_iter=300)
            guesses = model.fit([*names, *vectors[asked]], [*labels, *truth[asked]]).predict(vectors)
            guesses[asked] = truth[asked]
            theirs.append(np.mean(guesses == truth))
        print(f"{name}, {len(texts):,} rows\n  CLAIR   ", *(f"{share:6.1%}" for share in ours))
        print("  baseline", *(f"{share:6.1%}" for share in theirs))
        print(
            f"  It reports {result['accuracy']:.0%}. {len(costs)} calls of at most {max(costs):,} tokens;"
            f" the last took {job.data['latency_ms']} ms.",
            flush=True,
        )


def catch_all(*_):
    """The rule's weights were fitted on every second intent, and these draws take the others."""
    embed, rows = TextVectors(MINILM).embed, read(BANKING)
    vectors, labels = embed([row["text"] for row in rows])[0], [row["label"] for row in rows]
    intents = sorted(set(labels), key=lambda label: label.lower().replace("_", " "))[1::2]
    print(
        "Five intents and `other`, from names, in 12 draws. Baseline: the nearest name from a cosine of 0.5."
    )
    for rest in (0, 35, 200, len(rows) - 200):
        found = []
        for chance in map(random.Random, range(12)):
            chosen = chance.sample(intents, 5)
            truth = np.array([chosen.index(label) if label in chosen else 5 for label in labels])
            kept = [*np.flatnonzero(truth < 5), *chance.sample([*np.flatnonzero(truth == 5)], rest)]
            names = embed([label.replace("_", " ") for label in chosen])[0]
            chances, truth = chances_by_name(vectors[kept], [*names, None]), truth[kept]
            right, sure = chances.argmax(axis=1) == truth, chances.max(axis=1) >= SURE
            nearest = np.column_stack([vectors[kept] @ names.T, np.full(len(kept), 0.5)]).argmax(axis=1)
            found.append(
                [each.mean() for each in (right, right[truth < 5], sure, right[sure], nearest == truth)]
            )
        figures = (
            "{:.0%} right, {:.0%} of the five's rows; {:.0%} sure, of which {:.0%} right; baseline {:.0%}"
        )
        print(f"  {rest / (200 + rest):4.0%} other:", figures.format(*np.mean(found, axis=0)))


def shares(*_):
    embed = TextVectors(MINILM).embed
    *_, (_, texts, topics) = tables()
    labels = sorted(set(topics))
    truth = np.array([labels.index(topic) for topic in topics])
    vectors, names = ([one["vector"] for one in packed(embed(part)[0])] for part in (texts, labels))

    def from_names(generator):
        rows = generator.permutation(len(truth))[:600]
        return Lesson(range(len(rows)), {}, {}, [vectors[row] for row in rows], names), truth[rows]

    print("How often a 95% interval holds the true share, and its mean width, after each round.")
    print("Baseline: a binomial interval around the model's own counts.")
    for name, start, trials in (
        ("10 topics, 600 rows", from_names, 100),
        ("a biased model", biased_model, 300),
    ):
        found = np.zeros((trials, ROUNDS, 4), object)
        for trial in range(trials):
            lesson, classes = start(np.random.default_rng(trial))
            for number, taught in enumerate(rounds(lesson, classes, ROUNDS)):
                low, high = np.array(taught.shares).T
                true, counted = (
                    np.bincount(c, minlength=len(low)) / len(c) for c in (classes, taught.labels)
                )
                naive = abs(counted - true) <= 1.96 * np.sqrt(counted * (1 - counted) / len(classes))
                gap = taught.facts["accuracy"] - np.mean(taught.labels == classes)
                found[trial, number] = 1.0 * (low <= true) * (true <= high), high - low, 1.0 * naive, gap
        print(f"{name}, {trials} trials")
        for number, (held, width, naive, gap) in enumerate(found.mean(axis=0), 1):
            print(
                f"  {ASKED * number:3} answers: {held.mean():.1%} (worst class {held.min():.1%}), width "
                f"{width.mean():.2f}; baseline {naive.mean():.1%}; reported accuracy {100 * gap:+.1f} points",
                flush=True,
            )


def question_tokens(engine, folder):
    """The texts are forum comments, dealt over six made-up airlines and three weeks."""
    texts, path = [row["text"] for row in read("sentiment/goemotions_train.csv")[:5000]], folder / "posts.csv"
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(
            [("airline", "created", "text")]
            + [
                (f"Airline {n % 6}", date(2026, 3, 2) + timedelta(n // 250), text)
                for n, text in enumerate(texts)
            ]
        )
    job = engine.jobs.offload("sentiment_classification", path)
    sql = (
        "SELECT airline, date_trunc('week', created) AS week, round(avg((clair_label = 'negative')::INT), 2) "
        "AS negative FROM t GROUP BY ALL ORDER BY ALL"
    )
    table = engine.queries.run(sql, {"t": job.data["handle"]})
    print(
        f"Negative share by airline and week, 5,000 rows: {tokens.count(job.text):,} tokens for the job and "
        f"{tokens.count(table.text):,} for the query. Baseline: {tokens.count(path.read_text('utf-8')):,} "
        "for the file."
    )


PARTS = {"accuracy": accuracy, "other": catch_all, "shares": shares, "tokens": question_tokens}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["CLAIR_HOME"] = str(Path(scratch, "home"))
        with Engine() as opened:
            for part in sys.argv[1:] or PARTS:
                PARTS[part](opened, Path(scratch))
