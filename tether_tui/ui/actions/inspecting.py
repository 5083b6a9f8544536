"""The inspector, and its ways of holding the stream back."""

from collections.abc import Iterator
from typing import TypeVar, get_args

from msgspec.structs import replace

from tether_tui.core.errors import UsageError
from tether_tui.core.inspection import Overflow, Pace, Report, Strategy
from tether_tui.core.protocol import Inspect, LastRequest, Tune
from tether_tui.render.layout import rows_of
from tether_tui.render.pieces import plain_pieces
from tether_tui.render.rows import Row
from tether_tui.ui.actions.table import App, action
from tether_tui.ui.sheets.sheet import Page

T = TypeVar("T")

_DELAYS = (0, 0.05, 0.25)


@action("Inspector", "Show or hide the stream inspector", "f2", usage="/inspector")
async def inspector(app: App) -> None:
    app.inspector.set_open(not app.inspector.is_open)
    if not app.inspector.is_open:  # a pause that nobody can see would look like a hang
        await app.session.call(Tune(app.session.id, pace=Pace()))


async def _report(app: App) -> Report:
    if not app.inspector.is_open:
        app.inspector.set_open(True)
    return await app.session.call(Inspect(app.session.id))


def _after(current: T, choices: tuple[T, ...]) -> T:
    return choices[(choices.index(current) + 1) % len(choices)] if current in choices else choices[0]


@action("Inspector", "Pause or resume the consumer", "f3", "alt+p")
async def pause(app: App) -> None:
    pace = (await _report(app)).pace
    await app.session.call(Tune(app.session.id, pace=replace(pace, paused=not pace.paused)))


@action("Inspector", "Pause, and let one envelope through", "f4", "alt+n")
async def step(app: App) -> None:
    pace = (await _report(app)).pace
    await app.session.call(Tune(app.session.id, pace=replace(pace, paused=True), step=True))


@action("Inspector", "Slow the consumer: a little, a lot, not at all", "f5", "alt+s")
async def slow(app: App) -> None:
    pace = (await _report(app)).pace
    await app.session.call(Tune(app.session.id, pace=replace(pace, delay=_after(pace.delay, _DELAYS))))


@action("Inspector", "Change what happens when the channel is full", "f6", "alt+o")
async def policy(app: App) -> None:
    settings = (await _report(app)).settings
    following = _after(settings.overflow, get_args(Overflow))
    await app.session.call(Tune(app.session.id, replace(settings, overflow=following)))


@action("Inspector", "Change how deltas are merged", "f7", "alt+m")
async def strategy(app: App) -> None:
    settings = (await _report(app)).settings
    following = _after(settings.strategy, get_args(Strategy))
    await app.session.call(Tune(app.session.id, replace(settings, strategy=following)))


@action("Inspector", "Show the last request, and copy it as a curl command", "f8", usage="/curl")
async def curl(app: App) -> None:
    if not (command := await app.session.call(LastRequest(app.session.id))):
        raise UsageError("No request has gone over the network in this conversation yet.")

    def rows(width: int) -> Iterator[Row]:
        for piece in plain_pieces(command):
            yield from rows_of(piece, width)

    app.start(app.copy(command))
    await app.ask(Page("The last request", rows))
