"""Runs a reply's tool calls. Whatever happens, each gets exactly one result."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping
from functools import partial
from itertools import groupby

from tether_tui.agent.turn import Turn
from tether_tui.agent.undoable import undoable
from tether_tui.core import events, jsontext
from tether_tui.core.cancellation import StoppedError
from tether_tui.core.conversation import Outcome
from tether_tui.core.errors import root_cause
from tether_tui.core.messages import CallOutcome, ToolCall, ToolResult
from tether_tui.core.questions import Approval, Verdict
from tether_tui.core.text import duration, encodable
from tether_tui.sessions.entries import ToolResultEntry
from tether_tui.tools.results import fit_to_keep
from tether_tui.tools.tool import Output, Plan, Progress, StaleError, Tool, ToolError

_PROGRESS_SECONDS = 0.1


class _NotRunError(Exception):
    def __init__(self, why: str, outcome: CallOutcome) -> None:
        self.result = ToolResult(why, outcome)


async def run_calls(turn: Turn, tools: Mapping[str, Tool]) -> None:
    objection = asyncio.Event()  # the user has denied one of these calls, and said why
    calls = [_Call(turn, call, objection) for call in turn.path[-1].calls if not call.by_provider]
    try:
        for batch in _batches(calls, tools):
            await asyncio.gather(*(call.run(partial(call.use, tools.get(call.name))) for call in batch))
            await turn.journal.commit()  # so that a crash never repeats or forgets a finished call
    finally:
        for call in calls:
            call.settle(ToolResult("Not run: the turn ended first.", "cancelled"))


async def run_own_call(turn: Turn, work: Callable[[Progress], Awaitable[Output]]) -> Outcome:
    """Runs the call that the user's own message carries. It needs no approval, and has no time limit."""
    call = _Call(turn, turn.path[-1].calls[0])
    await call.run(partial(call.perform, work))
    turn.cancellation.check()
    return Outcome("stop")


def skip_calls(turn: Turn, why: str) -> None:
    for call in turn.path[-1].calls:
        if not call.by_provider:
            _Call(turn, call).settle(call.result or ToolResult(f"Not run: {why}.", "cancelled"))


def _batches(calls: list[_Call], tools: Mapping[str, Tool]) -> Iterator[list[_Call]]:
    """Neighbouring read-only calls run together, and the others one at a time."""
    for is_read_only, neighbours in groupby(
        calls, lambda one: one.name in tools and tools[one.name].is_read_only
    ):
        if is_read_only:
            yield list(neighbours)
        else:
            yield from ([call] for call in neighbours)


class _Call:
    def __init__(self, turn: Turn, call: ToolCall, objection: asyncio.Event | None = None) -> None:
        self.name = call.name
        self._objection = objection or asyncio.Event()
        self._turn = turn
        self._call = call
        self._secrets = turn.services.toolbox.secrets
        self._started: float | None = None
        self._output = ""
        self._report: asyncio.TimerHandle | None = None
        self._is_settled = False

    async def run(self, attempt: Callable[[], Awaitable[Output]]) -> None:
        try:
            with self._turn.cancellation.scope("tool"):
                # A recording brings its own results.
                result = self._call.result or self._result_of(await attempt())
        except _NotRunError as error:
            result = error.result
        except StoppedError:
            why = "Stopped by the user while running." if self._started else "Not run: stopped by the user."
            result = self._cut_short(why, "cancelled")
        except TimeoutError:
            limit = duration(self._turn.services.settings.timeouts.tool)
            result = self._cut_short(f"Stopped at the time limit of {limit}.", "error")
        except Exception as error:
            cause = root_cause(error)
            result = ToolResult(str(cause) or type(cause).__name__, "error", self._seconds)
        self.settle(result)

    async def use(self, tool: Tool | None) -> Output:
        """Plans the call, has the plan approved, and carries it out."""
        self._yield_to_the_user()
        if tool is None:
            raise ToolError(f"There is no tool called {self.name}.")
        if self._call.fault:
            raise ToolError(f"Invalid arguments: {self._call.fault}")
        step: Plan | Output = await tool.prepare(self._call.arguments)
        while isinstance(step, Plan):
            denial_reason = await self._turn.approvals.denial_reason(self._call, step, self._ask)
            if denial_reason and not self._turn.inbox:  # a new message also closes the question
                raise _NotRunError(denial_reason, "denied")
            self._yield_to_the_user()
            try:
                limit = self._turn.services.settings.timeouts.tool
                async with asyncio.timeout(limit), undoable(self._turn, step.edit):
                    step = await self.perform(step.run)
            except StaleError:
                notice = events.Notice("The file changed after it was shown, so nothing was done to it.")
                self._turn.sink.put(notice)
                self._started = None
                step = await tool.prepare(self._call.arguments)
        return step

    async def perform[Done: Output | Plan](self, work: Callable[[Progress], Awaitable[Done]]) -> Done:
        self._started = time.monotonic()
        self._turn.sink.put(events.ToolCallRunning(self._call.id))
        return await work(self._note_progress)

    def settle(self, result: ToolResult) -> None:
        if self._is_settled:
            return
        self._is_settled = True
        if self._report:
            self._report.cancel()
        turn, call, message = self._turn, self._call, self._turn.path[-1]
        result = fit_to_keep(result, self._secrets)
        turn.path[-1] = message.with_results({call.id: result})
        turn.journal.add(ToolResultEntry(message.id, call.id, result))
        turn.sink.put(
            events.ToolCallResult(
                call.id, result.content, result.outcome, result.seconds, result.summary, result.changes
            )
        )
        if result.data:
            turn.sink.put(events.StructuredUpdated(jsontext.parse(result.data)))
        if turn.services.recorder:
            turn.services.recorder.add_result(call.id, result, turn.column)

    @property
    def _seconds(self) -> float:
        return round(time.monotonic() - self._started, 4) if self._started else 0

    def _result_of(self, output: Output) -> ToolResult:
        if output.data:
            jsontext.parse(output.data)  # refuses nesting past the limit
        outcome: CallOutcome = "error" if output.is_error else "ok"
        return ToolResult(
            output.text,
            outcome,
            self._seconds,
            output.data,
            output.summary,
            output.changes,
            output.citations,
            output.attachments,
        )

    def _cut_short(self, why: str, outcome: CallOutcome) -> ToolResult:
        return ToolResult(f"{self._output.rstrip()}\n{why}".lstrip(), outcome, self._seconds)

    def _yield_to_the_user(self) -> None:
        if self._turn.inbox:
            raise _NotRunError(
                "Not run: the user sent a new message first. Read it, then decide.", "cancelled"
            )
        if self._objection.is_set():
            raise _NotRunError("Not run: the user denied another of these calls, and said why.", "denied")

    async def _ask(self, question: Approval) -> Verdict:
        self._yield_to_the_user()  # they may have spoken while this call waited behind another question
        verdict = await self._turn.ask(question)
        if verdict.decision == "deny" and verdict.reason:
            self._objection.set()
        return verdict

    def _note_progress(self, output: str) -> None:
        self._output = output
        if self._report is None and not self._is_settled:
            self._report = asyncio.get_running_loop().call_later(_PROGRESS_SECONDS, self._report_progress)

    def _report_progress(self) -> None:
        self._report = None
        if self._turn.sink.is_backed_up:
            self._note_progress(self._output)
        else:
            self._turn.sink.put(
                events.ToolCallProgress(self._call.id, encodable(self._secrets.redact(self._output)))
            )
