"""A Markdown text that grows: its finished pieces are kept, and only its tail is parsed again.

To go on from the middle of a list, quote, fence, table or paragraph, the parser is given a few
lines that put it back in the same state, followed by the tail.
"""

import re
import time
from itertools import pairwise

from msgspec.structs import replace

from tether_tui.render.blocks import Container, Leaf, Source
from tether_tui.render.pieces import TABLE_ROWS, Piece, code_cuts, prose_cuts

_SLICE = 8192  # characters parsed between looks at the clock
_SETTLED_LINE = 1000  # characters, after which an unfinished line will not turn into another block
_STAND_IN = "x"  # for the part of a paragraph that is finished
# A last line that is so far only markup: what it will become is not yet known.
_UNDECIDED_LINE = re.compile(r"[-*_+=#`~|:>$\\\[ \t]{0,200}(\d{1,9}[.)]? ?)?")
_LETTER = re.compile(r"[^\W\d_]")
_TASK = re.compile(r"\[([ xX])\] +")


class Document:
    def __init__(self, gutter: str = "", roles: str = "", first_gap: str | None = None) -> None:
        self._gutter, self._roles, self._first_gap = gutter, roles, first_gap
        self._start_over()

    def _start_over(self) -> None:
        self.pieces: list[Piece] = []
        self.parsed = 0  # characters given to the parser, in all
        self._frozen = 0  # how many pieces are final
        self._text = ""
        self._fed = 0
        self._is_finished = False
        self._context = self._tail = ""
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
        source = Source(text[:last_line] if is_undecided else text, self._containers, context_lines)
        self.parsed += len(source.text)
        in_context = sum(leaf.start < context_lines for leaf in source.leaves)
        first = in_context - (self._continued is not None)
        settled = max(
            (n for n in range(first, len(source.leaves)) if _is_settled(source.leaves[n], source)), default=-1
        )
        continued = self._continued
        del self.pieces[self._frozen :]
        for number in range(first, len(source.leaves)):
            leaf, before = source.leaves[number], source.leaves[number - 1] if number else None
            template = (
                replace(continued, prefix=continued.hanging, gap=None, continues=True)
                if continued and number == first
                else None
            )
            pieces, resume_points = _split(leaf, template or self._template(leaf, before), source)
            if number == settled and resume_points:
                self._frozen = len(self.pieces) + len(resume_points)
                self._resume_inside(leaf, source, pieces[len(resume_points) - 1])
                self._tail = text[resume_points[-1] :]
            elif number == settled and number > first and before and before.kind != "plain":
                self._frozen = len(self.pieces)
                self._context, self._containers, self._continued = (
                    _openers(before.containers) or "#\n",
                    before.containers,
                    None,
                )
                self._tail = text[source.offsets[before.end] :]
            self.pieces += pieces
        if not self._is_finished and len(self.pieces) > self._frozen and not text.endswith("\n\n"):
            self.pieces[-1] = replace(self.pieces[-1], is_open=True)

    def _template(self, leaf: Leaf, before: Leaf | None) -> Piece:
        shared = self._gutter + "".join(container.hanging for container in leaf.containers[: leaf.old])
        fresh = leaf.containers[leaf.old :]
        prefix = shared + "".join(container.marker for container in fresh)
        hanging = shared + "".join(container.hanging for container in fresh)
        is_tight = before and before.end == leaf.start and _is_in_list(before) and _is_in_list(leaf)
        gap = self._first_gap if before is None else None if is_tight else shared
        is_quoted = any(container.is_quote for container in leaf.containers)
        return Piece(
            leaf.kind,
            "",
            prefix,
            hanging,
            gap,
            f"{self._roles} quote" if is_quoted else self._roles,
            leaf.info,
        )

    def _resume_inside(self, leaf: Leaf, source: Source, last: Piece) -> None:
        if leaf.kind == "paragraph":
            head = f"{source.before_block(leaf.start, leaf.token.level)}{_STAND_IN}"
        else:
            head = source.text[
                source.offsets[leaf.start] : source.offsets[leaf.start + 1 + (leaf.kind == "table")]
            ]
        self._context = _openers(leaf.containers[: leaf.earlier]) + head
        self._containers, self._continued = leaf.containers, last


