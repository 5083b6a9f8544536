"""What a comparison is decided on, besides the words: the wait, the speed and the cost."""

from collections.abc import Callable, Iterator, Sequence

from textual.reactive import var

from tether_tui.core.conversation import RunState
from tether_tui.core.messages import Message
from tether_tui.core.text import duration
from tether_tui.render.rows import Row, clipped
from tether_tui.ui.widgets.rows import RowsWidget

_CHARACTERS_PER_TOKEN = 4
_SHORTEST_TIMED = 0.05  # seconds; a speed taken over less would be noise


class Figures(RowsWidget):
    """While a reply arrives, its speed is an estimate by the screen's clock. Then the runtime's figures come.

    The wait is never estimated: a column may appear well after its request was sent.
    """

    DEFAULT_CSS = "Figures { height: 1; }"

    run: var[RunState] = var(RunState(), always_update=True)

    def __init__(self, clock: Callable[[], float]) -> None:
        super().__init__()
        self._clock = clock
        self._saw_the_wait = False  # False if the reply began before it was on screen
        self._first_token_at: float | None = None

    def watch_run(self, before: RunState, run: RunState) -> None:
        if run.activity != before.activity:
            self.refresh()
            if run.activity and (before.activity is None or before.activity.kind == "tool"):
                self._saw_the_wait, self._first_token_at = False, None
        has_words = run.streaming and (run.streaming.text or run.streaming.thinking)
        if not has_words and run.activity:
            self._saw_the_wait = True
        elif has_words and self._saw_the_wait and self._first_token_at is None:
            self._first_token_at = self._clock()

    def rows(self, width: int, height: int) -> Sequence[Row]:
        return [Row(clipped([(" " + " · ".join(self._figures()), "muted")], width))]

    def _figures(self) -> Iterator[str]:
        run = self.run
        last = next((one for one in reversed(run.messages) if one.role == "assistant"), None)
        if (reply := run.streaming) and self._first_token_at is not None:
            yield from _speed(reply, self._clock() - self._first_token_at)
        elif last and last.timing and last.timing.first_token and not run.is_busy:
            yield f"first {duration(last.timing.first_token)}"
            yield from _speed(last, last.timing.streaming)
        if run.cost:
            yield f"${run.cost:.{2 if run.cost >= 0.1 else 4}f}"


def _speed(reply: Message, seconds: float) -> Iterator[str]:
    """A tilde marks a speed for which the server has not counted the tokens."""
    if seconds >= _SHORTEST_TIMED and reply.usage:
        yield f"{reply.usage.output / seconds:.0f} tok/s"
    elif seconds >= _SHORTEST_TIMED:
        yield f"~{(len(reply.text) + len(reply.thinking)) / _CHARACTERS_PER_TOKEN / seconds:.0f} tok/s"
