"""The composer: the field in which a message is written, and its completions and attachments."""

import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalGroup
from textual.message import Message
from textual.reactive import var

from tether_tui.config.paths import Paths
from tether_tui.core.conversation import ConversationState, Prompt
from tether_tui.core.errors import TetherError
from tether_tui.core.servers import ServerStatus, may_be_resource
from tether_tui.core.text import counted, quantity
from tether_tui.core.threads import stoppable
from tether_tui.sources.mentions import is_url, mentions_in
from tether_tui.ui.composer.attachments import DraftAttachments
from tether_tui.ui.composer.completion import (
    COMMAND,
    MENTION,
    FileIndex,
    commands_like,
    prompt_choices,
    resources_like,
)
from tether_tui.ui.composer.draft import Draft
from tether_tui.ui.composer.field import MessageField
from tether_tui.ui.composer.room import room_left
from tether_tui.ui.composer.tray import Tray
from tether_tui.ui.composer.trust import TrustOffer
from tether_tui.ui.widgets.choices import Choice, ChoiceList
from tether_tui.ui.widgets.field import PromptLine, TextField
from tether_tui.ui.widgets.rows import Divider

_LONG_DRAFT = 2000  # characters, from which their number is shown


async def _no_servers() -> Sequence[ServerStatus]:
    return ()


class Composer(VerticalGroup):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("tab", "complete"),
        Binding("up", "steer('cursor_up')"),
        Binding("down", "steer('cursor_down')"),
    ]
    DEFAULT_CSS = """
    Composer > VerticalGroup { display: none; }
    Composer ChoiceList { max-height: 8; }
    """

    state: var[ConversationState] = var(ConversationState(), always_update=True)

    class Changed(Message):
        """The draft is not what it was."""

    def __init__(self, folder: Path, commands: Sequence[Choice[str]], paths: Paths) -> None:
        super().__init__()
        self.field = MessageField()
        self.draft = Draft(self.field, self._draft_changed)
        self.commands = commands
        self.list_servers: Callable[[], Awaitable[Sequence[ServerStatus]]] = _no_servers
        self.attachments = DraftAttachments(self.draft, self.field, folder, paths, self._show_attachments)
        self.trust_offer = TrustOffer()
        self._tray = Tray()
        self._files = FileIndex(folder)
        self._servers: Sequence[ServerStatus] = ()
        self._word = ""  # that is being completed
        self._completions: ChoiceList[str] = ChoiceList(rows_around=8)
        self._offered_at = 0.0
        self._menu = VerticalGroup(Divider(aside="tab completes"), self._completions)
        self._heading = Divider()

    def compose(self) -> ComposeResult:
        yield from (self.trust_offer, self._menu, self._heading, self._tray, PromptLine(self.field))

    @property
    def is_completing(self) -> bool:
        return self._completions.current is not None

    def stop_completing(self) -> None:
        self._offer([])

    async def with_mentions(self, prompt: Prompt, in_place_of: str | None = None) -> Prompt:
        return await self.attachments.completed(prompt, room_left(self.state, in_place_of))

    def watch_state(self) -> None:
        if self._tray.items:
            self._show_attachments()

    def on_unmount(self) -> None:
        self.attachments.reader.follow([])

    def on_text_area_changed(self, event: TextField.Changed) -> None:
        event.stop()
        self._draft_changed()
        self._follow_the_cursor()

    def on_text_area_selection_changed(self, event: TextField.SelectionChanged) -> None:
        event.stop()
        self._follow_the_cursor()

    def on_option_list_option_selected(self) -> None:
        self.action_complete()

    def on_key(self, event: events.Key) -> None:
        """Enter takes a command and goes on to run it. It takes a file only if that had been offered."""
        if event.key != "enter" or (chosen := self._completions.current) is None:
            return
        if self._word.startswith("/"):
            if self._completions.highlighted or chosen.value.startswith(self._word):
                self.action_complete()
        elif event.time > self._offered_at:
            event.stop()
            self.action_complete()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return self.is_completing

    async def action_steer(self, move: str) -> None:
        await self._completions.run_action(move)

    def action_complete(self) -> None:
        if chosen := self._completions.current:
            row, column = self.field.cursor_location
            end = len(self._word) if self._word.startswith("/") else column
            self.field.replace(
                chosen.value, (row, end - len(self._word)), (row, end), maintain_selection_offset=False
            )

    def _draft_changed(self) -> None:
        self._preview_attachments()
        self.post_message(self.Changed())

    def _preview_attachments(self) -> None:
        """A name that is being completed is not read, since each folder on the way to a file would be."""
        unfinished = mentions_in(self._word) if self.is_completing else []
        written = self.field.mentions
        self.attachments.reader.follow([readings for readings in written if readings not in unfinished])
        self._show_attachments()

    def _show_attachments(self) -> None:
        draft, items = self.draft, self.attachments.items(self._word)
        self._tray.items, self._tray.step = items, self.attachments.reader.step
        title = (("editing a message, on a new branch", "accent"),) if draft.editing else ()
        aside = counted(size, "character") if (size := len(draft.text)) > _LONG_DRAFT else ""
        if tokens := sum(item.tokens for item in items):
            room = room_left(self.state, draft.editing)
            aside = f"about {quantity(tokens)} tokens" + (
                "" if room is None else f" · room for {quantity(room)}"
            )
            title = title or (
                (("too much for this model", "warning"),) if room is not None and tokens > room else ()
            )
        self._heading.title, self._heading.aside = title, aside

    def _follow_the_cursor(self) -> None:
        found = COMMAND.fullmatch(self.field.text) or MENTION.search(self.field.before_cursor)
        word = found[0] if found and not self.draft.is_recalled else ""
        if word == self._word:
            return
        if not self._word.startswith("@"):
            self._files.forget_if_old()
        self._word = word
        self._offer(self._commands_like(word) if word.startswith("/") else [])
        self._preview_attachments()
        if word and not is_url(word[1:]):
            self.run_worker(self._offer_more(word), "completion", group="completion", exclusive=True)

    def _commands_like(self, word: str) -> list[Choice[str]]:
        return commands_like(word, [*self.commands, *prompt_choices(self._servers)])

    async def _offer_more(self, word: str) -> None:
        """What takes time to find: files, and what the MCP servers have now."""
        known = self._servers
        if len(word) == 1 or not known:
            with suppress(TetherError):
                self._servers = await self.list_servers()
        if word.startswith("/"):
            if self._servers != known and word == self._word:
                self._offer(self._commands_like(word))
            return
        servers = self._servers
        files = [] if may_be_resource(word[1:]) else await self._files.files_like(word)
        resources = await stoppable(lambda _: resources_like(word, servers)) if servers else []
        if word == self._word:
            self._offer([*files, *resources])

    def _offer(self, choices: Sequence[Choice[str]]) -> None:
        if choices or self.is_completing:
            self._completions.show(choices)
            self._menu.display = bool(choices)
            self._offered_at = time.perf_counter()  # the clock of Textual's events
            self._preview_attachments()
