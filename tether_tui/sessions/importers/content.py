"""A message's content, as the providers' APIs write it. Most programs store it in one of these shapes."""

import base64
import re
from collections.abc import Iterator
from contextlib import suppress

from tether_tui.core import jsontext, limits
from tether_tui.core.messages import Attachment, Citation
from tether_tui.sessions.importers.chat import ForeignCall, ForeignPart, ForeignThinking, Missing, Result

_DATA_URL = re.compile(r"data:[^,]{0,200};base64,")
# What every provider takes. Any other file would make each later request fail.
_SIGNATURES = {
    "image/png": re.compile(rb"\x89PNG"),
    "image/jpeg": re.compile(rb"\xff\xd8\xff"),
    "image/gif": re.compile(rb"GIF8"),
    "image/webp": re.compile(rb"RIFF....WEBP", re.S),
    "application/pdf": re.compile(rb"%PDF"),
}
# An attached text is sent whole with every request. A longer one would leave no room to go on.
_LONGEST_TEXT_BYTES = 200_000
_WITHOUT_WORDS = {"redacted_thinking", "token_budget"}


def parts_of(content: object) -> list[ForeignPart]:
    """`content` is text, a block, a list of those, or nothing."""
    if isinstance(content, str):
        return [content]
    if isinstance(content, list):
        return [part for block in content for part in parts_of(block)]
    return [] if content is None else list(_block(content))


def binary_file(name: str, data: bytes | None, kind: str = "file") -> Attachment | Missing:
    if data and len(data) <= limits.ATTACHMENT_BYTES:
        for media_type, signature in _SIGNATURES.items():
            if signature.match(data):
                return Attachment(
                    name or f"{kind}.{media_type.partition('/')[2]}", media_type, len(data), data
                )
    return Missing(kind, name)


def any_file(name: str, data: bytes | None) -> Attachment | Missing:
    found = binary_file(name, data)
    if isinstance(found, Missing) and data and len(data) <= _LONGEST_TEXT_BYTES and b"\0" not in data:
        with suppress(UnicodeDecodeError):
            return text_file(name, data.decode())
    return found


def text_file(name: str, text: str) -> Attachment:
    data = text.encode()
    return Attachment(name or "pasted.txt", "text/plain", len(data), data)


def linked_file(name: str, url: str, kind: str) -> Attachment | Missing:
    """Only a `data:` URL holds its file. Nothing is ever fetched."""
    if prefix := _DATA_URL.match(url):
        return _encoded_file(name, url[prefix.end() :], kind)
    return Missing(kind, name or url)


def _encoded_file(name: str, data: str, kind: str) -> Attachment | Missing:
    try:
        return binary_file(name, base64.b64decode(data), kind)
    except ValueError:
        return Missing(kind, name)


def _block(block: object) -> Iterator[ForeignPart]:
    if not isinstance(block, dict):
        yield jsontext.dump(block)
        return
    call_id = str(block.get("tool_use_id") or block.get("id") or "")
    match block:
        case {"type": "thinking" | "reasoning"}:
            yield ForeignThinking(str(block.get("thinking") or block.get("text") or ""))
        case {"type": "tool_use" | "server_tool_use" | "toolCall", "name": str(name)}:
            yield ForeignCall(call_id, name, block.get("input", block.get("arguments")))
        case {"function": {"name": str(name)} as function}:
            yield ForeignCall(call_id, name, function.get("arguments"))
        case {"type": str(kind)} if kind.endswith("tool_result"):
            tool = str(block.get("name") or "tool")
            yield Result(call_id, parts_of(block.get("content")), bool(block.get("is_error")), tool)
        case {"type": "knowledge" | "web_search_result", "url": str(url)}:
            yield Citation(url, str(block.get("title") or url))
            yield str(block.get("text") or "")
        case {"text": str(text)} | {"refusal": str(text)}:
            yield text
            yield from _citations(block.get("citations") or block.get("annotations"))
        case {"source": {"type": "text", "data": str(text)}}:
            yield text_file(str(block.get("title") or ""), text)
        case {"type": str(kind), "source": {"data": str(data)}} | {"type": str(kind), "data": str(data)}:
            yield _encoded_file(str(block.get("title") or ""), data, "image" if kind == "image" else "file")
        case {"image_url": str(url)} | {"image_url": {"url": str(url)}} | {"source": {"url": str(url)}}:
            yield linked_file("", url, "image")
        case {"file": {"file_data": str(url)} as file} | ({"file_data": str(url)} as file):
            yield linked_file(str(file.get("filename") or ""), url, "file")
        case {"type": "image"}:
            yield Missing("image")
        case {"type": str(kind)}:
            if kind not in _WITHOUT_WORDS:
                yield Missing("unknown part", kind)
        case _:
            yield jsontext.dump(block)


def _citations(references: object) -> Iterator[Citation]:
    for reference in references if isinstance(references, list) else ():
        match reference:
            case {"details": {"url": str(url)} as source} | ({"url": str(url)} as source):
                yield Citation(url, str(source.get("title") or url))
