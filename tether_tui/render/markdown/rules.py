"""markdown-it's block parser, with rules for what models write and limits on what they might.

Besides its own tokens it gives `maths` (with its delimiters), `unfenced_code`, `details`, `summary`
and `details_end`.
"""

import re
from collections.abc import Callable
from enum import Enum

from markdown_it import MarkdownIt, rules_block
from markdown_it.rules_block import StateBlock
from markdown_it.token import Token

from tether_tui.render.markdown import unfenced
from tether_tui.render.markdown.feed import STAND_IN

COMMENT_LINES = 6  # how far below a `#` line code may start, and so make a comment of it
MOST_BLANK_LINES = 8  # in code that has no fence; more than that end it
_DEEPEST = 32  # markdown-it's levels; a list takes two
_MOST_COLUMNS = 64
_MOST_MATHS = 4000  # characters
_MOST_MATHS_LINES = 100
_LONGEST_TITLE = 200
_MATHS_OPENER = re.compile(r"(\$\$|\\\[) ?(\\begin\{\w+\*?\}(?:\{[\w|]*\})?)?")
_MATHS_CLOSERS = {"$$": "$$", "\\[": "\\]"}
_MARKDOWN_FENCE = re.compile(r"(`{3,}) ?(?:markdown|mdx?)", re.I)
_INNER_FENCE = re.compile(r"(`{3,})([^`]*)")
_COMPARISON = re.compile(r">(?:=|[$€£]?\d(?!\d*[.)] ))")
_UNDERLINE = re.compile(r"-+|=+")
_DRAWN_RULE = re.compile(r"([─━═–—])(?: ?\1){4,}")
_DETAILS = re.compile(
    r"""(?P<details> <details(?:\ open)?> ) | (?P<details_end> </details> )
    | (?:<details(?:\ open)?>\s*)? <summary> (?P<summary> .{1,300}? ) </summary>""",
    re.X,
)


class Nesting(Enum):
    """The state inside a `markdown` fence. Each value is a line that brings that state about."""

    OUTSIDE = "x\n"
    AFTER_LEAD_IN = "x:\n"  # where a bare fence is likelier to open an inner block than to close this one
    INSIDE = "{fence}x\n"


def _text_of(state: StateBlock, line: int) -> str:
    """Without the marks of its containers, or spaces at either end."""
    return state.src[state.bMarks[line] + state.tShift[line] : state.eMarks[line]].rstrip()


def _push(state: StateBlock, kind: str, start: int, end: int, content: str = "") -> Token:
    token = state.push(kind, "", 0)
    token.map, token.content, state.line = [start, end], content, end
    return token


def _note_start(state: StateBlock, line: int, _end: int, _silent: bool) -> bool:
    """Runs first for every block. Past a depth, where markdown-it would drop text, it keeps the line."""
    start = state.bMarks[line] + state.tShift[line]
    state.env["starts"][line, state.level] = start, state.sCount[line] - state.blkIndent
    if state.level < _DEEPEST:
        return False
    state.push("paragraph_open", "p", 1).map = [line, line + 1]
    _push(state, "inline", line, line + 1, _text_of(state, line))
    state.push("paragraph_close", "p", -1)
    return True


