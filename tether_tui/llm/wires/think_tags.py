"""Separates a leading `<think>` block from the answer, wherever its tags were split."""

from tether_tui.core.updates import Text, Thinking, Update

_OPEN, _CLOSE = "<think>", "</think>"
_MOST_HELD = 100  # characters; leading white space is not held back for ever


class ThinkTags:
    def __init__(self) -> None:
        self.is_past = False  # the block is over, or there is none
        self._is_inside = False
        self._held = ""

    def feed(self, text: str) -> list[Update]:
        text, self._held = self._held + text, ""
        if not self._is_inside:
            start = text.lstrip()
            if len(start) < len(_OPEN) and _OPEN.startswith(start) and len(text) < _MOST_HELD:
                self._held = text
                return []
            if not start.startswith(_OPEN):
                self.is_past = True
                return [Text(text)]
            self._is_inside, text = True, start.removeprefix(_OPEN)
        thinking, closed, answer = text.partition(_CLOSE)
        if closed:
            self.is_past = True
        elif (mark := thinking.rfind("<")) >= 0 and _CLOSE.startswith(thinking[mark:]):
            thinking, self._held = thinking[:mark], thinking[mark:]
        return [update for update in (Thinking(thinking), Text(answer)) if update.text]

    def flush(self) -> list[Update]:
        held, self._held = self._held, ""
        return [Thinking(held) if self._is_inside else Text(held)] if held else []
