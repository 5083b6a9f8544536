"""One model request: pulls its updates one at a time, and assembles the message."""

import asyncio
from typing import assert_never

from msgspec.structs import replace

from tether_tui.agent import structured
from tether_tui.agent.turn import Turn
from tether_tui.core import events, jsontext, updates
from tether_tui.core.cancellation import StoppedError
from tether_tui.core.errors import Failure, TetherError, failure_of
from tether_tui.core.messages import Citation, Message, ToolCall, ToolResult, Usage, new_id
from tether_tui.core.request import Request
from tether_tui.llm.guard import guarded
from tether_tui.sessions.entries import AssistantMessage, AssistantStart

_NEVER_COMPLETE = ToolResult("The reply ended before this call was complete.", "cancelled")


class Reply:
    def __init__(self, turn: Turn, request: Request) -> None:
        self.request = request
        self.finish = updates.Finish("cancelled")  # unless the real one arrives
        self.message: Message | None = None  # stays None if the request is not accepted
        self._turn = turn
        self._id = ""
        self._text: list[str] = []
        self._thinking: list[str] = []
        self._is_thinking = False
        self._calls: dict[str, ToolCall] = {}
        self._citations: list[Citation] = []
        self._usage: Usage | None = None
        self._stopwatch = updates.Stopwatch()
        self._structured = structured.GrowingValue() if turn.options.schema else None

    @property
    def error(self) -> Failure | None:
        return self.finish.error

    @property
    def has_output(self) -> bool:
        return bool(self._text or self._thinking or self._calls)

    async def receive(self) -> "Reply":
        """However the request ends, what arrived is announced and saved."""
        turn, sink = self._turn, self._turn.sink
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
        if self._id:
            await self._complete()
        return self

    def _take(self, update: updates.Update) -> None:
        turn, put = self._turn, self._turn.sink.put
        turn.trace.update_count += 1
        turn.trace.updates.append(update)
        self._stopwatch.see(update)
        if self._is_thinking and not isinstance(update, updates.Thinking | updates.Counted):
            self._is_thinking = False
            put(events.ThinkingFinished(self._id, round(self._stopwatch.thinking, 3)))
        match update:
            case updates.Text():
                self._text.append(text := update.text)
                turn.journal.add_text(self._id, "text", text)
                put(events.TextDelta(self._id, text))
                if self._structured and self._structured.has_grown(self._text):
                    put(events.StructuredUpdated(self._structured.value))
            case updates.Thinking():
                self._is_thinking = True
                self._thinking.append(text := update.text)
                turn.journal.add_text(self._id, "thinking", text)
                put(events.ThinkingDelta(self._id, text))
            case updates.CallFragment(call_id, text):
                put(events.ToolCallDelta(call_id, text))
            case updates.CallStarted(call_id, name):
                self._calls[call_id] = ToolCall(call_id, name, phase="receiving")
                put(events.ToolCallStarted(call_id, name))
            case updates.CallReady(call):
                self._calls[call.id] = call
                put(events.ToolCallFinished(call.id, call.name, jsontext.parse(call.arguments)))
            case updates.ProviderCall(call):
                self._calls[call.id] = call
                put(events.ProviderToolUpdated(call))
            case updates.Cited(citation):
                self._citations.append(citation)
                put(events.CitationAdded(citation.url, citation.title))
            case updates.Counted(usage):
                self._usage = usage
            case updates.Opened():
                self._id = new_id()
                turn.journal.add(AssistantStart(self._id, turn.id, turn.head, turn.model))
                put(events.MessageStarted(self._id, turn.head, turn.model, turn.branch))
                turn.branch = None
            case updates.Finish():
                self.finish = update
            case _:
                assert_never(update)

    async def _complete(self) -> None:
        turn, catalog = self._turn, self._turn.services.catalog
        text = "".join(self._text)
        calls = self._settled_calls()
        data = await self._checked(text)  # a mismatch changes how the reply finished
        self.message = message = Message(
            id=self._id,
            role="assistant",
            text=text,
            parent=turn.head,
            thinking="".join(self._thinking),
            calls=calls,
            citations=tuple(self._citations),
            data=data,
            model=turn.model,
            finish=self.finish.reason,
            usage=self._usage and catalog.priced(turn.model, self._usage),
            timing=self.finish.timing or self._stopwatch.read(),
            native=self.finish.native,
            wire=catalog.wire_name(turn.model),
        )
        turn.path.append(message)
        completed = events.MessageCompleted(
            message.id, text, message.thinking, self.finish.reason, message.usage, message.timing
        )
        turn.sink.put(completed)
        try:
            await turn.journal.commit(AssistantMessage.of(message))
        except TetherError as error:
            self.finish = updates.Finish("error", error.failure)
        turn.cancellation.mark("message saved")

    def _settled_calls(self) -> tuple[ToolCall, ...]:
        """A call whose arguments never finished is no call, though whoever saw it start is told."""
        settled = []
        for call in self._calls.values():
            is_whole = call.phase != "receiving"
            if not is_whole or (call.by_provider and call.result is None):
                self._turn.sink.put(events.ToolCallResult(call.id, _NEVER_COMPLETE.content, "cancelled"))
                call = replace(call, result=_NEVER_COMPLETE)
            if is_whole:
                settled.append(replace(call, phase="ready"))
        return tuple(settled)

    async def _checked(self, text: str) -> str | None:
        schema = self._turn.options.schema
        if not schema or self.finish.reason != "stop" or self.finish.paused:
            return None
        try:
            value = await asyncio.to_thread(structured.checked, text, schema)
        except TetherError as error:
            self.finish = updates.Finish("error", error.failure)
            return None
        self._turn.sink.put(events.StructuredUpdated(value))
        return jsontext.dump(value)
