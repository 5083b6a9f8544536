"""Runs a reply's tool calls. Whatever happens, each gets exactly one result."""

import asyncio
import time
from collections.abc import Mapping
from itertools import groupby

from msgspec.structs import replace

from tether_tui.agent.turn import Turn
from tether_tui.core import events, jsontext
from tether_tui.core.cancellation import StoppedError
from tether_tui.core.errors import root_cause
from tether_tui.core.messages import ToolCall, ToolResult
from tether_tui.core.text import duration
from tether_tui.sessions.entries import ToolResultEntry
from tether_tui.tools.tool import Action, StaleError, Tool, ToolError, capped

_PROGRESS_SECONDS = 0.1


async def run_calls(turn: Turn, tools: Mapping[str, Tool]) -> None:
    """Neighbouring read-only calls run together, and the others in order."""
    calls = [_Call(turn, call, tools.get(call.name)) for call in turn.path[-1].calls if not call.by_provider]
    try:
        for is_read_only, run in groupby(calls, lambda call: call.is_read_only):
            for batch in [list(run)] if is_read_only else [[call] for call in run]:
                await asyncio.gather(*(call.run() for call in batch))
                await turn.journal.commit()  # so that a crash never repeats or forgets a finished call
    finally:
        for call in calls:
            call.settle(ToolResult("Not run: the turn ended first.", "cancelled"))


def skip_calls(turn: Turn, why: str) -> None:
    for call in turn.path[-1].calls:
        if not call.by_provider:
            _Call(turn, call, None).settle(call.result or ToolResult(f"Not run: {why}.", "cancelled"))


class _Call:
    def __init__(self, turn: Turn, call: ToolCall, tool: Tool | None) -> None:
        self.is_read_only = tool is not None and tool.is_read_only
        self._turn = turn
        self._call = call
        self._tool = tool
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
            result = ToolResult(f"{self._output}\n{why}".lstrip(), "cancelled", self._seconds)
        except TimeoutError:
            limit = duration(self._turn.services.settings.timeouts.tool)
            result = ToolResult(
                f"{self._output}\nStopped at the time limit of {limit}.".lstrip(), "error", self._seconds
            )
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
        turn, call, redact = self._turn, self._call, self._turn.services.catalog.keyring.redact
        content = (
            capped(redact(result.content)).encode(errors="replace").decode()
        )  # file names can be any bytes
        result = replace(result, content=content, data=result.data and redact(result.data))
        message = turn.path[-1]
        calls = tuple(
            replace(other, result=result) if other.id == call.id else other for other in message.calls
        )
        turn.path[-1] = replace(message, calls=calls)
        turn.journal.add(ToolResultEntry(message.id, call.id, result))
        turn.sink.put(events.ToolCallResult(call.id, result.content, result.outcome, result.seconds))
        if result.data:
            turn.sink.put(events.StructuredUpdated(jsontext.parse(result.data)))
        if turn.services.on_result:
            turn.services.on_result(call.id, result)

    @property
    def _seconds(self) -> float:
        return round(time.monotonic() - self._started, 4) if self._started else 0

    async def _attempt(self) -> ToolResult:
        if self._tool is None:
            raise ToolError(f"There is no tool called {self._call.name}.")
        if self._call.fault:
            raise ToolError(f"Invalid arguments: {self._call.fault}")
        while True:
            action = await self._tool.prepare(self._call.arguments)
            if objection := await self._turn.approvals.objection(self._call, action):
                return ToolResult(objection, "denied")
            try:
                return await self._perform(action)
            except StaleError:
                self._turn.sink.put(
                    events.Notice("The file changed after it was shown, so nothing was done to it.")
                )

    async def _perform(self, action: Action) -> ToolResult:
        self._started = time.monotonic()
        self._turn.sink.put(events.ToolCallRunning(self._call.id))
        async with asyncio.timeout(self._turn.services.settings.timeouts.tool):
            output = await action.run(self._note_progress)
        if output.data:
            jsontext.parse(output.data)  # refuses nesting past the limit
        return ToolResult(output.text, "error" if output.is_error else "ok", self._seconds, output.data)

    def _note_progress(self, output: str) -> None:
        self._output = output
        if self._report is None and not self._is_settled:
            self._report = asyncio.get_running_loop().call_later(_PROGRESS_SECONDS, self._report_progress)

    def _report_progress(self) -> None:
        self._report = None
        if self._turn.sink.is_backed_up:
            self._note_progress(self._output)
        else:
            output = self._turn.services.catalog.keyring.redact(self._output)
            self._turn.sink.put(events.ToolCallProgress(self._call.id, output))
