from math import dist

from hypothesis import given
from hypothesis import strategies as st
from rich.color import Color, ColorSystem

from tether_tui.config.themes import load_theme, theme_files
from tether_tui.render.colour_depth import fitted

FIXED = [Color.from_ansi(number).get_truecolor() for number in range(16, 256)]


def in_256(colour):
    return fitted(Color.parse(colour), ColorSystem.EIGHT_BIT).get_truecolor()


@given(st.binary(min_size=3, max_size=3))
def test_no_colour_of_the_256_is_nearer(wanted):
    assert dist(wanted, in_256(f"#{wanted.hex()}")) == min(dist(wanted, other) for other in FIXED)


def test_the_terminals_own_colours_and_true_colour_are_left_alone():
    assert fitted(Color.parse("red"), ColorSystem.EIGHT_BIT).number == 1
    assert fitted(Color.parse("#2e3440"), ColorSystem.TRUECOLOR).triplet == (0x2E, 0x34, 0x40)


def test_code_and_the_selection_stand_out_in_every_theme(tmp_path):
    themes = [load_theme(path) for path in theme_files(tmp_path).values()]
    grounds = [(one.background, one.surface, one.selection) for one in themes if one.surface != "default"]
    assert len(grounds) >= 6
    assert all(len(set(map(in_256, three))) == 3 for three in grounds)
