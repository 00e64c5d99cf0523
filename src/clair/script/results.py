"""The value that a script gets for a tool's result."""

import json
import re
from collections.abc import Collection
from typing import NamedTuple

from mcp import types

from clair.json_values import as_object
from clair.script.uses import Need, Use
from clair.script.values import as_text, clip
from clair.tokens import well_formed

_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_KEY = re.compile(r"[a-z_]\w{0,59}", re.ASCII)
_IN_TESTS_KEYS = "There `in` tests only keys: to search all of it, test json.dumps(result)."


class Parsed(NamedTuple):
    """A result, and its text for a script that uses it as a string."""

    value: object
    text: str


def result_value(result: types.CallToolResult) -> object:
    """Return the structured content, or else the text, parsed where it is JSON.

    Several blocks are one text if all are prose, and else a list.
    """
    values = [_block_value(block) for block in result.content]
    texts = [block.text for block in result.content if isinstance(block, types.TextContent)]
    prose = len(texts) == len(values) and not any(isinstance(value, dict | list) for value in values)
    shown = values[0] if len(values) == 1 else "\n".join(texts) if prose else values
    structured = result.structured_content
    if structured is None:
        return shown
    # Servers wrap what is no object in one, as in {"result": ...} or {"content": ...}.
    if isinstance(structured, dict) and len(structured) == 1 and structured != shown:
        ((key, wrapped),) = structured.items()
        blocks = [block.model_dump(by_alias=True, exclude_none=True) for block in result.content]
        if texts and wrapped in ("\n".join(texts), blocks):
            return shown
        if key == "result" or wrapped in (shown, values):
            return wrapped
    return structured


def in_its_form(result: Parsed, use: Use) -> tuple[object, str | None]:
    """Return the text or the value, whichever the script expects, and a note where it could mean either."""
    value, text = result
    if Need.PARSED in use.needs or (isinstance(value, dict) and not use.wrapper_keys.isdisjoint(value)):
        return value, None
    if Need.TEXT in use.needs or (Need.QUOTED in use.needs and isinstance(value, dict | list)):
        return text, _wrapper_note(value, text)
    # In a list of names or numbers, `in` plainly asks for a member.
    if isinstance(value, dict) or (isinstance(value, list) and any(isinstance(v, dict) for v in value)):
        return _searched(value, text, use)
    return value, None


def _wrapper_note(value: object, text: str) -> str | None:
    """The lines of a wrapped text are one line of JSON. It stays so, since it may be a file to edit."""
    for key, part in as_object(value).items():
        if isinstance(part, str) and "\n" in part and len(part) > len(text) / 2 and part not in text:
            return f'was used as JSON text, which escapes line breaks. Its lines are in ["{clip(key, 60)}"].'
    return None


def _searched(value: Collection[object], text: str, use: Use) -> tuple[object, str | None]:
    """Python's `in` would miss a word that stands in a value. The text may hide it behind escapes."""
    missed = sorted(word for word in use.words if word not in value)
    for whole in (text, as_text(value)) if missed else ():
        if not (found := [word for word in missed if word in whole]):
            continue
        if Need.UNKNOWN in use.needs:
            return value, f'holds "{clip(found[0], 60)}", but not as a key. {_IN_TESTS_KEYS}'
        key = next(filter(_KEY.fullmatch, found), None) if isinstance(value, dict) else None
        return whole, key and f'has no key "{key}", so `in` searched its whole text.'
    unsure = Need.SEARCHED in use.needs and isinstance(value, dict)
    return value, f"is an object. {_IN_TESTS_KEYS}" if unsure else None


def parse(text: str) -> object:
    """Return the value of a JSON text, and any other text as it is."""
    text = well_formed(text)
    try:
        value = json.loads(text.removeprefix("\ufeff"))
        if _SURROGATE.search(text):
            value = json.loads(well_formed(json.dumps(value, ensure_ascii=False)))
        # A commit 12345e67 and a version 1.10 are numbers to JSON, and would not survive as such.
        lossy = (
            not isinstance(value, dict | list | str) and json.dumps(value, allow_nan=False) != text.strip()
        )
    except (ValueError, RecursionError):
        return text
    return text if lossy else value


def _block_value(block: types.ContentBlock) -> object:
    if isinstance(block, types.TextContent):
        return parse(block.text)
    if isinstance(block, types.EmbeddedResource) and isinstance(block.resource, types.TextResourceContents):
        return parse(block.resource.text)
    return block.model_dump(by_alias=True, mode="json", exclude_none=True)
