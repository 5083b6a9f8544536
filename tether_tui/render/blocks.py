"""The block structure of Markdown, from markdown-it, as a flat list of leaves."""

import re
from itertools import accumulate

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_block.table import escapedSplit
from markdown_it.token import Token
from msgspec import Struct

from tether_tui.render.pieces import Cells, Kind

_DEEPEST = 32  # markdown-it's levels; a list takes two
_BULLETS = "•◦▪"
_QUOTE_BAR = "┃ "
_MOST_MATHS_LINES = 100
_MATHS_OPENER = re.compile(r"(\$\$|\\\[) ?(\\begin\{\w+\*?\}(?:\{\w*\})?)?")
_MATHS_CLOSERS = {"$$": "$$", "\\[": "\\]"}
_CODE_OR_MATHS = re.compile(r"`[^`]*`|\$(?!\s)(?:(?! \| )[^$`])+(?<!\s)\$")
_KINDS: dict[str, Kind] = {
    "paragraph_open": "paragraph", "heading_open": "heading", "fence": "code", "code_block": "code",
    "table_open": "table", "maths": "maths", "hr": "rule",
}  # fmt: skip


class Container(Struct, frozen=True):
    """A quote or a list item."""

    marker: str
    number: int | None
    opener: str  # a line that opens it again, and holds nothing that later lines could join
    shares_line: bool  # with the container around it

    @property
    def is_quote(self) -> bool:
        return self.marker == _QUOTE_BAR

    @property
    def hanging(self) -> str:
        return self.marker if self.is_quote else " " * len(self.marker)


class Leaf(Struct):
    """A block that holds text, not other blocks."""

    kind: Kind
    token: Token
    start: int  # lines
    end: int
    containers: tuple[Container, ...]
    containers_with_prior_leaf: int  # counted from the outermost; their markers are already drawn
    containers_opened_above: int  # on a line before the first of this leaf
    text: str = ""
    info: str = ""
    rows: list[Cells] = []

    @property
    def head_end(self) -> int:
        """The line after those that make it the kind of block it is."""
        return self.start + (2 if self.kind == "table" else 1)


class _OpenContainer(Struct):
    container: Container
    line: int


class ParsedBlocks:
    """Parsed text. Containers opened in its first `known_lines` lines are taken from `known`."""

    def __init__(self, text: str, known: tuple[Container, ...], known_lines: int) -> None:
        self.text = text
        self.lines = text.split("\n")
        self.offsets = [0, *accumulate(len(line) + 1 for line in self.lines)]
        self.leaves: list[Leaf] = []
        self._starts: dict[tuple[int, int], int] = {}
        self._known = known
        self._known_lines = known_lines
        self._open: list[_OpenContainer] = []
        self._with_prior_leaf = 0
        tokens: list[Token] = []
        _PARSER.block.parse(text, _PARSER, {"starts": self._starts}, tokens)
        self._flatten(tokens)

    def before_block(self, line: int, level: int) -> str | None:
        """The quote marks, list markers and spaces before the block that starts here, if one does."""
        start = self._starts.get((line, level))
        return None if start is None else self.text[self.offsets[line] : start]

    def _flatten(self, tokens: list[Token]) -> None:
        numbers: list[int | None] = []  # the next in each open list
        for index, token in enumerate(tokens):
            match token.type:
                case "inline" if (leaf := self.leaves[-1]).kind == "table":
                    leaf.rows[-1] += (token.content,)
                case "inline":
                    self.leaves[-1].text = token.content
                case "td_open" | "td_close" | "paragraph_close":
                    pass
                case kind if kind in _KINDS:
                    self._add_leaf(_KINDS[kind], token)
                case "tr_open":
                    self.leaves[-1].rows.append(())
                case "tr_close":
                    self._keep_excess_cells(self.leaves[-1])
                case "th_open":
                    self.leaves[-1].info += _alignment(token)
                case "bullet_list_open" | "ordered_list_open":
                    numbers.append(int(token.attrs.get("start", 1)) if token.tag == "ol" else None)
                case "bullet_list_close" | "ordered_list_close":
                    numbers.pop()
                case "list_item_open":
                    bullet = _BULLETS[(len(numbers) - 1) % len(_BULLETS)]
                    marker = f"{bullet} " if numbers[-1] is None else f"{numbers[-1]}. "
                    number = self._enter(token, tokens[index + 1], marker, numbers[-1]).number
                    numbers[-1] = None if number is None else number + 1
                case "blockquote_open":
                    self._enter(token, tokens[index + 1], _QUOTE_BAR, None)
                case "list_item_close" | "blockquote_close":
                    if tokens[index - 1].nesting == 1:  # it is empty, but its marker still shows
                        self._add_leaf("plain", tokens[index - 1])
                    self._open.pop()
                    self._with_prior_leaf = min(self._with_prior_leaf, len(self._open))

    def _enter(self, token: Token, first_child: Token, marker: str, number: int | None) -> Container:
        line = token.map[0] if token.map else 0
        if line < self._known_lines and len(self._open) < len(self._known):
            container = self._known[len(self._open)]
        else:
            before = self.before_block(line, token.level + 1)
            if before is None or first_child.type == "code_block":
                before = (self.lines[line] if before is None else before).rstrip() + " "
            shares_line = bool(self._open) and self._open[-1].line == line
            container = Container(marker, number, opener=f"{before}#\n", shares_line=shares_line)
        self._open.append(_OpenContainer(container, line))
        return container

    def _add_leaf(self, kind: Kind, token: Token) -> None:
        start, end = token.map or (0, 0)
        leaf = Leaf(
            kind,
            token,
            start,
            end,
            containers=tuple(opened.container for opened in self._open),
            containers_with_prior_leaf=self._with_prior_leaf,
            containers_opened_above=sum(opened.line < start for opened in self._open),
            text=token.content,
        )
        if kind == "heading":
            leaf.info = token.tag.removeprefix("h")
        elif kind == "code" and (words := token.info.split()):
            leaf.info = words[0]
        self.leaves.append(leaf)
        self._with_prior_leaf = len(self._open)

    def _keep_excess_cells(self, table: Leaf) -> None:
        """GFM drops the cells that a row has too many of, as it does when a cell holds a bare `|`."""
        columns = len(table.info)
        line = self.lines[table.start + len(table.rows)]
        if len(table.rows) > 1 and line.strip(" |").count("|") >= columns:
            row = re.sub(r"^[\s>]*\|?|(?<!\\)\|\s*$", "", line)
            if len(cells := escapedSplit(row)) > columns:
                with_spans_whole = escapedSplit(_CODE_OR_MATHS.sub(_with_bars_escaped, row))
                cells = with_spans_whole if len(with_spans_whole) >= columns else cells
                cells[columns - 1 :] = ["|".join(cells[columns - 1 :])]
                table.rows[-1] = tuple(map(str.strip, cells))


