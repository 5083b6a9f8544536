"""What the keys do while the cursor is in the transcript."""

from collections.abc import Iterator
from itertools import chain

from tether_tui.core.errors import UsageError
from tether_tui.core.messages import Message
from tether_tui.core.protocol import SwitchBranch
from tether_tui.render.cursor import Stop
from tether_tui.render.inline import inline_spans
from tether_tui.render.layout import Label, Part
from tether_tui.render.message import folded_texts
from tether_tui.render.rows import value_of
from tether_tui.ui.actions import chatting
from tether_tui.ui.actions.table import App, action
from tether_tui.ui.sheets.choices import Choice
from tether_tui.ui.sheets.picker import Picker


def _marked(app: App) -> tuple[Stop, Message]:
    stop = app.transcript.cursor
    message = stop and app.transcript.sync().message(stop.entry)
    if not stop or not message:
        raise UsageError("The cursor is not on a message.")
    return stop, message


@action("Browsing", "To the one before", "up", "k")
def previous_stop(app: App) -> None:
    app.transcript.move_cursor_back()


@action("Browsing", "To the one after; past the last, back to the draft", "down", "j")
def next_stop(app: App) -> None:
    stop, _ = _marked(app)
    app.transcript.move_cursor(stop.following(app.transcript.viewport))
    if app.transcript.cursor is None:
        app.transcript.viewport.follow()


@action("Browsing", "Copy it", "c", "y")
async def copy_marked(app: App) -> None:
    stop, message = _marked(app)
    if stop.is_whole_message:
        text = message.text
    elif isinstance(part := app.transcript.viewport.parts(stop.entry)[stop.part], Label):
        text = folded_texts(message)[part.fold or ""]
    else:
        text = app.transcript.code_at(stop.entry, stop.part)
    await app.copy(text)


@action("Browsing", "Fold or unfold it", "enter", "space")
def fold(app: App) -> None:
    """On a whole message, its first fold."""
    stop, _ = _marked(app)
    for number, part in enumerate(app.transcript.viewport.parts(stop.entry)):
        if isinstance(part, Label) and part.fold and (stop.is_whole_message or stop.part == number):
            app.transcript.toggle_at(stop.entry, number)
            return


@action("Browsing", "Edit the message, on a new branch", "e")
def edit_marked(app: App) -> None:
    _, message = _marked(app)
    chatting.edit(app, message.id)


@action("Browsing", "Answer again, on a new branch", "r")
async def regenerate_marked(app: App) -> None:
    _, message = _marked(app)
    await chatting.retry(app, model="", message=message.id)


@action("Browsing", "Open one of its links", "o")
async def open_marked(app: App) -> None:
    stop, _ = _marked(app)
    urls = dict.fromkeys(url for part in app.transcript.viewport.parts(stop.entry) for url in _links_in(part))
    if chosen := await app.ask(Picker("Links", [Choice(url, url) for url in urls])):
        await app.open_link(chosen.value)


def _links_in(part: Part) -> Iterator[str]:
    if isinstance(part, Label) or part.kind == "code":
        return
    for text in chain([part.text], *part.rows):
        if "://" in text:
            yield from (url for _, roles in inline_spans(text) if (url := value_of("open", roles)))


@action("Browsing", "To the branch before", "left", "h")
async def previous_branch(app: App) -> None:
    await _switch_branch(app, -1)


@action("Browsing", "To the branch after", "right", "l")
async def next_branch(app: App) -> None:
    await _switch_branch(app, 1)


async def _switch_branch(app: App, step: int) -> None:
    session = app.session
    _, message = _marked(app)
    if not message.branch:
        return
    await session.call(SwitchBranch(session.id, message.id, step))
    await session.until(lambda state: all(other.id != message.id for other in state.messages))
    while session.state.has_older and all(other.parent != message.parent for other in session.state.messages):
        await session.load_everything()
    viewport = app.transcript.sync()
    siblings = (index for index, other in enumerate(session.state.messages) if other.parent == message.parent)
    viewport.lay_out(app.transcript.size.height)
    app.transcript.move_cursor(Stop(viewport.first + next(siblings, 0)))
