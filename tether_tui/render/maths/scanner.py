"""Reads LaTeX a token at a time: a command, a number or one character, and "" at the end."""

import re

from tether_tui.render.maths.nodes import UnsupportedError

_TOKEN = re.compile(r"\s*(\\[A-Za-z]+|\\.|\d+(?:(?:\.|\{,\}|,\\!\s*|,(?=\d{3}(?!\d)))\d+)*|\.\d+|\S|)", re.S)
_BRACE = re.compile(r"\\.|[{}]", re.S)


class Scanner:
    def __init__(self, latex: str) -> None:
        self._latex = latex
        self._position = 0

    def expect(self, token: str) -> None:
        if self.take() != token:
            raise UnsupportedError

    def peek(self) -> str:
        found = _TOKEN.match(self._latex, self._position)
        return found[1] if found else ""

    def take(self) -> str:
        return self.skip(_TOKEN).lstrip()

    def skip(self, pattern: re.Pattern[str]) -> str:
        found = pattern.match(self._latex, self._position)
        self._position = found.end() if found else self._position
        return found[0] if found else ""

    def verbatim_argument(self) -> str:
        self.expect("{")
        start, depth = self._position, 1
        for found in _BRACE.finditer(self._latex, start):
            depth += {"{": 1, "}": -1}.get(found[0], 0)
            if not depth:
                self._position = found.end()
                return self._latex[start : found.start()]
        raise UnsupportedError

    def take_digit(self) -> str:
        """Only the first digit of the number that comes next."""
        digit = self.peek()[0]
        self._position = self._latex.index(digit, self._position) + 1
        return digit
