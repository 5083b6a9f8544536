"""The empty screen: who will answer, where, and what was talked about lately."""

import time
from collections.abc import Iterator, Sequence

from msgspec import Struct

from tether_tui.core.conversation import ConversationState
from tether_tui.core.protocol import ConversationSummary
from tether_tui.core.text import one_line
from tether_tui.render.dates import when
from tether_tui.render.parts import Label, Part
from tether_tui.render.rows import BLANK, Row, Span, spread, with_target, wrap
from tether_tui.ui.conversation.header import short_folder
from tether_tui.ui.keymap import Keymap

_WORDMARK = ("▀█▀ █▀▀ ▀█▀ █ █ █▀▀ █▀█", " █  ██▄  █  █▀█ ██▄ █▀▄")
_MOST_RECENT = 5
_WIDEST = 66
_NAME_COLUMN = 9


class RunAction(Struct, frozen=True):
    """The target of a click that runs a row of the table of actions."""

    name: str
    argument: str = ""


def welcome(
    state: ConversationState, recent: Sequence[ConversationSummary], keymap: Keymap, width: int, height: int
) -> list[Part]:
    """A block in the middle of the screen, which stays in place when the recent conversations arrive."""
    inner = min(width, _WIDEST)
    keys = keymap.hints(send="sends", newline="starts a new line", escape="stops a reply")
    tips = wrap([(f"Ask anything. / lists the commands, and @ attaches a file.\n{keys}", "muted")], inner)
    rows = [*_facts(state, keymap, inner), BLANK, *tips]
    if (spare := height - len(rows) - _MOST_RECENT - 7) >= 0:
        rows[:0] = [*[BLANK] * (spare // 3), *(Row(((line, "accent"),)) for line in _WORDMARK), BLANK]
    listed = recent[: max(0, min(_MOST_RECENT, height - len(rows) - 4))]
    rows += _recent(listed, keymap, inner) if listed else ()
    margin = (" " * ((width - inner) // 2), "")
    return [Label((margin, *row.spans), has_gap=False) for row in (BLANK, *rows)]


def _facts(state: ConversationState, keymap: Keymap, width: int) -> Iterator[Row]:
    provider, _, model = (state.options.model or "").partition("/")
    who = [
        (one_line(model) or "none yet", "strong"),
        (f" · {one_line(provider)}" if provider else "", "muted"),
    ]
    yield _line("Model", who, keymap.hints(model="changes it"), width, RunAction("model"))
    if state.folder:
        yield _line("Folder", [(short_folder(state.folder, max(width - _NAME_COLUMN, 2)), "")], "", width)


def _recent(summaries: Sequence[ConversationSummary], keymap: Keymap, width: int) -> Iterator[Row]:
    yield BLANK
    yield _line("Recent", [], keymap.hints(resume="lists them all"), width, RunAction("resume"))
    for summary in summaries:
        title = [("  ", ""), (one_line(summary.title) or "Untitled", "")]
        row = spread(title, [(when(summary.updated, time.time()), "muted")], width)
        yield Row(with_target(row.spans, RunAction("resume", summary.id)))


def _line(name: str, spans: Sequence[Span], aside: str, width: int, target: RunAction | None = None) -> Row:
    row = spread([(name.ljust(_NAME_COLUMN), "muted"), *spans], [(aside, "muted")] if aside else [], width)
    return Row(with_target(row.spans, target)) if target else row
