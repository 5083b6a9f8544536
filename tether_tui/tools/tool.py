"""What a tool is. It first says what it would do, and only does it once that has been allowed."""

from collections.abc import Awaitable, Callable
from typing import Literal

from msgspec import Struct

from tether_tui.core import limits
from tether_tui.core.request import ToolSpec

# Takes the end of the output so far.
Progress = Callable[[str], None]


class ToolError(Exception):
    """Goes back to the model as an error result."""


class StaleError(Exception):
    """What was approved is no longer what would happen."""


class Output(Struct, frozen=True):
    text: str
    is_error: bool = False
    data: str | None = None  # JSON


class Plan(Struct, frozen=True):
    title: str
    run: Callable[[Progress], Awaitable[Output]]
    preview: str = ""
    form: Literal["command", "diff", "text"] = "text"
    scope: str = ""  # narrows a permission for the conversation to calls with this same value
    is_sensitive: bool = False  # no standing permission covers it


class Tool(Struct, frozen=True):
    spec: ToolSpec
    prepare: Callable[[str], Awaitable[Plan]]  # takes the arguments as JSON
    is_read_only: bool = False


def capped(text: str) -> str:
    """Keeps the start and the end, which is where the news usually is."""
    half = limits.TOOL_OUTPUT_CHARACTERS // 2
    if (left_out := len(text) - 2 * half) <= 200:  # room for a tool's own note about its cut
        return text
    return f"{text[:half]}\n[… {left_out:,} characters left out …]\n{text[-half:]}"
