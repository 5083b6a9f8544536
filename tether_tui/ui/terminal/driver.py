"""Textual's driver for a POSIX terminal: its modes, its size, and being stopped and continued."""

import os
import signal
import termios
import tty
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from textual import constants, events
from textual.app import App
from textual.driver import Driver
from textual.geometry import Size
from textual.message import Message

from tether_tui.config.themes import Rgb
from tether_tui.ui.terminal import cursor, reports
from tether_tui.ui.terminal.output import TerminalOutput
from tether_tui.ui.terminal.reader import KeyReader

_STDIN, _STDOUT = 0, 1
_DRAIN_SECONDS = 0.1
_CANCEL_SEQUENCE = "\x18"

# Each mode as the sequences that enter and leave it. They are left in the opposite order.
_SCREEN_MODES = [
    ("\x1b[22;2t", "\x1b]2;\x07\x1b[23;2t"),  # remember the title
    ("\x1b[?1049h", "\x1b[?1049l"),  # the alternate screen
    ("\x1b[r", f"\x1b[r{cursor.RESET}"),  # no scroll region, and no pen left behind
    ("\x1b[?25l", "\x1b[?25h"),  # hide the cursor
    ("\x1b[?7l", "\x1b[?7h"),  # do not wrap lines
    ("\x1b[?1004h", "\x1b[?1004l"),  # report focus
    ("\x1b[?2004h", "\x1b[?2004l"),  # mark pastes
]
_MOUSE_MODE = ("\x1b[?1000h\x1b[?1003h\x1b[?1006h", "\x1b[?1000l\x1b[?1003l\x1b[?1006l")
_KITTY_MODE = ("\x1b[>5u", "\x1b[<u")  # tell keys apart (1), and name their place on a US layout (4)


class TerminalDriver(Driver):
    """Textual's own blocks on a frozen terminal, and reads keys twice over after `kill -STOP` and `-CONT`."""

    def __init__(
        self,
        app: App[Any],
        *,
        mouse: bool,
        on_caught_up: Callable[[], None],
        on_disturbed: Callable[[], None],
    ) -> None:
        """`on_disturbed` is called when what the terminal shows can no longer be known."""
        super().__init__(app, mouse=mouse, size=_terminal_size())
        self.background: Rgb | None = None
        self.version = ""
        self._on_disturbed = on_disturbed
        self._output = TerminalOutput(_STDOUT, on_caught_up)
        self._reader: KeyReader | None = None
        self._is_active = self._resumes_on_continue = False
        self._line_settings: list[Any] | None = None
        modes = [*_SCREEN_MODES]
        if mouse:
            modes.append(_MOUSE_MODE)
        if not constants.DISABLE_KITTY_KEY:
            modes.append(_KITTY_MODE)
        self._entering = "".join(enter for enter, _ in modes)
        self._leaving = "".join(leave for _, leave in reversed(modes))
        self._signal_handlers = {
            signal.SIGWINCH: self._on_resize,
            signal.SIGTSTP: self._on_stop,
            signal.SIGCONT: self._on_continue,
        }
        for number, handler in self._signal_handlers.items():
            self._loop.add_signal_handler(number, handler)

    @property
    def can_suspend(self) -> bool:
        return True

    @property
    def is_ready_for_frame(self) -> bool:
        return self._is_active and not self._output.is_behind

    def write(self, data: str) -> None:
        """Nothing is written while another program has the terminal."""
        if self._is_active:
            self._output.write(data)

    def send_message(self, message: Message) -> None:
        # Answers are noted at once, since an app that is still starting handles no messages.
        if isinstance(message, reports.BackgroundReported):
            self.background = message.colour
        elif isinstance(message, reports.VersionReported):
            self.version = message.version
        self._loop.call_soon_threadsafe(self._app.post_message, message)

    def start_application_mode(self) -> None:
        if self._is_active:
            return
        _wait_for_the_foreground()  # until then, the settings are those of the shell's line editor
        with suppress(termios.error):
            self._line_settings = termios.tcgetattr(_STDIN)
        self._is_active = True
        self._enter_modes()
        self._reader = KeyReader(_STDIN, self.process_message)
        self.write(reports.queries(os.environ))

    def disable_input(self) -> None:
        if self._reader:
            self._reader.stop()
            self._reader = None

    def stop_application_mode(self) -> None:
        if not self._is_active:
            return
        self._is_active = False
        self._output.write(self._leaving)
        if not self._output.drain(_DRAIN_SECONDS):
            # Dropping the unsent frames makes room, so the terminal is put right whenever it does thaw.
            with suppress(termios.error):
                termios.tcflush(_STDOUT, termios.TCOFLUSH)
            self._output.write(f"{_CANCEL_SEQUENCE}\x1b[?2026l{self._leaving}")
            self._output.drain(_DRAIN_SECONDS / 2)
        self.disable_input()
        with suppress(termios.error):
            termios.tcflush(_STDIN, termios.TCIFLUSH)  # or the shell would be typed the last mouse reports
            if self._line_settings:
                termios.tcsetattr(_STDIN, termios.TCSANOW, self._line_settings)

    def suspend_application_mode(self) -> None:
        self.stop_application_mode()

    def close(self) -> None:
        self.stop_application_mode()
        for number in self._signal_handlers:
            self._loop.remove_signal_handler(number)

    def _enter_modes(self) -> None:
        if self._line_settings:
            with suppress(termios.error):
                termios.tcsetattr(_STDIN, termios.TCSANOW, _key_by_key(self._line_settings))
        self.write(self._entering)
        self._on_resize()

    def _on_resize(self) -> None:
        size = _terminal_size()
        self.send_message(events.Resize(size, size))
        self._on_disturbed()

    def _on_stop(self) -> None:
        self._resumes_on_continue |= self._is_active
        self.stop_application_mode()
        os.kill(os.getpid(), signal.SIGSTOP)

    def _on_continue(self) -> None:
        if self._is_active:
            # SIGSTOP gave no warning, and the shell may since have reset the modes and written over us.
            # They are left first, because titles and keyboard modes are kept on stacks.
            _wait_for_the_foreground()
            self.write(self._leaving)
            self._enter_modes()
        elif self._resumes_on_continue:
            self._resumes_on_continue = False
            self.start_application_mode()
        else:
            return
        self.send_message(self.SignalResume())


def _wait_for_the_foreground() -> None:
    """The kernel stops a background job that tries to control the terminal, here with a harmless request."""
    with suppress(termios.error):
        termios.tcflow(_STDOUT, termios.TCOON)


def _terminal_size() -> Size:
    try:
        columns, rows = os.get_terminal_size(_STDOUT)
    except OSError:
        columns = rows = 0
    return Size(columns or 80, rows or 24)


def _key_by_key(line_settings: list[Any]) -> list[Any]:
    """No echo, line editing, signals or flow control. Output is left as it is."""
    settings = [*line_settings]
    settings[tty.LFLAG] &= ~(termios.ECHO | termios.ICANON | termios.IEXTEN | termios.ISIG)
    settings[tty.IFLAG] &= ~(termios.IXON | termios.IXOFF | termios.ICRNL | termios.INLCR | termios.IGNCR)
    settings[tty.CC] = [*settings[tty.CC]]
    settings[tty.CC][termios.VMIN], settings[tty.CC][termios.VTIME] = 1, 0
    return settings
