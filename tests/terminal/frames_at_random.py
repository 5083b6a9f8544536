"""Seeded runs of frames like the app's: columns that grow and scroll, panels, and a modal over them."""

import random

from rich.color import ColorSystem
from rich.console import Console
from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip

from tether_tui.ui.terminal.cells import cells_of

WORDS = [
    "a",
    "of",
    "the",
    "stream",
    "buffer",
    "naïve",
    "背压",
    "流式输出",
    "한글",
    "──",
    "✓",
    " " * 3,
    " " * 14,
]
EMOJI = ["🚀", "✅", "⚠️", "e\u0301", "👩\u200d💻", "हिन्दी"]
STYLES = [
    Style.parse(written)
    for written in (
        "none", "none", "bold", "dim", "bold dim", "italic red", "underline", "reverse", "strike #102030",
        "bold #e0a040 on #202040", "on blue", "link https://example.com",
    )
]  # fmt: skip
_CONSOLE = Console(color_system="truecolor", force_terminal=True)


def frames(seed, width, height, words=WORDS, count=25):
    """Each frame is a list of rows, and each row a list of Strips."""
    rng = random.Random(seed)
    base = rng.choice([Style(), Style(bgcolor="#101010")])

    def line():
        return [Segment(rng.choice(words) + " ", rng.choice(STYLES)) for _ in range(rng.randrange(7))]

    def strip(segments, size):
        return Strip(segments).apply_style(base).adjust_cell_length(size, base)

    columns = [[line() for _ in range(rng.randrange(2 * height))] + [[]] for _ in range(3)]
    header, footer, modal, back, edges = line(), [line()], [], 0, [0, width]
    for _ in range(count):
        for _ in range(rng.randint(1, 3)):
            column = columns[rng.choice([0, 0, 0, 1, 2])]
            match rng.choice(["word", "word", "line", "line", "edit", "back", "footer", "modal", "columns"]):
                case "word":
                    column[-1] = column[-1] + line()[:1]
                case "line":
                    column += [line() for _ in range(rng.randint(1, 4))]
                case "edit":
                    column[-rng.randint(1, min(height, len(column)))] = line()
                case "back":
                    back = rng.choice([0, back + 1, back + 3])
                case "footer":
                    footer = [line() for _ in range(rng.randint(1, 3))]
                case "modal":
                    modal = [] if modal else [line() for _ in range(3)]
                case "columns":
                    edges = [0, *sorted(rng.sample(range(3, width - 2, 3), rng.randrange(3))), width]
        room = height - 1 - len(footer)
        rows = [[strip(header, width)]] + [[] for _ in range(room)] + [[strip(one, width)] for one in footer]
        for column, left, right in zip(columns, edges, edges[1:], strict=False):
            shown = column[: max(len(column) - back, 1)][-room:]
            for y, segments in enumerate(shown + [[]] * (room - len(shown)), 1):
                rows[y].append(strip(segments, right - left))
        for y, segments in enumerate(modal, height // 2):
            under = Strip.join(rows[y])
            rows[y] = [under.crop(0, 5), strip(segments, width - 12), under.crop(width - 7, width)]
        yield rows


def as_cells(frame):
    return [tuple(cells_of(one, one.cell_length, ColorSystem.TRUECOLOR) for one in row) for row in frame]


def as_textual_paints(frame):
    """A full repaint that owes nothing to the painter."""
    return "".join(f"\x1b[{y + 1}H{Strip.join(row).render(_CONSOLE)}" for y, row in enumerate(frame))
