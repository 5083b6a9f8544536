import os

import pytest
from rich.cells import cell_len
from rich.color import ColorSystem
from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip

from tests.terminal.emulator import Emulator
from tests.terminal.frames_at_random import EMOJI, WORDS, as_cells, as_textual_paints, frames
from tether_tui.ui.terminal.cells import cells_of
from tether_tui.ui.terminal.painter import Painter

SEEDS = range(1000 if os.environ.get("FUZZ") == "long" else 20)
WIDTH, HEIGHT = 44, 14


@pytest.mark.parametrize("erases_in_colour", [True, False])
def test_painting_the_difference_equals_a_full_repaint(erases_in_colour):
    scrolls = 0
    for seed in SEEDS:
        painter = Painter(erases_in_colour=erases_in_colour)
        terminal = Emulator(WIDTH, HEIGHT, erases_in_colour=erases_in_colour).feed("\x1b[41mleft over\n" * 9)
        for number, frame in enumerate(frames(seed, WIDTH, HEIGHT)):
            cursor = (number * 7 % WIDTH, number % HEIGHT)
            terminal.feed(written := painter.paint(as_cells(frame), cursor))
            assert terminal.looks() == Emulator(WIDTH, HEIGHT).feed(as_textual_paints(frame)).looks(), seed
            assert (terminal.cursor.x, terminal.cursor.y) == cursor
            scrolls += "\x1b[r" in written
    assert scrolls > len(SEEDS)


@pytest.mark.parametrize(
    "widths", [{}, {"🚀": 1, "✅": 1, "👩": 1, "💻": 1}, {"⚠": 2, "ि": 1, "ी": 1, "\u0301": 1}], ids=str
)
def test_a_terminal_that_measures_glyphs_differently_gathers_no_debris(widths):
    def emulator():
        return Emulator(WIDTH, HEIGHT, lambda character: widths.get(character, cell_len(character)))

    for seed in SEEDS[::2]:
        painter, terminal = Painter(), emulator()
        for frame in map(as_cells, frames(seed, WIDTH, HEIGHT, WORDS + EMOJI)):
            terminal.feed(painter.paint(frame, (0, 0)))
            assert terminal.looks() == emulator().feed(Painter().paint(frame, (0, 0))).looks(), seed


def _frame(lines, panel=None, style=None):
    def strip(text, width):
        return Strip([Segment(text, style)]).adjust_cell_length(width, style)

    if panel is None:
        return as_cells([[strip(line, 80)] for line in lines])
    beside = panel + [""] * (len(lines) - len(panel))
    return as_cells([[strip(line, 60), strip(other, 20)] for line, other in zip(lines, beside, strict=True)])


def _difference(before, after):
    painter = Painter()
    painter.paint(before, (0, 0))
    return painter.paint(after, (0, 0))


LINES = [" ".join(WORDS[(number * step) % 6] for step in range(1, 9)) + f" {number}" for number in range(60)]


@pytest.mark.parametrize("measure", [lambda _: 1, lambda character: 3 if character == "🚀" else 1])
def test_an_emoji_of_another_width_loses_no_text_and_leaves_the_next_column_straight(measure):
    terminal = Emulator(80, 1, measure).feed(Painter().paint(_frame(["go 🚀 now"], ["panel"]), (0, 0)))
    assert terminal.text.startswith("go 🚀 now ")
    assert terminal.buffer[0][60].data == "p"


def test_an_unchanged_frame_costs_nothing():
    assert _difference(_frame(LINES), _frame(LINES)) == ""


def test_streamed_text_costs_its_characters_and_the_trip_of_the_cursor():
    style = Style(color="#d0d0d0", bgcolor="#101010")
    before, after = _frame(["", "", "one"], style=style), _frame(["", "", "one two"], style=style)
    assert _difference(before, after) == "\x1b[3;5Htwo\x1b[1H"


@pytest.mark.parametrize("distance", [1, 3, -1, -3])
def test_a_scroll_costs_only_the_rows_that_come_into_view(distance):
    before = _frame(["header", *LINES[10:40], "footer"])
    after = _frame(["header", *LINES[10 + distance : 40 + distance], "footer"])
    assert len(_difference(before, after)) < 30 + 55 * abs(distance)


def test_a_panel_beside_a_scroll_costs_little_more_than_its_own_text():
    panel = ["│ Tools", "│ read notes.md", "│ search", *["│"] * 27]
    assert len(_difference(_frame(LINES[:30], panel), _frame(LINES[1:31], panel))) < 160


def test_a_narrow_column_is_repainted_rather_than_scrolled_with_a_wide_one_that_stands_still():
    numbers = [str(number) for number in range(31)]
    assert "\x1b[r" not in _difference(_frame(LINES[:30], numbers[:30]), _frame(LINES[:30], numbers[1:]))


def test_control_characters_in_text_or_a_link_never_reach_the_terminal():
    segments = [Segment("a\x1b]0;x\x07\x9b2J\r\nb\ud800", Style(link="https://example.com/\x1b\\\x1b[2J"))]
    written = Painter().paint(as_cells([[Strip(segments, 20)]]), (0, 0))
    assert Emulator(20, 1).feed(written).text == "a]0;x2Jb\ufffd"
    assert "example" not in written


def test_a_link_is_opened_and_closed():
    linked = Strip([Segment("here", Style(link="https://example.com")), Segment("after")])
    written = Painter().paint(as_cells([[linked]]), (0, 0))
    assert "\x1b]8;;https://example.com\x1b\\here\x1b]8;;\x1b\\after" in written


def test_each_glyph_whose_width_is_called_certain_has_that_width_for_textual_too():
    for code in range(0x20, 0x10000):
        piece = cells_of([Segment(f"{chr(code)}|")], 3, ColorSystem.TRUECOLOR)
        if piece[0].glyph == chr(code) and not piece[0].has_doubtful_width:
            assert piece[cell_len(chr(code))].glyph == "|", hex(code)


def test_the_cursor_is_not_lost_when_one_wide_glyph_replaces_another():
    painter, terminal = Painter(), Emulator(80, 1)
    for text in ("a 背 b", "a 压 b"):
        terminal.feed(painter.paint(_frame([text]), (2, 0)))
    assert (terminal.text, terminal.cursor.x) == ("a 压 b", 2)
