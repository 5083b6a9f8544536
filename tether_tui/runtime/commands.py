"""Carries out the commands that are addressed to one conversation."""

import asyncio
from collections.abc import Collection
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from tether_tui.core import protocol as commands
from tether_tui.core.cancellation import StoppedError
from tether_tui.core.conversation import Prompt
from tether_tui.core.errors import NotFoundError, UsageError
from tether_tui.core.events import HistoryPage
from tether_tui.core.questions import Approval, Form, FormAnswer, Verdict
from tether_tui.core.request import TOUR, Options
from tether_tui.core.text import one_line
from tether_tui.runtime import branches, plans, playback, readying, sending, tool_commands
from tether_tui.runtime.audience import Audience
from tether_tui.runtime.choices import Choices
from tether_tui.runtime.conversation import Conversation
from tether_tui.runtime.details import differences
from tether_tui.runtime.errands import Errands
from tether_tui.sessions import tree
from tether_tui.sessions.database import Database
lazy from tether_tui.runtime import comparing, inspection
lazy from tether_tui.sessions import exporting


class ConversationCommands:
    def __init__(self, choices: Choices, audience: Audience, errands: Errands, database: Database) -> None:
        self._choices = choices
        self._audience = audience
        self._errands = errands
        self._database = database
        self._scratch = Database(None)  # for the tour, which is no part of anyone's history
        self._playing: asyncio.Task[None] | None = None

    @property
    def is_playing(self) -> bool:
        return self._playing is not None and not self._playing.done()

    async def run(self, conversation: Conversation, command: commands.ConversationCommand[Any]) -> object:
        match command:
            case commands.Send() | commands.Steer():
                await self._send(conversation, command)
            case commands.Edit(_, message, text, attachments, keep):
                await sending.edit(conversation, message, Prompt(text, attachments), keep)
            case commands.Regenerate(_, message):
                await sending.regenerate(conversation, message)
            case commands.Continue(_, run):
                await sending.continue_reply(conversation, run)
            case commands.Compact():
                await sending.compact(conversation)
            case commands.Play():
                self._playing = self._errands.start(playback.play(conversation, self._choices))
            case commands.Cancel(_, key_age, None):
                conversation.stop(key_age)
                return conversation.take_back_waiting()
            case commands.Cancel(_, key_age, run):
                conversation.run(run).stop(key_age)
                return ()
            case commands.Unqueue():
                return conversation.take_back_waiting()
            case commands.Reclaim():
                return await conversation.unsent.reclaim()

            case commands.Compare(_, models, again):
                await comparing.compare(conversation, models, self._choices, again=again)
            case commands.Keep(_, run):
                await comparing.keep(conversation, run)
            case commands.ShowComparison(_, message):
                await comparing.show_again(conversation, message)
            case commands.SwitchBranch(_, message, step):
                async with conversation.lock:
                    conversation.require_one_run()
                    tip = await conversation.database.read(tree.neighbour, conversation.id, message, step)
                    await branches.move_to(conversation, tip)

            case commands.Approve(_, question, decision, reason, by_prefix):
                conversation.questions.answer(Approval, question, Verdict(decision, reason, by_prefix))
            case commands.AnswerForm(_, question, action, values):
                conversation.questions.answer(Form, question, FormAnswer(action, values))
            case commands.TrustFolder(_, is_trusted):
                await conversation.services.briefer.trust(conversation.details.folder, is_trusted)

            case commands.Configure(_, options, only):
                await self.configure(conversation, options, only)
                self._choices.remember(conversation.details.options.model)
            case commands.Rename(_, title):
                async with conversation.lock:
                    conversation.details.rename(
                        one_line(title) or conversation.details.title, conversation.journal
                    )
                    conversation.announce()
                    await conversation.journal.commit()
            case commands.SaveDraft():
                await conversation.unsent.save_draft(command)
            case commands.Prepare():
                if not (conversation.is_busy or conversation.comparison or conversation.is_warming_up):
                    conversation.warming_up = self._errands.start(readying.warm_up(conversation))
            case commands.Tune():
                _tune(conversation, command)
            case _ if isinstance(command, tool_commands.ToolCommand):
                return await tool_commands.run(command, conversation, conversation.services.toolbox)
            case _:
                return await _answer_query(conversation, command)
        return None

    async def configure(
        self, conversation: Conversation, options: Options, only: Collection[str] | None = None
    ) -> None:
        before = conversation.details.options
        if unknown := set(only or ()).difference(Options.__struct_fields__):
            raise UsageError(f"There is no option called {min(unknown)}.")
        if only is None or "model" in only:
            options = await self._choices.with_full_name(options)
        changes = (
            differences(before, options) if only is None else {name: getattr(options, name) for name in only}
        )
        async with conversation.lock:
            options = replace(conversation.details.options, **changes)
            if conversation.comparison and changes.keys() & conversation.comparison.varied:
                conversation.require_one_run()
            if conversation.is_blank:
                conversation.keep_in(self._scratch if options.model == TOUR else self._database)
            elif conversation.database is self._scratch and options.model != TOUR:
                raise UsageError("The tour is not saved.", "Start a new conversation for a real model.")
            await conversation.configure(changes)
        self.get_ready(conversation)

    def get_ready(self, conversation: Conversation) -> None:
        self._audience.while_waiting(lambda: self._errands.start(readying.get_ready(conversation)))

    async def close(self) -> None:
        await self._scratch.close()

    async def _send(self, conversation: Conversation, command: commands.Send | commands.Steer) -> None:
        with conversation.stop_signal() as stop:
            own, found = command.options, None
            with suppress(StoppedError), stop.scope("agent"):  # stopped, the message is still kept
                own = own and await self._choices.with_full_name(own)
                if not (conversation.details.options.model or (own and own.model)):
                    found = (await self._choices.find_model()).model
            if found:
                await self.configure(conversation, Options(found), ["model"])
            prompt = Prompt(command.text, command.attachments, own)
            await sending.send(conversation, prompt, stop, steers=isinstance(command, commands.Steer))
        self._choices.remember(conversation.details.options.model)


