"""A conversation from ChatGPT's data export."""

from collections.abc import Callable, Iterator
from typing import Any

import msgspec
from msgspec import Struct

from tether_tui.core import jsontext
from tether_tui.core.messages import Citation
from tether_tui.sessions.importers import chatgpt_text, content
from tether_tui.sessions.importers.chat import (
    ForeignCall,
    ForeignChat,
    ForeignNode,
    ForeignPart,
    ForeignThinking,
    Hidden,
    Missing,
    Result,
    seconds,
    speaker_of,
)

FindFile = Callable[[str], bytes | None]  # the export's file whose name starts with this id
_FindImage = Callable[[object], ForeignPart]  # the picture that a pointer names, or its placeholder

_CANVAS = "canmore"
_THINKING_TOOL = "a8km123"  # the thinking of o1 models is stored as the output of a tool with this name


class _Author(Struct):
    role: str
    name: str | None = None


class _Upload(Struct):
    id: str | None = None
    name: str | None = None


class _ChatGptMetadata(Struct, rename={"browsed": "_cite_metadata"}):
    model_slug: str | None = None
    is_visually_hidden_from_conversation: bool | None = None
    attachments: list[_Upload] | None = None
    content_references: list[Any] | None = None
    citations: list[Any] | None = None
    canvas: dict[str, Any] | None = None
    targeted_reply: Any = None  # the words that the user selected to ask about
    chatgpt_sdk: Any = None  # an app that was drawn in the reply, such as deep research
    aggregate_result: Any = None  # of running code
    ada_visualizations: Any = None  # the tables and charts that code put on show
    search_result_groups: Any = None  # every page that a search found, cited or not
    image_results: Any = None
    browsed: dict[str, Any] | None = None  # the pages that a tool's output comes from


class _ChatGptMessage(Struct):
    author: _Author
    content: dict[str, Any] | None = None
    create_time: float | str | None = None
    recipient: str | None = None
    metadata: _ChatGptMetadata | None = None


class _MappingNode(Struct):
    message: _ChatGptMessage | None = None
    parent: str | None = None


class _ChatGptConversation(Struct):
    mapping: dict[str, _MappingNode]
    id: str | None = None
    conversation_id: str | None = None
    title: str | None = None
    create_time: float | str | None = None
    update_time: float | str | None = None
    current_node: str | None = None
    default_model_slug: str | None = None
    pinned_time: float | str | None = None


def recognises(record: dict[str, Any]) -> bool:
    return isinstance(record.get("mapping"), dict)


def read(record: object, find_file: FindFile) -> ForeignChat:
    source = msgspec.convert(record, _ChatGptConversation, strict=False)
    nodes = []
    for name, node in source.mapping.items():
        if (message := node.message) is None:
            nodes.append(ForeignNode(name, node.parent))
            continue
        metadata = message.metadata or _ChatGptMetadata()
        speaker = speaker_of(message.author.role)
        parts = _parts(message, metadata, find_file)
        if message.author.role == "tool":
            parts += _put_on_show(metadata, find_file)
        if metadata.search_result_groups or metadata.image_results:
            parts.append(Hidden())
        model = metadata.model_slug or source.default_model_slug or ""
        nodes.append(ForeignNode(name, node.parent, speaker, parts, seconds(message.create_time), model))
    created = seconds(source.create_time)
    return ForeignChat(
        source="chatgpt",
        id=source.conversation_id or source.id or f"{source.title} {created}",
        nodes=sorted(nodes, key=lambda node: node.time),
        title=source.title or "",
        created=created,
        updated=seconds(source.update_time),
        current=source.current_node,
        is_pinned=bool(source.pinned_time),
    )


def _parts(message: _ChatGptMessage, metadata: _ChatGptMetadata, find_file: FindFile) -> list[ForeignPart]:
    role, body = message.author.role.strip().lower(), message.content or {}
    if metadata.is_visually_hidden_from_conversation or role == "system":
        return [Hidden()] if any(_content(body, lambda _: Missing("image"))) else []

    def find_image(pointer: object) -> ForeignPart:
        file_id = str(pointer).rpartition("/")[2]
        name = next((one.name for one in metadata.attachments or () if one.id == file_id), None)
        return content.binary_file(name or "", find_file(file_id), "image")

    parts = [*_content(body, find_image), *map(find_image, _charts(metadata))]
    if role == "user":
        shown = jsontext.dump(body) if metadata.attachments else ""  # an image is listed in both places
        uploads = (one for one in metadata.attachments or () if not (one.id and one.id in shown))
        files = [content.any_file(one.name or "", find_file(one.id or "")) for one in uploads]
        documents = chatgpt_text.own_documents(metadata.canvas)
        return [*files, chatgpt_text.quotation(metadata.targeted_reply), *parts, *documents]
    if role == "tool":
        return _from_tool(message.author.name or "tool", parts, metadata)
    references = (metadata.content_references or []) + (metadata.citations or [])
    if message.recipient in (None, "all"):
        return [*chatgpt_text.without_markers(parts, references), *chatgpt_text.downloads(parts)]
    text = "\n".join(part for part in parts if isinstance(part, str))
    if str(message.recipient).startswith(_CANVAS):
        return chatgpt_text.without_markers([chatgpt_text.canvas(text)], references)
    return [
        ForeignCall("", str(message.recipient), {"code": text} if message.recipient == "python" else text)
    ]


