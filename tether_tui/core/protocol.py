"""The runtime protocol: all that the app, `--send`, `--plain` and the server know of the rest.

Commands and queries go in, each answered with the type in its brackets. Envelopes come out.
"""

from collections.abc import AsyncGenerator
from typing import Annotated, Any, Literal, Protocol, get_args

from msgspec import Meta, Struct

from tether_tui.core.conversation import PAGE_SIZE, Fold, Prompt, Readings
from tether_tui.core.events import Envelope, HistoryPage
from tether_tui.core.inspection import Pace, Report, StreamSettings
from tether_tui.core.messages import Attachment, FileChange, Message
from tether_tui.core.questions import Decision, FormAction
from tether_tui.core.request import ModelInfo, Options
from tether_tui.core.servers import ServerStatus


class ConversationSummary(Struct, frozen=True):
    id: str
    title: str
    updated: float
    status: Literal["idle", "busy", "approval"] = "idle"
    folder: str = ""
    is_pinned: bool = False
    is_one_shot: bool = False  # a program asked one question, and nobody has gone on with it


class OpenedConversation(Struct, frozen=True):
    id: str
    draft: str = ""
    attachments: tuple[Attachment, ...] = ()  # of the draft
    mentions: tuple[Readings, ...] = ()
    folds: tuple[Fold, ...] = ()

    @property
    def unsent(self) -> Prompt:
        return Prompt(self.draft, self.attachments, mentions=self.mentions, folds=self.folds)


class Hit(Struct, frozen=True):
    conversation: str
    title: str
    message: str
    role: str
    excerpt: str


class ProviderStatus(Struct, frozen=True):
    name: str
    url: str
    is_local: bool
    key_source: str  # where its key comes from; empty if it has none
    models: tuple[ModelInfo, ...] = ()
    problem: str = ""
    needs: str = ""  # a variable that its URL still lacks


class ToolStatus(Struct, frozen=True):
    name: str
    description: str
    is_allowed: bool = False  # runs without asking
    problem: str = ""  # set when this stands for an MCP server that is not ready
    server: str = ""  # the MCP server that it belongs to
    tokens: int = 0  # about what it adds to each request


class Grant(Struct, frozen=True):
    """A standing permission."""

    label: str
    lasts: Literal["conversation", "folder", "launch"]


class BriefingStatus(Struct, frozen=True):
    preamble: str
    folder: str
    instructions_file: str
    is_trusted: bool | None  # None until the user has been asked


class Welcome(Struct, frozen=True):
    """How a conversation that has no model yet can get one."""

    model: str | None = None
    can_choose: bool = False


class Command[Answer](Struct, frozen=True, tag=True, forbid_unknown_fields=True):
    pass


class ConversationCommand[Answer](Command[Answer], frozen=True):
    conversation: str


class New(Command[OpenedConversation], frozen=True):
    options: Options | None = None
    take_draft: bool = False  # go back to a draft that was left unstarted, if any, and its own options
    window: str = ""  # as in SaveDraft


class Open(Command[OpenedConversation], frozen=True):
    conversation: str | None = None  # an id or the start of one; None is the latest
    message: str | None = None  # show the branch that holds this message
    window: str = ""  # as in SaveDraft


class Send(ConversationCommand[None], frozen=True):
    """Starts a turn, or joins the queue if one is running."""

    text: str
    attachments: tuple[Attachment, ...] = ()
    options: Options | None = None  # laid over the conversation's, for this turn only


class Steer(ConversationCommand[None], frozen=True):
    """Starts a turn, or reaches the running one at its next step. Calls not yet started are then not run.

    It queues instead if it has options of its own, or if models are being compared.
    """

    text: str
    attachments: tuple[Attachment, ...] = ()
    options: Options | None = None


class Edit(ConversationCommand[None], frozen=True):
    """Sends `text` in place of an earlier message, on a new branch."""

    message: str
    text: str
    attachments: tuple[Attachment, ...] = ()
    keep: tuple[str, ...] | None = None  # which of the earlier attachments stay, by name; None is all


