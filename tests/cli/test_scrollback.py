"""`--send` on a terminal, and what the app leaves behind."""

import math
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import termios
import threading
from itertools import count, pairwise
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.dialects import Say
from tests.support.scrollback import all_rows, finished, freeze
from tests.support.terminal import PATIENCE, TETHER, Terminal, environment, wait_until
from tether_tui.cli.scrollback.region import LiveRegion
from tether_tui.cli.scrollback.styling import Styler
from tether_tui.cli.scrollback.transcript import ScrollbackTranscript
from tether_tui.config.paths import shipped
from tether_tui.config.themes import load_theme

BLOCKS = [
    "### A heading",
    "Some **bold** words and $\\frac{1}{2}$, 你好世界, " + "then more words. " * 12,
    "- one\n- two\n  1. inner",
    "1. ```\n   in a list\n   ```",
    "```\n" + "".join(f"line {n} " + "x" * (n * 3) + "\n" for n in range(20)) + "```",
    "| a | b |\n|---|---|\n" + "\n".join(f"| {n} | {'wide ' * (n // 6)}|" for n in range(25)),
    "> a quote\n> that goes on",
    "---",
]


def drawn(chunks, columns, rows, at_once=""):
    transcript = ScrollbackTranscript(
        Styler(load_theme(shipped("themes") / "terminal.toml")), has_gap_above=False
    )
    transcript.add_text(at_once)
    region, written = LiveRegion(), ""
    for chunk in [*chunks, None]:
        transcript.end_text() if chunk is None else transcript.add_text(chunk)
        frame = transcript.next_frame(columns, rows, math.inf)
        written += region.redraw(frame.final, frame.live + ["status"] * (len(chunk or "") % 2), columns, rows)
    return written


@given(
    st.lists(st.sampled_from(BLOCKS), min_size=1, max_size=4).map("\n\n".join),
    st.lists(st.floats(0, 1), max_size=12),
    st.integers(20, 70),
    st.integers(3, 12),
)
def test_however_a_reply_arrives_the_scrollback_holds_each_row_once(text, places, columns, rows):
    cuts = [0, *sorted(int(place * len(text)) for place in places), len(text)]
    streamed = drawn([text[start:stop] for start, stop in pairwise(cuts)], columns, rows)
    assert all_rows(streamed, columns, rows) == all_rows(drawn([], columns, rows, text), columns, rows)


def test_a_growing_paragraph_costs_little_more_than_its_words():
    words = [f"word{n} " for n in range(200)]
    assert len(drawn([word + " " * (len(word) % 2) for word in words], 80, 24)) < 2 * len("".join(words))


def test_code_has_no_margin_and_no_line_break_of_ours():
    line = "echo " + "long " * 30 + "end"
    assert f"\r\n{line}\r\n" in drawn([], 40, 24, f"- item\n\n  ```\n  {line}\n  ```")


def test_a_link_whose_address_arrives_late_does_not_lose_it():
    chunks = ["See [the docs][1].\n\nMore.\n\nAnd more.\n\n", "[1]: https://example.com/docs"]
    assert "https://example.com/docs" in all_rows(drawn(chunks, 80, 24))


@pytest.fixture
def run(open_terminal):
    return lambda *arguments, **options: open_terminal(*arguments, ready="", **options)


def test_on_a_terminal_the_answer_is_drawn_and_the_status_line_passes(run, server):
    seen = [threading.Event(), threading.Event()]
    thoughts = (text for text in ["pondering deeply", "."] if text != "." or seen[0].wait(PATIENCE))
    words = (
        text
        for text in ["### Title\n\n**bold** $\\alpha$", " end"]
        if text != " end" or seen[1].wait(PATIENCE)
    )
    server.plan(Say(words, thinking=thoughts))
    terminal = run("-q", "no", "quotes")
    terminal.wait_for("pondering deeply")
    terminal.type("typed meanwhile")
    seen[0].set()
    terminal.wait_for("bold α")
    seen[1].set()
    assert finished(terminal) == "Title\n\nbold α end"
    assert server.exchanges[0].mentions("no quotes")
    assert b"###" not in terminal.output and termios.tcgetattr(terminal.fd) == terminal.modes_at_start


