"""Runs a reply's tool calls. Whatever happens, each gets exactly one result."""

import asyncio
import time
from collections.abc import Iterator, Mapping
from itertools import groupby

from msgspec.structs import replace

from tether_tui.agent.turn import Turn
from tether_tui.core import events, jsontext, limits
from tether_tui.core.cancellation import StoppedError
from tether_tui.core.errors import root_cause
from tether_tui.core.messages import CallOutcome, ToolCall, ToolResult
from tether_tui.core.text import duration, encodable
from tether_tui.sessions.entries import ToolResultEntry
from tether_tui.tools.secrets import Secrets
from tether_tui.tools.tool import Output, Plan, StaleError, Tool, ToolError

_PROGRESS_SECONDS = 0.1


async def run_calls(turn: Turn, tools: Mapping[str, Tool]) -> None:
    calls = [_Call(turn, call, tools.get(call.name)) for call in turn.path[-1].calls if not call.by_provider]
    try:
        for batch in _batches(calls):
            await asyncio.gather(*(call.run() for call in batch))
            await turn.journal.commit()  # so that a crash never repeats or forgets a finished call
    finally:
        for call in calls:
            call.settle(ToolResult("Not run: the turn ended first.", "cancelled"))


def skip_calls(turn: Turn, why: str) -> None:
    for call in turn.path[-1].calls:
        if not call.by_provider:
            _Call(turn, call, None).settle(call.result or ToolResult(f"Not run: {why}.", "cancelled"))


def _batches(calls: list["_Call"]) -> Iterator[list["_Call"]]:
    """Neighbouring read-only calls run together, and the others one at a time."""
    for is_read_only, neighbours in groupby(calls, lambda call: call.is_read_only):
        if is_read_only:
            yield list(neighbours)
        else:
            yield from ([call] for call in neighbours)


class _Call:
    def __init__(self, turn: Turn, call: ToolCall, tool: Tool | None) -> None:
        self.is_read_only = tool is not None and tool.is_read_only
        self._turn = turn
        self._call = call
        self._tool = tool
        self._secrets = turn.services.toolbox.secrets
        self._started: float | None = None
        self._output = ""
        self._report: asyncio.TimerHandle | None = None
        self._is_settled = False

    async def run(self) -> None:
        try:
            with self._turn.cancellation.scope("tool"):
                result = self._call.result or await self._attempt()  # a recording brings its own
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

    def settle(self, result: ToolResult) -> None:
        if self._is_settled:
            return
        self._is_settled = True
        if self._report:
            self._report.cancel()
        turn, call = self._turn, self._call
        result = _fit_to_keep(result, self._secrets)
        message = turn.path[-1]
        turn.path[-1] = message.with_results({call.id: result})
        turn.journal.add(ToolResultEntry(message.id, call.id, result))
        turn.sink.put(
            events.ToolCallResult(
                call.id, result.content, result.outcome, result.seconds, result.summary, result.changes
            )
        )
        if result.data:
            turn.sink.put(events.StructuredUpdated(jsontext.parse(result.data)))
        if turn.services.on_result:
            turn.services.on_result(call.id, result)

    @property
    def _seconds(self) -> float:
        return round(time.monotonic() - self._started, 4) if self._started else 0

    def _cut_short(self, why: str, outcome: CallOutcome) -> ToolResult:
        return ToolResult(f"{self._output}\n{why}".lstrip(), outcome, self._seconds)

    async def _attempt(self) -> ToolResult:
        if self._tool is None:
            raise ToolError(f"There is no tool called {self._call.name}.")
        if self._call.fault:
            raise ToolError(f"Invalid arguments: {self._call.fault}")
        step: Plan | Output = await self._tool.prepare(self._call.arguments)
        while isinstance(step, Plan):
            if denial_reason := await self._turn.approvals.denial_reason(self._call, step):
                return ToolResult(denial_reason, "denied")
            try:
                step = await self._perform(step)
            except StaleError:
                notice = events.Notice("The file changed after it was shown, so nothing was done to it.")
                self._turn.sink.put(notice)
                self._started = None
                step = await self._tool.prepare(self._call.arguments)
        if step.data:
            jsontext.parse(step.data)  # refuses nesting past the limit
        outcome: CallOutcome = "error" if step.is_error else "ok"
        return ToolResult(
            step.text, outcome, self._seconds, step.data, step.summary, step.changes, step.citations
        )

    async def _perform(self, plan: Plan) -> Output | Plan:
        self._started = time.monotonic()
        self._turn.sink.put(events.ToolCallRunning(self._call.id))
        async with asyncio.timeout(self._turn.services.settings.timeouts.tool):
            return await plan.run(self._note_progress)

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


def _fit_to_keep(result: ToolResult, secrets: Secrets) -> ToolResult:
    """Redacted and within the limits, for the model and the log alike."""
    return replace(
        result,
        content=encodable(secrets.fit_for_model(result.content)),
        data=result.data and secrets.redact_json(result.data),
        changes=tuple(replace(one, diff=_start_of(one.diff, secrets)) for one in result.changes),
    )


def _start_of(diff: str, secrets: Secrets) -> str:
    """Whole lines only. `/diff` has the rest."""
    start = secrets.redact_start(diff, limits.TOOL_OUTPUT_CHARACTERS)
    return start if len(diff) <= limits.TOOL_OUTPUT_CHARACTERS else start.rpartition("\n")[0]
