"""The empty screen: who will answer, where, and what was talked about lately."""

import time
from collections.abc import Sequence

from msgspec import Struct

from tether_tui.core.conversation import ConversationState
from tether_tui.core.protocol import ConversationSummary
from tether_tui.core.text import one_line
from tether_tui.render.parts import Label, Part
from tether_tui.render.pieces import plain_pieces
from tether_tui.render.rows import Span, spread, with_target
from tether_tui.ui.conversation.dates import when
from tether_tui.ui.conversation.header import short_folder
from tether_tui.ui.keymap import Keymap

MOST_RECENT = 5
_WIDEST = 72
_NAME_COLUMN = 9
_INDENT = "  "


class RunAction(Struct, frozen=True):
    """The target of a click that runs a row of the table of actions."""

    name: str
    argument: str = ""


def welcome(
    state: ConversationState, recent: Sequence[ConversationSummary], keymap: Keymap, width: int
) -> list[Part]:
    width = min(width - len(_INDENT), _WIDEST)

    def line(
        name: str, spans: Sequence[Span], aside: str, target: RunAction | None, gap: bool = False
    ) -> Label:
        row = spread([(name.ljust(_NAME_COLUMN), "muted"), *spans], [(aside, "muted")], width)
        return Label(((_INDENT, ""), *(with_target(row.spans, target) if target else row.spans)), has_gap=gap)

    provider, _, model = (state.options.model or "").partition("/")
    who = [
        (one_line(model) or "none yet", "strong"),
        (f" · {one_line(provider)}" if provider else "", "muted"),
    ]
    parts: list[Part] = [
        Label(((_INDENT, ""), ("Ask anything.", "heading"))),
        line("Model", who, keymap.hints(model="changes it"), RunAction("model"), gap=True),
        line("Folder", [(short_folder(state.folder, max(width - _NAME_COLUMN, 2)), "")], "", None),
    ]
    now = time.time()
    for number, summary in enumerate(recent[:MOST_RECENT]):
        title = [(one_line(summary.title) or "Untitled", "")]
        target = RunAction("resume", summary.id)
        parts.append(
            line("" if number else "Recent", title, when(summary.updated, now), target, gap=not number)
        )
    if recent and (hint := keymap.hints(resume="lists them all")):
        parts.append(line("", [(hint, "muted")], "", RunAction("resume")))
    keys = keymap.hints(send="sends", newline="starts a new line", escape="stops a reply")
    tips = f"/ lists the commands · @ attaches a file\n{keys}"
    return [*parts, *plain_pieces(tips, _INDENT, roles="muted", gap="")]
