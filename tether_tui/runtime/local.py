"""The runtime on this machine: keeps the open conversations, and carries out the protocol's commands."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from itertools import chain, islice
from typing import Any, Self, cast

from msgspec.structs import replace

from tether_tui.core import protocol as commands
from tether_tui.core.errors import TetherError
from tether_tui.core.events import Envelope
from tether_tui.core.protocol import (
    Command,
    ConversationCommand,
    ConversationSummary,
    OpenedConversation,
)
from tether_tui.core.text import encodable
from tether_tui.runtime import branches, windows
from tether_tui.runtime.choices import Choices
from tether_tui.runtime.commands import ConversationCommands
from tether_tui.runtime.conversation import Conversation
from tether_tui.runtime.details import Details, without_cleared
from tether_tui.runtime.errands import Errands
from tether_tui.runtime.launch import Launch
from tether_tui.runtime.profiles import save_profile
from tether_tui.sessions import catalogue, comparisons, conversations, search, tree
from tether_tui.sessions.database import Database
lazy from tether_tui.llm.images import remove_images
lazy from tether_tui.sessions import deletion

FOLLOW_SECONDS = 1.0  # between looks at what other windows have done
_PREVIEW_MESSAGES = 4
_IDLE_CONVERSATIONS = 64  # kept in memory, with their recent envelopes and granted permissions
_QUITTING_SECONDS = 0.3  # for commands that are under way to finish


class LocalRuntime:
    """Use it in `async with`. Leaving the block stops and saves whatever is running."""

    def __init__(self, launch: Launch) -> None:
        self.services = launch.services()
        self.database = Database(launch.paths.database if launch.save else None)
        self._launch = launch
        self._choices = Choices(launch, self.services)
        self._open: dict[str, Conversation] = {}
        self._opening = asyncio.Lock()
        self._has_opened_one = self._is_closed = False
        self._under_way = Errands()
        self._errands = Errands()
        self._following: asyncio.Task[None] | None = None
        self._commands = ConversationCommands(self._choices, launch.audience, self._errands, self.database)

    @property
    def is_playing(self) -> bool:
        return self._commands.is_playing

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        if self._is_closed:
            return
        self._is_closed = True
        self.begin_closing()
        await asyncio.gather(self._errands.end(), self._under_way.end(_QUITTING_SECONDS))
        closing = asyncio.gather(*(conversation.close() for conversation in self._open.values()))
        unsaved, _none = await asyncio.gather(closing, self.services.toolbox.close())
        await asyncio.gather(self.services.catalog.close(), self.database.close(), self._commands.close())
        if words := "\n\n".join(chain.from_iterable(unsaved)):
            self._launch.audience.hand_over(words, self.database.path)

    def begin_closing(self) -> None:
        """Stops every reply at once, for a caller that has more to do before it leaves the block."""
        self.database.stop_waiting()
        for conversation in self._open.values():
            conversation.begin_closing()

    async def call[Answer](self, command: Command[Answer]) -> Answer:
        if not isinstance(command, ConversationCommand):
            return cast(Answer, await self._run_global_command(command))
        conversation = await self.conversation(command.conversation)
        # A task of its own, so that a caller who leaves cannot stop a command half way.
        task = self._under_way.start(self._run_conversation_command(conversation, command))
        return cast(Answer, await asyncio.shield(task))

    async def subscribe(self, conversation: str) -> AsyncGenerator[Envelope]:
        watched = await self.conversation(conversation)
        if not watched.is_watched:
            self._commands.get_ready(watched)
        try:
            async with aclosing(watched.outlet.subscribe()) as envelopes:
                async for envelope in envelopes:
                    yield envelope
        finally:
            if not watched.is_watched:
                watched.stop_warming_up()

    async def conversation(self, conversation_id: str) -> Conversation:
        if conversation_id not in self._open:
            async with self._opening:
                if conversation_id not in self._open:
                    await self._load(conversation_id)
        self._open[conversation_id] = found = self._open.pop(conversation_id)  # least recently used first
        return found

    async def recover(self) -> None:
        await windows.recover(self.database)

    async def _run_global_command(self, command: Command[Any]) -> object:
        database, catalog = self.database, self.services.catalog
        match command:
            case commands.New(options, take_draft, window):
                left = await self._claim_unstarted() if take_draft else None
                conversation = await self.conversation(left or await database.write(conversations.create))
                if options and not (left and conversation.details.options.model):
                    await self._commands.configure(conversation, options)
                return await self._opened(conversation, window)
            case commands.Open(start, message, window):
                await self.recover()
                conversation = await self.conversation(await database.read(conversations.find, start))
                await self._bring_to(conversation, message)
                return await self._opened(conversation, window)
            case commands.ListConversations(None, int(limit)):
                await self.recover()
                return tuple(map(self._summary, await database.read(catalogue.newest, limit)))
            case commands.ListConversations(folder, limit):
                await self.recover()
                listings = await database.read(catalogue.listings)
                wanted = (one for one in listings if folder in (None, one.folder))
                return tuple(map(self._summary, islice(wanted, limit)))
            case commands.Pin(conversation_id, is_pinned):
                await database.write(conversations.pin, conversation_id, is_pinned=is_pinned)
                return None
            case commands.Preview(conversation_id):
                record = await database.read(conversations.get, conversation_id)
                return await database.read(tree.page, record.id, record.head, _PREVIEW_MESSAGES)
            case commands.ListPrompts():
                return tuple(prompt.text for prompt in await database.read(conversations.prompts))
            case commands.RecallPrompts():
                return await database.read(conversations.prompts)
            case commands.Search(query, limit):
                await self.recover()
                return await database.read(search.search, query, limit)
            case commands.ListProviders(with_models, only):
                return await catalog.survey(lambda one: only in (None, one.name), with_models=with_models)
            case commands.ListRecentModels():
                return self._choices.recent()
            case commands.ListProfiles():
                return self.services.settings.profiles
            case commands.SaveProfile(name, options):
                return await save_profile(self._launch, self.services, name, options)
            case commands.ListTools():
                return await self.services.toolbox.statuses()
            case commands.FindModel():
                return await self._choices.find_model()
            case commands.LogIn(provider, key, url):
                return await catalog.log_in(provider, key, url=url)
        raise NotImplementedError(type(command).__name__)

    async def _run_conversation_command(
        self, conversation: Conversation, command: ConversationCommand[Any]
    ) -> object:
        if not isinstance(command, commands.Delete):
            return await self._commands.run(conversation, command)
        conversation.take_back_waiting()
        conversation.stop()
        await conversation.until_idle()
        await conversation.database.write(deletion.delete, conversation.id, self.database.writers)
        self._open.pop(conversation.id, None)
        await conversation.abandon()
        await conversation.database.scrub()
        await asyncio.to_thread(remove_images, self._launch.paths.images, conversation.id)
        return None

    async def _load(self, conversation_id: str) -> None:
        await self.recover()
        record = await self.database.write(conversations.begin_opening, conversation_id)
        stored = await self.database.read(comparisons.as_stored, record)
        options = without_cleared(
            await self._choices.starting_options(record.options), record, self._choices.flagged
        )
        # Flags hold in every conversation, but are stored only in the one that they were given for.
        folder, keeps_flags = encodable(str(self.services.toolbox.folder)), not self._has_opened_one
        details = Details(record, options, folder, keeps_flags=keeps_flags)
        idle = [conversation for conversation in self._open.values() if not conversation.is_in_use]
        for conversation in idle[:-_IDLE_CONVERSATIONS]:
            del self._open[conversation.id]
        self._open[record.id] = conversation = Conversation(stored, details, self.services, self.database)
        self._has_opened_one = True
        for damage in self.database.take_damage():
            conversation.notify(damage)
            conversation.remarks.append(damage)  # for a script, which shows only what follows its message
        self._launch.audience.while_waiting(self._start_following)

    async def _claim_unstarted(self) -> str | None:
        on_screen = [one.id for one in self._open.values() if one.is_watched]
        return await self.database.write(conversations.claim_unstarted, self.database.writers, on_screen)

    async def _opened(self, conversation: Conversation, window: str) -> OpenedConversation:
        self._launch.audience.while_waiting(self.services.toolbox.start)
        draft = await conversation.unsent.take_draft(window, is_alone=not conversation.is_watched)
        return OpenedConversation(conversation.id, draft.text, draft.attachments, draft.mentions, draft.folds)

    async def _bring_to(self, conversation: Conversation, message: str | None) -> None:
        """To wherever another process has taken it meanwhile, or to the branch that holds `message`."""
        read = conversation.database.read
        async with conversation.lock:
            conversation.others.have_clashed, conversation.others.last_seen = False, None
            await windows.follow(conversation)
            if message is None or conversation.is_busy:
                return
            heads = conversation.position.heads
            if not any([await read(tree.leads_to, conversation.id, message, head) for head in heads]):
                await branches.move_to(conversation, await read(tree.tip, conversation.id, message))

    def _start_following(self) -> None:
        self._following = self._following or self._errands.start(self._follow_other_windows())

    async def _follow_other_windows(self) -> None:
        while True:
            await asyncio.sleep(FOLLOW_SECONDS)
            for conversation in list(self._open.values()):
                if conversation.is_watched and not conversation.is_busy:
                    with suppress(TetherError):  # sending will report it
                        async with conversation.lock:
                            await windows.follow(conversation)

    def _summary(self, listing: catalogue.Listing) -> ConversationSummary:
        summary = ConversationSummary(
            listing.id,
            listing.title,
            listing.updated,
            "idle",
            listing.folder or "",
            listing.pinned,
            listing.one_shot,
        )
        conversation = self._open.get(listing.id)
        if conversation is None or not conversation.is_busy:
            return summary
        state = conversation.view.state
        return replace(summary, status="approval" if state.approvals or state.questions else "busy")
