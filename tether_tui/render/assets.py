"""What is too slow to make while a frame is drawn: lexers, diagrams and pictures.

Layout draws a plain stand-in, and the viewport reports what was missing. Whoever shows the viewport
awaits `prepare` for each, and draws again.
"""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from msgspec import Struct

from tether_tui.render.code import find_lexer

_MOST_KEPT = 256

# Gives the bytes of a message's attachment, from the message's id and the attachment's index.
AttachmentReader = Callable[[str, int], Awaitable[bytes]]


class Highlighter(Struct, frozen=True):
    language: str


Asset = Highlighter

# None stands for an asset that could not be made, so that it is not asked for again.
ready: dict[Asset, Any] = {}


async def prepare(asset: Asset, read_attachment: AttachmentReader | None = None) -> None:
    """Never blocks the event loop, and can be cancelled at any point."""
    ready[asset] = await asyncio.to_thread(find_lexer, asset.language)
    if len(ready) > _MOST_KEPT:
        del ready[next(iter(ready))]
