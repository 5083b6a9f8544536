"""Runs the routes on a socket."""

import asyncio
import socket
import struct
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager

import uvicorn
import websockets  # noqa: F401  # uvicorn would otherwise miss it only when a viewer connects

from tether_tui.core import limits
from tether_tui.core.errors import UsageError
from tether_tui.remote.gate import Gate, Tickets, with_cors
from tether_tui.remote.routes import make_app
from tether_tui.runtime import LocalRuntime

STALL_SECONDS = 15  # a viewer that takes nothing for this long is disconnected
_RESET_ON_CLOSE = struct.pack("ii", 1, 0)  # SO_LINGER with no time to linger


def listen(host: str, port: int) -> socket.socket:
    if not host:  # an unset shell variable must not open it to the whole network
        raise UsageError("--host is empty.", "To listen on every address, give 0.0.0.0.")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=512)
    except OSError as error:
        reason = str(error.strerror).partition(" (while")[0]  # the rest repeats the address
        hint = "Choose another with --port or --host."
        raise UsageError(f"Cannot listen on {host}, port {port}: {reason}.", hint) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # connections inherit it
    return listener


class Server(uvicorn.Server):
    def __init__(
        self,
        runtime: LocalRuntime,
        token: str,
        names: Collection[str],
        stall_seconds: float = STALL_SECONDS,
        origins: Collection[str] = (),
    ) -> None:
        self._stall_seconds = stall_seconds
        # For each connection that is behind: how many bytes wait for it, and when it last took some.
        self._backlogs: dict[asyncio.Transport, tuple[int, float]] = {}
        tickets = Tickets()
        app = with_cors(Gate(make_app(runtime, tickets), token, tickets, names, origins), origins)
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

    async def on_tick(self, counter: int) -> bool:
        self._disconnect_stalled_viewers()
        return await super().on_tick(counter)

    def _disconnect_stalled_viewers(self) -> None:
        """Ending the response is not enough: a polite close waits for the viewer to take what is unsent."""
        now, before, self._backlogs = time.monotonic(), self._backlogs, {}
        for transport in [connection.transport for connection in self.server_state.connections]:
            if not (waiting := transport.get_write_buffer_size()):
                continue
            waited, since = before.get(transport, (waiting, now))
            if waiting < waited:
                since = now
            if now - since < self._stall_seconds:
                self._backlogs[transport] = (waiting, since)
                continue
            connection = transport.get_extra_info("socket")
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _RESET_ON_CLOSE)
            transport.abort()

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """uvicorn would raise the signal again as it ends, before the runtime has saved its turns."""
        yield
