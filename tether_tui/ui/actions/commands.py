"""Telling a slash command from a message."""

import re
from pathlib import Path

from tether_tui.config.files import suggestion
from tether_tui.core.errors import UsageError
from tether_tui.ui.actions.table import COMMANDS

_COMMAND = re.compile(r"(?s)/([A-Za-z]+)(?:\s+(.*))?")


def command_in(text: str) -> tuple[str, str] | None:
    """Anything else that starts with a slash, such as a path, is a message."""
    if not (found := _COMMAND.fullmatch(text)):
        return None
    name, argument = found[1].lower(), found[2] or ""
    if name in COMMANDS:
        if argument and COMMANDS[name].argument is None:
            raise UsageError(f"/{name} takes nothing after it.")
        return COMMANDS[name].name, argument
    hint = suggestion(f"/{name}", (f"/{known}" for known in COMMANDS))
    is_a_typo = not argument and hint.startswith("Did you mean") and not Path(text).exists()
    if is_a_typo:
        raise UsageError(f"There is no command /{name}.", hint)
    return None
