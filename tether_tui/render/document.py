"""A Markdown text that grows: its finished pieces are kept, and only its tail is parsed again.

To go on from the middle of a list, quote, fence, table or paragraph, the parser is given a few
lines that put it back in the same state, followed by the tail.
"""

import re
import time
from itertools import pairwise, zip_longest
from typing import NamedTuple

from msgspec.structs import replace

from tether_tui.render.blocks import Container, Leaf, ParsedBlocks
from tether_tui.render.pieces import TABLE_ROWS, Piece, code_cuts, prose_cuts

_SLICE = 8192  # characters parsed between looks at the clock
_SETTLED_LINE = 1000  # characters, after which an unfinished line will not turn into another block
_STAND_IN = "x"  # for the part of a paragraph that is finished
# A last line that is so far only markup: what it will become is not yet known.
_UNDECIDED_LINE = re.compile(r"[-*_+=#`~|:>$\\\[ \t]{0,200}(\d{1,9}[.)]? ?)?")
_LETTER = re.compile(r"[^\W\d_]")
_TASK = re.compile(r"\[([ xX])\] +")


class _Split(NamedTuple):
    """A leaf, cut into pieces."""

    pieces: list[Piece]
    resume_points: list[int]  # for each piece that is final, where in the source the next one starts


class Document:
    def __init__(self, gutter: str = "", roles: str = "", first_gap: str | None = None) -> None:
        self._gutter = gutter
        self._roles = roles
        self._first_gap = first_gap
        self._start_over()

    def _start_over(self) -> None:
        self.pieces: list[Piece] = []
        self.parsed = 0  # characters given to the parser, in all
        self._frozen = 0  # how many pieces are final
        self._text = ""
        self._fed = 0
        self._is_finished = False
        self._tail = ""  # the text that is not yet final
        self._context = ""  # what the parser is given before the tail
        self._containers: tuple[Container, ...] = ()  # those that the context opens
        self._continued: Piece | None = None  # the last final piece, if the context reopens its block

    def update(self, text: str, *, is_finished: bool, deadline: float = float("inf")) -> bool:
        """Returns False if it stopped at the deadline with text left over."""
        if text is not self._text:
            if not text.startswith(self._text):
                self._start_over()
            self._text = text
        while self._fed < len(text) or is_finished != self._is_finished:
            stop = self._fed + max(_SLICE, len(self._tail))
            new = text[self._fed : stop]
            if new.startswith("\n") and text[self._fed - 1 : self._fed] == "\r":
                new = new[1:]
            self._tail += new.replace("\r\n", "\n").replace("\r", "\n")
            self._fed = min(stop, len(text))
            self._is_finished = is_finished and self._fed == len(text)
            self._parse()
            if self._fed < len(text) and time.monotonic() > deadline:
                return False
        return True

    def _parse(self) -> None:
        text = self._context + self._tail
        last_line = text.rfind("\n") + 1
        is_undecided = not self._is_finished and _UNDECIDED_LINE.fullmatch(text, last_line)
        context_lines = self._context.count("\n") + self._context.endswith(_STAND_IN)
        source = ParsedBlocks(text[:last_line] if is_undecided else text, self._containers, context_lines)
        self.parsed += len(source.text)

        leaves, continued = source.leaves, self._continued
        in_context = sum(leaf.start < context_lines for leaf in leaves)
        first = in_context - 1 if continued else in_context
        numbers = range(first, len(leaves))
        last_settled = next((n for n in reversed(numbers) if _is_settled(leaves[n], source)), None)

        del self.pieces[self._frozen :]
        for number in numbers:
            leaf = leaves[number]
            before = leaves[number - 1] if number else None
            template = _sequel(continued) if continued and number == first else self._template(leaf, before)
            pieces, resume_points = _split(leaf, template, source)
            if number == last_settled and resume_points:
                self._frozen = len(self.pieces) + len(resume_points)
                self._resume_inside(leaf, source, pieces[len(resume_points) - 1])
                self._tail = text[resume_points[-1] :]
            elif number == last_settled and number > first and before and before.kind != "plain":
                self._frozen = len(self.pieces)
                self._resume_after(before)
                self._tail = text[source.offsets[before.end] :]
            self.pieces += pieces
        if not self._is_finished and len(self.pieces) > self._frozen and not text.endswith("\n\n"):
            self.pieces[-1] = replace(self.pieces[-1], is_open=True)

    def _template(self, leaf: Leaf, before: Leaf | None) -> Piece:
        """All that the leaf's first piece has, but for its text."""
        old, fresh = (
            leaf.containers[: leaf.containers_with_prior_leaf],
            leaf.containers[leaf.containers_with_prior_leaf :],
        )
        margin = self._gutter + "".join(container.hanging for container in old)
        if before is None:
            gap = self._first_gap
        else:
            is_tight = before.end == leaf.start and _is_in_list(before) and _is_in_list(leaf)
            gap = None if is_tight else margin
        is_quoted = any(container.is_quote for container in leaf.containers)
        return Piece(
            leaf.kind,
            prefix=margin + "".join(container.marker for container in fresh),
            hanging=margin + "".join(container.hanging for container in fresh),
            gap=gap,
            roles=f"{self._roles} quote" if is_quoted else self._roles,
            info=leaf.info,
        )

    def _resume_after(self, leaf: Leaf) -> None:
        self._context = _openers(leaf.containers) or "#\n"  # an empty heading, which no line can join
        self._containers = leaf.containers
        self._continued = None

    def _resume_inside(self, leaf: Leaf, source: ParsedBlocks, last_final: Piece) -> None:
        if leaf.kind == "paragraph":
            head = f"{source.before_block(leaf.start, leaf.token.level)}{_STAND_IN}"
        else:
            head = source.text[source.offsets[leaf.start] : source.offsets[leaf.head_end]]
        self._context = _openers(leaf.containers[: leaf.containers_opened_above]) + head
        self._containers = leaf.containers
        self._continued = last_final


