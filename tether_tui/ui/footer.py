"""What follows the last message: a welcome, notices, or why the turn failed and what to do next."""

from tether_tui.core.conversation import ConversationState
from tether_tui.core.messages import UNFINISHED
from tether_tui.render.layout import Label, Part
from tether_tui.render.pieces import plain_pieces
from tether_tui.ui.keymap import Keymap


def can_continue(state: ConversationState) -> bool:
    last = next((message for message in reversed(state.messages) if message.role != "summary"), None)
    return (
        not state.is_busy
        and last is not None
        and (last.role != "assistant" or last.finish in (*UNFINISHED, "tool_calls"))
    )


def footer(state: ConversationState, keymap: Keymap) -> list[Part]:
    parts: list[Part] = []
    if not state.messages and not state.is_busy:
        keys = keymap.hints(send="sends", newline="starts a new line", escape="stops a reply")
        parts += plain_pieces("Ask anything.", "  ", "  ", "strong", "")
        parts += plain_pieces(
            f"/ lists the commands, and @ attaches a file.\n{keys}", "  ", "  ", "muted", ""
        )
    for notice in state.notices:
        parts += plain_pieces(notice, "· ", "  ", "muted", "")
    if state.outcome and (error := state.outcome.error):
        parts += plain_pieces(error.message, "! ", "  ", "error", "")
        parts += plain_pieces(error.hint, "  ", "  ", "", None) if error.hint else []
    if can_continue(state):
        parts.append(
            Label(
                ((f"  {keymap.hints(send='continues')} · /retry starts the answer again", "muted"),),
                has_gap=bool(parts),
            )
        )
    return [*parts, Label((), has_gap=False)]
