"""An open conversation: starts its turns, one at a time, and sees each to its end."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress

from tether_tui.agent import loop
from tether_tui.agent.history import unsupported
from tether_tui.agent.turn import Services, Turn
from tether_tui.core import limits
from tether_tui.core.cancellation import Cancellation, StoppedError
from tether_tui.core.conversation import PAGE_SIZE, ConversationState, Outcome, Prompt
from tether_tui.core.errors import Feature, TetherError, UsageError, failure_of
from tether_tui.core.events import ConversationChanged, Notice, TurnCompleted, TurnStarted
from tether_tui.core.inspection import Trace
from tether_tui.core.messages import CONTINUATION, Branch, Message, Role, new_id
from tether_tui.core.request import Options
from tether_tui.runtime.prompts import prompt_to_continue, rejected_prompt, title_for
from tether_tui.runtime.view import View
from tether_tui.sessions import conversations, tree
from tether_tui.sessions.database import Database
from tether_tui.sessions.entries import Entry, TurnEnd, TurnStart, UserMessage
from tether_tui.sessions.journal import Journal
from tether_tui.tools.approval import Approvals


class Conversation:
    def __init__(
        self,
        record: conversations.Record,
        page: tuple[Message, ...],
        last_end: TurnEnd | None,
        options: Options,
        services: Services,
        database: Database,
        after_turn: Callable[[], Awaitable[None]],
    ) -> None:
        self.id = record.id
        self.title = record.title
        self.options = options
        self.head = page[-1].id if page else None
        self.unsaved_draft = ""
        self.trace = Trace()
        self.cancellation = Cancellation()
        self._services = services
        self._after_turn = after_turn
        self._last_end = last_end  # of the turn that led to the head
        self._queue: list[Prompt] = []
        self._refused: set[Feature] = set()
        self._task: asyncio.Task[None] | None = None
        self._starting = asyncio.Lock()
        self._in_preparation: set[Cancellation] = set()
        self.keep_in(database)
        state = ConversationState(
            self.id, options, self._context_limit, page, title=self.title, cost=record.cost
        )
        first_seq = record.openings * conversations.ENVELOPES_PER_OPENING
        outcome = Outcome(last_end.reason, last_end.error) if last_end else None
        self.view = View(state, outcome, services.settings.stream, first_seq)
        self.outlet = self.view.outlet
        self.approvals = Approvals(services.toolbox, self.outlet.put)

    @property
    def is_busy(self) -> bool:
        return self._task is not None

    @property
    def is_blank(self) -> bool:
        """Nothing has been sent, and nothing is about to be."""
        return self.head is None and not self._is_working

    @property
    def is_in_use(self) -> bool:
        has_audience = self.outlet.channel is not None or self.outlet.router.viewers > 0
        return (
            has_audience
            or self._is_working
            or bool(self._queue or self.unsaved_draft)
            or self.journal.has_unsaved
        )

    def keep_in(self, database: Database) -> None:
        self.database = database
        self.journal = Journal(database, self.id, lambda warning: self.outlet.put(Notice(warning)))

    async def send(self, prompt: Prompt, after: Awaitable[None] | None = None) -> None:
        """A stop that comes while it waits for `after` holds for the turn too."""
        with self._preparing() as cancellation:
            if after:
                await after
            await self._check(prompt, cancellation)
            async with self._starting:
                if self.is_busy:
                    self._queue.append(prompt)
                    self.announce()
                    await self._save_queue()
                else:
                    await self._answer(prompt, cancellation)

    async def edit(self, message: str, prompt: Prompt) -> None:
        with self._preparing() as cancellation:
            original = await self.database.read(tree.get, self.id, message)
            if original.role != "user":
                raise UsageError("Only your own messages can be edited.")
            names = {attachment.name for attachment in prompt.attachments}
            kept = tuple(attachment for attachment in original.attachments if attachment.name not in names)
            prompt = Prompt(prompt.text, kept + prompt.attachments)
            await self._check(prompt, cancellation)
            async with self._starting:
                await self._start(loop.answer, cancellation, original.parent, prompt)

    async def regenerate(self, message: str | None) -> None:
        with self._preparing() as cancellation:
            async with self._starting:
                self._require_idle()
                await self.journal.commit()
                prompt = await self.database.read(tree.prompt_of, self.id, message or self.head)
                if prompt is None:
                    raise UsageError("There is no answer to regenerate yet.")
                await self._start(loop.answer, cancellation, prompt.id)

    async def carry_on(self) -> None:
        with self._preparing() as cancellation:
            async with self._starting:
                await self.journal.commit()
                page = await self.database.read(tree.page, self.id, self.head, PAGE_SIZE)
                await self._start(loop.answer, cancellation, self.head, prompt_to_continue(page))

    async def compact(self) -> None:
        with self._preparing() as cancellation:
            async with self._starting:
                await self._start(loop.summarise, cancellation, self.head)

    async def move_to(self, head: str) -> None:
        async with self._starting:
            self._require_idle()
            await self.journal.commit()
            await self.database.write(conversations.move_head, self.id, head)
            await self._show(head)
            self.head, self._last_end = head, None

    def cancel(self, key_age: float = 0) -> tuple[Prompt, ...]:
        if self.is_busy:
            self.cancellation.request(key_age)
        for cancellation in self._in_preparation:
            cancellation.request(key_age)
        return self._empty_queue()

    async def unqueue(self) -> tuple[Prompt, ...]:
        if queued := self._empty_queue():
            await self._save_queue()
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
        shown = ConversationChanged(state.title, state.options, state.context_limit, state.queue)
        if changed != shown or self.outlet.is_backed_up:  # backed up, the view is behind what was put
            self.outlet.put(changed)

    async def until_idle(self) -> None:
        while self._task or self._starting.locked():
            async with self._starting:
                task = self._task
            if task:
                await asyncio.wait([task])

    async def close(self) -> list[str]:
        """Returns the words that could not be saved."""
        self.cancel()
        await self.until_idle()
        with suppress(TetherError):
            await self.journal.commit()
        self.outlet.close()
        return list(filter(None, [*self.journal.unsaved_replies, self.unsaved_draft]))

    @property
    def _is_working(self) -> bool:
        return self.is_busy or self._starting.locked() or bool(self._in_preparation)

    @property
    def _context_limit(self) -> int | None:
        return self._services.catalog.known(self.options.model).context if self.options.model else None

    def _empty_queue(self) -> tuple[Prompt, ...]:
        queued, self._queue = tuple(self._queue), []
        if queued:
            self.announce()
        return queued

    async def _save_queue(self) -> None:
        text = "\n\n".join(prompt.text for prompt in self._queue)
        with suppress(TetherError):  # it is still on screen, and the turn's end will say what is wrong
            await self.database.write(conversations.save_queue, self.id, text, self.database.writers)

    def _model(self) -> str:
        if self.options.model is None:
            raise UsageError("No model is chosen.", "Choose one with /model or --model.")
        return self._services.catalog.resolve(self.options.model)

    def _require_idle(self) -> None:
        if self.is_busy:
            raise UsageError("A reply is still arriving.", "Stop it first, or wait for it.")

    @contextmanager
    def _preparing(self) -> Iterator[Cancellation]:
        """Gives a turn its stop signal from the moment that it is asked for, so that no stop is missed."""
        cancellation = Cancellation()
        self._in_preparation.add(cancellation)
        try:
            yield cancellation
        finally:
            self._in_preparation.remove(cancellation)

    async def _check(self, prompt: Prompt, cancellation: Cancellation) -> None:
        model = self._model()
        if not prompt.text.strip() and not prompt.attachments:
            raise UsageError("The message is empty.")
        if not all(attachment.is_text for attachment in prompt.attachments):
            with suppress(StoppedError), cancellation.scope("agent"):  # stopped, the message is still kept
                await self._services.catalog.describe(model)
        for attachment in prompt.attachments:
            if len(attachment.data) > limits.ATTACHMENT_BYTES:
                raise UsageError(limits.too_large(attachment.name, limits.ATTACHMENT_BYTES))
            if unsupported(attachment, self._services.catalog.known(model)):
                kind = "images" if attachment.is_image else "PDFs"
                raise UsageError(
                    f"{model} does not take {kind}, so nothing was sent.",
                    f"Remove {attachment.name}, or choose another model.",
                )

    async def _show(self, head: str | None) -> None:
        self.view.show(await self.database.read(tree.page, self.id, head, PAGE_SIZE))

    async def _answer(self, prompt: Prompt, cancellation: Cancellation) -> None:
        rejected = rejected_prompt(self.view.state.messages, self._last_end, self._model())
        await self._start(loop.answer, cancellation, rejected.parent if rejected else self.head, prompt)
        if rejected:
            self.outlet.put(Notice("The message that was refused stays on a branch of its own."))

    async def _start(
        self, work: loop.Work, cancellation: Cancellation, parent: str | None, prompt: Prompt | None = None
    ) -> None:
        """Saves the message before anything is sent. If it cannot be saved, nothing has happened."""
        self._require_idle()
        self.cancellation = cancellation
        turn = Turn(
            id=new_id(),
            model=self._model(),
            options=self.options,
            services=self._services,
            sink=self.outlet,
            journal=self.journal,
            approvals=self.approvals,
            trace=self.trace,
            cancellation=cancellation,
            refused=self._refused,
        )
        await self.journal.commit()
        turn.path += await self.database.read(tree.path, self.id, parent)
        if prompt is None:
            if siblings := len(await self.database.read(tree.children, self.id, parent)):
                turn.branch = Branch(siblings + 1, siblings + 1)
            await self._save(self.title, TurnStart(turn.id))
            started = TurnStarted(self.id, "")
        else:
            role: Role = "continuation" if prompt.text == CONTINUATION else "user"
            message = UserMessage(new_id(), role, prompt.text, parent, attachments=prompt.attachments)
            turn.path.append(message)
            await self._save(self.title or title_for(prompt), TurnStart(turn.id), message)
            (shown,) = await self.database.read(tree.page, self.id, message.id, 1)
            started = TurnStarted(self.id, prompt.text, shown)
        if parent != self.head:
            await self._show(parent)
        self.announce()
        self.outlet.put(started)
        self._task = asyncio.create_task(self._run(work, turn, parent))

    async def _save(self, title: str, *entries: Entry) -> None:
        try:
            await self.database.write(conversations.describe, self.id, title, self.options)
            await self.journal.commit(*entries)
        except Exception:
            self.journal.withdraw(*entries)
            raise
        self.title = self.title or title

    async def _run(self, work: loop.Work, turn: Turn, parent: str | None) -> None:
        outcome = await loop.outcome_of(work, turn)
        head = self.head if turn.head == parent else turn.head
        self._last_end = end = TurnEnd(turn.id, outcome.reason, outcome.error, turn.model)
        try:
            if head != turn.head:  # a regeneration that got no reply must not hide the old one
                await self._show(head)
            await self.journal.settle()
            await self.journal.commit(end)
            await self._after_turn()
        except Exception as error:  # whatever it is, viewers are waiting for the turn to end
            outcome = Outcome("error", failure_of(error))
        async with self._starting:
            self.head, self._task = head, None
            self.announce()
            self.outlet.force(TurnCompleted(outcome.reason, outcome.error))
            if self._queue:
                await self._start_queued()

    async def _start_queued(self) -> None:
        prompt = self._queue.pop(0)
        try:
            with self._preparing() as cancellation:
                await self._answer(prompt, cancellation)
            await self._save_queue()
        except TetherError as error:
            self._queue.insert(0, prompt)
            self.outlet.put(Notice(f"A queued message was not sent: {error}"))
