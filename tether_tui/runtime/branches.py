"""Moves a conversation to another branch, or to several at once. Callers hold the conversation's lock."""

from collections.abc import Collection, Mapping, Sequence
from functools import partial

from msgspec.structs import replace

from tether_tui.core.conversation import PAGE_SIZE, Contender
from tether_tui.core.messages import Message, new_id
from tether_tui.core.request import Options
from tether_tui.runtime.conversation import Conversation
from tether_tui.runtime.details import differences
from tether_tui.sessions import comparisons, tree
from tether_tui.sessions.comparisons import Position
from tether_tui.sessions.entries import ComparisonStart


async def move_to(conversation: Conversation, head: str) -> None:
    """Replying there uses that branch's model."""
    await go_to(conversation, Position((head,)))
    page = await conversation.database.read(tree.page, conversation.id, head, PAGE_SIZE)
    known = await conversation.database.read(comparisons.recorded, conversation.id)
    options = options_on(page, known, conversation.details.options)
    if options.model and conversation.can_switch_to(options.model):
        await conversation.configure(differences(conversation.details.options, options))


def options_on(branch: Sequence[Message], known: Sequence[ComparisonStart], options: Options) -> Options:
    """`options` with the model of the branch's last reply, and whatever else it was compared with."""
    replies = (message for message in reversed(branch) if message.role == "assistant" and message.model)
    if (last := next(replies, None)) is None:
        return options
    for message in reversed(branch):
        for comparison in known:
            for one in comparison.contenders:
                if one.id == message.id and one.options.model == last.model:
                    return replace(
                        options, **{name: getattr(one.options, name) for name in comparison.varied}
                    )
    return replace(options, model=last.model)


async def go_to(conversation: Conversation, position: Position, *, is_new: bool = False) -> None:
    """`is_new` says that the position's comparison is not in the log yet."""
    conversation.require_idle()
    is_waiting = position.comparison and not position.comparison.prompt
    stored = Position(position.heads[:1]) if is_waiting else position  # empty columns are not worth storing
    change = partial(comparisons.store_position, conversation=conversation.id, position=stored)
    entries = [stored.comparison] if stored.comparison and is_new else []
    if stored != Position((None,)):
        await conversation.journal.commit_or_forget(*entries, change=change)
    before = conversation.runs
    conversation.stand_at(position)
    for run in conversation.runs:
        run.is_made_here |= run not in before and bool(is_new or is_waiting)
    conversation.others.have_clashed = False
    await conversation.show(position)


async def set_up(
    conversation: Conversation, contenders: Sequence[Contender], varied: Collection[str], head: str | None
) -> None:
    """Shows empty columns, which wait for a prompt that will follow `head`."""
    comparison = ComparisonStart(new_id(), "", tuple(contenders), tuple(varied))
    await go_to(conversation, Position((head,) * len(contenders), comparison))


async def set_up_again(conversation: Conversation, head: str | None) -> None:
    """As `set_up`, with the models that are being compared now."""
    assert conversation.comparison
    contenders = [replace(one, id=new_id()) for one in conversation.comparison.contenders]
    await set_up(conversation, contenders, conversation.comparison.varied, head)


async def make_room(conversation: Conversation, parents: Mapping[int, str | None]) -> None:
    """A column that is to start afresh from the shared prompt is a new branch, and so needs a new run."""
    if comparison := conversation.comparison:
        unused = [run.is_made_here and run.head == comparison.prompt for run in conversation.runs]
        if columns := [n for n, parent in parents.items() if parent == comparison.prompt and not unused[n]]:
            await start_afresh(conversation, comparison.prompt, columns)


async def start_afresh(conversation: Conversation, prompt: str, columns: Collection[int]) -> None:
    comparison = conversation.comparison
    assert comparison
    contenders = (
        replace(one, id=new_id()) if n in columns else one for n, one in enumerate(comparison.contenders)
    )
    heads = (prompt if n in columns else run.head for n, run in enumerate(conversation.runs))
    renewed = ComparisonStart(new_id(), prompt, tuple(contenders), comparison.varied)
    await go_to(conversation, Position(tuple(heads), renewed), is_new=True)