def _openers(containers: tuple[Container, ...]) -> str:
    return "".join(
        outer.opener
        for outer, inner in pairwise((*containers, None))
        if outer and not (inner and inner.shares_line)
    )


def _is_in_list(leaf: Leaf) -> bool:
    return not all(container.is_quote for container in leaf.containers)


def _is_settled(leaf: Leaf, source: Source) -> bool:
    """Whether more text could still undo the fact that a block starts here."""
    if leaf.start + (leaf.kind == "table") < len(source.lines) - 1:
        return True
    line = source.lines[-1]
    return len(line) > _SETTLED_LINE or bool("```" not in line and _LETTER.search(line))


def _split(leaf: Leaf, template: Piece, source: Source) -> tuple[list[Piece], list[int]]:
    """The leaf's pieces, and for each that is final, where in the source the next one starts."""
    if template.kind != leaf.kind and leaf.kind != "heading":
        template = replace(template, kind=leaf.kind, info=leaf.info, continues=False)
    if leaf.kind == "code":
        pieces, points = _split_code(leaf, template, source)
    elif leaf.kind == "table":
        pieces, points = _split_table(leaf, template, source)
    elif leaf.kind == "paragraph" or (leaf.kind == "heading" and leaf.end - leaf.start > 1):
        pieces, points = _split_prose(leaf, template, source)
    else:
        return [replace(template, text=leaf.text)], []
    pieces[1:] = (replace(piece, prefix=piece.hanging, gap=None, continues=True) for piece in pieces[1:])
    return [piece for piece in pieces if piece.text or piece.rows or not piece.continues], points


def _split_code(leaf: Leaf, template: Piece, source: Source) -> tuple[list[Piece], list[int]]:
    lines = leaf.text.split("\n")
    first_line = leaf.start + (leaf.token.type == "fence")
    if template.continues and leaf.token.type != "fence":  # its first line is in the context, to reopen it
        lines, first_line = lines[1:], first_line + 1
    cuts = list(code_cuts(lines))
    texts = (
        "\n".join(lines[start:stop]) + "\n" * (stop < len(lines))
        for start, stop in pairwise([0, *cuts, len(lines)])
    )
    return [replace(template, text=text) for text in texts], [
        source.offsets[first_line + line] for line in cuts
    ]


def _split_table(leaf: Leaf, template: Piece, source: Source) -> tuple[list[Piece], list[int]]:
    header, *body = leaf.rows
    sample = template.sample or (header, *body[:TABLE_ROWS])
    starts = range(0, len(body) or 1, TABLE_ROWS)
    pieces = [
        replace(template, rows=tuple(body[start : start + TABLE_ROWS]), sample=sample) for start in starts
    ]
    return pieces, [source.offsets[leaf.start + 2 + start] for start in starts[1:]]


def _split_prose(leaf: Leaf, template: Piece, source: Source) -> tuple[list[Piece], list[int]]:
    text = leaf.text.removeprefix(_STAND_IN) if template.continues else leaf.text
    cuts = list(prose_cuts(text))
    if cuts:  # too long for a heading, whatever line comes under it
        template = replace(template, kind="paragraph", info="")
    pieces = [
        replace(template, text=text[start:stop].strip()) for start, stop in pairwise([0, *cuts, len(text)])
    ]
    if not template.continues and leaf.old < len(leaf.containers) and _is_in_list(leaf):
        pieces[0] = _as_task(pieces[0])
    points = []
    for cut in cuts if leaf.kind == "paragraph" else ():
        number = leaf.start + text.count("\n", 0, cut)
        line = source.lines[number].rstrip()
        if "|" in line and number + 2 >= len(source.lines) and len(line) < _SETTLED_LINE:
            break  # the next line may yet make this one a table's header
        points.append(source.offsets[number] + len(line) - len(text[cut:].partition("\n")[0].rstrip()))
    return pieces, points


def _as_task(piece: Piece) -> Piece:
    if not (task := _TASK.match(piece.text)):
        return piece
    box, text = "☐ " if task[1] == " " else "☑ ", piece.text[task.end() :]
    if piece.prefix.endswith(". "):
        return replace(piece, text=box + text)
    return replace(piece, text=text, prefix=piece.prefix[:-2] + box)
