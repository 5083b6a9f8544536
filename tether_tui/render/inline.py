"""Inline Markdown as spans."""

import re
from collections.abc import Iterator
from functools import lru_cache

from markdown_it import MarkdownIt
from markdown_it.rules_inline.state_inline import Scanned, StateInline
from markdown_it.token import Token

from tether_tui.render.maths import to_unicode
from tether_tui.render.rows import Clickable, Span, with_role
from tether_tui.render.targets import OpenLink

_LONGEST = 8000
_LONGEST_FORMULA = 2000
_MOST_BRACKETS = 150  # markdown-it is quadratic in unclosed ones
_ROLES = {"strong": "strong", "em": "emphasis", "s": "strike"}
_DENSE = re.compile("[\u2e80-\u9fff\uac00-\ud7af\uff00-\uffef]")
_BREAK = re.compile(r"<br\s*/?>", re.I)
_SCHEME = re.compile(r"https?\Z")
URL = re.compile(
    r"""https?://
    (?: [^\s<>()\[\]"'`*\u3000-\u303f\uff00-\uffef] | \([^\s()]*\) | \[[^\s\[\]]*\] )+
    (?<![.,;:!?_~\\])""",
    re.X,
)
# Stars and underscores that are part of code: `a*b`, `x**2`, `__init__.py`.
_LITERAL_MARK = re.compile(r"(?<=[\w)])(?:\*[\w(]|\*\*[\d(])|__[a-z_]{1,30}__(?:\.py|\()", re.A)
# Between two dollars of money: an amount and then words or an open bracket, or nothing at all.
_MONEY = re.compile(
    r"""\$\d (?=[^\\^_={]*\Z) .*? (?: [a-z]{2},?\ [A-Za-z]{2} | \ (?:or|to|and)\  | \([^()\]]*\Z ) .*
    | [$\s,.;]*""",
    re.X,
)
# As in Pandoc, a dollar closes a formula only straight after text and not before a digit: prices stay.
_MATHS = re.compile(
    r"""\$\$ ([^`]+?) \$\$
    | \$ (?![\s$]) ([^$`\n]+?) (?<![\s\\("'/:]) \$ (?![0-9A-Za-z{(])
    | \\\( ([^`]+?) \\\)
    # Without a sign of maths before their end, these are escaped brackets.
    | \\\[ (?= [^\\]*? (?: \\[^\]] | [\^_=] | \ \+\ ) ) ([^`]+?) \\\]""",
    re.X,
)


@lru_cache(maxsize=1024)
def inline_spans(text: str, roles: str = "") -> tuple[Span, ...]:
    if len(text) > _LONGEST or text.count("[") - text.count("]") > _MOST_BRACKETS or "[" * 20 in text:
        return ((text, roles),)
    return tuple(_spans(_tokens(text), [roles]))


def is_literal_mark(text: str, start: int) -> bool:
    """CommonMark would open emphasis at the `*` or `_` here, and so draw `2*3*4` as 234."""
    return _LITERAL_MARK.match(text, start) is not None


def _tokens(text: str) -> list[Token]:
    state = _State(text, _PARSER, {}, [])
    _PARSER.inline.tokenize(state)
    for rule in _PARSER.inline.ruler2.getRules(""):
        rule(state)
    return state.tokens


def _spans(tokens: list[Token], open_roles: list[str]) -> Iterator[Span]:
    target = label = ""  # of the link that is open
    for token in tokens:
        roles = " ".join(open_roles)
        style = Clickable(roles, OpenLink(target)) if target else roles
        label += token.content
        match token.type:
            case "text":
                yield _BREAK.sub("\n", token.content), style
            case "url":
                yield token.content, Clickable(f"{roles} link", OpenLink(token.content))
            case "softbreak" | "hardbreak":
                yield "\n", roles
            case "code_inline":
                yield from with_role([(token.content, style)], "code")
            case "maths":
                yield from with_role([(to_unicode(token.content), style)], "maths")
            case "image":
                yield f"[image: {token.content}]", roles
                yield f" ({token.attrs['src']})", Clickable("muted", OpenLink(str(token.attrs["src"])))
            case "link_open":
                target = str(token.attrs["href"]) or "#"
                label = ""
                open_roles.append("link")
            case "link_close":
                open_roles.pop()
                if target not in (label, f"mailto:{label}"):  # a link never hides where it goes
                    yield f" ({target})", Clickable("muted", OpenLink(target))
                target = ""
            case _ if token.nesting == 1:
                open_roles.append(_ROLES[token.tag])
            case _ if token.nesting == -1:
                open_roles.pop()
            case _:
                yield token.content, roles


class _State(StateInline):
    def scanDelims(self, start: int, canSplitWord: bool) -> Scanned:  # noqa: N802, N803
        scanned = super().scanDelims(start, canSplitWord)
        if is_literal_mark(self.src, start):
            return scanned._replace(can_open=False)
        end = start + scanned.length
        before, after = self.src[start - 1 : start], self.src[end : end + 1]
        # CommonMark leaves `**你好：**世界` unmarked, as it expects spaces around punctuation.
        if canSplitWord and _DENSE.search(before + after):
            return scanned._replace(can_open=bool(after.strip()), can_close=bool(before.strip()))
        return scanned


def _bare_url(state: StateInline, silent: bool) -> bool:
    """Takes an address whole, so that nothing in it is read as markup. Rules first see it at its colon."""
    if silent or state.linkLevel or state.src[state.pos] != ":":
        return False
    scheme = _SCHEME.search(state.pending[-5:])
    found = scheme and URL.match(state.src, state.pos - len(scheme[0]), state.posMax)
    if not scheme or not found:
        return False
    state.pending = state.pending.removesuffix(scheme[0])
    state.push("url", "", 0).content = found[0].replace("\\_", "_").replace("&amp;", "&")
    state.pos = found.end()
    return True


def _maths(state: StateInline, silent: bool) -> bool:
    if state.src[state.pos] not in "$\\":
        return False
    found = _MATHS.match(state.src, state.pos, min(state.posMax, state.pos + _LONGEST_FORMULA))
    if not found or _MONEY.fullmatch(found[0]):
        return False
    if not silent:
        state.push("maths", "", 0).content = found[found.lastindex or 0].strip()
    state.pos = found.end()
    return True


_PARSER = MarkdownIt("commonmark", {"html": False}).enable("strikethrough")
_PARSER.inline.ruler.before("escape", "maths", _maths)
_PARSER.inline.ruler.push("url", _bare_url)
