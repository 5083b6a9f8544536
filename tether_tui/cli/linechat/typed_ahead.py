"""Keys that come during a reply. The next prompt gets them all at once, so pastes are told apart here."""

from prompt_toolkit.key_binding import KeyPress
from prompt_toolkit.keys import Keys

from tether_tui.cli.linechat.keys import ENTER, is_text
from tether_tui.sources.mentions import marked

_LINE_BREAK, _PASTED_AT = (KeyPress(Keys.BracketedPaste, text) for text in "\n@")


class TypedAhead:
    def __init__(self) -> None:
        self._keys: list[KeyPress] = []
        self._is_pasting = False  # on a terminal that does not mark a paste

    @property
    def text(self) -> str:
        """As marked text."""
        text = ""
        for press in self._keys:
            if press.key == Keys.Backspace:
                text = text[:-1]
            elif press.key in ENTER:
                text += "\n"
            elif press.key == Keys.BracketedPaste:
                text += marked(press.data)
            elif is_text(press):
                text += press.data
        return text

    def add(self, keys: list[KeyPress]) -> None:
        """Keys that have come together. Typed lines never do."""
        self._is_pasting |= bool(_inner_enters(keys))
        self._keys += (_PASTED_AT if self._is_pasting and press.key == "@" else press for press in keys)

    def note_pause(self) -> None:
        self._is_pasting = False

    def drop_last_enter(self) -> None:
        while self._keys and self._keys[-1].key in ENTER:
            self._keys.pop()

    def take(self) -> list[KeyPress]:
        """Its lines are one message, which the prompt must not take for a paste."""
        keys, self._keys = self._keys, []
        for index in _inner_enters(keys):
            keys[index] = _LINE_BREAK
        return keys


def _inner_enters(keys: list[KeyPress]) -> list[int]:
    """The places of those that more text follows."""
    texts = [index for index, press in enumerate(keys) if is_text(press)]
    return [index for index in texts[:-1] if keys[index].key in ENTER]