class Regenerate(ConversationCommand[None], frozen=True):
    message: str | None = None  # any message of the turn; None is the latest


class Continue(ConversationCommand[None], frozen=True):
    run: str | None = None  # one column of a comparison; None is all that are unfinished


class Compare(ConversationCommand[None], frozen=True):
    """Sets up a column for each of `models`, so that the next message goes to all of them.

    Each is MODEL, MODEL@EFFORT, MODEL@PROFILE or PROFILE.
    """

    models: tuple[str, ...]
    again: bool = False  # ask them the last question now, with its answer as the first column


class Keep(ConversationCommand[None], frozen=True):
    """Ends a comparison. The conversation goes on from this run, with its model."""

    run: str


class ShowComparison(ConversationCommand[None], frozen=True):
    """Shows the answers to one question side by side."""

    message: str | None = None  # one of the answers; None is the latest that has alternatives


class Play(ConversationCommand[None], frozen=True):
    """Sends the prompts of a recording, if that is what the conversation's model is."""


class Compact(ConversationCommand[None], frozen=True):
    pass


class Cancel(ConversationCommand[tuple[Prompt, ...]], frozen=True):
    """Stops the turn, and gives back the messages that were waiting."""

    key_age: float = 0
    run: str | None = None  # stop only this column of a comparison, and leave the queue alone


class Unqueue(ConversationCommand[tuple[Prompt, ...]], frozen=True):
    """Takes back the steering and queued messages that have not reached the model."""


class Reclaim(ConversationCommand[Prompt], frozen=True):
    """Takes back, as one draft, the messages that were waiting in a runtime that has since ended."""


class Approve(ConversationCommand[None], frozen=True):
    id: str
    decision: Decision
    reason: str = ""
    by_prefix: bool = False  # the grant is for the question's `prefix`


class AnswerForm(ConversationCommand[None], frozen=True):
    id: str
    action: FormAction
    values: dict[str, Any] = {}


class SwitchBranch(ConversationCommand[None], frozen=True):
    message: str
    step: int


class Configure(ConversationCommand[None], frozen=True):
    options: Options
    only: tuple[str, ...] | None = None  # the options to change; by default, all that differ from the present


class Rename(ConversationCommand[None], frozen=True):
    title: str


class Delete(ConversationCommand[None], frozen=True):
    pass


class SaveDraft(ConversationCommand[None], frozen=True):
    text: str
    window: str = ""  # tells apart the viewers of one runtime, so that each has a draft of its own
    attachments: tuple[Attachment, ...] | None = None  # None leaves those that are saved as they are
    mentions: tuple[Readings, ...] = ()  # as in Prompt
    folds: tuple[Fold, ...] = ()

    @classmethod
    def of(cls, conversation: str, draft: Prompt, *, with_attachments: bool) -> SaveDraft:
        """An image is too large to go with each key, so attachments are sent only when they change."""
        attachments = draft.attachments if with_attachments else None
        return cls(conversation, draft.text, "", attachments, draft.mentions, draft.folds)


class Shell(ConversationCommand[None], frozen=True):
    """Runs the user's own command. Its output goes to the model with the next message."""

    command: str


class Undo(ConversationCommand[None], frozen=True):
    """Takes back the file edits of the last turn that made any."""


class Withdraw(ConversationCommand[None], frozen=True):
    grant: Grant


class TrustFolder(ConversationCommand[None], frozen=True):
    is_trusted: bool


class Prepare(ConversationCommand[None], frozen=True):
    """Says that a message is being typed, so that a local model can be loaded meanwhile."""


class Tune(ConversationCommand[None], frozen=True):
    settings: StreamSettings | None = None
    pace: Pace | None = None
    step: bool = False  # let one envelope through to a paused consumer
    run: str | None = None  # the pace is for this column of a comparison alone


