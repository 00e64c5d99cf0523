import string
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from clair.ranking.words import terms
from clair.router.globs import GlobIndex, split_globs
from clair.router.mentions import Mentions
from clair.router.triggers import TriggerIndex

words = st.text(string.ascii_lowercase, min_size=3, max_size=9)


def hits(trigger, task):
    return bool(TriggerIndex([("skill", trigger)]).hits(task))


@pytest.mark.parametrize(
    ("trigger", "task"),
    [
        ("REST", "design a rest api"),
        ("test", "Testing, please"),
        ("debug", "I was debugging"),
        ("query", "slow queries"),
        ("slides", "one slide"),
        ("hiking", "a long hike"),
        ("cache", "caching"),
        ("code", "a coding task"),
        ("train", "Training a model"),
        ("train", "it crashes while training"),
        ("train", "night trains"),
        ("training", "train the new staff"),
        ("meeting", "two meetings"),
        ("booking", "book a hotel"),
        ("book flight", "booking flights"),
        ("bus", "two buses"),
        ("API", "public APIs"),
        ("child", "with children"),
        ("write a report", "she wrote a report"),
        ("unit test", "add unit\r\n   tests"),
        ("child-friendly", "child friendly places"),
        ("café", unicodedata.normalize("NFD", "CAFÉ")),
        ("straße", "STRASSE"),
        ("pdf", "ＰＤＦ"),
        ("python", "py\u00adthon's syntax"),
        (".py", "open src/main.py."),
        ("c++", "Use C++17"),
        ("c#", "(C#)"),
        ("404", "it gives 404"),
        ("代码审查", "请帮我做代码审查"),
        ("python", "用Python写"),
        ("テスト", "ﾃｽﾄを書いて"),
        ("코드", "코드를 고쳐줘"),
        ("отчёт", "напиши два отчёта"),
    ],
)
def test_a_trigger_matches_as_people_write_it(trigger, task):
    assert hits(trigger, task)


@pytest.mark.parametrize(
    ("trigger", "task"),
    [
        ("REST", "restaurants of interest"),
        ("java", "JavaScript"),
        ("car", "caring for a card"),
        ("train", "staff training"),
        ("paint", "an oil painting"),
        ("train", "the training this week"),
        ("training", "take the train this evening"),
        ("market", "marketing plan"),
        ("marketing", "a farmers market"),
        ("account", "accounting rules"),
        ("park", "where is parking free?"),
        ("custom", "clear customs"),
        ("animate", "an animal"),
        ("presentation", "a birthday present"),
        ("news", "something new"),
        ("pandas", "a giant panda"),
        ("c", "C++ and C#"),
        ("c++", "plain C"),
        (".py", "main.pyc"),
        (".py", "Done. Py is short"),
        (".ts", "a.tsx"),
        ("404", "14040"),
        ("unit test", "one unit. Test it"),
        ("", "anything"),
    ],
)
def test_nothing_matches_inside_or_beside_another_word(trigger, task):
    assert not hits(trigger, task)


@given(st.lists(words, min_size=1, max_size=4), words, st.sampled_from([" ", "\n", "\t ", "-"]))
def test_any_phrase_matches_in_any_case_and_spacing(phrase, other, gap):
    assert hits(" ".join(phrase), f"{other} {gap.join(phrase).upper()}, {other}")


@given(words)
def test_no_word_matches_in_the_middle_of_a_longer_one(word):
    assert not hits(word, f"qq{word}qq")


@given(st.text(), st.text())
def test_any_text_can_be_matched_in_each_unicode_form(trigger, task):
    assert hits(trigger, unicodedata.normalize("NFD", task)) == hits(
        trigger, unicodedata.normalize("NFC", task)
    )
    assert all(term.split() == [term] for term in terms(task))


def test_terms_split_camel_case_and_unspaced_scripts():
    assert {"open", "invoic"} <= set(terms("listOpenInvoices"))
    assert terms("代码审查") == ["代码", "码审", "审查"]


@pytest.mark.parametrize(
    ("glob", "task", "expected"),
    [
        ("**/*.ts", "fix a.ts", True),
        ("*.ts", r"fix src\deep\a.ts.", True),
        ("src/**/*.{js,py}", "see /home/me/app/src/x/y.py", True),
        ("src/**/*.py", "see tests/y.py", False),
        ("Dockerfile", "shrink the Dockerfile", True),
        ("**/*.ts", "fix a.tsx", False),
        ("**", "fix a.ts", False),
        ("**/*", "fix a.ts", False),
        ("*.*", "fix a.ts", False),
        ("{1..99999}.ts", "fix a.ts", False),
    ],
)
def test_globs_match_the_paths_that_a_task_names(glob, task, expected):
    assert bool(GlobIndex([("rule", glob)]).hits(task)) is expected


@given(st.lists(st.lists(words, min_size=1, max_size=3), min_size=1, max_size=4))
def test_globs_split_only_outside_braces(groups):
    globs = [f"**/*.{{{','.join(group)}}}" for group in groups]
    assert split_globs(", ".join(globs)) == globs


@pytest.mark.parametrize(
    ("task", "expected"),
    [
        ("Use the pdf skill", ["pdf"]),
        ("use the `PDF` skill", ["pdf"]),
        ("Load the skill called code review.", ["code-review"]),
        ("use the pdf and code-review skills", ["pdf", "code-review"]),
        ("call list_issues", ["github.list_issues"]),
        ("a pdf about my cooking skills", []),
        ("search for it", []),
    ],
)
def test_a_task_can_name_an_item(task, expected):
    tools = [("github.list_issues", "list_issues"), ("web.search", "search")]
    assert Mentions([("pdf", "pdf"), ("code-review", "code-review")], tools).hits(task) == expected
