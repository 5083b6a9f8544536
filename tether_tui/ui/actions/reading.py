"""Scrolling, folding, finding and copying, and the keyboard cursor that does it without a mouse."""

import re

from tether_tui.core import jsontext
from tether_tui.core.errors import UsageError
from tether_tui.core.messages import Message
from tether_tui.core.protocol import SwitchBranch
from tether_tui.core.text import one_line
from tether_tui.render.inline import inline_spans
from tether_tui.render.layout import Label
from tether_tui.render.message import folded_texts
from tether_tui.render.pieces import Piece
from tether_tui.render.tree import tree_rows
from tether_tui.ui.actions import chatting
from tether_tui.ui.actions.table import App, action
from tether_tui.ui.marks import Stop
from tether_tui.ui.sheets.choices import Choice
from tether_tui.ui.sheets.find import FindBar
from tether_tui.ui.sheets.picker import Picker
from tether_tui.ui.sheets.sheet import Page
from tether_tui.ui.viewport import Place
from tether_tui.ui.widgets.side_panel import sources_of


@action("Reading", "Scroll up", "pageup")
def page_up(app: App) -> None:
    app.transcript.scroll_rows(-max(1, app.transcript.size.height - 2))


@action("Reading", "Scroll down", "pagedown")
def page_down(app: App) -> None:
    app.transcript.scroll_rows(max(1, app.transcript.size.height - 2))


@action("Reading", "Go to the first message", "ctrl+home")
async def top(app: App) -> None:
    await app.session.load_everything()
    viewport = app.transcript.sync()
    viewport.pin(Place(viewport.first))


@action("Reading", "Go to the end, and follow the reply", "ctrl+end")
def bottom(app: App) -> None:
    app.transcript.viewport.follow()


@action("Reading", "Fold or unfold thinking", "ctrl+t", usage="/thinking")
def thinking(app: App) -> None:
    viewport = app.transcript.sync()
    panes = (
        part
        for entry in range(viewport.last - 1, max(viewport.first, viewport.last - 20) - 1, -1)
        for part in viewport.parts(entry)
    )
    latest = next(
        (part for part in panes if isinstance(part, Label) and (part.fold or "").endswith(":thinking")), None
    )
    is_open = latest.is_open if latest else viewport.folds.get("thinking", False)
    viewport.folds = {
        name: value for name, value in viewport.folds.items() if not name.endswith("thinking")
    } | {"thinking": not is_open}


@action("Reading", "Show or hide the tool panel", "ctrl+o", usage="/panel")
def panel(app: App) -> None:
    app.side_panel.is_wanted = not app.side_panel.display


@action("Reading", "Find in this conversation", "ctrl+f", usage="/find [text]")
async def find(app: App, text: str, message: str | None = None) -> None:
    await app.ask(FindBar(app, text, message))
    app.transcript.finder = None


@action(
    "Reading", "Copy the last reply, or its last code block, or the data", "ctrl+y", usage="/copy [code|data]"
)
async def copy(app: App, what: str) -> None:
    state, viewport = app.session.state, app.transcript.sync()
    if what == "code":
        entries = range(viewport.last - 1, max(viewport.first, viewport.last - 20) - 1, -1)
        parts = (
            (entry, *item) for entry in entries for item in reversed(list(enumerate(viewport.parts(entry))))
        )
        blocks = (
            (entry, n)
            for entry, n, part in parts
            if isinstance(part, Piece) and part.kind == "code" and not part.continues
        )
        text = next((app.transcript.code_at(*block) for block in blocks), "")
    elif what == "data":
        text = "" if state.data is None else jsontext.dump(state.data)
    else:
        text = _last_reply(state.recent())
    if not text:
        raise UsageError(f"There is no {what if what in ('code', 'data') else 'reply'} to copy yet.")
    await app.copy(text)


def _last_reply(messages: tuple[Message, ...]) -> str:
    """With the parts that came before it, if it was continued."""
    text, was_continued = "", False
    for message in reversed(messages):
        if message.role == "assistant" and (was_continued or not text):
            text, was_continued = message.text + text, False
        elif text and message.role != "continuation":
            break
        else:
            was_continued = message.role == "continuation"
    return text


@action("Reading", "List the sources, and open one", usage="/sources")
async def sources(app: App) -> None:
    found = enumerate(sources_of(app.session.state.recent(len(app.session.state.messages))), 1)
    choices = [
        Choice(source.url, f"{n} {one_line(source.title)}", one_line(source.url or "a document"))
        for n, source in found
    ]
    if (chosen := await app.ask(Picker("Sources", choices))) and chosen.value:
        await app.open_link(chosen.value)


