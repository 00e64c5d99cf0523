"""Quality and speed of each default backend beside its reference, on one core.

    python benchmarks/backends.py [sentiment similarity entities language spelling anomaly tabular classes]

Speeds are of loaded backends, in processor time, on the same rows for both. Where a reference is slow, those
rows are a sample, and its quality is that of the sample.
"""

import os
import sys
import time
from collections import Counter
from functools import partial

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", TOKENIZERS_PARALLELISM="false")

import numpy as np
from offload_data import read, sentiment_cases
from scipy.stats import spearmanr
from sklearn.metrics import f1_score, roc_auc_score
from sklearn.model_selection import StratifiedKFold

from clair.embedding.hub import REVISIONS, SST2
from clair.manifest.model import Manifest
from clair.offload.backends import Options, Work, choose
from clair.offload.subtasks import SENTIMENTS, SIDES, SUBTASKS

BATCH = 64


class Runner:
    def __init__(self, subtask, hint=None):
        self.subtask, self.spec = SUBTASKS[subtask], choose(Manifest(), subtask, hint).spec
        self.backend = self.spec.load()
        self.speed = 0.0

    def __call__(self, rows, *columns, **options):
        """Return the answers as one array for each added column, and keep the speed in rows a second."""
        work = Work(self.subtask, self.spec, Options(columns or ("text",), **options))
        start = time.process_time()
        answers = [None] * len(rows)
        if work.row_wise:
            batches = (rows[at : at + BATCH] for at in range(0, len(rows), BATCH))
            answers = [
                a for b in batches for a in self.backend.run([*map(work.item, b)], work.options).answers
            ]
        if work.whole_table:
            answers = self.backend.finish(rows, answers, work.options).answers
        self.speed = len(rows) / (time.process_time() - start)
        return {
            key.removeprefix("clair_"): np.fromiter((a[key] for a in answers), object) for key in answers[0]
        }


def report(what, default, reference="", target=""):
    print(f"  {what:<50}{default:>12}{reference:>12}   {target}", flush=True)


def pair(subtask, hint):
    runners = Runner(subtask), Runner(subtask, hint)
    print(f"{subtask}: {runners[0].spec.name} beside {runners[1].spec.name}")
    return runners


def speeds(default, reference, what="rows", target=""):
    ratio = f"{default.speed / reference.speed:.2f} times"
    report(f"{what} a second", f"{default.speed:,.0f}", f"{reference.speed:,.1f}", f"{ratio} {target}")


def right(answers, rows, key="label"):
    return answers["label"] == [row[key] for row in rows]


def trust(answers, correct, name):
    """Report the sure rows, and the gap between confidence and accuracy over ten bins of confidence."""
    sure, confidence = ~answers["uncertain"].astype(bool), answers["confidence"].astype(float)
    bins = np.minimum(confidence * 10, 9).astype(int)
    gap = np.abs(np.bincount(bins, confidence - correct)).sum() / len(correct)
    report(f"{name}: sure rows, and their accuracy", f"{sure.mean():.1%} {correct[sure].mean():.1%}")
    report(f"{name}: calibration error", f"{gap:.3f}")


def matrix_products():
    """Return the billions of operations a second in DistilBERT's widest product, in int8 and in float32.

    CLAIR's graphs run in the one and the pipeline in the other, so this bounds what CLAIR can gain.
    """
    import onnxruntime
    from onnx import helper, numpy_helper

    rates = []
    for kind, left, right in (("MatMulInteger", np.uint8, np.int8), ("MatMul", np.float32, np.float32)):
        tokens, weights = np.ones((256, 768), left), numpy_helper.from_array(np.ones((768, 3072), right), "w")
        given = helper.make_tensor_value_info(
            "x", helper.np_dtype_to_tensor_dtype(tokens.dtype), tokens.shape
        )
        node, result = helper.make_node(kind, ["x", "w"], ["y"]), helper.make_empty_tensor_value_info("y")
        graph = helper.make_graph([node], kind, [given], [result], [weights])
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        session = onnxruntime.InferenceSession(model.SerializeToString(), options)
        start = time.process_time()
        for _ in range(50):
            session.run(None, {"x": tokens})
        rates.append(50 * 2 * 256 * 768 * 3072 / (time.process_time() - start) / 1e9)
    return rates


