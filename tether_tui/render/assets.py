"""What is too slow to make while a frame is drawn: lexers, diagrams and pictures.

Layout draws a plain stand-in, and the viewport reports what was missing. Whoever shows the viewport
awaits `prepare` for each, and draws again.
"""

import asyncio
from collections.abc import Callable
from typing import Any, Protocol, assert_never

from msgspec import Struct

from tether_tui.core.errors import TetherError
from tether_tui.core.text import encodable
from tether_tui.render.figures import Figure, diagram_figure, picture_figure
from tether_tui.render.targets import OpenImage
from tether_tui.render.workers import run_worker
lazy from tether_tui.render import kitty
lazy from tether_tui.render.code import find_lexer

_MOST_KEPT = 256


class ImageSource(Protocol):
    @property
    def send_graphics(self) -> Callable[[str], None] | None:
        """Writes to a terminal that speaks kitty's protocol."""

    async def read(self, image: OpenImage) -> bytes: ...


class Highlighter(Struct, frozen=True):
    language: str  # or a file's name


class Drawing(Struct, frozen=True):
    mermaid: str


class Thumbnail(Struct, frozen=True):
    image: OpenImage


Asset = Highlighter | Drawing | Thumbnail


class FigureSizes:
    """The sizes that a figure comes in, the widest first. It is hashed by identity, which is quick."""

    def __init__(self, *sizes: Figure) -> None:
        self.sizes = sizes


# A lexer or `Figures`. None stands for an asset that could not be made, so that it is not asked for again.
ready: dict[Asset, Any] = {}


async def prepare(asset: Asset, images: ImageSource | None = None) -> None:
    """Never blocks the event loop, and can be cancelled at any point. With no `images`, none is drawn."""
    try:
        ready[asset] = await _made(asset, images)
    except OSError, TetherError:  # the stand-in stays
        ready[asset] = None
    if len(ready) > _MOST_KEPT:
        del ready[next(iter(ready))]


async def _made(asset: Asset, images: ImageSource | None) -> object:
    match asset:
        case Highlighter(language):
            return await asyncio.to_thread(find_lexer, language)
        case Drawing(mermaid):
            return FigureSizes(*map(diagram_figure, await run_worker("mermaid", encodable(mermaid).encode())))
        case Thumbnail(image):
            return await _picture(image, images) if images else None
        case _:
            assert_never(asset)


async def _picture(image: OpenImage, images: ImageSource) -> FigureSizes | None:
    match await run_worker("thumbnail", await images.read(image)):
        case [png, widest, *narrower]:
            sizes = [picture_figure(pixels) for pixels in (widest, *narrower)]
            if images.send_graphics:
                command, sizes[0] = kitty.placed(png, columns=len(widest[0]), rows=len(sizes[0]))
                images.send_graphics(command)
            return FigureSizes(*sizes)
    return None


def forget_pictures() -> None:
    """A terminal drops its images when another program takes the screen."""
    for asset in [asset for asset in ready if isinstance(asset, Thumbnail)]:
        del ready[asset]
