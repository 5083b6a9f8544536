"""A conversation's current branch, as a Markdown document."""

from collections.abc import Iterable, Iterator

from tether_tui.core.messages import UNFINISHED, Message
from tether_tui.render.fencing import fenced
from tether_tui.sessions.exporting.transcript import (
    SPEAKERS,
    ExportedComparison,
    ExportedTranscript,
    has_content,
)


def pieces(transcripts: Iterable[ExportedTranscript]) -> Iterator[str]:
    for number, transcript in enumerate(transcripts):
        blocks = filter(None, _line(transcript, None))
        yield "\n" * bool(number) + "\n\n".join([f"# {transcript.title}", *blocks]) + "\n"


def _line(transcript: ExportedTranscript, start: str | None, label: str = "") -> Iterator[str]:
    """Other branches are left out, except for the columns of a comparison."""
    for step in transcript.line(start):
        if isinstance(step, Message):
            yield from _blocks(step, label)
            label = ""
        elif isinstance(step, ExportedComparison):
            yield f"*Compared: {', '.join(column.label for column in step.columns)}.*"
            for column in step.columns:
                if column.goes_on:
                    label = f"{column.label}, kept"
                elif column.start:
                    yield from _line(transcript, column.start, column.label)
                else:
                    yield f"## Assistant ({column.label})\n\n*No answer.*"


def _blocks(message: Message, label: str) -> Iterator[str]:
    if not has_content(message):
        return
    label = label or message.model
    yield f"## {SPEAKERS[message.role]}" + (f" ({label})" if label else "")
    yield from (f"*Attached: {attachment.name}*" for attachment in message.attachments)
    if message.thinking:
        yield f"<details><summary>Thinking</summary>\n\n{message.thinking.strip()}\n\n</details>"
    yield message.text.strip("\n")
    for call in message.calls:
        yield f"**{call.name}** ({call.result.outcome if call.result else 'no result'})"
        yield fenced(call.arguments, "json")
        if call.result and call.result.content:
            yield fenced(call.result.content, "text")
    yield "\n".join(f"- {source.title} {source.url or ''}".rstrip() for source in message.citations)
    if message.finish in UNFINISHED:
        yield f"*Unfinished: {message.finish}.*"