def sentiment():
    """The baseline is the pipeline that `transformers` gives for sentiment: DistilBERT, with two classes."""
    import transformers

    print("sentiment_classification: onnx beside the transformers pipeline")
    runner, sides = Runner("sentiment_classification"), {"labels": dict.fromkeys(SIDES, "")}
    runner.backend.warm()
    pipeline = transformers.pipeline("sentiment-analysis", SST2, revision=REVISIONS[SST2], device="cpu")

    def piped(rows):
        return np.array([answer["label"].lower() for answer in pipeline([row["text"] for row in rows])])

    rows = read("sentiment/sst2_validation.csv")
    answers = runner(rows, **sides)
    report("two classes: SST-2 accuracy", f"{right(answers, rows).mean():.1%}", target="target 90%")
    trust(answers, right(answers, rows), "SST-2")

    # They take turns, so that a change in the machine's load slows all three alike.
    paths = {"two": partial(runner, **sides), "three": runner, "pipeline": piped}
    seconds, sample = Counter(), rows[:192]
    for at in range(0, len(sample), BATCH):
        for name, path in paths.items():
            start = time.process_time()
            path(sample[at : at + BATCH])
            seconds[name] += time.process_time() - start
    for name, target in (("two", 8), ("three", 2)):
        rates = (f"{len(sample) / seconds[path]:.1f}" for path in (name, "pipeline"))
        ratio = seconds["pipeline"] / seconds[name]
        report(f"{name} classes: rows a second", *rates, f"{ratio:.2f} times (target {target})")
    report("this core's int8 and float32 products, Gop/s", *(f"{rate:.0f}" for rate in matrix_products()))

    unseen = {"GoEmotions": read("sentiment/goemotions_test.csv")[::3], "foreign": sentiment_cases("foreign")}
    for name, rows in unseen.items():
        truth, answers = np.array([row["label"] for row in rows]), runner(rows)
        found = answers["label"].astype(str), piped(rows)
        scores = (f1_score(truth, labels, labels=SENTIMENTS, average="macro") for labels in found)
        report(f"three classes: macro F1 on {len(rows)} {name} rows", *(f"{100 * s:.1f}" for s in scores))
        shares = (f"{np.mean(labels == 'negative'):.0%}" for labels in found)
        report(f"{name}: negative rows", *shares, f"truly {np.mean(truth == 'negative'):.0%}")
        judged = found[0] != "None"
        trust({key: values[judged] for key, values in answers.items()}, (found[0] == truth)[judged], name)


def similarity():
    runners = pair("text_similarity", "sentence-transformers")
    rows = read("similarity/stsb_test.csv")
    truth = [float(row["score"]) for row in rows]
    found = [runner(rows, "text_a", "text_b", pairs=True)["score"].astype(float) for runner in runners]
    report("STS-B Spearman", *(f"{spearmanr(scores, truth)[0]:.3f}" for scores in found), "target 0.81")
    speeds(*runners, "pairs", "(target 4)")


def entities():
    runners = pair("named_entity_extraction", "spacy")
    for name, file, target in (("WikiGold", "wikigold", 79), ("EWT", "uner_ewt_test", 68)):
        rows = read(f"ner/{file}.jsonl")
        truth = _spans(row["entities"] for row in rows)
        found = [_spans(runner(rows)["entities"]) for runner in runners]
        scores = (f"{200 * len(spans & truth) / (len(spans) + len(truth)):.1f}" for spans in found)
        report(f"{name} F1", *scores, f"target {target}")
        speeds(*runners)
        for case in (str.lower, str.upper):
            sample = [{"text": case(row["text"])} for row in rows[::8]]
            truth = _spans(row["entities"] for row in rows[::8])
            found = [_spans(runner(sample)["entities"]) for runner in runners]
            scores = (f"{200 * len(spans & truth) / (len(spans) + len(truth)):.1f}" for spans in found)
            report(f"{name} F1 on {len(sample)} rows in {case.__name__} case", *scores)


def _spans(lists):
    return {(row, e["start"], e["end"], e["label"]) for row, found in enumerate(lists) for e in found}


