"""Leaves the last exchange in the scrollback when the app's screen has gone."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from tether_tui.cli.scrollback.printer import CUT_SHORT, ScrollbackPrinter
from tether_tui.cli.writer import Writer
from tether_tui.config.themes import Theme
from tether_tui.core.conversation import BranchState, ConversationState
from tether_tui.core.messages import Message
from tether_tui.core.text import one_line
from tether_tui.render.continuation import rejoined

_MOST_CHARACTERS = 20_000  # of one reply, so that quitting stays quick


async def print_last_exchange(state: ConversationState, writer: Writer, theme: Callable[[], Theme]) -> None:
    printer = ScrollbackPrinter(writer, theme)
    _show(state, printer)
    for run in state.runs:
        if run.recent():
            printer.show_note(one_line(run.label), "heading")
            _show(run, printer)
    printer.hurry()
    await printer.settle()
    writer.write("\n")


def _show(branch: BranchState, printer: ScrollbackPrinter) -> None:
    for message in rejoined(_from_last_prompt(branch.recent())):
        is_too_long = message.role == "assistant" and len(message.text) > _MOST_CHARACTERS
        printer.show_message(
            replace(message, text=message.text[:_MOST_CHARACTERS]) if is_too_long else message
        )
        if is_too_long:
            printer.show_note(CUT_SHORT)
    if branch.streaming:  # Half a reply must not pass for a whole one.
        printer.show_note("… The reply had not finished.")


def _from_last_prompt(messages: Sequence[Message]) -> list[Message]:
    start = max((at for at, message in enumerate(messages) if message.role == "user"), default=0)
    return [message for message in messages[start:] if message.role != "summary"]
