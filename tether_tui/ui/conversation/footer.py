"""What follows the last message: a welcome, notices, or why the turn failed and what to do next."""

from tether_tui.core.conversation import ConversationState
from tether_tui.render.layout import Label, Part
from tether_tui.render.pieces import plain_pieces
from tether_tui.ui.keymap import Keymap


def footer(state: ConversationState, keymap: Keymap, *, is_column: bool = False) -> list[Part]:
    parts: list[Part] = []
    if is_column and not state.messages and not state.is_busy:
        parts += plain_pieces("Its answer will be here.", roles="muted", gap="")
    elif not state.messages and not state.is_busy:
        keys = keymap.hints(send="sends", newline="starts a new line", escape="stops a reply")
        tips = f"/ lists the commands, and @ attaches a file.\n{keys}"
        parts += plain_pieces("Ask anything.", "  ", roles="strong", gap="")
        parts += plain_pieces(tips, "  ", roles="muted", gap="")
    for notice in state.notices:
        parts += plain_pieces(notice, "· ", roles="muted", gap="")
    if state.outcome and (error := state.outcome.error):
        parts += plain_pieces(error.message, "! ", roles="error", gap="")
        if error.hint:
            parts += plain_pieces(error.hint, "  ")
    if state.can_continue:
        ways_on = f"  {keymap.hints(send='continues')} · /retry starts the answer again"
        parts.append(Label(((ways_on, "muted"),), has_gap=bool(parts)))
    return [*parts, Label((), has_gap=False)]
