"""A small app to run on a terminal: a log that streams, a side panel, a TextArea and a modal."""

import asyncio
import itertools
import signal
import subprocess
import sys
import threading
from pathlib import Path

from rich.segment import Segment
from rich.style import Style
from textual.binding import Binding
from textual.containers import Horizontal
from textual.screen import ModalScreen
from textual.strip import Strip
from textual.widget import Widget
from textual.widgets import Input, Static, TextArea

from tether_tui.ui.terminal.app import TerminalApp
from tether_tui.ui.terminal.refreshes import redraw

STYLES = [Style(), Style(bold=True), Style(color="#e0a040"), Style(color="green", bgcolor="#202040")]


class Tail(Widget):
    """Shows the end of its words. A line that has not changed keeps its Strip."""

    def __init__(self, **options):
        super().__init__(**options)
        self.lines = [Strip([])]

    def add(self, word, style=STYLES[0]):
        line = Strip([*self.lines[-1], Segment(word + " ", style)])
        if line.cell_length > self.size.width:
            self.lines.append(Strip([Segment(word + " ", style)]))
        else:
            self.lines[-1] = line
        redraw(self)

    def render_lines(self, crop):
        lines = self.lines[-self.size.height :]
        lines += [Strip([])] * (self.size.height - len(lines))
        return [line.crop_extend(crop.x, crop.right, None) for line in lines[crop.y : crop.bottom]]


class Panel(ModalScreen):
    DEFAULT_CSS = """
    Panel { background: transparent; align: center bottom; }
    Panel > * { width: 31; }
    """
    BINDINGS = (Binding("escape", "dismiss"),)

    def compose(self):
        yield Static("A panel 面板")
        yield Input()


class Sample(TerminalApp[None]):
    CSS = """
    Horizontal { height: 1fr; }
    Tail { width: 1fr; height: 1fr; }
    #side { width: 20; height: 1fr; display: none; background: #303030; }
    #status { height: 1; }
    TextArea { height: auto; max-height: 5; border: none; }
    """
    BINDINGS = tuple(
        Binding(key, action, priority=True)
        for key, action in {
            "f1": "panel", "f2": "side", "f3": "stream", "f4": "edit", "f5": "crash", "f6": "threads",
            "ctrl+z": "suspend_process", "ctrl+c": "quit",
        }.items()
    )  # fmt: skip

    def __init__(self, **options):
        super().__init__(**options)
        self.tail = Tail()
        self.side = Static("Tools\nread 文件\nsearch", id="side")
        self.status = Static("ready", id="status")
        self.editor = TextArea()
        self.editor.cursor_blink = False
        self.streaming = None

    def compose(self):
        yield Horizontal(self.tail, self.side)
        yield self.editor
        yield self.status

    def on_background_reported(self):
        self.status.update(f"background {self.terminal_background}")

    def action_panel(self):
        self.push_screen(Panel())

    def action_side(self):
        self.side.display = not self.side.display

    def action_threads(self):
        self.status.update(f"threads: {sum('input' in thread.name for thread in threading.enumerate())}")

    def action_crash(self):
        secret = "".join(["sk-", "private"])
        raise RuntimeError(f"broken by {len(secret)} characters")

    def action_stream(self):
        if self.streaming:
            self.streaming.cancel()
            self.status.update(f"ended at {self.last_word}")
        self.streaming = None if self.streaming else self.run_worker(self.stream())

    def action_edit(self):
        self.run_worker(self.edit())

    async def stream(self):
        for number in itertools.count():
            self.last_word = f"w{number}"
            self.tail.add(self.last_word, STYLES[number % len(STYLES)])
            self.paint_now()
            with Path("words").open("a") as words:
                words.write(".")
            await asyncio.sleep(0.001)

    async def edit(self):
        with self.suspend():
            await asyncio.to_thread(subprocess.run, ["sh", "-c", "echo editing; read line"])


if __name__ == "__main__":
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    app = Sample()
    app.run()
    sys.exit(app.return_code)
