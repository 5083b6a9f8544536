"""Runs the routes on a socket."""

import socket
from collections.abc import Collection, Iterator
from contextlib import contextmanager

import uvicorn
import websockets  # noqa: F401  # uvicorn would otherwise miss it only when a viewer connects

from tether_tui.core import limits
from tether_tui.core.errors import UsageError
from tether_tui.remote.gate import Gate
from tether_tui.remote.routes import STALL_SECONDS, make_app
from tether_tui.runtime import LocalRuntime


def listen(host: str, port: int) -> socket.socket:
    if not host:  # an unset shell variable must not open it to the whole network
        raise UsageError("--host is empty.", "To listen on every address, give 0.0.0.0.")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=512)
    except OSError as error:
        message = f"Cannot listen on {host}, port {port}: {error.strerror}."
        raise UsageError(message, "Choose another with --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # connections inherit it
    return listener


class Server(uvicorn.Server):
    def __init__(
        self, runtime: LocalRuntime, token: str, names: Collection[str], stall_seconds: float = STALL_SECONDS
    ) -> None:
        app = Gate(make_app(runtime, stall_seconds), token, names)
        super().__init__(
            uvicorn.Config(
                app,
                lifespan="off",
                log_level="critical",
                proxy_headers=False,
                ws_max_size=limits.REMOTE_REQUEST_BYTES,
                ws_per_message_deflate=False,
                timeout_graceful_shutdown=1,
            )
        )

    def stop(self) -> None:
        self.should_exit = True

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """uvicorn would raise the signal again as it ends, before the runtime has saved its turns."""
        yield
