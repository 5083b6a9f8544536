"""Inline Markdown as spans."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from markdown_it.token import Token

from tether_tui.render import maths
from tether_tui.render.markdown.inline_rules import ALERT_ROLES, inline_tokens, summary_title
from tether_tui.render.maths.symbols import lowered, raised
from tether_tui.render.pieces import References
from tether_tui.render.rows import Clickable, Span, with_role, with_target
from tether_tui.render.targets import Formula, OpenLink

_MAY_HAVE_MARKUP = re.compile(r"[\n*_`~\[<&$\\]|://")
# It leaves the first word after the last mark to the parser, since that word decides what the mark means.
_PLAIN_WORDS_BACKWARDS = re.compile(r"[^\n*_`~\[\]<>&$\\/()]* (?=[.,]?[^\W_]+ )")
_ROLES = {"strong": "strong", "em": "emphasis", "s": "strike"}


@lru_cache(maxsize=1024)
def inline_spans(text: str, roles: str = "", references: References = ()) -> tuple[Span, ...]:
    if not _MAY_HAVE_MARKUP.search(text):
        return ((text, roles),)
    return tuple(_spans(inline_tokens(text, references), [roles]))


def growing_spans(text: str, roles: str, references: References) -> tuple[Span, ...]:
    """The plain words at the end are not parsed, so the rest is found in the cache as more of them arrive."""
    plain = _PLAIN_WORDS_BACKWARDS.match(text[::-1])
    if plain is None:
        return inline_spans(text, roles, references)
    *spans, (words, style) = inline_spans(text[: -plain.end()], roles, references)
    return (*spans, (words + text[-plain.end() :], style))


def summary_spans(text: str, roles: str = "") -> tuple[Span, ...]:
    """The title of a `<details>`."""
    return inline_spans(summary_title(text), f"{roles} strong")


def _formula_span(source: str, roles: str) -> Span:
    """On one line, or as it was written if that cannot be done truly."""
    if (text := maths.on_one_line(source)) is None:
        if not (Formula(source).is_displayed and maths.in_two_dimensions(source, maths.LONGEST_FORMULA)):
            return source, roles
        text = " ".join(source.split())
    roles += " maths strong underline" if "\\boxed" in source else " maths"  # a line has no room for the box
    return text, Clickable(roles, Formula(source))


def _spans(tokens: list[Token], open_roles: list[str]) -> Iterator[Span]:
    url = title = label = ""  # of the link that is open
    for token in tokens:
        label += token.content
        if token.type == "link_open":
            url, title, label = str(token.attrs["href"]) or "#", str(token.attrs.get("title", "")), ""
            open_roles.append("link")
        elif token.type == "link_close":
            open_roles.pop()
            if title or url not in (label, f"mailto:{label}"):  # a link never hides where it goes
                yield _address(url, title)
            url = ""
        elif token.nesting == 1:
            open_roles.append(_ROLES[token.tag])
        elif token.nesting == -1:
            open_roles.pop()
        else:
            spans = _token_spans(token, " ".join(open_roles))
            yield from with_target(spans, OpenLink(url)) if url else spans


def _token_spans(token: Token, roles: str) -> Iterable[Span]:
    text = token.content
    match token.type:
        case "url":
            return [(text, Clickable(f"{roles} link", OpenLink(text)))]
        case "code_inline":
            return [(text, f"{roles} code")]
        case "maths":
            return [_formula_span(text, roles)]
        case "image":  # it is never fetched: the address is for the reader to open
            address = _address(str(token.attrs["src"]), str(token.attrs.get("title", "")))
            return [(f"[image: {text}]" if text else "[image]", roles), address]
        case "alert":
            return [(text.capitalize(), f"{ALERT_ROLES[text]} strong")]
        case "footnote":
            return [((text.isdecimal() and raised(text)) or f"[{text}]", f"{roles} accent")]
        case "reference":
            label = [(f"[{token.meta['label']}]", "muted" if text else f"{roles} link")]
            spans = [*inline_spans(text, f"{roles} link"), *(label if token.meta["label"] else ())]
            return with_target(spans, OpenLink(token.meta["url"]))
        case "tag":
            return _tag_spans(token.meta["name"], text, roles)
    return [(text, roles)]


def _tag_spans(name: str, text: str, roles: str) -> Iterable[Span]:
    if name == "kbd":
        return with_role(inline_spans(f"\u00a0{text}\u00a0", roles), "key")
    if name == "summary":
        return [*summary_spans(text, roles), ("\n", roles)]
    spans = inline_spans(text, roles)
    plain = "".join(text for text, _ in spans)
    if small := (lowered if name == "sub" else raised)(plain):
        return [(small, roles)]
    sign = "_" if name == "sub" else "^"
    return [(sign, roles), *spans] if len(plain) == 1 else [(f"{sign}(", roles), *spans, (")", roles)]


def _address(url: str, title: str) -> Span:
    return f' ({url} "{title}")' if title else f" ({url})", Clickable("muted", OpenLink(url))
