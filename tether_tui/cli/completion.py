"""Shell completion: the scripts, and the names that they offer.

It runs at each Tab, so it asks no provider, writes nothing, and stays silent about any fault.
"""

import os
import re
import sqlite3
from collections.abc import Callable, Mapping
from contextlib import closing

import click
from click.shell_completion import (
    BashComplete,
    CompletionItem,
    add_completion_class,
    get_completion_class,
    split_arg_string,
)

from tether_tui.cli import output
from tether_tui.config.memory import Memory
from tether_tui.config.paths import Paths
from tether_tui.config.settings import load_settings
from tether_tui.config.themes import theme_files
from tether_tui.core.errors import TetherError
from tether_tui.core.text import one_line

Completer = Callable[[click.Context, click.Parameter, str], list[CompletionItem]]

_RECENT_CONVERSATIONS = 50
_SPECIAL_TO_BASH = re.compile(r"[^\w/:,.@+=-]")


def completer(names: Callable[[Paths, str], Mapping[str, str]]) -> Completer:
    """`names` gives each candidate with its description. It may use what is typed to look less far."""

    def complete(context: click.Context, _: click.Parameter, typed: str) -> list[CompletionItem]:
        home = context.find_root().params.get("home")
        try:
            found = names(Paths.under(home and home.expanduser()), typed)
        except (TetherError, OSError, sqlite3.Error):
            return []
        return [
            CompletionItem(name, help=one_line(about, 60) or None)
            for name, about in found.items()
            if name.startswith(typed) and name.isprintable()
        ]

    return complete


def model_names(paths: Paths) -> list[str]:
    settings = load_settings(paths.settings)
    named = [
        Memory(paths).recall("model"),
        settings.model,
        *(one.model for one in settings.profiles.values()),
    ]
    return list(filter(None, named))


@completer
def models(paths: Paths, _: str) -> dict[str, str]:
    return dict.fromkeys(model_names(paths), "")


@completer
def model_lists(paths: Paths, typed: str) -> dict[str, str]:
    earlier = typed[: typed.rfind(",") + 1]
    return {earlier + name: "" for name in [*model_names(paths), *load_settings(paths.settings).profiles]}


@completer
def profiles(paths: Paths, _: str) -> dict[str, str]:
    return {
        name: one.model or one.system or "" for name, one in load_settings(paths.settings).profiles.items()
    }


@completer
def templates(paths: Paths, _: str) -> dict[str, str]:
    from tether_tui.config.templates import describe_templates

    return describe_templates(paths.prompts)


@completer
def themes(paths: Paths, _: str) -> dict[str, str]:
    return dict.fromkeys(theme_files(paths.themes), "")


@completer
def conversations(paths: Paths, typed: str) -> dict[str, str]:
    from tether_tui.sessions.opening import connect_read_only

    if not paths.database.exists():
        return {}
    query = (
        "SELECT id, title FROM conversations WHERE head NOT NULL AND instr(id, ?) = 1 ORDER BY updated DESC"
    )
    with closing(connect_read_only(paths.database)) as database:
        return dict(map(tuple, database.execute(query, [typed]).fetchmany(_RECENT_CONVERSATIONS)))


def files(_context: click.Context, _parameter: click.Parameter, typed: str) -> list[CompletionItem]:
    return [CompletionItem(typed, type="file")]


@add_completion_class
class _Bash(BashComplete):
    """Bash cuts words at `:` and `=`, as in `qwen3:8b`, so this goes by the whole line instead."""

    _kept = ""  # the start of the word, up to its last cut
    source_template = """\
%(complete_func)s() {
    local type value
    COMPREPLY=()
    while IFS=, read -r type value; do
        case $type in
            dir) compopt -o dirnames ;;
            file) compopt -o default ;;
            plain) COMPREPLY+=("$value") ;;
        esac
    done < <(env COMP_LINE="${COMP_LINE:0:COMP_POINT}" COMP_PART="$2" %(complete_var)s=bash_complete "$1")
}

complete -F %(complete_func)s %(prog_name)s
"""

    def source(self) -> str:
        return self.source_template % self.source_vars()

    def get_completion_args(self) -> tuple[list[str], str]:
        if "COMP_PART" not in os.environ:  # a script that an earlier release printed
            return super().get_completion_args()
        # The added character keeps the last word from vanishing when it is empty.
        _, *arguments, last = split_arg_string(os.environ["COMP_LINE"] + "_")
        typed, part = last[:-1], os.environ["COMP_PART"]
        value = typed.partition("=")[2] if typed.startswith("--") and "=" in typed else typed
        self._kept = value.removesuffix(part) if value.endswith(part) else ""
        return arguments, typed

    def format_completion(self, item: CompletionItem) -> str:
        """Bash replaces only the part of the word after the last cut."""
        return f"{item.type},{_SPECIAL_TO_BASH.sub(_escaped, item.value.removeprefix(self._kept))}"


def _escaped(character: re.Match[str]) -> str:
    return f"\\{character[0]}"


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the shell's completion script."""
    if script := get_completion_class(shell):
        output.write(script(context.find_root().command, {}, "tether", "_TETHER_COMPLETE").source() + "\n")
