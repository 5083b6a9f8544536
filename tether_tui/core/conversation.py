"""The state of one conversation: all that a screen needs in order to draw it."""

from collections.abc import Iterable
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from tether_tui.core.errors import Failure
from tether_tui.core.messages import UNFINISHED, Attachment, FinishReason, Message
from tether_tui.core.questions import Approval, Form
from tether_tui.core.request import Options

PAGE_SIZE = 50
MOST_COMPARED = 4

TurnReason = FinishReason | Literal["step_limit"]
Readings = tuple[str, ...]  # what one `@word` may name: the whole word, then the word without punctuation
Fold = tuple[int, int]  # the start and end of a part of a text that is shown as a stand-in


class Activity(Struct, frozen=True, omit_defaults=True):
    """What a running turn is waiting for."""

    kind: Literal[
        "starting", "connecting", "waiting", "thinking", "streaming",
        "arguments", "pending", "approval", "tool", "retry", "compacting",
    ]  # fmt: skip
    detail: str = ""
    seconds: float = 0  # how long the wait will be, where that is known


class Prompt(Struct, frozen=True, omit_defaults=True):
    text: str
    attachments: tuple[Attachment, ...] = ()
    options: Options | None = None  # laid over the conversation's, for this message's turn only
    mentions: tuple[Readings, ...] = ()  # the `@words` that the user typed; no other attaches anything
    folds: tuple[Fold, ...] = ()  # its long pastes


def as_one_draft(prompts: Iterable[Prompt]) -> Prompt:
    """A file that an `@name` brought gives way to that name, which will read it again."""
    text = ""
    files: list[Attachment] = []
    mentions: list[Readings] = []
    folds: list[Fold] = []
    for prompt in prompts:
        text += "\n\n" if text and prompt.text else ""
        folds += ((len(text) + start, len(text) + end) for start, end in prompt.folds)
        text += prompt.text
        files += (file for file in prompt.attachments if not file.mention)
        mentions += (*prompt.mentions, *((file.mention,) for file in prompt.attachments if file.mention))
    return Prompt(text, tuple(dict.fromkeys(files)), None, tuple(dict.fromkeys(mentions)), tuple(folds))


class Outcome(Struct, frozen=True):
    reason: TurnReason
    error: Failure | None = None


class Contender(Struct, frozen=True):
    """One of the models in a comparison."""

    id: str  # of its run, and also of the first message on its branch
    label: str
    options: Options


class BranchState(Struct, frozen=True):
    """A line of messages, and the reply that is growing at its end."""

    id: str = ""
    options: Options = Options()
    context_limit: int | None = None
    messages: tuple[Message, ...] = ()
    streaming: Message | None = None
    activity: Activity | None = None  # None between turns
    approvals: tuple[Approval, ...] = ()
    data: Any = None  # the latest structured output, which may still be growing
    notices: tuple[str, ...] = ()
    outcome: Outcome | None = None
    cost: float = 0

    @property
    def is_busy(self) -> bool:
        return self.activity is not None

    @property
    def can_continue(self) -> bool:
        last = next((message for message in reversed(self.messages) if message.role != "summary"), None)
        if self.is_busy or last is None:
            return False
        if last.role != "assistant":
            return not last.calls  # the user's own command asks for no answer
        return last.finish in (*UNFINISHED, "tool_calls") or last.lacks_an_answer

    def recent(self, count: int = PAGE_SIZE) -> tuple[Message, ...]:
        """The latest messages, ending with the one that is still arriving."""
        return self.messages[-count:] + ((self.streaming,) if self.streaming else ())


class RunState(BranchState, frozen=True):
    """One column of a comparison. Its messages are those that follow the shared prompt."""

    label: str = ""

    @property
    def can_continue(self) -> bool:
        has_failed_to_start = not self.messages and self.outcome is not None
        return has_failed_to_start or super().can_continue


class ConversationState(BranchState, frozen=True):
    """While comparing, `messages` is the part that all runs share, and `approvals` has those of every run."""

    title: str = ""
    folder: str = ""
    has_older: bool = False
    queue: tuple[str, ...] = ()  # messages that wait for the end of the turn
    steering: tuple[str, ...] = ()  # messages that wait for its next step
    questions: tuple[Form, ...] = ()
    is_loading_model: bool = False
    is_connected: bool = True  # to the runtime, which may be on another machine
    runs: tuple[RunState, ...] = ()  # empty unless comparing

    @property
    def can_continue(self) -> bool:
        if self.runs:
            return not self.is_busy and any(run.can_continue for run in self.runs)
        return super().can_continue

    def without_arriving_words(self) -> ConversationState:
        """Most changes leave this as it was, and so concern only the transcript."""
        return replace(self, streaming=self.streaming and replace(self.streaming, text="", thinking=""))

    def column(self, run_id: str, *, with_shared: bool = True) -> ConversationState:
        """The conversation as if that run were the only one."""
        run = next((run for run in self.runs if run.id == run_id), None)
        if run is None:
            return self
        own = {name: getattr(run, name) for name in BranchState.__struct_fields__} | {"id": self.id}
        if with_shared:
            own["messages"] = self.messages + run.messages
        return replace(self, **own, has_older=self.has_older and with_shared, runs=())
