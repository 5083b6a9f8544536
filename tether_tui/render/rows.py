"""Rows of styled text, and fitting text into them."""

import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cache

from msgspec import Struct

from tether_tui.render.widths import fit, width_of


class Clickable(Struct, frozen=True):
    """The roles of a span that does something when it is clicked."""

    roles: str
    target: Hashable


# Text and its roles, such as "strong link". Roles decide how the text looks, and nothing else.
Span = tuple[str, str | Clickable]

DENSE = "\u2e80-\u9fff\uac00-\ud7af\uf900-\ufaff\uff00-\uffef"
_NEVER_FIRST = "，。、；：！？）」』》”’"
_LAST_SPACE = re.compile(r"(?s).*\S +(?=\S)")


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

    def target_at(self, column: int) -> Hashable | None:
        for text, style in self.spans:
            if (column := column - width_of(text)) < 0:
                return style.target if isinstance(style, Clickable) else None
        return None

    def marked(self, start: int, stop: int, role: str) -> Row:
        """With `role` added to `text[start:stop]`."""
        body = self.spans[self.gutter :]
        inside = with_role(cut(body, start, stop), role)
        spans = (*self.spans[: self.gutter], *cut(body, 0, start), *inside, *cut(body, stop, len(self.text)))
        return Row(spans, self.gutter, self.end, self.fill)


BLANK = Row()


def with_role(spans: Iterable[Span], role: str) -> tuple[Span, ...]:
    return tuple([(text, _plus_role(style, role)) for text, style in spans])


def _plus_role(style: str | Clickable, role: str) -> str | Clickable:
    return f"{style} {role}" if isinstance(style, str) else Clickable(f"{style.roles} {role}", style.target)


def with_target(spans: Iterable[Span], target: Hashable) -> tuple[Span, ...]:
    """`Row.target_at` gives the target back. A span that has one already keeps its own."""
    return tuple(
        (text, Clickable(style, target) if isinstance(style, str) else style) for text, style in spans
    )


def targets_in(spans: Iterable[Span]) -> list[Hashable]:
    """Each target once, in order."""
    return list(dict.fromkeys(style.target for _, style in spans if isinstance(style, Clickable)))


def roles_of(style: str | Clickable) -> str:
    return style if isinstance(style, str) else style.roles


def width_of_spans(spans: Iterable[Span]) -> int:
    texts = [text for text, _ in spans]
    whole = "".join(texts)
    return len(whole) if whole.isascii() and whole.isprintable() else sum(map(width_of, texts))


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
    if fit(text, 0, width, at_least=0) == len(text):
        return tuple(spans)
    if width <= 0:
        return ()
    return (*cut(spans, 0, fit(text, 0, width - 1, at_least=0)), ("…", "muted"))


def spread(left: Sequence[Span], right: Sequence[Span], width: int) -> Row:
    """One row with something at each end. The left gives way."""
    right = clipped(right, width)
    room = width - width_of_spans(right)
    left = clipped(left, room - 2 if right else room)
    return Row((*left, (" " * (room - width_of_spans(left)), ""), *right))


def padded(rows: Sequence[Row], height: int) -> list[Row]:
    """Exactly `height` rows."""
    return [*rows[:height], *[BLANK] * (height - len(rows))]


def fair_shares(wanted: Sequence[int], room: int) -> list[int]:
    """Those who want little get it all, and the others divide the rest."""
    shares = list(wanted)
    for served, index in enumerate(sorted(range(len(wanted)), key=wanted.__getitem__)):
        shares[index] = max(0, min(wanted[index], room // (len(wanted) - served)))
        room -= shares[index]
    return shares


def wrap(spans: Sequence[Span], width: int, *, at_words: bool = True) -> list[Row]:
    """Joining each row's `text` and `end` gives the text back exactly, with a newline added."""
    rows = []
    first = 0  # the first span that is not yet used up
    offset = 0  # of the next row, from the start of that span
    for length, end in _breaks("".join(text for text, _ in spans), width, at_words):
        while first < len(spans) and offset >= len(spans[first][0]):
            offset -= len(spans[first][0])
            first += 1
        rest = (spans[n] for n in range(first, len(spans)))  # a slice would copy them for every row
        rows.append(Row(tuple(cut(rest, offset, offset + length)), end=end))
        offset += length + len(end)
    return rows


@cache
def _last_break_in_any_script() -> re.Pattern[str]:
    """After a space, or beside a Chinese or Japanese character. Their ranges are slow to compile."""
    return re.compile(
        f"(?s).*(?:\\S +(?=\\S)|[{DENSE}](?=[^{_NEVER_FIRST} ])|\\S(?=[{DENSE}])(?![{_NEVER_FIRST}]))"
    )


def _breaks(text: str, width: int, at_words: bool) -> Iterator[tuple[int, str]]:
    """The length of each row's text, and its `end`."""
    last_break = _LAST_SPACE if text.isascii() or max(text) < DENSE[0] else _last_break_in_any_script()
    for line in text.split("\n"):
        start = 0
        while True:
            stop = following = fit(line, start, width)
            if stop < len(line) and at_words:
                if line[stop] != " " and (found := last_break.match(line, start, stop + 1)):
                    stop = following = found.end()
                while line[following : following + 1] == " ":
                    following += 1
            if following >= len(line):
                yield stop - start, line[stop:] + "\n"
                break
            yield stop - start, line[stop:following]
            start = following
