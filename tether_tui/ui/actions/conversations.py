"""Starting, finding, naming, exporting and deleting conversations."""

import asyncio
import importlib
import re
from contextlib import suppress

from msgspec.structs import replace

from tether_tui.config.exports import format_for
from tether_tui.config.files import write_private
from tether_tui.core import protocol
from tether_tui.core.conversation import Prompt, as_one_draft
from tether_tui.core.errors import NotFoundError, TetherError, UsageError
from tether_tui.core.protocol import Hit, OpenedConversation
from tether_tui.core.request import Options
from tether_tui.core.text import one_line
from tether_tui.ui.actions.paths import path_in
from tether_tui.ui.actions.reading import find
from tether_tui.ui.actions.table import action
from tether_tui.ui.chat import ChatScreen
from tether_tui.ui.widgets.choices import Choice
lazy from tether_tui.ui.screens.conversations import DELETE, RENAME, ConversationPicker
lazy from tether_tui.ui.screens.picker import LivePicker, Picker
lazy from tether_tui.ui.screens.question import QuestionPanel

_ID = re.compile(r"[0-9a-f]{12,}")
_LOOKED_THROUGH = 50  # conversations, for the recent ones that are not one-shot questions
_WATCH_SECONDS = 0.5


async def switch_to(chat: ChatScreen, opened: OpenedConversation) -> None:
    """Each conversation keeps its own draft."""
    if opened.id == chat.session.id:
        return
    async with chat.sending:  # a message on its way out belongs to the conversation being left
        chat.saver.note(chat.session.id, unsent := chat.draft.unsent)
        if unsent != Prompt("") and not (chat.state.messages or chat.state.is_busy):  # so it is in no list
            chat.tell(f"Your draft is kept, and {chat.keymap.key_of('new') or '/new'} goes back to it.")
        await _show(chat, opened.id, chat.saver.open(opened))


async def _show(chat: ChatScreen, conversation: str, draft: Prompt) -> None:
    leaves_one_running = chat.state.is_busy
    chat.session.id = conversation
    chat.draft.take_up(draft)
    await chat.session.show(conversation)
    chat.start(load_overview(chat))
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


@action("Conversations", "Start a new conversation, taking the draft along", "ctrl+n", command=True)
async def new(chat: ChatScreen, options: Options | None = None) -> None:
    """The choice of model comes along too. With no draft, it goes back to one that was left unstarted."""
    goes_back = options is None and chat.draft.unsent == Prompt("")
    async with chat.sending:
        if options is None:
            await chat.is_ready.wait()
            options = replace(chat.state.options, schema=None)
        if goes_back:
            await chat.saver.save()  # the one that was left a moment ago may not be stored yet
        opened = await chat.session.call(protocol.New(options, take_draft=goes_back))
        chat.saver.note(chat.session.id, Prompt(""))
        await _show(chat, opened.id, as_one_draft([chat.saver.open(opened), chat.draft.unsent]))


@action("Conversations", "Switch to another conversation", "ctrl+s", argument="text")
async def resume(chat: ChatScreen, text: str) -> None:
    """`text` filters the list. A conversation's id opens it at once."""
    if _ID.fullmatch(text):
        with suppress(NotFoundError):
            await switch_to(chat, await chat.session.call(protocol.Open(text)))
            return
    while True:
        picker = ConversationPicker(chat.session, chat.start, text)
        chat.start(picker.load())
        if (chosen := await chat.ask(picker)) is None:
            return
        summary = chosen.value
        if picker.chosen_with == RENAME:
            await _rename(chat, summary.id, summary.title)
        elif picker.chosen_with == DELETE:
            await _delete(chat, summary.id, summary.title)
        else:
            await switch_to(chat, await chat.session.call(protocol.Open(summary.id)))
            return
        text = picker.query_text


async def load_overview(chat: ChatScreen) -> None:
    """Fetches what the header and the empty screen say beyond the conversation itself."""
    chat.header.profiles = await chat.session.call(protocol.ListProfiles())
    if not chat.state.messages:
        summaries = await chat.session.call(protocol.ListConversations(limit=_LOOKED_THROUGH))
        chat.transcript.recent = tuple(one for one in summaries if not one.is_one_shot)
    await asyncio.sleep(0.15)  # an import would compete with the first frame and the first key
    for module in ("message", "body", "prose", "tables", "code"):  # before a reply needs them
        await asyncio.to_thread(importlib.import_module, f"tether_tui.render.{module}")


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
    if title := await chat.ask(QuestionPanel("Rename", "A new title for the conversation.", old_title)):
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


@action("Conversations", "Save as .md, as .html, or as .json with every branch", argument="file")
async def export(chat: ChatScreen, name: str) -> None:
    stem = re.sub(r"\W+", "-", chat.state.title.lower()).strip("-")[:40] or "conversation"
    path = path_in(chat.folder, name or f"{stem}.md")
    if path.exists():
        raise UsageError(f"{path} already exists.", "Give another name: /export NAME")
    form, warning = format_for(path)
    text = await chat.session.call(protocol.Export(chat.session.id, form))
    await asyncio.to_thread(write_private, path, text)
    chat.tell(f"{warning} Saved as {path}".lstrip())
