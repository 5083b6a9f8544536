"""Markdown as the transcript draws it."""

from tether_tui.core.conversation import ConversationState
from tether_tui.core.messages import Message
from tether_tui.render import assets
from tether_tui.render.document import Document
from tether_tui.render.layout import rows_of
from tether_tui.render.rows import roles_of
from tether_tui.render.selection import Selection
from tether_tui.render.viewport import Point, Viewport
from tether_tui.render.widths import shown


def rows(text, width=60, is_finished=True):
    document = Document()
    document.update(text, is_finished=is_finished)
    return [row for piece in document.pieces for row in rows_of(piece, width)]


def as_text(rows):
    return "\n".join("".join(shown(text) for text, _ in row.spans).rstrip() for row in rows)


def drawn(*arguments, **named):
    return as_text(rows(*arguments, **named))


def with_role(role, text):
    return "".join(part for row in rows(text) for part, style in row.spans if role in roles_of(style).split())


def viewing(*messages, width=60):
    """A string stands for a finished reply."""
    viewport = Viewport()
    viewport.width = width
    replies = (
        Message(f"m{n}", "assistant", one, finish="stop") if isinstance(one, str) else one
        for n, one in enumerate(messages)
    )
    viewport.update(ConversationState(messages=tuple(replies)))
    return viewport


def screen(viewport):
    viewport.allow_parsing()
    lines = viewport.lay_out(500)
    return screen(viewport) if viewport.is_catching_up else as_text(row for _, row in lines).strip("\n")


async def screen_with_assets(viewport, images=None):
    screen(viewport)
    for asset in viewport.missing_assets():
        await assets.prepare(asset, images)
    return screen(viewport)


def all_copied(viewport):
    screen(viewport)
    (first, _), *_, (last, row) = viewport.lines
    return Selection(Point(first, 0), Point(last, len(row.text))).text(viewport).strip("\n")
