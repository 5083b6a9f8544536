"""Cuts a block into pieces, and says how the parser can start again after each.

Where a block is cut depends only on the text before the cut, never on how that text arrived.
"""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from msgspec.structs import replace

from tether_tui.render.markdown import unfenced
from tether_tui.render.markdown.blocks import Leaf, ParsedBlocks
from tether_tui.render.markdown.columns import widened
from tether_tui.render.markdown.feed import BREAK_END, BREAK_START, STAND_IN, without_forced_breaks
from tether_tui.render.markdown.mend import mended
from tether_tui.render.pieces import Cells, Piece

SETTLED_LINE = 1000  # characters, after which an unfinished line will not turn into another block
_TABLE_ROWS = 20
_TABLE_CHARACTERS = 8000
_CODE_CHARACTERS = 6000
_CODE_LINES = (8, 40, 256)  # cut at a top-level line; at any line; even inside a comment
_PROSE_CHARACTERS = (600, 3000, 6000)  # cut at a line's end; at a sentence's; anywhere
UNCUT_PROSE = 2000  # a piece that is shorter than this is cut only at a line's end
_PROSE_BREAK = re.compile(rf"[^\s{BREAK_START}](?=[ \t]*\n)|([.!?](?= )|[。！？])")
_NOT_SPACE = re.compile(r"\S")
_SPACE_AFTER_A_CUT = re.compile(r"[ \t]*\n?")
_TASK = re.compile(r"\[([ xX])\] +")


class Split(NamedTuple):
    pieces: list[Piece]
    final: int = 0  # how many of them no later text can change
    resume_at: int = 0  # where in the source the next one starts
    reopener: str = ""  # what puts the parser back inside the block, once its containers are open


def split(leaf: Leaf, template: Piece, source: ParsedBlocks, *, is_arriving: bool) -> Split:
    """`template` has all that the first piece has, but for its text."""
    match leaf.kind:
        case "code":
            result = _split_code(leaf, template, source)
        case "table":
            result = _split_table(leaf, template, source, is_arriving)
        case "paragraph":
            result = _split_prose(leaf, template, source)
        case _:
            return Split([replace(template, text=without_forced_breaks(leaf.text))])
    result.pieces[1:] = map(sequel, result.pieces[1:])
    last = result.pieces[-1]
    if last.continues and not (last.text or last.rows):
        result.pieces.pop()
    return result


def sequel(piece: Piece) -> Piece:
    return replace(piece, prefix=piece.hanging, gap=None, continues=True)


def _split_code(leaf: Leaf, template: Piece, source: ParsedBlocks) -> Split:
    lines = leaf.text.split("\n")
    nesting = leaf.token.meta.get("nesting")
    body_start = leaf.start + template.is_fenced
    # Only an ordinary fence can be reopened with no line of its body.
    in_context = template.continues and (bool(nesting) or not template.is_fenced)
    del lines[:in_context]
    is_diagram = template.is_diagram_source
    cuts = list(_code_cuts(lines, at_blank_lines=template.is_fenced, only_if_long=is_diagram))
    texts = ["\n".join(lines[start:stop]) + "\n" for start, stop in pairwise([0, *cuts, len(lines)])]
    texts[-1] = texts[-1].removesuffix("\n")
    pieces = [
        replace(
            template, text=without_forced_breaks(text), starts_mid_line=BREAK_END in text.partition("\n")[0]
        )
        for text in texts
    ]
    if is_diagram and not cuts and not template.continues and leaf.end - body_start >= len(lines):
        pieces[0] = replace(pieces[0], is_diagram=True)  # the block is longer by its closing fence
    starts = [body_start + in_context + cut for cut in cuts]
    if leaf.token.type == "unfenced_code":  # an unfinished line may yet turn out to be prose
        starts = [start for start in starts if start + 1 < len(source.lines)]
    if not starts:
        return Split(pieces)
    reopener = unfenced.REOPENER if leaf.token.type == "unfenced_code" else source.head_of(leaf)
    if nesting:
        reopener += nesting[starts[-1] - body_start].value.format(fence=leaf.token.markup)
    return Split(pieces, len(starts), source.offsets[starts[-1]], reopener)


def _code_cuts(lines: list[str], *, at_blank_lines: bool, only_if_long: bool) -> Iterator[int]:
    """The lines that start a piece. Each piece is highlighted afresh, so none starts inside a comment."""
    at_top_level, anywhere, at_most = _CODE_LINES
    start = size = 0
    for number, line in enumerate(lines if lines[-1] else lines[:-1]):
        length = number - start
        if length >= at_most or size >= _CODE_CHARACTERS:
            is_cut = at_blank_lines or bool(line.strip())
        elif only_if_long or length < at_top_level or not line.strip():
            is_cut = False
        else:
            is_candidate = length >= anywhere or line[0] not in " \t)]}<"
            is_cut = is_candidate and _is_outside_comments("\n".join(lines[start:number]))
        if is_cut:
            yield number
            start, size = number, 0
        size += len(line)


