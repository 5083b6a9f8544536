"""Lays out paragraphs, headings and formulas."""

import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from tether_tui.render import maths
from tether_tui.render.markdown.inline import growing_spans, inline_spans, summary_spans
from tether_tui.render.markdown.mend import mended
from tether_tui.render.pieces import Piece
from tether_tui.render.rows import Clickable, Row, Span, cut, roles_of, wrap
from tether_tui.render.targets import Formula
from tether_tui.render.widths import width_of

_HEADINGS = {"": "", "1": "heading underline", "2": "heading"}
_FORMULA_INDENT = "  "
# What a line's later rows hang under: its indentation, and a bullet that Markdown does not know.
_LEAD = re.compile(r"[ \t]*(?:[•◦▪‣–—●] +)?")
_CLOSER = re.compile(r"\$\$|\\\]")
_PUNCTUATION = re.compile(r"\s*([.,;]?)\s*")


def prose_rows(piece: Piece, measure: int, width: int) -> Iterator[Row]:
    """Text is wrapped at `measure`, but a displayed formula may take the whole `width`."""
    for line in _lines(_spans(piece)):
        start = 0
        for index, (_, style) in enumerate(line):
            if not (isinstance(style, Clickable) and isinstance(formula := style.target, Formula)):
                continue
            if not formula.is_displayed:
                continue
            before = line[start:index]
            ending = _PUNCTUATION.fullmatch(_text(line[index + 1 :]))
            rows = _drawn(formula, roles_of(style), width, ending[1] if ending else "")
            if len(rows) > 1 or (rows and ending and not _text(before).strip()):
                if _text(before).strip():
                    yield from _wrapped(before, measure)
                yield from rows
                start = len(line) if ending else index + 1
        if not start:
            yield from _wrapped(line, measure)
        elif start < len(line):
            rest = _text(line[start:])
            yield from _wrapped(list(cut(line[start:], len(rest) - len(rest.lstrip()), len(rest))), measure)


def _drawn(formula: Formula, roles: str, width: int, punctuation: str = "") -> list[Row]:
    lines = maths.in_two_dimensions(formula.source, width - len(_FORMULA_INDENT), punctuation) or ()
    style = Clickable(roles.replace(" strong underline", ""), Formula(formula.source + punctuation))
    return [Row(((_FORMULA_INDENT, ""), (line or " ", style)), gutter=1) for line in lines]


def _spans(piece: Piece) -> tuple[Span, ...]:
    text, roles = piece.text, piece.roles
    if piece.kind == "summary":
        return summary_spans(text, roles)
    if piece.kind == "maths":
        if not _CLOSER.search(text, 2):  # half a formula is shown as it was written
            return ((text, roles),)
        return inline_spans(text, roles, piece.references)
    if piece.kind == "heading":
        roles += f" {_HEADINGS.get(piece.info, 'strong')}"
    elif piece.is_arriving and text.startswith("|") and "\n" not in text:  # the header of a table to come
        text = " │ ".join(cell.strip() for cell in text.strip("|").split("|"))
        roles += " strong"
    if not piece.is_arriving:
        return inline_spans(text, roles, piece.references)
    return growing_spans(mended(text), roles, piece.references)


def _lines(spans: Sequence[Span]) -> list[list[Span]]:
    lines: list[list[Span]] = [[]]
    for text, style in spans:
        first, *others = text.split("\n")
        lines[-1].append((first, style))
        lines += ([(other, style)] for other in others)
    return lines


def _text(spans: Sequence[Span]) -> str:
    return "".join(text for text, _ in spans)


def _wrapped(line: Sequence[Span], width: int) -> list[Row]:
    text = _text(line)
    lead = _LEAD.findall(text[:width])[0]
    indent = width_of(lead)
    if not 0 < indent <= width // 2:
        return wrap(line, width)
    first, *others = wrap(list(cut(line, len(lead), len(text))), width - indent)
    hanging = [Row(((" " * indent, ""), *row.spans), gutter=1, end=row.end) for row in others]
    return [replace(first, spans=(*cut(line, 0, len(lead)), *first.spans)), *hanging]
