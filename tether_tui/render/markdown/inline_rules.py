"""markdown-it's inline parser, with rules for what models write.

Besides its own tokens it gives `url`, `maths` (with its delimiters), `alert`, `footnote`, `reference`,
and `tag` for `<sub>`, `<sup>`, `<kbd>` and `<summary>`.
"""

import re

from markdown_it import MarkdownIt, rules_inline
from markdown_it.rules_inline.state_inline import Scanned, StateInline
from markdown_it.token import Token

from tether_tui.render.markdown import marks
from tether_tui.render.maths import LONGEST_FORMULA
from tether_tui.render.pieces import References
from tether_tui.render.rows import DENSE

ALERT_ROLES = {
    "note": "function",
    "tip": "success",
    "important": "keyword",
    "warning": "warning",
    "caution": "error",
}
ALERT = re.compile(rf"\[!({'|'.join(ALERT_ROLES)})\]", re.I)
URL = re.compile(
    r"""https?://
    (?: [^\s<>()\[\]"'`*\u3000-\u303f\uff00-\uffef] | \([^\s()]*\) | \[[^\s\[\]]*\] )+
    (?<![.,;:!?_~\\])""",
    re.X,
)
_LONGEST = 8000
_MOST_BRACKETS = 150  # markdown-it is quadratic in unclosed ones
_DENSE = re.compile(f"[{DENSE}]")
_SCHEME = re.compile(r"https?\Z")
_AUTOLINK = re.compile(r"<(?:\w+://|mailto:|[\w.+-]+@)")
_INDEX_AND_CALL = re.compile(r"(?<=[\w)\]])\[[^\[\]]*\]\((?![a-z]+://)", re.A)
_FOOTNOTE = re.compile(r"\[\^([\w-]{1,40})\](:?)")
_REFERENCE = re.compile(r"(?<![\w\]])(?:\[([^\[\]\n]{1,300})\](?=\[))?\[([^\[\]\n]{0,100})\](?![(:])")
_TAG = re.compile(
    r"""<(sub|sup|kbd)> ([^<>\n]{1,100}) </\1> | <br\s*/?>
    | <details(?:\ open)?>\s*<(summary)> (.{1,300}?) </summary>\s*""",
    re.X | re.I,
)
_BOLD_TAG = re.compile(r"</?(?:b|strong)>")
# Before any other, a backslash at the end of a line may continue a command or end a folder's name.
_ENDS_IN_PROSE = re.compile(r"(?:[.,!?*]|(?<!\S)\w+)\Z")
_DETAILS_END = re.compile(r"</details>$", re.M)
# Between two dollars of money: an amount and then words or an open bracket, or nothing at all.
_MONEY = re.compile(
    r"""\$\d (?=[^\\^_={]*\Z) .*? (?: [a-z]{2},?\ [A-Za-z]{2} | \ (?:or|to|and)\  | \([^()\]]*\Z ) .*
    | [$\s,.;]*
    # A restaurant's price range, or the shell's own process id.
    | \$\$ (?=[^\\^_={]*\Z) (?: [$\s/–-]* | .*? (?: [A-Za-z]{4} | \ (?:or|to|and|the)\  ) .* )""",
    re.X,
)
# As in Pandoc, a dollar closes a formula only straight after text and not before a digit: prices stay.
_MATHS = re.compile(
    r"""\$\$ [^`]+? \$\$
    | (?<!^\$) (?<![\s(]\$) \$ (?![\s$]) (?:[^$`\n\\]|\\.)+? (?<![\s("/:]) (?<![\s(]') \$ (?![0-9A-Za-z{(])
    # With spaces inside the dollars, only a command shows that this is no pair of prices.
    | \$\  (?=[^$\n]*\\[a-z]{2}) [^$`\n]+? \ \$ (?!\d)
    | \\\( (?:[^`\\]|\\[^(])+? \\\)
    # Without a sign of maths before their end, these are escaped brackets.
    | \\\[ (?= \n | [^\\]*? (?: \\[^\]] | [\^_=] | \ \+\ ) ) [^`]+? \\\]
    | \\begin\{ (?P<name> (?:align|equation|gather|[pbv]?matrix|cases) \w* \*? ) \}
      [^`]+? \\end\{ (?P=name) \}""",
    re.X,
)


def inline_tokens(text: str, references: References = ()) -> list[Token]:
    is_tangled = text.count("[") - text.count("]") > _MOST_BRACKETS or "[" * 20 in text
    if is_tangled or len(text) > _LONGEST:
        return [Token("text", "", 0, content=text)]
    state = _State(text, _PARSER, {"addresses": dict(references)}, [])
    _PARSER.inline.tokenize(state)
    for rule in _PARSER.inline.ruler2.getRules(""):
        rule(state)
    return state.tokens


def summary_title(text: str) -> str:
    """The Markdown in a `<summary>`, which is drawn bold with or without a tag."""
    return _BOLD_TAG.sub("", text).strip()


