import json
import random
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from clair.shrink.output import shrink_output


def chatter(count, seed=0):
    chance = random.Random(seed)
    names = ["".join(chance.choices("ghiklmnopqrstuvw", k=7)) for _ in range(count)]
    return [f"INFO visited {name} in {chance.randrange(999)} ms" for name in names]


def output_of(command, folder):
    return subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT).stdout


def test_the_labelled_lines_of_real_outputs_survive(engine, data):
    def words(line):
        return re.sub(r"^\d{4}-\S+Z ", "", re.sub(r"(\x1b|\^\[)\[[0-9;]*m", "", line)).strip()

    survived = []
    for case in map(json.loads, (data / "outputs/must_keep.jsonl").read_text("utf-8").splitlines()):
        result = shrink_output(engine.store, (data / "outputs" / case["file"]).read_bytes(), automatic=True)
        assert len(result) < 10_000
        kept = set(map(words, result.split("\n")))
        survived += [words(line) in kept for line in case["lines"]]
    assert sum(survived) >= 0.95 * len(survived)


def test_a_unittest_run_keeps_each_failure_with_its_cause_and_place(shrunk, tmp_path):
    passing = "".join(f"    def test_error_case_{n}(self): pass\n" for n in range(300))
    (tmp_path / "test_shop.py").write_text(
        "import json, unittest\nclass Shop(unittest.TestCase):\n"
        "    def test_a_total(self): self.assertEqual(11, 12)\n"
        f"    def test_a_parse(self): json.loads('{{bad')\n{passing}"
    )
    body = shrunk(output_of([sys.executable, "-m", "unittest", "-v"], tmp_path), 700, automatic=True)
    for wanted in ("FAIL: test_a_total", "11 != 12", "line 3", "ERROR: test_a_parse", "JSONDecodeError: Exp"):
        assert wanted in body
    assert body.endswith("FAILED (failures=1, errors=1)")
    assert body.count("... ok") < 10


@pytest.mark.skipif(not shutil.which("gcc"), reason="needs gcc")
def test_a_compiler_error_is_found_among_hundreds_of_warnings(shrunk, tmp_path):
    lines = [f"int f{n}(void) {{ int spare_{n}; return 0; }}" for n in range(400)]
    lines[150] = "int g(void) { return missing_rate; }"
    (tmp_path / "a.c").write_text("\n".join(lines))
    body = shrunk(output_of(["gcc", "-Wall", "-fdiagnostics-color=always", "-c", "a.c"], tmp_path), 500)
    assert re.search(r"^a\.c:151:\d+: error: .*missing_rate", body, re.MULTILINE)
    assert "\x1b" not in body


