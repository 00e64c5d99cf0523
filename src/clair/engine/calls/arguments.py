"""The arguments of the six tools. Models misspell names and wrap values in strings, so both are forgiven."""

import json
from contextlib import suppress
from typing import Annotated, Any, ClassVar, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PlainValidator, ValidationError
from pydantic.alias_generators import to_snake

from clair.errors import InputError
from clair.gateway.arguments import complaints


def _unwrapped(value: object) -> object:
    """Decode a list or an object that came as JSON text. A path such as `[old] a.csv` is none."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


def _data(value: object) -> object:
    value = _unwrapped(value)
    if not isinstance(value, list | str):
        raise ValueError("give a list of items, a handle or a file's path")
    return value


def _range(value: object) -> object:
    return "-".join(map(str, value)) if isinstance(value, list) else value


Data = Annotated[list[Any] | str, PlainValidator(_data)]
_NOT_FLAT = ("server", "args", "params", "parameters", "input")
Offset = Annotated[int, Field(ge=0, lt=2**63)]


class McpArguments(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, defer_build=True)
    spellings: ClassVar[dict[str, str]] = {}

    @classmethod
    def read(cls, tool: str, given: dict[str, Any]) -> Self:
        required = {name for name, field in cls.model_fields.items() if field.is_required()}
        values = {}
        for key, value in given.items():
            name = cls.spellings.get(to_snake(key), to_snake(key))
            name = name if name in cls.model_fields and name not in given else key
            # Models fill the optional arguments that they do not need with null or "".
            if value is not None and (value != "" or name in required):
                values[name] = value
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise InputError(complaints(tool, error, {"properties": cls.model_fields})) from None


class RouteArguments(McpArguments):
    spellings = dict.fromkeys(["task", "query", "description"], "task_description")

    task_description: str
    data: Data | None = None
    prefer_ml_offload: bool = True
    context_budget: int | None = None
    session_id: str | None = None


class OffloadArguments(McpArguments):
    spellings = dict.fromkeys(["subtask", "type"], "subtask_type") | {"backend": "backend_hint"}

    subtask_type: str
    data: Data
    options: Annotated[dict[str, Any] | None, BeforeValidator(_unwrapped)] = None
    backend_hint: str | None = None


class ListSkillsArguments(McpArguments):
    offset: Offset = 0


class GetArguments(McpArguments):
    spellings = dict.fromkeys(["handle", "name", "ids"], "id")

    id: Annotated[str | list[str], BeforeValidator(_unwrapped)]
    query: str | None = None
    offset: Offset = 0
    lines: Annotated[str | None, BeforeValidator(_range)] = None


class CallArguments(McpArguments):
    spellings = dict.fromkeys(["name", "id", "tool_name", "tool_id"], "tool") | dict.fromkeys(
        ["args", "params", "parameters", "input"], "arguments"
    )

    tool: str
    arguments: Any = None

    @classmethod
    def read(cls, tool: str, given: dict[str, Any]) -> Self:
        """The tool's own arguments may also stand beside `tool`, unless one could be meant to hold them."""
        flat = {key: value for key, value in given.items() if key not in ("tool", "arguments")}
        wrapped = any(isinstance(_unwrapped(value), dict) for value in flat.values())
        if (
            "tool" in given
            and not given.get("arguments")
            and not wrapped
            and flat.keys().isdisjoint(_NOT_FLAT)
        ):
            given = {"tool": given["tool"], "arguments": flat}
        return super().read(tool, given)
