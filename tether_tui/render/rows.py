"""Rows of styled text, and fitting text into them."""

import re
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct
from rich.cells import cell_len, get_character_cell_size

from tether_tui.core.text import printable

# Text and its roles, such as "strong link". A role with `=` in it says what a click does.
Span = tuple[str, str]

_DENSE = "\u2e80-\u9fff\uac00-\ud7af\uf900-\ufaff\uff00-\uffef"
_NEVER_FIRST = "，。、；：！？）」』》”’"
# The last place where a line may break: after a space, or beside a Chinese or Japanese character.
_LAST_BREAK = re.compile(
    f"(?s).*(?:\\S +(?=\\S)|[{_DENSE}](?=[^{_NEVER_FIRST} ])|\\S(?=[{_DENSE}])(?![{_NEVER_FIRST}]))"
)
_JOINER, _EMOJI_FORM = "\u200d", "\ufe0f"


class Row(Struct, frozen=True, cache_hash=True):
    """Spans keep their source text. Only `shown` text may reach a terminal."""

    spans: tuple[Span, ...] = ()
    gutter: int = 0  # how many of the first spans are decoration, which is never copied
    end: str = "\n"  # what follows in the source; for a wrapped row, whatever the break swallowed
    fill: str = ""  # the roles of the empty rest of the row

    @property
    def text(self) -> str:
        return "".join(text for text, _ in self.spans[self.gutter :])

    @property
    def indent(self) -> int:
        return width_of_spans(self.spans[: self.gutter])

    def offset_at(self, column: int) -> int:
        """How many characters of `text` come before this column."""
        return fit(self.text, 0, column - self.indent, at_least=0)

    def roles_at(self, column: int) -> list[str]:
        for text, roles in self.spans:
            if (column := column - width_of(text)) < 0:
                return roles.split()
        return []

    def marked(self, start: int, stop: int, role: str) -> "Row":
        """With `role` added to `text[start:stop]`."""
        body = self.spans[self.gutter :]
        inside = ((text, f"{roles} {role}") for text, roles in cut(body, start, stop))
        spans = (*self.spans[: self.gutter], *cut(body, 0, start), *inside, *cut(body, stop, len(self.text)))
        return Row(spans, self.gutter, self.end, self.fill)


def shown(text: str) -> str:
    return text if text.isprintable() else printable(text).replace("\t", "    ").replace("\n", "␊")


def width_of(text: str) -> int:
    text = shown(text)
    return len(text) if text.isascii() else cell_len(text)


def width_of_spans(spans: Iterable[Span]) -> int:
    return sum(width_of(text) for text, _ in spans)


def fit(text: str, start: int, width: int, at_least: int = 1) -> int:
    """Where the longest run from `start` that is at most `width` cells wide ends."""
    run = text[start : start + max(width, 0) + 1]
    if run.isascii() and run.isprintable():
        return min(len(text), start + max(width, at_least))
    end, used, last, is_joined = start, 0, 0, False
    for character in text[start : start + max(width, 1) * 8]:
        if character == _EMOJI_FORM:
            size = int(last == 1 and cell_len(text[end - 1 : end + 1]) == 2)
        elif not character.isprintable():
            size = last = width_of(character)
        else:
            size = last = 0 if is_joined else get_character_cell_size(character)
        is_joined = character == _JOINER and not is_joined
        if (used := used + size) > width and end - start >= at_least:
            return end - (character == _EMOJI_FORM and end - start > 1)
        end += 1
    return end


def cut(spans: Iterable[Span], start: int, stop: int) -> Iterator[Span]:
    for text, roles in spans:
        if stop <= 0:
            return
        if part := text[max(start, 0) : stop]:
            yield part, roles
        start, stop = start - len(text), stop - len(text)


def clipped(spans: Sequence[Span], width: int) -> tuple[Span, ...]:
    """As much as fits on one row, with an ellipsis if that is not all."""
    text = "".join(text for text, _ in spans)
    if fit(text, 0, width, 0) == len(text):
        return tuple(spans)
    return (*cut(spans, 0, fit(text, 0, width - 1, 0)), ("…", "muted")) if width > 0 else ()


def spread(left: Sequence[Span], right: Sequence[Span], width: int) -> Row:
    """One row with something at each end. The left gives way."""
    right = clipped(right, width)
    left = clipped(left, width - width_of_spans(right) - 2 * bool(right))
    return Row((*left, (" " * (width - width_of_spans((*left, *right))), ""), *right))


def wrap(spans: Sequence[Span], width: int, *, at_words: bool = True) -> list[Row]:
    """Joining each row's `text` and `end` gives the text back exactly, with a newline added."""
    text = "".join(text for text, _ in spans)
    rows, position = [], 0
    first, first_at = 0, 0  # the first span that is not yet used up, and where it starts
    for line in text.split("\n"):
        start = 0
        while True:
            stop = following = fit(line, start, width)
            if stop < len(line) and at_words:
                if line[stop] != " " and (found := _LAST_BREAK.match(line, start, stop + 1)):
                    stop = following = found.end()
                while line[following : following + 1] == " ":
                    following += 1
            while first < len(spans) and first_at + len(spans[first][0]) <= position + start:
                first, first_at = first + 1, first_at + len(spans[first][0])
            inside = cut(
                (spans[n] for n in range(first, len(spans))),
                position + start - first_at,
                position + stop - first_at,
            )
            is_last = following >= len(line)
            rows.append(Row(tuple(inside), end=line[stop:following] + "\n" * is_last))
            if is_last:
                break
            start = following
        position += len(line) + 1
    return rows
