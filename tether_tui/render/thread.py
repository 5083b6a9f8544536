"""The messages of a conversation as they are drawn, with the turn and the weight of each."""

from bisect import bisect_right
from itertools import accumulate

from tether_tui.core.conversation import ConversationState
from tether_tui.core.messages import Message
from tether_tui.render.continuation import rejoined
lazy from tether_tui.render.message import TurnPosition

# A message's share of the scrollbar, in characters: a long prompt is folded, and even one word takes rows.
_HEAVIEST_PROMPT = 600
_EMPTY_WEIGHT = 150


class Thread:
    def __init__(self) -> None:
        self.messages: list[Message] = []  # the last may still be arriving
        self._stored: tuple[Message, ...] = ()
        self._is_busy = False
        self._weights = [0]  # of all the stored messages before each
        self._turns: dict[int, TurnPosition] = {}  # by index, for those that have been asked for

    def update(self, state: ConversationState) -> None:
        if state.messages is not self._stored:
            self._stored = state.messages
            self.messages = list(rejoined(state.messages))
            self._weights = [0, *accumulate(map(_weight, self.messages))]
            self._turns = {}
        was_streaming = len(self.messages) > len(self._stored)
        del self.messages[len(self._stored) :]
        if state.streaming and state.messages and state.messages[-1].role == "continuation":
            self.messages = list(rejoined((*state.messages, state.streaming)))
            self._turns = {}
        elif state.streaming:
            self.messages.append(state.streaming)
        was_busy, self._is_busy = self._is_busy, state.is_busy
        if state.streaming or was_streaming or was_busy != state.is_busy:
            start = self._start_of_turn(len(self.messages) - 1)
            self._turns = {index: turn for index, turn in self._turns.items() if index < start}

    def turn(self, index: int) -> TurnPosition:
        """The same object for as long as none of its replies changes."""
        if index not in self._turns:
            start = stop = self._start_of_turn(index)
            while stop < len(self.messages) - 1 and self._follows_a_reply(stop + 1):
                stop += 1
            replies, is_latest = tuple(self.messages[start : stop + 1]), stop == len(self.messages) - 1
            is_over = not (is_latest and self._is_busy)
            self._turns[index] = TurnPosition(replies, index - start, is_over, is_latest)
        return self._turns[index]

    def fraction(self, index: int, within: float) -> float:
        """How far through the messages this point of one of them is, by their lengths."""
        return (self._weights[index] + within * _weight(self.messages[index])) / self._total_weight

    def at_fraction(self, fraction: float) -> tuple[int, float]:
        """The inverse of `fraction`. The index may be one past the last message."""
        weight = min(max(fraction, 0), 1) * self._total_weight
        index = bisect_right(self._weights, weight) - 1
        if index >= len(self.messages):
            return index, 0
        return index, (weight - self._weights[index]) / _weight(self.messages[index])

    @property
    def _total_weight(self) -> int:
        return max(1, self._weights[-1] + sum(map(_weight, self.messages[len(self._stored) :])))

    def _start_of_turn(self, index: int) -> int:
        while index > 0 and self._follows_a_reply(index):
            index -= 1
        return index

    def _follows_a_reply(self, index: int) -> bool:
        return self.messages[index - 1].role == self.messages[index].role == "assistant"


def _weight(message: Message) -> int:
    length = len(message.text)
    return _EMPTY_WEIGHT + (min(length, _HEAVIEST_PROMPT) if message.role == "user" else length)
