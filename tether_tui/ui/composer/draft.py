"""The message being written, with its files and the earlier prompts behind it."""

from collections.abc import Callable, Iterable, Sequence

from tether_tui.core.conversation import Prompt
from tether_tui.core.messages import Attachment
from tether_tui.ui.widgets.field import TextField


class Draft:
    def __init__(self, field: TextField, on_change: Callable[[], None]) -> None:
        self.attachments: tuple[Attachment, ...] = ()
        self.editing: str | None = None  # the message that this will be sent in place of
        self.earlier: list[str] = []  # newest first
        self._field = field
        self._on_change = on_change
        self._recalled = -1  # an index into `earlier`
        self._set_aside = ""  # what was being written when an earlier prompt was recalled
        self._displaced = Prompt("")  # what was being written when the editing of a message began

    @property
    def text(self) -> str:
        return self._field.value

    @property
    def is_recalled(self) -> bool:
        return self._recalled >= 0 and self.text == self.earlier[self._recalled]

    @property
    def unsent(self) -> Prompt:
        """What is nowhere else, and so must be saved."""
        set_aside = self._set_aside if self._recalled >= 0 else ""
        written = Prompt("" if self.is_recalled else self.text, self.attachments)
        return as_one_draft([self._displaced, Prompt(set_aside), written])

    def remember(self, older_prompts: Iterable[str]) -> None:
        self.earlier = list(dict.fromkeys([*self.earlier, *older_prompts]))

    def replace(self, draft: Prompt) -> None:
        """Takes up another conversation's draft. The caller has saved `unsent`."""
        self.editing, self._displaced, self._recalled = None, Prompt(""), -1
        self.attachments = draft.attachments
        self._set(draft.text)

    def take(self) -> Prompt:
        """Empties the draft. Up brings its text back."""
        prompt = Prompt(self.text, self.attachments)
        taken = [prompt.text, self._set_aside] if self._recalled >= 0 else [prompt.text]
        self.earlier = list(dict.fromkeys([*filter(str.strip, taken), *self.earlier]))
        self.replace(self._displaced)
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
        files = (file for prompt in prompts for file in prompt.attachments if not file.mention)
        wanted = (file for file in files if self.editing or not is_stored(file))
        self.attachments += tuple(file for file in wanted if file not in self.attachments)
        self._set(_joined([*(prompt.text for prompt in prompts), self.text]))

    def detach(self, attachment: Attachment) -> None:
        self.attachments = tuple(one for one in self.attachments if one is not attachment)
        self._on_change()

    def recall(self, step: int) -> None:
        if self._recalled < 0:
            self._set_aside = self.text
        if -1 <= self._recalled + step < len(self.earlier):
            self._recalled += step
            self._set(self.earlier[self._recalled] if self._recalled >= 0 else self._set_aside)

    def _set(self, text: str) -> None:
        if text != self.text:
            self._field.value = text
        self._on_change()


def is_stored(attachment: Attachment) -> bool:
    """It belongs to the message that is being edited, and its contents have stayed with the runtime."""
    return attachment.size > 0 and not attachment.data


def as_one_draft(prompts: Sequence[Prompt]) -> Prompt:
    files = (
        file for prompt in prompts for file in prompt.attachments if not (file.mention or is_stored(file))
    )
    return Prompt(_joined(prompt.text for prompt in prompts), tuple(files))


def _joined(texts: Iterable[str]) -> str:
    return "\n\n".join(filter(None, texts))
