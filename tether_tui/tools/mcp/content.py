"""Turns what a server sends into text and attachments."""

import base64
import json
import threading
from collections.abc import Iterable
from contextlib import closing

from mcp import types

from tether_tui.core import jsontext
from tether_tui.core.conversation import Prompt
from tether_tui.core.errors import TetherError
from tether_tui.core.messages import Attachment
from tether_tui.core.text import counted
from tether_tui.core.threads import stoppable
from tether_tui.sources.formats import format_of
from tether_tui.sources.readers import DocumentReader, text_attachment
from tether_tui.tools.tool import Output

Resource = types.TextResourceContents | types.BlobResourceContents


async def output_of(result: types.CallToolResult) -> Output:
    texts, images = [], []
    for part in await _parts(result.content):
        if isinstance(part, str):
            texts.append(part)
        elif part.is_image:
            images.append(part)
            texts.append(f"[{part.name}, {part.detail}]")
        else:
            words = part.data.decode() if part.is_text else part.text
            texts.append(f"{part.name}:\n{words or '[It holds no text.]'}")
    value = result.structured_content
    # Some servers wrap their text in an object of one field, and most give their data as text too.
    forms = [value, *value.values()] if isinstance(value, dict) and len(value) == 1 else [value]
    data = None if value is None or any(text in forms for text in texts) else jsontext.dump(value)
    if data and not any(_is_json_of(text, forms) for text in texts):
        texts.append(data)
    summary = counted(len(images), "image") if images else ""
    return Output("\n".join(texts), bool(result.is_error), data, summary, attachments=tuple(images))


async def prompt_of(result: types.GetPromptResult) -> Prompt:
    """One message. If the server gave a dialogue, each part is marked with its speaker."""
    is_dialogue = any(message.role != "user" for message in result.messages)
    texts, attachments = [], []
    parts = await _parts(message.content for message in result.messages)
    for message, part in zip(result.messages, parts, strict=True):
        if isinstance(part, str):
            texts.append(f"{message.role.title()}: {part}" if is_dialogue else part)
        else:
            attachments.append(part)
    return Prompt("\n\n".join(texts), tuple(attachments))


async def attachments_of(result: types.ReadResourceResult) -> list[Attachment]:
    return await stoppable(lambda stop: [_resource(one, stop) for one in result.contents])


async def _parts(blocks: Iterable[types.ContentBlock]) -> list[str | Attachment]:
    return await stoppable(lambda stop: [_part(block, stop) for block in blocks])


def _part(block: types.ContentBlock, stop: threading.Event) -> str | Attachment:
    try:
        match block:
            case types.TextContent():
                return block.text
            case types.ResourceLink():
                about = [block.title or block.name, block.mime_type, block.description]
                return f"Resource {block.uri} ({', '.join(filter(None, about))})"
            case types.EmbeddedResource():
                return _resource(block.resource, stop)
            case types.ImageContent():
                return _file("image", block.data, stop)
    except TetherError as error:
        return f"[Left out: {error.failure.message}]"
    return f"[Left out: {block.type}, which Tether cannot pass on.]"


def _resource(resource: Resource, stop: threading.Event) -> Attachment:
    if isinstance(resource, types.TextResourceContents):
        return text_attachment(resource.uri, resource.text)
    return _file(resource.uri, resource.blob, stop)


def _file(name: str, encoded: str, stop: threading.Event) -> Attachment:
    """Read as any attached file is, so an image is checked and scaled, and a document gives its text."""
    try:
        data = base64.b64decode(encoded)
    except ValueError:
        raise TetherError("protocol", f"{name} is not valid base64.") from None
    with closing(DocumentReader(stop)) as reader:
        return reader.attachment(data, name, format_of(data, name))


def _is_json_of(text: str, values: list[object]) -> bool:
    try:
        return json.loads(text) in values
    except ValueError, RecursionError:
        return False
