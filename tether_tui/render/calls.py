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
    """A glyph, a role and a word or two for the state that the call is in."""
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
    telling = (values.get(name) for name in ("command", "pattern", "query", "path", "url"))
    return one_line(next((value for value in telling if isinstance(value, str)), arguments if values else ""))
