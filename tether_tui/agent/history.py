"""One pure function: from the messages of a branch to a history that any wire will accept."""

import hashlib
import re
from collections.abc import Container, Sequence
from itertools import accumulate

from msgspec.structs import replace

from tether_tui.core.limits import MB
from tether_tui.core.messages import CONTINUATION, Attachment, Message, ToolCall, ToolResult
from tether_tui.core.request import ModelInfo
from tether_tui.tools.names import valid_name

_NO_RESULT = ToolResult("Interrupted: this call has no result.", "cancelled")
_PORTABLE_ID = re.compile(r"[\w.:-]{1,64}", re.ASCII)
_BETWEEN_RESULT_AND_PROMPT = Message("", "assistant", "(Interrupted.)")
# In base64 this makes 20 MB, the smallest limit that a large provider sets on a request.
_MEDIA_BYTES = 15 * MB


def history(
    path: Sequence[Message], model: ModelInfo, *, has_tools: bool, stale: Container[str] = ()
) -> tuple[Message, ...]:
    """Only `user` and `assistant` messages, none empty, and every call with an id of its own and a result.

    Reasoning goes back only to the model that made it, on the wire that it came by, unless it is `stale`.
    """
    messages: list[Message] = []
    call_ids: set[str] = set()
    in_play = in_context(path)
    too_old = _beyond_the_budget(in_play, model)
    for message in in_play:
        if message.role == "assistant":
            is_own = (message.model, message.wire) == (model.id, model.wire) and message.id not in stale
            message = _reply(message, is_own, call_ids) if has_tools else _reply_in_words(message, is_own)
            if not (message.text.strip() or message.calls or message.native):
                continue
        elif message.role != "user" or message.attachments or message.calls:
            message = _prompt(message, model, keeps_media=message.id not in too_old)
        if message.role == "user" and messages and messages[-1].calls and "user_after_tool" in model.lacks:
            messages.append(_BETWEEN_RESULT_AND_PROMPT)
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
    spared = [message for message in path[:start] if message.id in path[at].spares]
    # Their token counts are of a longer history than the one that is now sent.
    kept = [
        replace(message, usage=None)
        for message in (path[at], *spared, *path[start:at])
        if message.role != "summary" or message.id == path[at].id
    ]
    return [*kept, *path[at + 1 :]]


def unsupported(attachment: Attachment, model: ModelInfo) -> bool:
    """A PDF with text in it suits any model, since the text can be sent in its place."""
    if attachment.is_image:
        return model.images is False
    return not (attachment.is_text or attachment.text or model.documents)


def in_words(call: ToolCall) -> str:
    return f"[Called {call.name} with {call.arguments}. Result:\n{(call.result or _NO_RESULT).content}]"


def _beyond_the_budget(messages: Sequence[Message], model: ModelInfo) -> set[str]:
    """The ids of the older messages whose images and PDFs would make the request too large."""
    with_media = [(message.id, size) for message in messages if (size := _media_size(message, model))]
    totals = accumulate(size for _, size in reversed(with_media))
    over = {id_ for (id_, _), total in zip(reversed(with_media), totals, strict=True) if total > _MEDIA_BYTES}
    return over - {id_ for id_, _ in with_media[-1:]}  # the newest are what is being asked about


def _media_size(message: Message, model: ModelInfo) -> int:
    return sum(file.size for file in message.attachments if _goes_as_media(file, model))


def _goes_as_media(file: Attachment, model: ModelInfo) -> bool:
    return model.images is not False if file.is_image else not file.is_text and bool(model.documents)


def _prompt(message: Message, model: ModelInfo, *, keeps_media: bool) -> Message:
    notes = ["A summary of our conversation so far:\n\n"] if message.role == "summary" else []
    files = []
    for file in message.attachments:
        if file.is_text or (keeps_media and _goes_as_media(file, model)):
            files.append(file)
        elif data := file.text.encode():
            files.append(Attachment(file.name, "text/plain", len(data), data))
        else:
            why = "you cannot read it" if unsupported(file, model) else "it is no longer sent, to save space"
            notes.append(f"[{file.name} was attached, but {why}.]\n")
    text = "\n\n".join(_run_by_the_user(message, call) for call in message.calls) or message.text
    return replace(message, role="user", text="".join(notes) + text, attachments=tuple(files), calls=())


def _run_by_the_user(message: Message, call: ToolCall) -> str:
    command, result = message.text.removeprefix("!"), (call.result or _NO_RESULT).content
    return f"[The user ran `{command}` themselves. Result:\n{result}]"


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
