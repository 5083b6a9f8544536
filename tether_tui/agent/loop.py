"""The agent loop: ask, run the tools, ask again, until the model finishes or the steps run out."""

import asyncio
from collections.abc import Awaitable, Callable

from tether_tui.agent.calls import run_calls, skip_calls
from tether_tui.agent.compaction import compact, is_nearly_full
from tether_tui.agent.reply import Reply
from tether_tui.agent.requests import make_request
from tether_tui.agent.retry import with_retries
from tether_tui.agent.turn import Turn
from tether_tui.core.cancellation import StoppedError
from tether_tui.core.conversation import Outcome
from tether_tui.core.errors import Failure, failure_of
from tether_tui.core.events import Notice
from tether_tui.core.request import ModelInfo, Request, ToolSpec
from tether_tui.core.text import counted

Work = Callable[[Turn], Awaitable[Outcome]]

_SHORT_CONVERSATION = 8  # messages; too few for the context limit to be worth a request of its own


async def outcome_of(work: Work, turn: Turn) -> Outcome:
    try:
        return await work(turn)
    except StoppedError:
        return Outcome("cancelled")
    except Exception as error:
        return Outcome("error", failure_of(error))


async def answer(turn: Turn) -> Outcome:
    steps = turn.services.settings.max_steps
    for step in range(1, steps + 1):
        with turn.cancellation.scope("agent"):
            await turn.sink.room()
            offered = await turn.services.toolbox.offered()
            is_short = len(turn.path) < _SHORT_CONVERSATION
            model = await turn.services.catalog.describe(turn.model, only_if_needed=is_short)
        tools = {name: tool for name, tool in offered.items() if name not in turn.options.tools_off}
        reply = await _ask(turn, model, tuple(tool.spec for tool in tools.values()))
        if reply.finish.reason != "tool_calls" and not reply.finish.paused:
            if reply.message:
                skip_calls(turn, "the reply did not finish")
            return Outcome(reply.finish.reason, reply.error)
        if step == steps:
            skip_calls(turn, "the turn reached its step limit")
        else:
            await run_calls(turn, tools)
            results = (call.result for call in turn.path[-1].calls if not call.by_provider)
            if any(result and result.outcome == "cancelled" for result in results):
                return Outcome("cancelled")  # in a replay, this is the only trace of the stop
    message = f"The turn reached its limit of {counted(steps, 'model request')}."
    return Outcome("step_limit", Failure("limit", message, "Continue it, or raise --max-steps."))


async def summarise(turn: Turn) -> Outcome:
    with turn.cancellation.scope("agent"):
        model = await turn.services.catalog.describe(turn.model)
    if not await compact(turn, model):
        turn.sink.put(Notice("There is nothing to summarise yet."))
    return Outcome("stop")


async def _ask(turn: Turn, model: ModelInfo, tools: tuple[ToolSpec, ...]) -> Reply:
    async def request() -> Request:
        return await asyncio.to_thread(make_request, turn, model, tools)

    async def attempt() -> Reply:
        return await Reply(turn, await request()).receive()

    if model.context and await asyncio.to_thread(is_nearly_full, await request()):
        await compact(turn, model)
    reply = await with_retries(turn, attempt)
    if reply.error and reply.error.kind == "context" and not reply.has_output and await compact(turn, model):
        return await with_retries(turn, attempt)
    return reply
