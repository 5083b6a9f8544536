"""One pure function: from the messages of a branch to a history that any wire will accept."""

import hashlib
import re
from collections.abc import Sequence

from msgspec.structs import replace

from tether_tui.core.messages import CONTINUATION, Attachment, Message, ToolCall, ToolResult
from tether_tui.core.request import ModelInfo
from tether_tui.tools.toolbox import valid_name

_NO_RESULT = ToolResult("Interrupted: this call has no result.", "cancelled")
_PORTABLE_ID = re.compile(r"[\w.:-]{1,64}", re.ASCII)


def history(
    path: Sequence[Message], model: ModelInfo, wire: str | None, *, has_tools: bool
) -> tuple[Message, ...]:
    """Only `user` and `assistant` messages, none empty, and every call with an id of its own and a result.

    Reasoning goes back only to the model that made it, on the wire that it came by.
    """
    messages: list[Message] = []
    call_ids: set[str] = set()
    for message in in_context(path):
        if message.role == "assistant":
            is_own = (message.model, message.wire) == (model.id, wire)
            message = _reply(message, is_own, call_ids) if has_tools else _reply_in_words(message, is_own)
            if not (message.text.strip() or message.calls or message.native):
                continue
        elif message.role != "user" or message.attachments:
            message = _prompt(message, model)
        last = messages[-1] if messages else None
        if last and last.role == message.role and not (last.calls or last.native or message.native):
            text = f"{last.text}\n\n{message.text}".strip()
            messages[-1] = replace(message, text=text, attachments=last.attachments + message.attachments)
        else:
            messages.append(message)
    if messages and messages[-1].role == "assistant" and not (messages[-1].calls or messages[-1].native):
        messages.append(Message("", "user", CONTINUATION))  # its calls were put into words
    return tuple(messages)


def in_context(path: Sequence[Message]) -> list[Message]:
    """The latest summary, if there is one, and the messages that it does not stand in for."""
    at = next((index for index in reversed(range(len(path))) if path[index].role == "summary"), None)
    if at is None:
        return list(path)
    start = next((index + 1 for index in reversed(range(at)) if path[index].id == path[at].covers), at)
    # Their token counts are of a longer history than the one that is now sent.
    kept = [
        replace(message, usage=None)
        for message in (path[at], *path[start:at])
        if message.role != "summary" or message.id == path[at].id
    ]
    return [*kept, *path[at + 1 :]]


def unsupported(attachment: Attachment, model: ModelInfo) -> bool:
    return not attachment.is_text and (model.images if attachment.is_image else model.documents) is False


def in_words(call: ToolCall) -> str:
    return f"[Called {call.name} with {call.arguments}. Result:\n{(call.result or _NO_RESULT).content}]"


def _prompt(message: Message, model: ModelInfo) -> Message:
    notes = ["A summary of our conversation so far:\n\n"] if message.role == "summary" else []
    files = []
    for file in message.attachments:
        if unsupported(file, model):
            notes.append(f"[{file.name} was attached, but you cannot read it.]\n")
        else:
            files.append(file)
    return replace(message, role="user", text="".join(notes) + message.text, attachments=tuple(files))


def _reply(message: Message, is_own: bool, call_ids: set[str]) -> Message:
    calls = []
    for call in message.calls:
        if call.by_provider:
            continue
        if not is_own or call.id in call_ids or not (message.native or _PORTABLE_ID.fullmatch(call.id)):
            # Nine letters and digits is the one form of id that every provider accepts.
            call = replace(call, id=hashlib.sha256(f"{message.id} {call.id}".encode()).hexdigest()[:9])
        call_ids.add(call.id)
        calls.append(replace(call, name=valid_name(call.name), result=call.result or _NO_RESULT))
    if is_own and (message.calls or message.text.strip()):
        return replace(message, calls=tuple(calls))
    return replace(message, calls=tuple(calls), native=None, thinking="")


def _reply_in_words(message: Message, is_own: bool) -> Message:
    """Servers refuse tool calls in a request that offers no tools."""
    if calls := [in_words(call) for call in message.calls if not call.by_provider]:
        message = replace(message, text="\n\n".join([message.text, *calls]).strip(), calls=(), native=None)
    return _reply(message, is_own, set())
