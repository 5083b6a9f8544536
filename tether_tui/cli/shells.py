"""The completion scripts for bash, zsh and fish, and what Click's own lack."""

import os
import re

import click
from click.shell_completion import (
    BashComplete,
    CompletionItem,
    FishComplete,
    ShellComplete,
    ZshComplete,
    add_completion_class,
    get_completion_class,
    split_arg_string,
)

from tether_tui.cli import output

_SPECIAL_TO_BASH = re.compile(r"[^\w/:,.@+=-]")


class _WholeWordComplete(ShellComplete):
    def get_completions(self, args: list[str], incomplete: str) -> list[CompletionItem]:
        """Each item stands for the whole word, so a value keeps the `--flag=` before it."""
        items = super().get_completions(list(args), incomplete)
        flag, equals, _ = incomplete.partition("=")
        if flag.startswith("--") and equals:
            return [
                one if one.type != "plain" else CompletionItem(f"{flag}={one.value}", help=one.help)
                for one in items
            ]
        if incomplete.startswith("-") and "--" not in args:  # the global flags work after a subcommand too
            own = {one.value for one in items}
            items += [one for one in super().get_completions([], incomplete) if one.value not in own]
        return items


@add_completion_class
class _Zsh(_WholeWordComplete, ZshComplete):
    pass


@add_completion_class
class _Fish(_WholeWordComplete, FishComplete):
    # Only the first comma of a line ends its type. Names and descriptions may hold more.
    source_template = FishComplete.source_template.replace('string split ","', 'string split -m 1 ","')


@add_completion_class
class _Bash(_WholeWordComplete, BashComplete):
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
        self._kept = typed.removesuffix(part) if typed.endswith(part) else ""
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
