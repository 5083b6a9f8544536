import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from tests.support.drawing import drawn, rows, with_role
from tether_tui.render import assets
from tether_tui.render.rows import wrap
from tether_tui.render.targets import OpenLink
from tether_tui.render.widths import width_of


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("1. a\n   - [x] b\n   - [ ] c\n1. d\n\n> q\n>\n> r", "1. a\n   ☑ b\n   ☐ c\n2. d\n\n┃ q\n┃\n┃ r"),
        (
            "a <div> and List<T> and [/etc/hosts] [@click=x]",
            "a <div> and List<T> and [/etc/hosts] [@click=x]",
        ),
        ("[1]: https://example.org", "[1]: https://example.org"),
        ("[your bank](https://evil.example)", "your bank (https://evil.example)"),
        ("It costs $5 or $10, $3-$4, and $HOME/$USER.", "It costs $5 or $10, $3-$4, and $HOME/$USER."),
        (r"$\alpha^2 + x_{10}$ and \(\frac{a+b}{2} \le \sqrt{y}\)", "α² + x₁₀ and (a + b)/2 ≤ √y"),
        ("$$\na\n+ b \\times c\n$$", "  a + b × c"),
        (r"$\madeup{x}$ and \[1\]", r"$\madeup{x}$ and [1]"),
        ("| a | 你好 |\n|--:|:-:|\n| 100 | x<br>y |", "  a │ 你好\n────┼─────\n100 │  x\n    │  y"),
        ("| a | b |\n|-|-|\n| x | y | z |", "a │ b\n──┼──────\nx │ y | z"),
        ("a\x1b[2J&#27;\x9b\u202e", "a␛[2J���"),
    ],
)
def test_what_models_write_looks_right(source, expected):
    assert drawn(source) == expected


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (r"\[ a[i] = b \]", "  a[i] = b"),
        (r"\[ 2 + 2 \]", "  2 + 2"),
        (r"\[ \] and \[C++\] = c", "[ ] and [C++] = c"),
        ("$$\\begin{aligned}\na &= b\n- c\n\\end{aligned}$$", "  a = b - c"),
    ],
)
def test_display_maths_is_recognised_as_models_write_it(source, expected):
    assert drawn(source) == expected


@pytest.mark.parametrize(
    "text",
    ["Costs $10 (about R$ 50)", "$20/month, and Pro is 30$ flat", "$5 (or US$).", "Tiers: $, $$, $$$."],
)
def test_dollars_around_words_are_money(text):
    assert drawn(text) == text


def test_a_bar_inside_code_or_maths_is_no_border():
    rows = drawn("| a | b | c |\n|-|-|-|\n| `str | None` | $5 | $P(A|B)$ |").splitlines()
    assert [cell.strip() for cell in rows[-1].split("│")] == ["str | None", "$5", "P(A|B)"]
    rows = drawn("| a | b | c |\n|-|-|-|\n| $HOME | `ls | wc` | $|x|$ |").splitlines()
    assert [cell.strip() for cell in rows[-1].split("│")] == ["$HOME", "ls | wc", "|x|"]


def test_emphasis_may_still_end_inside_a_word():
    assert with_role("strong", "**A**pplication, un**believ**able, __So bold__") == "AbelievSo bold"


@pytest.mark.parametrize("around", ["{}", "({}).", "[{}]", "**{}**的", "~~{}~~", "_{}_"])
@pytest.mark.parametrize("url", ["https://x.org/__init__/_a_/b", "https://x.org/a_(b)?c[0]=1&copy=2"])
def test_a_bare_address_is_shown_and_opened_as_it_was_written(around, url):
    row = rows(around.format(url))[0]
    assert "".join(letter for x, letter in enumerate(row.text) if row.target_at(x) == OpenLink(url)) == url


def test_bold_works_next_to_chinese_punctuation():
    assert with_role("strong", "**你好：**世界，这是**“重点”**内容") == "你好：“重点”"


def test_a_table_too_wide_for_columns_becomes_records_with_nothing_lost():
    header, cells = [f"column{n}" for n in range(9)], [f"value{n}" for n in range(9)]
    text = drawn(f"{'|'.join(header)}\n{'|'.join('-' * 9)}\n{'|'.join(cells)}", 40)
    assert all(f"{name}: {cell}" in text for name, cell in zip(header, cells, strict=True))


async def test_code_is_highlighted_and_keeps_its_exact_source_inside_a_list_and_a_fence():
    await assets.prepare(assets.Highlighter("python"))
    source = 'def f():\n\treturn "' + "long " * 30 + '"  \n\n```\n'
    text = "1. Step\n\n   ````python\n" + "".join(f"   {line}\n" for line in source.splitlines()) + "   ````"
    assert "".join(row.text + row.end for row in rows(text) if row.fill) == source
    assert with_role("keyword", text) == "defreturn"


def test_half_arrived_markup_never_shows_raw():
    text = "Some **bold and *nested* words**, `code`, ~~gone~~ and ***all*** of [a link](https://x.org).\n\n| a | b |\n|---|---|\n| **c** | d |\n\n```py\nx\n```"
    for end in range(len(text)):
        assert not set("*`~|") & set(drawn(text[:end], is_finished=False)), text[:end]


@pytest.mark.parametrize(
    "text",
    [
        ">" * 3000 + " end",
        "- " * 2000 + "end",
        "[" * 20_000 + "end",
        "*a **b " * 3000 + "end",
        "$" + "{" * 1500 + "end$",
    ],
)
def test_markdown_too_deep_or_tangled_is_drawn_with_nothing_lost(text):
    assert "end" in "".join(row.text for row in rows(text))


@given(st.text("ab  \n\t你，。👩‍👧❤️é\x1b", max_size=80), st.integers(4, 20), st.booleans())
@example("a❤\u200da\ufe0faa", 4, False)
def test_wrapping_fits_and_loses_nothing(text, width, at_words):
    wrapped = wrap([(text[:7], "a"), (text[7:], "b")], width, at_words=at_words)
    assert "".join(row.text + row.end for row in wrapped) == f"{text}\n"
    assert all(width_of(row.text) <= width for row in wrapped)
