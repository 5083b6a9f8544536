"""What ChatGPT's own page draws in place of the markers in a reply, and of a Canvas, as Markdown."""

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from tether_tui.core import jsontext
from tether_tui.core.messages import Citation
from tether_tui.render.fencing import fenced
from tether_tui.sessions.importers.chat import ForeignPart, ForeignThinking, Missing

# A marker runs from U+E200 to U+E201, and U+E202 parts its fields. Older citations look like 【4†source】.
_MARKER = re.compile("\ue200([^\ue200\ue201]*)\ue201|【[^【】†]{1,20}†[^【】]{0,200}】|[\ue200-\ue20f]")
# On a page that the model browsed, a link is 【number†words】 or 【number†words†site】.
# The page may be cut off inside one.
_PAGE_LINK = re.compile(r"【\d+†([^【】†]*)(?:†([^【】]*))?】?")
_DOWNLOAD = re.compile(r"\]\(sandbox:(?:[^()\n]*/)?((?:[^()/\n]|\([^()/\n]*\))+)\)")
_WHOLE_DOCUMENT = {".*", r"[\s\S]*", "(?s).*"}  # the patterns with which a Canvas is replaced
_CITATIONS = {"cite", "filecite", "navlist"}
_KEYS_OF_PAGES = (
    "items", "item", "sources", "supporting_websites", "fallback_items", "images", "metadata", "metadata_list"
)  # fmt: skip


def without_markers(parts: list[ForeignPart], references: list[Any]) -> list[ForeignPart]:
    """The parts with plain text, followed by the sources that they cite."""
    if not references and all(isinstance(part, str) and part.isascii() for part in parts):
        return parts
    described = {str(one.get("matched_text")): one.get("alt") for one in references if isinstance(one, dict)}
    missing: list[ForeignPart] = []

    def replace(marker: re.Match[str]) -> str:
        kind, *fields = (marker[1] or "cite").split("\ue202")
        if kind in _CITATIONS:
            return ""
        if (text := _name_or_link(kind, fields) or described.get(marker[0])) and isinstance(text, str):
            return text
        missing.append(Missing("widget", kind))
        return ""

    def clean(part: ForeignPart) -> ForeignPart:
        if isinstance(part, ForeignThinking):
            return ForeignThinking(_MARKER.sub(replace, part.text))
        return _MARKER.sub(replace, part) if isinstance(part, str) else part

    return [*map(clean, parts), *missing, *_sources(references)]


def downloads(parts: list[ForeignPart]) -> list[Missing]:
    """The files that code wrote and a reply links to. They stay on ChatGPT's machine."""
    names = (name for part in parts if isinstance(part, str) for name in _DOWNLOAD.findall(part))
    return [Missing("file", unquote(name)) for name in dict.fromkeys(names)]


def quotation(words: object) -> str:
    return "\n".join(f"> {line}" for line in words.splitlines()) if isinstance(words, str) else ""


def with_plain_links(page: str) -> str:
    return _PAGE_LINK.sub(lambda link: f"{link[1]} ({link[2]})" if link[2] else link[1], page)


def canvas(request: str) -> str:
    """A document that was written in a Canvas, or a change to one."""
    try:
        change = jsontext.parse(request)
    except ValueError:  # the model was stopped part of the way through
        return request
    match change:
        case {"content": str(text)}:
            return _document(change.get("name"), change.get("type"), text)
        case {"updates": list(updates)}:
            return "\n\n".join(_update(update) for update in updates)
    return fenced(request, "json")


def own_documents(details: object) -> Iterator[str]:
    """What the user wrote in a new Canvas and sent with a prompt."""
    match details:
        case {"user_created_textdocs": list(documents)}:
            for one in documents:
                if isinstance(one, dict) and one.get("content"):
                    yield _document(one.get("title"), one.get("type"), str(one["content"]))


def _document(name: object, media_type: object, text: str) -> str:
    kind, _, language = str(media_type).partition("/")
    return f"**Canvas: {name or 'Untitled'}**\n\n{fenced(text, language) if kind == 'code' else text}"


def _update(update: object) -> str:
    match update:
        case {"pattern": str(pattern), "replacement": str(text)} if pattern.strip("^$") in _WHOLE_DOCUMENT:
            return f"**Canvas, rewritten**\n\n{fenced(text)}"
        case {"pattern": str(pattern), "replacement": str(text)}:
            return f"**Canvas, edited**\n\n{fenced(pattern, 'regex')}\n\nbecame\n\n{fenced(text)}"
    return fenced(jsontext.dump(update), "json")


def _name_or_link(kind: str, fields: list[str]) -> str | None:
    if kind == "url" and len(fields) > 1 and fields[1].startswith("http"):
        return "[" + re.sub(r"([\[\]])", r"\\\1", fields[0]) + f"]({fields[1]})"
    if kind.endswith("entity") and fields:
        try:
            return str(jsontext.parse(fields[0])[1])
        except ValueError, LookupError, TypeError:
            return fields[-1]
    return None


def _sources(references: object) -> Iterator[Citation]:
    """Each kind of reference nests its pages under keys of its own."""
    if isinstance(references, list):
        for reference in references:
            yield from _sources(reference)
    elif isinstance(references, dict):
        match references:
            case {"url": str(url)} if url:
                yield Citation(url, str(references.get("title") or url))
            case {"type": "file", "name": str(name)}:
                yield Citation(None, name)
        for key in _KEYS_OF_PAGES:
            yield from _sources(references.get(key))
