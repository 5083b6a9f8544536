"""Whether attachments fit in what is left of the model's context."""

from collections.abc import Iterable

from tether_tui.core.conversation import ConversationState
from tether_tui.core.messages import Attachment
from tether_tui.core.request import attachment_tokens
from tether_tui.core.text import quantity


def likely_tokens(attachment: Attachment) -> int:
    """A request's estimate errs high, to be safe. Here that would hold back a document that does fit."""
    tokens = attachment_tokens(attachment)
    return tokens if attachment.is_image else max(1, tokens * 3 // 4)


def room_left(state: ConversationState, editing: str | None = None) -> int | None:
    """None if the model's limit is not known. A message that is being edited replaces all that follows it."""
    if state.context_limit is None:
        return None
    used = 0
    for message in state.messages:
        if message.id == editing:
            break
        if message.usage:  # A summary stands in for what it read, so only what it wrote is left.
            used = message.usage.output + (0 if message.role == "summary" else message.usage.input)
    return max(0, state.context_limit - used)


def fitting(attachments: Iterable[Attachment], room: int | None) -> tuple[tuple[Attachment, ...], list[str]]:
    """Those that fit, in order, and the reason for each that does not."""
    kept, problems = [], []
    for attachment in attachments:
        tokens = likely_tokens(attachment)
        if room is not None and tokens > room:
            sizes = f"about {quantity(tokens)} tokens, and the model has room for {quantity(room)}"
            problems.append(f"{attachment.name} does not fit: it is {sizes}.")
        else:
            kept.append(attachment)
            room = None if room is None else room - tokens
    return tuple(kept), problems
