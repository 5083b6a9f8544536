"""The app: it puts the main screen up, and binds each key to its action."""

import gc
import os
import time
from collections.abc import Callable
from pathlib import Path

from textual import events
from textual.app import App
from textual.binding import Binding

from tether_tui.core.conversation import Prompt
from tether_tui.core.protocol import OpenedConversation, Runtime
from tether_tui.render import assets
from tether_tui.ui.actions import ACTIONS, command_choices, keymap_with, perform, startup
from tether_tui.ui.actions.startup import Guide
from tether_tui.ui.chat import ChatScreen
from tether_tui.ui.conversation.transcript import Transcript
from tether_tui.ui.keymap import Scope
from tether_tui.ui.messages import ActionRequested
from tether_tui.ui.preferences import Preferences
from tether_tui.ui.terminal.app import TerminalApp
from tether_tui.ui.terminal.bindings import add_bindings
from tether_tui.ui.theme import app_theme, follow_terminal
from tether_tui.ui.type_ahead import Input, Purpose, TypeAhead
from tether_tui.ui.widgets.field import TextField, typed_text

_BACKGROUND_SECONDS = 1
_STOPS_A_REPLY = ("escape", "interrupt")


class TetherApp(TerminalApp[str | None], inherit_bindings=False):
    """Its result is the id of the conversation to come back to, if there is one."""

    TITLE = "tether"
    ALLOW_SELECT = False
    ENABLE_COMMAND_PALETTE = False

    def __init__(
        self,
        runtime: Runtime,
        opened: OpenedConversation | None,  # None starts a new conversation
        preferences: Preferences,
        folder: Path,
        prompt: Prompt | None = None,
        guide: Guide | None = None,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        gc.freeze()  # what has been imported lives for ever, and need never be looked at again
        super().__init__(ansi_color=True)
        for name, theme in preferences.themes.items():
            self.register_theme(app_theme(name, theme, has_colour=not os.environ.get("NO_COLOR")))
        # Setting `theme` itself would parse every style sheet a second time before the first frame.
        self.set_reactive(App.theme, preferences.theme)
        self.stylesheet.set_variables(self.get_css_variables())

        keymap = keymap_with(preferences.keys)
        add_bindings(self, (_binding(key, name) for key, name in keymap.bindings()))
        self.chat = ChatScreen(runtime, preferences, keymap, command_choices(), folder, clock)
        self.type_ahead = TypeAhead(
            self,
            purpose_of=self._purpose_of,
            action_age=lambda purpose: self.chat.age_of_action(needs_choices=purpose is Purpose.SUBMIT),
            dispatch=self._dispatch,
            echo=self.paint_now,
            draw=self.chat.draw,
        )
        self._beginning = (opened, prompt or Prompt(""), guide)

    def get_default_screen(self) -> ChatScreen:
        return self.chat

    def on_mount(self) -> None:
        self.run_worker(self.type_ahead.deliver(), "keys", group="keys")
        self.chat.start(startup.begin(self.chat, *self._beginning))
        self.app_resume_signal.subscribe(self, lambda _: self._take_screen_back())
        # A terminal that has not named its background by then never will.
        self.set_timer(_BACKGROUND_SECONDS, self.on_background_reported)

    @property
    def unsaved_drafts(self) -> list[str]:
        """Once the app has ended, these words are nowhere else."""
        return [draft.text for draft in self.chat.saver.unsaved.values() if draft.text]

    def leave(self) -> None:
        self.chat.leave()

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, Input) and not event.is_forwarded:
            is_stop = (
                isinstance(event, events.Key) and self.chat.keymap.action_of(event.key) in _STOPS_A_REPLY
            )
            self.type_ahead.put(event, is_urgent=is_stop and self.chat.state.is_busy and not self.chat.panel)
        else:
            await super().on_event(event)

    def on_background_reported(self) -> None:
        follow_terminal(self, self.terminal_background, self.chat.preferences.memory)

    def on_version_reported(self) -> None:
        self.chat.images.terminal_version = self.terminal_version

    def _take_screen_back(self) -> None:
        self.chat.show_title()
        assets.forget_pictures()
        self.chat.query(Transcript).refresh()

    def on_action_requested(self, event: ActionRequested) -> None:
        perform(self.chat, event.name, event.argument)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        scope = ACTIONS[str(parameters[0])].keys.scope if action == "perform" else Scope.ANYWHERE
        needs_focus = _FOCUS_NEEDED.get(scope)
        return needs_focus is None or isinstance(self.focused, needs_focus)

    def action_perform(self, name: str) -> None:
        perform(self.chat, name)

    def _purpose_of(self, event: Input) -> Purpose:
        if not isinstance(event, events.Key) or typed_text(event.character):
            return Purpose.EDIT
        name = self.chat.keymap.action_of(event.key)
        if name == "send" or event.key == "enter":
            return Purpose.SUBMIT
        if name in (*_STOPS_A_REPLY, "quit"):
            return Purpose.STOP
        return Purpose.EDIT if name and ACTIONS[name].keys.scope is Scope.FIELD else Purpose.OTHER

    async def _dispatch(self, event: Input) -> None:
        if not isinstance(event, events.AppBlur):
            self.app_focus = True  # a file that is dropped on the window arrives without the focus
            # Textual focuses nothing on a screen that opened while the user was away.
            if self.focused is None:
                self.screen.focus_next(self.screen.AUTO_FOCUS or "*")
        if isinstance(event, events.Key | events.Paste):
            self.chat.note_input(event)
        is_typing = isinstance(event, events.Key) and typed_text(event.character)
        if is_typing and isinstance(field := self.focused, TextField):
            field.post_message(event)  # no binding can have the key, and Textual is slow to find that out
        else:
            await super().on_event(event)


_FOCUS_NEEDED: dict[Scope, type] = {Scope.FIELD: TextField, Scope.BROWSING: Transcript}


def _binding(key: str, name: str) -> Binding:
    """The main screen's own keys wait for a widget or a modal screen to pass on them.

    So does Enter as an editing key, or it could not answer a picker once it is bound to `newline`.
    """
    scope = ACTIONS[name].keys.scope
    gives_way = scope is Scope.CHAT or (scope is Scope.FIELD and key == "enter")
    return Binding(key, f"perform({name!r})", priority=not gives_way)
