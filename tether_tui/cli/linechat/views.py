"""How the line chat shows a conversation: as plain lines, or drawn."""

from collections.abc import Callable
from typing import Literal, Protocol

from msgspec.structs import replace

from tether_tui.cli.scrollback.printer import ScrollbackPrinter
from tether_tui.cli.turns import source_line, what_went_wrong
from tether_tui.cli.writer import Writer
from tether_tui.config.themes import Theme
from tether_tui.core import events, jsontext
from tether_tui.core.messages import Attachment, Message, ToolCall, ToolResult
from tether_tui.core.questions import Approval
from tether_tui.core.text import duration, one_line, revealed

Tone = Literal["", "muted", "error", "warning", "heading"]

_PREVIEW_LANGUAGES = {"command": "sh", "diff": "diff", "text": ""}


class LineView(Protocol):
    """Only `settle` waits."""

    def say(self, text: str, tone: Tone = "") -> None: ...

    def show(self, envelope: events.Envelope) -> None: ...

    def show_message(self, message: Message) -> None: ...

    def show_approval(self, approval: Approval) -> None: ...

    def show_typed_ahead(self, text: str) -> None: ...

    async def settle(self) -> None:
        """Leaves the cursor at the start of an empty row, for a prompt."""

    def hurry(self) -> None:
        """The user has asked to stop."""

    def resume(self) -> None:
        """The process was suspended, and now goes on."""


def say_attached(view: LineView, attachments: tuple[Attachment, ...], form: str = "Attached: {}") -> None:
    if attachments:
        view.say(form.format(", ".join(one_line(one.name) for one in attachments)), "muted")


class PlainView:
    """Writes each word once, and no escape sequence."""

    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._speaker = ""
        self._is_mid_line = False

    def say(self, text: str, tone: Tone = "") -> None:
        self._writer.write(("\n" if self._is_mid_line else "") + text + "\n")
        self._speaker, self._is_mid_line = "", False

    def show(self, envelope: events.Envelope) -> None:
        match event := envelope.data:
            case events.TextDelta(message, content):
                label = "" if self._speaker == message else "\n" * self._is_mid_line + "Assistant: "
                self._writer.write(label + content)
                self._speaker, self._is_mid_line = message, not content.endswith("\n")
            case events.RunStarted(label):
                self.say(f"Answer from {one_line(label)}:")
            case events.ThinkingFinished(_, seconds):
                self.say(f"Thought for {duration(seconds)}.")
            case events.ToolCallFinished(_, name):
                self.say(f"Calling {one_line(name)}.")
            case events.ToolCallResult(_, content, outcome):
                self.say(f"Result, {outcome}: {one_line(event.summary or content)}")
            case events.CitationAdded():
                self.say(source_line(event))
            case events.RequestRetrying(_, delay, error):
                self.say(f"{error.message} Trying again in {duration(delay)}.")
            case events.CompactionFinished():
                self.say("Older messages were summarised.")
            case events.Notice(text):
                self.say(text)
            case events.TurnCompleted(_, error) | events.RunCompleted(_, error) if error:
                self.say(f"Error: {error}")
            case events.TurnCompleted(reason) | events.RunCompleted(reason):
                self.say("" if reason == "stop" else f"The reply ended early: {reason}.")

    def show_message(self, message: Message) -> None:
        if message.text and message.role != "continuation":
            self.say(f"{'You' if message.role == 'user' else message.role.capitalize()}: {message.text}")
        say_attached(self, message.attachments)

    def show_approval(self, approval: Approval) -> None:
        self.say(revealed(f"{approval.title}?\n{approval.preview}".strip()))

    def show_typed_ahead(self, text: str) -> None:
        """It appears at the next prompt. Here it would be mixed into the reply."""

    async def settle(self) -> None:
        if self._is_mid_line:
            self._writer.write("\n")
        self._speaker, self._is_mid_line = "", False

    def hurry(self) -> None:
        pass

    def resume(self) -> None:
        pass


class InlineView:
    """Draws answers and tool calls as the app does."""

    def __init__(self, writer: Writer, theme: Callable[[], Theme]) -> None:
        self._printer = ScrollbackPrinter(writer, theme, has_gap_above=True)
        self._calls: dict[str, ToolCall] = {}  # those that have no result yet
        self._sources: dict[str, None] = {}  # in order, without repeats
        self.hurry, self.resume, self.settle = self._printer.hurry, self._printer.resume, self._printer.settle
        self.show_message = self._printer.show_message

    def say(self, text: str, tone: Tone = "") -> None:
        self._printer.show_note(text, tone)

    def show(self, envelope: events.Envelope) -> None:
        self._printer.show(envelope)
        match event := envelope.data:
            case events.RunStarted(label):
                self.say(one_line(label), "heading")
            case events.TurnStarted(message=Message(calls=calls)):  # the user's own, such as /undo
                self._calls.update((call.id, call) for call in calls)
            case events.ToolCallFinished(call_id, name, arguments):
                self._calls[call_id] = ToolCall(call_id, name, jsontext.dump(arguments))
            case events.ToolCallResult(call_id, content, outcome, seconds) if call_id in self._calls:
                result = ToolResult(content, outcome, seconds, summary=event.summary, changes=event.changes)
                self._printer.show_call(replace(self._calls.pop(call_id), result=result))
            case events.ProviderToolUpdated(call) if call.result:
                self._printer.show_call(call)
            case events.CitationAdded():
                self._sources[source_line(event)] = None
            case events.CompactionFinished():
                self.say("Older messages were summarised.", "muted")
            case events.Notice(text):
                self.say(text, "warning")
            case events.TurnCompleted() | events.RunCompleted():
                self._end(event)

    def show_approval(self, approval: Approval) -> None:
        self.say(revealed(f"{approval.title}?"), "warning")
        if approval.preview.strip():
            self._printer.show_code(revealed(approval.preview.strip("\n")), _PREVIEW_LANGUAGES[approval.form])

    def show_typed_ahead(self, text: str) -> None:
        self._printer.show_typed_ahead(one_line(text[-200:]))

    def _end(self, ending: events.TurnCompleted | events.RunCompleted) -> None:
        if self._sources:
            self.say("\n".join(self._sources), "muted")
            self._sources.clear()
        if ending.reason == "cancelled":
            self.say("■ stopped", "muted")
        elif problem := what_went_wrong(ending):
            self.say(f"✗ {problem}", "error")
