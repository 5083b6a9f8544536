"""Tells a slash command from a message, by one rule for the app and the line chat."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple
lazy import difflib

from tether_tui.core.errors import UsageError

# The words that people bring from other clients, and the commands that they stand for.
ALIASES = {
    "exit": "quit", "bye": "quit", "clear": "new", "models": "model", "sessions": "resume",
    "mcp": "tools", "cost": "status", "?": "help",
}  # fmt: skip
NAME = re.compile(r"\w[\w-]*")
_COMMAND = re.compile(rf"/({NAME.pattern}(?::{NAME.pattern})?|\?)(?:\s+(.*))?", re.S)


class SlashCommand(NamedTuple):
    name: str  # in lower case, without its slash
    argument: str

    @property
    def is_server_prompt(self) -> bool:
        """Such as `/notes:summary`."""
        return ":" in self.name


def parse_command(text: str) -> SlashCommand | None:
    """Whatever looks like a command is one, known or not, so that a slip is never sent to the model.

    A path such as `/etc/hosts` does not look like one.
    """
    found = _COMMAND.fullmatch(text.strip())
    return SlashCommand(found[1].lower(), found[2] or "") if found else None


def look_up[T](name: str, commands: Mapping[str, T]) -> T | None:
    return commands.get(name) or commands.get(ALIASES.get(name, ""))


def with_aliases(name: str, description: str) -> str:
    """A command's description as the help gives it."""
    aliases = ", ".join(f"/{alias}" for alias, meaning in ALIASES.items() if meaning == name)
    return f"{description} (also {aliases})" if aliases else description


def unknown_command(name: str, known: Iterable[str]) -> UsageError:
    close = difflib.get_close_matches(name, [*known, *ALIASES], 1, cutoff=0.7)
    guess = f"Did you mean /{close[0]}?" if close else "/help lists the commands."
    return UsageError(
        f"There is no /{name}, so nothing was sent.", f"{guess} To send it as a message, start with //."
    )


def unescaped(text: str) -> str:
    """`//health is down` is the way to send `/health is down`."""
    rest = text.lstrip()[1:]
    return rest if text.lstrip().startswith("//") and parse_command(rest) else text
