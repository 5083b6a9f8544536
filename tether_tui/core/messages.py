"""What a conversation is made of: a tree of messages, joined by parent pointers."""

import os
from collections.abc import Mapping
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

# A `summary` stands in for older messages; a `continuation` asks the model to go on.
Role = Literal["user", "assistant", "summary", "continuation"]
FinishReason = Literal["stop", "tool_calls", "length", "refusal", "cancelled", "truncated", "error"]
CallOutcome = Literal["ok", "error", "denied", "cancelled"]
CallPhase = Literal["receiving", "ready", "awaiting_approval", "running"]

CONTINUATION = "Continue your last reply from exactly where it stopped. Do not repeat any of it."
UNFINISHED: tuple[FinishReason, ...] = ("length", "cancelled", "truncated", "error")


def new_id() -> str:
    return os.urandom(6).hex()


class Attachment(Struct, frozen=True, omit_defaults=True):
    name: str
    media_type: str
    size: int
    data: bytes = b""
    text: str = ""  # a PDF's text, for models that take no PDFs
    detail: str = ""  # for its label, such as "12 pages"
    mention: str = ""  # the @word that brought it, if one did

    @property
    def is_text(self) -> bool:
        return self.media_type == "text/plain"

    @property
    def is_image(self) -> bool:
        return self.media_type.startswith("image/")


class Briefing(Struct, frozen=True, omit_defaults=True):
    """What the model is told about where it is. A user message carries one only when it has changed."""

    date: str = ""
    is_in_terminal: bool = False
    folder: str = ""
    system: str = ""
    shell: str = ""
    instructions_file: str = ""
    instructions: str = ""


class Citation(Struct, frozen=True):
    url: str | None
    title: str


class Usage(Struct, frozen=True, omit_defaults=True):
    """Tokens. `input` includes the cached ones, and `output` includes thinking."""

    input: int
    output: int
    cache_read: int = 0
    cache_write: int = 0
    cost: float | None = None


class Timing(Struct, frozen=True):
    """Seconds: until the first token, spent thinking, and from the first token to the last."""

    first_token: float = 0
    thinking: float = 0
    streaming: float = 0


class FileChange(Struct, frozen=True, omit_defaults=True):
    path: str
    diff: str  # unified hunks
    added: int
    removed: int


class ToolResult(Struct, frozen=True, omit_defaults=True):
    content: str
    outcome: CallOutcome
    seconds: float = 0
    data: str | None = None  # JSON
    summary: str = ""  # such as "12 matches"
    changes: tuple[FileChange, ...] = ()
    citations: tuple[Citation, ...] = ()  # they become sources of the reply that follows
    attachments: tuple[Attachment, ...] = ()  # images, for a model that takes them


class ToolCall(Struct, frozen=True, omit_defaults=True):
    id: str
    name: str
    arguments: str = "{}"  # always a JSON object
    fault: str = ""  # why the arguments that arrived could not be read
    by_provider: bool = False
    result: ToolResult | None = None
    # These describe a call in progress, and are not stored.
    phase: CallPhase = "ready"
    received: int = 0
    output: str = ""


class Branch(Struct, frozen=True):
    """A message's place among those that share its parent, counted from 1."""

    position: int
    count: int


class Message(Struct, frozen=True, omit_defaults=True):
    id: str
    role: Role
    text: str
    parent: str | None = None
    thinking: str = ""
    attachments: tuple[Attachment, ...] = ()
    calls: tuple[ToolCall, ...] = ()
    citations: tuple[Citation, ...] = ()
    data: str | None = None  # JSON that was checked against a schema
    model: str = ""
    finish: FinishReason | None = None
    usage: Usage | None = None
    timing: Timing | None = None
    covers: str | None = None  # a summary stands in for this message and all before it
    spares: tuple[str, ...] = ()  # except these, which are still sent word for word
    briefing: Briefing | None = None
    branch: Branch | None = None
    # The reply in its wire's own JSON, kept when it holds signed or encrypted reasoning.
    native: str | None = None
    wire: str = ""

    @property
    def lacks_an_answer(self) -> bool:
        """The model ended it of its own accord, having said nothing but its thoughts."""
        return self.finish == "stop" and not (self.text.strip() or self.attachments)

    def with_results(self, by_call_id: Mapping[str, ToolResult]) -> Message:
        calls = tuple(replace(call, result=by_call_id.get(call.id, call.result)) for call in self.calls)
        return replace(self, calls=calls)

    def for_viewers(self) -> Message:
        """Without what is for the model alone: signatures, the briefing and the contents of files."""
        with_files = (call for call in self.calls if call.result and call.result.attachments)
        results = {call.id: _without_contents(call.result) for call in with_files if call.result}
        message = self.with_results(results) if results else self
        return replace(_without_contents(message), native=None, briefing=None)


def _without_contents[HasFiles: ("Message", "ToolResult")](holder: HasFiles) -> HasFiles:
    return replace(holder, attachments=tuple(replace(one, data=b"", text="") for one in holder.attachments))
