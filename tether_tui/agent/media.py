"""Decides which images and PDFs of a history are sent, and what stands in for the others."""

from collections.abc import Sequence

from msgspec.structs import replace

from tether_tui.core.limits import MB
from tether_tui.core.messages import Attachment, Message, ToolCall
from tether_tui.core.request import ModelInfo, files_in

# In base64 this makes 20 MB, the smallest limit that a large provider sets on a request.
_MEDIA_BYTES = 15 * MB


def unsupported(file: Attachment, model: ModelInfo) -> bool:
    """A PDF with text in it suits any model, since the text can be sent in its place."""
    return not (file.is_text or file.text or _goes_as_media(file, model))


def with_readable_files(messages: Sequence[Message], model: ModelInfo) -> list[Message]:
    """Past the limit of a request, the oldest give way. The newest are always sent."""
    result = list(messages)
    total = 0
    for index, message in reversed(list(enumerate(messages))):
        if files := files_in(message):
            is_newest = total == 0
            total += sum(file.size for file in files if _goes_as_media(file, model))
            result[index] = _readable(message, model, has_room=is_newest or total <= _MEDIA_BYTES)
    return result


def with_result_images_apart(message: Message) -> tuple[Message, Message | None]:
    """For a wire whose tool results are only text: the reply, and a prompt that shows their images."""
    if not (images := tuple(files_in(message))):
        return message, None
    results = {call.id: replace(call.result, attachments=()) for call in message.calls if call.result}
    prompt = Message("", "user", "These images are from the tool results above.", attachments=images)
    return message.with_results(results), prompt


def _goes_as_media(file: Attachment, model: ModelInfo) -> bool:
    return model.images is not False if file.is_image else not file.is_text and bool(model.documents)


def _readable(message: Message, model: ModelInfo, *, has_room: bool) -> Message:
    def note(file: Attachment) -> str:
        why = (
            "you cannot read it"
            if unsupported(file, model) or has_room
            else "it is no longer sent, to save space"
        )
        return f"[{file.name} was attached, but {why}.]\n"

    def readable_call(call: ToolCall) -> ToolCall:
        if not (result := call.result):
            return call
        images = [
            one for one in result.attachments if one.is_image and has_room and _goes_as_media(one, model)
        ]
        notes = "".join(note(file) for file in result.attachments if file not in images)
        return replace(
            call, result=replace(result, content=notes + result.content, attachments=tuple(images))
        )

    files, notes = [], ""
    for file in message.attachments:
        if file.is_text or (has_room and _goes_as_media(file, model)):
            files.append(file)
        elif data := file.text.encode():
            files.append(Attachment(file.name, "text/plain", len(data), data))
        else:
            notes += note(file)
    calls = tuple(map(readable_call, message.calls))
    return replace(message, text=notes + message.text, attachments=tuple(files), calls=calls)
