"""TerminalApp without a terminal: what it writes is fed to an emulator."""

import asyncio
import os
import random

import pytest
from rich.segment import Segment
from textual.screen import ModalScreen, Screen
from textual.strip import Strip
from textual.widgets import Input, OptionList, Static

from tests.terminal.emulator import Emulator
from tests.terminal.frames_at_random import WORDS
from tests.terminal.sample import STYLES, Panel, Sample, Tail

SIZE = (50, 14)


@pytest.fixture(autouse=True)
def _true_colour(monkeypatch):
    monkeypatch.setenv("COLORTERM", "truecolor")


class Watched(Sample):
    def __init__(self):
        super().__init__(ansi_color=True)
        self.terminal = Emulator(*SIZE)

    def write_control(self, sequence):
        self.terminal.feed(sequence)

    def as_textual_paints(self):
        for screen in self.screen_stack:
            screen._set_dirty()
        update = self.screen._compositor.render_update(full=True, screen_stack=self._background_screens)
        return Emulator(*self.size).feed(update.render_segments(self.console).replace("\n", ""))


class Tinted(ModalScreen):
    DEFAULT_CSS = "Tinted { background: #0000ff 40%; align: center middle; } Tinted > * { max-width: 21; }"

    def compose(self):
        yield OptionList(*[f"选项 {number}" for number in range(30)])


class Opaque(Screen):
    def compose(self):
        yield Static("Another screen")


@pytest.mark.parametrize("seed", range(100 if os.environ.get("FUZZ") == "long" else 3))
async def test_the_terminal_always_shows_what_textual_would_paint_in_full(seed):
    rng = random.Random(seed)
    async with (app := Watched()).run_test(size=SIZE) as pilot:
        for _ in range(40):
            match rng.choice(["words", "words", "words", "type", "side", "screen", "keys", "resize"]):
                case "words":
                    for _ in range(rng.randint(1, 25)):
                        app.tail.add(rng.choice(WORDS), rng.choice(STYLES))
                case "type":
                    app.editor.insert(rng.choice(["one ", "二", "\n"]))
                case "side":
                    app.action_side()
                case "screen" if len(app.screen_stack) > rng.randint(1, 2):
                    await app.pop_screen()
                    await pilot.pause(0)
                case "screen":
                    await app.push_screen(rng.choice([Panel, Panel, Tinted, Opaque])())
                    for field in app.screen.query(Input):
                        field.cursor_blink = False
                    await pilot.pause(0)
                case "keys":
                    await pilot.press("x", "end")
                case "resize":
                    size = (rng.randint(40, 60), rng.randint(10, 16))
                    app.terminal = Emulator(*size)
                    await pilot.resize_terminal(*size)
            app.paint_now()
            assert app.terminal.looks() == app.as_textual_paints().looks(), app.terminal.text


async def test_paint_now_lays_out_and_paints_without_waiting_for_the_event_loop():
    async with (app := Watched()).run_test(size=SIZE):
        app.tail.add("streamed")
        app.editor.insert("first\nsecond")
        app.side.display = True
        app.paint_now()
        lines = app.terminal.text.splitlines()
        assert lines[0].split() == ["streamed", "Tools"]
        assert [line.strip() for line in lines[-3:]] == ["first", "second", "ready"]


async def test_paint_now_meets_a_request_for_layout_that_is_already_on_its_way():
    async with (app := Watched()).run_test(size=SIZE):
        for turns in range(6):
            app.side.display = not app.side.display
            for _ in range(turns):
                await asyncio.sleep(0)
            app.paint_now()
            assert ("Tools" in app.terminal.text) == app.side.display


async def test_an_ordinary_refresh_is_painted_even_under_a_modal():
    async with (app := Watched()).run_test(size=SIZE) as pilot:
        await app.push_screen(Panel())
        await pilot.pause()
        app.tail.lines = [Strip([Segment("behind")])]
        app.tail.refresh()
        async with asyncio.timeout(30):
            while "behind" not in app.terminal.text:
                await asyncio.sleep(0.001)
        assert "behind" in app.export_screenshot()
        app.tail.add("again")
        assert "again" in app.export_screenshot()


async def test_only_the_widget_that_changed_is_rendered(monkeypatch):
    async with (app := Watched()).run_test(size=SIZE) as pilot:
        await app.push_screen(Panel())
        await pilot.pause()
        app.paint_now()
        rendered = []
        for widget in [*app.screen_stack, *app.screen.query("*"), *app.screen_stack[0].query("*")]:
            if not isinstance(widget, Tail):
                monkeypatch.setattr(widget, "render_lines", lambda _, one=widget: rendered.append(one) or [])
        app.tail.add("word")
        app.paint_now()
        monkeypatch.undo()
        assert "word" in app.terminal.text
        assert rendered == []


async def test_nothing_is_painted_during_a_batch_and_everything_after_it():
    async with (app := Watched()).run_test(size=SIZE) as pilot:
        with app.batch_update():
            app.tail.add("held")
            app.paint_now()
            await asyncio.sleep(0.02)
            assert "held" not in app.terminal.text
        await pilot.pause(0.02)
        assert "held" in app.terminal.text


async def test_a_callback_after_refresh_sees_the_new_layout():
    async with (app := Watched()).run_test(size=SIZE):
        width = asyncio.Future()
        app.side.display = True
        app.side.call_after_refresh(lambda: width.set_result(app.tail.size.width))
        assert await asyncio.wait_for(width, 30) == SIZE[0] - 20


async def test_the_cursor_is_left_at_the_caret_for_input_methods():
    async with (app := Watched()).run_test(size=SIZE) as pilot:
        await pilot.press("a", "b")
        app.paint_now()
        assert (app.terminal.cursor.x, app.terminal.cursor.y) == app.editor.cursor_screen_offset == (3, 12)


@pytest.mark.parametrize(
    ("hint", "is_light"), [("0;15", True), ("0;default;7", True), ("15;0", False), ("", False)]
)
def test_colorfgbg_hints_at_the_background_until_the_terminal_answers(monkeypatch, hint, is_light):
    monkeypatch.setenv("COLORFGBG", hint)
    assert Sample().terminal_background == ((255, 255, 255) if is_light else None)
