"""Takes the README's pictures of the real program, on a terminal emulator. It needs DejaVu Sans Mono."""

import asyncio
import tempfile
import time
from contextlib import closing
from pathlib import Path

import pyte
from PIL import Image, ImageDraw, ImageFont

from tests.support.terminal import Terminal
from tether_tui.demo.server import DemoServer, Response

IMAGES = Path(__file__).parents[1] / "docs" / "images"
SHOWCASE = Path(__file__).with_name("showcase.json")

_CELL_WIDTH, _CELL_HEIGHT = 9, 18
_FRAME_SECONDS = 0.12
_LAST_FRAME_SECONDS = 5
_DEFAULT_INK, _DEFAULT_GROUND = "dde1e6", "16181d"
_FONTS = {
    is_bold: ImageFont.truetype(f"DejaVuSansMono{'-Bold' * is_bold}.ttf", 15) for is_bold in (False, True)
}
_FAULTY_CODE = """\
def variance(xs):
    mean = sum(xs) / len(xs)
    return sum(x * x for x in xs) / len(xs) - mean**2


print(variance([1e9 + 1, 1e9 + 2, 1e9 + 3]))
"""
_ANSWERS = {
    "small": (
        "Use a **set**: it finds a member in constant time.\n\n```python\nseen = set(items)\n```\n",
        40,
    ),
    "medium": (
        "A set, unless the order matters.\n\n| Type | `x in` |\n|---|---|\n| list | $O(n)$ |\n"
        "| set | $O(1)$ |\n| dict | $O(1)$ |\n\nA dict also keeps the order of its keys.",
        25,
    ),
    "large": (
        "It depends on how often you ask.\n\n- **Once:** the list. Building a set reads every item anyway.\n"
        "- **Many times:** the set, which pays for itself from the second look on. " + "And more. " * 50,
        7,
    ),
}


def picture_of(screen: pyte.Screen) -> Image.Image:
    image = Image.new("RGB", (screen.columns * _CELL_WIDTH, screen.lines * _CELL_HEIGHT))
    pen = ImageDraw.Draw(image)
    cells = [(x, y, screen.buffer[y][x]) for y in range(screen.lines) for x in range(screen.columns)]
    for x, y, cell in cells:
        corner = (x * _CELL_WIDTH, y * _CELL_HEIGHT)
        pen.rectangle([corner, (corner[0] + _CELL_WIDTH, corner[1] + _CELL_HEIGHT)], _colours(cell)[1])
    for x, y, cell in cells:
        pen.text((x * _CELL_WIDTH, y * _CELL_HEIGHT), cell.data, _colours(cell)[0], _FONTS[cell.bold])
    return image


def _colours(cell: pyte.screens.Char) -> tuple[str, str]:
    ink = "#" + cell.fg.replace("default", _DEFAULT_INK)
    ground = "#" + cell.bg.replace("default", _DEFAULT_GROUND)
    return (ground, ink) if cell.reverse else (ink, ground)


def _open(home: Path, *arguments: str, columns: int, rows: int) -> closing[Terminal]:
    flags = ["--home", str(home / "tether"), "--no-save", "--theme", "dark"]
    places = {"HOME": str(home), "TMPDIR": str(home)}  # so that the header shows any folder under `~`
    return closing(Terminal([*flags, *arguments], home / "project", columns, rows, **places))


def animate_a_chat(home: Path) -> None:
    (home / "project" / "stats.py").write_text(_FAULTY_CODE)
    allowed = [f"--allow={tool}" for tool in ("read_file", "edit_file", "run_command")]
    with _open(home, "--replies", str(SHOWCASE), *allowed, columns=96, rows=29) as terminal:
        terminal.wait_for("Thinking")
        frames = []
        while True:
            frames.append(picture_of(terminal.screen))
            if "ready" in terminal.text.split("\n")[-1]:
                break
            time.sleep(_FRAME_SECONDS)
        frames.append(picture_of(terminal.screen))
    frames = [frame.quantize(method=Image.Quantize.MAXCOVERAGE) for frame in frames]
    seconds = [_FRAME_SECONDS] * (len(frames) - 1) + [_LAST_FRAME_SECONDS]
    durations = [round(1000 * one) for one in seconds]
    frames[0].save(IMAGES / "chat.gif", save_all=True, append_images=frames[1:], duration=durations, loop=0)


async def picture_a_comparison(home: Path) -> None:
    async def answer(response: Response, _: int) -> None:
        await response.say(*_ANSWERS[response.model])
        await response.finish()

    server = DemoServer(answer)
    arguments = ["--base-url", await server.start(), "--compare", ",".join(_ANSWERS)]
    with _open(home, *arguments, "List or set, for looking things up?", columns=126, rows=22) as terminal:
        await asyncio.to_thread(terminal.wait_for, "pays for")
        picture_of(terminal.screen).save(IMAGES / "compare.png")
    server.stop()


def picture_backpressure(home: Path) -> None:
    with _open(home, "demo", "backpressure", columns=100, rows=30) as terminal:
        terminal.wait_for("150")
        terminal.type("\x1bp")
        terminal.wait_for("BLOCKED for 2")
        picture_of(terminal.screen).save(IMAGES / "backpressure.png")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        Path(temporary, "project").mkdir()
        animate_a_chat(Path(temporary))
        asyncio.run(picture_a_comparison(Path(temporary)))
        picture_backpressure(Path(temporary))
