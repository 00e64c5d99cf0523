"""Skills and tools, as the router sees them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from clair import tokens
from clair.ranking.index import Document
from clair.ranking.words import spaced
from clair.router.entries import arguments
from clair.router.signature import parameter_words, signature
from clair.router.skills import Skill

_LINE_TOKENS = 12
_DETAIL_LENGTH = 2_000
_RETIRED = "(?:deprecated|obsolete|superseded|legacy(?!-))"
# The word as a label, or said of the tool itself. A tool may also list deprecated things, or take one.
_DEPRECATION = re.compile(
    rf"(?:(?:^|(?<=[.!\n])|(?<=\s[-–—]))\W*{_RETIRED}(?=\s*[^\w\s]|\s*$|\s+(?:in|since|use|as of|by)\b)"
    rf"|[\[(@]deprecated\b|[\[(]{_RETIRED}[\])]|(?-i:^DEPRECATED\b)"
    rf"|\b(?:this|the) (?:tool|function|method|endpoint) (?:is|has been) (?:now )?{_RETIRED}).{{0,200}}",
    re.IGNORECASE,
)


@dataclass
class Tool:
    id: str
    server: str
    name: str
    definition: Mapping[str, Any]
    description: str
    call_with: str
    """The MCP tool through which it is called: one of the two call tools, or its own if it is pinned."""
    triggers: tuple[str, ...] = ()
    hint: str = ""
    """CLAIR's own words on it in the index."""

    @property
    def pinned(self) -> bool:
        return self.call_with not in ("clair_call", "clair_call_readonly", "clair_offload")

    @property
    def schema(self) -> Mapping[str, Any]:
        schema: Mapping[str, Any] = self.definition["inputSchema"]
        return schema

    @cached_property
    def signature(self) -> str:
        return signature(self.id, self.description, self.schema)

    @cached_property
    def entry(self) -> str:
        """Its form in the index."""
        return self.name + arguments(self.schema)

    @cached_property
    def deprecation(self) -> str:
        """The description's note that the tool is deprecated, if it has one."""
        start = self.description[:5_000]
        found = re.search(_RETIRED, start.lower()) and _DEPRECATION.search(start)
        return found[0].strip() if found else ""

    @cached_property
    def token_cost(self) -> int:
        return tokens.count(self.signature)


Item = Skill | Tool


def document(item: Item) -> Document:
    if isinstance(item, Tool):
        detail = "\n".join(parameter_words(item.schema))[:_DETAIL_LENGTH]
        return Document(item.id, item.name, item.description, detail, item.server)
    name = item.id if item.place else item.file.name
    return Document(
        item.id, name, item.description, " ".join([*map(spaced, item.triggers), item.file.outline])
    )


def one_line(item: Item) -> str:
    """Return the start of an item's description, for a list."""
    if isinstance(item, Tool) and item.deprecation:
        return tokens.head(" ".join(item.deprecation.split()), 2 * _LINE_TOKENS)
    words = " ".join(item.description[:600].split())
    sentence = words.partition(". ")[0]
    kept = tokens.head(sentence, _LINE_TOKENS)
    return sentence if kept == sentence else f"{kept.rpartition(' ')[0] or kept}…"
