"""Everything a user can do. One table feeds the keys, the slash commands, the palette and the help."""

import pkgutil
from importlib import import_module

from tether_tui.ui.actions.table import ACTIONS, command_choices, keymap_with, perform

# Importing a module puts its actions in the table.
for module in pkgutil.iter_modules(__path__):
    import_module(f"{__name__}.{module.name}")

__all__ = ["ACTIONS", "command_choices", "keymap_with", "perform"]
