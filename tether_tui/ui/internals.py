"""Every use of a private part of Textual. tests/ui/test_internals.py fails if one of them changes."""

import codecs
import os
import select
import signal
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import Any, TextIO, cast

from rich.text import Text
from textual import constants, messages
from textual._xterm_parser import XTermParser
from textual.app import App
from textual.driver import Driver
from textual.message import Message
from textual.widget import Widget

from tether_tui.ui.keyboard import Keyboard, escape_seconds


def sequence_parser() -> Callable[[str], Iterable[Message]]:
    """Textual's parser, for one whole sequence at a time. One that it does not know is dropped, not typed."""
    parser = XTermParser()
    vars(constants)["ESCAPE_DELAY"] = 1e-9

    def parse(sequence: str) -> Iterable[Message]:
        nonlocal parser
        try:
            parsed = list(parser.feed(sequence))
            list(parser.tick())
        except (ValueError, OverflowError):  # a number that is no key, after which it parses no more
            parser, parsed = XTermParser(), []
        return parsed

    return parse


def can_paint_directly(app: App[Any], widgets: Iterable[Widget]) -> bool:
    """No widget overlaps another, so once each has its place, its rows can go straight to the terminal."""
    is_placed = not app.screen._layout_required and not any(widget._layout_required for widget in widgets)
    return is_placed and not app.is_headless and not app._batch_count


def paint(app: App[Any], sequence: str) -> None:
    """Skips the compositor, three message queues and a timer: a third of the work of a frame."""
    x, y = app.cursor_position
    app._begin_update()
    write_to_terminal(app, f"{sequence}\x1b[{y + 1};{x + 1}H")
    app._end_update()


def write_to_terminal(app: App[Any], sequence: str) -> None:
    if app._driver and not app.is_headless and not app._batch_count:
        app._driver.write(sequence)


class DiscreetApp(App[str | None]):
    def _fatal_error(self) -> None:
        """Textual's own report prints local variables, which can hold keys and conversations."""
        import traceback

        self._exit_renderables.append(
            Text(f"{traceback.format_exc()}This is a bug in Tether. Your conversation is saved.")
        )
        self._close_messages_no_wait()


class _Forgiving:
    """Writing to a terminal that has gone must not end the writer thread, or its queue fills and blocks."""

    def __init__(self, file: TextIO) -> None:
        self._file = file

    def write(self, text: str) -> None:
        with suppress(OSError):
            self._file.write(text)

    def flush(self) -> None:
        with suppress(OSError):
            self._file.flush()


def driver_class() -> type[Driver] | None:
    if sys.platform == "win32":
        return None
    from textual.drivers.linux_driver import LinuxDriver

    class TetherDriver(LinuxDriver):
        def __init__(self, *args: Any, **kwargs: Any) -> None:
            super().__init__(*args, **kwargs)
            self._file = cast(Any, _Forgiving(cast(TextIO, self._file)))

        def start_application_mode(self) -> None:
            super().start_application_mode()  # type: ignore[no-untyped-call]
            if self._writer_thread:
                self.write("\x1b[22;2t")  # remember the title
            # One signal's handler can interrupt another's, and then the older size is reported last.
            if callable(report_size := signal.getsignal(signal.SIGWINCH)):
                report_in_turn = partial(report_size, signal.SIGWINCH, None)
                signal.signal(signal.SIGWINCH, lambda *_: self._loop.call_soon_threadsafe(report_in_turn))

        def stop_application_mode(self) -> None:
            self.write("\x1b]2;\x07\x1b[23;2t")
            super().stop_application_mode()

        def run_input_thread(self) -> None:
            """Textual's own loop looks for a lone Esc only every 100 ms, and is slow on a paste."""
            keyboard = Keyboard(sequence_parser(), escape_seconds(os.environ))
            decode = codecs.getincrementaldecoder("utf-8")("replace").decode
            while not self.exit_event.is_set():
                patience, found = keyboard.patience, []
                if select.select([self.fileno], [], [], 0.1 if patience is None else patience)[0]:
                    data = b""
                    with suppress(OSError):
                        data = os.read(self.fileno, 1 << 16)
                    if not data:
                        self.process_message(messages.ExitApp())
                        return
                    found = keyboard.feed(decode(data))
                elif patience is not None:
                    found = keyboard.give_up()
                for event in found:
                    self.process_message(event)

    return TetherDriver