class _State(StateInline):
    def scanDelims(self, start: int, canSplitWord: bool) -> Scanned:  # noqa: N802, N803
        scanned = super().scanDelims(start, canSplitWord)
        end = start + scanned.length
        before, after = self.src[start - 1 : start], self.src[end : end + 1]
        # CommonMark leaves `**你好：**世界` unmarked, as it expects spaces around punctuation.
        if canSplitWord and _DENSE.search(before + after):
            is_suffix = scanned.length == 1 and before.isascii() and before.isalnum()  # as in `d*`
            return scanned._replace(
                can_open=bool(after.strip()) and not is_suffix, can_close=bool(before.strip())
            )
        if self.src[start] == "~":
            return scanned
        return scanned._replace(
            can_open=scanned.can_open and marks.may_open(self.src, start),
            can_close=scanned.can_close and marks.may_close(self.src, start),
        )


def _emit(state: StateInline, silent: bool, kind: str, content: str, end: int, **meta: str) -> bool:
    if not silent:
        token = state.push(kind, "", 0)
        token.content, token.meta = content, meta
    state.pos = end
    return True


def _newline(state: StateInline, silent: bool) -> bool:
    """Keeps the next line's indentation, unless it is one stray space."""
    if state.src[state.pos] != "\n":
        return False
    if not silent:
        state.pending = state.pending.rstrip(" ")
    is_stray = state.src.startswith(" ", state.pos + 1) and not state.src.startswith(" ", state.pos + 2)
    return _emit(state, silent, "softbreak", "\n", state.pos + 1 + is_stray)


def _backslash(state: StateInline, silent: bool) -> bool:
    text, start = state.src, state.pos
    if text[start] != "\\":
        return False
    following = text[start + 1 : min(start + 2, state.posMax)]
    if following == "\n" and _ENDS_IN_PROSE.search(text, max(0, start - 100), start):  # a line break
        return _emit(state, silent, "text", "", start + 1)
    if following and marks.is_escape(text, start):
        return _emit(state, silent, "text", following, start + 2)
    kept = "\\" if following in ("*", "`", "\n") else f"\\{following}"
    return _emit(state, silent, "text", kept, start + len(kept))


def _bare_url(state: StateInline, silent: bool) -> bool:
    """Takes an address whole, so that nothing in it is read as markup. Rules first see it at its colon."""
    if silent or state.linkLevel or state.src[state.pos] != ":":
        return False
    scheme = _SCHEME.search(state.pending[-5:])
    found = scheme and URL.match(state.src, state.pos - len(scheme[0]), state.posMax)
    if not scheme or not found:
        return False
    state.pending = state.pending.removesuffix(scheme[0])
    return _emit(state, silent, "url", found[0].replace("\\_", "_").replace("&amp;", "&"), found.end())


def _maths(state: StateInline, silent: bool) -> bool:
    if state.src[state.pos] not in "$\\":
        return False
    found = _MATHS.match(state.src, state.pos, min(state.posMax, state.pos + LONGEST_FORMULA))
    return bool(
        found and not _MONEY.fullmatch(found[0]) and _emit(state, silent, "maths", found[0], found.end())
    )


def _link(state: StateInline, silent: bool) -> bool:
    """`handlers[name](event)` is code."""
    if state.src[state.pos] != "[" or _INDEX_AND_CALL.match(state.src, state.pos):
        return False
    return rules_inline.link(state, silent)


def _autolink(state: StateInline, silent: bool) -> bool:
    """`<xsl:if>` is no address."""
    return _AUTOLINK.match(state.src, state.pos) is not None and rules_inline.autolink(state, silent)


def _bracketed(state: StateInline, silent: bool) -> bool:
    """An alert's title, a footnote's mark, or a reference to a link that the text defines."""
    text, start, addresses = state.src, state.pos, state.env["addresses"]
    if silent or text[start] != "[":
        return False
    if not start and (found := ALERT.match(text)):
        return _emit(state, silent, "alert", found[1].lower(), found.end())
    if found := _FOOTNOTE.match(text, start, state.posMax):
        is_definition = bool(found[2]) and text[start - 1 : start] in ("", "\n")
        if is_definition or found[1].isdecimal() or f"^{found[1].lower()}" in addresses:
            return _emit(
                state, silent, "footnote", found[1], found.end() if is_definition else found.start(2)
            )
    found = _REFERENCE.match(text, start, state.posMax) if addresses and not state.linkLevel else None
    if found and (url := addresses.get((found[2] or found[1] or "").lower())):
        return _emit(state, silent, "reference", found[1] or "", found.end(), label=found[2], url=url)
    return False


def _tag(state: StateInline, silent: bool) -> bool:
    if state.src[state.pos] != "<":
        return False
    if found := _TAG.match(state.src, state.pos, state.posMax):
        if name := found[1] or found[3]:
            return _emit(state, silent, "tag", found[2] or found[4], found.end(), name=name.lower())
        return _emit(state, silent, "softbreak", "\n", found.end())
    found = _DETAILS_END.match(state.src, state.pos, state.posMax) if "</summary>" in state.src else None
    return found is not None and _emit(state, silent, "text", "", found.end())


_PARSER = MarkdownIt("commonmark", {"html": False}).enable("strikethrough")
_PARSER.inline.ruler.before("escape", "maths", _maths)
_PARSER.inline.ruler.at("newline", _newline)
_PARSER.inline.ruler.at("escape", _backslash)
_PARSER.inline.ruler.at("link", _link)
_PARSER.inline.ruler.at("autolink", _autolink)
_PARSER.inline.ruler.push("bracketed", _bracketed)
_PARSER.inline.ruler.push("tag", _tag)
_PARSER.inline.ruler.push("url", _bare_url)
