"""The message being written, with its files and the earlier prompts behind it."""

import asyncio
from contextlib import suppress
from pathlib import Path

from tether_tui.core.conversation import Prompt
from tether_tui.core.errors import TetherError
from tether_tui.core.messages import Attachment
from tether_tui.core.protocol import ListPrompts, SaveDraft
from tether_tui.sources.attachments import dropped_files, mention, mentioned_files
from tether_tui.ui.editor import Editor
from tether_tui.ui.session import Session

_SAVE_SECONDS = 0.25


class Draft:
    def __init__(self, session: Session, folder: Path) -> None:
        self.editor = Editor()
        self.attachments: tuple[Attachment, ...] = ()
        self.editing: str | None = None  # the message that this will be sent in place of
        self.earlier: list[str] = []  # newest first
        self.sending = asyncio.Lock()  # messages leave in the order they were written
        self._session = session
        self._folder = folder
        self._pastes: list[str] = []
        self._recalled = -1
        self._set_aside = ""  # what was being written when an earlier prompt was recalled
        self._displaced = Prompt("")  # what was being written when the editing of a message began
        self._saved = ""
        self._saving: asyncio.Task[None] | None = None

    @property
    def is_recalled(self) -> bool:
        return self._recalled >= 0 and self.editor.text == self.earlier[self._recalled]

    @property
    def _unsent(self) -> str:
        """What is saved: the words that are nowhere else."""
        set_aside = self._set_aside if self._recalled >= 0 else ""
        return _joined(self._displaced.text, set_aside, "" if self.is_recalled else self.editor.text)

    @property
    def _needs_saving(self) -> bool:
        return bool(self._session.id) and self._unsent != self._saved

    async def load_earlier(self) -> None:
        stored = await self._session.call(ListPrompts())
        self.earlier = list(dict.fromkeys([*self.earlier, *stored]))

    def adopt(self, saved: str) -> None:
        """Takes up the draft of the conversation that has just been opened."""
        self._saved = saved
        self.editor.set(saved + self.editor.text)
        self._end_editing()

    async def put_away(self) -> None:
        """Saves the draft and clears it, before another conversation is opened."""
        while self._needs_saving:  # more may be typed while it is saved
            await self.save()
        self.editor.set("")
        self._displaced = Prompt("", self._displaced.attachments)
        self._recalled = -1

    def paste(self, text: str) -> None:
        if paths := dropped_files(text):
            before = self.editor.text[self.editor.cursor - 1 : self.editor.cursor].strip()
            text = " " * len(before) + "".join(f"{mention(path)} " for path in paths)
        elif "\n" in text:
            self._pastes.append(text)
        self.editor.insert(text)

    def take(self) -> Prompt:
        """Empties the draft. Up brings its text back."""
        prompt = Prompt(self.editor.text, self.attachments)
        taken = [prompt.text, self._set_aside] if self._recalled >= 0 else [prompt.text]
        self.earlier = list(dict.fromkeys([*filter(str.strip, taken), *self.earlier]))
        self.editor.set("")
        self.attachments = ()
        self._recalled = -1
        self._end_editing()
        return prompt

    def edit(self, message: str, prompt: Prompt) -> None:
        """What was being written comes back when this is sent or given up."""
        if self.editing:
            self.take()
        self._displaced = self.take()
        self.put_back(prompt)
        self.editing = message

    def put_back(self, *prompts: Prompt) -> None:
        self.editor.set(_joined(*(prompt.text for prompt in prompts), self.editor.text))
        self.attachments += tuple(file for prompt in prompts for file in prompt.attachments)

    async def with_mentions(self, prompt: Prompt) -> Prompt:
        """An `@` inside pasted lines attaches nothing: the user did not write it."""
        written = prompt.text
        for paste in self._pastes:
            written = written.replace(paste, " ")
        found = await asyncio.to_thread(mentioned_files, written, self._folder) if "@" in written else ()
        files = {file.name: file for file in (*prompt.attachments, *found)}
        return Prompt(prompt.text, tuple(files.values()))

    def recall(self, step: int) -> None:
        if self._recalled < 0:
            self._set_aside = self.editor.text
        if -1 <= self._recalled + step < len(self.earlier):
            self._recalled += step
            self.editor.set(self.earlier[self._recalled] if self._recalled >= 0 else self._set_aside)

    def save_soon(self) -> None:
        if self._needs_saving and (self._saving is None or self._saving.done()):
            self._saving = asyncio.create_task(self._keep_saving())

    async def save(self) -> None:
        if self._needs_saving:
            self._saved = text = self._unsent
            with suppress(TetherError):  # it is still on screen, and sending it will say what is wrong
                await self._session.call(SaveDraft(self._session.id, text))

    async def close(self) -> None:
        if self._saving:
            self._saving.cancel()
        self._saved = "\0"  # a save that was cut short may not have happened
        await self.save()

    def _end_editing(self) -> None:
        if self.editing:
            self.put_back(self._displaced)
        self.editing, self._displaced = None, Prompt("")

    async def _keep_saving(self) -> None:
        while self._needs_saving:
            await asyncio.sleep(_SAVE_SECONDS if self.editor.text else 0)
            await self.save()


def _joined(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))
