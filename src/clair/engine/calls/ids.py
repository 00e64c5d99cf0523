"""Tool ids, as models really write them."""

from collections.abc import Collection, Mapping

from clair.gateway.arguments import letters
from clair.ranking.actions import actions_of_item

MCP_TOOLS = (
    "clair_route",
    "clair_offload",
    "clair_list_skills",
    "clair_get",
    "clair_call",
    "clair_call_readonly",
)
Names = Mapping[str, Collection[str]]
"""The tools of each server."""


def meant(written: str, names: Names) -> list[tuple[str, str]]:
    """Return the server and name of each tool that `written` can stand for, by the plainest reading.

    Besides `server.tool`, that is another separator or letter case, a client's name for the tool, the name
    alone, or the name without the word that its server's tools start with, as in `git.add`.
    """
    wanted = letters(written.removeprefix("mcp__"))
    readings: list[list[tuple[str, str]]] = [[], [], [], []]
    for server, tools in names.items():
        first_words = {name.replace("-", "_").partition("_")[0] for name in tools}
        shared = first_words.pop() if len(first_words) == 1 else ""
        # A verb is no prefix: `db.table` does not mean `drop_table`.
        prefix = letters(shared if shared and len(tools) > 2 and not actions_of_item(shared, "") else server)
        for name in tools:
            plain, owner = letters(name), letters(server)
            forms = (name == written, owner + plain == wanted, plain == wanted)
            for reading, fits in zip(
                readings, (*forms, owner + plain.removeprefix(prefix) == wanted), strict=True
            ):
                if fits:
                    reading.append((server, name))
    return next(filter(None, readings), [])