def _with_bars_escaped(span: re.Match[str]) -> str:
    return re.sub(r"\\?\|", r"\\|", span[0])


def _alignment(header_cell: Token) -> str:
    """`l`, `c` or `r`."""
    return str(header_cell.attrs.get("style", "left")).removeprefix("text-align:")[0]


def _note_start(state: StateBlock, line: int, _end: int, _silent: bool) -> bool:
    """Runs first for every block. Past a depth, where markdown-it would drop text, it keeps the line."""
    start = state.bMarks[line] + state.tShift[line]
    state.env["starts"][line, state.level] = start
    if state.level < _DEEPEST:
        return False
    state.push("paragraph_open", "p", 1).map = [line, line + 1]
    state.push("inline", "", 0).content = state.src[start : state.eMarks[line]].strip()
    state.push("paragraph_close", "p", -1)
    state.line = line + 1
    return True


def _display_maths(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    """`$$` or `\\[` on a line of its own or with a `\\begin`, up to its closer or an empty line."""

    def text_of(number: int) -> str:
        return state.src[state.bMarks[number] + state.tShift[number] : state.eMarks[number]].rstrip()

    opener = _MATHS_OPENER.fullmatch(text_of(line))
    if opener is None or state.is_code_block(line):
        return False
    if silent:
        return True
    closer = _MATHS_CLOSERS[opener[1]]
    body: list[str] = []
    for number in range(line + 1, min(end, line + 1 + _MOST_MATHS_LINES)):
        if state.isEmpty(number) or state.sCount[number] < state.blkIndent:
            break
        body.append(text_of(number))
        if closer in body[-1]:
            break
    state.line = line + 1 + len(body)
    token = state.push("maths", "", 0)
    token.content = "\n".join([opener[2] or "", *body]).replace(closer, "")
    token.map = [line, state.line]
    return True


# Reference definitions reach backwards and hide lines such as `[1]: url`, and HTML is shown as it is.
_PARSER = (
    MarkdownIt("commonmark", {"html": False, "maxNesting": 100})
    .enable("table")
    .disable(["reference", "html_block"])
)
_PARSER.block.ruler.before("table", "note_start", _note_start)
_PARSER.block.ruler.after("fence", "maths", _display_maths, {"alt": ["paragraph", "blockquote", "list"]})