@pytest.mark.parametrize("lines", [500, 60_000])
@pytest.mark.parametrize(
    "failure",
    [
        ["Traceback (most recent call last):", '  File "app.py", line 7, in load', "KeyError: 'rate'"],
        ["panic: runtime error: index out of range [3]", "goroutine 1 [running]:", "\t/app/main.go:12 +0x1d"],
        ["java.lang.IllegalStateException: closed", "\tat shop.Pool.take(Pool.java:88)"],
        ["Program.cs(12,5): error CS1002: ; expected"],
        ["  1) Cart rounds totals", "     Failure/Error: expect(total).to eq(2)", "       expected: 2"],
        ["#14 3.201 E: Unable to locate package libfrob"],
        ["│ Error: Unsupported argument", "│   on main.tf line 4, in resource:"],
        ["./run.sh: line 4:  2211 Segmentation fault      (core dumped) ./app"],
    ],
    ids=lambda failure: failure[0][:12],
)
def test_a_failure_in_the_middle_is_kept_with_its_context(shrunk, failure, lines):
    before = chatter(lines)
    body = shrunk("\n".join([*before[: lines // 2], *failure, *before[lines // 2 :]]), automatic=True)
    assert "\n".join(failure) in body


def test_a_rare_error_is_not_drowned_by_a_common_one(shrunk):
    lines = [f"ERROR retry {n} of the upload failed" for n in range(50_000)]
    lines[20_000] = "ERROR the ledger's checksum is wrong"
    body = shrunk("\n".join(lines))
    assert lines[20_000] in body
    assert "[49999 lines like this]" in body


def test_colours_timestamps_and_progress_go_and_words_stay(shrunk):
    bars = "".join(f"\r{n}%|{'█' * (n // 10)}| {n}/100" for n in range(100))
    lines = [*chatter(400), bars, "\x1b[31merror\x1b[0m:  two  spaces at 10:11:12", "^[[1mdone^[[0m"]
    body = shrunk("".join(f"2026-01-05T10:00:00.123Z {line}\r\n" for line in lines))
    assert body.endswith("\nerror:  two  spaces at 10:11:12\ndone")
    assert not re.search(r"2026|%\||\x1b|\r", body)


def test_the_step_that_failed_outranks_scripts_and_clean_up(shrunk):
    harmless = [f"error: optional probe {line} is absent" for line in chatter(200, 1)]
    lines = [
        *("##[group]Run ./configure", 'echo "Error: never printed"', "##[endgroup]", *harmless),
        *("##[group]Run ./check-style", "##[endgroup]", *chatter(9), "Restyle these:", "src/a.js"),
        *("##[error]Process completed with exit code 1.", "Post job cleanup.", *chatter(3000, 2)),
    ]
    body = shrunk("\n".join(lines), 400)
    assert "##[group]Run ./check-style" in body
    assert "Restyle these:\nsrc/a.js\n##[error]" in body
    assert "never printed" not in body


@pytest.mark.parametrize(
    "tag", ["@shop/cart:test: ", "packages/cart test: ", "cart-1  | ", "==41== ", "#7 1.25 "]
)
def test_a_task_s_tag_hides_neither_a_pass_nor_a_failure_s_values(shrunk, tag):
    passing = [f"  ✓ reports an error for {line[13:20]}" for line in chatter(2000)]
    failure = ["  ● rounds totals", "", "    Expected: 11", "    Received: 12", "      at cart.test.ts:41:25"]
    body = shrunk("".join(f"{tag}{line}\n" for line in [*passing[:1000], *failure, *passing[1000:]]), 300)
    assert all(tag + line in body for line in failure if line)


def test_a_service_s_reworded_errors_do_not_crowd_out_a_failure_s_context(shrunk):
    names = [line[13:20] for line in chatter(40)]
    noise = [f'ERROR:  duplicate key violates constraint "{a}_{b}"' for a in names for b in names]
    report = ["WARNING: DATA RACE", "Write by goroutine 12:", "  shop.(*Index).Put()", "      index.go:77"]
    report += ["  shop.Refresh()", "      refresh.go:14", "Previous read at 0xc0 by goroutine 9:"]
    assert "\n".join(report) in shrunk("\n".join([*noise[:800], *report, *noise[800:]]))


def test_an_error_far_below_its_file_s_name_keeps_the_name(shrunk):
    warnings = [f"  {n}:7  warning  Unexpected any  no-explicit-any" for n in range(12)]
    files = [line for n in range(400) for line in (f"/app/src/part{n}.ts", *warnings, "")]
    faulty = ["/app/src/draft.ts", *warnings, "  88:11  error  'draft' is never used  no-unused-vars", ""]
    body = shrunk("\n".join([*files[:1400], *faulty, *files[1400:]]))
    assert "/app/src/draft.ts" in body
    assert faulty[-2] in body


@pytest.mark.parametrize("cases", ["ci_failures.txt", "ci_failures_later.txt"])
def test_failures_of_many_tools_survive_their_noise(shrunk, cases):
    logs = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "ci_logs.py"))["logs"]
    survived = []
    for _, text, critical in logs(cases):
        kept = shrunk(text, automatic=True).split("\n")
        survived += [line.rstrip() in kept for line in critical]
    assert sum(survived) >= 0.97 * len(survived) > 0


def test_a_failure_says_when_it_happened(shrunk):
    lines = [f"2026-03-01 10:{n // 60:02}:{n % 60:02} INFO served request {n}" for n in range(3000)]
    lines[1700] = "2026-03-01 10:28:20 ERROR the database timed out"
    body = shrunk("\n".join(lines))
    assert lines[1700] in body.splitlines()
    assert body.count("2026-03-01") == 1


def test_lines_that_differ_in_padding_are_counted_together(shrunk):
    lines = [f"{f'tests/test_n.py::test_n[{n}] PASSED':60}[{n // 15:3}%]" for n in range(1500)]
    assert re.findall(r"\[(\d+) lines like this\]", shrunk("\n".join(lines))) == ["1500"]
