"""The one reactive store."""

from collections.abc import Callable

from tether_tui.core.conversation import ConversationState
from tether_tui.core.events import Envelope
from tether_tui.state.reducer import reduce

Selector = Callable[[ConversationState], object]


class Store:
    """Applying an envelope is cheap. Subscribers hear of changes only at `publish`, once a frame."""

    def __init__(self) -> None:
        self.state = ConversationState()
        self._subscriptions: dict[Callable[[], None], tuple[Selector, object]] = {}

    def apply(self, envelope: Envelope) -> None:
        self.state = reduce(self.state, envelope.data, envelope.run)

    def subscribe(self, select: Selector, listener: Callable[[], None]) -> None:
        """Calls `listener` whenever the slice that `select` picks has changed."""
        self._subscriptions[listener] = (select, select(self.state))

    def publish(self) -> None:
        for listener, (select, before) in list(self._subscriptions.items()):
            now = select(self.state)
            self._subscriptions[listener] = (select, now)
            if now is not before and now != before:
                listener()
