"""The neutral form that each reader gives: a tree of records, each a list of parts."""

from datetime import UTC, datetime
from typing import Literal

from msgspec import Struct

from tether_tui.core.messages import Attachment, Citation, FinishReason

Speaker = Literal["user", "assistant", "summary", "system"]

_SPEAKERS: dict[str, Speaker] = {
    "user": "user", "human": "user", "system": "system", "developer": "system",
    "assistant": "assistant", "ai": "assistant", "model": "assistant", "bot": "assistant",
    "tool": "assistant", "function": "assistant", "critic": "assistant",
}  # fmt: skip


class ForeignThinking(Struct):
    text: str


class ForeignCall(Struct):
    id: str
    name: str
    arguments: object  # an object, JSON text, or whatever else the source holds


class Missing(Struct):
    """Something that the source does not hold, or that Tether has no form for. It leaves a placeholder."""

    kind: str
    name: str = ""


class Hidden(Struct):
    """Something that the other program told its model and never showed. It is counted, and left out."""


class Result(Struct):
    call_id: str  # empty for the latest call that has no result
    content: list[ForeignPart]
    is_error: bool = False
    tool: str = "tool"  # its name, for when the source does not hold the call


ForeignPart = str | ForeignThinking | ForeignCall | Result | Attachment | Citation | Missing | Hidden


class ForeignNode(Struct):
    """One record of the source. With no parts, it only links its children to its parent."""

    id: str
    parent: str | None
    speaker: Speaker = "assistant"
    parts: list[ForeignPart] = []
    time: float = 0
    model: str = ""
    finish: FinishReason | None = None
    reply: str = ""  # shared by the records of one reply, where the source says which those are
    first_kept: str | None = None  # a summary stands in for all before this node, or else before itself


class ForeignChat(Struct):
    source: str  # names the program, and becomes the provider in each model's name
    id: str
    nodes: list[ForeignNode]  # oldest first
    title: str = ""
    created: float = 0
    updated: float = 0
    current: str | None = None  # the last node of the branch on show; by default, the newest
    folder: str | None = None
    is_pinned: bool = False
    is_minor: bool = False  # such as a subagent's; it is listed as a one-shot question is


def speaker_of(role: str) -> Speaker:
    """Raises ValueError for an unknown role, since a guess would put words in the wrong mouth."""
    try:
        return _SPEAKERS[role.strip().lower()]
    except KeyError:
        raise ValueError(f"The role {role[:40]!r} is none of {', '.join(_SPEAKERS)}") from None


def seconds(value: float | str | None) -> float:
    """A time as sources write it: in ISO 8601, or since 1970 in seconds or a finer unit. 0 if unknown."""
    if isinstance(value, str):
        try:
            moment = datetime.fromisoformat(value)
        except ValueError:
            return seconds(float(value)) if value.replace(".", "", 1).isdecimal() else 0
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    if not value or not 0 < value < 1e20:
        return 0
    while value > 1e11:
        value /= 1000
    return value
