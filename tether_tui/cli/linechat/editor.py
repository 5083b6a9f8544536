"""Reads from a terminal, with prompt_toolkit's editing, history and completion."""

import asyncio
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any, TextIO, cast

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import Completer
from prompt_toolkit.data_structures import Size
from prompt_toolkit.input import create_input
from prompt_toolkit.input.typeahead import get_typeahead, store_typeahead
from prompt_toolkit.key_binding import KeyPress
from prompt_toolkit.keys import Keys
from prompt_toolkit.layout.processors import Processor, Transformation, TransformationInput
from prompt_toolkit.output import ColorDepth, DummyOutput, Output
from prompt_toolkit.output.vt100 import Vt100_Output
from prompt_toolkit.shortcuts import CompleteStyle
from prompt_toolkit.styles import Style

from tether_tui.cli import terminal
from tether_tui.cli.linechat.echo import BackspaceEcho
from tether_tui.cli.linechat.keys import answer_keys, bind_keys
from tether_tui.cli.linechat.typed_ahead import TypedAhead
from tether_tui.cli.writer import Writer
from tether_tui.core.conversation import Prompt
from tether_tui.sources.mentions import marked, unmarked

_ESCAPE_SECONDS = 0.03  # an Esc that nothing follows so soon is the key itself
# In the terminal's own colours, like the rest of the chat.
_MENU_STYLE = {
    "completion-menu": "bg:default fg:default",
    "completion-menu.completion.current": "bg:default fg:ansicyan reverse",
    "completion-menu.meta.completion": "bg:default fg:default",
    "completion-menu.meta.completion.current": "bg:default fg:ansicyan",
    "scrollbar.background": "bg:default",
    "scrollbar.button": "bg:ansibrightblack",
}


class Editor:
    """A `LineReader`. Everything it draws goes through the writer, so a frozen terminal holds nothing up."""

    is_interactive = True

    def __init__(
        self, writer: Writer, completer: Completer, on_change: Callable[[], None], *, is_plain: bool
    ) -> None:
        self.draft = ""
        self._writer = writer
        self._on_change = on_change
        self._input = create_input()
        self._typed_ahead = TypedAhead()
        self._is_listening = False
        self._label: Any = "You: " if is_plain else [("ansicyan bold", "› ")]
        self._gap = "" if is_plain else "\n"
        can_redraw = writer.is_terminal and not terminal.is_dumb()
        self._echo = None if can_redraw else BackspaceEcho(writer)
        self._output = _output_through(writer) if can_redraw else DummyOutput()
        shared: dict[str, Any] = {
            "input": self._input,
            "output": self._output,
            "color_depth": ColorDepth.MONOCHROME if is_plain or os.environ.get("NO_COLOR") else None,
            "enable_suspend": True,
        }
        self._answers: PromptSession[str] = PromptSession(**shared, key_bindings=answer_keys())
        self._messages: PromptSession[str] = PromptSession(
            **shared,
            multiline=True,
            prompt_continuation=lambda _width, _line, wraps: "" if wraps else "... " if is_plain else "  ",
            completer=completer,
            complete_while_typing=False,
            complete_style=CompleteStyle.READLINE_LIKE if is_plain else CompleteStyle.COLUMN,
            style=Style.from_dict(_MENU_STYLE),
            input_processors=[_Unmarking()],
        )
        bind_keys(self._messages)
        self._messages.app.ttimeoutlen = self._answers.app.ttimeoutlen = _ESCAPE_SECONDS
        self._messages.default_buffer.on_text_changed += self._keep_draft

    async def read_message(self) -> str | None:
        self._writer.write(self._gap)
        store_typeahead(self._input, self._typed_ahead.take())
        if (text := await self._prompt(self._messages, self._label, self.draft)) is not None:
            self.draft = ""
        return text

    async def read_answer(self, label: str) -> str | None:
        self._typed_ahead.add(get_typeahead(self._input))
        while keys := self._input.read_keys():
            self._typed_ahead.add(keys)
        self._typed_ahead.note_pause()
        self.hold_back()  # it may have been meant for the question
        try:
            return await self._prompt(self._answers, label, "")
        finally:
            self.resume()

    def remember(self, prompts: Iterable[Prompt]) -> None:
        for prompt in prompts:
            self._messages.history.store_string(marked(prompt.text, prompt.mentions))

    @contextmanager
    def listening(self, on_stop: Callable[[], None], on_typed: Callable[[str], None]) -> Iterator[None]:
        """While a prompt is on show inside this block, the prompt gets the keys."""
        loop = asyncio.get_running_loop()
        timer: asyncio.TimerHandle | None = None

        def take(keys: list[KeyPress]) -> None:
            if [press.key for press in keys] == [Keys.Escape]:
                on_stop()
            elif keys:
                self._typed_ahead.add(keys)
                on_typed(unmarked(self._typed_ahead.text))

        def pause() -> None:
            take(self._input.flush_keys())
            self._typed_ahead.note_pause()

        def read() -> None:
            nonlocal timer
            take(self._input.read_keys())
            if timer:
                timer.cancel()
            timer = loop.call_later(_ESCAPE_SECONDS, pause)

        self._is_listening = True
        self.resume()
        try:
            with self._input.attach(read):
                yield
        finally:
            self._is_listening = False
            self._output.disable_bracketed_paste()
            self._output.flush()
            if timer:
                timer.cancel()
            self._typed_ahead.note_pause()
            on_typed("")

    def resume(self) -> None:
        """A prompt, like a shell, has the terminal mark pastes only for as long as it is on show."""
        if self._is_listening:
            self._output.enable_bracketed_paste()
            self._output.flush()

    def unsent(self) -> str:
        return self.draft + self._typed_ahead.text

    def hold_back(self) -> None:
        self._typed_ahead.drop_last_enter()

    async def _prompt(self, session: PromptSession[str], label: Any, default: str) -> str | None:
        try:
            with self._echo.following(session, label) if self._echo else nullcontext():
                # prompt_toolkit's own handlers would take signals and errors from the rest of the program.
                return await session.prompt_async(
                    label, default=default, handle_sigint=False, set_exception_handler=False
                )
        except EOFError, KeyboardInterrupt:
            return None

    def _keep_draft(self, _: object) -> None:
        self.draft = self._messages.default_buffer.text
        self._on_change()


class _Unmarking(Processor):
    def apply_transformation(self, transformation_input: TransformationInput) -> Transformation:
        return Transformation([(one[0], unmarked(one[1])) for one in transformation_input.fragments])


class _WriterAsFile:
    def __init__(self, writer: Writer) -> None:
        self.write = writer.write_raw
        self.encoding = "utf-8"

    def flush(self) -> None:
        pass


def _output_through(writer: Writer) -> Output:
    def size() -> Size:
        columns, rows = terminal.size_of(writer.fileno)
        return Size(rows, columns)

    # Asking where the cursor is would print a warning on every terminal that is slow to answer.
    file = cast(TextIO, _WriterAsFile(writer))
    return Vt100_Output(file, size, os.environ.get("TERM"), enable_bell=False, enable_cpr=False)
