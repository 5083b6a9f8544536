import asyncio
import base64
import io
import re

import psutil
import pytest
from PIL import Image

from tests.support.drawing import screen, screen_with_assets, viewing
from tether_tui.config.themes import theme_for_terminal
from tether_tui.core.messages import Attachment, Message
from tether_tui.render import assets, kitty
from tether_tui.render.colours import Colours
from tether_tui.render.targets import OpenImage
from tether_tui.render.workers import run_worker

FLOW = "graph LR\n  A[Ask the model] --> B{Is it done} -->|yes| C[Show the answer] --> D[Save it all]"


def fenced(source):
    return f"```mermaid\n{source}\n```"


async def test_a_diagram_is_drawn_to_fit_with_its_source_a_fold_away():
    viewport = viewing(fenced(FLOW), width=40)
    assert "graph LR" in screen(viewport)
    drawing = await screen_with_assets(viewport)
    assert "graph" not in drawing
    assert all(word in drawing for word in ("│", "Ask", "done", "yes", "Save", "show source"))
    assert max(map(len, drawing.splitlines())) <= 40
    viewport.folds = {viewport.parts(0)[0].fold: True}
    assert "graph LR" in screen(viewport)
    assert viewport.code_at(0, 0) == FLOW


@pytest.mark.parametrize(
    ("source", "width"),
    [
        ("nonsense here", 60),
        ("graph TD\n  A[open --> B", 60),
        ("graph TD\n  A -->", 60),
        ("sequenceDiagram\n  A->>B: hi\n  A=>B: lost words", 60),
        (FLOW, 12),
    ],
)
async def test_a_diagram_that_does_not_parse_or_fit_stays_code(source, width):
    viewport = viewing(fenced(source), width=width)
    as_code = screen(viewport)
    assert await screen_with_assets(viewport) == as_code


def test_a_diagram_is_not_laid_out_until_its_fence_closes():
    viewport = viewing(Message("m", "assistant", f"```mermaid\n{FLOW}\n"))
    screen(viewport)
    assert not any(isinstance(asset, assets.Drawing) for asset in viewport.missing_assets())


TANGLE = "graph TD\n" + "".join(f"n{a}-->n{b}\n" for a in range(60) for b in range(60))


def workers():
    return [one for one in psutil.Process().children() if "workers" in " ".join(one.cmdline())]


async def test_a_worker_that_is_cancelled_or_too_slow_is_ended():
    assert await run_worker("mermaid", TANGLE.encode(), seconds=0.05) == []
    task = asyncio.create_task(run_worker("mermaid", TANGLE.encode()))
    while not workers():
        await asyncio.sleep(0.01)
    task.cancel()
    await asyncio.wait([task])
    assert not workers()


class Images:
    def __init__(self, data, send_graphics=None):
        self.data, self.send_graphics = data, send_graphics

    async def read(self, image):
        return self.data


def flag():
    image = Image.new("RGB", (400, 200), "red")
    image.paste("blue", (0, 100, 400, 200))
    image.save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def with_image(name):
    return viewing(
        Message(name, "user", "Look", attachments=(Attachment("flag.png", "image/png", 9),)), width=70
    )


async def test_an_attached_image_is_a_picture_in_half_blocks_or_in_shades():
    viewport = with_image("blocks")
    await screen_with_assets(viewport, Images(flag()))
    top, *_, bottom = picture = [row for _, row in viewport.lines if "▀" in row.spans[-1][0]]
    assert (len(picture), top.indent, top.target_at(9)) == (16, 66, OpenImage("blocks", 0))
    theme = theme_for_terminal(None)
    assert [Colours(theme).segments(row, 70)[1].style.color.triplet for row in (top, bottom)] == [
        pytest.approx((255, 0, 0), abs=4),
        pytest.approx((0, 0, 255), abs=4),
    ]
    assert Colours(theme, has_colour=False).segments(top, 70)[1].text == "░" * 64


async def test_a_terminal_with_graphics_is_sent_the_image_and_given_cells_that_stand_for_it():
    written = []
    text = await screen_with_assets(with_image("graphics"), Images(flag(), written.append))
    png = base64.b64decode("".join(re.findall(r";([^\x1b]*)", written[0])))
    assert Image.open(io.BytesIO(png)).size == (400, 200)
    assert "c=64,r=16" in written[0]
    assert text.count("\U0010eeee") == 64 * 16


def test_only_terminals_that_know_the_placeholders_are_sent_images():
    versions = ["", "tmux 3.4", "kitty(0.26.5)", "kitty(0.28.0)", "kitty(1.0.0)", "ghostty 1.1.3"]
    assert list(filter(kitty.has_placeholders, versions)) == versions[3:]


async def test_a_damaged_image_keeps_its_name():
    assert (
        await screen_with_assets(with_image("damaged"), Images(flag()[:60])) == "▌ Look\n  + flag.png · 9 B"
    )


def test_an_image_in_markdown_is_never_fetched():
    viewport = viewing("![x](http://127.0.0.1:1/a.png)")
    screen(viewport)
    assert viewport.missing_assets() == []