def _table(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    """Short rows are padded, so each would cost as much as a header with thousands of columns."""
    header = _text_of(state, line)
    is_possible = 0 < header.count("|") <= _MOST_COLUMNS and not header.startswith(STAND_IN)
    return (
        is_possible
        and line + 1 < end
        and "|" in _text_of(state, line + 1)
        and rules_block.table(state, line, end, silent)
    )


def _quote(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    """`>90%` and `>= 3` are comparisons."""
    is_comparison = _COMPARISON.match(state.src, state.bMarks[line] + state.tShift[line])
    return not is_comparison and rules_block.blockquote(state, line, end, silent)


def _end_of_code(state: StateBlock, line: int, end: int, goes_on: Callable[[int], bool]) -> int:
    last = line
    for number in range(line + 1, end):
        if number - last > MOST_BLANK_LINES or not (state.isEmpty(number) or goes_on(number)):
            break
        if not state.isEmpty(number):
            last = number
    return last + 1


def _indented_code(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    if not state.is_code_block(line):
        return False
    return rules_block.code(state, line, _end_of_code(state, line, end, state.is_code_block), silent)


def _unfenced_code(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    if state.level or state.is_code_block(line):
        return False
    first = line
    if unfenced.may_be_comment(_text_of(state, line)):
        while first < min(end - 1, line + COMMENT_LINES) and _is_comment_or_blank(_text_of(state, first)):
            first += 1
    if not unfenced.starts_code(_text_of(state, first)):
        return False
    if not silent:

        def goes_on(number: int) -> bool:
            return unfenced.goes_on_with_code(state.src[state.bMarks[number] : state.eMarks[number]].rstrip())

        stop = _end_of_code(state, first, end, goes_on)
        _push(state, "unfenced_code", line, stop, state.getLines(line, stop, 0, False) + "\n")
    return True


def _is_comment_or_blank(text: str) -> bool:
    return not text or (unfenced.may_be_comment(text) and not unfenced.starts_code(text))


def _markdown_fence(state: StateBlock, line: int, end: int, _silent: bool) -> bool:
    """Models nest fences of the same length in a `markdown` one, which CommonMark ends at the first."""
    opener = _MARKDOWN_FENCE.fullmatch(_text_of(state, line))
    if state.level or not opener:
        return False
    nesting = Nesting.OUTSIDE
    states = []  # before each line of the body
    closer = end
    for number in range(line + 1, end):
        states.append(nesting)
        text = _text_of(state, number)
        fence = _INNER_FENCE.fullmatch(text) if text.startswith(opener[1]) else None
        is_indented = state.sCount[number] > state.sCount[line] + 1
        has_text_below = number + 1 < end and not state.isEmpty(number + 1)
        if nesting is Nesting.INSIDE:
            nesting = Nesting.OUTSIDE if fence and not fence[2] else nesting
        elif not fence:
            is_lead_in = not text or text.startswith("#") or text.rstrip("*").endswith(":")
            nesting = Nesting.AFTER_LEAD_IN if is_lead_in else Nesting.OUTSIDE
        elif fence[2] or is_indented or (nesting is Nesting.AFTER_LEAD_IN and has_text_below):
            nesting = Nesting.INSIDE
        else:
            closer = number
            break
    body = state.getLines(line + 1, closer, state.sCount[line], True)
    token = _push(state, "fence", line, min(closer + 1, end), body)
    token.info, token.markup, token.meta = "markdown", opener[1], {"nesting": states}
    return True


def _display_maths(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    """`$$` or `\\[` on a line of its own or with a `\\begin`, up to its closer or an empty line."""
    opener = _MATHS_OPENER.fullmatch(_text_of(state, line))
    if opener is None or state.is_code_block(line):
        return False
    if silent:
        return True
    closer = _MATHS_CLOSERS[opener[1]]
    source, stop = opener[0], line + 1
    while (
        stop < min(end, line + _MOST_MATHS_LINES) and len(source) < _MOST_MATHS and closer not in source[2:]
    ):
        if state.isEmpty(stop) or state.sCount[stop] < state.blkIndent:
            break
        source += "\n" + _text_of(state, stop)
        stop += 1
    _push(state, "maths", line, stop, source)
    return True


def _details(state: StateBlock, line: int, _end: int, silent: bool) -> bool:
    found = _DETAILS.fullmatch(_text_of(state, line))
    if found and not silent:
        _push(state, str(found.lastgroup), line, line + 1, found["summary"] or "")
    return found is not None


def _drawn_rule(state: StateBlock, line: int, _end: int, silent: bool) -> bool:
    """A line of box-drawing characters, which would wrap on a narrow screen."""
    is_rule = not state.is_code_block(line) and _DRAWN_RULE.fullmatch(_text_of(state, line)) is not None
    if is_rule and not silent:
        _push(state, "hr", line, line + 1).tag = "hr"
    return is_rule


def _underlined_heading(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    """Only a title counts. Under a sentence or a line of code, a model means `---` as a rule."""
    title = _text_of(state, line)
    if not 0 < len(title) <= _LONGEST_TITLE or title[0].islower() or title[0] == STAND_IN:
        return False
    if title[-1] in ".:;,{}" or line + 1 >= end or not _UNDERLINE.fullmatch(_text_of(state, line + 1)):
        return False
    return rules_block.lheading(state, line, line + 2, silent)


def _build_parser() -> MarkdownIt:
    # HTML is shown as it is. Reference definitions are too, so that a link never hides where it goes.
    parser = MarkdownIt("commonmark", {"html": False, "maxNesting": 100})
    ruler = parser.enable("table").disable(["reference", "html_block"]).block.ruler
    interrupts = ["paragraph", "blockquote", "list"]
    ruler.before("table", "note_start", _note_start)
    ruler.at("table", _table, {"alt": ["paragraph"]})
    ruler.at("code", _indented_code)
    ruler.at("blockquote", _quote, {"alt": interrupts})
    ruler.at("lheading", _underlined_heading)
    ruler.before("fence", "markdown_fence", _markdown_fence)
    ruler.after("fence", "maths", _display_maths, {"alt": interrupts})
    ruler.after("fence", "details", _details, {"alt": interrupts})
    ruler.after("hr", "drawn_rule", _drawn_rule, {"alt": interrupts})
    ruler.before("blockquote", "unfenced_code", _unfenced_code, {"alt": ["paragraph"]})
    return parser


PARSER = _build_parser()
