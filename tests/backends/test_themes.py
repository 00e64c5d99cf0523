import json

from hypothesis import given
from hypothesis import strategies as st

from clair import tokens
from clair.offload import themes
from clair.offload.themes import Complaint, sample_of

COMPLAINTS = [
    *["The battery dies by noon.", "Terrible batteries, really disappointing."] * 20,
    *["Shipping was slow.", "The delivery never came."] * 12,
    *["The staff were rude."] * 10,
]


def find_themes(sure, uncertain=()):
    complaints = [*(Complaint(text, True) for text in sure), *(Complaint(text, False) for text in uncertain)]
    return themes.find_themes(*sample_of(complaints))


def test_uncertain_rows_count_for_a_theme_but_never_make_one():
    uncertain = ["Kept me dry through a storm.", "Dry socks all week.", "The battery lasted one morning."]
    found = find_themes(["The battery is dead.", "A weak battery.", "Rude staff."], uncertain)
    assert [(theme["theme"], theme["count"]) for theme in found] == [("battery", 3)]
    assert not set(found[0]["examples"]) & set(uncertain)


def test_themes_come_largest_first_with_exact_counts_and_real_examples():
    found = find_themes(f"Feedback: {text}" for text in COMPLAINTS)
    assert [theme["count"] for theme in found] == [40, 24, 10]
    for theme, word in zip(found, ("batter", "delivery", "rude"), strict=True):
        assert word in theme["theme"]
        assert {example.removeprefix("Feedback: ") for example in theme["examples"]} <= set(COMPLAINTS)


def test_theme_of_most_rows_does_not_hide_the_others():
    found = find_themes(
        ["The parcel was late."] * 60 + ["The parcel was damaged."] * 12 + ["Rude staff."] * 9
    )
    assert [theme["count"] for theme in found] == [72, 12, 9]


def test_counts_of_many_rows_are_scaled_from_a_sample(monkeypatch):
    monkeypatch.setattr(themes, "SAMPLE", 1000)
    largest = find_themes(text for text in COMPLAINTS for _ in range(200))[0]
    assert 7200 < largest["count"] < 8800


def test_long_reviews_give_short_excerpts_around_the_theme():
    found = find_themes([f"{'it was so so ' * 200}{text}{' and so on' * 300}" for text in COMPLAINTS])
    assert "batter" in found[0]["examples"][0]
    assert tokens.count(json.dumps(found, ensure_ascii=False)) < 500


@given(st.lists(st.text(max_size=40) | st.sampled_from(COMPLAINTS), max_size=12))
def test_no_theme_counts_more_rows_than_there_are(texts):
    assert all(2 <= theme["count"] <= len(texts) and theme["examples"] for theme in find_themes(texts))


def test_handles_brands_and_words_that_all_rows_share_make_no_theme():
    negative = [
        "@SkyHop my flight was Cancelled again &amp; nobody called https://t.co/abc",
        "@united the flight lost my luggage, thanks United",
        "Zorblat delayed the flight. Next time not with Zorblat, Spirit or Delta",
        "Der Flug ist nicht gekommen und das ist nicht gut",
    ]
    others = ["@JetBlue lovely flight", "Is there a flight on Monday?", "Great crew"]
    rows = [Complaint(text, True, text in negative) for text in (negative + others) * 10]
    found = themes.find_themes(*sample_of(rows))
    words = {word for theme in found for word in theme["theme"].split(", ")}
    assert {"cancelled", "luggage", "delayed", "flug"} <= words
    assert not words & {
        "skyhop",
        "united",
        "zorblat",
        "delta",
        "spirit",
        "flight",
        "amp",
        "https",
        "nicht",
        "ist",
        "das",
    }
    assert [theme["count"] for theme in found] == [10] * len(found)


def test_what_is_blamed_as_often_as_praised_is_a_theme_where_little_else_is():
    rows = [Complaint("So so.", True, negative) for negative in (True, False) for _ in range(80)]
    rows += [Complaint("The service was poor.", True)] * 10 + [Complaint("Great service.", True, False)] * 10
    rows += [Complaint("A dirty table.", True)] * 3
    assert [theme["count"] for theme in themes.find_themes(*sample_of(rows))] == [10, 3]
