"""What the keys do while the cursor is in the transcript."""

from tether_tui.core.errors import UsageError
from tether_tui.core.messages import Message
from tether_tui.core.protocol import SwitchBranch
from tether_tui.render.parts import Diagram, Label, Picture
from tether_tui.render.pieces import Piece
from tether_tui.render.targets import OpenImage, OpenLink
from tether_tui.ui.actions import chatting
from tether_tui.ui.actions.table import action
from tether_tui.ui.chat import ChatScreen
from tether_tui.ui.keymap import Scope
from tether_tui.ui.widgets.choices import Choice
lazy from tether_tui.render.cursor import Stop
lazy from tether_tui.render.message import folded_texts
lazy from tether_tui.ui.screens.picker import Picker


def _marked(chat: ChatScreen) -> tuple[Stop, Message]:
    stop = chat.transcript.cursor
    message = stop and chat.transcript.viewport.message(stop.entry)
    if not stop or not message:
        raise UsageError("The cursor is not on a message.")
    return stop, message


@action("Browsing", "To the one before", "up", "k", scope=Scope.BROWSING)
def previous_stop(chat: ChatScreen) -> None:
    chat.transcript.move_cursor_back()


@action("Browsing", "To the one after; past the last, back to the draft", "down", "j", scope=Scope.BROWSING)
def next_stop(chat: ChatScreen) -> None:
    stop, _ = _marked(chat)
    chat.transcript.cursor = stop.following(chat.transcript.viewport)
    if chat.transcript.cursor is None:
        chat.transcript.follow()


@action("Browsing", "Copy it", "c", "y", scope=Scope.BROWSING)
async def copy_marked(chat: ChatScreen) -> None:
    stop, message = _marked(chat)
    viewport = chat.transcript.viewport
    part = None if stop.is_whole_message else viewport.parts(stop.entry)[stop.part]
    if isinstance(part, Piece | Diagram):
        await chat.copy(viewport.code_at(stop.entry, stop.part))
    else:
        fold = part.fold if isinstance(part, Label) else None
        await chat.copy(folded_texts(viewport.turn(stop.entry)).get(fold or "", message.text))


@action("Browsing", "Fold or unfold it", "enter", "space", scope=Scope.BROWSING)
def fold(chat: ChatScreen) -> None:
    """On a whole message, its first fold."""
    stop, _ = _marked(chat)
    for number, part in enumerate(chat.transcript.viewport.parts(stop.entry)):
        if isinstance(part, Label) and part.fold and (stop.is_whole_message or stop.part == number):
            chat.transcript.toggle_at(stop.entry, number)
            return


@action("Browsing", "Edit the message, on a new branch", "e", scope=Scope.BROWSING)
def edit_marked(chat: ChatScreen) -> None:
    _, message = _marked(chat)
    chatting.edit(chat, message.id)


@action("Browsing", "Answer again, on a new branch", "r", scope=Scope.BROWSING)
async def regenerate_marked(chat: ChatScreen) -> None:
    _, message = _marked(chat)
    await chatting.retry(chat, model="", message=message.id)


@action("Browsing", "Open one of its links or images", "o", scope=Scope.BROWSING)
async def open_marked(chat: ChatScreen) -> None:
    stop, message = _marked(chat)
    viewport = chat.transcript.viewport
    part = None if stop.is_whole_message else viewport.parts(stop.entry)[stop.part]
    target: OpenLink | OpenImage
    if isinstance(part, Picture):
        target = part.image
    else:
        choices = [Choice(link, _name_of(link, message)) for link in await viewport.links(stop.entry)]
        if (chosen := await chat.ask(Picker("Links and images", choices))) is None:
            return
        target = chosen.value
    if isinstance(target, OpenLink):
        await chat.open_link(target.url)
    else:
        await chat.open_image(target)


def _name_of(link: OpenLink | OpenImage, message: Message) -> str:
    return link.url if isinstance(link, OpenLink) else link.path or message.attachments[link.index].name


@action("Browsing", "To the branch before", "left", "h", scope=Scope.BROWSING)
async def previous_branch(chat: ChatScreen) -> None:
    await _switch_branch(chat, -1)


@action("Browsing", "To the branch after", "right", "l", scope=Scope.BROWSING)
async def next_branch(chat: ChatScreen) -> None:
    await _switch_branch(chat, 1)


async def _switch_branch(chat: ChatScreen, step: int) -> None:
    session = chat.session
    _, message = _marked(chat)
    if not message.branch:
        return
    await session.call(SwitchBranch(session.id, message.id, step))
    await session.until(lambda state: all(other.id != message.id for other in state.messages))
    while session.state.has_older and all(other.parent != message.parent for other in session.state.messages):
        await session.load_everything()
    viewport = chat.transcript.viewport
    siblings = (index for index, other in enumerate(session.state.messages) if other.parent == message.parent)
    viewport.lay_out(chat.transcript.size.height)
    chat.transcript.cursor = Stop(viewport.first + next(siblings, 0))
