"""An open conversation: starts its turns, one at a time, and sees each to its end."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from tether_tui.agent import loop
from tether_tui.agent.history import unsupported
from tether_tui.agent.turn import Services, Turn
from tether_tui.core import limits
from tether_tui.core.cancellation import Cancellation
from tether_tui.core.conversation import PAGE_SIZE, ConversationState, Outcome, Prompt
from tether_tui.core.errors import Feature, TetherError, UsageError
from tether_tui.core.events import ConversationChanged, Notice, TurnCompleted, TurnStarted
from tether_tui.core.inspection import Trace
from tether_tui.core.messages import CONTINUATION, Branch, Message, Role, new_id
from tether_tui.core.request import Options
from tether_tui.core.text import one_line, quantity
from tether_tui.runtime.view import View
from tether_tui.sessions import conversations, tree
from tether_tui.sessions.database import Database
from tether_tui.sessions.entries import Entry, TurnEnd, TurnStart, UserMessage
from tether_tui.sessions.journal import Journal
from tether_tui.tools.approval import Approvals

_TITLE_LENGTH = 60


class Conversation:
    def __init__(
        self,
        record: conversations.Record,
        page: tuple[Message, ...],
        options: Options,
        services: Services,
        database: Database,
        after_turn: Callable[[], Awaitable[None]],
    ) -> None:
        self.id = record.id
        self.title = record.title
        self.options = options
        self.head = page[-1].id if page else None
        self.trace = Trace()
        self.cancellation = Cancellation()
        self._services = services
        self._after_turn = after_turn
        self._queue: list[Prompt] = []
        self._refused: set[Feature] = set()
        self._task: asyncio.Task[None] | None = None
        self._starting = asyncio.Lock()
        self.keep_in(database)
        state = ConversationState(self.id, self.title, options, self._context_limit, page, cost=record.cost)
        self.view = View(
            state, services.settings.stream, record.openings * conversations.ENVELOPES_PER_OPENING
        )
        self.outlet = self.view.outlet
        self.approvals = Approvals(services.toolbox, self.outlet.put)

    @property
    def is_busy(self) -> bool:
        return self._task is not None

    @property
    def is_in_use(self) -> bool:
        has_audience = self.outlet.channel is not None or self.outlet.router.viewers > 0
        return (
            has_audience
            or self.is_busy
            or bool(self._queue)
            or self.journal.has_unsaved
            or self._starting.locked()
        )

    def keep_in(self, database: Database) -> None:
        self.database = database
        self.journal = Journal(database, self.id)

    async def send(self, prompt: Prompt) -> None:
        await self._check(prompt)
        async with self._starting:
            if self.is_busy:
                self._queue.append(prompt)
                self.announce()
            else:
                await self._start(loop.answer, self.head, prompt)

    async def edit(self, message: str, prompt: Prompt) -> None:
        original = await self.database.read(tree.get, self.id, message)
        if original.role != "user":
            raise UsageError("Only your own messages can be edited.")
        names = {attachment.name for attachment in prompt.attachments}
        kept = tuple(attachment for attachment in original.attachments if attachment.name not in names)
        prompt = Prompt(prompt.text, kept + prompt.attachments)
        await self._check(prompt)
        async with self._starting:
            await self._start(loop.answer, original.parent, prompt)

    async def regenerate(self, message: str | None) -> None:
        async with self._starting:
            self._require_idle()
            await self.journal.commit()
            if (prompt := await self.database.read(tree.prompt_of, self.id, message or self.head)) is None:
                raise UsageError("There is no answer to regenerate yet.")
            await self._start(loop.answer, prompt.id)

    async def carry_on(self) -> None:
        async with self._starting:
            await self.journal.commit()
            page = await self.database.read(tree.page, self.id, self.head, PAGE_SIZE)
            if (last := next(filter(_says_something, reversed(page)), None)) is None:
                raise UsageError("There is nothing to continue yet.")
            awaits_answer = last.role != "assistant" or any(not call.by_provider for call in last.calls)
            await self._start(loop.answer, self.head, None if awaits_answer else Prompt(CONTINUATION))

    async def compact(self) -> None:
        async with self._starting:
            await self._start(loop.summarise, self.head)

    async def move_to(self, head: str) -> None:
        async with self._starting:
            self._require_idle()
            await self.journal.commit()
            await self.database.write(conversations.move_head, self.id, head)
            await self._show(head)
            self.head = head

    def cancel(self, key_age: float = 0) -> tuple[Prompt, ...]:
        if self.is_busy or self._starting.locked():
            self.cancellation.request(key_age)
        return self.unqueue()

    def unqueue(self) -> tuple[Prompt, ...]:
        queued, self._queue = tuple(self._queue), []
        if queued:
            self.announce()
        return queued

    async def describe(self, title: str, options: Options) -> None:
        if options != self.options:  # a feature may have been refused only because of another option
            self._refused = set()
        self.title, self.options = title, options
        self.announce()
        await self.database.write(conversations.describe, self.id, title, options)

    def announce(self) -> None:
        queue = tuple(prompt.text for prompt in self._queue)
        changed = ConversationChanged(self.title, self.options, self._context_limit, queue)
        state = self.view.state
        if self.outlet.is_backed_up or changed != ConversationChanged(
            state.title, state.options, state.context_limit, state.queue
        ):
            self.outlet.put(changed)

    async def until_idle(self) -> None:
        while self._task or self._starting.locked():
            async with self._starting:
                task = self._task
            if task:
                await asyncio.wait([task])

    async def close(self) -> None:
        self.cancel()
        await self.until_idle()
        with suppress(TetherError):  # already reported, when the turn ended
            await self.journal.commit()
        self.outlet.close()

    @property
    def _context_limit(self) -> int | None:
        return self._services.catalog.known(self.options.model).context if self.options.model else None

    def _model(self) -> str:
        if self.options.model is None:
            raise UsageError("No model is chosen.", "Choose one with /model or --model.")
        return self.options.model

    def _require_idle(self) -> None:
        if self.is_busy:
            raise UsageError("A reply is still arriving.", "Stop it first, or wait for it.")

    async def _check(self, prompt: Prompt) -> None:
        model = self._model()
        if not prompt.text.strip() and not prompt.attachments:
            raise UsageError("The message is empty.")
        for attachment in prompt.attachments:
            if len(attachment.data) > limits.ATTACHMENT_BYTES:
                raise UsageError(
                    f"{attachment.name} is larger than the limit of {quantity(limits.ATTACHMENT_BYTES, 'B')}."
                )
            if not attachment.is_text and unsupported(
                attachment, await self._services.catalog.describe(model)
            ):
                kind = "images" if attachment.is_image else "PDFs"
                raise UsageError(
                    f"{model} does not take {kind}, so nothing was sent.",
                    f"Remove {attachment.name}, or choose another model.",
                )

    async def _show(self, head: str | None) -> None:
        self.view.show(await self.database.read(tree.page, self.id, head, PAGE_SIZE))

    async def _start(self, work: loop.Work, parent: str | None, prompt: Prompt | None = None) -> None:
        """Saves the message before anything is sent. If it cannot be saved, nothing has happened."""
        self._require_idle()
        self.cancellation = Cancellation()
        turn = Turn(
            id=new_id(),
            model=self._model(),
            options=self.options,
            services=self._services,
            sink=self.outlet,
            journal=self.journal,
            approvals=self.approvals,
            trace=self.trace,
            cancellation=self.cancellation,
            refused=self._refused,
        )
        await self.journal.commit()
        turn.path += await self.database.read(tree.path, self.id, parent)
        if siblings := len(await self.database.read(tree.children, self.id, parent)):
            turn.branch = Branch(siblings + 1, siblings + 1)
        entries: list[Entry] = [TurnStart(turn.id)]
        if prompt:
            role: Role = "continuation" if prompt.text == CONTINUATION else "user"
            message = UserMessage(new_id(), role, prompt.text, parent, attachments=prompt.attachments)
            entries.append(message)
            turn.path.append(message)
            self.title = self.title or one_line(
                prompt.text.strip() or prompt.attachments[0].name, _TITLE_LENGTH
            )
        try:
            await self.database.write(conversations.describe, self.id, self.title, self.options)
            await self.journal.commit(*entries)
        except TetherError:
            self.journal.withdraw(*entries)
            raise
        if parent != self.head:
            await self._show(parent)
        self.announce()
        shown = (await self.database.read(tree.page, self.id, turn.head, 1))[0] if prompt else None
        turn.branch = None if prompt else turn.branch
        self.outlet.put(TurnStarted(self.id, prompt.text if prompt else "", shown))
        self._task = asyncio.create_task(self._run(work, turn, parent))

    async def _run(self, work: loop.Work, turn: Turn, parent: str | None) -> None:
        outcome = await loop.outcome_of(work, turn)
        head = self.head if turn.head == parent else turn.head
        try:
            if head != turn.head:  # a regeneration that got no reply must not hide the old one
                await self._show(head)
            await self.journal.settle()
            await self.journal.commit(TurnEnd(turn.id, outcome.reason, outcome.error))
            await self._after_turn()
        except TetherError as error:
            outcome = Outcome("error", error.failure)
        async with self._starting:
            self.head, self._task = head, None
            self.announce()
            self.outlet.force(TurnCompleted(outcome.reason, outcome.error))
            if self._queue:
                await self._start_queued()

    async def _start_queued(self) -> None:
        prompt = self._queue.pop(0)
        try:
            await self._start(loop.answer, self.head, prompt)
        except TetherError as error:
            self._queue.insert(0, prompt)
            self.outlet.put(Notice(f"A queued message was not sent: {error}"))


def _says_something(message: Message) -> bool:
    if message.role == "assistant":
        return bool(message.text.strip() or message.calls)
    return message.role != "summary"
