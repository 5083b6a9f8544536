"""The thinking, tool calls, files and sources in a message of Open WebUI."""

import html
import re
from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

from tether_tui.core import jsontext
from tether_tui.core.messages import Citation
from tether_tui.sessions.importers import content, responses
from tether_tui.sessions.importers.chat import (
    ForeignCall,
    ForeignPart,
    ForeignThinking,
    Hidden,
    Missing,
    Result,
)

_DETAILS = re.compile(
    r'<details type="(reasoning|tool_calls|code_interpreter)"((?: +\w+="[^"]*")*) *>\s*'
    r"(?:<summary>[^<]*</summary>)?((?:(?!<details type=).)*?)</details>",
    re.S,
)
_ATTRIBUTE = re.compile(r'(\w+)="([^"]*)"')
_FENCE = re.compile(r"\A```.*\n|\n```\Z")


def from_html(text: str) -> Iterator[ForeignPart]:
    """Older versions write thinking, tool calls and code into the reply's text, as `<details>` elements."""
    start = 0
    for found in _DETAILS.finditer(text):
        yield text[start : found.start()].strip()
        start, body = found.end(), found[3].strip()
        attributes = {name: _decoded(value) for name, value in _ATTRIBUTE.findall(found[2])}
        if found[1] == "reasoning":
            yield ForeignThinking(re.sub(r"(?m)^> ?", "", html.unescape(body)))
        elif found[1] == "code_interpreter":
            yield from code_run(_FENCE.sub("", body), attributes.get("output"))
        else:
            result = attributes.get("result", html.unescape(body))
            yield ForeignCall("", str(attributes.get("name", "")), attributes.get("arguments"))
            yield Result("", [_as_text(result)])
            yield from _files(attributes.get("files"))
            yield from widgets(attributes.get("embeds"))
    yield text[start:].strip() if start else text


def from_item(item: object) -> list[ForeignPart]:
    """An item of the Responses API, to which Open WebUI adds kinds and fields of its own."""
    match item:
        case {"type": "open_webui:code_interpreter", **run}:
            return code_run(run.get("code"), run.get("output"))
        case {"type": "open_webui:context_compaction"}:
            return [Hidden()]
        case dict():
            return [*responses.parts_of(item), *_files(item.get("files")), *widgets(item.get("embeds"))]
    return []


def from_block(block: object) -> list[ForeignPart]:
    """Qwen Chat and Z.ai export in Open WebUI's form, but keep a reply as a list of blocks."""
    if not isinstance(block, dict):
        return content.parts_of(block)
    kind, text = str(block.get("phase") or block.get("type")), block.get("content")
    match block.get("extra"):
        case {"summary_title": {"content": list(titles)}, "summary_thought": {"content": list(thoughts)}}:
            pairs = zip_longest((f"**{title}**" for title in titles), thoughts, fillvalue="")
            return [ForeignThinking(str(words)) for pair in pairs for words in pair]
    if isinstance(text, str) and kind in ("think", "reasoning"):
        return [ForeignThinking(text)]
    if isinstance(text, str) and (text or kind in ("answer", "text")):
        return [text]
    return [Missing("unknown part", kind)]


def code_run(code: object, output: object) -> list[ForeignPart]:
    """`output` is text, or an object with a member for each stream, such as `stdout`."""
    streams = output.values() if isinstance(output, dict) else [output]
    return [ForeignCall("", "python", {"code": code}), Result("", [_as_text(one) for one in streams if one])]


def file(described: object) -> ForeignPart:
    match described:
        case (
            {"file": {"data": {"content": str(text)}}, **rest}
            | {"data": {"content": {"md": str(text)}}, **rest}  # a note
            | {"content": str(text), **rest}
        ) if text:
            return content.text_file(str(rest.get("name") or ""), text)
        case {"type": str(kind), "url": str(url), **rest}:
            return content.linked_file(
                str(rest.get("name") or ""), url, "image" if kind == "image" else "file"
            )
        case str(url):
            return content.linked_file("", url, "file")
        case {"name": str(name)}:
            return Missing("file", name)
    return Missing("file")


def widgets(embeds: object) -> list[Missing]:
    """Web pages that a tool drew inside the reply."""
    return [Missing("widget") for _ in embeds] if isinstance(embeds, list) else []


def sources(listed: list[Any]) -> Iterator[Citation | Hidden]:
    for source in (one for one in listed if isinstance(one, dict)):
        documents = source.get("metadata")
        cited = list(filter(None, map(_citation, documents))) if isinstance(documents, list) else []
        whole = _citation(source.get("source")) or _citation(source)
        url = whole.url if whole else None  # a tool may give the address only once, for all its passages
        yield from [Citation(one.url or url, one.title) for one in cited] or filter(None, [whole])
        if source.get("document"):  # the passages that were put into the prompt
            yield Hidden()


def _citation(document: object) -> Citation | None:
    if not isinstance(document, dict):
        return None
    place, title = (
        document.get("source") or document.get("url"),
        document.get("title") or document.get("name"),
    )
    if not isinstance(place, str):
        return Citation(None, str(title)) if title else None
    return Citation(place if place.startswith("http") else None, str(title or place))


def _files(listed: object) -> list[ForeignPart]:
    return list(map(file, listed)) if isinstance(listed, list) else []


def _decoded(attribute: str) -> Any:
    """Most attributes hold JSON. Arguments are JSON text already, so they are encoded twice."""
    text = html.unescape(attribute)
    try:
        return jsontext.parse(text)
    except ValueError:
        return text


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else jsontext.dump(value)
