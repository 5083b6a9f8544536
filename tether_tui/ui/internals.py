"""Every use of a private part of Textual. tests/ui/test_internals.py fails if one of them changes."""

import codecs
import os
import select
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, TextIO, cast

from rich.text import Text
from textual import constants, messages
from textual._xterm_parser import XTermParser
from textual.app import App
from textual.driver import Driver
from textual.geometry import Region
from textual.message import Message
from textual.widget import Widget

from tether_tui.ui.keyboard import Keyboard, escape_seconds


def sequence_parser() -> Callable[[str], Iterable[Message]]:
    """Textual's parser, for one whole sequence at a time. One that it does not know is dropped, not typed."""
    parser = XTermParser()
    vars(constants)["ESCAPE_DELAY"] = 1e-9

    def parse(sequence: str) -> Iterable[Message]:
        parsed = list(parser.feed(sequence))
        list(parser.tick())
        return parsed

    return parse


def mark_dirty(widget: Widget, regions: Iterable[Region]) -> None:
    """As `refresh`, less three trips through message queues."""
    widget._set_dirty(*regions)
    widget.screen._dirty_widgets.add(widget)


def paint_now(app: App[Any]) -> None:
    """Sends what is dirty to the terminal without waiting for Textual's timer."""
    screen = app.screen
    awaits_layout = screen._layout_required or any(
        widget._layout_required for widget in screen._dirty_widgets
    )
    if screen._dirty_widgets and not awaits_layout and not app._batch_count:
        screen._compositor.update_widgets(screen._dirty_widgets)
        screen._dirty_widgets.clear()
        app._display(screen, screen._compositor.render_update())
    elif screen._dirty_widgets:
        screen.check_idle()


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
