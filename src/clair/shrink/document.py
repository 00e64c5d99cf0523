"""Source code and prose, which no rule can thin out: the start and the end, unaltered."""

from clair import tokens
from clair.shrink.references import end_of, start_of


def shrink_document(data: bytes, budget: int) -> str:
    end = data[-budget * 2 :].decode(errors="replace").rstrip("\n")
    while tokens.count(end) > budget // 4:
        end = end[len(end) // 8 + 1 :]
    end = end.partition("\n")[2] or end_of(end, len(end) - 1)
    start = tokens.head(data[: budget * 16].decode(errors="replace"), budget - tokens.count(end) - 3)
    line_end = start.rfind("\n")
    start = start[:line_end] if line_end > len(start) // 2 else start_of(start, len(start) - 1) or start
    return f"{start}\n…\n{end}"
