import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pygments.lexers import get_lexer_by_name

from tether_tui.core.messages import FileChange, Message, ToolCall, ToolResult
from tether_tui.core.questions import Approval
from tether_tui.render.calls import call_folds, call_parts, turn_ending
from tether_tui.render.diffs import diff_parts
from tether_tui.render.layout import rows_of
from tether_tui.render.previews import preview_rows
from tether_tui.render.rows import width_of_spans

HUNKS = "@@ -8,5 +8,5 @@\n import os\n def f():\n-    return 1\n+    return 2\n \n x = 3"
EDIT = FileChange("src/a.py", HUNKS, 1, 1)


def call(name, content="", outcome="ok", seconds=0.1, summary="", changes=(), **arguments):
    result = ToolResult(content, outcome, seconds, summary=summary, changes=changes)
    return ToolCall("id", name, json.dumps(arguments), result=result)


def replies(*steps):
    """Each step is a reply: its calls, after its text if it has any."""
    made = []
    for number, step in enumerate(steps):
        text, calls = (step[0], step[1:]) if isinstance(step[0], str) else ("", step)
        made.append(
            Message(
                f"m{number}", "assistant", text, calls=tuple(calls), finish="tool_calls" if calls else "stop"
            )
        )
    return made


def shown(rows):
    return ["".join(text for text, _ in row.spans).rstrip() for row in rows]


def drawn(turn, *opened, width=80):
    folds = dict.fromkeys(opened, True)
    parts = [part for index in range(len(turn)) for part in call_parts(turn, index, folds)]
    ending = turn_ending(turn, is_over=turn[-1].finish == "stop", is_latest=True)
    rows = [row for part in [*parts, *ending] for row in rows_of(part, width)]
    assert all(width_of_spans(row.spans) <= width for row in rows)
    return shown(rows)[1:]


def read(path, **more):
    return call("read_file", f"inside {path}", path=path, **more)


def test_a_failed_command_shows_its_last_lines_and_opens_in_full():
    output = "".join(f"\x1b[31mline {n}\x1b[0m\n" for n in range(1, 10)) + "10%\r100%\n[Exit status 1]"
    turn = replies([call("run_command", output, "error", 3.2, "exit 1", command="pytest -q")])
    last = [f"    line {n}" for n in range(5, 10)]
    assert drawn(turn) == ["✗ $ pytest -q · exit 1 · 3.2 s", "    … 4 more lines", *last, "    100%"]
    assert drawn(turn, "m0:0")[1:4] == ["  │ command: pytest -q", "  │", "  │ line 1"]


def test_a_running_command_shows_its_output_so_far():
    running = ToolCall("id", "run_command", '{"command": "make"}', phase="running", output="cc a.c\n")
    assert drawn(replies([running])) == ["● $ make", "    cc a.c"]


def test_an_edit_shows_its_diff_and_the_turn_ends_with_the_files_that_changed():
    edit = call("edit_file", "Changed.", changes=(EDIT,), path="src/a.py", old_text="1", new_text="2")
    diff = ["✓ Edited src/a.py +1 −1", "     9   def f():", "    10 -     return 1", "    10 +     return 2"]
    assert drawn(replies([edit])) == diff
    assert drawn(replies([edit], ["Done."])) == [*diff, "", "± Changed src/a.py · /diff · /undo"]
    assert drawn(replies([edit]), "m0:0")[-1] == "    12   x = 3"


def test_diff_rows_are_tinted_and_coloured_and_copy_as_code():
    (part,) = diff_parts(HUNKS, "src/a.py")
    rows = part.rows(40, get_lexer_by_name("python"))
    assert [row.fill for row in rows] == ["", "", "removed", "added", "", ""]
    roles = {text: set(roles.split()) for text, roles in rows[3].spans}
    assert roles["return"] == {"keyword", "added"} and roles["2"] == {"number", "strong", "added"}
    assert rows[3].text == "    return 2"


def test_neighbouring_reads_fold_across_replies_but_not_across_words_or_failures():
    search = call("search_files", summary="12 matches", pattern="x", path="src")
    turn = replies(
        [search, read("src/a")],
        [read("b")],
        [read("c"), read("d"), read("e", outcome="error")],
        ["Next.", read("f")],
    )
    assert drawn(turn) == [
        '✓ Searched "x" in src · 12 matches',
        "✓ Read 4 files · a, b, c, d",
        "✗ Read e · failed",
        "    inside e",
        "",
        "✓ Read f",
    ]
    folds = [name for name, text in call_folds(turn, 2).items() if "inside d" in text]
    assert "  │ inside d" in drawn(turn, *folds)


def test_the_arguments_of_other_tools_are_laid_out_and_never_escaped():
    turn = replies([call("notes_add", "Saved.", body='say "hi"\nto é', tags=["a", {"b": 1}])])
    assert drawn(turn) == ['✓ notes_add body: say "hi" to é, tags: - a - b: 1', "    Saved."]
    assert [line[4:] for line in drawn(turn, "m0:0")[1:7]] == [
        "body:",
        '  say "hi"',
        "  to é",
        "tags:",
        "  - a",
        "  - b: 1",
    ]


@pytest.mark.parametrize(
    ("form", "preview"), [("command", "ls\u202e x"), ("diff", "@@ -0,0 +1 @@\n+ls\u202e x")]
)
def test_a_question_spells_out_what_cannot_be_seen(form, preview):
    (row,) = preview_rows(Approval("q", "tool", "", preview, form, None), 60)
    assert row.text.endswith("ls‹U+202E› x") and any("warning" in roles for _, roles in row.spans)


json_values = st.recursive(
    st.none() | st.integers(-9, 9) | st.text(max_size=20),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
)


@settings(derandomize=True, deadline=None)
@given(
    st.sampled_from(["read_file", "search_files", "run_command", "edit_file", "other"]),
    st.dictionaries(st.sampled_from(["path", "pattern", "command", "glob"]), json_values),
    st.lists(st.sampled_from(["@@ -1 +1 @@", "+", "-", " ", "\n", "\\", "你", "\t", "\x1b"])).map("".join),
    st.integers(20, 90),
)
def test_any_call_fits_the_width_open_or_closed(name, arguments, text, width):
    for changes in ((), (FileChange("a", text, 1, 1),)):
        turn = replies([call(name, text, changes=changes, **arguments)])
        assert drawn(turn, width=width) and drawn(turn, "m0:0", width=width)


def test_one_last_line_is_shown_rather_than_counted():
    assert drawn(replies([call("run_command", "1\n2\n3\n4\n", command="seq 4")]))[1] == "    1"


def test_reads_that_wait_for_an_answer_do_not_claim_to_be_reading():
    waiting = [ToolCall(name, "read_file", json.dumps({"path": name}), phase="ready") for name in "ab"]
    assert drawn(replies(waiting)) == ["○ Read 2 files · a, b"]


def test_a_commands_links_and_titles_are_not_drawn_as_codes():
    output = "\x1b]0;title\a\x1b(B\x1b[msee \x1b]8;;https://a.example\x1b\\this\x1b]8;;\x1b\\"
    assert drawn(replies([call("run_command", output, command="cc")]))[1] == "    see this"
