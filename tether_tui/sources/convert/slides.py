"""A PowerPoint deck as text: each slide's words, tables and chart data, and the speaker's notes."""

from collections.abc import Iterable, Iterator
from io import BytesIO
from typing import Any

from pptx import Presentation
from pptx.shapes.group import GroupShape
from pptx.shapes.picture import Picture

from tether_tui.core.text import counted
from tether_tui.sources.convert.exchange import Converted, Job, ProgressNote


def convert(job: Job, progress: ProgressNote) -> Converted:
    slides = Presentation(BytesIO(job.data)).slides
    blocks = []
    for number, slide in enumerate(slides, 1):
        progress(f"slide {number:,} of {len(slides):,}")
        lines = [f"[Slide {number}]", *_lines_of(slide.shapes)]
        notes = slide.notes_slide.notes_text_frame if slide.has_notes_slide else None
        if notes and notes.text.strip():
            lines.append(f"Notes: {notes.text}")
        blocks.append("\n".join(lines).replace("\v", "\n"))  # A soft line break arrives as a vertical tab.
    return Converted("\n\n".join(blocks), counted(len(slides), "slide"))


def _lines_of(shapes: Iterable[Any]) -> Iterator[str]:
    for shape in shapes:
        if isinstance(shape, GroupShape):
            yield from _lines_of(shape.shapes)
        elif isinstance(shape, Picture):
            yield "[image]"
        elif shape.has_text_frame:
            paragraphs = shape.text_frame.paragraphs
            yield from ("  " * one.level + one.text for one in paragraphs if one.text.strip())
        elif getattr(shape, "has_table", False):
            yield from (_row(cell.text for cell in row.cells) for row in shape.table.rows)
        elif getattr(shape, "has_chart", False):
            yield from _chart_lines(shape.chart)


def _chart_lines(chart: Any) -> Iterator[str]:
    yield f"[chart: {chart.chart_title.text_frame.text}]" if chart.has_title else "[chart]"
    try:
        for plot in chart.plots:
            yield _row(["", *plot.categories])
            yield from (_row([series.name, *series.values]) for series in plot.series)
    except ValueError, NotImplementedError:  # python-pptx does not know every type of chart.
        yield "(its data cannot be read)"


def _row(cells: Iterable[object]) -> str:
    return "| " + " | ".join("" if cell is None else " ".join(str(cell).split()) for cell in cells) + " |"
