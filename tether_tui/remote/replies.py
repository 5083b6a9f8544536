"""What a WebSocket carries down besides envelopes: the answers to the commands that came up it."""

from typing import Any

from msgspec import Struct

from tether_tui.core.errors import Failure


class CommandDone(Struct, frozen=True, tag="command.done"):
    """Answers a command that carried a `ref`."""

    ref: Any
    answer: Any


class CommandFailed(Struct, frozen=True, tag="command.failed"):
    """`ref` is null if the command had none, or could not be read."""

    ref: Any
    error: Failure
