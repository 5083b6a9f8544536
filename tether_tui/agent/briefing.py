"""Puts into words what the model is told about where it is. Nothing here does I/O.

The first message's briefing becomes the preamble of the system prompt. A later one becomes a note on its own
message, because a changed system prompt would break prompt caches and Claude's signed thinking.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from tether_tui.core.messages import Briefing, Message
from tether_tui.core.request import Options

NOTHING = Briefing()


def briefed(path: Sequence[Message], options: Options) -> tuple[str | None, list[Message]]:
    """The whole system prompt, and the messages with their notes."""
    first = told = _allowed(path[0].briefing if path else None, options)
    told_by: dict[str | None, Briefing] = {}
    messages = []
    for message in path:
        note = ""
        if message.briefing:
            briefing = _allowed(message.briefing, options)
            note, told = _news(told, briefing), briefing
        elif message.role == "summary":  # The notes on the messages that it stands in for are no longer sent.
            note = _news(first, told_by.get(message.covers, told))
        told_by[message.id] = told
        messages.append(
            replace(message, text=f"<context>\n{note}\n</context>\n\n{message.text}") if note else message
        )
    return "\n\n".join(filter(None, [_news(NOTHING, first), options.system])) or None, messages


def preamble(briefing: Briefing | None, options: Options) -> str:
    return _news(NOTHING, _allowed(briefing, options))


def last_told(path: Sequence[Message]) -> Briefing:
    return next((message.briefing for message in reversed(path) if message.briefing), NOTHING)


def _allowed(briefing: Briefing | None, options: Options) -> Briefing:
    """Switching the preamble off leaves the project's instructions, which have a switch of their own."""
    if briefing is None or options.preamble:
        return briefing or NOTHING
    return Briefing(instructions_file=briefing.instructions_file, instructions=briefing.instructions)


def _news(old: Briefing, new: Briefing) -> str:
    facts = [
        (old.date, new.date, f"Today is {new.date}."),
        (old.is_in_terminal, new.is_in_terminal, "Your answer is drawn as Markdown in a terminal."),
        (old.folder, new.folder, f"Your tools work in the folder {new.folder}."),
        (old.system, new.system, f"The system is {new.system}."),
        (old.shell, new.shell, f"Commands run in {new.shell}."),
    ]
    paragraphs = [" ".join(sentence for was, now, sentence in facts if now and now != was)]
    if new.instructions and new.instructions != old.instructions:
        source = f"from {new.instructions_file}" + (
            ", in place of the earlier ones" if old.instructions else ""
        )
        paragraphs.append(f"The project's instructions, {source}:\n\n{new.instructions}")
    elif old.instructions and not new.instructions:
        paragraphs.append(f"The instructions from {old.instructions_file} no longer apply.")
    return "\n\n".join(filter(None, paragraphs))
