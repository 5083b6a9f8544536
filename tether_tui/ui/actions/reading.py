"""Scrolling, folding, finding and copying."""

from tether_tui.core import jsontext
from tether_tui.core.errors import UsageError
from tether_tui.core.messages import Message
from tether_tui.core.text import one_line
from tether_tui.render.layout import Label
from tether_tui.render.pieces import Piece
from tether_tui.render.tree import tree_rows
from tether_tui.render.viewport import Place, Viewport
from tether_tui.ui.actions.table import App, action
from tether_tui.ui.sheets.choices import Choice
from tether_tui.ui.sheets.find import FindBar
from tether_tui.ui.sheets.picker import Picker
from tether_tui.ui.sheets.sheet import Page
from tether_tui.ui.widgets.side_panel import sources_of

_RECENT = 20  # messages that are looked through for a thinking pane or a code block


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
    """Every pane goes the opposite way to the latest."""
    viewport = app.transcript.sync()
    is_open = viewport.folds.get("thinking", False)
    for part in (part for entry in _latest_entries(viewport) for part in viewport.parts(entry)):
        if isinstance(part, Label) and part.fold and part.fold.endswith(":thinking"):
            is_open = part.is_open
            break
    others = {name: value for name, value in viewport.folds.items() if not name.endswith("thinking")}
    viewport.folds = {**others, "thinking": not is_open}


def _latest_entries(viewport: Viewport) -> range:
    """Newest first."""
    return range(viewport.first, viewport.last)[::-1][:_RECENT]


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
    state = app.session.state
    if what == "code":
        text = await _last_code(app)
    elif what == "data":
        text = "" if state.data is None else jsontext.dump(state.data)
    else:
        what = "reply"
        text = _last_reply(state.recent())
    if not text:
        raise UsageError(f"There is no {what} to copy yet.")
    await app.copy(text)


async def _last_code(app: App) -> str:
    viewport = app.transcript.sync()
    for entry in _latest_entries(viewport):
        parts = await viewport.all_parts(entry)
        blocks = [number for number, part in enumerate(parts) if isinstance(part, Piece) and part.starts_code]
        if blocks:
            return app.transcript.code_at(entry, blocks[-1])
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


@action("Reading", "List the sources, and open one", usage="/sources")
async def sources(app: App) -> None:
    state = app.session.state
    choices = [
        Choice(source.url, f"{number} {one_line(source.title)}", one_line(source.url or "a document"))
        for number, source in enumerate(sources_of(state.recent(len(state.messages))), 1)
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
    app.transcript.move_cursor_back()
