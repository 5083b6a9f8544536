"""How a tool call is described, in the transcript and in the tool panel alike."""

from functools import lru_cache
from typing import NamedTuple

from tether_tui.core import jsontext
from tether_tui.core.messages import ToolCall
from tether_tui.core.text import duration, one_line, quantity


class Look(NamedTuple):
    glyph: str
    role: str
    words: str


# Each state has its own glyph and word, so that none depends on colour.
_LOOKS = {
    "receiving": Look("…", "muted", "receiving"),
    "ready": Look("○", "muted", "waiting"),
    "awaiting_approval": Look("?", "warning", "awaiting approval"),
    "running": Look("●", "accent", "running"),
    "ok": Look("✓", "success", "done"),
    "error": Look("✗", "error", "failed"),
    "denied": Look("⊘", "warning", "denied"),
    "cancelled": Look("■", "muted", "cancelled"),
}


def look(call: ToolCall) -> Look:
    return _LOOKS[call.result.outcome if call.result else call.phase]


def measure(call: ToolCall) -> str:
    """How long it took, or how much of it has arrived."""
    if call.result:
        return duration(call.result.seconds) if call.result.seconds else ""
    return quantity(call.received, "B") if call.received else ""


@lru_cache(maxsize=128)
def subject(arguments: str) -> str:
    """The argument that best says what a call is about."""
    values = jsontext.parse(arguments)
    for name in ("command", "pattern", "query", "path", "url"):
        if isinstance(value := values.get(name), str):
            return one_line(value)
    return one_line(arguments) if values else ""
