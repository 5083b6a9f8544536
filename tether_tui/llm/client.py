"""The client seam: a request goes in, updates come out."""

from collections.abc import AsyncGenerator, Callable

from tether_tui.core.request import Request
from tether_tui.core.updates import Update

# A client makes one attempt, and reports a failure as its last update rather than by raising.
Client = Callable[[Request], AsyncGenerator[Update]]
