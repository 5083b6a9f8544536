"""Keeps what is typed but not sent with the conversation, so that it outlives a crash or a hang-up."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from msgspec.structs import replace

from tether_tui.cli.linechat.readers import LineReader
from tether_tui.cli.linechat.session import LineSession
from tether_tui.core import slash
from tether_tui.core.conversation import Prompt, as_one_draft
from tether_tui.core.errors import TetherError
from tether_tui.core.protocol import Prepare, SaveDraft
from tether_tui.sources.mentions import as_prompt, marked, unmarked

_SECONDS_BETWEEN_SAVES = 0.5
_LAST_SAVE_SECONDS = 0.4  # a remote runtime may never answer
_EMPTY = Prompt("")


class Drafts:
    """Where lines come from a pipe, it leaves the conversation's draft alone."""

    def __init__(self, session: LineSession, reader: LineReader) -> None:
        self._session = session
        self._reader = reader
        self._outgoing = ""  # entered, and not yet with the runtime
        self._saved: dict[str, Prompt] = {}  # by conversation
        self._is_due = False

    @property
    def saved(self) -> Prompt:
        return self._saved.get(self._session.state.id, _EMPTY)

    def take_up(self) -> None:
        """Offers the draft that came with a conversation that has just been opened."""
        draft, self._session.draft = self._session.draft, _EMPTY
        if draft != _EMPTY and self._reader.is_interactive:
            self._saved[self._session.state.id] = draft
            self.take_back(draft)

    def take_back(self, prompt: Prompt) -> None:
        draft = as_one_draft([prompt])
        self._session.attach(draft.attachments)
        self.put_back(marked(draft.text, draft.mentions))

    def put_back(self, text: str) -> None:
        self._reader.draft = _joined(text, self._reader.draft)
        self._reader.hold_back()

    @contextmanager
    def sending(self, line: str) -> Iterator[None]:
        """A line that fails comes back to be put right, unless it is only a command's name."""
        command = slash.parse_command(line)
        self._outgoing = "" if command else line
        try:
            yield
        except BaseException:
            self.put_back("" if command and not command.argument else line)
            raise
        finally:
            self._outgoing = ""
            self._session.in_background(self._save())

    def save_soon(self) -> None:
        if not self._is_due:
            self._is_due = True
            self._session.in_background(self._save_after_a_pause())

    async def save_before_leaving(self) -> str:
        """Returns the words that are nowhere else."""
        with suppress(TetherError, TimeoutError):
            await asyncio.wait_for(self._save(), _LAST_SAVE_SECONDS)
            return ""
        return unmarked(self._unsent())

    def _unsent(self) -> str:
        return _joined(self._outgoing, self._reader.unsent())

    async def _save(self) -> None:
        """What was saved in a conversation that has since been left was only the start of that command."""
        waiting = self._session.draft  # not offered yet, and not to be saved over
        written = replace(as_prompt(self._unsent()), attachments=self._session.attachments)
        unsent = as_one_draft([waiting, written])
        wanted = dict.fromkeys(self._saved, _EMPTY) | {self._session.state.id: unsent}
        for conversation, draft in wanted.items():
            if self._reader.is_interactive and draft != (saved := self._saved.get(conversation, _EMPTY)):
                is_same = draft.attachments == saved.attachments
                await self._session.runtime.call(
                    SaveDraft.of(conversation, draft, with_attachments=not is_same)
                )
                self._saved[conversation] = draft

    async def _save_after_a_pause(self) -> None:
        await asyncio.sleep(_SECONDS_BETWEEN_SAVES)
        self._is_due, conversation = False, self._session.state.id
        is_new_message = not self._saved.get(conversation, _EMPTY).text and self._unsent()[:1] not in (
            "",
            "/",
        )
        await self._save()
        if is_new_message:
            await self._session.runtime.call(Prepare(conversation))


def _joined(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))
