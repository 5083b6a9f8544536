"""Rewrites the flags and subcommands in docs/reference.md from the command line's own definitions."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import click

from tether_tui.cli.flags import GROUPS
from tether_tui.cli.root import tether

PAGE = Path(__file__).parents[1] / "docs" / "reference.md"
_FIRST_HEADING, _NEXT_HEADING = "### Asking\n", "## Python names\n"


def with_current_flags(page: str) -> str:
    root = click.Context(tether, info_name="tether")
    sections = [f"### {title}\n\n{_table(flags, root)}" for title, flags in GROUPS.items()]
    sections += ["## Subcommands\n", *_subcommands(tether, root)]
    return "\n".join([page[: page.index(_FIRST_HEADING) - 1], *sections, page[page.index(_NEXT_HEADING) :]])


def _subcommands(group: click.Group, parent: click.Context) -> Iterator[str]:
    for name, command in sorted(group.commands.items()):
        context = click.Context(command, parent, info_name=name)
        if isinstance(command, click.Group):
            yield from _subcommands(command, context)
            continue
        arguments = [piece for param in command.params for piece in param.get_usage_pieces(context)]
        yield f"### {' '.join([context.command_path, *arguments])}\n"
        yield f"{' '.join((command.help or '').split())}\n"
        if table := _table(command.params, context):
            yield table


def _table(params: Iterable[click.Parameter], context: click.Context) -> str:
    flags = (param for param in params if isinstance(param, click.Option))
    records = filter(None, (flag.get_help_record(context) for flag in flags))
    rows = [f"| `{_cell(names)}` | {_cell(help_text)} |\n" for names, help_text in records]
    return "".join(["| Flag | Does |\n|---|---|\n", *rows]) if rows else ""


def _cell(text: str) -> str:
    return " ".join(text.split()).replace("|", "\\|").replace("*", "\\*")


if __name__ == "__main__":
    PAGE.write_text(with_current_flags(PAGE.read_text()))
