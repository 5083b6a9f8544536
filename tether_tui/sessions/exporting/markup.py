"""Markdown as HTML, read as the transcript reads it. Every tag is written here, and all else is escaped."""

import re
from collections.abc import Iterable
from functools import lru_cache
from html import escape

from markdown_it.token import Token

from tether_tui.render.code import find_lexer, highlighted
from tether_tui.render.markdown.tokens import tokens_of
from tether_tui.sessions.exporting.mathml import mathml

_TAGS = {
    "p",
    "blockquote",
    "ul",
    "ol",
    "li",
    "table",
    "thead",
    "tbody",
    "tr",
    "th",
    "td",
    "em",
    "strong",
    "s",
}
_HEADINGS = {f"h{level}": f"h{min(level + 2, 6)}" for level in range(1, 7)}  # below the page's own
_INLINE_TAGS = {"sub": "sub", "sup": "sup", "kbd": "kbd"}
_WEB_ADDRESS = re.compile(r"https?://|mailto:", re.I)
_LONGEST_HIGHLIGHTED = 100_000

_lexer = lru_cache(maxsize=256)(find_lexer)


def from_markdown(text: str) -> str:
    return _rendered(tokens_of(text), is_block=True)


def code_block(code: str, language: str = "") -> str:
    code = code.removesuffix("\n")
    lexer = _lexer(language[:40]) if language and len(code) < _LONGEST_HIGHLIGHTED else None
    spans = (
        f'<span class="{role}">{escape(text)}</span>' if role else escape(text)
        for text, role in highlighted(code, lexer)
    )
    return f"<pre><code>{''.join(spans)}</code></pre>\n"


def link(url: str | None, text: str) -> str:
    return f"{_link_opener(url or '')}{escape(text)}</a>"


def _link_opener(url: str) -> str:
    """Any other scheme could run a script, or open a file on the reader's machine."""
    return f'<a href="{escape(url)}">' if _WEB_ADDRESS.match(url) else f'<a title="{escape(url)}">'


def _rendered(tokens: Iterable[Token], *, is_block: bool) -> str:
    return "".join(_tag(token) if token.nesting else _leaf(token, is_block) for token in tokens)


def _tag(token: Token) -> str:
    if token.tag == "a":
        return _link_opener(str(token.attrGet("href") or "")) if token.nesting > 0 else "</a>"
    tag = token.tag if token.tag in _TAGS else _HEADINGS.get(token.tag)
    if tag is None or token.hidden:
        return ""
    if token.nesting < 0:
        return f"</{tag}>"
    attributes = (
        f' {name}="{escape(str(token.attrs[name]))}"' for name in ("start", "style") if name in token.attrs
    )
    return f"<{tag}{' dir=auto' if tag == 'p' else ''}{''.join(attributes)}>"


def _leaf(token: Token, is_block: bool) -> str:
    text = escape(token.content)
    match token.type:
        case "inline":
            return _rendered(token.children or (), is_block=False)
        case "fence" | "code_block" | "unfenced_code":
            return code_block(token.content, next(iter(token.info.split()), ""))
        case "maths":
            is_display = is_block or token.content.startswith(("$$", "\\["))
            source = code_block(token.content) if is_block else f"<code>{text}</code>"
            return mathml(token.content, is_block=is_display) or source
        case "code_inline":
            return f"<code>{text}</code>"
        case "softbreak" | "hardbreak":
            return "<br>"
        case "hr":
            return "<hr>"
        case "url":
            return link(token.content, token.content)
        case "image":  # it is never fetched: opening the page must tell nobody
            return link(str(token.attrGet("src") or ""), f"[image: {token.content}]")
        case "reference":
            return link(token.meta["url"], token.content)
        case "footnote":
            return f"<sup>[{text}]</sup>"
        case "alert":
            return f"<strong>{text.capitalize()}</strong>"
        case "summary":
            return f"<p><strong>{text}</strong></p>"
        case "tag":
            tag = _INLINE_TAGS.get(token.meta["name"], "strong")
            return f"<{tag}>{text}</{tag}>"
        case "details" | "details_end":  # one that was left open would swallow the rest of the page
            return ""
    return text
