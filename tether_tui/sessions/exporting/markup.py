"""Markdown as HTML, read as the transcript reads it. Every tag is written here, and all else is escaped."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from html import escape

from markdown_it.token import Token

from tether_tui.render.code import find_lexer, highlighted
from tether_tui.render.markdown.blocks import Container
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
    return _link(url or "", escape(text))


def _link(url: str, label: str, title: str = "") -> str:
    """`label` is HTML. An address that is not on the web is only written out, since it could run a script."""
    notes = [f'"{title}"'] if title else []
    if _WEB_ADDRESS.match(url):
        label = f'<a href="{escape(url)}">{label or escape(url)}</a>'
    elif url and escape(url) != label:
        notes.insert(0, url)
    return f'{label} <span class="note">({escape(" ".join(notes))})</span>' if notes else label


def _rendered(tokens: Iterable[Token], *, is_block: bool) -> str:
    return "".join(_parts(iter(tokens), is_block))


def _parts(tokens: Iterator[Token], is_block: bool) -> Iterator[str]:
    """Up to the end of the link that is open, if one is."""
    for token in tokens:
        if token.type == "link_close":
            return
        if token.type == "link_open":
            yield _link(
                _attribute(token, "href"), "".join(_parts(tokens, is_block)), _attribute(token, "title")
            )
        else:
            yield _tag(token) if token.nesting else _leaf(token, is_block)


def _attribute(token: Token, name: str) -> str:
    return str(token.attrs.get(name, ""))


def _tag(token: Token) -> str:
    tag = token.tag if token.tag in _TAGS else _HEADINGS.get(token.tag)
    if tag is None or token.hidden:
        return "\n"  # it still parts the words on either side
    if token.nesting < 0:
        return f"</{tag}>"
    if tag == "li":
        return _item_opener(token.meta["container"])
    if style := _attribute(token, "style"):
        return f'<{tag} style="{escape(style)}">'
    return "<p dir=auto>" if tag == "p" else f"<{tag}>"


def _item_opener(item: Container) -> str:
    if item.number is not None:
        return f'<li value="{item.number}">'
    return '<li class="plus">' if item.marker == "+ " else "<li>"


def _leaf(token: Token, is_block: bool) -> str:
    text = escape(token.content) if token.children is None else _rendered(token.children, is_block=False)
    match token.type:
        case "fence" | "code_block" | "unfenced_code":
            language = next(iter(token.info.split()), "")
            title = f'<div class="language">{escape(language)}</div>' if language else ""
            return title + code_block(token.content, language)
        case "maths" if token.children and token.children[0].type == "maths" and token.children[1:]:
            return f"<p dir=auto>{text}</p>"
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
            return _link(
                _attribute(token, "src"), escape(f"[image: {token.content}]"), _attribute(token, "title")
            )
        case "reference":
            label = token.meta["label"]
            return _link(token.meta["url"], f"{text}[{escape(label)}]" if label else text)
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
