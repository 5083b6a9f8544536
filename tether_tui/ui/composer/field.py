"""The field in which a message is written."""

import re
from functools import lru_cache
from itertools import accumulate, pairwise

from rich.text import Text

from tether_tui.core.conversation import Fold, Prompt, Readings
from tether_tui.sources.mentions import (
    dropped_files,
    fences_in,
    marked,
    mention,
    mentions_in,
    rewritten,
    unmarked,
    without_mention,
)
from tether_tui.ui.widgets.field import TextField, can_be_shown

_EDGE = 200  # characters at each end of a long text that may stay in sight
_OPENING_WORDS = re.compile(r"[^\n]*\s|")


class MessageField(TextField):
    """Turns a drop into mentions, and holds marked text, so that it knows which `@` the user typed."""

    @property
    def prompt(self) -> Prompt:
        pieces = self._pieces(self.text)
        places = pairwise(accumulate((len(text) for text, _ in pieces), initial=0))
        folds = tuple(place for place, (_, is_folded) in zip(places, pieces, strict=True) if is_folded)
        return Prompt(self.value, mentions=self.mentions, folds=folds)

    @prompt.setter
    def prompt(self, prompt: Prompt) -> None:
        folds = prompt.folds or _guessed_folds(prompt.text)
        cuts = pairwise([0, *(cut for fold in folds for cut in fold), len(prompt.text)])
        parts = ((marked(prompt.text[slice(*cut)], prompt.mentions), cut in folds) for cut in cuts)
        self._show(
            "".join(self._folded(text) if is_folded else self._shown(text) for text, is_folded in parts)
        )

    @property
    def value(self) -> str:
        return unmarked(self._expanded(self.text))

    @value.setter
    def value(self, value: str) -> None:
        self.prompt = rewritten(self.prompt, value)

    @property
    def selected_value(self) -> str:
        return unmarked(super().selected_value)

    @property
    def mentions(self) -> tuple[Readings, ...]:
        """Those that were typed. This runs at each key, so a long paste that holds none is not searched."""
        pieces = self._pieces(self.text)
        return tuple(mentions_in("".join(_gist(text) if is_folded else text for text, is_folded in pieces)))

    def mentions_in(self, text: str) -> tuple[Readings, ...]:
        """Those that would attach if the field were given this text."""
        return rewritten(self.prompt, text).mentions

    def remove_mention(self, name: str) -> None:
        parts = ((without_mention(text, name), is_folded) for text, is_folded in self._pieces(self.text))
        self._show("".join(self._folded(text) if is_folded else text for text, is_folded in parts))

    def paste(self, text: str) -> None:
        if paths := dropped_files(text):
            gap = " " if self.before_cursor[-1:].strip() else ""
            self.write(gap + "".join(f"{mention(path)} " for path in paths))
        else:
            self.write(marked(text))

    def get_line(self, line_index: int) -> Text:
        line = super().get_line(line_index)
        line.plain = unmarked(line.plain)
        return line


@lru_cache(maxsize=8)
def _gist(folded: str) -> str:
    """As much of a folded text as bears on mentions."""
    return folded if "@" in folded else f"\n{fences_in(folded)}\n"


def _guessed_folds(text: str) -> tuple[Fold, ...]:
    """For a long text whose pastes are not known. Its first and last words are the likeliest to be typed."""
    if len(text) <= 2 * _EDGE or can_be_shown(text):
        return ()
    first, last = (_OPENING_WORDS.findall(edge)[0] for edge in (text[:_EDGE], text[-_EDGE:][::-1]))
    return ((len(first), len(text) - len(last)),)
