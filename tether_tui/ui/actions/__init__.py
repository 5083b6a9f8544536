"""Everything a user can do. One table feeds the keys, the slash commands, the palette and the help."""

# Importing a module puts its actions in the table.
from tether_tui.ui.actions import (  # noqa: F401
    browsing,
    chatting,
    conversations,
    editing,
    general,
    inspecting,
    models,
    reading,
)
from tether_tui.ui.actions.table import ACTIONS, command_choices, keymap_with, perform

__all__ = ["ACTIONS", "command_choices", "keymap_with", "perform"]
