"""A bug in formatting costs the formatting, and never the words or the app."""

import pytest

from tests.support.drawing import drawn
from tether_tui.render import document, maths, tables
from tether_tui.render.document import Document
from tether_tui.render.pieces import PLAIN_CHARACTERS

pytestmark = pytest.mark.breaks_formatting
APOLOGY = "(Shown as written, because of a bug in Tether's formatting: ZeroDivisionError)"


def broken(*_):
    return 1 / 0


@pytest.fixture
def parser_fails_on_boom(monkeypatch):
    split = document.split

    def fragile(leaf, *rest, **named):
        return broken() if "boom" in leaf.text else split(leaf, *rest, **named)

    monkeypatch.setattr(document, "split", fragile)


def test_a_piece_that_cannot_be_laid_out_is_shown_as_written_between_the_others(monkeypatch):
    monkeypatch.setattr(maths, "on_one_line", broken)
    monkeypatch.setattr(tables, "table_rows", broken)
    shown = drawn("**a**\n\n- so $q^7$ **b**\n\n| c | d |\n|-|-|\n| e | f |\n\n**g**", width=100)
    assert shown == f"a\n\n• {APOLOGY}\n  so $q^7$ **b**\n\n{APOLOGY}\nc | d\ne | f\n\ng"


@pytest.mark.parametrize("delta", [1, 7, 3000, 100_000])
def test_no_word_is_lost_or_doubled_when_the_parser_fails(parser_fails_on_boom, delta):
    words = [f"w{number}" for number in range(3000)]
    text = "\n\n".join([*words[:50], "boom", " ".join(words[50:2000]), *words[2000:]])
    growing = Document()
    for end in range(0, len(text), delta):
        growing.update(text[:end], is_finished=False)
    growing.update(text, is_finished=True)
    texts = [piece.text for piece in growing.pieces]
    assert texts.count(APOLOGY) == 1
    assert " ".join(texts).replace(APOLOGY, "").split() == text.split()
    assert max(map(len, texts)) < 2 * PLAIN_CHARACTERS
