"""Scrolling, folding, finding and copying."""

import asyncio

from tether_tui.core import jsontext
from tether_tui.core.errors import UsageError
from tether_tui.core.messages import Message
from tether_tui.core.text import one_line
from tether_tui.render.finder import Finder
from tether_tui.render.parts import Diagram, Label
from tether_tui.render.pieces import Piece
from tether_tui.render.tree import tree_rows
from tether_tui.render.viewport import Place, Viewport
from tether_tui.ui.actions.table import action
from tether_tui.ui.chat import ChatScreen
from tether_tui.ui.conversation.side_panel import sources_of
from tether_tui.ui.widgets.choices import Choice
lazy from tether_tui.ui.screens.find import FindBar
lazy from tether_tui.ui.screens.page import Page
lazy from tether_tui.ui.screens.picker import Picker

_RECENT = 20  # messages that are looked through for a thinking pane or a code block


@action("Reading", "Scroll up", "pageup")
def page_up(chat: ChatScreen) -> None:
    chat.transcript.scroll_rows(-max(1, chat.transcript.size.height - 2))


@action("Reading", "Scroll down", "pagedown")
def page_down(chat: ChatScreen) -> None:
    chat.transcript.scroll_rows(max(1, chat.transcript.size.height - 2))


@action("Reading", "Go to the first message", "ctrl+home")
async def top(chat: ChatScreen) -> None:
    await chat.session.load_everything()
    viewport = chat.transcript.viewport
    viewport.pin(Place(viewport.first))
    chat.transcript.refresh()


@action("Reading", "Go to the end, and follow the reply", "ctrl+end")
def bottom(chat: ChatScreen) -> None:
    chat.transcript.follow()


@action("Reading", "Fold or unfold thinking", "ctrl+t", command=True)
def thinking(chat: ChatScreen) -> None:
    """Every pane goes the opposite way to the latest."""
    viewport = chat.transcript.viewport
    is_open = viewport.folds.get("thinking", False)
    for part in (part for entry in _latest_entries(viewport) for part in viewport.parts(entry)):
        if isinstance(part, Label) and part.fold and part.fold.endswith(":thinking"):
            is_open = part.is_open
            break
    others = {name: value for name, value in viewport.folds.items() if not name.endswith("thinking")}
    chat.transcript.set_folds({**others, "thinking": not is_open})


def _latest_entries(viewport: Viewport) -> range:
    """Newest first."""
    return range(viewport.first, viewport.last)[::-1][:_RECENT]


@action("Reading", "Pin, show or hide the tool panel", "ctrl+o", command=True)
def panel(chat: ChatScreen) -> None:
    chat.view.toggle_panel()


@action("Reading", "Find in this conversation", "ctrl+f", argument="text")
async def find(chat: ChatScreen, text: str, message: str | None = None) -> None:
    """The search goes back from the end, or from `message`."""
    transcript, one_at_a_time, counted = chat.transcript, asyncio.Lock(), chat.state

    def look_for(query: str, step: int) -> None:
        if not query.strip():
            transcript.finder, bar.heading.aside = None, ""
            return
        if transcript.finder is None or transcript.finder.query != query:
            transcript.finder, bar.heading.aside = Finder(query), "searching…"
        chat.start(advance(transcript.finder, step))

    async def advance(finder: Finder, step: int) -> None:
        async with one_at_a_time:
            await chat.session.load_everything()
            if chat.transcript.finder is not finder:
                return
            viewport, is_first = transcript.viewport, finder.current is None
            ids = [one.id for one in chat.transcript.state.messages]
            start = viewport.first + ids.index(message) if message in ids else viewport.last
            if found := await finder.advance(viewport, step, start):
                viewport.reveal(found.place, margin=transcript.size.height // 3)
            transcript.refresh()
            if is_first:
                bar.show_count(await finder.count(viewport))

    async def recount() -> None:
        """A reply that is still arriving may bring more matches."""
        nonlocal counted
        if (finder := transcript.finder) and chat.state is not counted and not one_at_a_time.locked():
            counted = chat.state
            count = await finder.count(transcript.viewport)
            if transcript.finder is finder:
                bar.show_count(count)

    bar = FindBar(text, look_for, recount)
    await chat.ask(bar)
    transcript.finder = None


@action("Reading", "Copy the last reply, or its last code block, or the data", "ctrl+y", argument="code|data")
async def copy(chat: ChatScreen, what: str) -> None:
    state = chat.transcript.state
    if what == "code":
        text = await _last_code(chat)
    elif what == "data":
        text = "" if state.data is None else jsontext.dump(state.data)
    else:
        what = "reply"
        text = _last_reply(state.recent())
    if not text:
        raise UsageError(f"There is no {what} to copy yet.")
    await chat.copy(text)


async def _last_code(chat: ChatScreen) -> str:
    viewport = chat.transcript.viewport
    for entry in _latest_entries(viewport):
        parts = await viewport.all_parts(entry)
        pieces = (part.source if isinstance(part, Diagram) else part for part in parts)
        blocks = [
            (one.is_fenced, n) for n, one in enumerate(pieces) if isinstance(one, Piece) and one.starts_code
        ]
        if blocks:  # text is often indented only by accident, so a fenced block comes first
            return viewport.code_at(entry, max(blocks)[1])
    return ""


def _last_reply(messages: tuple[Message, ...]) -> str:
    """With the parts that came before it, if it was continued."""
    text, was_continued = "", False
    for message in reversed(messages):
        if message.role == "assistant" and (was_continued or not text):
            text = message.text + text
            was_continued = False
        elif text and message.role != "continuation":
            break
        else:
            was_continued = message.role == "continuation"
    return text


@action("Reading", "List the sources, and open one", command=True)
async def sources(chat: ChatScreen) -> None:
    state = chat.transcript.state
    choices = [
        Choice(source.url, f"{number} {one_line(source.title)}", one_line(source.url or "a document"))
        for number, source in enumerate(sources_of(state.recent(len(state.messages))), 1)
    ]
    if (chosen := await chat.ask(Picker("Sources", choices))) and chosen.value:
        await chat.open_link(chosen.value)


@action("Reading", "Show all of the structured data", command=True)
async def data(chat: ChatScreen) -> None:
    if (value := chat.transcript.state.data) is None:
        raise UsageError("There is no structured data yet.", "/schema asks for some.")
    await chat.ask(Page("Data", lambda width: tree_rows(value, width)))


@action("Reading", "Move a cursor over messages and code blocks", "shift+tab", "ctrl+up", command=True)
def browse(chat: ChatScreen) -> None:
    chat.transcript.move_cursor_back()
