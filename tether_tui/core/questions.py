"""Questions to the user. Each has an id of its own, and each kind has its own type of answer."""

from typing import Any, Literal, Protocol, overload

from msgspec import Struct

Decision = Literal["once", "conversation", "folder", "deny"]
FormAction = Literal["accept", "decline", "cancel"]


class Approval(Struct, frozen=True):
    """Exactly what a tool call would do."""

    id: str
    name: str
    title: str
    preview: str
    form: Literal["command", "diff", "text"]
    covers: str | None  # what "for this conversation" would allow; None if that is not on offer
    prefix: str | None = None  # a wider grant that is on offer, such as "pytest *"
    path: str = ""  # of the file that a diff changes
    call: str = ""  # the call's id, which a server may use again for another call

    @property
    def call_id(self) -> str:
        """An approval that names no call, such as one written by hand in a test, shares the call's id."""
        return self.call or self.id


class Verdict(Struct, frozen=True):
    decision: Decision
    reason: str = ""
    by_prefix: bool = False


class Form(Struct, frozen=True, tag=True):
    """Values that a tool needs in order to go on."""

    id: str
    asker: str
    message: str
    schema: str  # a JSON Schema for an object
    link: str = ""  # a page that the user is asked to visit


class FormAnswer(Struct, frozen=True):
    action: FormAction
    values: dict[str, Any] = {}


Question = Approval | Form


class Ask(Protocol):
    """Puts a question to the user and waits. Cancelling the wait withdraws the question."""

    @overload
    async def __call__(self, question: Approval) -> Verdict: ...
    @overload
    async def __call__(self, question: Form) -> FormAnswer: ...