def test_a_tool_shows_only_while_it_runs(run, server, folder):
    command = "until test -e go; do sleep 0.05; done"
    server.plan(Say("Before.", calls=[("run_command", {"command": command})]), Say("After."))
    terminal = run("--allow", "run_command", "-q", "hi")
    terminal.wait_for("until test -e go")
    (folder / "go").touch()
    assert finished(terminal) == "Before.\n\nAfter."


def test_a_stall_does_not_look_like_progress_and_ctrl_c_keeps_what_came(run, server):
    server.plan(Say(["So far", ""], frames=1, stalls=True))
    terminal = run("-q", "hi")
    terminal.wait_for("Nothing has arrived for")
    terminal.type("\x03")
    assert finished(terminal, 130) == "So far"


@pytest.mark.parametrize(("arguments", "environ"), [(["--raw"], {}), (["-q"], {"TERM": "dumb"})])
def test_raw_text_is_exact_on_a_terminal_too(run, server, arguments, environ):
    server.plan(Say("### Title $\\alpha$"))
    terminal = run(*arguments, "hi", **environ)
    assert finished(terminal) == "### Title $\\alpha$" and b"\x1b" not in terminal.output


def test_a_reply_cannot_control_the_terminal_through_any_part_of_the_drawing(run, server):
    hostile = "a\x1b]52;c;aGk=\x07\x1b[2J\x9b2J"
    server.plan(
        Say(
            f"{hostile}\n\n```{hostile}\n{hostile}\n```\n\n[x](http://{hostile})",
            thinking=[hostile],
            interval=0.2,
        )
    )
    terminal = run("-q", "hi")
    assert "52;c" in finished(terminal)
    assert not re.search("[\x1b\x07\x9b]", re.sub(r"\x1b\[[0-9;]*m|\x1b\[[AK]", "", terminal.output.decode()))


def test_drawing_does_not_import_textual(flags, folder):
    probe = "import atexit, sys; atexit.register(lambda: print('textual' in sys.modules, 'markdown_it' in sys.modules))"
    program = [sys.executable, "-c", f"{probe}; from tether_tui.cli import main; main()"]
    for arguments in (["-q", "hi"], ["--inline", "/exit"]):
        terminal = Terminal([*flags, *arguments], folder, program=program)
        assert finished(terminal).endswith("False True")
        terminal.close()


@pytest.mark.parametrize("arguments", [["-q"], ["--raw"], ["--plain"], ["--inline"]])
def test_a_frozen_terminal_holds_up_neither_reading_nor_saving_and_then_catches_up(
    run, server, tether, configure, arguments
):
    configure("[stream]\ncapacity = 2")  # so that a consumer which waited would soon hold up the reply
    is_frozen = threading.Event()
    words = [f"w{n}\n\n" for n in range(1500)]
    server.plan(
        Say((word for word in words if word != words[1] or is_frozen.wait(PATIENCE)), interval=0.0005)
    )
    terminal = run(*arguments, "hi")
    terminal.wait_for("w0")
    freeze(terminal)
    is_frozen.set()
    wait_until(lambda: "turn/end" in tether("log").stdout)
    assert "w1499" in tether("export").stdout and b"w1499" not in terminal.output
    freeze(terminal, False)
    wait_until(lambda: b"w1499" in terminal.output)
    assert re.findall(r"w\d+", all_rows(terminal.output)) == "".join(words).split()


