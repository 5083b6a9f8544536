"""The block structure of Markdown, from markdown-it, as a flat list of leaves."""

import re
from itertools import accumulate

from markdown_it.rules_block.table import escapedSplit
from markdown_it.token import Token
from msgspec import Struct
from msgspec.structs import replace

from tether_tui.render.markdown.feed import without_forced_breaks
from tether_tui.render.markdown.inline_rules import ALERT, ALERT_ROLES
from tether_tui.render.markdown.rules import PARSER
from tether_tui.render.pieces import Cells, Kind

_BULLETS = "•◦▪"
_QUOTE_BAR = "┃ "
_LEAST_INDENT = 2  # one stray space means nothing
_CODE_OR_MATHS = re.compile(r"`[^`]*`|\$(?!\s)(?:(?! \| )[^$`])+(?<!\s)\$")
_KINDS: dict[str, Kind] = {
    "paragraph_open": "paragraph", "heading_open": "heading", "fence": "code", "code_block": "code",
    "table_open": "table", "maths": "maths", "hr": "rule", "unfenced_code": "code",
    "details": "details", "summary": "summary", "details_end": "details_end",
}  # fmt: skip


class Container(Struct, frozen=True):
    """A quote or a list item."""

    marker: str
    opener: str = ""  # the start of a line that opens it again
    shares_line: bool = False  # with the container around it
    written: int | None = None  # an item's number in the source
    number: int | None = None  # and on the screen
    alert: str = ""  # the role of a quote that starts with `[!NOTE]` or the like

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

    @property
    def is_empty_container(self) -> bool:
        """It stands for a quote or an item with nothing in it, whose marker still shows."""
        return self.kind == "plain"

    @property
    def may_be_comment(self) -> bool:
        """It becomes part of any unfenced code that follows closely."""
        return self.token.markup == "#" and not self.containers

    @property
    def is_in_list(self) -> bool:
        return not all(container.is_quote for container in self.containers)

    @property
    def starts_list_item(self) -> bool:
        return self.containers_with_prior_leaf < len(self.containers) and not self.containers[-1].is_quote

    @property
    def depends_on_line_end(self) -> bool:
        """More text on its first line could make it part of the paragraph above."""
        return self.token.type in ("maths", "unfenced_code", "details", "summary", "details_end", "hr")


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
        self._starts: dict[tuple[int, int], tuple[int, int]] = {}  # line and level: offset and indentation
        self._known = known
        self._known_lines = known_lines
        self._open: list[_OpenContainer] = []
        self._with_prior_leaf = 0
        self.tokens: list[Token] = []
        PARSER.block.parse(text, PARSER, {"starts": self._starts}, self.tokens)
        self._flatten(self.tokens)

    def before_block(self, line: int, level: int) -> str | None:
        """The quote marks, list markers and spaces before the block that starts here, if one does."""
        start = self._starts.get((line, level))
        return None if start is None else self.text[self.offsets[line] : start[0]]

    def head_of(self, leaf: Leaf) -> str:
        return self.text[self.offsets[leaf.start] : self.offsets[leaf.head_end]]

    def _flatten(self, tokens: list[Token]) -> None:
        items: list[Container | None] = []  # the latest in each open list
        for index, token in enumerate(tokens):
            match token.type:
                case "inline" if (leaf := self.leaves[-1]).kind == "table":
                    leaf.rows[-1] += (token.content,)
                case "inline":
                    self._set_text(self.leaves[-1], token.content)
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
                    items.append(None)
                case "bullet_list_close" | "ordered_list_close":
                    items.pop()
                case "list_item_open":
                    items[-1] = self._enter(token, tokens[index + 1], _item(token, items[-1], len(items) - 1))
                    token.meta["container"] = items[-1]
                case "blockquote_open":
                    self._enter(token, tokens[index + 1], Container(_QUOTE_BAR))
                case "list_item_close" | "blockquote_close":
                    if tokens[index - 1].nesting == 1:  # it is empty, but its marker still shows
                        self._add_leaf("plain", tokens[index - 1])
                    self._open.pop()
                    self._with_prior_leaf = min(self._with_prior_leaf, len(self._open))

    def _enter(self, token: Token, first_child: Token, container: Container) -> Container:
        line = token.map[0] if token.map else 0
        if line < self._known_lines and len(self._open) < len(self._known):
            container = self._known[len(self._open)]
        else:
            before = self.before_block(line, token.level + 1)
            if before is None or first_child.type == "code_block":
                before = (self.lines[line] if before is None else before).rstrip() + " "
            shares_line = bool(self._open) and self._open[-1].line == line
            alert = ALERT.match(self.lines[line], len(before)) if container.is_quote else None
            role = ALERT_ROLES[alert[1].lower()] if alert else ""
            container = replace(container, opener=before, shares_line=shares_line, alert=role)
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
            leaf.info = without_forced_breaks(words[0])
        self.leaves.append(leaf)
        self._with_prior_leaf = len(self._open)

    def _set_text(self, leaf: Leaf, text: str) -> None:
        start, indent = self._starts[leaf.start, leaf.token.level]
        is_indented = indent >= _LEAST_INDENT
        if leaf.token.markup == "#" and text and (is_indented or leaf.is_in_list):
            # No model means a page's title here: it is a comment in code.
            leaf.info, text = "", self.text[start : self.offsets[leaf.end] - 1].rstrip()
        leaf.text = " " * indent + text if is_indented and not leaf.info else text

    def _keep_excess_cells(self, table: Leaf) -> None:
        """GFM drops the cells that a row has too many of, as it does when a cell holds a bare `|`."""
        columns = len(table.info)
        line = self.lines[table.start + len(table.rows)]
        if len(table.rows) > 1 and line.strip().removeprefix("|").removesuffix("|").count("|") >= columns:
            row = re.sub(r"^[\s>]*\|?|(?<!\\)\|\s*$", "", line)
            if any(map(str.strip, (cells := escapedSplit(row))[columns:])):
                with_spans_whole = escapedSplit(_CODE_OR_MATHS.sub(_with_bars_escaped, row))
                cells = with_spans_whole if len(with_spans_whole) >= columns else cells
                cells[columns - 1 :] = ["|".join(cells[columns - 1 :])]
                table.rows[-1] = tuple(map(str.strip, cells))


def _item(token: Token, previous: Container | None, depth: int) -> Container:
    """An item keeps the number that it was given, unless the model gives them all the same."""
    if not token.info:
        is_sign = token.markup == "+" and not depth  # it may go on with the sum on the line above
        return Container("+ " if is_sign else f"{_BULLETS[depth % len(_BULLETS)]} ")
    written = number = int(token.info)
    if previous and previous.written == written and previous.number is not None:
        number = previous.number + 1
    return Container(f"{number}{token.markup} ", written=written, number=number)


def _with_bars_escaped(span: re.Match[str]) -> str:
    return re.sub(r"\\?\|", r"\\|", span[0])


def _alignment(header_cell: Token) -> str:
    """`l`, `c` or `r`."""
    return str(header_cell.attrs.get("style", "left")).removeprefix("text-align:")[0]