@action("Reading", "Show all of the structured data", usage="/data")
async def data(app: App) -> None:
    if (value := app.session.state.data) is None:
        raise UsageError("There is no structured data yet.", "/schema asks for some.")
    await app.ask(Page("Data", lambda width: tree_rows(value, width)))


@action("Reading", "Move a cursor over messages and code blocks", "shift+tab", "ctrl+up", usage="/browse")
def browse(app: App) -> None:
    viewport = app.transcript.sync()
    start = viewport.last if viewport.is_following or not viewport.lines else viewport.lines[-1][0].entry + 1
    _move_to(
        app,
        (app.transcript.cursor or Stop(min(start, viewport.last))).next(viewport, -1)
        or app.transcript.cursor,
    )


def _move_to(app: App, stop: Stop | None) -> None:
    app.transcript.cursor = stop
    if stop:
        app.transcript.viewport.reveal(Place(stop.entry, max(stop.part, 0)), 2)


def _marked(app: App) -> tuple[Stop, Message]:
    stop = app.transcript.cursor
    message = stop and app.transcript.sync().message(stop.entry)
    if not stop or not message:
        raise UsageError("The cursor is not on a message.")
    return stop, message


@action("Browsing", "To the one before", "up", "k")
def previous_stop(app: App) -> None:
    browse(app)


@action("Browsing", "To the one after; past the last, back to the draft", "down", "j")
def next_stop(app: App) -> None:
    _move_to(app, _marked(app)[0].next(app.transcript.viewport, 1))
    if app.transcript.cursor is None:
        app.transcript.viewport.follow()


@action("Browsing", "Copy it", "c", "y")
async def copy_marked(app: App) -> None:
    stop, message = _marked(app)
    part = app.transcript.viewport.parts(stop.entry)[stop.part]
    if stop.part < 0:
        await app.copy(message.text)
    else:
        await app.copy(
            folded_texts(message)[part.fold or ""]
            if isinstance(part, Label)
            else app.transcript.code_at(*stop)
        )


@action("Browsing", "Fold or unfold it", "enter", "space")
def fold(app: App) -> None:
    stop, _ = _marked(app)
    parts = app.transcript.viewport.parts(stop.entry)
    folds = (
        number
        for number, part in enumerate(parts)
        if isinstance(part, Label) and part.fold and stop.part in (-1, number)
    )
    if (number := next(folds, None)) is not None:
        app.transcript.toggle_at(stop.entry, number)


@action("Browsing", "Edit the message, on a new branch", "e")
def edit_marked(app: App) -> None:
    chatting.edit(app, _marked(app)[1].id)


@action("Browsing", "Answer again, on a new branch", "r")
async def regenerate_marked(app: App) -> None:
    await chatting.retry(app, "", _marked(app)[1].id)


@action("Browsing", "Open one of its links", "o")
async def open_marked(app: App) -> None:
    parts = app.transcript.viewport.parts(_marked(app)[0].entry)
    texts = (
        text
        for part in parts
        if isinstance(part, Piece) and part.kind != "code"
        for text in (part.text, *sum(part.rows, ()))
    )
    roles = " ".join(roles for text in texts if "://" in text for _, roles in inline_spans(text))
    if chosen := await app.ask(
        Picker("Links", [Choice(url, url) for url in dict.fromkeys(re.findall(r"open=(\S+)", roles))])
    ):
        await app.open_link(chosen.value)


@action("Browsing", "To the branch before", "left", "h")
async def previous_branch(app: App) -> None:
    await _switch_branch(app, -1)


@action("Browsing", "To the branch after", "right", "l")
async def next_branch(app: App) -> None:
    await _switch_branch(app, 1)


async def _switch_branch(app: App, step: int) -> None:
    session, (_, message) = app.session, _marked(app)
    if not message.branch:
        return
    await session.call(SwitchBranch(session.id, message.id, step))
    await session.until(lambda state: all(other.id != message.id for other in state.messages))
    while session.state.has_older and all(other.parent != message.parent for other in session.state.messages):
        await session.load_everything()
    viewport = app.transcript.sync()
    index = next(
        (index for index, other in enumerate(session.state.messages) if other.parent == message.parent), 0
    )
    viewport.lay_out(app.transcript.size.height)
    _move_to(app, Stop(viewport.first + index))
