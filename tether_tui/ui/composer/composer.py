"""The composer: the field in which a message is written, and the completions above it."""

import asyncio
import time
from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalGroup
from textual.message import Message

from tether_tui.core.conversation import Prompt
from tether_tui.core.text import counted, one_line
from tether_tui.sources.attachments import dropped_files, mention, mentioned_files
from tether_tui.ui.composer.completion import COMMAND, MENTION, FileIndex, commands_like
from tether_tui.ui.composer.draft import Draft
from tether_tui.ui.widgets.choices import Choice, ChoiceList
from tether_tui.ui.widgets.field import PromptLine, TextField
from tether_tui.ui.widgets.rows import Divider

_LONG_DRAFT = 2000  # characters, from which their number is shown


class MessageField(TextField):
    def __init__(self) -> None:
        super().__init__()
        self.pasted_lines: list[str] = []

    def paste(self, text: str) -> None:
        if paths := dropped_files(text):
            gap = " " if self.before_cursor[-1:].strip() else ""
            text = gap + "".join(f"{mention(path)} " for path in paths)
        elif "\n" in text:
            self.pasted_lines.append(text)
        self.write(text)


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

    class Changed(Message):
        """The draft is not what it was."""

    def __init__(self, folder: Path, commands: Sequence[Choice[str]]) -> None:
        super().__init__()
        self.field = MessageField()
        self.draft = Draft(self.field, self._draft_changed)
        self.commands = commands
        self._folder = folder
        self._files = FileIndex(folder)
        self._word = ""  # that is being completed
        self._completions: ChoiceList[str] = ChoiceList(rows_around=8)
        self._offered_at = 0.0
        self._menu = VerticalGroup(Divider(aside="tab completes"), self._completions)
        self._heading = Divider()

    def compose(self) -> ComposeResult:
        yield from (self._menu, self._heading, PromptLine(self.field))

    @property
    def is_completing(self) -> bool:
        return self._completions.current is not None

    def stop_completing(self) -> None:
        self._offer([])

    async def with_mentions(self, prompt: Prompt) -> Prompt:
        """An `@` inside pasted lines attaches nothing: the user did not write it."""
        written = prompt.text
        for paste in self.field.pasted_lines:
            written = written.replace(paste, " ")
        found = await asyncio.to_thread(mentioned_files, written, self._folder) if "@" in written else ()
        files = {file.name: file for file in (*prompt.attachments, *found)}
        return Prompt(prompt.text, tuple(files.values()))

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
        draft = self.draft
        facts = ["editing a message, on a new branch"] if draft.editing else []
        facts += (f"+ {one_line(file.name)}" for file in draft.attachments)
        self._heading.title = ((" · ".join(facts), "accent"),) if facts else ()
        self._heading.aside = counted(size, "character") if (size := len(draft.text)) > _LONG_DRAFT else ""
        self.post_message(self.Changed())

    def _follow_the_cursor(self) -> None:
        found = COMMAND.fullmatch(self.field.text) or MENTION.search(self.field.before_cursor)
        word = found[0] if found and not self.draft.is_recalled else ""
        if word == self._word:
            return
        if not self._word.startswith("@"):
            self._files.forget_if_old()
        self._word = word
        self._offer(commands_like(word, self.commands) if word.startswith("/") else [])
        if word.startswith("@"):
            self.run_worker(self._offer_files(word), "completion", group="completion", exclusive=True)

    async def _offer_files(self, word: str) -> None:
        choices = await self._files.files_like(word)
        if word == self._word:
            self._offer(choices)

    def _offer(self, choices: Sequence[Choice[str]]) -> None:
        if choices or self.is_completing:
            self._completions.show(choices)
            self._menu.display = bool(choices)
            self._offered_at = time.perf_counter()  # the clock of Textual's events
