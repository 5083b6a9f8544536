"""The sample app as a process of its own, on a pseudo-terminal."""

import os
import shlex
import shutil
import signal
import sys
import termios
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from tests.support.terminal import PATIENCE, Terminal, wait_until

SAMPLE, ROOT = [sys.executable, "-m", "tests.terminal.sample"], str(Path(__file__).parents[2])
ENTER, LEAVE = b"\x1b[?1049h", b"\x1b[?1049l"
PANEL, SIDE, STREAM, EDIT, CRASH, THREADS = "\x1bOP", "\x1bOQ", "\x1bOR", "\x1bOS", "\x1b[15~", "\x1b[17~"


@pytest.fixture
def terminal(tmp_path):
    terminal = Terminal([], tmp_path, program=SAMPLE, PYTHONPATH=ROOT)
    terminal.wait_for("ready")
    yield terminal
    with suppress(OSError):
        terminal.close()


def wait_for_words(folder, count):
    """Until that many more have streamed."""
    (words := folder / "words").touch()
    target = words.stat().st_size + count
    wait_until(lambda: words.stat().st_size >= target)


def freeze(terminal, folder):
    """Until the terminal has no room left. Each word costs it over 20 bytes."""
    terminal.is_reading.clear()
    terminal.type(STREAM)
    wait_for_words(folder, 2000)


def is_restored(terminal):
    has_left = terminal.output.rfind(LEAVE) > terminal.output.rfind(ENTER)
    return has_left and termios.tcgetattr(terminal.fd) == terminal.modes_at_start


def is_stopped(terminal):
    return psutil.Process(terminal.process.pid).status() == psutil.STATUS_STOPPED


def test_a_frozen_terminal_holds_nothing_up_and_catches_up_with_one_frame(terminal, tmp_path):
    freeze(terminal, tmp_path)
    wait_for_words(tmp_path, 100)
    skipped = (tmp_path / "words").stat().st_size
    wait_for_words(tmp_path, 400)
    terminal.type(STREAM + "typed")
    terminal.is_reading.set()
    terminal.wait_for("ended at")
    terminal.wait_for("typed")
    assert f"w{(tmp_path / 'words').stat().st_size - 1}\n" in terminal.text
    assert f"w{skipped}".encode() not in terminal.output


def test_quitting_does_not_wait_for_a_frozen_terminal_and_restores_it_when_it_thaws(terminal, tmp_path):
    freeze(terminal, tmp_path)
    terminal.type("\x03")
    assert terminal.process.wait(PATIENCE) == 0
    terminal.is_reading.set()
    wait_until(lambda: is_restored(terminal))
    assert os.get_blocking(terminal.child_fd)


def test_stop_and_continue_leave_one_reader_and_put_back_what_the_shell_changed(terminal):
    terminal.process.send_signal(signal.SIGSTOP)
    wait_until(lambda: is_stopped(terminal))
    termios.tcsetattr(terminal.child_fd, termios.TCSANOW, terminal.modes_at_start)
    os.write(terminal.child_fd, b"\x1b[2J[1]+ Stopped")
    terminal.wait_for("Stopped")
    terminal.process.send_signal(signal.SIGCONT)
    wait_until(lambda: "ready" in terminal.text and "Stopped" not in terminal.text)
    terminal.type(THREADS)
    terminal.wait_for("threads: 1")
    terminal.type("\x03")
    wait_until(lambda: is_restored(terminal))
    assert terminal.output.count(b"\x1b[>5u") == terminal.output.count(b"\x1b[<u")


def test_ctrl_z_gives_the_terminal_back_until_the_process_is_continued(terminal):
    terminal.type("\x1a")
    wait_until(lambda: is_stopped(terminal) and is_restored(terminal))
    os.write(terminal.child_fd, b"\x1b[2Jshell")
    terminal.wait_for("shell")
    terminal.process.send_signal(signal.SIGCONT)
    terminal.wait_for("ready")
    terminal.type(THREADS)
    terminal.wait_for("threads: 1")


def test_another_program_has_the_terminal_to_itself_while_the_stream_goes_on(terminal, tmp_path):
    terminal.type(STREAM + EDIT)
    wait_until(lambda: terminal.output.endswith(b"editing\r\n"))
    wait_for_words(tmp_path, 50)
    assert terminal.output.endswith(b"editing\r\n")
    assert is_restored(terminal)
    terminal.type("\n")
    wait_until(lambda: terminal.output.count(ENTER) == 2)
    terminal.type(STREAM)
    terminal.wait_for("ended at")
    assert "editing" not in terminal.text


def test_a_resize_is_followed_and_repaints_even_if_the_size_ends_up_the_same(terminal):
    terminal.resize(60, 10)
    wait_until(lambda: terminal.text.splitlines()[-1:] == ["ready"] and terminal.text.count("\n") == 9)
    os.write(terminal.child_fd, b"\x1b[2Jreflowed")
    wait_until(lambda: b"reflowed" in terminal.output)
    terminal.process.send_signal(signal.SIGWINCH)
    wait_until(lambda: "ready" in terminal.text and "reflowed" not in terminal.text)


def test_the_app_ends_when_its_terminal_has_gone(terminal):
    terminal.type(STREAM)
    terminal.wait_for("w9")
    terminal.is_reading.clear()
    with Path(os.devnull).open() as nothing:
        os.dup2(nothing.fileno(), terminal.fd)
    assert terminal.process.wait(PATIENCE) == 0


def test_the_answer_about_the_background_is_used_and_never_typed(terminal):
    assert b"\x1b]11;?" in terminal.output
    terminal.type("a\x1b]11;rgb:ffff/fafa/f0f0\x1b\\b")
    terminal.wait_for(" ab\nbackground (255, 250, 240)")


def test_a_crash_restores_the_terminal_and_prints_no_local_variable(terminal):
    terminal.type(CRASH)
    assert terminal.process.wait(PATIENCE) == 1
    wait_until(lambda: b"This is a bug" in terminal.output and is_restored(terminal))
    assert b"RuntimeError: broken by 10 characters" in terminal.output
    assert b"sk-private" not in terminal.output


@pytest.mark.skipif(not shutil.which("bash"), reason="bash is not installed")
def test_after_bg_and_fg_an_editor_gets_ordinary_lines_and_not_the_shells_own_modes(tmp_path):
    terminal = Terminal([], tmp_path, program=["bash", "--norc", "-i"], PYTHONPATH=ROOT, PS1="shell> ")
    try:
        terminal.type(f"{shlex.join(SAMPLE)}\n")
        terminal.wait_for("ready")
        (app,) = psutil.Process(terminal.process.pid).children()
        terminal.type("\x1a")
        wait_until(lambda: b"shell> " in terminal.output.partition(b"Stopped")[2])
        app.resume()  # as `bg` does, but with the shell sure to be at its prompt
        wait_until(lambda: app.status() == psutil.STATUS_STOPPED)
        assert terminal.output.count(ENTER) == 1
        terminal.type("fg\n")
        wait_until(lambda: terminal.output.count(ENTER) > 1)
        terminal.type(EDIT)
        wait_until(lambda: terminal.output.endswith(b"editing\r\n"))
        assert is_restored(terminal)
    finally:
        for process in psutil.Process(terminal.process.pid).children(recursive=True):
            process.kill()
        terminal.close()
