"""`--plain`: a chat made of lines, for screen readers and dumb terminals."""

import asyncio
import sys
from collections.abc import AsyncIterator
from contextlib import aclosing, suppress
from pathlib import Path
from typing import Any

from tether_tui.cli import lines, output
from tether_tui.cli.invocation import on_signals
from tether_tui.cli.send import source_line, with_a_model
from tether_tui.core import events
from tether_tui.core import protocol as commands
from tether_tui.core.conversation import Prompt
from tether_tui.core.errors import TetherError
from tether_tui.core.request import Options
from tether_tui.core.text import duration, one_line, revealed
from tether_tui.sources.attachments import mentioned_files
from tether_tui.state.store import Store

_HELP = (
    "Commands: /retry, /continue, /compact, /model NAME, /quit. "
    "End a line with \\ to go on writing. Ctrl+C stops a reply."
)
_TURNS = {"/retry": commands.Regenerate, "/continue": commands.Continue, "/compact": commands.Compact}
_DECISIONS: dict[str, commands.Decision] = {"y": "once", "yes": "once", "always": "conversation"}


class PlainChat:
    def __init__(self, runtime: commands.Runtime, conversation: str, folder: Path) -> None:
        self._runtime = runtime
        self._id = conversation
        self._folder = folder
        self._store = Store()
        self._reading: asyncio.Future[str] | None = None
        self._interrupted = asyncio.Event()
        self._stop: asyncio.Task[object] | None = None
        self._is_mid_line = False
        self._is_leaving = False

    async def run(self, first: Prompt) -> str | None:
        """Returns the conversation's id if there is anything in it."""
        async with aclosing(self._runtime.subscribe(self._id)) as envelopes:
            self._store.apply(await anext(envelopes))
            model = await with_a_model(self._runtime, self._id, self._store.state.options)
            self._say(f"Tether, with {model}. {_HELP}")
            for message in self._store.state.messages[-10:]:
                self._say(f"{'You' if message.role == 'user' else message.role.capitalize()}: {message.text}")
            text, files = first.text, first.attachments
            with on_signals(self._interrupt, "SIGINT"), on_signals(self._leave, "SIGTERM", "SIGHUP"):
                while (line := text or await self._read_message()) not in (None, "/quit"):
                    text = ""
                    try:
                        if line and await self._obey(Prompt(line, files)):
                            files = ()
                            await self._follow(envelopes)
                    except TetherError as error:
                        self._say(f"Error: {error}")
        return self._id if self._store.state.messages else None

    async def _obey(self, prompt: Prompt) -> bool:
        """Returns whether a turn has started."""
        word, _, argument = prompt.text.partition(" ")
        if word == "/model" and (model := argument.strip()):
            options = self._store.state.options.overlaid(Options(model=model))
            await self._runtime.call(commands.Configure(self._id, options))
            self._say(f"Now with {model}.")
            return False
        if prompt.text in _TURNS:
            await self._runtime.call(_TURNS[prompt.text](self._id))
        elif word.startswith("/") and _is_a_command_of_the_app(word[1:]):
            self._say(_HELP)
            return False
        else:
            files = prompt.attachments + mentioned_files(prompt.text, self._folder)
            await self._runtime.call(commands.Send(self._id, prompt.text, files))
        return True

    async def _follow(self, envelopes: AsyncIterator[events.Envelope]) -> None:
        speaker = ""
        async for envelope in envelopes:
            self._store.apply(envelope)
            match event := envelope.data:
                case events.TextDelta(message, content):
                    if speaker != message:
                        speaker = message
                        self._say("Assistant: ", end="")
                    output.write(content)
                    self._is_mid_line = not content.endswith("\n")
                case events.ApprovalRequested():
                    await self._ask(event)
                case events.TurnCompleted():
                    self._say(_last_word(event))
                    return
                case _ if remark := _remark(event):
                    self._say(remark)

    async def _ask(self, question: events.ApprovalRequested) -> None:
        self._say(revealed(f"{question.title}?\n{question.preview}".strip()))
        always = f", always to allow {question.covers} in this conversation" if question.covers else ""
        label = f"Type yes to allow it{always}, or anything else to deny it: "
        answer = await self._read_line(label, is_fresh=True) or ""  # what was typed ahead is no answer
        decision = _DECISIONS.get(answer.strip().lower(), "deny")
        reason = "" if answer in ("n", "no") else answer
        with suppress(TetherError):  # it was stopped meanwhile
            await self._runtime.call(commands.Approve(self._id, question.id, decision, reason))

    async def _read_message(self) -> str | None:
        earlier: list[str] = []
        while (line := await self._read_line("... " if earlier else "You: ")) and line.endswith("\\"):
            earlier.append(line[:-1])
        return None if line is None else "\n".join([*earlier, line]).strip()

    async def _read_line(self, label: str, *, is_fresh: bool = False) -> str | None:
        """None at the end of input, or on Ctrl+C."""
        if self._is_leaving:
            return None
        self._interrupted.clear()
        self._reading = self._reading or asyncio.create_task(lines.read_line(is_fresh=is_fresh))
        await asyncio.sleep(0)  # the terminal is made ready first, or a quick answer would be thrown away
        self._say(label, end="")
        interruption: asyncio.Future[Any] = asyncio.ensure_future(self._interrupted.wait())
        await asyncio.wait([self._reading, interruption], return_when=asyncio.FIRST_COMPLETED)
        interruption.cancel()
        line = ""
        if self._reading.done():
            line, self._reading = self._reading.result(), None
        elif lines.is_editable():  # a read from a pipe cannot be taken back, so it serves the next line
            self._reading.cancel()
            await asyncio.wait([self._reading])
            self._reading = None
        self._is_mid_line = not (line and sys.stdin.isatty())
        if not line:
            self._say("", end="")
        return line.rstrip("\r\n") if line else None

    def _interrupt(self) -> None:
        self._interrupted.set()
        self._stop = asyncio.create_task(self._runtime.call(commands.Cancel(self._id)))

    def _leave(self) -> None:
        self._is_leaving = True
        self._interrupt()

    def _say(self, text: str, end: str = "\n") -> None:
        output.write(("\n" if self._is_mid_line else "") + text + end)
        self._is_mid_line = bool(text) and not end


def _is_a_command_of_the_app(name: str) -> bool:
    from tether_tui.ui.actions import ACTIONS

    return name in ACTIONS and bool(ACTIONS[name].usage)


def _last_word(ending: events.TurnCompleted) -> str:
    if ending.error:
        return f"Error: {ending.error}"
    return "" if ending.reason == "stop" else f"The reply ended early: {ending.reason}."


def _remark(event: events.Event) -> str:
    match event:
        case events.ThinkingFinished(_, seconds):
            return f"Thought for {duration(seconds)}."
        case events.ToolCallFinished(_, name):
            return f"Calling {one_line(name)}."
        case events.ToolCallResult(_, content, outcome):
            return f"Result, {outcome}: {one_line(content)}"
        case events.CitationAdded():
            return source_line(event)
        case events.RequestRetrying(_, delay, error):
            return f"{error.message} Trying again in {duration(delay)}."
        case events.CompactionFinished():
            return "Older messages were summarised."
        case events.Notice(text):
            return text
    return ""
