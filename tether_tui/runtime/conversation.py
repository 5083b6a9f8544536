"""An open conversation: its runs, its queue and its options, and what its viewers are shown of them."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial

from msgspec import Struct
from msgspec.structs import asdict, replace

from tether_tui.agent.approval import Approvals
from tether_tui.agent.turn import Services
from tether_tui.core.cancellation import Cancellation
from tether_tui.core.conversation import ConversationState, Prompt, RunState
from tether_tui.core.errors import NotFoundError, TetherError, UsageError
from tether_tui.core.events import ConversationChanged, Notice
from tether_tui.core.request import Options, Refusals
from tether_tui.runtime.details import Details
from tether_tui.runtime.questions import Questions
from tether_tui.runtime.run import Run
from tether_tui.runtime.unsent import Unsent
from tether_tui.runtime.view import View, showing, showing_column
from tether_tui.sessions import comparisons, conversations
from tether_tui.sessions.comparisons import Pages, Position, Stored
from tether_tui.sessions.database import Database
from tether_tui.sessions.entries import ComparisonStart, TurnEnd
from tether_tui.sessions.journal import Journal
from tether_tui.stream.lane import Lane


class OtherWindows(Struct):
    """What a conversation remembers in order to keep in step with other Tethers."""

    have_clashed: bool = False  # so it keeps to its own branch
    last_seen: tuple[str | None, tuple[str, ...]] | None = None  # the stored head and runs
    own_turn: str = ""  # the last that was started here


class Conversation:
    def __init__(self, stored: Stored, details: Details, services: Services, database: Database) -> None:
        self.id = stored.record.id
        self.details = details
        self.services = services
        self.comparison: ComparisonStart | None = stored.position.comparison
        self.runs: list[Run] = []
        self.queue: list[Prompt] = []
        self.turn: asyncio.Task[None] | None = None  # lasts until every run has ended
        self.lock = asyncio.Lock()  # held by whoever starts or ends a turn, or moves a head
        self.remarks: list[str] = []  # notices that wait for the next turn, whose start would clear them
        self.refusals: dict[Options, Refusals] = {}
        self.others = OtherWindows()
        self.warming_up: asyncio.Task[None] | None = None
        self.is_closing = False
        self._stop_signals: set[Cancellation] = set()

        state = ConversationState(self.id, cost=stored.record.cost, **asdict(self._summary()))
        first_seq = stored.record.openings * conversations.ENVELOPES_PER_OPENING
        self.view = View(
            self._showing(stored.pages, stored.failures, state), services.settings.stream, first_seq
        )
        self.outlet = self.view.outlet
        self.stand_at(stored.position, stored.failures)
        self.questions = Questions(self.outlet.put, can_ask=services.toolbox.can_ask)
        self.approvals = Approvals(services.toolbox, database)
        self.database = database
        self.journal = Journal(database, self.id, self.notify)
        # It stays in this database, even for the tour.
        self.unsent = Unsent(self.id, database, self.journal, self.notify)

    @property
    def is_busy(self) -> bool:
        return self.turn is not None

    @property
    def is_blank(self) -> bool:
        """Nothing has been sent, and nothing is being answered."""
        return self.runs[0].head is None and not self.is_busy

    @property
    def is_watched(self) -> bool:
        return self.outlet.channel is not None or self.outlet.router.viewers > 0

    @property
    def is_in_use(self) -> bool:
        has_work = self.is_busy or self.lock.locked() or bool(self._stop_signals or self.queue)
        return self.is_watched or has_work or any(journal.has_unsaved for journal in self._journals)

    @property
    def is_warming_up(self) -> bool:
        return self.warming_up is not None and not self.warming_up.done()

    @property
    def position(self) -> Position:
        return Position(tuple(run.head for run in self.runs), self.comparison)

    def run(self, run_id: str | None) -> Run:
        """With None, the first."""
        for run in self.runs:
            if run_id in (None, run.id):
                return run
        raise NotFoundError(f"There is no run {run_id} in this conversation.")

    def options_of(self, column: int) -> Options:
        options = self.details.options
        if self.comparison is None:
            return options
        own = self.comparison.contenders[column].options
        is_replay = options.model in self.services.catalog.scripted  # which must never call a real model
        varied = (name for name in self.comparison.varied if not (is_replay and name == "model"))
        return replace(options, **{name: getattr(own, name) for name in varied})

    def can_switch_to(self, model: str) -> bool:
        """Whether it may take up the model of another branch or window. A replay stays a replay."""
        catalog = self.services.catalog
        return catalog.is_usable(model) and self.details.options.model not in catalog.scripted

    async def configure(self, changes: dict[str, object]) -> None:
        if changes:  # a feature may have been refused only because of another option
            self.refusals.clear()
            self.stop_warming_up()
        self.details.configure(changes, self.journal)
        self.announce()
        await self.journal.commit()

    async def move_to_folder(self, folder: str) -> None:
        self.details.move_to_folder(folder, self.journal)
        self.announce()

    def stop_warming_up(self) -> None:
        if self.warming_up:
            self.warming_up.cancel()

    def require_idle(self) -> None:
        if self.is_busy:
            raise UsageError("A reply is still arriving.", "Stop it first, or wait for it.")

    def require_one_run(self) -> None:
        if self.comparison:
            raise UsageError("Models are being compared.", "Keep one of the answers first.")

    @contextmanager
    def stop_signal(self, outer: Cancellation | None = None) -> Iterator[Cancellation]:
        """Lets a stop reach a turn from the moment that it is asked for, before it has a run to stop."""
        if outer:
            yield outer
            return
        signal = Cancellation()
        self._stop_signals.add(signal)
        if self.is_closing:
            signal.request()
        try:
            yield signal
        finally:
            self._stop_signals.remove(signal)

    def stop(self, key_age: float = 0) -> None:
        for run in self.runs:
            run.stop(key_age)
        for signal in self._stop_signals:
            signal.request(key_age)

    def take_back_waiting(self) -> tuple[Prompt, ...]:
        queued, self.queue = self.queue, []
        if waiting := (*(prompt for run in self.runs for prompt in run.inbox.take()), *queued):
            self.note_waiting()
        return waiting

    def note_waiting(self) -> None:
        self.announce()
        self.unsent.keep_waiting([*self._steering, *self.queue])

    def keep_in(self, database: Database) -> None:
        if database is not self.database:
            self.database, is_home = database, database is self.unsent.database
            self.journal = self.unsent.journal if is_home else Journal(database, self.id, self.notify)

    def notify(self, text: str) -> None:
        self.outlet.put(Notice(text))

    def announce(self) -> None:
        changed = self._summary()
        is_news = any(getattr(self.view.state, name) != value for name, value in asdict(changed).items())
        if is_news or self.outlet.is_backed_up:  # backed up, the view is behind what was put
            self.outlet.put(changed)

    def stand_at(self, position: Position, ends: tuple[TurnEnd | None, ...] | None = None) -> None:
        """Makes the runs match `position`. One that goes on keeps its trace."""
        self.stop_warming_up()
        self.comparison = position.comparison
        known = {run.id: run for run in self.runs}
        ids = position.comparison.runs if position.comparison else (None,)
        self.runs = [known.get(one) or Run(Lane(self.outlet, one), self.note_waiting) for one in ids]
        for column, (run, head) in enumerate(zip(self.runs, position.heads, strict=True)):
            if ends or run.head != head:
                run.head, run.last_end = head, ends[column] if ends else None

    async def show(self, position: Position) -> None:
        """Gives viewers the messages that lead to `position`. No run may be working."""
        pages = await self.database.read(comparisons.pages_at, self.id, position)
        self.view.reset(partial(self._showing, pages, tuple(run.last_end for run in self.runs)))

    async def until_idle(self) -> None:
        while self.turn or self.lock.locked():
            async with self.lock:
                turn = self.turn
            if turn:
                await asyncio.wait([turn])

    def begin_closing(self) -> None:
        """Stops its work. What is queued stays saved, and is not sent."""
        self.is_closing = True
        self.stop()

    async def close(self) -> list[str]:
        """Returns the words that could not be saved."""
        self.begin_closing()
        await self.until_idle()
        for journal in self._journals:
            with suppress(TetherError):
                await journal.commit()
        await self.abandon()
        return [words for journal in self._journals for words in journal.unsaved_words]

    async def abandon(self) -> None:
        """Saves nothing more, and ends its subscriptions."""
        for journal in self._journals:
            await journal.close()
        self.outlet.close()

    @property
    def _journals(self) -> list[Journal]:
        return list(dict.fromkeys([self.journal, self.unsent.journal]))

    @property
    def _steering(self) -> list[Prompt]:
        return [prompt for run in self.runs for prompt in run.inbox.prompts]

    def _context_limit(self, options: Options) -> int | None:
        return self.services.catalog.known(options.model).context if options.model else None

    def _summary(self) -> ConversationChanged:
        details, queue = self.details, tuple(prompt.text for prompt in self.queue)
        steering = tuple(prompt.text for prompt in self._steering)
        limit = self._context_limit(details.options)
        return ConversationChanged(details.title, details.options, limit, queue, steering, details.folder)

    def _showing(
        self, pages: Pages, ends: tuple[TurnEnd | None, ...], state: ConversationState
    ) -> ConversationState:
        if self.comparison is None:
            return showing(state, pages.shared, ends[0])
        runs = []
        for column, contender in enumerate(self.comparison.contenders):
            options = self.options_of(column)
            run = RunState(contender.id, options, self._context_limit(options), label=contender.label)
            runs.append(showing_column(run, pages.columns[column], ends[column]))
        return replace(showing(state, pages.shared, None), runs=tuple(runs))
