import pytest
from msgspec.structs import replace

from tests.support.drawing import drawn, rows, screen, viewing, with_role
from tether_tui.core.conversation import Activity, ConversationState
from tether_tui.core.messages import FileChange, Message, ToolCall, ToolResult
from tether_tui.render.cursor import Stop
from tether_tui.render.finder import Finder
from tether_tui.render.layout import MEASURE
from tether_tui.render.rows import width_of_spans
from tether_tui.render.targets import OpenLink


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("> [!WARNING]\n> Hot.", "┃ Warning\n┃ Hot."),
        ("So[^1] it[^why] [^abc].\n\n[^1]: One.\n[^why]: Two.", "So¹ it[why] [^abc].\n\n¹ One.\n[why] Two."),
        ("H<sub>2</sub>O, x<sup>n+1</sup>, a<sub>b c</sub>", "H₂O, xⁿ⁺¹, a_(b c)"),
        ("<kbd>Ctrl</kbd>+<kbd>C</kbd>.", "\xa0Ctrl\xa0+\xa0C\xa0."),
        ("<details><summary><b>More</b></summary>Inside</details>", "More\nInside"),
        (
            '[a](https://x.org "Title") ![cat](https://x.org/c.png)',
            'a (https://x.org "Title") [image: cat] (https://x.org/c.png)',
        ),
        ("  • " + "word " * 17, "  • " + ("word " * 15).strip() + "\n    word word"),
    ],
)
def test_what_github_adds_to_markdown_is_drawn(source, expected):
    assert drawn(source, 80) == expected


def test_an_alert_has_its_colour_and_is_not_dimmed_as_a_quote_is():
    assert with_role("error", "> [!CAUTION]\n> Hot.") == "┃ Caution┃ "
    assert with_role("quote", "> [!CAUTION]\n> Hot.") == ""


async def test_a_reference_opens_the_address_that_is_defined_far_below():
    viewport = viewing(
        "See [the docs][D], [e] and a[d][0].\n\n" + "More.\n\n" * 9 + "[d]: https://d.org\n[e]: https://e.org"
    )
    assert screen(viewport).startswith("See the docs[D], [e] and a[d][0].")
    assert viewport.lines[1][1].target_at(5) == OpenLink("https://d.org")
    assert viewport.lines[1][1].target_at(27) is None
    assert await viewport.links(0) == [OpenLink("https://d.org"), OpenLink("https://e.org")]


async def test_details_fold_and_find_opens_them_again():
    inner = "<details>\n<summary>Inner</summary>\n\ndeep\n</details>"
    viewport = viewing(f"<details>\n<summary>Outer</summary>\n\n{inner}\n\nsecret\n</details>\n\nAfter")
    assert all(word in screen(viewport) for word in ("▾ Outer", "deep", "secret"))
    stop = Stop(0).following(viewport)
    viewport.folds = {viewport.parts(0)[stop.part].fold: False}
    assert screen(viewport) == "▸ Outer\n\nAfter"
    assert await Finder("secret").advance(viewport, 1, 0)
    assert "secret" in screen(viewport)


def test_a_late_wide_cell_widens_the_whole_table():
    lines = drawn("| St | N |\n|---|---|\n" + "| Ohio | 1 |\n" * 45 + "| Massachusetts | 2 |").splitlines()
    assert lines[-1] == "Massachusetts │ 2"
    assert {line.index("│") for line in lines if "│" in line} == {14}


def test_a_narrow_table_breaks_between_words_and_not_inside_them():
    text = drawn("| a | b |\n|-|-|\n| Massachusetts | " + "so it is " * 9 + "|", 24)
    assert "Massachusetts │ so it is" in text


def test_prose_keeps_a_measure_on_a_wide_screen_while_code_and_tables_use_it_all():
    def widest(text):
        return max(width_of_spans(row.spans) for row in rows(text, 200))

    line = "word " * 36
    assert MEASURE - 5 <= widest(line) <= MEASURE
    assert min(widest(f"```\n{line}\n```"), widest(f"|a|\n|-|\n|{line}|")) >= 179


def test_every_row_of_a_prompt_is_on_a_band_with_a_bar():
    viewport = viewing(Message("u", "user", "one\ntwo"), "reply")
    assert screen(viewport) == "▌ one\n▌ two\n\nreply"
    assert [row.text for _, row in viewport.lines if row.fill] == ["one", "two"]


def test_a_turn_that_is_stopped_between_steps_still_says_what_it_changed():
    change = FileChange("a.py", added=1, removed=0, diff="@@ -0,0 +1 @@\n+x")
    call = ToolCall("c", "write_file", result=ToolResult("ok", "ok", changes=(change,)))
    state = ConversationState(messages=(Message("m", "assistant", "", calls=(call,), finish="tool_calls"),))
    viewport = viewing()
    viewport.update(replace(state, activity=Activity("waiting")))
    assert "Changed" not in screen(viewport)
    viewport.update(state)
    assert "Changed a.py" in screen(viewport)
