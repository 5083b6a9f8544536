"""The replay client: plays a script in place of a model, with no network."""

import asyncio
import time
from collections.abc import AsyncGenerator, Iterator, Sequence
from typing import assert_never

from msgspec.structs import replace

from tether_tui.core import jsontext
from tether_tui.core.errors import Failure
from tether_tui.core.messages import Citation, ToolCall, new_id
from tether_tui.core.request import TOUR, Request
from tether_tui.core.text import counted
from tether_tui.core.updates import (
    CallFragment,
    CallReady,
    CallStarted,
    Cited,
    Counted,
    Finish,
    Opened,
    ProviderCall,
    Text,
    Thinking,
    Update,
)
from tether_tui.llm.script import (
    CitationStep,
    CutOffStep,
    ErrorStep,
    ScriptedReply,
    ScriptStep,
    StallStep,
    TextStep,
    ThinkingStep,
    ToolCallStep,
)
from tether_tui.llm.wires.decoder import CUT_OFF

REPLAY = "replay"  # the provider's name
_FOREVER = 1e9  # seconds; how long a stall with no length lasts, at any speed


class ReplayClient:
    def __init__(self, replies: Sequence[ScriptedReply], speed: float = 1) -> None:
        self._unplayed = list(replies)
        self._speed = speed
        self._count = len(replies)

    @property
    def upcoming(self) -> ScriptedReply | None:
        return self._unplayed[0] if self._unplayed else None

    async def __call__(self, request: Request) -> AsyncGenerator[Update]:
        if (reply := self._next_reply(request.column)) is None:
            message = f"The replay script is used up: it had {counted(self._count, 'answer')}."
            hint = "To chat freely, choose a real model with /model."
            if request.model.id == TOUR:
                message = "The tour is only a script, so it cannot answer."
                hint = "Choose a real model with /model, or add an API key with /login."
            yield Finish("error", Failure("script", message, hint))
            return
        due = time.monotonic()
        for item in _timeline(reply):
            if isinstance(item, int | float):
                due += item if item == _FOREVER else item / self._speed
                await asyncio.sleep(due - time.monotonic())  # even when overdue, so that a stop gets in
                continue
            yield item
            if isinstance(item, Finish):
                return

    def _next_reply(self, column: int | None) -> ScriptedReply | None:
        """The columns of a comparison ask in any order, and each gets its own replies."""
        for index, reply in enumerate(self._unplayed):
            if None in (column, reply.column) or reply.column == column:
                return self._unplayed.pop(index)
        return None


def _timeline(reply: ScriptedReply) -> Iterator[Update | float]:
    """The reply's updates, with the seconds to wait between them."""
    yield reply.delay
    if not reply.steps or not isinstance(reply.steps[0], ErrorStep):
        yield Opened(REPLAY)
    if reply.usage:
        yield Counted(reply.usage)
    for step in reply.steps:
        yield step.delay
        yield from _step_timeline(step, reply)
    has_calls = any(isinstance(step, ToolCallStep) and not step.by_provider for step in reply.steps)
    yield Finish(reply.finish or ("tool_calls" if has_calls else "stop"), timing=reply.timing)


def _step_timeline(step: ScriptStep, reply: ScriptedReply) -> Iterator[Update | float]:
    match step:
        case TextStep() | ThinkingStep():
            kind = Text if isinstance(step, TextStep) else Thinking
            size = step.chunk or len(step.text) or 1
            for start in range(0, len(step.text), size):
                yield step.interval if start else 0
                yield kind(step.text[start : start + size])
        case ToolCallStep():
            yield from _call_timeline(step)
        case CitationStep():
            yield Cited(Citation(step.url, step.title))
        case StallStep():
            yield _FOREVER if step.seconds is None else step.seconds
        case ErrorStep():
            failure = Failure("provider", step.message, step.hint, step.retryable)
            yield Finish(reply.finish or "error", failure, timing=reply.timing)
        case CutOffStep():
            yield Finish("truncated", CUT_OFF, timing=reply.timing)
        case _:
            assert_never(step)


def _call_timeline(step: ToolCallStep) -> Iterator[Update | float]:
    call = ToolCall(step.id or new_id(), step.name, jsontext.dump(step.arguments), result=step.result)
    if step.by_provider:
        yield ProviderCall(replace(call, by_provider=True))
        return
    yield CallStarted(call.id, call.name)
    yield CallFragment(call.id, call.arguments)
    yield step.duration
    yield CallReady(call)
