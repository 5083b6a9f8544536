"""The global flags, in the groups that the help shows."""

import math
from pathlib import Path
from typing import Any, get_args

import click

from tether_tui.cli import completion
from tether_tui.config.settings import WireName
from tether_tui.core.request import Effort

_PATH = click.Path(path_type=Path, readable=False)
# These two stay strings until `Launch` has checked them, since an empty Path is the working folder.
_TARGET = click.Path(readable=False)
_FOLDER = click.Path(file_okay=False)


class _NumberRange(click.FloatRange):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        """Click lets NaN through, as it is neither above nor below any bound."""
        if math.isnan(number := super().convert(value, param, ctx)):
            self.fail(f"{value} is not a number.", param, ctx)
        return number


class _ValueFlag(click.Option):
    def get_help_record(self, ctx: click.Context) -> tuple[str, str] | None:
        """Without the range that Click adds, such as `[x>=1]`."""
        record = super().get_help_record(ctx)
        return record and (record[0], self.help or "")


def _switch(names: str, help: str) -> click.Option:
    return click.Option(names.split(), is_flag=True, help=help)


def _value(names: str, metavar: str, help: str, **settings: Any) -> click.Option:
    return _ValueFlag(names.split(), metavar=metavar, help=help, **settings)


def _choice(name: str, metavar: str, help: str, choices: Any) -> click.Option:
    listed = get_args(choices)
    return _value(name, metavar, f"{help}: {', '.join(listed)}.", type=click.Choice(listed, False))


GROUPS: dict[str, list[click.Parameter]] = {
    "Asking": [
        _switch("-q --send", "One turn without the app. Piped input joins the prompt."),
        _switch("--raw", "Like --send, with the exact text even on a terminal."),
        _switch("--code", "Like --send, with only the first code block."),
        _switch("--json as_json", "With --send: one envelope a line instead of text."),
        _switch("--inline", "A chat in the terminal's normal scrollback."),
        _switch("--plain", "A chat of plain lines, for screen readers."),
        _value(
            "-t --template",
            "NAME",
            "Fill in prompts/NAME.md with the prompt.",
            shell_complete=completion.templates,
        ),
        _value(
            "--attach",
            "SOURCE",
            "A file, FILE:10-20, a folder, a glob or a URL; repeatable.",
            multiple=True,
            shell_complete=completion.files,
        ),
        _switch("-c --continue latest", "Go on with the latest conversation."),
        _value("--resume", "ID", "Go on with this conversation.", shell_complete=completion.conversations),
    ],
    "The model": [
        _value(
            "-m --model",
            "NAME",
            "provider/model, or the server's own name with --base-url.",
            shell_complete=completion.models,
        ),
        _value(
            "--compare", "A,B,C", "Ask two to four models at once.", shell_complete=completion.model_lists
        ),
        _value("-p --profile", "NAME", "A profile from the config.", shell_complete=completion.profiles),
        _value("-s --system", "TEXT", "The system prompt."),
        _choice("--effort", "LEVEL", "Reasoning", Effort),
        _value("--temperature", "0..2", "The sampling temperature.", type=_NumberRange(0, 2)),
        _value("--max-tokens", "N", "The longest reply.", type=click.IntRange(1)),
        _value("--schema", "FILE", "Ask for JSON that fits this JSON Schema.", type=_PATH),
        _value("--base-url", "URL", "A server that is not in the config."),
        _choice("--wire", "WIRE", "Its protocol", WireName),
        _value("--retries", "N", "Retries of a failed request (default 3).", type=click.IntRange(0)),
    ],
    "Tools": [
        _value(
            "--allow",
            "PATTERN",
            "Run unasked: a tool, a glob such as 'notes_*', or 'run_command(git status *)'; repeatable.",
            multiple=True,
        ),
        _value("--max-steps", "N", "Model requests in a turn (default 100).", type=click.IntRange(1)),
    ],
    "Replay": [
        _value(
            "--replies",
            "FILE",
            "Play a replay script instead of asking a model.",
            shell_complete=completion.files,
        ),
        _value(
            "--speed",
            "X",
            "Play it this many times as fast.",
            type=_NumberRange(0, min_open=True),
            default=1.0,
        ),
        _value("--record", "FILE", "Save the replies as a replay script.", type=_TARGET),
    ],
    "Setup": [
        _value("--theme", "NAME", "The colour theme.", shell_complete=completion.themes),
        _value("--home", "FOLDER", "Keep config and data in this folder.", type=_FOLDER),
        _switch("--no-save", "Leave nothing on disk."),
    ],
}
FLAGS = [flag for group in GROUPS.values() for flag in group]
