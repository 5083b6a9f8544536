"""Structured output: the value so far while it streams, and the check at the end."""

import re
from typing import Any

lazy from pydantic_core import from_json

from tether_tui.config.schemas import mismatch
from tether_tui.core import jsontext
from tether_tui.core.errors import TetherError

# Parsing again only after this much growth keeps the total work proportional to the text.
_GROWTH = 1.06
_FENCE = re.compile(r"\A\s*```\w*\n|\n`{1,3}\s*\Z")


class GrowingValue:
    def __init__(self) -> None:
        self.value: Any = None
        self._size = 0
        self._parsed_at = 0

    def has_grown(self, pieces: list[str]) -> bool:
        """Takes all the text so far, once after each new piece."""
        self._size += len(pieces[-1])
        if self._size < self._parsed_at * _GROWTH:
            return False
        self._parsed_at = self._size
        text = _FENCE.sub("", "".join(pieces))
        try:
            value = from_json(text, allow_inf_nan=False, allow_partial="trailing-strings")
        except ValueError:
            return False
        before, self.value = self.value, value
        return bool(value != before)


def checked(text: str, schema: str) -> Any:
    hint = "Try again, or choose a model that follows schemas."
    try:
        value = jsontext.parse(_FENCE.sub("", text))
    except ValueError as error:
        raise TetherError("schema", f"The reply is not JSON: {error}.", hint) from None
    try:
        problem = mismatch(value, jsontext.parse(schema))
    except ValueError as error:
        raise TetherError("schema", f"The schema is not JSON: {error}.") from None
    if problem:
        raise TetherError("schema", f"The reply does not fit the schema: {problem}.", hint)
    return value
