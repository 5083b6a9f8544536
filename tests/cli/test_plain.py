from tests.support.dialects import Say
from tests.support.terminal import wait_until


def test_a_plain_chat_asks_stops_and_never_redraws(open_terminal, server, folder):
    server.plan(
        Say("Wait\x1b[2J.", calls=[("run_command", {"command": "touch made"})], interval=0.05),
        Say(["then silence", ""], frames=1, stalls=True),
    )
    terminal = open_terminal("--plain", ready="You:")
    terminal.type("two\\\nlines\nyes\n")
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


def test_it_reads_a_pipe_to_its_end(tether, flags):
    assert tether(*flags, "--plain", stdin="one\ntwo\n").stdout.count("Assistant: ok") == 2
