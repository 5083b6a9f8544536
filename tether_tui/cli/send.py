"""`--send`: one turn, to standard output."""

import asyncio
import signal
import sys
from collections.abc import AsyncIterator
from contextlib import ExitStack, aclosing
from enum import Enum, auto

from tether_tui.cli import output, printers, terminal
from tether_tui.cli.invocation import Invocation, piped_input
from tether_tui.cli.signals import on_signals
from tether_tui.cli.turns import OneAfterAnother, ensure_model, source_line, what_went_wrong
from tether_tui.cli.writer import Writer
from tether_tui.core import events
from tether_tui.core.conversation import Prompt
from tether_tui.core.errors import TetherError, UsageError
from tether_tui.core.protocol import Cancel, Compare, New, Open, Runtime, Send
from tether_tui.core.text import one_line
lazy from tether_tui.cli.scrollback.printer import ScrollbackPrinter


class OutputStyle(Enum):
    RENDERED = auto()  # on a terminal; a pipe gets the exact text
    RAW = auto()
    CODE = auto()
    JSON = auto()


def send(invocation: Invocation, words: str, form: OutputStyle) -> int:
    """Returns the exit status."""
    piped = piped_input()

    async def run(runtime: Runtime) -> int:
        prompt = await _prompt(invocation, words, piped)
        opening = invocation.opening if isinstance(invocation.opening, Open) else New()
        conversation = (await runtime.call(opening)).id
        if invocation.compared:
            await runtime.call(Compare(conversation, invocation.compared))
        async with aclosing(runtime.subscribe(conversation)) as envelopes:
            reset = (await anext(envelopes)).data
            assert isinstance(reset, events.ConversationReset)
            await ensure_model(runtime, reset)
            report = _AnswerPrinter(invocation, form, has_schema=bool(reset.options.schema))
            return await _one_turn(
                runtime, Send(conversation, prompt.text, prompt.attachments), envelopes, report
            )

    return invocation.run(run)


async def _prompt(invocation: Invocation, words: str, piped: bytes) -> Prompt:
    """Piped text joins the words, but is never searched for `@names`."""
    prompt = Prompt(invocation.prompt_for(words))
    if piped or invocation.sources or "@" in prompt.text:
        with terminal.passing_line() as show_progress:
            attacher = invocation.attacher(show_progress)
            named = await attacher.gather(prompt.text, invocation.sources, is_trusted=False)
            from_pipe = (await attacher.gather("", piped=piped)).prompt
        for reason in named.unresolved:
            output.complain(f"tether: {reason}")
        text = invocation.prompt_for("\n\n".join(filter(str.strip, [words, from_pipe.text])))
        prompt = Prompt(text, named.prompt.attachments + from_pipe.attachments)
    if not prompt.text.strip() and not prompt.attachments:
        raise UsageError("There is nothing to send.")
    return prompt


async def _one_turn(
    runtime: Runtime, message: Send, envelopes: AsyncIterator[events.Envelope], report: _AnswerPrinter
) -> int:
    stops: list[asyncio.Task[object]] = []  # the event loop keeps only weak references to tasks

    def stop() -> None:
        stops.append(asyncio.create_task(runtime.call(Cancel(message.conversation))))
        report.hurry()

    with on_signals(stop, "SIGINT", "SIGTERM", "SIGHUP"), report.holding_the_terminal():
        await runtime.call(message)
        async for envelope in envelopes:
            await report.add(envelope)
            if isinstance(ending := envelope.data, events.TurnCompleted):
                break
        else:
            raise AssertionError("a turn always completes")
    if stops or ending.reason == "cancelled":
        return 128 + signal.SIGINT
    if ending.error and ending.error.kind == "usage" and not report.is_comparison:
        return 2
    return int(ending.reason != "stop" or report.has_failed)


