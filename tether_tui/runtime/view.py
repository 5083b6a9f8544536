"""A conversation as viewers get it: its state, and the stream of changes to that state."""

from collections.abc import Callable

from msgspec.structs import asdict, replace

from tether_tui.core.conversation import PAGE_SIZE, ConversationState, Outcome, RunState
from tether_tui.core.events import ConversationReset, Envelope, TurnCompleted
from tether_tui.core.inspection import StreamSettings
from tether_tui.core.messages import Message
from tether_tui.sessions.entries import TurnEnd
from tether_tui.state.reducer import cost_of, latest_data, reduce
from tether_tui.stream.outlet import Outlet
from tether_tui.stream.router import Router


class View:
    """Runs the viewers' own reducer, so a reset is always what they would have arrived at."""

    def __init__(self, state: ConversationState, settings: StreamSettings, first_seq: int) -> None:
        self.state = state
        self.outlet = Outlet(settings, Router(first_seq, self._as_reset), self._observe)

    def reset(self, change: Callable[[ConversationState], ConversationState]) -> None:
        """Gives every viewer a new state, made from the one that has all events so far in it."""
        self.outlet.flush()
        self.outlet.force(ConversationReset(**asdict(change(self.state))))

    def _as_reset(self) -> ConversationReset:
        return ConversationReset(**asdict(self.state))

    def _observe(self, envelope: Envelope) -> None:
        self.state = reduce(self.state, envelope.data, envelope.run)
        if isinstance(envelope.data, TurnCompleted) and len(self.state.messages) > PAGE_SIZE:
            self.state = replace(self.state, messages=self.state.messages[-PAGE_SIZE:], has_older=True)


def showing(state: ConversationState, page: tuple[Message, ...], end: TurnEnd | None) -> ConversationState:
    has_older = bool(page and page[0].parent)
    data, outcome = latest_data(page), _outcome(end)
    return replace(state, messages=page, has_older=has_older, data=data, outcome=outcome, notices=(), runs=())


def showing_column(run: RunState, messages: tuple[Message, ...], end: TurnEnd | None) -> RunState:
    cost = sum(map(cost_of, messages))
    return replace(run, messages=messages, data=latest_data(messages), outcome=_outcome(end), cost=cost)


def _outcome(end: TurnEnd | None) -> Outcome | None:
    return Outcome(end.reason, end.error) if end else None
