"""Everything a user can do. One table feeds the keys, the slash commands, the palette and the help."""

from tether_tui.ui.actions import chatting, conversations, editing, general, inspecting, models, reading
from tether_tui.ui.actions.table import ACTIONS

__all__ = ["ACTIONS", "chatting", "conversations", "editing", "general", "inspecting", "models", "reading"]