async def _answer_query(conversation: Conversation, query: commands.ConversationCommand[Any]) -> object:
    read, redact = conversation.database.read, conversation.services.catalog.keyring.redact
    match query:
        case commands.History(_, before, limit):
            page = (await read(tree.page, conversation.id, before, limit + 1))[:-1]
            return HistoryPage(before, page, has_older=bool(page and page[0].parent))
        case commands.ReadAttachment(_, message, index):
            if found := (await read(tree.get, conversation.id, message)).attachments[index : index + 1]:
                return found[0]
            raise NotFoundError("That message has no such attachment.")
        case commands.GetBriefing():
            details = conversation.details
            roots = await read(
                tree.children, conversation.id, None
            )  # with one, the branch need not be walked
            end = roots[0] if len(roots) == 1 else conversation.runs[0].head
            first = (await read(tree.path, conversation.id, end))[:1]
            has_tools = plans.has_tools(conversation, details.options.model)
            briefer = conversation.services.briefer
            return await briefer.status(first, details.options, details.folder, has_tools=has_tools)
        case commands.Inspect(_, run):
            return await inspection.report(conversation, conversation.run(run), redact)
        case commands.LastRequest(_, run):
            sent = conversation.run(run).trace.request
            return redact(inspection.as_curl(sent)) if sent else ""
        case commands.Export(_, form):
            return await read(exporting.document, [conversation.id], form)
    raise NotImplementedError(type(query).__name__)


def _tune(conversation: Conversation, command: commands.Tune) -> None:
    outlet = conversation.outlet
    outlet.change(command.settings or outlet.settings)
    reader = conversation.run(command.run).lane if command.run else outlet.channel
    if reader is not None:
        reader.hold_back(command.pace or reader.pace, step=command.step)