class _AnswerPrinter:
    """Gives the answers to standard output, and all that is said about them to standard error."""

    def __init__(self, invocation: Invocation, form: OutputStyle, *, has_schema: bool) -> None:
        self.has_failed = False
        self.is_comparison = False
        self._out, self._errors = Writer(sys.stdout), Writer(sys.stderr)
        self._is_json = form is OutputStyle.JSON
        self._order = OneAfterAnother()
        self._label = ""  # of the compared run that is being printed
        self._sources: dict[str, None] = {}  # in order, without repeats
        self._printers: list[printers.Printer] = []
        self._scrollback: ScrollbackPrinter | None = None
        is_drawn = (
            form in (OutputStyle.RENDERED, OutputStyle.CODE)
            and self._out.is_terminal
            and not terminal.is_dumb()
        )
        draws_answer = is_drawn and form is OutputStyle.RENDERED and not has_schema
        if is_drawn:
            if invocation.theme:
                invocation.scrollback_theme()  # a wrong name is refused before anything is sent
            theme = invocation.scrollback_theme
            self._scrollback = ScrollbackPrinter(self._out, theme, shows_answer=draws_answer)
            self._printers.append(self._scrollback)
        if not draws_answer:
            self._printers.append(_text_printer(form, self._out, has_schema=has_schema))

    def holding_the_terminal(self) -> ExitStack:
        stack = ExitStack()
        if self._scrollback:
            stack.enter_context(
                terminal.without_echo(self._out.fileno, by_key=False, on_resume=self._scrollback.resume)
            )
        return stack

    def hurry(self) -> None:
        for one in filter(None, [self._scrollback, self._out, self._errors]):
            one.hurry()

    async def add(self, arrived: events.Envelope) -> None:
        """A pipe that is full holds up the reply. A terminal never does."""
        for envelope in [arrived] if self._is_json else self._order.release(arrived):
            for printer in self._printers:
                printer.show(envelope)
            match event := envelope.data:
                case events.RunStarted(label):
                    await self._start_run(label)
                case events.Notice(text) if not self._is_json:
                    self._remark(f"tether: {self._label}{text}")
                case events.CitationAdded() if not self._is_json:
                    self._sources[source_line(event)] = None
                case events.RunCompleted() | events.TurnCompleted():
                    await self._end(event)
        if not self._out.is_terminal:
            await self._out.drain()

    async def _start_run(self, label: str) -> None:
        gap = "\n" * self.is_comparison
        self.is_comparison = True
        if self._is_json:
            return
        self._label = f"{one_line(label)}: "
        if self._scrollback:
            self._scrollback.show_note(one_line(label), "heading")
        else:
            self._out.write(f"{gap}## {one_line(label)}\n\n")

    async def _end(self, ending: events.RunCompleted | events.TurnCompleted) -> None:
        is_last = isinstance(ending, events.TurnCompleted)
        # Each compared run has said for itself what went wrong.
        is_told = is_last and self.is_comparison and self.has_failed
        problem = "" if is_told else what_went_wrong(ending)
        try:
            for printer in self._printers:
                await printer.settle()
        except TetherError as error:
            problem = f"{problem}\n{error}".lstrip()
        self.has_failed |= bool(problem)
        await self._out.drain()
        lines = [*self._sources, *([f"tether: {self._label}{problem}"] if problem else [])]
        self._errors.write("".join(f"{line}\n" for line in lines))
        self._sources, self._label = {}, ""
        await self._errors.drain()

    def _remark(self, text: str) -> None:
        if self._scrollback and self._errors.is_terminal:
            self._scrollback.show_note(text)  # written behind its back, it would be drawn over
        else:
            self._errors.write(f"{text}\n")


def _text_printer(form: OutputStyle, writer: Writer, *, has_schema: bool) -> printers.Printer:
    if form is OutputStyle.JSON:
        return printers.EnvelopePrinter(writer)
    if form is OutputStyle.CODE:
        return printers.CodePrinter(writer)
    return printers.ValuePrinter(writer) if has_schema else printers.TextPrinter(writer)
