"""Finding the action that a slash command stands for."""

from pathlib import Path

from tether_tui.config.templates import template_files
from tether_tui.core import slash
from tether_tui.core.errors import UsageError
from tether_tui.ui.actions.table import COMMANDS


def command_in(text: str, templates_folder: Path | None = None) -> tuple[str, str] | None:
    """The action's name and its argument, or None if the text is a message."""
    if not (typed := slash.parse_command(text)):
        return None
    if typed.is_server_prompt:
        return "prompt", text.strip().removeprefix("/")
    if found := slash.look_up(typed.name, COMMANDS):
        if typed.argument and found.argument is None:
            raise UsageError(f"/{typed.name} takes nothing after it.")
        return found.name, typed.argument
    templates = template_files(templates_folder) if templates_folder else {}
    if typed.name not in templates:
        raise slash.unknown_command(typed.name, [*COMMANDS, *templates])
    return "template", text.strip().removeprefix("/")