def language():
    runners = pair("language_detection", "langdetect")
    for name, target in (("sentences", 99), ("word_pairs", 85)):
        rows = read(f"language/{name}.csv")
        found = [runner(rows) for runner in runners]
        report(f"accuracy on {name}", *(f"{right(a, rows).mean():.1%}" for a in found), f"target {target}%")
        speeds(*runners, target="(target 10)")
        unseen = {key: values[1::2] for key, values in found[0].items()}
        trust(unseen, right(unseen, rows[1::2]), f"unseen {name}")


def spelling():
    default, reference = pair("spell_check", "pyspellchecker")
    rows = read("spelling/misspellings.csv")

    def accuracy(runner, typos):
        found = runner(typos, "misspelling")["corrections"]
        hits = [
            [fix["suggestion"] for fix in f] == [r["correction"]] for f, r in zip(found, typos, strict=True)
        ]
        return f"{np.mean(hits):.1%}"

    # The sample comes first, as a backend remembers the words that it has seen.
    report("accuracy on 100 typos", accuracy(default, rows[::20]), accuracy(reference, rows[::20]))
    speeds(default, reference, "typos", "(target 100)")
    report(f"accuracy on all {len(rows):,}", accuracy(default, rows), target="target 80%")
    prose = read("ner/wikigold.jsonl")
    flagged = sum(map(len, default(prose)["corrections"])) / sum(len(row["text"].split()) for row in prose)
    report("words flagged in Wikipedia's prose", f"{flagged:.2%}")


def anomaly():
    runners = pair("anomaly_detection", "scikit-learn")
    areas, seconds, total = [], Counter(), 0
    for name in ("cardio", "ionosphere", "letter", "pima", "vowels", "wbc"):
        rows = read(f"anomaly/{name}.csv")
        truth, columns = [int(row["label"]) for row in rows], list(rows[0])[:-1]
        areas.append([roc_auc_score(truth, runner(rows, *columns)["score"]) for runner in runners])
        seconds.update({runner: len(rows) / runner.speed for runner in runners})
        total += len(rows)
    report("mean AUC on six sets", *(f"{area:.3f}" for area in np.mean(areas, axis=0)), "target 0.85")
    for runner in runners:
        runner.speed = total / seconds[runner]
    speeds(*runners)


def tabular():
    print("tabular_classification: scikit-learn beside the commonest class")
    runner = Runner("tabular_classification")
    for name, target, goal in (("titanic", "survived", 80), ("credit_g", "class", 75)):
        rows = read(f"tabular/{name}.csv")
        truth = [row[target] for row in rows]
        answers = {key: np.empty(len(rows), object) for key in ("label", "confidence", "uncertain")}
        for _, hidden in StratifiedKFold(5, shuffle=True, random_state=0).split(truth, truth):
            masked = [row | {target: ""} if at in hidden else row for at, row in enumerate(rows)]
            found = runner(masked, *(column for column in rows[0] if column != target), target=target)
            for key, values in answers.items():
                values[hidden] = found[key][hidden]
        correct, commonest = right(answers, rows, target), max(Counter(truth).values()) / len(rows)
        report(f"{name} accuracy, 5-fold", f"{correct.mean():.1%}", f"{commonest:.1%}", f"target {goal}%")
        trust(answers, correct, name)


def classes():
    runners = pair("text_classification", "sentence-transformers")
    examples, tests = (read(f"text_classification/banking77_{part}.csv") for part in ("examples", "test"))
    rows = examples + [{"text": row["text"]} for row in tests]
    found = [{k: v[len(examples) :] for k, v in runner(rows, target="label").items()} for runner in runners]
    report("BANKING77 accuracy", *(f"{right(answers, tests).mean():.1%}" for answers in found), "target 85%")
    speeds(*runners)
    trust(found[0], right(found[0], tests), "BANKING77")


if __name__ == "__main__":
    parts = (sentiment, similarity, entities, language, spelling, anomaly, tabular, classes)
    if unknown := set(sys.argv[1:]) - {part.__name__ for part in parts}:
        raise SystemExit(f"unknown: {', '.join(unknown)}\n{__doc__}")
    report("", "default", "reference")
    for part in parts:
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
