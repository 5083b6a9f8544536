import termios
import threading

from tests.support.dialects import Say
from tests.support.terminal import wait_until


def test_a_plain_chat_asks_stops_and_never_redraws(open_terminal, server, folder):
    typed = threading.Event()
    words = (text for text in ["Wait\x1b[2J", "."] if text != "." or typed.wait())
    server.plan(
        Say(words, calls=[("run_command", {"command": "touch made"})], interval=0.05),
        Say(["then silence", ""], frames=1, stalls=True),
    )
    terminal = open_terminal("--plain", ready="You:")
    terminal.type("two\\\n")
    terminal.wait_for("...")
    terminal.type("lines\n")
    terminal.wait_for("Wait")
    terminal.type("yes\n")
    typed.set()
    terminal.wait_for("Type yes")
    assert not (folder / "made").exists(), "what was typed ahead is no answer"
    terminal.type("yes\n")
    terminal.wait_for("then silence")
    terminal.type("\x03")
    terminal.wait_for("ended early: cancelled.\nYou:")
    terminal.type("\x04")
    wait_until(lambda: terminal.process.poll() == 0)
    assert (folder / "made").exists() and server.exchanges[0].mentions("two\\nlines")
    assert b"\x1b" not in terminal.output


def test_a_paste_is_one_message_however_long_and_waits_for_enter(open_terminal, server):
    terminal = open_terminal("--plain", ready="You:")
    terminal.type(f"one\r{'a' * 6000}\rthree\r")
    terminal.wait_for("three")
    terminal.type("wrong \x17fo\x1b[D你\x7fur")
    terminal.wait_for("\nfour")
    assert not server.exchanges
    terminal.type("\r")
    terminal.wait_for("ok\n\nYou:")
    assert server.exchanges[0].body["messages"][0]["content"] == f"one\n{'a' * 6000}\nthree\nfour"
    terminal.process.terminate()
    terminal.process.wait()
    assert termios.tcgetattr(terminal.fd) == terminal.modes_at_start


def test_a_command_that_it_does_not_have_is_not_sent(tether, flags, server):
    assert tether(*flags, "--plain", stdin="/system x\n").stdout.count("Commands:") == 2
    assert not server.exchanges
    assert "Assistant: ok" in tether(*flags, "--plain", stdin="/health returns 500\n").stdout


def test_it_reads_a_pipe_to_its_end(tether, flags):
    assert tether(*flags, "--plain", stdin="one\ntwo\n").stdout.count("Assistant: ok") == 2
