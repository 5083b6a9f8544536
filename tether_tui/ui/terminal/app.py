"""A Textual app whose every frame goes through one painter, which never blocks."""

import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from rich.color import ColorSystem
from rich.text import Text
from textual import events
from textual.app import App
from textual.dom import DOMNode
from textual.driver import Driver
from textual.screen import Screen
from textual.widget import Widget

from tether_tui.config.themes import Rgb
from tether_tui.ui.terminal import refreshes, reports
from tether_tui.ui.terminal.frames import Frames
from tether_tui.ui.terminal.painter import Painter
from tether_tui.ui.terminal.scene import Scene
lazy from tether_tui.ui.terminal.driver import TerminalDriver  # it needs termios, which Windows lacks

# A frame shorter than this reaches the terminal in one piece, and is not worth 16 bytes to synchronize.
_LONGEST_UNSYNCHRONIZED_FRAME = 256
_CRASH_ADVICE = "This is a bug in Tether. Your conversation is saved."


class TerminalApp[T](App[T]):
    """Is sent `BackgroundReported` and `VersionReported` when the terminal answers."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        is_gnu_screen = os.environ.get("TERM", "").startswith("screen") and "TMUX" not in os.environ
        self._painter = Painter(erases_in_colour=not is_gnu_screen)
        self._scene = Scene(self.console._color_system or ColorSystem.TRUECOLOR)
        self._refresh_frames = Frames(self.paint_now)
        self._is_painting = False

    @property
    def terminal_background(self) -> Rgb | None:
        """The terminal's own answer, or COLORFGBG's hint until there is one."""
        return getattr(self._driver, "background", None) or reports.hinted_background(os.environ)

    @property
    def terminal_version(self) -> str:
        """Empty until the terminal answers. Only kitty and Ghostty are asked."""
        return getattr(self._driver, "version", "")

    def paint_now(self) -> None:
        """Shows every `refresh()` so far, after any layout that is due.

        While the terminal is behind or suspended the frame is skipped, and one is painted when it is back.
        """
        self._paint(lays_out=True)

    def paint_stale(self) -> None:
        """A cheaper `paint_now`, for when widgets have only been marked stale."""
        self._paint(lays_out=False)

    def repaint(self) -> None:
        """Paints everything afresh, for when another program has written to the terminal."""
        self._painter.forget()
        self._request_frame()

    def write_control(self, sequence: str) -> None:
        """For a sequence that leaves the cells, the cursor and the pen alone: a title, the bell, OSC 52."""
        if self._driver:
            self._driver.write(sequence)

    @contextmanager
    def suspend(self) -> Iterator[None]:
        """The body may await, and the app runs on unseen. Unlike Textual's, it resumes after an error too."""
        failure = None
        with super().suspend():
            try:
                yield
            except BaseException as error:
                failure = error
        self.repaint()
        if failure:
            raise failure

    def export_screenshot(self, *, title: str | None = None, simplify: bool = False) -> str:
        for screen in self.screen_stack:
            screen._set_dirty()  # a modal caches its picture of the screen behind it
        return super().export_screenshot(title=title, simplify=simplify)

    async def on_event(self, event: events.Event) -> None:
        await super().on_event(event)
        if isinstance(event, events.Resize):
            self.repaint()

    def _paint(self, *, lays_out: bool) -> None:
        size = self.size
        if self._is_painting or self._batch_count or not self._running or not size:
            return
        self._is_painting = True
        try:
            screens = refreshes.visible_screens(self._screen_stack)
            if lays_out:
                self._refresh_frames.cancel()
                for screen in reversed(screens):
                    refreshes.settle(screen, size)
            if screens and getattr(self._driver, "is_ready_for_frame", True):
                rows = self._scene.compose(screens, size)
                self._write_frame(self._painter.paint(rows, size.clamp_offset(self.cursor_position)))
        except Exception as error:
            self._handle_exception(error)
        finally:
            self._is_painting = False
        self.post_display_hook()

    def _write_frame(self, frame: str) -> None:
        if self._sync_available and len(frame) > _LONGEST_UNSYNCHRONIZED_FRAME:
            frame = f"\x1b[?2026h{frame}\x1b[?2026l"
        if frame:
            self.write_control(frame)

    def _request_frame(self) -> None:
        if self._running:
            self._refresh_frames.request()

    # The rest overrides private methods of Textual's App.

    def _build_driver(
        self, headless: bool, inline: bool, mouse: bool, size: tuple[int, int] | None
    ) -> Driver:
        if headless or sys.platform == "win32":
            return super()._build_driver(headless, inline, mouse, size)
        self._driver = TerminalDriver(
            self, mouse=mouse, on_caught_up=self._request_frame, on_disturbed=self._painter.forget
        )
        return self._driver

    def _register_child(self, parent: DOMNode, child: Widget, before: int | None, after: int | None) -> None:
        if isinstance(child, Screen):
            refreshes.redirect(child, self._request_frame, lambda: self._paint(lays_out=False))
        super()._register_child(parent, child, before, after)

    def _end_batch(self) -> None:
        super()._end_batch()
        if not self._batch_count:
            self._request_frame()

    def _fatal_error(self) -> None:
        """Textual's own report prints local variables, which can hold keys and conversations."""
        self._exit_renderables.append(Text(f"{traceback.format_exc()}{_CRASH_ADVICE}"))
        self._close_messages_no_wait()
