"""Turns one whole escape sequence, or a run of plain text, into events, by way of Textual's parser."""

import re
from collections.abc import Iterable

from textual import constants, events
from textual._keyboard_protocol import MODIFIER_FUNCTIONAL_KEYS
from textual._xterm_parser import XTermParser
from textual.keys import Keys
from textual.message import Message

# The kitty protocol: CSI key : shifted key : key on a US layout ; modifiers : event ; text u
_KITTY_KEY = re.compile(r"\x1b\[(\d{1,7})(?::\d*(?::(\d{1,7}))?)?(?:;(\d{0,3})(?::\d)?(?:;(\d*))?)?u")
_CHORD_BITS = 0b111110  # alt, ctrl, super, hyper and meta: every modifier but shift and the locks
_CHORD_NAMES = frozenset({"alt", "ctrl", "super", "hyper", "meta"})
_LOCKS = {"caps_lock", "num_lock", "scroll_lock"}
_NOT_KEYS = frozenset({*MODIFIER_FUNCTIONAL_KEYS, *_LOCKS, Keys.Ignore.value})
_FUNCTIONAL_CODES = range(0xE000, 0xF900)
# The Russian layout by position, for terminals that do not say which key of a US layout was pressed.
_US_KEYS = dict(
    zip(map(ord, "йцукенгшщзхъфывапролджэячсмитьбюі"), b"qwertyuiop[]asdfghjkl;'zxcvbnm,.s", strict=True)
)


class KeyParser:
    """A sequence that it does not know is dropped, not typed."""

    def __init__(self) -> None:
        self._parser = XTermParser()
        # Sequences arrive here whole, so Textual's parser has no reason to wait for more.
        vars(constants)["ESCAPE_DELAY"] = 1e-9

    def parse(self, sequence: str) -> Iterable[Message]:
        try:
            parsed = list(self._parser.feed(_on_a_latin_layout(sequence)))
            list(self._parser.tick())
        except ValueError, OverflowError:  # a number that is no key, after which it parses no more
            self._parser, parsed = XTermParser(), []
        for event in parsed:
            if isinstance(event, events.Key):
                *modifiers, key = event.key.split("+")
                if key in _NOT_KEYS:
                    continue
                if not _CHORD_NAMES.isdisjoint(modifiers):
                    event.character = None
            yield event


def _on_a_latin_layout(sequence: str) -> str:
    """Names a chord by its Latin key, and drops the alternate keys, which Textual cannot parse."""
    if not (match := _KITTY_KEY.fullmatch(sequence)):
        return sequence
    code, us_code, modifiers, text = int(match[1]), match[2], int(match[3] or 0), match[4]
    if modifiers and (modifiers - 1) & _CHORD_BITS and not text:
        # A Latin key keeps its own name, so that Ctrl+C is on the C key of Dvorak and AZERTY.
        if code > 127 and code not in _FUNCTIONAL_CODES:
            code = int(us_code) if us_code else _US_KEYS.get(code, code)
        return f"\x1b[{code};{modifiers}u"
    return f"\x1b[{code};{modifiers or ''};{text}u" if text else f"\x1b[{code};{modifiers or ''}u"
