"""Inline Markdown as spans."""

import re
from collections.abc import Iterator
from functools import lru_cache

from markdown_it import MarkdownIt
from markdown_it.rules_inline.state_inline import Scanned, StateInline
from markdown_it.token import Token

from tether_tui.render.maths import to_unicode
from tether_tui.render.rows import Span

_LONGEST = 8000
_MOST_BRACKETS = 150  # markdown-it is quadratic in unclosed ones
_ROLES = {"strong": "strong", "em": "emphasis", "s": "strike"}
_DENSE = re.compile("[\u2e80-\u9fff\uac00-\ud7af\uff00-\uffef]")
_BREAK = re.compile(r"<br\s*/?>", re.I)
_URL = re.compile(r"(https?://(?:[^\s<>()\"'\u3000-\u303f\uff00-\uffef]|\([^\s()]*\))+(?<![.,;:!?*_]))")
# As in Pandoc, a dollar closes a formula only straight after text and not before a digit: prices stay.
_MATHS = re.compile(
    r"\$\$([^`]+?)\$\$|\$(?![\s$])([^$`\n]+?)(?<![\s\\(\"'/:])\$(?![0-9A-Za-z{(])|\\\(([^`]+?)\\\)|\\\[(?=[^\]]*[\\^_=][^\]])([^`]+?)\\\]"
)


@lru_cache(maxsize=1024)
def inline_spans(text: str, roles: str = "") -> tuple[Span, ...]:
    if len(text) > _LONGEST or text.count("[") - text.count("]") > _MOST_BRACKETS or "[" * 20 in text:
        return ((text, roles),)
    return tuple(_spans(_tokens(text), [roles]))


def _tokens(text: str) -> list[Token]:
    state = _State(text, _PARSER, {}, [])
    _PARSER.inline.tokenize(state)
    for rule in _PARSER.inline.ruler2.getRules(""):
        rule(state)
    return state.tokens


def _spans(tokens: list[Token], open_roles: list[str]) -> Iterator[Span]:
    target, label = "", ""
    for token in tokens:
        roles = " ".join(open_roles)
        label += token.content
        match token.type:
            case "text" if not target:
                for number, part in enumerate(_URL.split(_BREAK.sub("\n", token.content))):
                    yield part, f"{roles} link open={part}" if number % 2 else roles
            case "softbreak" | "hardbreak":
                yield "\n", roles
            case "code_inline":
                yield token.content, f"{roles} code"
            case "maths":
                yield to_unicode(token.content), f"{roles} maths"
            case "image":
                yield f"[image: {token.content}]", roles
                yield f" ({token.attrs['src']})", f"muted open={token.attrs['src']}"
            case "link_open":
                target, label = str(token.attrs["href"]) or "#", ""
                open_roles.append(f"link open={target}")
            case "link_close":
                open_roles.pop()
                if target not in (label, f"mailto:{label}"):  # a link never hides where it goes
                    yield f" ({target})", f"muted open={target}"
                target = ""
            case _ if token.nesting == 1:
                open_roles.append(_ROLES[token.tag])
            case _ if token.nesting == -1:
                open_roles.pop()
            case _:
                yield token.content, roles


class _State(StateInline):
    def scanDelims(self, start: int, canSplitWord: bool) -> Scanned:  # noqa: N802, N803
        """CommonMark leaves `**你好：**世界` unmarked, as it expects spaces around punctuation."""
        scanned = super().scanDelims(start, canSplitWord)
        before, after = (
            self.src[start - 1 : start],
            self.src[start + scanned.length : start + scanned.length + 1],
        )
        if canSplitWord and _DENSE.search(before + after):
            return Scanned(bool(after.strip()), bool(before.strip()), scanned.length)
        return scanned


def _maths(state: StateInline, silent: bool) -> bool:
    found = state.src[state.pos] in "$\\" and _MATHS.match(
        state.src, state.pos, min(state.posMax, state.pos + 2000)
    )
    if not found:
        return False
    if not silent:
        state.push("maths", "", 0).content = found[found.lastindex or 0].strip()
    state.pos = found.end()
    return True


_PARSER = MarkdownIt("commonmark", {"html": False}).enable("strikethrough")
_PARSER.inline.ruler.before("escape", "maths", _maths)