def _is_outside_comments(code: str) -> bool:
    is_in_string = any(code.count(quote) % 2 for quote in ('"""', "'''", "`"))
    return not is_in_string and code.rfind("/*") <= code.rfind("*/")


def _split_table(leaf: Leaf, template: Piece, source: ParsedBlocks, is_arriving: bool) -> Split:
    """Each piece's columns fit all the rows up to its last."""
    header, *body = (tuple(map(without_forced_breaks, cells)) for cells in leaf.rows)
    if is_arriving and body:
        body[-1] = tuple(map(mended, body[-1]))
    cuts = list(_table_cuts(header, body))
    columns = template.columns or widened((), [header])
    pieces = []
    for start, stop in pairwise([0, *cuts, len(body)]):
        columns = widened(columns, body[start:stop])
        pieces.append(replace(template, header=header, rows=tuple(body[start:stop]), columns=columns))
    if not cuts:
        return Split(pieces)
    return Split(pieces, len(cuts), source.offsets[leaf.head_end + cuts[-1]], source.head_of(leaf))


def _table_cuts(header: Cells, body: list[Cells]) -> Iterator[int]:
    header_size = sum(map(len, header))  # on a narrow screen, each row is drawn with the header's words
    start = size = 0
    for number, cells in enumerate(body):
        if number - start >= _TABLE_ROWS or size >= _TABLE_CHARACTERS:
            yield number
            start, size = number, 0
        size += header_size + sum(map(len, cells))


def _split_prose(leaf: Leaf, template: Piece, source: ParsedBlocks) -> Split:
    text = leaf.text.lstrip().removeprefix(STAND_IN) if template.continues else leaf.text
    cuts = list(_prose_cuts(text))
    pieces = []
    for start, stop in pairwise([0, *cuts, len(text)]):
        if (start or template.continues) and (space := _SPACE_AFTER_A_CUT.match(text, start, stop)):
            start = space.end()
        pieces.append(replace(template, text=without_forced_breaks(text[start:stop])))
    if not template.continues and leaf.starts_list_item:
        pieces[0] = _as_task(pieces[0])
    final = resume_at = 0
    for cut in cuts:
        number = leaf.start + text.count("\n", 0, cut)
        line = source.lines[number].rstrip()
        lines_that_decide = 2 if "|" in line else 1  # the next line may make this one a table's header
        if number + lines_that_decide >= len(source.lines) and len(line) < SETTLED_LINE:
            break
        # Counted from the end of the line, since the parser has taken the markers off its start.
        after_cut = text[cut:].partition("\n")[0].rstrip()
        final, resume_at = final + 1, source.offsets[number] + len(line) - len(after_cut)
    return Split(pieces, final, resume_at, f"{source.before_block(leaf.start, leaf.token.level)}{STAND_IN}")


def _prose_cuts(text: str) -> Iterator[int]:
    """Each cut follows a character that is not a space, and has more text after it."""
    by_line, by_sentence, anywhere = _PROSE_CHARACTERS
    start = 0
    while len(text) - start > by_line:
        breaks = _PROSE_BREAK.finditer(text, start + by_line, start + anywhere)
        natural = (found for found in breaks if not found[1] or found.start() - start >= by_sentence)
        found = next((one for one in natural if _is_balanced(text[start : one.end()])), None)
        found = found or _NOT_SPACE.search(text, start + anywhere)
        if found is None or found.end() == len(text):
            return
        yield (start := found.end())


def _is_balanced(text: str) -> bool:
    pairs = (*map(text.count, ("`", "**", "~~", "$$")), text.count("*") - text.count(" * "))
    are_closed = text.count("[") == text.count("]") and text.count("\\begin{") == text.count("\\end{")
    return are_closed and not any(count % 2 for count in pairs)


def _as_task(piece: Piece) -> Piece:
    if not (task := _TASK.match(piece.text)):
        return piece
    box = "☐ " if task[1] == " " else "☑ "
    text = piece.text[task.end() :]
    if piece.prefix.endswith((". ", ") ")):  # the box takes the place of a bullet, but not of a number
        return replace(piece, text=box + text)
    return replace(piece, text=text, prefix=piece.prefix[:-2] + box)
