"""A conversation's current branch, as a Markdown document."""

from collections.abc import Iterable, Iterator

from tether_tui.core.messages import UNFINISHED, Message
from tether_tui.render.fencing import fenced
from tether_tui.sessions.exporting.transcript import Transcript

_HEADINGS = {"user": "You", "assistant": "Assistant", "summary": "Summary of earlier messages"}


def pieces(transcripts: Iterable[Transcript]) -> Iterator[str]:
    for number, transcript in enumerate(transcripts):
        blocks = [block for message in transcript.current_branch() for block in _blocks(message)]
        yield "\n" * bool(number) + "\n\n".join([f"# {transcript.title}", *filter(None, blocks)]) + "\n"


def _blocks(message: Message) -> Iterator[str]:
    is_empty = not (message.text or message.attachments or message.thinking or message.calls)
    if message.role == "continuation" or (is_empty and not message.finish):
        return
    yield f"## {_HEADINGS[message.role]}" + (f" ({message.model})" if message.model else "")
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
