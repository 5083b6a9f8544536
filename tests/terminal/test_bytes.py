"""What the real app sends the terminal. A slower machine draws fewer frames, and so sends less."""

from benchmarks.documents import document, tokens
from tests.support.dialects import Say
from tests.support.terminal import wait_until


def test_a_streamed_reply_costs_a_few_bytes_for_each_character(open_terminal, server):
    text = document("mixed", 3000) + "The end."
    server.plan(Say(tokens(text, 12), interval=0.01))
    terminal = open_terminal(columns=120, rows=20)
    before = len(terminal.output)
    terminal.send("go")
    wait_until(lambda: "The end." in terminal.text and "○ ready" in terminal.text, lambda: terminal.text)
    assert len(terminal.output) - before < 10 * len(text)
