"""The promises, on a real terminal that freezes, is stopped, or is one of several."""

import os
import random
import signal
import sqlite3
import subprocess
from contextlib import closing, contextmanager
from itertools import count

import pytest

from tests.support.dialects import Say
from tests.support.terminal import TETHER, Terminal, environment, wait_until


def stored(home):
    """The log and the drafts, as one text."""
    with closing(sqlite3.connect(home / "tether.db")) as db:
        tables = ("events", "messages", "drafts", "open_turns")
        return str([db.execute(f"SELECT * FROM {table}").fetchall() for table in tables])


def freeze(terminal):
    """Fills the terminal's buffer too, so that the very next write would block."""
    terminal.is_reading.clear()
    filler = os.open(os.ttyname(terminal.child_fd), os.O_WRONLY | os.O_NONBLOCK | os.O_NOCTTY)
    with pytest.raises(BlockingIOError):
        while os.write(filler, b"\0" * 512):
            pass
    os.close(filler)


def cells(terminal):
    screen = terminal.screen
    return [
        [(cell.data, cell.bg, cell.reverse, cell.data != " " and (cell.fg, cell.bold)) for cell in row]
        for row in ([screen.buffer[y][x] for x in range(screen.columns)] for y in range(screen.lines))
    ]


@pytest.mark.parametrize("way", ["\x1b", "\x03", signal.SIGTERM])
def test_reading_saving_and_stopping_go_on_while_the_terminal_is_frozen(
    open_terminal, server, home, tether, way
):
    sent = count()
    server.plan(Say((f"w{number}x " for number in sent), interval=0.002))
    terminal = open_terminal("count", ready="streaming")
    freeze(terminal)
    wait_until(lambda: "w600x" in stored(home))
    terminal.type(way) if isinstance(way, str) else terminal.process.send_signal(way)
    wait_until(server.exchanges[0].hung_up.is_set)
    wait_until(lambda: '"finish":"cancelled"' in tether("log").stdout)
    if isinstance(way, str):
        terminal.is_reading.set()
        terminal.wait_for("■ stopped")
        assert tether("export").stdout.split("x ")[-2].split()[-1] in terminal.text
    else:
        wait_until(lambda: terminal.process.poll() is not None)


def test_a_paste_arrives_whole_after_the_program_was_stopped_and_continued(open_terminal, server):
    terminal = open_terminal()
    for _ in range(3):
        terminal.process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, terminal.process.pid, os.WSTOPPED)
        before = len(terminal.output)
        terminal.process.send_signal(signal.SIGCONT)
        wait_until(lambda before=before: b"ready" in terminal.output[before:])
    terminal.send(text := " ".join(map(str, range(30_000))))
    wait_until(lambda: server.exchanges)
    assert server.exchanges[0].body["messages"][-1]["content"] == text


@pytest.mark.parametrize(("keys", "awaited"), [("", "the end"), ("\x10", "Commands"), ("\x06你", "matches")])
def test_what_is_painted_bit_by_bit_equals_a_full_repaint(open_terminal, server, keys, awaited):
    lines = [f"- **{number}** 你好 `code` {'word ' * (number % 23)}\n" for number in range(90)]
    server.plan(
        Say(
            [*(line[n : n + 9] for line in lines for n in range(0, len(line), 9)), "\nthe end"],
            interval=0.001,
        )
    )
    terminal = open_terminal(columns=120, rows=30)
    terminal.type(f"\x0fgo\ra draft{keys}")
    terminal.wait_for(awaited if keys != "\x06你" else "Find")
    wait_until(lambda: server.exchanges and "tok/s" in terminal.text, lambda: terminal.text)
    assert "Tools" in terminal.text and all("Tools" not in row[:60] for row in terminal.text.split("\n"))

    def repaint_is_the_same():
        painted = cells(terminal)
        terminal.screen.reset()
        terminal.process.send_signal(signal.SIGCONT)  # after which nothing on the terminal is trusted
        terminal.wait_for("tok/s")
        return cells(terminal) == painted

    assert repaint_is_the_same()


@contextmanager
def attached(flags, folder):
    """A server, and a terminal that is attached to it."""
    serving = subprocess.Popen(
        [*TETHER, *flags, "serve", "--port", "0"],
        stdout=subprocess.PIPE,
        text=True,
        env=environment(TETHER_TOKEN="t"),
    )
    with (
        serving,
        closing(
            Terminal(
                ["--home", str(folder), "attach", serving.stdout.readline().split()[-1]],
                folder,
                TETHER_TOKEN="t",
            )
        ) as terminal,
    ):
        try:
            terminal.wait_for("○ ready")
            yield serving, terminal
        finally:
            serving.kill()


def test_a_draft_typed_while_the_server_is_gone_is_printed_at_the_end(flags, folder):
    with attached(flags, folder) as (serving, terminal):
        serving.send_signal(signal.SIGSTOP)
        terminal.type("words in the dark")
        terminal.wait_for("words in the dark")
        terminal.type("\x11")
        wait_until(lambda: terminal.process.poll() is not None)
        wait_until(lambda: b"words in the dark" in terminal.output.rpartition(b"\x1b[?1049l")[2])


@pytest.mark.parametrize("fate", [signal.SIGSTOP, signal.SIGKILL])
def test_ctrl_c_quits_when_the_server_is_lost_in_mid_reply(flags, folder, server, fate):
    server.plan(Say(["begun", ""], frames=1, stalls=True))
    with attached(flags, folder) as (serving, terminal):
        terminal.send("go")
        terminal.wait_for("begun")
        serving.send_signal(fate)
        terminal.type("\x03" * 3)
        wait_until(lambda: terminal.process.poll() is not None, lambda: terminal.text)


@pytest.mark.parametrize("seed", range(max(1, int(os.environ.get("WALKS", "4")) // 2)))
def test_no_typed_word_is_lost_by_two_windows_that_freeze_and_quit(open_terminal, server, home, seed):
    chance, typed = random.Random(seed), []
    server.otherwise = lambda _: Say(["word "] * 40, interval=0.01)
    windows = [open_terminal("the start", ready="word")]
    windows.append(open_terminal("-c", ready="the start"))

    def quit_window(terminal):
        terminal.type("\x11")
        wait_until(lambda: terminal.process.poll() is not None, lambda: terminal.text)

    for step in range(30):
        terminal = windows[number := chance.randrange(2)]
        match chance.choice(["type", "type", "send", "send", "stop", "new", "freeze", "thaw", "quit"]):
            case "type" | "send" as move:
                typed.append(f"typed{step}z")
                terminal.type(f" {typed[-1]}" + "\r" * (move == "send"))
            case "stop":
                terminal.type("\x1b[27u")
            case "new":
                terminal.type("\x0e")
            case "freeze":
                freeze(terminal)
            case "thaw":
                terminal.is_reading.set()
            case "quit":
                quit_window(terminal)
                windows[number] = open_terminal("-c", ready="›")
    for terminal in windows:
        quit_window(terminal)
    kept = stored(home)
    assert [word for word in typed if word not in kept] == []
