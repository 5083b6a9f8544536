import random
import re
import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from tether_tui.render.document import Document
from tether_tui.render.layout import rows_of
from tether_tui.render.markdown.inline import growing_spans, inline_spans
from tether_tui.render.rows import width_of_spans

FRAGMENTS = [
    "\n", "\n", "\n", "\n\n", "\r\n", " ", "  ", "    ", "\t", "word", "two words", "你好，世界。", "👩‍👩‍👧", "x",
    "- ", "* ", "+ ", "1. ", "2) ", "10. ", "> ", ">", "- [ ] ", "# ", "## ", "---", "===", "-",
    "```", "```py\n", "~~~", "|", "a|b", "| a | b |\n|---|--:|\n", "-|-",
    "**", "*", "_", "`", "~~", "[", "](u)", "<div>", "\\", "\x1b[2J",
    "| 1 | 2 |\n" * 23, "line of code\n" * 19, "  - nested\n" * 3, "> quoted\n" * 3, "    deep\n" * 50,
    "A sentence of some length goes here.\n" * 20,
]  # fmt: skip
MATHS = ["$$\n", "\\[\n", "$x^2$", "\\]", "$$", "$$\\begin{cases}", "$$\\begin{cases}\n"]
# What CommonMark reads in another way, or not at all.
BEYOND = [
    "import os\n", "x();", "int f() {", "}\n", "# note\n", "# a\n# b\n", "Title\n", "Some prose.", "```markdown\n",
    "```\n", "Run:\n", "<details>", "<summary>s</summary>", "</details>", "─────", "> [!NOTE]\n", "[r]", "[r]: http://r\n",
    "\n" * 30, ">\n" * 30, "x();\n" * 12, "| wider | cells |\n", "```mermaid\n", "w" * 5000,
]  # fmt: skip


def texts(fragments):
    return st.lists(st.sampled_from(fragments), max_size=40).map("".join)


def parsed(text, is_finished=True):
    document = Document()
    document.update(text, is_finished=is_finished)
    return document


def drawn(document, width=40):
    return [row for piece in document.pieces for row in rows_of(piece, width)]


def streamed(text, seed, sizes=(1, 1, 2, 3, 7, 40, 300)):
    rng, document, end = random.Random(seed), Document(), 0
    while end < len(text):
        end += rng.choice(sizes)
        document.update(text[:end], is_finished=False)
    return document


@given(texts(FRAGMENTS + MATHS + BEYOND), st.integers())
def test_how_text_is_cut_into_deltas_never_changes_what_is_drawn(text, seed):
    document = streamed(text, seed)
    assert drawn(document) == drawn(parsed(text, is_finished=False))
    document.update(text, is_finished=True)
    assert drawn(document) == drawn(parsed(text))


LINE_STARTS = [
    "", "  ", "- ", "1. ", "> ", "# ", "[x", "[!NO", "> [!NO", "- [", "<det", "$$\\be", "\\[\\be", "def ", "import ",
    "```", "```py\n", "```markdown\n```", "- ```\n  ", "a|b\n", "# a\n", "w" * 1990,
]  # fmt: skip
LINE_PARTS = [
    "a",
    "word",
    " ",
    "\t",
    ". ",
    "] ",
    "TE]",
    "ails>",
    "gin{cases}",
    "f(",
    "os",
    "|",
    "-",
    "`",
    "你",
    "\n",
]


@given(
    st.lists(
        st.tuples(st.sampled_from(LINE_STARTS), texts(LINE_PARTS).map(lambda line: line[:24])), max_size=3
    )
)
def test_a_line_that_grows_without_the_parser_is_at_every_moment_what_the_parser_would_make(lines):
    document, text = Document(), ""
    for start, rest in lines:
        for addition in (start, *rest, "\n"):
            document.update(text := text + addition, is_finished=False)
            assert document.pieces == parsed(text, is_finished=False).pieces


@pytest.mark.parametrize(
    "line",
    ["import os", "x();\nMAX_SIZE = 1", "A wide\u3000space", "def f(x):", "- [x] done", "> [!NOTE]", "<details>", "$$\\begin{cases}", "w" * 3000 + " end. Next one."],
)  # fmt: skip
def test_a_line_that_turns_into_something_else_is_parsed_again(line):
    document = Document()
    for end in range(max(0, len(line) - 20), len(line) + 1):
        document.update(line[:end], is_finished=False)
        assert document.pieces == parsed(line[:end], is_finished=False).pieces


@pytest.mark.parametrize("opening", ["Some", "- An item", "```py\nx = call("])
def test_more_words_on_a_line_are_not_given_to_the_parser(opening):
    document = parsed(opening, is_finished=False)
    for count in range(50):
        document.update(opening + " word" * count, is_finished=False)
    assert document.parsed == len(opening)
    assert document.pieces[-1].text.endswith(" word" * 49)


@given(
    texts(
        [" ", " ", "word", "a", "2", ".", ",", *"*_`$[]()<>\\/&\n", "**", "http://x", "&amp;", "\\(", "<br>"]
    )
)
def test_the_spans_of_a_growing_text_look_as_they_would_if_it_were_parsed_whole(text):
    text += " and plain words"
    assert growing_spans(text, "", ()) == inline_spans(text, "", ())


def is_common_mark(text):
    """With no maths, no underlined heading, and no run of blank lines that would end indented code."""
    return not re.search(r"\\\[|^[ \t>]*[-=]+[ \t\r]*$|(?:[ \t>\r]*\n){8}", text, re.M)


