"""Compare the three arms on the labelled tasks, and write a report with a chart.

python demo/ab.py [FOLDER]
"""

import json
import sys
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean

import anyio
from arms import ARMS, CLAIR, EVERYTHING, ON_DEMAND, PLANNER, open_arms
from connection import HERE

from clair.ledger.comparison import Case
from clair.ledger.conversation import TASKS, Cost

ALL = "all tasks"
COLOURS = dict(zip(ARMS, ("#9aa3ad", "#e0a030", "#1f6feb"), strict=True))
METHOD = """\
The tasks of a category are played as conversations of up to five, in the model that docs/reports.md
states. The bill is after caching, against the first arm. No task is labelled with tool calls, so each
route doubles its task's turns: work that also calls tools spreads that turn over more.

Tokens are what an arm adds to the context for one task in a new conversation, in o200k_base. Recall is the
share of that task's needed skills whose text was loaded. The tasks are model-labelled. The labels came
before the triggers, but the triggers were then tuned on these tasks.

- **Every skill** sends all 15 skills on every turn, as rule files are sent.
- **Bodies on demand** sends every description, and takes a turn to load the needed bodies. It is given the
  labels, so its recall is assumed, not measured. It is the best that a client with native skills can do.
- **CLAIR** sends its instructions and tool definitions, and takes a turn for each real route over MCP and
  for each skill that a route missed.
"""


@dataclass
class Figures:
    """One arm over some tasks."""

    cost: Cost = field(default_factory=Cost)
    sizes: list[int] = field(default_factory=list)
    recalls: list[float] = field(default_factory=list)

    @property
    def tokens(self) -> float:
        return fmean(self.sizes)

    @property
    def recall(self) -> float:
        return fmean(self.recalls)


Row = dict[str, Figures]
Table = dict[str, Row]


def read_categories() -> dict[str, list[Case]]:
    categories = defaultdict(list)
    for row in map(json.loads, (PLANNER / "tasks.jsonl").read_bytes().splitlines()):
        categories[row["category"]].append(Case(row["task"], tuple((id,) for id in row["needs"])))
    return categories


async def measure() -> tuple[Table, list[str]]:
    """Return each category's figures for each arm, and what CLAIR did not load."""
    categories = read_categories()
    table = {name: {arm: Figures() for arm in ARMS} for name in (*categories, ALL)}
    misses = []
    async with open_arms() as arms:
        for category, cases in categories.items():
            rows = table[category], table[ALL]
            for start in range(0, len(cases), TASKS):
                for arm, cost in (await arms.conversation(cases[start : start + TASKS])).items():
                    for row in rows:
                        row[arm].cost += cost
            for case in cases:
                contexts = arms.everything(), arms.on_demand(sorted(case.ids)), await arms.clair(case.task)
                for arm, context in zip(ARMS, contexts, strict=True):
                    for row in rows:
                        row[arm].sizes.append(context.tokens)
                        row[arm].recalls.append(len(case.ids.intersection(context.skills)) / len(case.ids))
                if missed := case.ids.difference(contexts[-1].skills):
                    misses.append(f"{case.task}: {', '.join(sorted(missed))}")
    return table, misses


def bill(row: Row, arm: str) -> float:
    return row[arm].cost.bill / row[EVERYTHING].cost.bill


def headline(table: Table) -> str:
    row = table[ALL]
    ours, whole, native = row[CLAIR], row[EVERYTHING], row[ON_DEMAND]
    return (
        f"Against loading every skill, CLAIR takes {ours.cost.turns} turns for {whole.cost.turns}, "
        f"and {bill(row, CLAIR):.2f} times the bill after caching. "
        f"Bodies on demand, with a perfect choice, would take {native.cost.turns} "
        f"and {bill(row, ON_DEMAND):.2f}. "
        f"CLAIR sends {1 - ours.tokens / whole.tokens:.1%} fewer tokens "
        f"({ours.tokens:,.0f} against {whole.tokens:,.0f} a task), at {ours.recall:.1%} recall."
    )


def caption(row: Row, arm: str) -> str:
    return f"{bill(row, arm):.2f} in {row[arm].cost.turns} turns, at {row[arm].recall:.0%} recall"


def report(table: Table, misses: list[str]) -> str:
    lines = ["# Travel planner: bill, turns and recall", "", headline(table), ""]
    lines += ["![The bill by category](chart.svg)", ""]
    lines += [f"| Category | {' | '.join(ARMS)} | Tokens a task, in that order |", "|---|---|---|---|---|"]
    for category, row in table.items():
        sizes = "; ".join(f"{figures.tokens:,.0f}" for figures in row.values())
        lines.append(f"| {category} | {' | '.join(caption(row, arm) for arm in ARMS)} | {sizes} |")
    lines += ["", METHOD, "## What CLAIR did not load", "", *(f"- {miss}" for miss in misses or ["Nothing."])]
    return "\n".join(lines) + "\n"


def chart(table: Table) -> str:
    scale = 360 / max(bill(row, arm) for row in table.values() for arm in ARMS)
    title = "The bill after caching, with turns and recall"
    shapes = [f'<text x="16" y="26" font-size="16" font-weight="bold">{title}</text>']
    for number, arm in enumerate(ARMS):
        x = 170 + number * 150
        shapes.append(f'<rect x="{x}" y="42" width="12" height="12" fill="{COLOURS[arm]}"/>')
        shapes.append(f'<text x="{x + 18}" y="53">{arm}</text>')
    for group, (category, row) in enumerate(table.items()):
        top = 72 + group * 66
        shapes.append(f'<text x="160" y="{top + 30}" text-anchor="end">{category}</text>')
        for number, arm in enumerate(ARMS):
            y, width = top + number * 17, bill(row, arm) * scale
            shapes.append(f'<rect x="170" y="{y}" width="{width:.0f}" height="15" fill="{COLOURS[arm]}"/>')
            shapes.append(f'<text x="{176 + width:.0f}" y="{y + 12}">{caption(row, arm)}</text>')
    size = f'width="780" height="{80 + 66 * len(table)}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    return "\n".join([opening, f'<rect {size} fill="white"/>', *shapes, "</svg>\n"])


async def main(folder: Path = HERE / "out") -> None:
    table, misses = await measure()
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "report.md").write_text(report(table, misses), encoding="utf-8")
    (folder / "chart.svg").write_text(chart(table), encoding="utf-8")
    print(f"Report and chart: {folder / 'report.md'}\n\n{headline(table)}")


if __name__ == "__main__":
    anyio.run(main, *map(Path, sys.argv[1:2]))
