"""The real program, on a pseudo-terminal."""

import os
import re
import signal
import sys
import termios
from itertools import count
from pathlib import Path

import pytest

from tests.support.dialects import Say
from tests.support.terminal import wait_until

KEY = "sk-secret-0123456789"


def counting():
    return Say((f"Line {number} of the reply.\n\n" for number in count()), interval=0.02)


def assert_left_as_found(terminal):
    wait_until(lambda: terminal.output.count(b"\x1b[?1049l") == terminal.output.count(b"\x1b[?1049h"))
    wait_until(lambda: termios.tcgetattr(terminal.fd) == terminal.modes_at_start)
    wait_until(lambda: dict(re.findall(rb"\x1b\[\?(\d+)([hl])", terminal.output)).get(b"1004") == b"l")
    modes = dict(re.findall(rb"\x1b\[\?(\d+)([hl])", terminal.output))
    assert {mode for mode, state in modes.items() if state == b"h"} == {
        b"7",
        b"25",
    }  # wrapping, and the cursor
    assert terminal.output.count(b"\x1b[22;2t") == terminal.output.count(b"\x1b[23;2t")


def test_a_megabyte_paste_loses_no_character_and_never_sends_by_itself(open_terminal, server):
    text = "".join(f"line {number}\t你好\u2028\x0c \x1b[A\n" for number in range(45_000))
    terminal = open_terminal()
    terminal.type(f"\x1b[200~{text.replace(chr(10), chr(13))}\x1b[201~end")
    terminal.wait_for(f"[Text 1: {len(text):,} characters]end")
    assert server.exchanges == []
    terminal.type("\r")
    terminal.wait_for("characters in all")
    wait_until(lambda: server.exchanges)
    assert server.exchanges[0].body["messages"][-1]["content"] == f"{text}end"


def test_an_input_methods_text_arrives_whole_with_the_cursor_after_it(open_terminal):
    terminal, text = open_terminal(), "今日は良い天気ですね"
    terminal.type(f"你好\x1b[0;;{':'.join(str(ord(character)) for character in text)}u")
    terminal.wait_for(f"› 你好{text}")
    wait_until(lambda: (terminal.screen.cursor.x, terminal.screen.cursor.y) == (3 + 2 * 12, 22))


def test_a_resize_during_a_reply_redraws_it_and_escape_still_stops_it(open_terminal, server):
    server.plan(counting())
    terminal = open_terminal("count")
    terminal.wait_for("● streaming")
    for columns, rows in ((50, 12), (130, 45)):
        terminal.resize(columns, rows)
        wait_until(
            lambda width=columns: (
                "─" * width in terminal.text and terminal.text.split("\n")[-1].startswith(" ● streaming")
            ),
            lambda: terminal.text,
        )
    terminal.type("\x1b")
    wait_until(server.exchanges[0].hung_up.is_set)
    terminal.wait_for("■ stopped")


def test_suspend_gives_the_terminal_back_and_resume_takes_it_again(open_terminal):
    terminal = open_terminal()
    terminal.type("a draft\x1a")
    wait_until(
        lambda: Path(f"/proc/{terminal.process.pid}/stat").read_text().rpartition(")")[2].split()[0] == "T"
    )
    assert_left_as_found(terminal)
    terminal.screen.reset()
    terminal.process.send_signal(signal.SIGCONT)
    terminal.wait_for("› a draft")
    terminal.type("!")
    terminal.wait_for("› a draft!")


@pytest.mark.parametrize("way", ["\x11", "\x04", "/quit\r", signal.SIGTERM, signal.SIGHUP])
def test_leaving_restores_the_terminal_saves_the_reply_and_says_how_to_resume(
    open_terminal, server, tether, way
):
    server.plan(counting())
    terminal = open_terminal("count", ready="Line 2")
    terminal.type(way) if isinstance(way, str) else terminal.process.send_signal(way)
    assert terminal.process.wait() == 0
    assert_left_as_found(terminal)
    wait_until(lambda: f"--resume {tether('list').stdout.split()[0]}".encode() in terminal.output)
    assert '"finish":"cancelled"' in tether("log").stdout


def test_a_closed_terminal_ends_the_program_with_the_reply_saved(open_terminal, server, tether):
    server.plan(counting())
    terminal = open_terminal("count", ready="Line 2")
    os.dup2(os.open(os.devnull, os.O_RDONLY), terminal.fd)  # closes our end
    wait_until(lambda: terminal.process.poll() is not None)
    assert "Line 2" in tether("export").stdout


