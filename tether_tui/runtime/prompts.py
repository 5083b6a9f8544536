"""What the messages so far mean for the next prompt."""

import re
from itertools import takewhile

from tether_tui.core.errors import UsageError
from tether_tui.core.messages import Message
from tether_tui.core.text import one_line
from tether_tui.sessions.entries import TurnEnd

_TITLE_LENGTH = 60
_ABOUT_A_FILE = re.compile(r"image|pdf|document|vision|multimodal|media.type", re.I)
_ABOUT_ITS_WORDS = re.compile(r"content.(filter|policy|management)|moderation|flagged|usage polic", re.I)
_ABOUT_ITS_SIZE = re.compile(r"too (long|large|big)|tokens? limit|out of memory", re.I)
_ABOUT_THE_REQUEST = re.compile(r"\(HTTP (400|403|422)\)")
_BULKY = 20_000  # bytes


def title_for(prompt: Message) -> str:
    return one_line(prompt.text.strip() or prompt.attachments[0].name, _TITLE_LENGTH)


def refused_prompt(messages: tuple[Message, ...], end: TurnEnd | None, model: str) -> Message | None:
    """The first of the unanswered messages at the end, if this model has just refused to take them.

    Summaries and empty replies may follow them, from the attempts that were made.
    """
    if end is None or end.model != model:
        return None
    since_the_last_answer = takewhile(lambda one: not _is_an_answer(one), reversed(messages))
    prompts = [message for message in since_the_last_answer if message.role == "user"]
    why = end.error.message if end.error else ""
    if not prompts and _ABOUT_ITS_WORDS.search(why):
        return _prompt_behind_results(messages)
    is_refused = (
        end.reason == "refusal"
        or (end.error and end.error.kind == "context")
        or _ABOUT_ITS_WORDS.search(why)
        or (any(prompt.attachments for prompt in prompts) and _ABOUT_A_FILE.search(why))
        or (end.error and end.error.kind == "provider" and _are_the_likely_cause(prompts, why))
    )
    return prompts[-1] if prompts and is_refused else None


def _are_the_likely_cause(prompts: list[Message], why: str) -> bool:
    """No list has every server's and firewall's wording, so bulk counts, and so does a second rejection."""
    size = sum(len(one.text) + sum(file.size for file in one.attachments) for one in prompts)
    if _ABOUT_THE_REQUEST.search(why):
        return size > _BULKY or len(prompts) > 1
    return size > _BULKY and _ABOUT_ITS_SIZE.search(why) is not None


def _prompt_behind_results(messages: tuple[Message, ...]) -> Message | None:
    """What a tool returned can be refused too, and would be sent again with every later message."""
    last = next(filter(_is_an_answer, reversed(messages)), None)
    prompts = (message for message in reversed(messages) if message.role == "user")
    return next(prompts, None) if last and last.calls else None


def awaits_an_answer(page: tuple[Message, ...]) -> bool:
    """Whether the model already has something to answer: a message, or the results of its calls."""
    said = (one for one in reversed(page) if one.role in ("user", "continuation") or _is_an_answer(one))
    if (last := next(said, None)) is None:
        raise UsageError("There is nothing to continue yet.")
    return last.role != "assistant" or any(not call.by_provider for call in last.calls)


def _is_an_answer(message: Message) -> bool:
    """The result of the user's own command counts as one."""
    return bool(message.calls or (message.role == "assistant" and message.text.strip()))
