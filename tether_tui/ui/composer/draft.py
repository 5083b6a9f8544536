"""The message being written, with its files and the earlier prompts behind it."""

from collections.abc import Callable, Iterable

from msgspec.structs import replace

from tether_tui.core.conversation import Prompt, as_one_draft
from tether_tui.core.messages import Attachment
from tether_tui.sources.mentions import rewritten
from tether_tui.ui.composer.field import MessageField

_EMPTY = Prompt("")


class Draft:
    def __init__(self, field: MessageField, on_change: Callable[[], None]) -> None:
        self.attachments: tuple[Attachment, ...] = ()
        self.editing: str | None = None  # the message that this will be sent in place of
        self.earlier: list[Prompt] = []  # newest first, without their attachments
        self.last_taken = _EMPTY  # such as the line of the command that is running
        self._field = field
        self._on_change = on_change
        self._recalled = -1  # an index into `earlier`
        self._set_aside = _EMPTY  # what was being written when an earlier prompt was recalled
        self._displaced = _EMPTY  # what was being written when the editing of a message began

    @property
    def text(self) -> str:
        return self._field.value

    @property
    def is_recalled(self) -> bool:
        return self._recalled >= 0 and self.text == self.earlier[self._recalled].text

    @property
    def unsent(self) -> Prompt:
        """What is nowhere else, and so must be saved."""
        return savable([self._displaced, self._own_words, Prompt("", self.attachments)])

    def remember(self, older_prompts: Iterable[Prompt]) -> None:
        self.earlier = _distinct([*self.earlier, *older_prompts])

    def take_up(self, draft: Prompt) -> None:
        """Shows another conversation's draft. The caller has saved `unsent`."""
        self.editing, self._recalled = None, -1
        self._displaced = self._set_aside = _EMPTY
        self.attachments = draft.attachments
        self._set(draft)

    def replace(self, draft: Prompt) -> None:
        """Takes up a new wording of this draft, in which what was pasted still attaches nothing."""
        self.take_up(replace(rewritten(self._field.prompt, draft.text), attachments=draft.attachments))

    def take(self) -> Prompt:
        """Empties the draft. Up brings its text back."""
        self.last_taken = self._field.prompt
        taken = (one for one in (self.last_taken, self._set_aside) if one.text.strip())
        self.earlier = _distinct([*taken, *self.earlier])
        prompt = replace(self.last_taken, attachments=self.attachments)
        self.take_up(self._displaced)
        return prompt

    def edit(self, message: str, prompt: Prompt) -> None:
        """What was being written comes back when this is sent or given up."""
        if self.editing:
            self.take()
        self._displaced = self.take()
        self.editing = message
        self.put_back(prompt)

    def put_back(self, *prompts: Prompt) -> None:
        """What an `@name` brought is read again from the text, so that deleting the name removes it."""
        back = as_one_draft(map(self._as_written, prompts))
        wanted = (file for file in back.attachments if self.editing or not is_stored(file))
        self.attachments += tuple(file for file in wanted if file not in self.attachments)
        self._set(as_one_draft([back, self._field.prompt]))

    def detach(self, attachment: Attachment) -> None:
        self.attachments = tuple(one for one in self.attachments if one is not attachment)
        self._on_change()

    def recall(self, step: int) -> None:
        """An earlier prompt that has been changed is the user's own words again, and joins the draft."""
        own = self._own_words
        place = (self._recalled if self.is_recalled else -1) + step
        self._recalled = max(-1, min(place, len(self.earlier) - 1))
        self._set_aside = own if self._recalled >= 0 else _EMPTY
        self._set(self.earlier[self._recalled] if self._recalled >= 0 else own)

    @property
    def _own_words(self) -> Prompt:
        is_kept_elsewhere = self.is_recalled or self.text == self._set_aside.text  # as after an undo
        return as_one_draft([self._set_aside, _EMPTY if is_kept_elsewhere else self._field.prompt])

    def _as_written(self, prompt: Prompt) -> Prompt:
        """The line that was just taken may come back as bare text, as when its command has failed."""
        is_the_line = prompt.text == self.last_taken.text
        return replace(self.last_taken, attachments=prompt.attachments) if is_the_line else prompt

    def _set(self, prompt: Prompt) -> None:
        if (prompt.text, prompt.mentions) != (self.text, self._field.mentions):
            self._field.prompt = prompt
        self._on_change()


def is_stored(attachment: Attachment) -> bool:
    """It belongs to the message that is being edited, and its contents have stayed with the runtime."""
    return attachment.size > 0 and not attachment.data


def savable(prompts: Iterable[Prompt]) -> Prompt:
    draft = as_one_draft(prompts)
    return replace(draft, attachments=tuple(file for file in draft.attachments if not is_stored(file)))


def _distinct(prompts: Iterable[Prompt]) -> list[Prompt]:
    by_text: dict[str, Prompt] = {}
    for prompt in prompts:
        by_text.setdefault(prompt.text, prompt)
    return list(by_text.values())
