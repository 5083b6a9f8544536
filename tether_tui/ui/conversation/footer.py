"""What follows the last message: notices, or why the turn failed and what to do next."""

from tether_tui.core.conversation import ConversationState
from tether_tui.render.parts import Label, Part
from tether_tui.render.pieces import plain_pieces
from tether_tui.ui.keymap import Keymap


def footer(state: ConversationState, keymap: Keymap, *, is_column: bool = False) -> list[Part]:
    parts: list[Part] = []
    for notice in state.notices:
        parts += plain_pieces(notice, "· ", roles="muted", gap="")
    if state.outcome and (error := state.outcome.error):
        parts += plain_pieces(error.message, "! ", roles="error", gap="", margin_roles="error")
        if error.hint:
            parts += plain_pieces(error.hint, "  ")
    if state.can_continue:
        retry = "" if is_column else " · /retry starts the answer again"
        parts.append(Label(((f"  {keymap.hints(send='continues')}{retry}", "muted"),), has_gap=bool(parts)))
    return [*parts, Label((), has_gap=False)]
