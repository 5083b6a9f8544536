"""The terminal's modes, for the commands that do not take over its screen."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
lazy import termios

from tether_tui.cli.signals import on_signals
from tether_tui.core.errors import UsageError
from tether_tui.core.text import one_line

_REWRAPPING_TERMS = ("tmux", "xterm-kitty", "xterm-ghostty", "alacritty", "foot", "wezterm")
_SET_BY_REWRAPPING_TERMINALS = ("TMUX", "TERM_PROGRAM", "VTE_VERSION", "WT_SESSION")


def is_dumb() -> bool:
    return os.environ.get("TERM") == "dumb"


def rewraps_rows() -> bool:
    """Whether the terminal is known to wrap its rows again when it is narrowed. xterm cuts them instead.

    A wrong yes would erase rows of the answer, whereas a wrong no only leaves a few twice.
    """
    if os.environ.get("TERM", "").startswith(_REWRAPPING_TERMS):
        return True
    return "XTERM_VERSION" not in os.environ and any(map(os.environ.get, _SET_BY_REWRAPPING_TERMINALS))


def size_of(terminal: int) -> os.terminal_size:
    """A serial line reports no size, and a terminal that has gone reports an error."""
    try:
        columns, lines = os.get_terminal_size(terminal)
    except OSError:
        columns = lines = 0
    return os.terminal_size((columns or 80, lines or 24))


def is_in_foreground(terminal: int) -> bool:
    if sys.platform == "win32":
        return True
    try:
        return os.tcgetpgrp(terminal) == os.getpgrp()
    except OSError:  # it is not this process's controlling terminal, so no shell shares it
        return True


@contextmanager
def without_echo(terminal: int, *, by_key: bool, on_resume: Callable[[], object]) -> Iterator[None]:
    """Keeps typed keys, and the loss of output that Ctrl+C causes, from spoiling rows that will be redrawn.

    With `by_key`, keys can be read as they come. Otherwise they wait in the terminal for the shell.
    """
    if sys.platform == "win32":
        yield
        return
    before = termios.tcgetattr(terminal)
    quiet = termios.tcgetattr(terminal)
    quiet[3] = quiet[3] & ~termios.ECHO | termios.NOFLSH
    if by_key:
        quiet[3] &= ~termios.ICANON
        quiet[6][termios.VMIN], quiet[6][termios.VTIME] = 1, 0

    def apply(modes: list[object]) -> None:
        if is_in_foreground(terminal):  # from the background, this would suspend the process
            with suppress(termios.error):  # the terminal has gone
                termios.tcsetattr(terminal, termios.TCSANOW, modes)  # type: ignore[arg-type]

    def resume() -> None:
        apply(quiet)
        on_resume()

    was_in_foreground = is_in_foreground(terminal)  # otherwise `before` is the shell's own editing mode
    if was_in_foreground:
        apply(quiet)
    try:
        with on_signals(resume if was_in_foreground else on_resume, "SIGCONT"):
            yield
    finally:
        if was_in_foreground:
            apply(before)


@contextmanager
def passing_line() -> Iterator[Callable[[str], None]]:
    """Shows progress on one row of standard error, if that is a terminal, and erases it at the end."""
    can_redraw = sys.stderr.isatty() and not is_dumb()
    is_on_show = False

    def show(text: str) -> None:
        nonlocal is_on_show
        if can_redraw and (text or is_on_show) and is_in_foreground(sys.stderr.fileno()):
            fits = size_of(sys.stderr.fileno()).columns // 2  # a character may take two cells
            print(f"\r\x1b[K{one_line(text, fits)}", end="", file=sys.stderr, flush=True)
            is_on_show = bool(text)

    try:
        yield show
    finally:
        show("")


def read_keys_from_terminal() -> None:
    """Once a pipe has been read to its end, the terminal takes its place as standard input."""
    try:
        # By its own name, because macOS cannot poll /dev/tty.
        terminal = os.open("CONIN$" if sys.platform == "win32" else os.ttyname(1), os.O_RDWR)
    except OSError as error:
        raise UsageError(f"Cannot read keys from the terminal: {error.strerror}.", "Use --send.") from None
    os.dup2(terminal, 0)
    os.close(terminal)