def test_ctrl_c_twice_quits(open_terminal):
    terminal = open_terminal()
    terminal.type("\x03\x03")
    assert terminal.process.wait() == 0


def test_a_crash_restores_the_terminal_and_shows_no_variables(open_terminal):
    sabotage = (
        "import os, tether_tui.cli as cli, tether_tui.ui.chat as chat\n"
        "def note_input(*_):\n    key = os.environ['TETHER_API_KEY']\n    raise RuntimeError('boom')\n"
        "chat.ChatScreen.note_input = note_input; cli.main()"
    )
    terminal = open_terminal(program=[sys.executable, "-c", sabotage], TETHER_API_KEY=KEY)
    terminal.type("x")
    assert terminal.process.wait() == 1
    assert_left_as_found(terminal)
    wait_until(lambda: b"boom" in terminal.output)
    assert KEY.encode() not in terminal.output


def test_a_draft_survives_a_kill(open_terminal, home):
    terminal = open_terminal()
    terminal.type("half a thought")
    wait_until(lambda: b"half a thought" in (home / "tether.db-wal").read_bytes())
    terminal.process.kill()
    terminal.process.wait()
    assert "› half a thought" in open_terminal(ready="half a").text


def test_the_draft_can_be_written_in_an_editor_while_a_reply_goes_on(open_terminal, server):
    server.plan(counting())
    terminal = open_terminal("count", ready="Line 2", EDITOR="sleep 1; sed -i s/draft/edited/")
    terminal.type("a draft\x07")
    terminal.wait_for("› a edited")
    terminal.type("!")
    terminal.wait_for("› a edited!")


def test_the_title_follows_the_conversation_and_only_an_unfocused_terminal_is_rung(open_terminal):
    terminal = open_terminal("the topic", ready="ok\n")
    wait_until(lambda: terminal.screen.title == "the topic · tether")
    assert b"\x1b]9;" not in terminal.output
    terminal.type("again\r\x1b[O")
    wait_until(lambda: b"\x1b]9;Tether: the reply is finished\x07\x07" in terminal.output)


def test_outside_text_is_drawn_as_text_everywhere(open_terminal, server):
    hostile = "[/x][@click=app.quit]\x1b]52;c;aGk=\x07\x1b]0;owned\x07\x9b2J"
    server.plan(
        Say(
            f"{hostile}\n```{hostile}\n{hostile}",
            [hostile],
            [("run_command", {"command": hostile}), (hostile, {})],
        )
    )
    terminal = open_terminal(hostile, ready="Run this command?", columns=120, rows=40)
    terminal.type("\x14\x1bOQ")
    terminal.wait_for("Inspector")
    terminal.type("\x13")
    terminal.wait_for("needs approval")
    assert "[/x][@click=app.quit]␛]52" in terminal.text
    assert not any(sequence.encode() in terminal.output for sequence in ("\x1b]52", "\x1b]0;", "\x9b"))


def test_no_color_uses_no_colour(open_terminal, server):
    server.plan(Say("# Title\n`code` and [a link](https://example.org)"))
    terminal = open_terminal("hi", ready="a link", NO_COLOR="1")
    assert not re.search(rb"\x1b\[(\d+;)*(3[0-8]|4[0-8]|9[0-7])[;m]", terminal.output)


@pytest.mark.parametrize(
    ("demo", "steps"),
    [
        (
            "cancel",
            [
                ("1 2 3", "\x1b"),
                ("the client closed the connection", ""),
                ("2 of 4", "\r"),
                ("3 of 4", "\x1b"),
                ("4 of 4", ""),
            ],
        ),
        (
            "backpressure",
            [
                ("1 2 3", "\x1bp"),
                ("BLOCKED", ""),
                ("3 of 6", "\x1bo"),
                ("4 of 6", "\x1bo"),
                ("5 of 6", "\x1bp"),
                ("6 of 6", ""),
            ],
        ),
        ("faults", [("retrying in", ""), ("2 of 4", "\r"), ("3 of 4", "\r"), ("4 of 4", "")]),
    ],
)
def test_a_demo_can_be_followed_to_its_end(open_terminal, home, demo, steps):
    terminal = open_terminal("demo", demo, ready="1 of", columns=100, rows=34)
    for awaited, keys in steps:
        terminal.wait_for(awaited)
        terminal.type(keys)
    terminal.type("\x11")
    assert terminal.process.wait() == 0 and not home.exists()
