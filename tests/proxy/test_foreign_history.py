"""A conversation that began with another provider goes on with Anthropic."""

import re

from hypothesis import given
from hypothesis import strategies as st

from clair.providers.to_anthropic import translate


def blocks(messages):
    request = translate({"model": "claude-sonnet-4-6", "messages": messages}).request
    return [block for message in request["messages"] for block in message["content"]]


@given(
    st.lists(st.lists(st.sampled_from(["call_0", "functions.f:0", ""]), min_size=1, max_size=3), max_size=4)
)
def test_repeated_and_empty_call_ids_become_unique_and_keep_their_results(turns):
    messages = [{"role": "user", "content": "Go"}]
    for turn, ids in enumerate(turns):
        earlier = blocks(messages)
        named = [(id, f"tool_{turn}_{n}") for n, id in enumerate(ids)]
        calls = [{"id": id, "function": {"name": name, "arguments": "{}"}} for id, name in named]
        messages.append({"role": "assistant", "tool_calls": calls})
        messages += [{"role": "tool", "tool_call_id": id, "content": name} for id, name in named]
        assert blocks(messages)[: len(earlier)] == earlier, "the cache holds"

    sent = blocks(messages)
    uses = {block["id"]: block["name"] for block in sent if block["type"] == "tool_use"}
    assert uses == {block["tool_use_id"]: block["content"] for block in sent if "tool_use_id" in block}
    assert len(uses) == sum(map(len, turns))
    assert all(re.fullmatch(r"[\w-]+", id) for id in uses)


def test_a_jpg_gets_its_registered_media_type():
    image = {"type": "image_url", "image_url": {"url": "data:image/jpg;base64,AAAA"}}
    assert blocks([{"role": "user", "content": [image]}])[0]["source"]["media_type"] == "image/jpeg"
