"""Starting, finding, naming, exporting and deleting conversations."""

import asyncio
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress

from msgspec.structs import replace

from tether_tui.config.files import write_private
from tether_tui.core import protocol
from tether_tui.core.errors import TetherError, UsageError
from tether_tui.core.messages import Message
from tether_tui.core.protocol import ConversationSummary, Hit, OpenedConversation
from tether_tui.core.request import Options
from tether_tui.core.text import duration, one_line
from tether_tui.render.rows import Span
from tether_tui.ui.actions.reading import find
from tether_tui.ui.actions.table import App, action
from tether_tui.ui.sheets.choices import Choice
from tether_tui.ui.sheets.picker import LivePicker, Picker
from tether_tui.ui.sheets.sheet import Question

_BADGES = {"idle": "", "busy": "● busy · ", "approval": "? needs approval · "}
_DAY = 24 * 3600
_WATCH_SECONDS = 0.5


async def switch_to(app: App, opened: OpenedConversation) -> None:
    """Each conversation keeps its own draft."""
    if opened.id == app.session.id:
        return
    async with app.draft.sending:  # a message on its way out belongs to the conversation being left
        await app.draft.put_away()
        app.draft.adopt(opened.draft)
        await _show(app, opened.id)


async def _show(app: App, conversation: str) -> None:
    leaves_one_running = app.session.state.is_busy
    await app.session.show(conversation)
    if leaves_one_running:
        app.run_worker(_watch_the_others(app), "watch", group="watch", exclusive=True)


async def _watch_the_others(app: App) -> None:
    """One that waits for an approval would otherwise wait unseen."""
    is_any_running = True
    while is_any_running:
        statuses = []
        with suppress(TetherError):  # whatever the user does next will report it
            summaries = await app.session.call(protocol.ListConversations())
            statuses = [one.status for one in summaries if one.status != "idle" and one.id != app.session.id]
        is_any_running = bool(statuses)
        app.header.waiting_elsewhere = statuses.count("approval")
        app.header.invalidate()
        await asyncio.sleep(_WATCH_SECONDS)


@action("Conversations", "Start a new conversation", "ctrl+n", usage="/new")
async def new(app: App, options: Options | None = None) -> None:
    """What is being written comes along, as does the choice of model."""
    async with app.draft.sending:
        if options is None:
            await app.is_ready.wait()
            options = replace(app.session.state.options, schema=None)
        opened = await app.session.call(protocol.New(options))
        await app.session.call(protocol.SaveDraft(app.session.id, ""))
        app.draft.adopt("")
        await _show(app, opened.id)


@action("Conversations", "Switch to another conversation", "ctrl+s", usage="/resume [text]")
async def resume(app: App, text: str) -> None:
    async def preview(summary: ConversationSummary) -> None:
        messages = await app.session.call(protocol.Preview(summary.id))
        if picker.choices.current and picker.choices.current.value is summary:
            picker.preview = list(_excerpts(messages))

    async def fill() -> None:
        summaries = await app.session.call(protocol.ListConversations())
        picker.note = ""
        choices = await asyncio.to_thread(lambda: [_choice(one, app.session.id) for one in summaries])
        picker.offer(choices)

    while True:
        picker: Picker[ConversationSummary] = Picker(
            "Conversations",
            text=text,
            keys=("ctrl+r", "ctrl+d"),
            on_highlight=lambda summary: app.start(preview(summary)),
        )
        picker.aside = "enter opens · ^r renames · ^d deletes"
        picker.note = "Loading…"
        picker.preview = []
        app.start(fill())
        if (chosen := await app.ask(picker)) is None:
            return
        summary = chosen.value
        if picker.chosen_with == "ctrl+r":
            await _rename(app, summary.id, summary.title)
        elif picker.chosen_with == "ctrl+d":
            await _delete(app, summary.id, summary.title)
        else:
            await switch_to(app, await app.session.call(protocol.Open(summary.id)))
            return
        text = picker.editor.text


def _excerpts(messages: Iterable[Message]) -> Iterator[Span]:
    for message in messages:
        if message.text and message.role == "user":
            yield f"› {one_line(message.text, 150)}\n", "strong"
        elif message.text and message.role == "assistant":
            yield f"{one_line(message.text, 400)}\n", "muted"


def _choice(summary: ConversationSummary, current: str) -> Choice[ConversationSummary]:
    when = "this one" if summary.id == current else _ago(time.time() - summary.updated)
    return Choice(summary, summary.title or "Untitled", aside=_BADGES[summary.status] + when)


def _ago(seconds: float) -> str:
    if seconds < 90:
        return "just now"
    return f"{duration(seconds)} ago" if seconds < 2 * _DAY else f"{seconds // _DAY:.0f} days ago"


@action("Conversations", "Search every conversation", usage="/search [text]")
async def search(app: App, text: str) -> None:
    async def look_for(query: str) -> None:
        hits = await app.session.call(protocol.Search(query))
        if query != picker.editor.text.strip():
            return
        why_none = "Nothing was found." if query else "Words, parts of words, or a phrase in double quotes."
        picker.note = "" if hits else why_none
        picker.offer([Choice(hit, one_line(hit.title, 30), hit.excerpt) for hit in hits])

    picker: LivePicker[Hit] = LivePicker("Search", text, lambda query: app.start(look_for(query)))
    picker.placeholder = "Text to search for"
    if chosen := await app.ask(picker):
        hit = chosen.value
        query = picker.editor.text.strip().strip('"')
        if query.lower() not in hit.excerpt.lower():  # its words are apart, so find the first
            query = query.strip().partition(" ")[0].strip('"')
        await switch_to(app, await app.session.call(protocol.Open(hit.conversation, hit.message)))
        await find(app, query, hit.message)


@action("Conversations", "Rename this conversation", usage="/rename [title]")
async def rename(app: App, title: str) -> None:
    if title:
        await app.session.call(protocol.Rename(app.session.id, title))
    else:
        await _rename(app, app.session.id, app.session.state.title)


async def _rename(app: App, conversation: str, old_title: str) -> None:
    if title := await app.ask(Question("Rename", "A new title for the conversation.", old_title)):
        await app.session.call(protocol.Rename(conversation, title))


@action("Conversations", "Delete this conversation", usage="/delete")
async def delete(app: App) -> None:
    await _delete(app, app.session.id, app.session.state.title)


async def _delete(app: App, conversation: str, title: str) -> None:
    choices = [Choice(False, "Keep it"), Choice(True, "Delete it", "with all its branches, for good")]
    if (chosen := await app.ask(Picker(f"Delete “{one_line(title, 50)}”?", choices))) and chosen.value:
        if conversation == app.session.id:
            await new(app)
        await app.session.call(protocol.Delete(conversation))
        app.tell("Deleted.")


@action(
    "Conversations", "Save as Markdown, or as JSON with every branch", usage="/export [file.md|file.json]"
)
async def export(app: App, name: str) -> None:
    stem = re.sub(r"\W+", "-", app.session.state.title.lower()).strip("-")[:40] or "conversation"
    path = app.path_to(name or f"{stem}.md")
    if path.exists():
        raise UsageError(f"{path} already exists.", "Give another name: /export NAME")
    is_json = path.suffix.lower() == ".json"
    text = await app.session.call(protocol.Export(app.session.id, "json" if is_json else "markdown"))
    await asyncio.to_thread(write_private, path, text)
    app.tell(f"Saved as {path}")