class Pin(Command[None], frozen=True):
    conversation: str
    is_pinned: bool


class SaveProfile(Command[Options], frozen=True):
    """Writes the model, system prompt, effort and temperature to config.toml."""

    name: str
    options: Options


class LogIn(Command[ProviderStatus], frozen=True):
    provider: str
    key: str
    url: str | None = None


class History(ConversationCommand[HistoryPage], frozen=True):
    before: str
    limit: Annotated[int, Meta(gt=0)] = PAGE_SIZE


class ReadAttachment(ConversationCommand[Attachment], frozen=True):
    """An attachment with its bytes, which the messages that viewers get leave out."""

    message: str
    index: Annotated[int, Meta(ge=0)]


class Inspect(ConversationCommand[Report], frozen=True):
    run: str | None = None  # one column of a comparison; None is the first


class Export(ConversationCommand[str], frozen=True):
    format: Literal["markdown", "json", "html"] = "markdown"


class LastRequest(ConversationCommand[str], frozen=True):
    """The latest request as a curl command, without secrets."""

    run: str | None = None  # one column of a comparison; None is the first


class ListGrants(ConversationCommand[tuple[Grant, ...]], frozen=True):
    pass


class ListChanges(ConversationCommand[tuple[FileChange, ...]], frozen=True):
    whole_conversation: bool = False


class ListServers(ConversationCommand[tuple[ServerStatus, ...]], frozen=True):
    pass


class ConnectServer(ConversationCommand[None], frozen=True):
    """Starts an MCP server that is not ready. If it needs a sign-in, a form gives the link."""

    server: str


class GetPrompt(ConversationCommand[Prompt], frozen=True):
    """An MCP server's prompt, as a message that is ready to send."""

    command: str
    arguments: str = ""  # as they are typed after the command
    may_ask: bool = False  # missing arguments are asked for in a form


class ReadResource(ConversationCommand[tuple[Attachment, ...]], frozen=True):
    """An MCP server's resource. The answer is empty if the mention names no server."""

    mention: str


class GetBriefing(ConversationCommand[BriefingStatus], frozen=True):
    pass


class Preview(Command[tuple[Message, ...]], frozen=True):
    """A conversation's last few messages, without opening it."""

    conversation: str


class ListConversations(Command[tuple[ConversationSummary, ...]], frozen=True):
    folder: str | None = None  # only those that belong to this folder
    limit: Annotated[int, Meta(gt=0, le=1_000_000)] | None = None


class ListPrompts(Command[tuple[str, ...]], frozen=True):
    """What the user has sent lately, newest first."""


class RecallPrompts(Command[tuple[Prompt, ...]], frozen=True):
    """As ListPrompts, each with the `mentions` that attached something to it."""


class Search(Command[tuple[Hit, ...]], frozen=True):
    query: str
    limit: Annotated[int, Meta(gt=0)] = 50


class ListProviders(Command[tuple[ProviderStatus, ...]], frozen=True):
    with_models: bool = True
    only: str | None = None  # one provider's name


class ListRecentModels(Command[tuple[str, ...]], frozen=True):
    pass


class ListProfiles(Command[dict[str, Options]], frozen=True):
    pass


class ListTools(Command[tuple[ToolStatus, ...]], frozen=True):
    pass


class FindModel(Command[Welcome], frozen=True):
    pass


class Runtime(Protocol):
    async def call[Answer](self, command: Command[Answer]) -> Answer:
        """Raises TetherError if the command cannot be carried out."""

    def subscribe(self, conversation: str) -> AsyncGenerator[Envelope]:
        """A `conversation.reset`, then every envelope that follows it."""


def command_types() -> list[type[Command[Any]]]:
    subclasses: list[Any] = [*Command.__subclasses__(), *ConversationCommand.__subclasses__()]
    return [command for command in subclasses if command is not ConversationCommand]


def answer_type(command: type[Command[Any]]) -> Any:
    return get_args(vars(command)["__orig_bases__"][0])[0]
