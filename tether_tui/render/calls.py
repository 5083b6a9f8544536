"""How a tool call is described, in the transcript and in the tool panel alike."""

from functools import lru_cache

from tether_tui.core import jsontext
from tether_tui.core.messages import ToolCall
from tether_tui.core.text import duration, one_line, quantity

# Each state has its own glyph and word, so that none depends on colour.
_LOOKS = {
    "receiving": ("…", "muted", "receiving"),
    "ready": ("○", "muted", "waiting"),
    "awaiting_approval": ("?", "warning", "awaiting approval"),
    "running": ("●", "accent", "running"),
    "ok": ("✓", "success", "done"),
    "error": ("✗", "error", "failed"),
    "denied": ("⊘", "warning", "denied"),
    "cancelled": ("■", "muted", "cancelled"),
}


def look(call: ToolCall) -> tuple[str, str, str]:
    """A glyph, a role and a few words for the state that the call is in."""
    glyph, role, words = _LOOKS[call.result.outcome if call.result else call.phase]
    if call.result and call.result.seconds:
        words += f" {duration(call.result.seconds)}"
    elif call.received and not call.result:
        words += f" {quantity(call.received, 'B')}"
    return glyph, role, words


@lru_cache(maxsize=128)
def subject(arguments: str) -> str:
    """The argument that best says what a call is about."""
    values = jsontext.parse(arguments)
    telling = (values.get(name) for name in ("command", "pattern", "query", "path", "url"))
    return one_line(next((value for value in telling if isinstance(value, str)), arguments if values else ""))
