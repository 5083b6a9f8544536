"""Who a runtime works for. This is the whole of what `Launch.is_attended` decides."""

from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from tether_tui.config.settings import Settings
from tether_tui.core.errors import TetherError


class Person:
    """Answers questions, and sees a screen that Tether keeps ready and up to date."""

    can_answer = True

    def settings(self, configured: Settings) -> Settings:
        return configured

    def while_waiting(self, start_errand: Callable[[], object]) -> None:
        start_errand()

    def hand_over(self, unsaved: str, database: Path | None) -> None:
        """The screen is about to go, and these words with it."""
        raise TetherError("storage", f"This could not be saved in {database}:\n\n{unsaved}")


class Program:
    """Answers nothing, reads every envelope, and gets exactly the requests that it asks for."""

    can_answer = False

    def settings(self, configured: Settings) -> Settings:
        """It gets only the tools that it names, and no text is dropped from what it reads."""
        stream = configured.stream
        lossless = replace(stream, overflow="wait") if stream.overflow == "drop" else stream
        return replace(configured, allow=(), stream=lossless)

    def while_waiting(self, start_errand: Callable[[], object]) -> None:
        """It does not wait between turns, so there is no time to use."""

    def hand_over(self, unsaved: str, database: Path | None) -> None:
        """It has had the words already, and the error too."""


Audience = Person | Program
