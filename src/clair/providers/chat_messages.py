"""Translate the messages of a chat-completions request into Anthropic's."""

import re
from collections import Counter, defaultdict, deque
from typing import Any

from clair.errors import InputError
from clair.json_values import Json, parsed

_DATA_URL = re.compile(r"data:([^;,]+)[^,]*;base64,(.*)", re.DOTALL)


def translate_messages(given: list[Json], *, prefill: bool) -> tuple[list[Json], list[Json]]:
    """Return the system prompt's blocks and the messages. Only with `prefill` may the assistant be last."""
    system: list[Json] = []
    messages: list[Json] = []
    for message in given:
        blocks = _message_blocks(message)
        speaker = "assistant" if message["role"] == "assistant" else "user"
        # A later system message stays in its place: moving it to the front would spoil the cache.
        if message["role"] in ("system", "developer") and not messages:
            system += blocks
        elif messages and messages[-1]["role"] == speaker:
            messages[-1]["content"] += blocks
        elif blocks:
            messages.append({"role": speaker, "content": blocks})
    for message in messages:
        message["content"].sort(key=lambda block: block["type"] != "tool_result")
    _make_ids_unique(messages)
    if not messages or messages[0]["role"] != "user":
        messages.insert(0, {"role": "user", "content": _blocks("Begin.")})
    if messages[-1]["role"] == "assistant":
        if not prefill:
            messages.append({"role": "user", "content": _blocks("Continue from where you stopped.")})
        elif (last := messages[-1]["content"][-1])["type"] == "text":
            # A prefill may not end in white space.
            last["text"] = last["text"].rstrip()
    return system, messages


def _make_ids_unique(messages: list[Json]) -> None:
    """Some providers number their calls anew in each turn, or give no id. Anthropic refuses both."""
    seen = Counter([""])
    waiting: defaultdict[str, deque[str]] = defaultdict(deque)
    for block in (block for message in messages for block in message["content"]):
        if block["type"] == "tool_use":
            given = block["id"]
            seen[given] += 1
            block["id"] = given if seen[given] == 1 else f"{given}-again-{seen[given]}"
            waiting[given].append(block["id"])
        elif block["type"] == "tool_result" and (calls := waiting[block["tool_use_id"]]):
            block["tool_use_id"] = calls.popleft()


def _message_blocks(message: Json) -> list[Json]:
    content = message.get("content")
    if message["role"] == "tool":
        result = content if isinstance(content, str) else _blocks(content)
        return [{"type": "tool_result", "tool_use_id": _id(message["tool_call_id"]), "content": result}]
    return [*_blocks(content), *map(_tool_use, message.get("tool_calls") or ())]


def _blocks(content: Any) -> list[Json]:
    given = [{"type": "text", "text": content}] if isinstance(content, str) else content or ()
    blocks = (_block(part) | {k: v for k, v in part.items() if k == "cache_control"} for part in given)
    return [block for block in blocks if block["type"] != "text" or block["text"].strip()]


def _block(part: Json) -> Json:
    kind = part["type"]
    if kind in ("text", "refusal"):
        return {"type": "text", "text": part[kind]}
    if kind == "image_url":
        return {"type": "image", "source": _source(part[kind]["url"])}
    if kind == "file":
        return {"type": "document", "source": _source(part[kind]["file_data"])}
    raise InputError(f"content of type {kind!r} cannot be sent to Anthropic")


def _source(url: str) -> Json:
    if inline := _DATA_URL.fullmatch(url):
        return {"type": "base64", "media_type": inline[1].replace("/jpg", "/jpeg"), "data": inline[2]}
    return {"type": "url", "url": url}


def _id(call_id: str) -> str:
    """Anthropic's ids hold fewer characters than those of other providers."""
    return re.sub(r"[^A-Za-z0-9_-]", lambda found: f"_{ord(found[0]):x}", call_id)


def _tool_use(call: Json) -> Json:
    function = call["function"]
    # A call that was cut off stays in the client's history, and must not end the conversation.
    arguments = parsed(function.get("arguments") or "{}")
    given = arguments if isinstance(arguments, dict) else {"arguments": arguments}
    return {"type": "tool_use", "id": _id(call["id"]), "name": function["name"], "input": given}
