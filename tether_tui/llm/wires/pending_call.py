"""A tool call whose arguments are still arriving."""

from collections.abc import Iterator
from contextlib import suppress

from tether_tui.core import jsontext, limits
from tether_tui.core.errors import TetherError
from tether_tui.core.messages import ToolCall
from tether_tui.core.text import one_line, quantity


class PendingCall:
    def __init__(self, call_id: str, name: str, given_id: object) -> None:
        self.id = call_id
        self.name = name
        self.given_id = given_id  # the server's, which may be missing or used before
        self.fragments: list[str] = []
        self.is_announced = False
        self.is_closed = False  # the provider has said that its arguments are complete
        self._size = 0

    def add(self, fragment: str) -> None:
        self.fragments.append(fragment)
        self._size += len(fragment)
        if self._size > limits.ARGUMENT_CHARACTERS and not self.is_announced:  # the guard checks the others
            limit = quantity(limits.ARGUMENT_CHARACTERS)
            raise TetherError(
                "limit", f"A tool call's arguments are longer than the limit of {limit} characters."
            )

    def complete(self, *, was_cut: bool) -> ToolCall | None:
        """The call, or None if the reply was cut off before its arguments were whole."""
        text = "".join(self.fragments).strip()
        if was_cut and not text and not self.is_closed:
            return None
        try:
            return self._with_arguments(text)
        except ValueError as error:
            if was_cut:
                return None
            for version in self._restarted_arguments(text):
                with suppress(ValueError):
                    return self._with_arguments(version)
            return ToolCall(self.id, self.name, fault=f"{error}: {one_line(text)}")

    def repeats(self, earlier: PendingCall) -> bool:
        if (self.given_id, self.name) != (earlier.given_id, earlier.name):
            return False
        calls = (self.complete(was_cut=False), earlier.complete(was_cut=False))
        mine, theirs = (call and (jsontext.parse(call.arguments), call.fault) for call in calls)
        return mine == theirs

    def _with_arguments(self, text: str) -> ToolCall:
        arguments = jsontext.parse(text or "null")
        if not isinstance(arguments, dict | None):
            raise ValueError("they are not a JSON object")
        return ToolCall(self.id, self.name, text if arguments else "{}")

    def _restarted_arguments(self, text: str) -> Iterator[str]:
        """What the arguments may be, if the server sent them again from the start instead of continuing.

        What is discarded must be a beginning of what is kept, so two different calls never pass as one.
        """
        *earlier, last = self.fragments
        whole = "".join(last.split())

        def begins_it(version: str) -> bool:
            return whole.startswith("".join(version.split()).rstrip('"}]'))

        if begins_it("".join(earlier)) or all(map(begins_it, earlier)):
            yield last
        if text.startswith("{}"):
            yield text.removeprefix("{}")
        if text == text[: len(text) // 2] * 2:
            yield text[: len(text) // 2]
