"""Hands keys to the app one at a time, so that each meets the screen that the one before left.

Textual sends every waiting key to the widget that has the focus now. In a burst such as Ctrl+L, a
model's name and Enter, the name would reach the composer before the picker had opened.
"""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from enum import Enum, auto
from typing import Any

from textual.app import App
from textual.events import AppBlur, AppFocus, Callback, Key, Paste
from textual.message_pump import MessagePump

Input = Key | Paste | AppBlur | AppFocus  # a change of focus keeps its place among the keys

# How long an action that is still at work holds back the keys behind it. Enter is held for longer, since
# it would send a message to the model or the conversation that the action is about to change.
_HOLD_SECONDS = 0.25
_HOLD_ENTER_SECONDS = 5
_POLL_SECONDS = 0.002
_LONG_BACKLOG = 50  # keys


class Purpose(Enum):
    EDIT = auto()
    SUBMIT = auto()
    STOP = auto()
    OTHER = auto()


class TypeAhead:
    def __init__(
        self,
        app: App[Any],
        *,
        purpose_of: Callable[[Input], Purpose],
        action_age: Callable[[Purpose], float],
        dispatch: Callable[[Input], Awaitable[None]],
        echo: Callable[[], None],
        draw: Callable[[], None],
    ) -> None:
        """`action_age` is the seconds for which the action that such a key should follow has been at work."""
        self._app = app
        self._purpose_of = purpose_of
        self._action_age = action_age
        self._dispatch = dispatch
        self._echo = echo
        self._draw = draw
        self._waiting: deque[Input] = deque()
        self._arrived = asyncio.Event()
        self._is_delivering = False

    @property
    def is_idle(self) -> bool:
        return not (self._waiting or self._is_delivering)

    def put(self, event: Input, *, is_urgent: bool) -> None:
        """An urgent key overtakes a long backlog of edits. Any other key might change its meaning."""
        if is_urgent and len(self._waiting) > _LONG_BACKLOG and self._purposes() == {Purpose.EDIT}:
            self._waiting.appendleft(event)
        else:
            self._waiting.append(event)
        self._arrived.set()

    async def deliver(self) -> None:
        """Runs for as long as the app does."""
        await self._until_handled()
        while await self._arrived.wait():
            self._arrived.clear()
            self._is_delivering = True
            while self._waiting:
                while self._is_held():
                    await asyncio.sleep(_POLL_SECONDS)
                    await self._until_handled()
                await self._dispatch(self._next())
                if focused := self._app.focused:
                    await _caught_up(focused)
                if not self._waiting:
                    self._echo()  # which need not wait for whatever else the key sets off
                await self._until_handled()
            self._is_delivering = False
            self._draw()

    def _purposes(self) -> set[Purpose]:
        return set(map(self._purpose_of, self._waiting))

    def _is_held(self) -> bool:
        purpose = self._purpose_of(self._waiting[0])
        age = self._action_age(purpose)
        if purpose is Purpose.SUBMIT and _HOLD_SECONDS <= age < _HOLD_ENTER_SECONDS:
            return Purpose.STOP not in self._purposes()
        return age < _HOLD_SECONDS

    def _next(self) -> Input:
        """A run of plain characters is inserted as one, since each insertion wraps its line again."""
        event = self._waiting.popleft()
        if isinstance(event, Key) and (text := self._typed_text(event)):
            while self._waiting and (more := self._typed_text(self._waiting[0])):
                text += more
                self._waiting.popleft()
            event.character = text
        return event

    def _typed_text(self, event: Input) -> str:
        focused = self._app.focused
        if isinstance(event, Key) and focused and focused.check_consume_key(event.key, event.character):
            return event.character or ""
        return ""

    async def _until_handled(self) -> None:
        """Follows the event as it bubbles, and then any screen that it has opened or uncovered."""
        screen = None
        while screen is not self._app.screen:
            screen = self._app.screen
            for node in (screen.focused or screen).ancestors_with_self:
                await _caught_up(node)


class _Handled(asyncio.Future[None]):
    def resolve(self) -> None:
        """Textual inspects each new function that it is given, which is slow, but a method only once."""
        self.set_result(None)


async def _caught_up(node: MessagePump) -> None:
    """Waits until `node` has handled the messages that it has now, or has closed."""
    handled = _Handled()
    if node.post_message(Callback(handled.resolve)):
        endings = [] if isinstance(node, App) else [node.task]  # the app outlives this worker
        await asyncio.wait([handled, *endings], return_when=asyncio.FIRST_COMPLETED)
