"""Rewrites the tables of docs/keys.md from the table of actions. The prose around them is kept."""

import re
from pathlib import Path
from typing import get_args

from tether_tui.ui.actions import ACTIONS
from tether_tui.ui.actions.table import Action, Group

PAGE = Path(__file__).parents[1] / "docs" / "keys.md"
_HEAD = "| Key or command | Does | Action |\n|---|---|---|\n"


def with_current_tables(page: str) -> str:
    for group in get_args(Group):
        heading = page.index(f"\n## {group}\n")
        start = page.index(_HEAD, heading) + len(_HEAD)
        rest = re.sub(r"\A(\|.*\n)*", "", page[start:])
        page = page[:start] + "".join(_row(one) for one in ACTIONS.values() if one.group == group) + rest
    return page


def _row(action: Action) -> str:
    ways = (way.replace("|", "\\|") for way in (*action.keys.keys, *action.keys.spare, action.usage) if way)
    return f"| {', '.join(f'`{way}`' for way in ways)} | {action.description} | `{action.name}` |\n"


if __name__ == "__main__":
    PAGE.write_text(with_current_tables(PAGE.read_text()))
