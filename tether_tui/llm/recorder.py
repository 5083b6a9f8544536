"""Wraps a client, and writes each of its replies, with their timing, into a replay script."""

import asyncio
import time
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from pathlib import Path

import msgspec
from msgspec.structs import replace

from tether_tui.config.files import write_private
from tether_tui.core import jsontext
from tether_tui.core.errors import UsageError
from tether_tui.core.messages import Message, ToolCall, ToolResult, Usage
from tether_tui.core.request import Request
from tether_tui.core.updates import (
    CallReady,
    Cited,
    Counted,
    Finish,
    ProviderCall,
    Stopwatch,
    Text,
    Thinking,
    Update,
)
from tether_tui.llm.client import Client
lazy from tether_tui.llm.script import (
    CitationStep,
    ErrorStep,
    ScriptedReply,
    ScriptStep,
    TextStep,
    ThinkingStep,
    ToolCallStep,
    load_script,
)


class Recorder:
    """It sees only updates, so no header reaches the file. Signed reasoning is left out too."""

    def __init__(self, path: Path, redact: Callable[[str], str]) -> None:
        self._path = path
        self._redact = redact
        self._replies: list[ScriptedReply] = []
        self._prompt_ids: set[str] = set()  # the ids of the prompts that are already recorded
        self._kept_column: int | None = None  # the column that the user has kept since the last request
        if not path.exists():
            self._write([])  # so that a bad path is refused before anything is asked
        elif path.is_file() and path.stat().st_size:
            try:
                load_script(str(path.absolute()))
            except UsageError:
                raise UsageError(
                    f"{path} is not a recording, so it was left alone.", "Name a new file."
                ) from None

    def __call__(self, client: Client) -> Client:
        async def recording(request: Request) -> AsyncGenerator[Update]:
            attempt, self._kept_column = _RecordedReply(self._kept_column), None
            try:
                async with aclosing(client(request)) as updates:
                    async for update in updates:
                        attempt.see(update)
                        yield update
            finally:
                self._add_reply(attempt, request)

        return recording

    def add_result(self, call_id: str, result: ToolResult, column: int | None = None) -> None:
        """With its result in the script, playing a call back runs nothing."""
        latest = (
            index for index in reversed(range(len(self._replies))) if self._replies[index].column == column
        )
        if (index := next(latest, None)) is not None:
            steps = (
                replace(step, result=result)
                if isinstance(step, ToolCallStep) and step.id == call_id
                else step
                for step in self._replies[index].steps
            )
            self._replies[index] = replace(self._replies[index], steps=tuple(steps))

    def note_kept(self, column: int) -> None:
        self._kept_column = column

    async def save(self) -> None:
        await asyncio.to_thread(self._write, list(self._replies))

    def _add_reply(self, attempt: _RecordedReply, request: Request) -> None:
        error = attempt.finish.error
        if error and error.refused and len(attempt.steps) == 1:
            # The request is sent again at once without the refused feature, so only that one is recorded.
            self._kept_column = attempt.kept if self._kept_column is None else self._kept_column
            return
        reply = ScriptedReply(
            steps=_redacted(attempt.steps, self._redact),
            prompt=self._new_prompt(request.messages[-1]),
            finish=attempt.finish.reason,
            usage=attempt.usage,
            timing=attempt.stopwatch.read(),
            column=request.column,
            compared=request.compared,
            kept=attempt.kept,
        )
        self._replies.append(reply)

    def _new_prompt(self, last: Message) -> str | None:
        is_typed = last.role == "user" and bool(last.id)  # a request for a summary has no id
        if not is_typed or last.id in self._prompt_ids:
            return None
        self._prompt_ids.add(last.id)
        return last.text

    def _write(self, replies: list[ScriptedReply]) -> None:
        write_private(self._path, self._redact(msgspec.json.format(jsontext.dump(replies), indent=1)) + "\n")


def _redacted(steps: list[ScriptStep], redact: Callable[[str], str]) -> tuple[ScriptStep, ...]:
    """A key that a model repeats is spread over several steps, so those are joined to redact it."""
    for kind in (TextStep, ThinkingStep):
        of_kind = [step for step in steps if isinstance(step, kind)]
        text = "".join(step.text for step in of_kind)
        if redact(text) != text:
            joined = kind(redact(text), delay=sum(step.delay for step in of_kind))
            first = steps.index(of_kind[0])
            steps = [step for step in steps if not isinstance(step, kind)]
            steps.insert(first, joined)
    return tuple(steps)


class _RecordedReply:
    """One reply, while it is being recorded."""

    def __init__(self, kept: int | None) -> None:
        self.kept = kept
        self.steps: list[ScriptStep] = []
        self.usage: Usage | None = None
        self.finish = Finish("cancelled")  # unless the real one arrives
        self.stopwatch = Stopwatch()
        self._last_step_time = time.monotonic()

    def see(self, update: Update) -> None:
        self.stopwatch.see(update)
        match update:
            case Text(text):
                self._add(TextStep(text))
            case Thinking(text):
                self._add(ThinkingStep(text))
            case CallReady(call) | ProviderCall(call) if call.result or not call.by_provider:
                self._add(_call_step(call))
            case Cited(citation):
                self._add(CitationStep(citation.url, citation.title))
            case Counted(usage):
                self.usage = usage
            case Finish(error=error):
                self.finish = update
                if error:
                    self._add(ErrorStep(error.message, error.hint, error.retryable))

    def _add(self, step: ScriptStep) -> None:
        delay = round(time.monotonic() - self._last_step_time, 3)
        self._last_step_time += delay
        self.steps.append(replace(step, delay=max(delay, 0)))


def _call_step(call: ToolCall) -> ToolCallStep:
    arguments = jsontext.parse(call.arguments)
    return ToolCallStep(call.name, arguments, call.id, result=call.result, by_provider=call.by_provider)
