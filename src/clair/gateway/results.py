"""Which parts of a tool's result are text that a model would read, and which only repeat it."""

import json
from dataclasses import dataclass

from mcp import types

from clair.gateway.caller import Json
from clair.json_values import parsed


@dataclass(frozen=True)
class Texts:
    text: str
    """The text blocks and embedded texts, in their order."""
    structured: str
    """The structured content as JSON, unless it repeats `text`."""
    embedded: bool
    """Some of `text` is a resource's content."""


def texts_of(result: types.CallToolResult) -> Texts:
    blocks = [text for block in result.content if (text := text_in(block)) is not None]
    text = "\n".join(blocks)
    embedded = any(isinstance(b, types.EmbeddedResource) and text_in(b) is not None for b in result.content)
    value = result.structured_content
    # Servers wrap what is no object in one, as in {"result": ...} or {"content": ...}.
    forms = [value, *value.values()] if isinstance(value, dict) and len(value) == 1 else [value]
    records = [parsed(block) for block in blocks] if len(blocks) > 1 and not embedded else []
    if records and all(isinstance(r, dict) for r in records) and (value is None or records in forms):
        # A list came as one block for each record. Its handle holds the list that a script would get.
        return Texts("[\n{}\n]".format(",\n".join(blocks)), "", embedded)
    if value is None:
        return Texts(text, "", embedded)
    if text in forms or blocks in forms or parsed(text) in forms or _as_blocks(result) in forms:
        return Texts(text, "", embedded)
    structured = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    if [parsed(block) for block in blocks] in forms:
        # A list came as one block for each item. As JSON, its handle can be a job's data.
        return Texts(structured, "", embedded)
    return Texts(text, structured, embedded)


def text_in(block: types.ContentBlock) -> str | None:
    if isinstance(block, types.EmbeddedResource) and isinstance(block.resource, types.TextResourceContents):
        return block.resource.text
    return block.text if isinstance(block, types.TextContent) else None


def with_text(result: types.CallToolResult, text: str) -> types.CallToolResult:
    """Return `result` with `text` in the place of its first text, and without the others.

    The structured content goes too: some clients would show the model only that, and so hide the handle.
    """
    first = next((index for index, block in enumerate(result.content) if text_in(block) is not None), 0)
    content: list[types.ContentBlock] = [block for block in result.content if text_in(block) is None]
    content.insert(first, types.TextContent(text=text))
    return result.model_copy(update={"content": content, "structured_content": None})


def _as_blocks(result: types.CallToolResult) -> list[Json]:
    return [block.model_dump(by_alias=True, exclude_none=True) for block in result.content]
