"""The line chat's loop: read a line, act on it, and follow the reply."""

import asyncio
import sys
from collections.abc import Coroutine
from contextlib import ExitStack
from typing import Any

from tether_tui.cli import terminal
from tether_tui.cli.invocation import Invocation
from tether_tui.cli.linechat import questions
from tether_tui.cli.linechat.commands import described_commands
from tether_tui.cli.linechat.drafts import Drafts
from tether_tui.cli.linechat.interpreter import Interpreter
from tether_tui.cli.linechat.opening import gather_choices, greet
from tether_tui.cli.linechat.readers import LineReader, PipeReader
from tether_tui.cli.linechat.session import LineSession
from tether_tui.cli.linechat.views import InlineView, PlainView, say_attached
from tether_tui.cli.signals import on_signals
from tether_tui.cli.writer import Writer
from tether_tui.core import events, protocol, slash
from tether_tui.core.conversation import Prompt
from tether_tui.core.errors import TetherError, UsageError
from tether_tui.core.questions import Question
lazy from tether_tui.cli.linechat.completer import ChatCompleter
lazy from tether_tui.cli.linechat.editor import Editor


class LineChat:
    def __init__(
        self, runtime: protocol.Runtime, invocation: Invocation, writer: Writer, *, is_plain: bool
    ) -> None:
        self._runtime = runtime
        self._writer = writer
        self._view = PlainView(writer) if is_plain else InlineView(writer, invocation.scrollback_theme)
        self._session = LineSession(runtime, invocation, self._view)
        self._reader: LineReader = (
            self._editor(is_plain=is_plain) if sys.stdin.isatty() else PipeReader(writer)
        )
        self._drafts = Drafts(self._session, self._reader)
        self._interpreter = Interpreter(self._session, can_confirm=self._reader.is_interactive)
        self._answered: set[str] = set()
        self._waiting: asyncio.Task[Any] | None = None  # for a line, or for a slow command
        self._is_stopping = False
        self.exit_status = 0  # as for --send. Someone at a terminal has seen each error, so there it stays 0.

    @property
    def saved_draft(self) -> Prompt:
        return self._drafts.saved

    async def run(self, opened: protocol.OpenedConversation, first: Prompt) -> str | None:
        """Returns the conversation's id if there is anything in it."""
        self._chat = asyncio.create_task(self._converse(opened, first))
        with ExitStack() as stack:
            stack.enter_context(on_signals(self._interrupt, "SIGINT"))
            stack.enter_context(on_signals(self._leave, "SIGTERM", "SIGHUP"))
            if self._reader.is_interactive:
                stack.enter_context(terminal.without_echo(0, by_key=True, on_resume=self._resume))
            await asyncio.wait([self._chat])
            self._view.hurry()
            await self._view.settle()
            await self._session.close()
            if unsaved := await self._drafts.save_before_leaving():
                self._writer.write(f"This could not be saved:\n\n{unsaved}\n")
        if not self._chat.cancelled():
            self._chat.result()
        return self._session.state.id if self._session.state.messages else None

    def _resume(self) -> None:
        self._view.resume()
        self._reader.resume()

    async def _converse(self, opened: protocol.OpenedConversation, first: Prompt) -> None:
        session, reader = self._session, self._reader
        line = first.text
        await session.open(opened.id)
        await greet(session, first)
        session.draft = opened.unsent
        if reader.is_interactive:
            reader.remember(reversed(await self._runtime.call(protocol.RecallPrompts())))
            session.in_background(gather_choices(session))
        while True:
            with reader.listening(self._stop, self._view.show_typed_ahead):
                await self._act_on(line)
            self._writer.raise_if_broken()
            self._drafts.take_up()
            await self._view.settle()
            self._is_stopping = False
            if session.is_leaving or (read := await self._interruptibly(reader.read_message())) is None:
                break
            line = read.strip()
        if not reader.is_interactive and not self._is_stopping:  # nobody has asked to quit in a hurry
            await self._interruptibly(self._writer.drain())

    async def _act_on(self, line: str) -> None:
        """A line that fails, or is stopped before it leaves, comes back to be put right."""
        drafts = self._drafts
        try:
            with drafts.sending(line):
                await self._follow(expects_turn=False)  # whatever another window has done meanwhile
                turn = await self._interruptibly(self._interpreter.interpret(line)) if line else None
                if self._is_stopping:
                    turn = None
                    drafts.put_back(line)
                elif turn:
                    await self._runtime.call(turn)
                if isinstance(turn, protocol.Send):
                    self._session.attachments = ()
                    say_attached(self._view, turn.attachments)
            await self._follow(expects_turn=turn is not None)
        except TetherError as error:
            if self._session.is_leaving:
                raise
            self._view.say(f"Error: {error}", "error")
            self._note_failure(2 if isinstance(error, UsageError) else 1)
        await self._view.settle()
        if self._reader.is_interactive and not self._is_stopping:
            await self._interruptibly(self._writer.drain())  # the prompt's modes would undo a Ctrl+S

    async def _follow(self, *, expects_turn: bool) -> None:
        session = self._session
        while True:
            if not session.has_news and (question := self._open_question()):
                await self._answer(question)
            elif expects_turn or session.state.is_busy or session.has_news:
                event = await session.show_next()
                expects_turn &= not isinstance(event, events.TurnStarted)
                if isinstance(event, events.TurnCompleted) and event.reason != "stop":
                    self._note_failure(1)
                self._writer.raise_if_broken()
            else:
                return

    def _note_failure(self, status: int) -> None:
        if not self._reader.is_interactive:
            self.exit_status = max(self.exit_status, status)

    def _open_question(self) -> Question | None:
        state = self._session.state
        waiting: list[Question] = [] if self._is_stopping else [*state.approvals, *state.questions]
        return next((one for one in waiting if one.id not in self._answered), None)

    async def _answer(self, question: Question) -> None:
        self._answered.add(question.id)
        if answer := await self._interruptibly(questions.ask(question, self._session, self._reader)):
            try:
                await self._runtime.call(answer)
            except TetherError as error:
                self._view.say(f"Error: {error}", "error")
                if isinstance(answer, protocol.AnswerForm):  # if it is still open, it is asked again
                    self._answered.remove(question.id)
        else:
            self._stop()

    async def _interruptibly[T](self, work: Coroutine[None, None, T]) -> T | None:
        """None if Ctrl+C or Esc came first."""
        self._waiting = waiting = asyncio.create_task(work)
        try:
            await asyncio.wait([waiting])
        finally:
            self._waiting = None
            waiting.cancel()
            await asyncio.wait([waiting])
        return None if waiting.cancelled() else waiting.result()

    def _stop(self) -> None:
        self._is_stopping = True
        self._reader.hold_back()
        self._view.hurry()
        if self._waiting:
            self._waiting.cancel()
        self._session.in_background(self._cancel_turn())

    async def _cancel_turn(self) -> None:
        try:
            for queued in await self._runtime.call(protocol.Cancel(self._session.state.id)):
                self._drafts.take_back(queued)
        except TetherError as error:
            if self._session.state.is_busy:
                self._view.say(f"{error.failure.message} The reply was not stopped. Ctrl+C quits.", "error")

    def _interrupt(self) -> None:
        """A second Ctrl+C quits, in case the first could not reach a remote runtime."""
        if self._is_stopping:
            self._leave()
        else:
            self._stop()

    def _leave(self) -> None:
        self._writer.hurry()
        self._chat.cancel()

    def _editor(self, *, is_plain: bool) -> LineReader:
        def choices_for(name: str) -> dict[str, str]:
            return self._session.choices.get(slash.ALIASES.get(name, name), {})

        completer = ChatCompleter(lambda: described_commands(self._session), choices_for)
        return Editor(self._writer, completer, lambda: self._drafts.save_soon(), is_plain=is_plain)
