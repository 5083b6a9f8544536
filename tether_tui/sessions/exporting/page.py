"""Conversations as one web page. It has no script, and its policy lets it load nothing from anywhere."""

import base64
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from html import escape
from importlib.resources import files
from typing import assert_never

from tether_tui.core.messages import UNFINISHED, Attachment, Message, ToolCall
from tether_tui.core.text import one_line, quantity
from tether_tui.render.headlines import arguments_of, headline, laid_out
from tether_tui.sessions.catalogue import Listing
from tether_tui.sessions.exporting.markup import code_block, from_markdown, link
from tether_tui.sessions.exporting.transcript import (
    SPEAKERS,
    ExportedColumn,
    ExportedComparison,
    ExportedTranscript,
    Fork,
    has_content,
)

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'"
_PICTURES = {"image/png", "image/jpeg", "image/gif", "image/webp"}
_DEEPEST = 20  # browsers limit nesting, so a branch that lies deeper than this goes at the end of the page


def pieces(listings: Sequence[Listing], transcripts: Iterable[ExportedTranscript]) -> Iterator[str]:
    title = listings[0].title if len(listings) == 1 else "Conversations"
    style = files(__package__).joinpath("page.css").read_text(encoding="utf-8")
    yield (
        '<!doctype html>\n<html><head><meta charset="utf-8">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">\n'
        '<meta name="referrer" content="no-referrer">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>{escape(title)}</title>\n<style>\n{style}</style></head>\n<body>\n"
    )
    if len(listings) > 1:
        items = (
            f'<li><a href="#{escape(one.id)}">{escape(one.title or "Untitled")}</a></li>' for one in listings
        )
        yield f"<nav><h1>Conversations</h1><ol>{''.join(items)}</ol></nav>\n"
    for transcript in transcripts:
        yield _Article(transcript).html()
    yield "</body></html>\n"


class _Article:
    def __init__(self, transcript: ExportedTranscript) -> None:
        self._transcript = transcript
        self._put_off: list[str] = []

    def html(self) -> str:
        listing = self._transcript.listing
        date = datetime.fromtimestamp(min(max(listing.created, 0), 1e11), UTC).astimezone()
        parts = [
            f'<article id="{escape(listing.id)}"><header><h1 dir=auto>{escape(self._transcript.title)}</h1>',
            f"<time>{date.day} {date:%B %Y}</time></header>\n",
            self._line(None, 0),
        ]
        for start in self._put_off:  # it grows meanwhile
            parts.append(f'<div class="branch" id="{escape(start)}">{self._line(start, 0)}</div>')
        return "".join(parts) + "</article>\n"

    def _line(self, start: str | None, depth: int) -> str:
        if start and depth > _DEEPEST:
            self._put_off.append(start)
            return f'<p><a href="#{escape(start)}">This branch is at the end of the conversation.</a></p>'
        parts = []
        steps = self._transcript.line(start)
        for step in steps:
            match step:
                case Message():
                    parts.append(_message(step))
                case Fork():
                    parts.append(self._fork(step, depth + 1))
                case ExportedComparison(columns):
                    # The answer that was kept stands in its column, and the line goes on below.
                    kept = next(steps) if any(column.goes_on for column in columns) else None
                    cells = (self._column(column, kept, depth + 1) for column in columns)
                    parts.append(f'<div class="comparison">{"".join(cells)}</div>\n')
                case _:
                    assert_never(step)
        return "".join(parts)

    def _fork(self, fork: Fork, depth: int) -> str:
        parts = []
        for number, start in enumerate(fork.branches, 1):
            if start != fork.taken:
                first = self._transcript[start]
                words = (self._transcript.label_of(start) or first.model, one_line(first.text, 70))
                label = " · ".join(filter(None, (f"Branch {number} of {len(fork.branches)}", *words)))
                parts.append(_folded("branch", label, self._line(start, depth)))
        return "".join(parts)

    def _column(self, column: ExportedColumn, kept: object, depth: int) -> str:
        if column.goes_on and isinstance(kept, Message):
            return f'<div class="kept"><h2>{escape(column.label)} · kept</h2>{_message(kept)}</div>'
        body = self._line(column.start, depth) if column.start else '<p class="note">No answer.</p>'
        return f"<div><h2>{escape(column.label)}</h2>{body}</div>"


def _message(message: Message) -> str:
    if not has_content(message):
        return ""
    parts = [
        f"<h2>{escape(message.model or SPEAKERS[message.role])}</h2>",
        *map(_attachment, message.attachments),
    ]
    if message.thinking:
        parts.append(_folded("thinking", "Thinking", from_markdown(message.thinking)))
    if message.role != "user":
        parts.append(from_markdown(message.text))
    elif message.text:
        parts.append(f'<p class="typed" dir=auto>{escape(message.text)}</p>')
    parts += map(_call, message.calls)
    if message.citations:
        sources = (f"<li>{link(one.url, one.title or one.url or '')}</li>" for one in message.citations)
        parts.append(f'<ol class="sources">{"".join(sources)}</ol>')
    if message.finish in UNFINISHED:
        parts.append(f'<p class="note">Unfinished: {message.finish}.</p>')
    return f'<section class="{message.role}">{"".join(parts)}</section>\n'


def _attachment(attachment: Attachment) -> str:
    """A picture is shown. Any other file is only named, so that sharing the page does not share the file."""
    if attachment.media_type in _PICTURES:
        source = f"data:{attachment.media_type};base64,{base64.b64encode(attachment.data).decode()}"
        return f'<img src="{source}" alt="{escape(attachment.name)}">'
    return f'<p class="note">Attached: {escape(attachment.name)} · {quantity(attachment.size, "B")}</p>'


def _call(call: ToolCall) -> str:
    line, result = headline(call), call.result
    arguments = "\n".join(
        f"{name}: {laid_out(value)}" for name, value in arguments_of(call.arguments).items()
    )
    if result and result.changes:
        blocks = [code_block(change.diff, "diff") for change in result.changes]
    else:
        blocks = [code_block(text) for text in (arguments, result.content if result else "") if text]
    blocks += map(_attachment, result.attachments if result else ())
    label = "".join(text for text, _ in (*line.spans, *line.tail))
    return _folded(f"call {result.outcome if result else 'cancelled'}", label, "".join(blocks))


def _folded(kind: str, label: str, body: str) -> str:
    return f'<details class="{kind}"><summary>{escape(label)}</summary>{body}</details>\n'
