"""A run: the head of one branch, and the work that is going on at it."""

import asyncio
from collections.abc import Callable

from msgspec import UNSET

from tether_tui.agent import loop
from tether_tui.agent.turn import Inbox, Turn
from tether_tui.core.cancellation import Cancellation
from tether_tui.core.conversation import Outcome
from tether_tui.core.errors import failure_of
from tether_tui.core.events import RunCompleted
from tether_tui.core.inspection import Trace
from tether_tui.sessions.entries import TurnEnd
from tether_tui.stream.lane import Lane


class Run:
    """A conversation has one, or one for each model that is being compared."""

    def __init__(self, lane: Lane, on_inbox_change: Callable[[], None]) -> None:
        self.lane = lane
        self.head: str | None = None  # moves when a turn ends
        # A column's id becomes that of its first message, so only the Tether that made it may begin it.
        self.is_made_here = False
        self.trace = Trace()
        self.cancellation = Cancellation()
        self.inbox = Inbox(on_inbox_change)
        self.last_end: TurnEnd | None = None  # of the turn that led to the head
        self.turn: Turn | None = None  # while it is working
        self.task: asyncio.Task[Outcome] | None = None  # until the conversation's whole turn is over

    @property
    def id(self) -> str | None:
        """None unless it is a column of a comparison."""
        return self.lane.run

    def start(self, work: loop.Work, turn: Turn, parent: str | None) -> None:
        self.turn, self.cancellation = turn, turn.cancellation
        self.task = asyncio.create_task(self._work(work, turn, parent))

    def stop(self, key_age: float = 0) -> None:
        if self.turn:
            self.cancellation.request(key_age)

    async def _work(self, work: loop.Work, turn: Turn, parent: str | None) -> Outcome:
        outcome = await loop.outcome_of(work, turn)
        self.last_end = TurnEnd(turn.id, outcome.reason, outcome.error, turn.model, self.id or UNSET)
        try:
            await turn.journal.commit(self.last_end)
        except Exception as error:  # whatever it is, viewers are waiting for the turn to end
            outcome = Outcome("error", failure_of(error))
        if turn.head != parent or self.id:  # otherwise a regeneration got no reply, and the old one stays
            self.head = turn.head
        self.turn = None
        if self.id:
            self.lane.put(RunCompleted(outcome.reason, outcome.error))
        return outcome
