"""A route answers the question that was asked, or runs no job and says how to go on."""

import csv
import json
import random
import re
from collections import Counter
from pathlib import Path

import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support.probe import label

from clair import tokens
from clair.cli.offload import print_job
from clair.engine.engine import Engine
from clair.errors import LimitError
from clair.offload.jobs import input as job_input
from clair.offload.jobs.options import parse_options
from clair.offload.subtasks import find_subtask
from clair.router import tool_list

HELD_BACK = "prefer_ml_offload is false"
AIRLINES = ["Virgin America"] * 250 + ["United"] * 60 + ["Delta"] * 40
TWEETS = [
    {
        "id": n,
        "airline": airline,
        "agent_name": ("Ann", "Bob", "Cy")[n % 3],
        "country": ("US", "NA", "IN")[n % 7 % 3],
        "rating": n % 5 + 1,
        "price": 100 + n * 7 % 311,
        "date": f"2024-{n % 12 + 1:02}-15",
        "comment": f"Flight {n} was late and the {('luggage', 'crew', 'food')[n % 3]} was not to be seen",
    }
    for n, airline in enumerate(AIRLINES)
]


def save(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


@pytest.fixture
def root(tmp_path):
    root = tmp_path / "root"
    root.mkdir()
    save(root / "f.csv", TWEETS)
    save(root / "g.csv", TWEETS)
    save(root / "vip.csv", [{"name": f"Ann {n}", "address": f"{n} Elm Road"} for n in range(9)])
    save(root / "sales.csv", [{"branch": "NS"[n % 2] + "ide", "units": n % 9 + n / 99} for n in range(60)])
    book = openpyxl.Workbook()
    book.remove(book.active)
    for number, name in enumerate(("Jan", "Feb", "Mar", "Apr"), 1):
        sheet = book.create_sheet(name)
        for row in [["id", "comment"], *([n, f"In {name} room {n} was cold"] for n in range(10 * number))]:
            sheet.append(row)
    book.save(root / "b.xlsx")
    return root


@pytest.fixture
def engine(no_ray, root):
    manifest = root / "manifest.yaml"
    manifest.write_text("ml_offload_registry:\n  - {id: sentiment_classification, backend: probe}\n")
    with Engine(manifest, roots=[root], caller="stdio") as engine:
        yield engine


def planned(engine, task):
    return engine.job_finder.start(task, None, run=False).finish(None)[0]


def routed(engine, task):
    candidates, replies = engine.job_finder.start(task, None, run=True).finish(None)
    return candidates, [reply.data for reply in replies]


def test_a_named_value_is_broken_down_exactly_though_the_sample_lacks_it(engine):
    _, (job,) = routed(engine, "What share of the Delta comments in f.csv are negative?")
    groups = job["result"]["by"]["airline"]
    assert list(groups) == ["Delta", "Virgin America", "United"]
    for airline, summary in groups.items():
        counts = Counter(label(row["comment"]) for row in TWEETS if row["airline"] == airline)
        assert (summary["rows"], summary["counts"]) == (counts.total(), counts)
    assert job["result"]["ran_on"] == {"source": "f.csv"}


def test_a_topic_gets_the_figures_of_the_rows_that_mention_it(engine):
    _, (job,) = routed(engine, "How do passengers feel about the luggage in f.csv?")
    assert job["result"]["by"]["comment"]["mentions luggage"]["rows"] == 117


@pytest.mark.parametrize(
    ("task", "by"),
    [
        ("Give me the sentiment per agent in f.csv", "agent_name"),
        ("Sentiment of f.csv by airline and country", ["airline", "country"]),
        ("Which airline has the most negative comments in f.csv?", "airline"),
        ("sentiment of the delta comments in f.csv", "airline"),
        ("What do Virgin customers complain about in f.csv?", "airline"),
        ("Compare the sentiment for Delta and United in f.csv", "airline"),
        ("What is the sentiment in f.csv? Only Bob, please.", "agent_name"),
        ("Sentiment of the US comments in f.csv", "country"),
        ("Tell us the sentiment in f.csv", None),
        ("Sentiment of the 1-star comments in f.csv", "rating"),
        ("Sentiment of f.csv where rating is below 3", "rating"),
        ("Show me the outliers per branch in sales.csv", "branch"),
        ("Import sales.csv and find the outliers", None),
        ("Plot the sentiment of the 350 comments in f.csv", None),
        ("Find the typos in the comment column of f.csv for each airline", "airline"),
        ("Sentiment of f.csv? I only need the total.", None),
        ("Is the sentiment in b.xlsx getting worse over time?", "sheet"),
        ("Predict the country in f.csv, per airline", "airline"),
        ("Any anomalies in last month's f.csv?", None),
        ("Sentiment of f.csv for Delta only", "airline"),
        ("Sentiment by airline and themes in f.csv", "airline"),
        ("Tag the comments in f.csv by topic (luggage, crew, food)", None),
        ("Remove duplicates from vip.csv by name and address", None),
    ],
)
def test_a_request_that_a_job_covers_gets_it(engine, task, by):
    (candidate,) = planned(engine, task)
    assert (candidate["reason"], candidate.get("options", {}).get("by")) == (HELD_BACK, by)


@pytest.mark.parametrize(
    ("task", "cause"),
    [
        ("Sentiment of the March comments in f.csv", '"March"'),
        ("Sentiment in f.csv since 2023", '"2023"'),
        ("How negative were the comments in f.csv last week?", '"last week"'),
        ("Sentiment per month in f.csv", '"month"'),
        ("Sentiment by cabin in f.csv", '"cabin"'),
        ("Negative share by airline and week in f.csv", '"week"'),
        ("Sentiment per city in f.csv", '"city"'),
        ("Cabin-wise sentiment in f.csv", '"Cabin"'),
        ("Sentiment of f.csv, year to date", '"year to'),
        ("Sentiment of b.xlsx for Q1", '"Q1"'),
        ("Sentiment of the Feb and May sheets of b.xlsx", 'no sheet "May"'),
        ("Sentiment of f.csv for tickets with a price over $300", '"over $300"'),
        ("Sentiment of the first 100 rows of f.csv", '"first 100"'),
        ("Sentiment of the comments in f.csv where the passenger missed a connection", '"where"'),
        ("Sentiment per agent in f.csv, only for escalations", '"only"'),
        ("Sentiment by rating in f.csv with a price above 300", '"above 300"'),
        ("Sentiment of the unresolved comments in f.csv", '"unresolved comments"'),
        ("Sentiment of the German comments in f.csv", '"German comments"'),
        ("Sentiment of Bob's Delta comments in f.csv", "combines"),
        ("Sentiment per agent for Delta in f.csv", "combines"),
        ("Sentiment of the Dec sheet of b.xlsx", '"Jan", "Feb"'),
        ("Sentiment of f.csv for the customers in vip.csv", "several files"),
    ],
)
def test_a_request_that_no_job_covers_runs_none_and_gets_a_call(engine, task, cause):
    (candidate, *_), replies = routed(engine, task)
    assert cause in candidate["reason"]
    assert replies == []
    assert candidate["rows"] > 0
    assert candidate["call"]["arguments"]["data"] == candidate["source"]


def test_a_job_that_needs_anothers_answers_waits(engine):
    reasons = {
        c["id"]: c["reason"] for c in planned(engine, "Find the typos in the negative comments in f.csv")
    }
    assert reasons["sentiment_classification"] == HELD_BACK
    assert "depends on sentiment_classification" in reasons["spell_check"]


def test_a_columns_name_asks_for_no_second_job(engine, root):
    save(root / "l.csv", [{"language": "ef"[n % 2], "text": f"It was fine on day {n}"} for n in range(9)])
    (candidate,) = planned(engine, "Sentiment by language in l.csv")
    assert (candidate["reason"], candidate["options"]["by"]) == (HELD_BACK, "language")


def test_files_of_one_kind_each_get_a_job(engine):
    assert [c["reason"] for c in planned(engine, "Is the sentiment in f.csv better than in g.csv?")] == [
        HELD_BACK
    ] * 2


@pytest.mark.parametrize(
    ("words", "rows"),
    [
        ("of the Feb and Mar sheets of", {"Feb": 20, "Mar": 30}),
        ("for February in", {"Feb": 20}),
        ("of the second and last tabs of", {"Feb": 20, "Apr": 40}),
        ("from Feb to Apr in", {"Feb": 20, "Mar": 30, "Apr": 40}),
        ("of all sheets except Jan in", {"Feb": 20, "Mar": 30, "Apr": 40}),
        ("of every sheet but Jan in", {"Feb": 20, "Mar": 30, "Apr": 40}),
        ("of not Feb but Mar in", {"Mar": 30}),
        ("of only the Feb sheet of", {"Feb": 20}),
        ("of all sheets except Jan to Mar in", {"Apr": 40}),
        ("of sheets 2-4 of", {"Feb": 20, "Mar": 30, "Apr": 40}),
        ("of the 2nd sheet of", {"Feb": 20}),
        ("since March in", {"Mar": 30, "Apr": 40}),
        ("from Mar onwards in", {"Mar": 30, "Apr": 40}),
        ("before March in", {"Jan": 10, "Feb": 20}),
        ("up to Feb in", {"Jan": 10, "Feb": 20}),
        ("after Mar in", {"Apr": 40}),
        ("across all sheets of", {"Jan": 10, "Feb": 20, "Mar": 30, "Apr": 40}),
        ("of", {"Jan": 10, "Feb": 20, "Mar": 30, "Apr": 40}),
    ],
)
def test_the_sheets_that_were_asked_for_are_read(engine, words, rows):
    _, (job,) = routed(engine, f"Sentiment {words} b.xlsx")
    assert (job["rows"], job["result"]["ran_on"]["sheets"]) == (sum(rows.values()), list(rows))
    if len(rows) > 1:
        assert {name: group["rows"] for name, group in job["result"]["by"]["sheet"].items()} == rows


def test_a_sheet_without_the_column_is_not_counted_as_empty(engine, root):
    book = openpyxl.load_workbook(root / "b.xlsx")
    book["Mar"]["B1"] = "seller"
    book.save(root / "b.xlsx")
    (candidate,), replies = routed(engine, "Sentiment of the comments across all sheets of b.xlsx")
    assert ('the sheet "Mar" has nothing in "comment"' in candidate["reason"], replies) == (True, [])


def test_a_task_that_allows_two_labels_forces_a_side(engine):
    (candidate,) = planned(engine, "Label the comments in f.csv as positive or negative")
    assert candidate["options"]["labels"] == ["positive", "negative"]


def test_a_released_job_is_read_and_resumed(engine, root):
    """The state is as the first release stored it."""
    options = dict.fromkeys(("target", "query", "pattern", "sheet", "action")) | {"columns": ["comment"]}
    state = {"subtask": "sentiment_classification", "backend": "probe", "options": options, "request": "r"}
    state |= {"source": str(root / "f.csv"), "status": "cancelled", "format": 1}
    handle = engine.store.new_rows()
    engine.store.append_rows(handle, [], {"job": state})
    assert engine.jobs.reply(handle).data["status"] == "cancelled"
    assert sum(engine.jobs.resume(handle).data["result"]["counts"].values()) == len(TWEETS)


def test_the_command_prints_a_table_for_each_column_of_by(engine, root, capsys):
    print_job(engine.jobs.offload("sentiment", root / "f.csv", {"by": "Country"}).data)
    assert re.search(r"by country.*\bNA\W+100\b", capsys.readouterr().out, re.S)


def test_each_thing_of_a_list_is_done_or_named_as_not_done(engine):
    found = planned(engine, "Find all names, phone numbers, seat codes and email addresses in f.csv")
    assert [(c["id"], c["options"].get("pattern")) for c in found] == [
        ("named_entity_extraction", None),
        ("regex_extraction", "phone"),
        ("regex_extraction", "email"),
    ]
    assert found[0]["not_done"] == ["seat codes"]


@pytest.mark.parametrize("task", ["Remove personal data from f.csv", "Write a script that reads f.csv"])
def test_a_table_without_a_job_is_described(engine, task):
    (candidate,), replies = routed(engine, task)
    assert (candidate["id"], candidate["rows"], replies) == ("table", 350, [])
    assert candidate["columns"]["airline"] == ["Virgin America", "United", "Delta"]
    assert "regex_extraction" in candidate["subtasks"]


def test_the_ready_call_runs(engine):
    (candidate,), _ = routed(engine, "Tidy up sales.csv")
    arguments = candidate["call"]["arguments"]
    assert engine.jobs.offload(*arguments.values()).data["status"] == "done"


@pytest.mark.parametrize(
    ("task", "subtask", "options"),
    [
        ("How many comments in f.csv are about lost bags?", "text_classification", {"labels": ["lost bags"]}),
        ("Is Delta or United worse, going by f.csv?", "sentiment_classification", {"by": "airline"}),
        ("Summarise the Feb sheet of b.xlsx", "sentiment_classification", {"sheet": "Feb"}),
        ("Complete the kind column of part.csv", "text_classification", {"target": "kind"}),
        ("Tidy up vip.csv", "record_matching", {}),
    ],
)
def test_the_ready_call_suits_the_task(engine, root, task, subtask, options):
    save(
        root / "part.csv",
        [{"comment": row["comment"], "kind": ("a", "b", "")[row["id"] % 3]} for row in TWEETS],
    )
    arguments = planned(engine, task)[0]["call"]["arguments"]
    assert arguments["subtask_type"] == subtask
    assert options.items() <= arguments["options"].items()


def test_words_that_may_choose_rows_are_named_and_no_others(engine):
    def not_done(task):
        return " ".join(planned(engine, task)[0].get("not_done", []))

    assert '"business travellers"' in not_done("Sentiment in f.csv from business travellers")
    assert not_done("Compare sentiment between Delta and United in f.csv") == ""
    assert not_done("Sentiment of the whole workbook b.xlsx") == ""


def test_a_column_that_is_to_differ_is_not_compared(engine):
    (candidate,) = planned(engine, "Duplicates in vip.csv with the same name but a different address")
    assert candidate["options"]["columns"] == ["name"]


def test_a_reply_names_the_columns_that_a_query_can_use(engine, root):
    assert 'also has ["id","airline",' in engine.jobs.offload("sentiment", root / "f.csv").text
    assert "also has" not in engine.jobs.offload("sentiment", ["Fine", "Late"]).text


def test_each_subtask_of_the_tools_description_is_known(engine):
    source = Path(tool_list.__file__).read_text("utf-8")
    names = re.findall(r"\w+", re.search(r"Subtasks: (sentiment,[^.]+)", source)[1])
    assert len({find_subtask(engine.source.current(), name).id for name in names}) == len(names) > 5


def test_a_job_that_fails_at_once_keeps_its_file(engine, root):
    runner = engine.jobs.runner
    handle = runner.start("regex", "f.csv", parse_options({"pattern": "("}))
    state = runner.state(handle, None)
    assert (state.status, state.source) == ("failed", str(root / "f.csv"))


def test_a_weekly_figure_is_not_given_as_one_of_all_rows(engine, root):
    save(
        root / "d.csv",
        [{"date": f"2024-{n // 28 + 1:02}-{n % 28 + 1:02}", "text": "It was late"} for n in range(90)],
    )
    for task in ("Weekly sentiment of d.csv", "Has the sentiment improved in d.csv?"):
        assert "trend" in planned(engine, task)[0]["reason"]


def test_two_sheets_are_matched_against_each_other(engine, root):
    book = openpyxl.Workbook()
    book.remove(book.active)
    names = ["Acme Tools", "Bolt and Sons", "Cora Bakery", "Dune Cafe", "Echo Books"]
    for title, kept in (("Cover", names[:4]), ("Billing", names[2:]), ("CRM", names[:4])):
        sheet = book.create_sheet(title)
        for row in [["name", "city"], *([name, f"{name[:4]}ton"] for name in kept)]:
            sheet.append(row)
    book.save(root / "l.xlsx")
    _, (job,) = routed(engine, "Find duplicates between CRM and Billing in l.xlsx")
    assert [row["clair_match"] for row in engine.store.rows(job["handle"])] == [None, None, 1, 2]


def test_an_outlier_is_judged_within_its_group_when_columns_are_named(engine, root):
    rows = [{"branch": ("North", "South")[n % 2], "units": (20, 200)[n % 2] + n % 5} for n in range(80)]
    rows[30]["units"] = 201
    job = engine.jobs.offload("anomaly", save(root / "u.csv", rows), {"columns": "units", "by": "branch"})
    assert [found["row"] for found in job.data["result"]["top"]] == [31]


def test_a_description_is_bounded_and_shows_no_refused_file(engine, root):
    save(
        root / "wide.csv",
        [{f"{'long ' * 30}{c}": f"漢字{c * n} " * 40 for c in range(600)} for n in range(3)],
    )
    (candidate,) = planned(engine, "Tidy up wide.csv")
    assert tokens.count(json.dumps(candidate, ensure_ascii=False)) < 700
    save(root / ".hidden.csv", TWEETS)
    save(root.parent / "outside.csv", TWEETS)
    assert planned(engine, "Tidy up .hidden.csv, ../outside.csv and missing.csv") == []


def test_a_breakdown_of_many_values_fits_and_the_rest_can_be_fetched(engine, root, monkeypatch):
    rows = [{"shop": f"Shop{n % 300}" if n else " ", "text": f"Order {n} came late"} for n in range(900)]
    path = save(root / "shops.csv", rows)
    _, (job,) = routed(engine, "Sentiment for Shop299 in shops.csv")
    result = job["result"]
    assert tokens.count(engine.jobs.reply(job["handle"]).text) < 1000
    assert result["by"]["shop"]["Shop299"]["rows"] == 3
    assert len(result["by"]["shop"]) + result["by_omitted"]["shop"] == 301
    stored = {row["value"]: row["rows"] for row in engine.store.rows(result["by_handle"])}
    assert stored == Counter(row["shop"].strip() or "(blank)" for row in rows)
    monkeypatch.setattr(job_input, "MAX_GROUPS", 100)
    with pytest.raises(LimitError, match='"shop" has more than 100 values'):
        engine.jobs.offload("sentiment", path, {"by": "shop"})


def test_earlier_answers_stay_under_a_name_that_the_notes_give(engine):
    texts = ["Das ist wirklich sehr gut gemacht", "This is really very well made", "Not at all what I wanted"]
    first = engine.jobs.offload("language", texts).data["handle"]
    second = engine.jobs.offload("sentiment", first, {"by": "clair_label"}).data
    assert any("clair_label as clair_label_1" in note for note in second["result"]["notes"])
    assert {name: group["rows"] for name, group in second["result"]["by"]["clair_label_1"].items()} == {
        "en": 2,
        "de": 1,
    }
    row = next(engine.store.rows(engine.jobs.offload("language", second["handle"]).data["handle"]))
    assert (row["clair_label_1"], row["clair_label_2"], row["clair_label"]) == ("de", label(texts[0]), "de")


@pytest.mark.parametrize("telling", ["text", "other columns"])
@pytest.mark.parametrize("subtask", [None, "tabular_classification"])
def test_cross_validation_chooses_between_the_text_and_the_numbers(engine, root, telling, subtask):
    chance = random.Random(0)
    topics = ("I was charged twice on my card", "The app crashes when I open it", "My parcel has not arrived")
    truth = [chance.randrange(3) for _ in range(90)]
    rows = [
        {
            "ticket": f"{topics[kind if telling == 'text' else chance.randrange(3)]}, case {n}",
            "age": chance.random() + (0 if telling == "text" else 5 * kind),
            "replies": chance.randrange(9),
            "priority": chance.randrange(4),
            "category": "abc"[kind] if n < 60 else "",
        }
        for n, kind in enumerate(truth)
    ]
    path = save(root / "t.csv", rows)
    task = "Categorize the remaining tickets in t.csv"
    job = engine.jobs.offload(subtask, path).data if subtask else routed(engine, task)[1][0]
    assert telling in job["result"]["learnt_by"]
    assert [row["clair_label"] for row in engine.store.rows(job["handle"])] == ["abc"[kind] for kind in truth]


WORDS = "sentiment dupes outliers predict per by Delta airline sheets Feb to all except 3 ' \" , and ( ß"


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from(WORDS.split()), max_size=9), st.sampled_from(["f.csv", "b.xlsx"]))
def test_a_task_that_names_a_table_is_never_met_with_silence(engine, words, name):
    assert all(c["reason"] for c in planned(engine, f"{name} {' '.join(words)}") or [{"reason": ""}])
