"""A Markdown text that grows: its finished pieces are kept, and only its tail is parsed again.

To go on from the middle of a list, quote, fence, table or paragraph, the parser is given a few
lines that put it back in the same state, followed by the tail.
"""

import re
import time
from itertools import zip_longest

from msgspec.structs import replace

from tether_tui.render import unformatted
from tether_tui.render.markdown import growth
from tether_tui.render.markdown.blocks import Container, Leaf, ParsedBlocks
from tether_tui.render.markdown.feed import STAND_IN, Feed, without_forced_breaks
from tether_tui.render.markdown.references import ReferenceIndex
from tether_tui.render.markdown.rules import COMMENT_LINES, MOST_BLANK_LINES
from tether_tui.render.markdown.splitting import SETTLED_LINE, sequel, split
from tether_tui.render.pieces import ColumnWidths, Piece, plain_pieces

# A last line that is so far only markup: what it will become is not yet known.
_UNDECIDED_LINE = re.compile(r"[-*_+=#`~|:>$\\\[ \t]{0,200}(\d{1,9}[.)]? ?)?")
_LETTER = re.compile(r"[^\W\d_]")
_KEPT_BLANK_LINES = MOST_BLANK_LINES + 2  # at each end of a longer run


class Document:
    def __init__(self, gutter: str = "", roles: str = "", first_gap: str | None = None) -> None:
        self._gutter = gutter
        self._roles = roles
        self._first_gap = first_gap
        self._start_over()

    def _start_over(self) -> None:
        self.pieces: list[Piece] = []
        self._frozen = 0  # how many pieces have their final text
        self.foldable: list[int] = []  # the indexes of diagrams, and of the lines that mark `<details>`
        self.parsed = 0  # characters given to the parser, in all
        self._text = ""
        self._feed = Feed()
        self._is_finished = False
        self._references = ReferenceIndex()
        self._tail = ""  # the text that is not yet final
        self._context = ""  # what the parser is given before the tail
        self._containers: tuple[Container, ...] = ()  # those that the context opens
        self._continued: Piece | None = None  # the last final piece, if the context reopens its block
        self._is_open_ended = False
        self._is_plain = False  # the parser has failed, so the rest is shown as it was written

    @property
    def final_count(self) -> int:
        """How many pieces keep their look whatever comes, but for references, which are linked last."""
        count = self._frozen
        while self._continued and self._continued.kind == "table" and self.pieces[count - 1].continues:
            count -= 1  # a later row may widen the columns
        return count - 1 if self._continued and self._continued.kind == "table" else count

    def update(self, text: str, *, is_finished: bool, deadline: float = float("inf")) -> bool:
        """Returns False if it stopped at the deadline with text left over."""
        goes_on_after_its_end = self._is_finished and (not is_finished or len(text) > len(self._text))
        if goes_on_after_its_end or (text is not self._text and not text.startswith(self._text)):
            self._start_over()
        self._text = text
        while self._feed.position < len(text) or is_finished != self._is_finished:
            addition = self._feed.next_slice(text)
            self._is_finished = is_finished and self._feed.position == len(text)
            self._add(addition)
            if self._feed.position < len(text) and time.monotonic() > deadline:
                return False
        return True

    def _add(self, addition: str) -> None:
        before, self._tail = self._tail, self._tail + addition
        may_lengthen = self._is_open_ended and not self._is_finished
        if self._is_plain:
            self._show_as_written()
        elif may_lengthen and (piece := growth.lengthened(self.pieces[-1], before, addition)):
            self.pieces[-1] = piece
        else:
            frozen, tail = self._frozen, self._tail
            try:
                self._parse()
            except Exception as error:
                self.pieces[frozen:] = [replace(unformatted.apology(error), gap=self._gutter)]
                self.foldable = [index for index in self.foldable if index < frozen]
                self._frozen, self._tail, self._continued, self._is_plain = frozen + 1, tail, None, True
                self._show_as_written()

    def _show_as_written(self) -> None:
        text, gutter = without_forced_breaks(self._tail), self._gutter
        self.pieces[self._frozen :] = plain_pieces(text, gutter, hanging=gutter, roles=self._roles)
        self._frozen, self._tail = len(self.pieces) - 1, self.pieces[-1].text

    def _parse(self) -> None:
        text = self._context + self._tail
        last_line = text.rfind("\n") + 1
        is_undecided = not self._is_finished and _UNDECIDED_LINE.fullmatch(text, last_line)
        is_arriving = not self._is_finished and not text.endswith("\n\n")
        context_lines = self._context.count("\n") + self._context.endswith(STAND_IN)
        source = ParsedBlocks(text[:last_line] if is_undecided else text, self._containers, context_lines)
        self.parsed += len(source.text)

        leaves, continued, was_frozen = source.leaves, self._continued, self._frozen
        in_context = sum(leaf.start < context_lines for leaf in leaves)
        first = in_context - 1 if continued else in_context
        numbers = range(first, len(leaves))
        last_settled = next((n for n in reversed(numbers) if _is_settled(n, source)), None)

        del self.pieces[self._frozen :]
        tail_start = len(self._context)
        for number in numbers:
            leaf = leaves[number]
            before = leaves[number - 1] if number else None
            template = sequel(continued) if continued and number == first else self._template(leaf, before)
            result = split(leaf, template, source, is_arriving=is_arriving and leaf is leaves[-1])
            if number == last_settled and result.final:
                self._frozen = len(self.pieces) + result.final
                self._resume_inside(leaf, result.reopener, result.pieces[result.final - 1])
                tail_start = result.resume_at
            elif number == last_settled and number > first and before:
                self._frozen = len(self.pieces)
                tail_start = self._resume_after(before, source)
            self.pieces += result.pieces
            if leaf.kind == "table":
                self._share_columns((result.pieces or [template])[-1].columns, len(result.pieces))
        if is_growing := is_arriving and len(self.pieces) > self._frozen:
            self.pieces[-1] = replace(self.pieces[-1], is_arriving=True)
        self._is_open_ended = is_growing and not is_undecided and growth.is_open_ended(source)
        self._tail = _without_idle_lines(text, tail_start, source)
        self._index(was_frozen)

    def _template(self, leaf: Leaf, before: Leaf | None) -> Piece:
        """All that the leaf's first piece has, but for its text."""
        drawn = leaf.containers_with_prior_leaf
        margin = self._gutter + "".join(container.hanging for container in leaf.containers[:drawn])
        if before is None:
            gap = self._first_gap
        else:
            is_tight = before.end == leaf.start and before.is_in_list and leaf.is_in_list
            gap = None if is_tight or before.kind == "details" or leaf.kind == "details_end" else margin
        quotes = [container for container in leaf.containers if container.is_quote]
        alert = quotes[0].alert if quotes else ""
        return Piece(
            leaf.kind,
            prefix=margin + "".join(container.marker for container in leaf.containers[drawn:]),
            hanging=margin + "".join(container.hanging for container in leaf.containers[drawn:]),
            gap=None if leaf.kind == "details" else gap,
            roles=f"{self._roles} quote" if quotes and not alert else self._roles,
            margin_roles=alert or "marker",
            info=leaf.info,
            is_fenced=leaf.token.type == "fence",
        )

    def _resume_after(self, leaf: Leaf, source: ParsedBlocks) -> int:
        """Returns where the tail starts."""
        self._containers = leaf.containers
        self._continued = None
        if leaf.is_empty_container:  # its opener would put something in it
            self._context = _openers(leaf.containers[: leaf.containers_opened_above]) + source.head_of(leaf)
            return source.offsets[leaf.head_end]
        # A leaf that no line can join comes before the tail. Where the gap depends on it, it is the same one.
        self._context = _openers(leaf.containers, "<details>" if leaf.kind == "details" else "##")
        return source.offsets[leaf.end]

    def _resume_inside(self, leaf: Leaf, reopener: str, last_final: Piece) -> None:
        outer = leaf.containers[: leaf.containers_opened_above]
        self._context = _openers(outer) + reopener
        self._containers = leaf.containers
        self._continued = last_final

    def _share_columns(self, columns: tuple[ColumnWidths, ...], fresh: int) -> None:
        """Gives the whole of the last table these columns. Its last `fresh` pieces were just parsed."""
        for count, index in enumerate(reversed(range(len(self.pieces)))):
            piece = self.pieces[index]
            if count >= fresh and piece.columns == columns:
                return
            self.pieces[index] = replace(piece, columns=columns)
            if not piece.continues:
                return

    def _index(self, start: int) -> None:
        """Takes note of what is in the pieces from `start` on, and at the end links the references."""
        while self.foldable and self.foldable[-1] >= start:
            self.foldable.pop()
        for index in range(start, len(self.pieces)):
            piece = self.pieces[index]
            if piece.is_diagram or piece.kind in ("details", "summary", "details_end"):
                self.foldable.append(index)
            if index < self._frozen or self._is_finished:
                self._references.note(index, piece)
        if self._is_finished:
            self._references.link(self.pieces)


