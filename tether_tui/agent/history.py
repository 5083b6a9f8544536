"""One pure function: from the messages of a branch to a history that any wire will accept."""

import hashlib
import re
from collections.abc import Container, Iterable, Iterator, Sequence

from msgspec.structs import replace

from tether_tui.agent.media import with_readable_files, with_result_images_apart
from tether_tui.core.messages import CONTINUATION, Message, ToolCall, ToolResult
from tether_tui.core.request import ModelInfo
from tether_tui.tools.names import valid_name

_NO_RESULT = ToolResult("Interrupted: this call has no result.", "cancelled")
_PORTABLE_ID = re.compile(r"[\w.:-]{1,64}", re.ASCII)
_BETWEEN_RESULT_AND_PROMPT = Message("", "assistant", "(No reply yet.)")


def history(
    path: Sequence[Message], model: ModelInfo, *, has_tools: bool, stale: Container[str] = ()
) -> tuple[Message, ...]:
    """Only `user` and `assistant` messages, none empty, and every call with an id of its own and a result.

    Reasoning goes back only to the model that made it, on the wire that it came by, unless it is `stale`.
    """
    messages: list[Message] = []
    for message in _valid_messages(with_readable_files(in_context(path), model), model, has_tools, stale):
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


def _valid_messages(
    messages: Iterable[Message], model: ModelInfo, has_tools: bool, stale: Container[str]
) -> Iterator[Message]:
    call_ids: set[str] = set()
    for message in messages:
        if message.role != "assistant":
            yield _prompt(message) if message.role != "user" or message.calls else message
            continue
        shown = None
        if message.calls and (not has_tools or "result_images" in model.lacks):
            message, shown = with_result_images_apart(message)
        is_own = (message.model, message.wire) == (model.id, model.wire) and message.id not in stale
        message = _reply(message, is_own, call_ids) if has_tools else _reply_in_words(message, is_own)
        if message.text.strip() or message.calls or message.native:
            yield message
        if shown:
            yield shown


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


def in_words(call: ToolCall) -> str:
    return f"[Called {call.name} with {call.arguments}. Result:\n{(call.result or _NO_RESULT).content}]"


def _prompt(message: Message) -> Message:
    opening = "A summary of our conversation so far:\n\n" if message.role == "summary" else ""
    text = "\n\n".join(_run_by_the_user(message, call) for call in message.calls) or message.text
    return replace(message, role="user", text=opening + text, calls=())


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
