"""Sorts a command line into global flags, and either a subcommand or the words of a prompt.

Click takes a group's flags only before its subcommand, and knows nothing of a prompt without quotes.
"""

from collections import deque
lazy import difflib

import click
from msgspec import Struct

from tether_tui.core.errors import UsageError

# After one of these, every word is part of the prompt, even if it names a subcommand.
_PROMPT_FLAGS = {"send", "raw", "code", "template"}


class CommandLine(Struct):
    flags: list[str] = []
    subcommand: list[str] = []  # its name, and all that is its own
    words: list[str] = []

    @property
    def is_unquoted(self) -> bool:
        """Whether the prompt is several arguments, so that what looks like a flag may be one of its words."""
        return len(self.words) > 1


class _Flag(Struct):
    """One argument, read as flags. It holds several if short ones are run together, as in `-cq`."""

    options: list[click.Option]
    has_value: bool  # in the same argument, as in `--model=x` or `-mx`

    @property
    def names(self) -> set[str | None]:
        return {option.name for option in self.options}

    @property
    def needs_value(self) -> bool:
        return not (self.has_value or self.options[-1].is_flag)

    def take_value(self, rest: deque[str]) -> list[str]:
        return [rest.popleft()] if self.needs_value and rest else []


def sort_arguments(group: click.Group, context: click.Context, given: list[str]) -> CommandLine:
    """While the shell completes a line, nothing is refused."""
    if given == ["help"]:  # far more likely to be a command than a prompt
        return CommandLine(flags=["--help"])
    known = _options_of(group, context)
    found, rest = CommandLine(), deque(given)
    is_prompt = False
    interrupter = ""  # the first flag that came after the prompt had begun
    while rest:
        argument = rest.popleft()
        if argument == "--":
            found.words += [argument, *rest] if found.is_unquoted else rest  # as in `git checkout -- file`
            break
        if argument.startswith("--send="):
            found.flags.append("--send")
            found.words.append(argument.partition("=")[2])
            is_prompt = True
        elif flag := _read_flag(argument, known):
            if found.is_unquoted and not context.resilient_parsing:
                raise _unclear(argument)
            found.flags += [argument, *flag.take_value(rest)]
            is_prompt |= bool(flag.names & _PROMPT_FLAGS)
            interrupter = interrupter or (argument if found.words else "")
            if flag.options[-1].name == "send" and not found.words and _is_text(rest, known):
                found.words.append(rest.popleft())
        elif argument in group.commands and not (is_prompt or found.words):
            found.subcommand = [argument]
            _sort_subcommand(group.commands[argument], context, rest, known, found)
        elif _is_mistyped_flag(argument, found, known):
            if found.words and not (context.resilient_parsing or _resembles_a_flag(argument, known)):
                hint = "If it is part of the prompt, put the prompt in quotes."
                raise UsageError(f"There is no flag {argument}.", hint)
            found.flags.append(argument)  # for Click to refuse, with its suggestions
        elif interrupter and not context.resilient_parsing:
            raise _unclear(interrupter)
        else:
            found.words.append(argument)
    return found


def _unclear(flag: str) -> UsageError:
    return UsageError(
        f"{flag} could be Tether's flag or a word of the prompt, so nothing was sent.",
        "Put flags before the prompt, or the prompt in quotes.",
    )


def _sort_subcommand(
    command: click.Command,
    context: click.Context,
    rest: deque[str],
    known: dict[str, click.Option],
    found: CommandLine,
) -> None:
    """A flag that the subcommand has is its own, and any other global flag moves to the front."""
    own = _options_of(command, context)
    while rest and rest[0] != "--":
        argument = rest.popleft()
        is_free_text = command.context_settings.get("ignore_unknown_options") and argument[:2] != "--"
        if flag := _read_flag(argument, own):
            found.subcommand += [argument, *flag.take_value(rest)]
        elif not is_free_text and (flag := _read_flag(argument, known)):
            if flag.needs_value and not rest:
                found.subcommand.clear()  # or Click would take its name for the missing value
            found.flags += [argument, *flag.take_value(rest)]
        else:
            found.subcommand.append(argument)
            if isinstance(command, click.Group) and argument in command.commands:
                return _sort_subcommand(command.commands[argument], context, rest, known, found)
            if command.context_settings.get("allow_interspersed_args") is False:
                break  # the rest is another program's command line
    found.subcommand += rest
    return rest.clear()


def _options_of(command: click.Command, context: click.Context) -> dict[str, click.Option]:
    options = [param for param in command.get_params(context) if isinstance(param, click.Option)]
    return {name: option for option in options for name in (*option.opts, *option.secondary_opts)}


def _read_flag(argument: str, known: dict[str, click.Option]) -> _Flag | None:
    if argument.startswith("--"):
        name, equals, _ = argument.partition("=")
        return _Flag([known[name]], has_value=bool(equals)) if name in known else None
    if not argument.startswith("-") or argument == "-":
        return None
    options = []
    for position, letter in enumerate(argument[1:], 2):
        if (option := known.get(f"-{letter}")) is None:
            return None
        options.append(option)
        if not option.is_flag:
            return _Flag(options, has_value=position < len(argument))
    return _Flag(options, has_value=False)


def _is_text(rest: deque[str], known: dict[str, click.Option]) -> bool:
    """Whether what follows `--send` is its text, though it may start with a dash.

    A script's `--send "$text"` must not let that text set a value, such as `--base-url=...`.
    """
    if not rest or rest[0] == "--":
        return False
    if (flag := _read_flag(rest[0], known)) is None:
        return not _resembles_a_flag(rest[0], known)
    if not flag.has_value:
        return False
    later = deque(list(rest)[1:])
    while later:
        if (flag := _read_flag(later.popleft(), known)) is None:
            return False  # the text comes later, so this is a flag
        flag.take_value(later)
    return True


def _is_mistyped_flag(argument: str, found: CommandLine, known: dict[str, click.Option]) -> bool:
    """In a prompt that plainly has no quotes, as in `what does ls -l do`, an unknown flag is a word."""
    looks_like_one = argument.startswith("-") and argument.lstrip("-")[:1].isalpha() and " " not in argument
    return looks_like_one and (not found.is_unquoted or _resembles_a_flag(argument, known))


def _resembles_a_flag(argument: str, known: dict[str, click.Option]) -> bool:
    if not argument.startswith("--") or " " in argument:
        return False
    return bool(difflib.get_close_matches(argument.partition("=")[0], known, 1, cutoff=0.8))