def _openers(containers: tuple[Container, ...], last_leaf: str = "") -> str:
    """Lines that open the containers, each holding an empty heading, or the last `last_leaf`.

    Of containers that were opened on one line, the innermost's opener stands for all.
    """
    nested = zip_longest(containers, containers[1:])
    lines = [outer.opener for outer, inner in nested if not (inner and inner.shares_line)]
    if not last_leaf:
        return "".join(f"{line}##\n" for line in lines)
    return "##\n".join(lines) + f"{last_leaf}\n"


def _is_settled(number: int, source: ParsedBlocks) -> bool:
    """Whether a block starts at this leaf, and the one before it stays as it is, whatever is to come."""
    leaf, before = source.leaves[number], source.leaves[max(number - 1, 0)]
    whole_lines = len(source.lines) - 1
    if before is not leaf and before.may_be_comment and before.end + COMMENT_LINES >= whole_lines:
        return len(source.lines[-1]) > SETTLED_LINE
    if leaf.head_end <= whole_lines:
        return True
    if leaf.depends_on_line_end or before.token.type == "unfenced_code":
        return False
    line = source.lines[-1]
    return len(line) > SETTLED_LINE or bool("```" not in line and _LETTER.search(line))


def _without_idle_lines(text: str, start: int, source: ParsedBlocks) -> str:
    """The tail, less the middle of a long run of blank lines after its last block."""
    last = source.leaves[-1] if source.leaves else None
    idle_from = (last.head_end if last.is_empty_container else last.end) if last else 0
    cut_from, cut_to = idle_from + _KEPT_BLANK_LINES, len(source.lines) - _KEPT_BLANK_LINES
    if cut_from >= cut_to:
        return text[start:]
    return text[start : source.offsets[cut_from]] + text[source.offsets[cut_to] :]
