"""A conversation's current branch, as a Markdown document."""

import re
from collections.abc import Iterator
from sqlite3 import Connection

from tether_tui.core.messages import UNFINISHED, Message
from tether_tui.render.continuation import rejoined
from tether_tui.sessions import conversations, tree

_HEADINGS = {"user": "You", "assistant": "Assistant", "summary": "Summary of earlier messages"}


def export_markdown(db: Connection, conversation: str) -> str:
    record = conversations.get(db, conversation)
    messages = rejoined(tree.path(db, conversation, record.head))
    blocks = [block for message in messages for block in _blocks(message)]
    return "\n\n".join([f"# {record.title or 'Untitled'}", *filter(None, blocks)]) + "\n"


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
        yield _fenced(call.arguments, "json")
        if call.result and call.result.content:
            yield _fenced(call.result.content, "text")
    yield "\n".join(f"- {source.title} {source.url or ''}".rstrip() for source in message.citations)
    if message.finish in UNFINISHED:
        yield f"*Unfinished: {message.finish}.*"


def _fenced(text: str, language: str) -> str:
    fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`*", text)))
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"
