"""A conversation as viewers get it: its state, and the stream of changes to that state."""

from msgspec.structs import asdict, replace

from tether_tui.core.conversation import PAGE_SIZE, ConversationState, Outcome
from tether_tui.core.events import ConversationReset, Envelope, TurnCompleted
from tether_tui.core.inspection import StreamSettings
from tether_tui.core.messages import Message
from tether_tui.state.reducer import latest_data, reduce
from tether_tui.stream.outlet import Outlet
from tether_tui.stream.router import Router


class View:
    """Runs the viewers' own reducer, so a reset is always what they would have arrived at."""

    def __init__(
        self, state: ConversationState, outcome: Outcome | None, settings: StreamSettings, first_seq: int
    ) -> None:
        self.state = replace(_showing(state, state.messages), outcome=outcome)
        self.outlet = Outlet(settings, Router(first_seq, self._reset), self._observe)

    def show(self, page: tuple[Message, ...]) -> None:
        """Moves every viewer to another branch."""
        self.outlet.force(ConversationReset(**asdict(_showing(self.state, page))))

    def _reset(self) -> ConversationReset:
        return ConversationReset(**asdict(self.state))

    def _observe(self, envelope: Envelope) -> None:
        self.state = reduce(self.state, envelope.data)
        if isinstance(envelope.data, TurnCompleted) and len(self.state.messages) > PAGE_SIZE:
            self.state = replace(self.state, messages=self.state.messages[-PAGE_SIZE:], has_older=True)


def _showing(state: ConversationState, page: tuple[Message, ...]) -> ConversationState:
    has_older = bool(page and page[0].parent)
    data = latest_data(page)
    return replace(state, messages=page, has_older=has_older, data=data, outcome=None, notices=())
