"""The agent loop: ask, run the tools, ask again, until the model finishes or the steps run out."""

from collections.abc import Awaitable, Callable
from functools import partial

from msgspec.structs import replace

from tether_tui.agent.reply import Reply
from tether_tui.agent.requests import make_request
from tether_tui.agent.retry import with_retries
from tether_tui.agent.turn import Turn
from tether_tui.core.cancellation import StoppedError
from tether_tui.core.conversation import Outcome
from tether_tui.core.errors import Failure, failure_of
from tether_tui.core.events import MessageAdded, Notice
from tether_tui.core.request import ModelInfo, ToolSpec
from tether_tui.core.text import counted
from tether_tui.core.threads import stoppable
from tether_tui.sessions.entries import UserMessage
from tether_tui.tools.tool import Tool
lazy from tether_tui.agent.calls import run_calls, skip_calls
lazy from tether_tui.agent.compaction import compact, is_nearly_full

Work = Callable[[Turn], Awaitable[Outcome]]

_SHORT_CONVERSATION = 8  # messages; too few for the context limit to be worth a request of its own
_NO_ANSWER = "The model ended its reply without an answer."
_ONLY_THOUGHTS = "The model thought, then ended its reply without an answer."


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
            tools = await tools_for(turn)
            is_short = len(turn.path) < _SHORT_CONVERSATION
            model = await turn.services.catalog.describe(turn.model, only_if_needed=is_short)
        await _deliver_steering(turn)
        reply = await _ask(turn, model, tuple(tool.spec for tool in tools.values()))
        if reply.finish.reason != "tool_calls" and not reply.finish.paused:
            if reply.was_accepted:
                skip_calls(turn, "the reply did not finish")
            if reply.message.lacks_an_answer:
                turn.sink.put(Notice(_NO_ANSWER if not reply.message.thinking else _ONLY_THOUGHTS))
            return Outcome(reply.finish.reason, reply.error)
        if step == steps:
            skip_calls(turn, "the turn reached its step limit")
        else:
            await run_calls(turn, tools)
            if turn.cancellation.requested or _was_stopped_when_recorded(reply):
                return Outcome("cancelled")
    message = f"The turn reached its limit of {counted(steps, 'model request')}."
    return Outcome("step_limit", Failure("limit", message, "Continue it, or raise --max-steps."))


async def summarise(turn: Turn) -> Outcome:
    with turn.cancellation.scope("agent"):
        model = await turn.services.catalog.describe(turn.model)
    if not await compact(turn, model):
        turn.sink.put(Notice("There is nothing to summarise yet."))
    return Outcome("stop")


async def tools_for(turn: Turn) -> dict[str, Tool]:
    """Models that are being compared share one folder, so none of them may change it."""
    offered = await turn.services.toolbox.offered(turn.ask, only_reading=turn.column is not None)
    return turn.folder_guard.guarded({k: v for k, v in offered.items() if k not in turn.options.tools_off})


async def _deliver_steering(turn: Turn) -> None:
    turn.cancellation.check()
    if prompts := turn.inbox.take():
        for prompt in prompts:
            message = UserMessage(
                turn.next_id(), "user", prompt.text, turn.head, attachments=prompt.attachments
            )
            turn.path.append(message)
            turn.journal.add(message)
            turn.sink.put(MessageAdded(replace(message, branch=turn.branch).for_viewers()))
            turn.branch = None
        await turn.journal.commit()


def _was_stopped_when_recorded(reply: Reply) -> bool:
    """Only a replay's calls arrive with their results."""
    results = (call.result for call in reply.message.calls if not call.by_provider)
    return any(result and result.outcome == "cancelled" for result in results)


async def _ask(turn: Turn, model: ModelInfo, tools: tuple[ToolSpec, ...]) -> Reply:
    async def on_a_thread[T](work: Callable[[], T]) -> T:
        with turn.cancellation.scope("agent"):
            return await stoppable(lambda _: work())

    async def attempt() -> Reply:
        """Each makes its request afresh, since a refusal or a summary changes what is sent."""
        request = ready.pop() if ready else await on_a_thread(build)
        return await Reply(turn, request).receive()

    build = partial(make_request, turn, model, tools)
    ready = [await on_a_thread(build)]
    if model.context and await on_a_thread(partial(is_nearly_full, ready[0])) and await compact(turn, model):
        ready.clear()
    reply = await with_retries(turn, attempt)
    for keeps_results in (True, False):  # the newest results are summarised only if they alone are too long
        is_too_long = reply.error and reply.error.kind == "context" and not reply.has_output
        if is_too_long and await compact(turn, model, keeps_results=keeps_results):
            reply = await with_retries(turn, attempt)
    return reply
