"""Makes room by summarising older messages. The log keeps them all."""

from collections.abc import Sequence
from dataclasses import replace as copy_with
from functools import partial
from itertools import pairwise, takewhile
from math import ceil

from tether_tui.agent.history import in_context, in_words
from tether_tui.agent.requests import make_request
from tether_tui.agent.retry import with_retries
from tether_tui.agent.turn import Turn
from tether_tui.core.errors import Failure, TetherError
from tether_tui.core.events import CompactionFinished, CompactionProgress, Notice
from tether_tui.core.messages import Message, Usage
from tether_tui.core.request import ModelInfo, Options, Request, estimate_tokens, message_tokens
from tether_tui.core.updates import Counted, Finish, Text
from tether_tui.llm.guard import guarded
from tether_tui.sessions.entries import SummaryMessage

_FULL = 0.85
_KEPT_SHARE = 0.2
_SMALLEST_PIECE = 1000  # characters
_NO_LIMIT = 10**9  # tokens
_LONGEST_SUMMARY = 8192  # tokens
_TASK = (
    "Summarise the conversation above, so that it can go on from the summary alone. "
    "Keep the user's goals and requests, decisions, facts, names, paths and whatever is still open. "
    "Write only the summary, in at most {words} words."
)


def is_nearly_full(request: Request) -> bool:
    """Only against a limit that the provider or the config has stated."""
    limit = request.model.context
    return limit is not None and estimate_tokens(request) > limit * _FULL


async def compact(turn: Turn, model: ModelInfo, *, keeps_results: bool = True) -> bool:
    """Returns False if there is nothing old enough to summarise.

    The prompt that is being answered always stays word for word. So do the newest tool results, unless
    `keeps_results` is False.
    """
    messages = in_context(turn.path)
    room = min(model.context or _NO_LIMIT, sum(map(message_tokens, messages)))
    first_kept = _first_that_fits(messages, int(room * _KEPT_SHARE))
    older = messages[: min(first_kept, _first_unread(messages, with_results=keeps_results))]
    if not any(message.role == "assistant" for message in older):
        return False
    summary, cost = await _summarise(turn, model, "\n\n".join(map(_as_text, older)))
    message = SummaryMessage(
        id=turn.next_id(),
        role="summary",
        text=summary,
        parent=turn.head,
        model=turn.model,
        usage=Usage(0, 0, cost=cost) if cost else None,
        covers=older[-1].id,
        spares=tuple(prompt.id for prompt in _running_prompts(messages) if prompt in older),
    )
    turn.path.append(message)
    turn.sink.put(CompactionFinished(message))
    await turn.journal.commit(message)
    return True


async def _summarise(turn: Turn, model: ModelInfo, transcript: str) -> tuple[str, float]:
    """Folds the transcript into a summary, a piece at a time. Also returns what that cost."""
    # Half of the limit, at the density of this very text. With no known limit, halving finds one.
    characters_per_token = 3 * len(transcript) / len(transcript.encode())
    size = max(_SMALLEST_PIECE, int((model.context or _NO_LIMIT) * characters_per_token / 2))
    summary, done, cost = "", 0, 0.0
    while transcript:
        turn.sink.put(CompactionProgress(done + 1, done + ceil(len(transcript) / size)))
        piece = transcript[:size]
        attempt = await with_retries(turn, partial(_ask, turn, model, summary, piece))
        if attempt.error and attempt.error.kind == "context" and len(piece) > _SMALLEST_PIECE:
            size = len(piece) // 2
            continue
        summary = attempt.text.strip()
        if attempt.error or not summary:
            error = attempt.error or Failure("provider", "the model wrote nothing")
            message = f"Could not summarise the conversation: {error.message}"
            raise TetherError(error.kind, message, error.hint)
        if attempt.is_cut_off:
            turn.sink.put(Notice("The summary reached the token limit, so it may lack the latest details."))
        transcript = transcript[size:]
        done += 1
        cost += attempt.cost
    return summary, cost


def _first_that_fits(messages: Sequence[Message], budget: int) -> int:
    """The latest messages stay word for word: as many as fit, from the start of a turn if possible."""
    first = len(messages)
    while first and (budget := budget - message_tokens(messages[first - 1])) >= 0:
        first -= 1
    return next((index for index in range(first, len(messages)) if messages[index].role == "user"), first)


def _first_unread(messages: Sequence[Message], *, with_results: bool) -> int:
    """Where the part that the model has yet to answer begins: the newest results, or else the last prompt."""
    said = [
        index for index, one in enumerate(messages) if one.role == "assistant" and (one.text or one.calls)
    ]
    if with_results and said and _awaits_results(messages[said[-1]]):
        return said[-1]
    return len(messages) - bool(messages and messages[-1].role != "assistant")


def _running_prompts(messages: Sequence[Message]) -> list[Message]:
    """What the user has said since the last finished answer."""
    since = takewhile(lambda one: one.finish != "stop" or not one.text.strip(), reversed(messages))
    unfinished = list(since)[::-1]
    # An earlier prompt that the user has moved on from is summarised like anything else.
    start = 0
    for index, (before, message) in enumerate(pairwise(unfinished), 1):
        if message.role == "user" and not _awaits_results(before):
            start = index
    return [message for message in unfinished[start:] if message.role == "user"]


def _awaits_results(message: Message) -> bool:
    return message.role == "assistant" and any(not call.by_provider for call in message.calls)


def _as_text(message: Message) -> str:
    files = (
        f"[{file.name}]\n{file.data.decode(errors='replace') if file.is_text else ''}"
        for file in message.attachments
    )
    return "\n".join([f"{message.role.upper()}:", *files, message.text, *map(in_words, message.calls)])


class _Summary:
    has_output = False  # nobody sees it arrive, so it can always be tried again

    def __init__(self, request: Request) -> None:
        self.request = request
        self.error: Failure | None = None
        self.text = ""
        self.is_cut_off = False
        self.cost = 0.0


async def _ask(turn: Turn, model: ModelInfo, earlier: str, piece: str) -> _Summary:
    opening = f"SUMMARY OF WHAT CAME BEFORE:\n{earlier}\n\n" if earlier else ""
    room = min((model.context or _NO_LIMIT) // 5, _LONGEST_SUMMARY)
    task = _TASK.format(words=room // 4)  # well inside the room, which thinking uses too
    question = Message("", "user", f"{opening}{piece}\n\n---\n{task}")
    options = Options(max_tokens=room if model.context else None)
    summary = _Summary(make_request(copy_with(turn, path=[question], options=options), model, ()))
    async with guarded(await turn.client(), summary.request) as stream:
        async for update in stream:
            match update:
                case Text(text):
                    summary.text += text
                case Counted(usage):
                    summary.cost = turn.services.catalog.priced(turn.model, usage).cost or 0
                case Finish("refusal"):  # or the refusal would stand in for the conversation
                    summary.error = Failure("provider", "the model refused")
                case Finish(reason, error):
                    summary.error = error
                    summary.is_cut_off = reason == "length"
    return summary
