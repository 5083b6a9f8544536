"""Gives a growing text to the parser in slices, with plain newlines and no line too long to handle."""

import re

LONGEST_LINE = 8000
_SLICE = re.compile(r"(?:[^\r\n]*[\r\n]){0,64}[^\r\n]*")
_SLICE_CHARACTERS = 4096
_MARGIN = re.compile(r"[ \t>]{0,80}")

# Unicode reserves these three for a program's own use. The first two surround a line break that was
# forced on a long line, and the third stands for the part of a paragraph that is already final.
BREAK_START, BREAK_END, STAND_IN = "\ufdd0", "\ufdd1", "\ufdd2"
_RESERVED = re.compile(f"[{BREAK_START}-{STAND_IN}]")
_FORCED_BREAK = re.compile(f"{BREAK_START}\n?(?:[ \t>]*{BREAK_END})?|^[ \t>]*{BREAK_END}", re.M)


class Feed:
    def __init__(self) -> None:
        self.position = 0  # in the text
        self._line = ""  # as much of the last line as has been given out

    def next_slice(self, text: str) -> str:
        found = _SLICE.match(text, self.position, self.position + _SLICE_CHARACTERS)
        new = found[0] if found else ""
        follows_return = text[self.position - 1 : self.position] == "\r"
        self.position += len(new)
        if follows_return:
            new = new.removeprefix("\n")
        new = _RESERVED.sub("\ufffd", new.replace("\r\n", "\n").replace("\r", "\n"))
        room = LONGEST_LINE - len(self._line)
        if len(new.partition("\n")[0]) > room:  # a slice is too short for any other of its lines to overflow
            margin = _MARGIN.findall(self._line[:100])[0]  # it keeps the rest inside the same list or quote
            new = f"{new[:room]}{BREAK_START}\n{margin}{BREAK_END}{new[room:]}"
        self._line = (self._line + new).rpartition("\n")[2]
        return new


def without_forced_breaks(text: str) -> str:
    return _FORCED_BREAK.sub("", text) if BREAK_START in text or BREAK_END in text else text
