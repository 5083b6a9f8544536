"""One model request: pulls its updates one at a time, turns them into events, and saves the message."""

from typing import assert_never

from msgspec.structs import replace

from tether_tui.agent import structured
from tether_tui.agent.misplaced import split_thinking, written_call_notice
from tether_tui.agent.retry import announce_adjustments
from tether_tui.agent.turn import Turn
from tether_tui.core import events, jsontext, updates
from tether_tui.core.assembly import MessageEvent, begun, grown, with_call
from tether_tui.core.cancellation import StoppedError
from tether_tui.core.errors import Failure, TetherError, failure_of
from tether_tui.core.messages import Citation, Message, Usage
from tether_tui.core.request import Request
from tether_tui.core.threads import stoppable
from tether_tui.llm.guard import guarded
from tether_tui.sessions.entries import AssistantMessage, AssistantStart

_NEVER_COMPLETE = "The reply ended before this call was complete."


class Reply:
    def __init__(self, turn: Turn, request: Request) -> None:
        self.request = request
        self.finish = updates.Finish("cancelled")  # unless the real one arrives
        self.message = Message("", "assistant", "")  # has no id unless the request is accepted
        self._turn = turn
        # The words join the message only at its end, since adding each delta would copy them all.
        self._text: list[str] = []
        self._thinking: list[str] = []
        self._is_thinking = False
        self._has_started_a_call = False
        self._usage: Usage | None = None
        self._stopwatch, turn.stopwatch = turn.stopwatch or updates.Stopwatch(), None
        self._structured = structured.GrowingValue() if turn.options.schema else None

    @property
    def error(self) -> Failure | None:
        return self.finish.error

    @property
    def was_accepted(self) -> bool:
        return bool(self.message.id)

    @property
    def has_output(self) -> bool:
        return bool(self._text or self._thinking or self._has_started_a_call)

    async def receive(self) -> Reply:
        """However the request ends, what arrived is announced and saved."""
        turn, sink = self._turn, self._turn.sink
        announce_adjustments(turn, self.request)
        sink.put(events.RequestStarted(turn.model))
        try:
            async with guarded(await turn.client(), self.request) as stream:
                async for update in stream:
                    self._take(update)
                    if sink.is_backed_up and not isinstance(update, updates.Finish):
                        await sink.room()
        except StoppedError:
            pass
        except Exception as error:
            self.finish = updates.Finish("error", failure_of(error))
        if self.was_accepted:
            await self._complete()
        return self

    def _take(self, update: updates.Update) -> None:
        turn, put, message_id = self._turn, self._turn.sink.put, self.message.id
        turn.trace.update_count += 1
        turn.trace.updates.append(update)
        self._stopwatch.see(update)
        if self._is_thinking and not isinstance(update, updates.Thinking | updates.Counted):
            self._is_thinking = False
            put(events.ThinkingFinished(message_id, round(self._stopwatch.thinking, 3)))
        match update:
            case updates.Text():
                self._text.append(text := update.text)
                turn.journal.add_text(message_id, "text", text)
                put(events.TextDelta(message_id, text))
                if self._structured and self._structured.has_grown(self._text):
                    put(events.StructuredUpdated(self._structured.value))
            case updates.Thinking():
                self._is_thinking = True
                self._thinking.append(text := update.text)
                turn.journal.add_text(message_id, "thinking", text)
                put(events.ThinkingDelta(message_id, text))
            case updates.CallFragment(call_id, text):
                put(events.ToolCallDelta(call_id, text))
            case updates.CallStarted(call_id, name):
                self._add(events.ToolCallStarted(call_id, name))
            case updates.CallReady(call):
                put(events.ToolCallFinished(call.id, call.name, jsontext.parse(call.arguments), call.fault))
                # The log keeps the arguments as they were written, and any result that a recording brings.
                self.message = with_call(self.message, call)
            case updates.ProviderCall(call):
                self._add(events.ProviderToolUpdated(call))
            case updates.Cited(citation):
                self._add(events.CitationAdded(citation.url, citation.title))
            case updates.Counted(usage):
                self._usage = usage
            case updates.Opened():
                self._open()
            case updates.Finish():
                self.finish = update
            case _:
                assert_never(update)

    def _add(self, event: MessageEvent) -> None:
        self.message = grown(self.message, event)
        self._turn.sink.put(event)

    def _open(self) -> None:
        turn = self._turn
        start = events.MessageStarted(turn.next_id(), turn.head, turn.model, turn.branch)
        self.message, turn.branch = begun(start), None
        turn.journal.add(AssistantStart(start.message_id, turn.id, start.parent, start.model))
        turn.sink.put(start)
        for citation in _found_by_tools(turn.path):
            self._add(events.CitationAdded(citation.url, citation.title))

    async def _complete(self) -> None:
        turn, catalog = self._turn, self._turn.services.catalog
        text, thinking = split_thinking("".join(self._text), "".join(self._thinking))
        self._has_started_a_call = bool(self.message.calls)
        for call in self.message.calls:
            if call.result is None and (call.phase == "receiving" or call.by_provider):
                self._add(events.ToolCallResult(call.id, _NEVER_COMPLETE, "cancelled"))
        data = await self._checked(text)  # a mismatch changes how the reply finished
        usage = self._usage and catalog.priced(turn.model, self._usage)
        timing = self.finish.timing or self._stopwatch.read()
        self._add(
            events.MessageCompleted(self.message.id, text, thinking, self.finish.reason, usage, timing, data)
        )
        if not self.message.calls and (notice := written_call_notice(text, self.request)):
            turn.sink.put(events.Notice(notice))
        wire = self.request.model.wire or catalog.wire_name(turn.model)
        # Its place among its siblings is worked out afresh whenever it is read.
        stored = replace(self.message, branch=None, native=self.finish.native, wire=wire)
        turn.path.append(stored)
        try:
            await turn.journal.commit(AssistantMessage.of(stored))
        except TetherError as error:
            self.finish = updates.Finish("error", error.failure)
        turn.cancellation.mark("message saved")

    async def _checked(self, text: str) -> str | None:
        schema = self._turn.options.schema
        if not schema or self.finish.reason != "stop" or self.finish.paused:
            return None
        try:
            with self._turn.cancellation.scope("agent"):
                value = await stoppable(lambda _: structured.checked(text, schema))
        except StoppedError:
            self.finish = updates.Finish("cancelled")
            return None
        except TetherError as error:
            self.finish = updates.Finish("error", error.failure)
            return None
        self._turn.sink.put(events.StructuredUpdated(value))
        return jsontext.dump(value)


def _found_by_tools(path: list[Message]) -> list[Citation]:
    """The sources in the results that the reply is about to answer."""
    replies = (one for one in reversed(path) if one.role == "assistant" and (one.calls or one.text))
    results = (call.result for call in last.calls) if (last := next(replies, None)) else ()
    return list(dict.fromkeys(citation for result in results if result for citation in result.citations))
