"""Frames take short cuts. These tests never ask for a full one, so they see what a terminal would."""

import threading
import tomllib
from functools import partial
from pathlib import Path

from tests.support.chat import eventually
from tests.support.dialects import Say
from tests.support.terminal import wait_until
from tether_tui.testing import settled
from tether_tui.ui.actions import perform


def held_after(first, *rest):
    """A reply that stalls after its first words, and again after the rest once the event is set."""
    more = threading.Event()
    text = (one for one in (first, *rest) if one is first or more.wait())
    return Say(text, frames=len(rest) + 1, stalls=True), more


async def test_the_first_words_do_not_wait_for_the_rest_between_frames(open_app, server):
    reply, more = held_after("", "first")
    server.plan(reply)
    async with open_app() as user:
        await user.send("hi")
        await user.see("waiting for the first token")
        user.chat.frames.shortest_rest = 3600
        user.chat.frames.request(is_urgent=True)
        await eventually(lambda: not user.chat.frames.is_pending)
        more.set()
        await eventually(lambda: user.chat.shown.streaming and user.chat.shown.streaming.text == "first")


async def test_more_words_reach_the_transcript_and_no_other_widget(open_app, server):
    reply, more = held_after("one", " two")
    server.plan(reply)
    async with open_app() as user:
        await user.send("hi")
        await user.see("one")
        more.set()
        await eventually(lambda: user.chat.view.transcript.state.streaming.text == "one two")
        assert user.chat.shown.streaming.text == "one"


def test_more_words_are_painted_with_no_key_to_ask_for_a_frame(open_terminal, server):
    reply, more = held_after("one", " two")
    server.plan(reply)
    terminal = open_terminal()
    terminal.send("hi")
    terminal.wait_for("● streaming")
    more.set()
    terminal.wait_for("one two")


async def test_the_hints_follow_a_panel_that_no_key_opened(open_app):
    async with open_app() as user:
        await settled(user.pilot)
        perform(user.chat, "help")
        await eventually(lambda: user.chat.status_line.hints == "esc close")
        user.chat.panel.close()
        await eventually(lambda: user.chat.status_line.hints.startswith("f1 help"))


async def test_find_counts_the_matches_that_arrive_while_it_is_open(open_app, server):
    reply, more = held_after("one", " apple, apple")
    server.plan(reply)
    async with open_app() as user:
        await user.send("hi")
        await user.see("one")
        await user.press("ctrl+f", *"apple")
        await user.see("no match")
        more.set()
        await user.see("2 matches")


def test_the_field_for_a_key_has_the_themes_colours(open_terminal):
    terminal = open_terminal()
    choose_theme(terminal, "paper")
    terminal.send("/login custom")
    terminal.wait_for("esc close")
    terminal.type("k")
    terminal.wait_for("› •")
    y = next(y for y, line in enumerate(terminal.text.split("\n")) if "› •" in line)
    dot, cursor = terminal.screen.buffer[y][3], terminal.screen.buffer[y][4]
    assert (dot[1:3], cursor[1:3], cursor.reverse) == (colours_in("paper"), colours_in("paper"), True)


def choose_theme(terminal, name):
    terminal.type("\x15")
    terminal.send(f"/theme {name}")
    wait_until(lambda: terminal.screen.buffer[10][0].bg == colours_in(name)[1], lambda: terminal.text)


def colours_in(name):
    theme = tomllib.loads(Path(__file__).parents[2].joinpath("themes", f"{name}.toml").read_text())
    return theme["text"][1:], theme["background"][1:]


def test_the_draft_takes_the_colours_of_each_new_theme(open_terminal):
    def is_drawn_in(wanted):
        rows = (y for y, line in enumerate(terminal.text.split("\n")) if line.startswith(" › Z"))
        cells = ((row[3], row[4]) for row in map(terminal.screen.buffer.get, rows))
        return any(letter[1:3] == cursor[1:3] == wanted and cursor.reverse for letter, cursor in cells)

    terminal = open_terminal()
    for name in ("paper", "ocean"):
        choose_theme(terminal, name)
        terminal.type("Z")
        wait_until(partial(is_drawn_in, colours_in(name)), lambda: terminal.text)


def test_the_hints_follow_a_selection_that_the_mouse_makes_and_clears(open_terminal, server):
    server.plan(Say("alpha beta"))
    terminal = open_terminal()
    terminal.send("hi")
    wait_until(lambda: "alpha beta" in terminal.text and "○ ready" in terminal.text)
    y = next(y for y, line in enumerate(terminal.text.split("\n"), 1) if "alpha" in line)
    terminal.type(f"\x1b[<0;3;{y}M\x1b[<32;9;{y}M\x1b[<0;9;{y}m")
    terminal.wait_for("^c copy")
    terminal.type(f"\x1b[<0;3;{y}M\x1b[<0;3;{y}m")
    wait_until(lambda: "^c copy" not in terminal.text, lambda: terminal.text)
