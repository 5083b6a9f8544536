"""What the messages so far mean for the next prompt."""

import re

from tether_tui.core.conversation import Prompt
from tether_tui.core.errors import UsageError
from tether_tui.core.messages import CONTINUATION, Message
from tether_tui.core.text import one_line
from tether_tui.sessions.entries import TurnEnd

_TITLE_LENGTH = 60
_ABOUT_A_FILE = re.compile(r"image|pdf|document|vision|multimodal|media.type", re.I)


def title_for(prompt: Prompt) -> str:
    return one_line(prompt.text.strip() or prompt.attachments[0].name, _TITLE_LENGTH)


def rejected_prompt(messages: tuple[Message, ...], end: TurnEnd | None, model: str) -> Message | None:
    """The last message, if this model would not take it. Sent again, it would sink the next one too."""
    if not (end and end.error and end.model == model and messages and messages[-1].role == "user"):
        return None
    blames_a_file = messages[-1].attachments and _ABOUT_A_FILE.search(end.error.message)
    return messages[-1] if end.error.kind == "context" or blames_a_file else None


def prompt_to_continue(page: tuple[Message, ...]) -> Prompt | None:
    """None if the model already has something to answer: a message, or the results of its calls."""
    last = next(filter(_says_something, reversed(page)), None)
    if last is None:
        raise UsageError("There is nothing to continue yet.")
    awaits_answer = last.role != "assistant" or any(not call.by_provider for call in last.calls)
    return None if awaits_answer else Prompt(CONTINUATION)


def _says_something(message: Message) -> bool:
    if message.role == "assistant":
        return bool(message.text.strip() or message.calls)
    return message.role != "summary"
