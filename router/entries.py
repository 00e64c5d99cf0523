"""An item as an entry of the index: `name(required,optional?)`, with a few words where the name says little.

Names, choices and descriptions come from upstreams. Only plain ones are shown, so none can forge an entry.
"""

import re
from collections.abc import Mapping
from typing import Any

from clair.json_values import as_list, as_object, resolved
from clair.ranking.words import spaced, terms

MORE = "…"
_PLAIN_NAME = re.compile(r"[\w$@][\w$@./-]{0,127}")
_PLAIN_CHOICE = re.compile(r"[\w./+*#@-]{1,40}( [\w./+-]{1,20}){0,3}")
_HINT_WORD = re.compile(r"[^\W_]+(?:[-'./][^\W_]+)*,?")
_HINT_WORDS = 9
_HINT_LENGTH = 70
_MAX_CHOICES = 30
_MAX_FIELDS = 40
_MAX_DEPTH = 3

Schema = Mapping[str, Any]


def is_plain(name: str) -> bool:
    return _PLAIN_NAME.fullmatch(name) is not None


def arguments(schema: Schema, *, optional: bool = True) -> str:
    """Return `(path,edits:[{oldText,newText}],dryRun?)`. Without `optional`, a mark stands for those."""
    whole = resolved(schema, schema)
    fields = _fields(whole, schema, 0)
    names = [name for name in as_object(whole.get("properties")) if name not in _required(whole)]
    shown = [name for name in names[:_MAX_FIELDS] if is_plain(name)] if optional else []
    for name in shown:
        shape = _typed(resolved(whole["properties"][name], schema), schema, 1)
        # Choices are long, and an optional argument can be left out.
        fields.append(f"{name}?{shape if '{' in shape else ':[]' if shape.startswith(':[') else ''}")
    if len(shown) < len(names) or any(key in whole for key in ("anyOf", "oneOf", "allOf")):
        fields.append(MORE)
    return f"({','.join(dict.fromkeys(fields))})"


def hint(name: str, description: str) -> str:
    """Return the start of the description if the name is one word, or has no word in common with that."""
    sentence = re.split(r"[.!?]\s|\n", description.strip()[:400], maxsplit=1)[0]
    own, said = set(terms(spaced(name))), set(terms(sentence))
    if said <= own or (len(own) > 1 and own & said):
        return ""
    words = _HINT_WORD.findall(sentence)[:_HINT_WORDS]
    while words and not terms(words[-1]):
        words.pop()
    return " ".join(words)[:_HINT_LENGTH].strip(", ")


def _fields(schema: Schema, root: Schema, depth: int) -> list[str]:
    """Return an object's required fields."""
    properties, required = as_object(schema.get("properties")), _required(schema)
    names = [name for name in dict.fromkeys([*properties, *required]) if name in required]
    most = _MAX_FIELDS // (depth + 1) ** 2 + 3
    fields = [
        name + _typed(resolved(properties.get(name), root), root, depth + 1) if is_plain(name) else MORE
        for name in names[:most]
    ]
    return fields + [MORE] * (len(names) > most)


def _typed(schema: Schema, root: Schema, depth: int) -> str:
    shape = _shape(schema, root, depth)
    return f":{shape}" if shape else ""


def _shape(schema: Schema, root: Schema, depth: int) -> str:
    """Return what a name does not tell: a list, an object's required fields, or the choices."""
    choices = [schema["const"]] if "const" in schema else schema.get("enum")
    if isinstance(choices, list) and choices:
        written = [str(choice).lower() if isinstance(choice, bool) else str(choice) for choice in choices]
        written = [text for text, choice in zip(written, choices, strict=True) if choice is not None]
        shown = [text for text in written[:_MAX_CHOICES] if _PLAIN_CHOICE.fullmatch(text)]
        quoted = [f"'{text}'" if " " in text else text for text in shown]
        return "|".join(quoted + [MORE] * (len(shown) < len(written)))
    kinds = schema.get("type")
    kinds = [kind for kind in kinds if kind != "null"] if isinstance(kinds, list) else [kinds]
    deeper = depth <= _MAX_DEPTH
    if kinds == ["array"] or (kinds == [None] and "items" in schema):
        item = resolved(schema.get("items"), root)
        return f"[{_shape(item, root, depth + ('properties' not in item)) if deeper else MORE}]"
    if kinds == ["object"] or (kinds == [None] and "properties" in schema):
        return f"{{{','.join(_fields(schema, root, depth)) if deeper else MORE}}}"
    return ""


def _required(schema: Schema) -> list[str]:
    return [name for name in as_list(schema.get("required")) if isinstance(name, str)]