def _openers(containers: tuple[Container, ...]) -> str:
    """Of containers that were opened on one line, the innermost's opener stands for all."""
    nested = zip_longest(containers, containers[1:])
    return "".join(outer.opener for outer, inner in nested if not (inner and inner.shares_line))


def _sequel(piece: Piece) -> Piece:
    return replace(piece, prefix=piece.hanging, gap=None, continues=True)


def _is_in_list(leaf: Leaf) -> bool:
    return not all(container.is_quote for container in leaf.containers)


def _is_settled(leaf: Leaf, source: ParsedBlocks) -> bool:
    """Whether a block starts here, whatever text is still to come."""
    if leaf.head_end < len(source.lines):
        return True
    if leaf.kind == "maths":  # more on its first line would make it part of a paragraph
        return False
    line = source.lines[-1]
    return len(line) > _SETTLED_LINE or bool("```" not in line and _LETTER.search(line))


def _split(leaf: Leaf, template: Piece, source: ParsedBlocks) -> _Split:
    if template.kind != leaf.kind and leaf.kind != "heading":
        template = replace(template, kind=leaf.kind, info=leaf.info, continues=False)
    if leaf.kind == "code":
        pieces, points = _split_code(leaf, template, source)
    elif leaf.kind == "table":
        pieces, points = _split_table(leaf, template, source)
    elif leaf.kind == "paragraph" or (leaf.kind == "heading" and leaf.end - leaf.start > 1):
        pieces, points = _split_prose(leaf, template, source)
    else:
        return _Split([replace(template, text=leaf.text)], [])
    pieces[1:] = map(_sequel, pieces[1:])
    return _Split([piece for piece in pieces if piece.text or piece.rows or not piece.continues], points)


def _split_code(leaf: Leaf, template: Piece, source: ParsedBlocks) -> _Split:
    lines = leaf.text.split("\n")
    first_line = leaf.start
    if leaf.token.type == "fence":
        first_line += 1
    elif template.continues:  # its first line is in the context, to reopen it
        first_line += 1
        del lines[0]
    cuts = list(code_cuts(lines))
    texts = ["\n".join(lines[start:stop]) + "\n" for start, stop in pairwise([0, *cuts, len(lines)])]
    texts[-1] = texts[-1].removesuffix("\n")
    pieces = [replace(template, text=text) for text in texts]
    return _Split(pieces, [source.offsets[first_line + cut] for cut in cuts])


def _split_table(leaf: Leaf, template: Piece, source: ParsedBlocks) -> _Split:
    header, *body = leaf.rows
    template = replace(template, sample=template.sample or (header, *body[:TABLE_ROWS]))
    starts = range(0, len(body) or 1, TABLE_ROWS)
    pieces = [replace(template, rows=tuple(body[start : start + TABLE_ROWS])) for start in starts]
    return _Split(pieces, [source.offsets[leaf.head_end + start] for start in starts[1:]])


def _split_prose(leaf: Leaf, template: Piece, source: ParsedBlocks) -> _Split:
    text = leaf.text.removeprefix(_STAND_IN) if template.continues else leaf.text
    cuts = list(prose_cuts(text))
    if cuts:  # too long for a heading, whatever line comes under it
        template = replace(template, kind="paragraph", info="")
    bounds = pairwise([0, *cuts, len(text)])
    pieces = [replace(template, text=text[start:stop].strip()) for start, stop in bounds]
    if (
        not template.continues
        and leaf.containers_with_prior_leaf < len(leaf.containers)
        and _is_in_list(leaf)
    ):
        pieces[0] = _as_task(pieces[0])
    if leaf.kind != "paragraph":
        return _Split(pieces, [])
    points = []
    for cut in cuts:
        number = leaf.start + text.count("\n", 0, cut)
        line = source.lines[number].rstrip()
        if "|" in line and number + 2 >= len(source.lines) and len(line) < _SETTLED_LINE:
            break  # the next line may yet make this one a table's header
        # Counted from the end of the line, since the parser has taken the markers off its start.
        after_cut = text[cut:].partition("\n")[0].rstrip()
        points.append(source.offsets[number] + len(line) - len(after_cut))
    return _Split(pieces, points)


def _as_task(piece: Piece) -> Piece:
    if not (task := _TASK.match(piece.text)):
        return piece
    box = "☐ " if task[1] == " " else "☑ "
    text = piece.text[task.end() :]
    if piece.prefix.endswith(". "):  # the box takes the place of a bullet, but not of a number
        return replace(piece, text=box + text)
    return replace(piece, text=text, prefix=piece.prefix[:-2] + box)
