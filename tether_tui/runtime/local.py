"""The runtime on this machine: carries out each command of the protocol."""

import asyncio
from collections.abc import AsyncGenerator, Coroutine
from contextlib import aclosing, suppress
from itertools import chain
from typing import Any, Self, cast

from msgspec.structs import replace

from tether_tui.core import protocol as commands
from tether_tui.core.conversation import PAGE_SIZE, Prompt
from tether_tui.core.errors import TetherError, UsageError
from tether_tui.core.events import Envelope, HistoryPage
from tether_tui.core.protocol import (
    Answer,
    Command,
    ConversationCommand,
    ConversationSummary,
    OpenedConversation,
)
from tether_tui.core.request import TOUR, Options
from tether_tui.core.text import one_line
from tether_tui.runtime import inspection
from tether_tui.runtime.choices import Choices
from tether_tui.runtime.conversation import Conversation
from tether_tui.runtime.launch import Launch
from tether_tui.sessions import archive, conversations, log, markdown, recovery, search, tree
from tether_tui.sessions.database import Database

_PREVIEW_MESSAGES = 4
_IDLE_CONVERSATIONS = 64  # kept in memory, with their recent envelopes and granted permissions


class LocalRuntime:
    """Use it in `async with`. Leaving the block stops and saves whatever is running."""

    def __init__(self, launch: Launch) -> None:
        self.services, self._recorder = launch.services()
        self.database = Database(launch.paths.database if launch.save else None)
        self._scratch = Database(None)
        self._launch = launch
        self._choices = Choices(launch, self.services)
        self._open: dict[str, Conversation] = {}
        self._opening = asyncio.Lock()
        self._commands: set[asyncio.Task[object]] = set()
        self._errands: set[asyncio.Task[None]] = set()
        self._playing: asyncio.Task[None] | None = None

    @property
    def is_playing(self) -> bool:
        return self._playing in self._errands

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        for errand in self._errands:
            errand.cancel()
        for conversation in self._open.values():
            conversation.cancel()
        await asyncio.gather(*self._errands, *self._commands, return_exceptions=True)
        unsaved = await asyncio.gather(*(conversation.close() for conversation in self._open.values()))
        await asyncio.gather(self.services.toolbox.close(), self.services.catalog.close())
        await asyncio.gather(self.database.close(), self._scratch.close())
        if self._launch.is_attended and (words := "\n\n".join(chain.from_iterable(unsaved))):
            raise TetherError("storage", f"This could not be saved in {self.database.path}:\n\n{words}")

    async def call(self, command: Command[Answer]) -> Answer:
        if not isinstance(command, ConversationCommand):
            return cast(Answer, await self._across(command))
        conversation = await self.conversation(command.conversation)
        # A task of its own, so that a caller who leaves cannot stop a command half way.
        task = asyncio.create_task(self._within(conversation, command))
        self._commands.add(task)
        task.add_done_callback(self._forget)
        return cast(Answer, await asyncio.shield(task))

    async def subscribe(self, conversation: str) -> AsyncGenerator[Envelope]:
        async with aclosing((await self.conversation(conversation)).outlet.subscribe()) as envelopes:
            async for envelope in envelopes:
                yield envelope

    async def conversation(self, conversation_id: str) -> Conversation:
        if conversation_id not in self._open:
            async with self._opening:
                if conversation_id not in self._open:
                    await self._load(conversation_id)
        self._open[conversation_id] = found = self._open.pop(conversation_id)  # least recently used first
        return found

    async def recover(self) -> None:
        if await self.database.read(recovery.abandoned_turns, self.database.writers):
            await self.database.write(recovery.recover, self.database.writers)

    async def _across(self, command: Command[Any]) -> object:
        database, catalog = self.database, self.services.catalog
        match command:
            case commands.New(options, take_draft):
                made = await database.write(conversations.create, database.writers, take_draft=take_draft)
                conversation = await self.conversation(made)
                if options:
                    await self._configure(conversation, options)
                return await self._opened(conversation)
            case commands.Open(start, message):
                await self.recover()
                conversation = await self.conversation(await database.read(conversations.find, start))
                await self._bring_to(conversation, message)
                return await self._opened(conversation)
            case commands.ListConversations():
                await self.recover()
                return tuple(map(self._with_status, await database.read(conversations.summaries)))
            case commands.Preview(conversation_id):
                record = await database.read(conversations.get, conversation_id)
                return await database.read(tree.page, record.id, record.head, _PREVIEW_MESSAGES)
            case commands.ListPrompts():
                return await database.read(conversations.prompts)
            case commands.Search(query, limit):
                await self.recover()
                return await database.read(search.search, query, limit)
            case commands.ListProviders(with_models, only):
                return await catalog.survey(lambda one: only in (None, one.name), with_models=with_models)
            case commands.ListProfiles():
                return self.services.settings.profiles
            case commands.ListTools():
                return await self.services.toolbox.statuses()
            case commands.FindModel():
                return await self._choices.find_model()
            case commands.LogIn(provider, key):
                return await catalog.log_in(provider, key, to_disk=self._launch.save)
        raise NotImplementedError(type(command).__name__)

    async def _within(self, conversation: Conversation, command: ConversationCommand[Any]) -> object:
        database = conversation.database
        match command:
            case commands.Send(_, text, attachments):
                await conversation.send(Prompt(text, attachments), after=self._find_a_model(conversation))
                self._choices.remember(conversation.options.model)
            case commands.Edit(_, message, text, attachments):
                await conversation.edit(message, Prompt(text, attachments))
            case commands.Regenerate(_, message):
                await conversation.regenerate(message)
            case commands.Continue():
                await conversation.carry_on()
            case commands.Compact():
                await conversation.compact()
            case commands.Play():
                self._playing = self._in_background(self._play(conversation))
            case commands.Cancel(_, key_age):
                return conversation.cancel(key_age)
            case commands.Unqueue():
                return await conversation.unqueue()
            case commands.Approve():
                conversation.approvals.answer(command)
            case commands.SwitchBranch(_, message, step):
                tip = await database.read(tree.neighbour, conversation.id, message, step)
                await conversation.move_to(tip)
            case commands.Configure(_, options):
                await self._configure(conversation, options)
                self._choices.remember(conversation.options.model)
            case commands.Rename(_, title):
                await conversation.describe(one_line(title) or conversation.title, conversation.options)
            case commands.Delete():
                await self._delete(conversation)
            case commands.SaveDraft(_, text):
                conversation.unsaved_draft, writers = text, self.database.writers
                await self.database.write(conversations.save_draft, conversation.id, text, writers)
                conversation.unsaved_draft = ""
            case commands.Tune(_, settings, pace, step):
                conversation.outlet.change(settings or conversation.outlet.settings)
                if (channel := conversation.outlet.channel) is not None:
                    channel.hold_back(pace or channel.pace, step=step)
            case commands.History(_, before, limit):
                page = (await database.read(tree.page, conversation.id, before, limit + 1))[:-1]
                return HistoryPage(before, page, has_older=bool(page and page[0].parent))
            case commands.Inspect():
                return await inspection.report(conversation, self.services.catalog.keyring.redact)
            case commands.LastRequest():
                sent = conversation.trace.request
                return self.services.catalog.keyring.redact(inspection.as_curl(sent)) if sent else ""
            case commands.Export(_, "json"):
                return await database.read(archive.export_json, [conversation.id])
            case commands.Export():
                return await database.read(markdown.export_markdown, conversation.id)
            case _:
                raise NotImplementedError(type(command).__name__)
        return None

    async def _load(self, conversation_id: str) -> None:
        await self.recover()
        record = await self.database.write(conversations.begin_opening, conversation_id)
        page = await self.database.read(tree.page, record.id, record.head, PAGE_SIZE)
        last_end = await self.database.read(log.last_failure, record.id, record.head)
        idle = [conversation for conversation in self._open.values() if not conversation.is_in_use]
        for conversation in idle[:-_IDLE_CONVERSATIONS]:
            del self._open[conversation.id]
        options = self._choices.options_for(record.options)
        self._open[record.id] = Conversation(
            record, page, last_end, options, self.services, self.database, self._after_turn
        )

    async def _opened(self, conversation: Conversation) -> OpenedConversation:
        if self._launch.is_attended:
            self.services.toolbox.start()
            self._in_background(self._warm_up(conversation))
        record = await self.database.read(conversations.get, conversation.id)
        return OpenedConversation(record.id, record.draft)

    async def _find_a_model(self, conversation: Conversation) -> None:
        if conversation.options.model is None and (found := (await self._choices.find_model()).model):
            await self._configure(conversation, replace(conversation.options, model=found))

    async def _bring_to(self, conversation: Conversation, message: str | None) -> None:
        """To the branch that holds `message`, or to wherever another process has taken it meanwhile."""
        if conversation.is_busy or conversation.journal.has_unsaved:
            return
        head = (await conversation.database.read(conversations.get, conversation.id)).head
        if message and not await conversation.database.read(tree.leads_to, conversation.id, message, head):
            head = await conversation.database.read(tree.tip, conversation.id, message)
        if head and head != conversation.head:
            await conversation.move_to(head)

    async def _configure(self, conversation: Conversation, options: Options) -> None:
        options = self._choices.resolved(options)
        if conversation.is_blank:  # the tour is no part of anyone's history
            conversation.keep_in(self._scratch if options.model == TOUR else self.database)
        elif conversation.database is self._scratch and options.model != TOUR:
            raise UsageError("The tour is not saved.", "Start a new conversation for a real model.")
        await conversation.describe(conversation.title, options)
        if self._launch.is_attended:
            self._in_background(self._warm_up(conversation))

    async def _delete(self, conversation: Conversation) -> None:
        conversation.cancel()
        await conversation.until_idle()
        await conversation.database.write(conversations.delete, conversation.id, self.database.writers)
        self._open.pop(conversation.id, None)
        conversation.outlet.close()
        await conversation.database.scrub()

    async def _warm_up(self, conversation: Conversation) -> None:
        """Does the slow parts of a first request while its message is still being typed."""
        await asyncio.sleep(0.15)  # after the first frames
        with suppress(TetherError):
            if conversation.options.model:
                await self.services.catalog.describe(conversation.options.model)
                conversation.announce()
            await self.services.toolbox.offered()

    async def _play(self, conversation: Conversation) -> None:
        model = conversation.options.model
        script = self.services.catalog.scripted.get(model or "")
        if not script or not script.upcoming or script.upcoming.prompt is None:
            return
        with suppress(UsageError):  # the viewer has taken over
            while (reply := script.upcoming) and conversation.options.model == model:
                if reply.prompt is None:
                    await conversation.regenerate(None)
                else:
                    await conversation.send(Prompt(reply.prompt))
                await conversation.until_idle()
                if conversation.cancellation.requested or script.upcoming is reply:
                    return

    async def _after_turn(self) -> None:
        if self._recorder:
            await self._recorder.save()

    def _with_status(self, summary: ConversationSummary) -> ConversationSummary:
        conversation = self._open.get(summary.id)
        if conversation is None or not conversation.is_busy:
            return summary
        return replace(summary, status="approval" if conversation.view.state.approvals else "busy")

    def _forget(self, command: asyncio.Task[object]) -> None:
        self._commands.discard(command)
        if not command.cancelled():
            command.exception()  # if its caller has left, asyncio would print it over the screen

    def _in_background(self, errand: Coroutine[None, None, None]) -> asyncio.Task[None]:
        self._errands.add(task := asyncio.create_task(errand))
        task.add_done_callback(self._errands.discard)
        return task