@pytest.mark.parametrize(
    ("arguments", "status"), [(["-q"], 130), (["--raw"], 130), (["--plain"], 0), (["--inline"], 0)]
)
def test_a_signal_ends_it_while_the_terminal_is_frozen(run, server, tether, arguments, status):
    server.plan(Say((f"w{n} " for n in count()), interval=0.01))
    terminal = run(*arguments, "hi")
    terminal.wait_for("w1")
    freeze(terminal)
    sent = server.exchanges[0].sent
    wait_until(lambda: server.exchanges[0].sent > sent + 2000)
    terminal.process.send_signal(signal.SIGTERM)
    assert terminal.process.wait(PATIENCE) == status
    assert termios.tcgetattr(terminal.fd) == terminal.modes_at_start
    assert '"cancelled"' in tether("log").stdout


def test_piped_input_opens_the_app_and_quitting_leaves_the_last_exchange(flags, folder, server):
    server.plan(Say("An old answer"), Say("### Title\n\n**bold**"))
    shell = ["sh", "-c", 'echo "from the pipe" | "$@"', "sh", *TETHER]
    terminal = Terminal([*flags, "review", "this"], folder, program=shell)
    try:
        terminal.wait_for("An old answer")
        terminal.wait_for("○ ready")
        terminal.send("and now?")
        terminal.wait_for("bold")
        terminal.type("\x11")
        finished(terminal)
    finally:
        terminal.close()
    assert server.exchanges[0].mentions("from the pipe") and server.exchanges[0].mentions("review this")
    left = all_rows(terminal.output.rpartition(b"\x1b[?1049l")[2])
    assert re.search(r"and now\?\n\nTitle\n\nbold\n\nTo go on: tether ", left) and "An old" not in left


def test_quitting_in_mid_reply_says_that_it_is_unfinished(open_terminal, server):
    server.plan(Say(["Half a thought", " and the rest"], frames=2, stalls=True))
    terminal = open_terminal("hi", ready="Half a thought")
    terminal.type("\x11")
    finished(terminal)
    left = all_rows(terminal.output.rpartition(b"\x1b[?1049l")[2])
    assert re.search(r"Half a thought.*(had not finished|stopped)", left, re.DOTALL)


def test_quitting_does_not_draw_all_of_a_huge_reply(open_terminal, server):
    server.plan(Say("The start.\n\n" + "More words.\n\n" * 5000 + "The end."))
    terminal = open_terminal("hi", ready="The end.")
    terminal.type("\x11")
    finished(terminal)
    left = terminal.output.rpartition(b"\x1b[?1049l")[2].decode()
    assert "The start." in left and "The rest is saved" in left and "The end." not in left


@pytest.mark.skipif(not shutil.which("tmux"), reason="tmux is not installed")
def test_narrowing_the_window_in_mid_reply_leaves_each_word_once(server, flags, folder):
    def tmux(*words):
        command = ["tmux", "-u", "-S", "socket", "-f", "/dev/null", *map(str, words)]
        return subprocess.check_output(command, cwd=folder, env=environment(), text=True)

    def shown():
        return tmux("capture-pane", "-p", "-S", "-")

    def pane_columns():
        with Path(tmux("display", "-p", "#{pane_tty}").strip()).open() as pane:
            return os.get_terminal_size(pane.fileno()).columns

    narrowed, words = threading.Event(), [f"word{n}" for n in range(60)]
    server.plan(Say(text for text in [" ".join(words), " end"] if text != " end" or narrowed.wait(PATIENCE)))
    line = f"seq 30; {shlex.join([*TETHER, *flags, '-q', 'hi'])}; echo over; read line"
    tmux("new-session", "-d", "-x", 80, "-y", 24, line)
    try:
        wait_until(lambda: words[-1] in shown(), shown)
        tmux("resize-window", "-x", 33)
        wait_until(lambda: pane_columns() == 33)
        narrowed.set()
        wait_until(lambda: "over" in shown(), shown)
        assert shown().split() == [*map(str, range(1, 31)), *words, "end", "over"]
    finally:
        tmux("kill-server")


def test_a_terminal_that_may_not_wrap_again_has_no_finished_row_erased():
    region = LiveRegion()
    region.redraw(["finished"], ["x" * 80, "y" * 80], 80, 24)
    assert region.redraw([], ["x" * 40], 40, 24).count("\x1b[A") == 1
