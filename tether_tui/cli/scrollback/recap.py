"""Leaves the last exchange in the scrollback when the app's screen has gone."""

from collections.abc import Callable, Sequence

from tether_tui.cli.scrollback.printer import ScrollbackPrinter
from tether_tui.cli.writer import Writer
from tether_tui.config.themes import Theme
from tether_tui.core.conversation import ConversationState
from tether_tui.core.messages import Message
from tether_tui.core.text import one_line
from tether_tui.render.continuation import rejoined


async def print_last_exchange(state: ConversationState, writer: Writer, theme: Callable[[], Theme]) -> None:
    printer = ScrollbackPrinter(writer, theme)
    shared = _from_last_prompt(state.recent())
    for message in rejoined(shared):
        printer.show_message(message)
    for run in state.runs:
        if messages := _from_last_prompt(run.recent()):
            printer.show_note(one_line(run.label), "heading")
        for message in rejoined(messages):
            printer.show_message(message)
    printer.hurry()
    await printer.settle()
    writer.write("\n")


def _from_last_prompt(messages: Sequence[Message]) -> list[Message]:
    start = max((at for at, message in enumerate(messages) if message.role == "user"), default=0)
    return [message for message in messages[start:] if message.role != "summary"]
