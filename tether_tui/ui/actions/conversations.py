"""Starting, finding, naming, exporting and deleting conversations."""

import asyncio
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from tether_tui.config.files import write_private
from tether_tui.core import protocol
from tether_tui.core.errors import TetherError, UsageError
from tether_tui.core.messages import Message
from tether_tui.core.protocol import ConversationSummary, Hit, OpenedConversation
from tether_tui.core.request import Options
from tether_tui.core.text import duration, one_line
from tether_tui.render.rows import Span, wrap
from tether_tui.ui.actions.paths import path_in
from tether_tui.ui.actions.reading import find
from tether_tui.ui.actions.table import action
from tether_tui.ui.chat import ChatScreen
from tether_tui.ui.screens.picker import LivePicker, Picker, Preview
from tether_tui.ui.screens.question import Question
from tether_tui.ui.widgets.choices import Choice

_BADGES = {"idle": "", "busy": "● busy · ", "approval": "? needs approval · "}
_DAY = 24 * 3600
_WATCH_SECONDS = 0.5


async def switch_to(chat: ChatScreen, opened: OpenedConversation) -> None:
    """Each conversation keeps its own draft."""
    if opened.id == chat.session.id:
        return
    async with chat.sending:  # a message on its way out belongs to the conversation being left
        chat.saver.note(chat.session.id, chat.draft.unsent)
        await _show(chat, opened.id, chat.saver.open(opened.id, opened.draft))


async def _show(chat: ChatScreen, conversation: str, draft: str) -> None:
    leaves_one_running = chat.state.is_busy
    chat.session.id = conversation
    chat.draft.replace(draft)
    await chat.session.show(conversation)
    if leaves_one_running:
        chat.run_worker(_watch_the_others(chat), "watch", group="watch", exclusive=True)


async def _watch_the_others(chat: ChatScreen) -> None:
    """One that waits for an approval would otherwise wait unseen."""
    is_any_running = True
    while is_any_running:
        statuses = []
        with suppress(TetherError):  # whatever the user does next will report it
            summaries = await chat.session.call(protocol.ListConversations())
            statuses = [one.status for one in summaries if one.status != "idle" and one.id != chat.session.id]
        is_any_running = bool(statuses)
        chat.header.waiting_elsewhere = statuses.count("approval")
        await asyncio.sleep(_WATCH_SECONDS)


@action("Conversations", "Start a new conversation", "ctrl+n", command=True)
async def new(chat: ChatScreen, options: Options | None = None) -> None:
    """What is being written comes along, as does the choice of model."""
    async with chat.sending:
        if options is None:
            await chat.is_ready.wait()
            options = replace(chat.state.options, schema=None)
        opened = await chat.session.call(protocol.New(options))
        chat.saver.note(chat.session.id, "")
        chat.saver.open(opened.id, "")
        await _show(chat, opened.id, chat.draft.unsent)


@action("Conversations", "Switch to another conversation", "ctrl+s", argument="text")
async def resume(chat: ChatScreen, text: str) -> None:
    async def show_preview(summary: ConversationSummary) -> None:
        messages = await chat.session.call(protocol.Preview(summary.id))
        if picker.list.current and picker.list.current.value is summary:
            preview.make_rows = partial(wrap, list(_excerpts(messages)))

    async def fill() -> None:
        summaries = await chat.session.call(protocol.ListConversations())
        choices = await asyncio.to_thread(lambda: [_choice(one, chat.session.id) for one in summaries])
        picker.offer(choices)

    while True:
        preview = Preview()
        picker: Picker[ConversationSummary] = Picker(
            "Conversations",
            text=text,
            aside="enter opens · ^r renames · ^d deletes",
            note="Loading…",
            other_keys=("ctrl+r", "ctrl+d"),
            preview=preview,
            on_highlight=lambda summary: chat.start(show_preview(summary)),
        )
        chat.start(fill())
        if (chosen := await chat.ask(picker)) is None:
            return
        summary = chosen.value
        if picker.chosen_with == "ctrl+r":
            await _rename(chat, summary.id, summary.title)
        elif picker.chosen_with == "ctrl+d":
            await _delete(chat, summary.id, summary.title)
        else:
            await switch_to(chat, await chat.session.call(protocol.Open(summary.id)))
            return
        text = picker.query_text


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


@action("Conversations", "Search every conversation", argument="text")
async def search(chat: ChatScreen, text: str) -> None:
    async def look_for(query: str) -> None:
        hits = await chat.session.call(protocol.Search(query))
        if query != picker.query_text:
            return
        why_none = "Nothing was found." if query else "Words, parts of words, or a phrase in double quotes."
        choices = [Choice(hit, one_line(hit.title, 30), hit.excerpt) for hit in hits]
        picker.offer(choices, note="" if hits else why_none)

    picker: LivePicker[Hit] = LivePicker("Search", text, lambda query: chat.start(look_for(query)))
    if chosen := await chat.ask(picker):
        hit = chosen.value
        query = picker.query_text.strip('"')
        if query.lower() not in hit.excerpt.lower():  # its words are apart, so find the first
            query = query.strip().partition(" ")[0].strip('"')
        await switch_to(chat, await chat.session.call(protocol.Open(hit.conversation, hit.message)))
        await find(chat, query, hit.message)


@action("Conversations", "Rename this conversation", argument="title")
async def rename(chat: ChatScreen, title: str) -> None:
    if title:
        await chat.session.call(protocol.Rename(chat.session.id, title))
    else:
        await _rename(chat, chat.session.id, chat.state.title)


async def _rename(chat: ChatScreen, conversation: str, old_title: str) -> None:
    if title := await chat.ask(Question("Rename", "A new title for the conversation.", old_title)):
        await chat.session.call(protocol.Rename(conversation, title))


@action("Conversations", "Delete this conversation", command=True)
async def delete(chat: ChatScreen) -> None:
    await _delete(chat, chat.session.id, chat.state.title)


async def _delete(chat: ChatScreen, conversation: str, title: str) -> None:
    choices = [Choice(False, "Keep it"), Choice(True, "Delete it", "with all its branches, for good")]
    if (chosen := await chat.ask(Picker(f"Delete “{one_line(title, 50)}”?", choices))) and chosen.value:
        if conversation == chat.session.id:
            await new(chat)
        chat.saver.forget(conversation)
        await chat.session.call(protocol.Delete(conversation))
        chat.tell("Deleted.")


@action("Conversations", "Save as Markdown, or as JSON with every branch", argument="file.md|file.json")
async def export(chat: ChatScreen, name: str) -> None:
    stem = re.sub(r"\W+", "-", chat.state.title.lower()).strip("-")[:40] or "conversation"
    path = path_in(chat.folder, name or f"{stem}.md")
    if path.exists():
        raise UsageError(f"{path} already exists.", "Give another name: /export NAME")
    is_json = path.suffix.lower() == ".json"
    text = await chat.session.call(protocol.Export(chat.session.id, "json" if is_json else "markdown"))
    await asyncio.to_thread(write_private, path, text)
    chat.tell(f"Saved as {path}")
