from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from tether_tui.render.widths import fit, shown, split_narrow, width_of

GRAPHEMES = [
    "a",
    "word ",
    "—",
    "é",
    "e\u0301",
    "я",
    "你",
    "한",
    "👍",
    "👩\u200d👩\u200d👧",
    "❤\ufe0f",
    "1\ufe0f\u20e3",
]
TEXTS = st.lists(st.sampled_from(GRAPHEMES), max_size=20).map("".join)


def test_every_character_that_is_called_narrow_takes_one_cell():
    narrow = [one for one in map(chr, range(0x3000)) if not split_narrow(one)[1] and one.isprintable()]
    assert len(narrow) > 2000
    assert [one for one in narrow if cell_len(one) != 1] == []


@given(TEXTS | st.text())
def test_a_text_is_as_wide_as_rich_finds_the_whole_of_it(text):
    assert width_of(text) == cell_len(shown(text))


@given(st.lists(st.sampled_from(GRAPHEMES[2:9]), max_size=20).map("".join), st.integers(2, 30))
def test_what_fits_is_the_longest_start_that_is_no_wider(text, width):
    assert fit(text, 0, width) == max(end for end in range(len(text) + 1) if cell_len(text[:end]) <= width)