@given(texts(FRAGMENTS).filter(is_common_mark), st.integers())
def test_finished_text_has_the_blocks_that_markdown_it_finds_in_the_whole(text, seed):
    parser = MarkdownIt("commonmark", {"html": False, "maxNesting": 100}).enable("table").disable("reference")
    kinds = {"paragraph_open": "prose", "heading_open": "prose", "fence": "code", "code_block": "code"}
    kinds |= {"table_open": "table", "hr": "rule"}
    document = streamed(text, seed)
    document.update(text, is_finished=True)
    ours = [piece.kind for piece in document.pieces if not piece.continues and piece.kind != "plain"]
    theirs = [kinds[token.type] for token in parser.parse(text) if token.type in kinds]
    assert [{"paragraph": "prose", "heading": "prose"}.get(kind, kind) for kind in ours] == theirs


@given(texts(FRAGMENTS + MATHS + BEYOND) | st.text(), st.integers(12, 100))
def test_no_row_is_wider_than_the_screen(text, width):
    assert all(width_of_spans(row.spans) <= width for row in drawn(parsed(text), width))


SHAPES = {
    "paragraphs": "Some **words** here.\n\n" * 3000,
    "one line": "Some **words** in a sentence. " * 3000,
    "chinese": "流式输出解决体验问题，" * 8000,
    "fence": "```py\n" + "    x = call(1)\n" * 5000,
    "fence in a list": "1. Step\n\n   ```py\n" + "   x = call(1)\n" * 5000,
    "table": "| a | b |\n|---|---|\n" + "| one | two |\n" * 5000,
    "list": "- an item\n" * 6000,
    "list in a list": "- top\n" + "  1. an item\n" * 5000,
    "quote": "> a line\n>\n" * 6000,
}


@pytest.mark.parametrize("shape", SHAPES)
def test_the_work_for_a_delta_does_not_grow_with_the_text(shape):
    text = SHAPES[shape]
    whole, half = streamed(text, 0, [200]), streamed(text[: len(text) // 2], 0, [200])
    assert whole.parsed < 2.3 * half.parsed
    assert drawn(whole) == drawn(parsed(text, is_finished=False))


OPENINGS = [
    "",
    "a",
    "# ",
    "```py\n",
    "```markdown\n",
    "- a\n  ```\n  ",
    "a|b\n-|-\n",
    "> a\n> ",
    "$$\n",
    "    a\n",
    "import os\n",
]
FILLINGS = ["\n", " ", "x", "|", "-", "\u200b", ">\n", ">\n\n", "-\n", "    \n", "# a\n", "<details>\n"]


@pytest.mark.parametrize("filling", FILLINGS)
def test_no_text_makes_a_piece_or_the_work_of_one_step_large(filling):
    for opening in OPENINGS:
        text = opening + filling * (3000 if "\n" in filling else 60_000) + "end"
        document, is_done = Document(), False
        while not is_done:
            before = document.parsed
            is_done = document.update(text, is_finished=True, deadline=0)
            assert document.parsed - before < (400 * len(filling) if "\n" in filling else 24_000), opening
        for piece in document.pieces:
            whole = "".join(piece.texts)
            assert len(whole) < 24_000 and whole.count("\n") <= 300, opening
        assert "end" in "".join(document.pieces[-1].texts), opening


@pytest.mark.parametrize("body", ["\n" * 2000 + "x\n", "x" * 30_000 + "\n", "a\n" + " y" * 9000 + "\nb\n"])
@pytest.mark.parametrize("margin", ["", "> "])
def test_code_that_is_cut_to_keep_pieces_small_is_still_copied_exactly(body, margin):
    document = streamed(textwrap.indent(f"```\n{body}```\n", margin, lambda _: True), 0, [900])
    assert "".join(piece.text for piece in document.pieces) == body
    assert "".join(row.text + row.end for row in drawn(document)) == body


def test_the_pieces_that_are_said_to_be_final_never_change():
    text = "Intro\n\n|a|b|\n|-|-|\n" + "|1|2|\n" * 50 + "|wide cell|2|\n\nOne\n\nTwo\n"
    document, final = Document(), []
    for end in range(len(text) + 1):
        document.update(text[:end], is_finished=False)
        assert document.pieces[: len(final)] == final
        final = document.pieces[: document.final_count]
    assert len(final) == 5


def test_text_that_is_replaced_rather_than_extended_is_parsed_afresh():
    document = streamed("one\n\nthree\n\nfour\n", 0)
    document.update("one\n\ntwo\n\nthree", is_finished=True)
    assert [piece.text for piece in document.pieces] == ["one", "two", "three"]


def test_a_deadline_spreads_a_long_text_over_several_updates():
    text, document = SHAPES["paragraphs"], Document()
    assert not document.update(text, is_finished=True, deadline=0)
    while not document.update(text, is_finished=True, deadline=0):
        pass
    assert len(document.pieces) == 3000


@pytest.mark.parametrize(
    "text", ["# one\n# two\n\nimport os\n\nDone.\n", "x();\nDone = f(1)\nSo int f() {\nDone.\n"]
)
def test_a_line_is_not_frozen_before_the_lines_that_decide_whether_it_is_code(text):
    assert drawn(streamed(text, 0, [1])) == drawn(parsed(text, is_finished=False))