def _from_tool(tool: str, parts: list[ForeignPart], metadata: _ChatGptMetadata) -> list[ForeignPart]:
    if tool.startswith(_CANVAS):
        has_failed = (metadata.canvas or {}).get("is_failure")
        return ["*That change to the Canvas failed.*", Hidden()] if has_failed else [Hidden()]
    if tool == _THINKING_TOOL:
        parts = [ForeignThinking(part) if isinstance(part, str) else part for part in parts]
        return chatgpt_text.without_markers(parts, [])
    names_its_page = any(isinstance(part, Citation) for part in parts)
    parts = [chatgpt_text.with_plain_links(part) if isinstance(part, str) else part for part in parts]
    parts = chatgpt_text.without_markers(parts, [] if names_its_page else [metadata.browsed])
    output: list[ForeignPart] = [part for part in parts if isinstance(part, str | Citation) and part]
    pictures = [part for part in parts if not isinstance(part, str | Citation)]
    # A generated image is the answer itself, so it is not left inside the tool's result.
    return [Result("", output, tool=tool), *pictures]


def _put_on_show(metadata: _ChatGptMetadata, find_file: FindFile) -> Iterator[ForeignPart]:
    """What a tool showed the user, which is not in the output that it gave the model."""
    for shown in metadata.ada_visualizations if isinstance(metadata.ada_visualizations, list) else ():
        match shown:
            case {"type": "table", **table}:
                yield content.any_file(str(table.get("title") or ""), find_file(str(table.get("file_id"))))
    match metadata.chatgpt_sdk:
        case {"widget_state": state} if report := _research_report(state):
            yield from _parts(report, report.metadata or _ChatGptMetadata(), find_file)
        case {"html_asset_pointer": str(), **app}:
            yield Missing("widget", str(app.get("resource_name") or ""))


def _research_report(state: Any) -> _ChatGptMessage | None:
    """Deep research keeps its report as a message inside the state of its widget, which is JSON text."""
    try:
        report = (jsontext.parse(state) if isinstance(state, str) else state)["report_message"]
        return msgspec.convert(report, _ChatGptMessage, strict=False)
    except ValueError, LookupError, TypeError:
        return None


def _charts(metadata: _ChatGptMetadata) -> Iterator[str]:
    """The pointers to the pictures that code drew."""
    match metadata.aggregate_result:
        case {"messages": list(outputs)}:
            for output in outputs:
                if isinstance(output, dict) and output.get("image_url"):
                    yield output["image_url"]


def _content(body: dict[str, Any], find_image: _FindImage) -> Iterator[ForeignPart]:
    if (parts := body.get("parts")) is not None:
        for part in parts if isinstance(parts, list) else [parts]:
            yield part if isinstance(part, str) else _media(part, find_image)
        return
    match body:
        case {"thoughts": list(thoughts)}:
            for thought in (one for one in thoughts if isinstance(one, dict)):
                if heading := thought.get("summary"):
                    yield ForeignThinking(f"**{heading}**")
                yield ForeignThinking(str(thought.get("content") or ""))
        case {"content_type": "reasoning_recap"}:
            pass  # it says only how long the thinking took
        case {"content_type": "user_editable_context" | "model_editable_context"}:
            yield Hidden()
        case {"url": str(url), "text": str(text)}:
            yield Citation(url, str(body.get("title") or url))
            yield text
        case {"text": str(text)} | {"result": str(text)}:
            yield text
        case {"content_type": str(kind)} if len(body) > 1:
            yield Missing("unknown part", kind)


def _media(part: object, find_image: _FindImage) -> ForeignPart:
    match part:
        case {"text": str(text)}:
            return text
        case {"content_type": "image_asset_pointer", **image}:
            return find_image(image.get("asset_pointer"))
        case {"content_type": str(kind)}:
            return Missing("recording") if "audio" in kind else Missing("unknown part", kind)
    return ""
