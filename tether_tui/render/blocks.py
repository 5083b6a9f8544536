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
_MATHS_CLOSERS = {"$$": "$$", "\\[": "\\]"}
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
        return self.marker == "┃ "

    @property
    def hanging(self) -> str:
        return self.marker if self.is_quote else " " * len(self.marker)


class Leaf(Struct):
    kind: Kind
    token: Token
    start: int  # lines
    end: int
    containers: tuple[Container, ...]
    old: int  # how many of them hold an earlier leaf
    earlier: int  # how many of them were opened on an earlier line
    text: str = ""
    info: str = ""
    rows: list[Cells] = []


class Source:
    """Parsed text. Containers opened in its first `known_lines` lines are taken from `known`."""

    def __init__(self, text: str, known: tuple[Container, ...], known_lines: int) -> None:
        self.text = text
        self.lines = text.split("\n")
        self.offsets = [0, *accumulate(len(line) + 1 for line in self.lines)]
        self.leaves: list[Leaf] = []
        self._starts: dict[tuple[int, int], int] = {}
        self._known, self._known_lines = known, known_lines
        self._open: list[tuple[Container, int]] = []
        self._old = 0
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
                    self.leaves[-1].info += str(token.attrs.get("style", ":l")).partition(":")[2][0]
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
                    self._enter(token, tokens[index + 1], "┃ ", None)
                case "list_item_close" | "blockquote_close":
                    if tokens[index - 1].nesting == 1:  # it is empty, but its marker still shows
                        self._add_leaf("plain", tokens[index - 1])
                    self._open.pop()
                    self._old = min(self._old, len(self._open))

    def _enter(self, token: Token, first_child: Token, marker: str, number: int | None) -> Container:
        line = token.map[0] if token.map else 0
        if line < self._known_lines and len(self._open) < len(self._known):
            container = self._known[len(self._open)]
        else:
            before = self.before_block(line, token.level + 1)
            if before is None or first_child.type == "code_block":
                before = (self.lines[line] if before is None else before).rstrip() + " "
            container = Container(
                marker, number, f"{before}#\n", bool(self._open) and self._open[-1][1] == line
            )
        self._open.append((container, line))
        return container

    def _add_leaf(self, kind: Kind, token: Token) -> None:
        start, end = token.map or (0, 0)
        containers = tuple(container for container, _ in self._open)
        earlier = sum(line < start for _, line in self._open)
        info = (
            token.tag[1] if kind == "heading" else "".join(token.info.split()[:1]) if kind == "code" else ""
        )
        self.leaves.append(Leaf(kind, token, start, end, containers, self._old, earlier, token.content, info))
        self._old = len(containers)

    def _keep_excess_cells(self, table: Leaf) -> None:
        """GFM drops the cells that a row has too many of, as it does when a cell holds a bare `|`."""
        columns = len(table.info)
        line = self.lines[table.start + len(table.rows)]
        if len(table.rows) > 1 and line.strip(" |").count("|") >= columns:
            cells = escapedSplit(re.sub(r"^[\s>]*\|?|(?<!\\)\|\s*$", "", line))
            if len(cells) > columns:
                table.rows[-1] = (*table.rows[-1][:-1], "|".join(cells[columns - 1 :]).strip())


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
    """`$$` or `\\[` on a line of its own, up to its closer or an empty line."""

    def text_of(number: int) -> str:
        return state.src[state.bMarks[number] + state.tShift[number] : state.eMarks[number]].rstrip()

    closer = _MATHS_CLOSERS.get(text_of(line))
    if closer is None or state.is_code_block(line):
        return False
    if not silent:
        body: list[str] = []
        state.line = line + 1
        while (
            state.line < end and not state.isEmpty(state.line) and state.sCount[state.line] >= state.blkIndent
        ):
            body.append(text_of(state.line))
            state.line += 1
            if closer in body[-1] or len(body) == 100:
                break
        token = state.push("maths", "", 0)
        token.content, token.map = "\n".join(body).replace(closer, ""), [line, state.line]
    return True


# Reference definitions reach backwards and hide lines such as `[1]: url`, and HTML is shown as it is.
_PARSER = (
    MarkdownIt("commonmark", {"html": False, "maxNesting": 100})
    .enable("table")
    .disable(["reference", "html_block"])
)
_PARSER.block.ruler.before("table", "note_start", _note_start)
_PARSER.block.ruler.after("fence", "maths", _display_maths, {"alt": ["paragraph", "blockquote", "list"]})
