"""The inspector, and its ways of holding the stream back."""

import asyncio
from collections.abc import Iterator
from typing import get_args

from msgspec.structs import replace

from tether_tui.core.errors import TetherError, UsageError
from tether_tui.core.inspection import Overflow, Pace, Report, Strategy
from tether_tui.core.protocol import Inspect, LastRequest, Tune
from tether_tui.render.layout import rows_of
from tether_tui.render.pieces import plain_pieces
from tether_tui.render.rows import Row
from tether_tui.ui.actions.table import action
from tether_tui.ui.chat import ChatScreen
lazy from tether_tui.ui.screens.page import Page

_POLLING = "inspector"  # the group of the worker that runs while it is open
_POLL_SECONDS = 0.1
_DELAYS = (0, 0.05, 0.25)


@action("Inspector", "Show or hide the stream inspector", "f2", command=True)
async def inspector(chat: ChatScreen) -> None:
    if is_open(chat):
        chat.workers.cancel_group(chat, _POLLING)
        chat.inspector.report = None
        chat.status_line.is_paused = False
        chat.focus_composer()
        # A pause that nobody can see would look like a hang.
        for run in (None, *(run.id for run in chat.state.runs)):
            await _set_pace(chat, Pace(), run)
    else:
        open_inspector(chat)


def is_open(chat: ChatScreen) -> bool:
    return any(worker.group == _POLLING and not worker.is_cancelled for worker in chat.workers)


def open_inspector(chat: ChatScreen) -> None:
    if not is_open(chat):
        chat.start(_poll(chat), group=_POLLING)


async def _poll(chat: ChatScreen) -> None:
    while True:
        try:
            chat.inspector.report = await chat.session.call(Inspect(chat.session.id, chat.chosen_run))
        except TetherError:  # a lost connection, which the transcript reports; old figures would mislead
            chat.inspector.report = None
        chat.status_line.is_paused = bool(chat.inspector.report and chat.inspector.report.pace.paused)
        await asyncio.sleep(_POLL_SECONDS)


async def _report(chat: ChatScreen) -> Report:
    if not chat.guide.narration:  # a demo shows the effect in its own way
        open_inspector(chat)
    return await chat.session.call(Inspect(chat.session.id, chat.chosen_run))


async def _set_pace(chat: ChatScreen, pace: Pace, run: str | None, *, step: bool = False) -> None:
    await chat.session.call(Tune(chat.session.id, pace=pace, step=step, run=run))
    if run and chat.comparison and (column := chat.comparison.columns.get(run)):
        column.show_pace(pace)


def _after[T](current: T, choices: tuple[T, ...]) -> T:
    return choices[(choices.index(current) + 1) % len(choices)] if current in choices else choices[0]


@action("Inspector", "Select a sample; then the arrows move between stages and samples", spare=("alt+i",))
def pick_sample(chat: ChatScreen) -> None:
    chat.inspector.pick()


@action("Inspector", "Pause or resume the consumer", "f3", "alt+p")
async def pause(chat: ChatScreen) -> None:
    pace = (await _report(chat)).pace
    await _set_pace(chat, replace(pace, paused=not pace.paused), chat.chosen_run)


@action("Inspector", "Pause, and let one envelope through", "f4", "alt+n")
async def step(chat: ChatScreen) -> None:
    pace = (await _report(chat)).pace
    await _set_pace(chat, replace(pace, paused=True), chat.chosen_run, step=True)


@action("Inspector", "Slow the consumer: a little, a lot, not at all", "f5", "alt+s")
async def slow(chat: ChatScreen) -> None:
    pace = (await _report(chat)).pace
    await _set_pace(chat, replace(pace, delay=_after(pace.delay, _DELAYS)), chat.chosen_run)


@action("Inspector", "Change what happens when the channel is full", "f6", "alt+o")
async def policy(chat: ChatScreen) -> None:
    settings = (await _report(chat)).settings
    following = _after(settings.overflow, get_args(Overflow))
    await chat.session.call(Tune(chat.session.id, replace(settings, overflow=following)))


@action("Inspector", "Change how deltas are merged", "f7", "alt+m")
async def strategy(chat: ChatScreen) -> None:
    settings = (await _report(chat)).settings
    following = _after(settings.strategy, get_args(Strategy))
    await chat.session.call(Tune(chat.session.id, replace(settings, strategy=following)))


@action("Inspector", "Show the last request, and copy it as a curl command", "f8", command=True)
async def curl(chat: ChatScreen) -> None:
    if not (command := await chat.session.call(LastRequest(chat.session.id, chat.chosen_run))):
        raise UsageError("No request has gone over the network in this conversation yet.")

    def rows(width: int) -> Iterator[Row]:
        for piece in plain_pieces(command):
            yield from rows_of(piece, width)

    chat.start(chat.copy(command))
    await chat.ask(Page("The last request", rows))
