"""httpx's transport on our own sockets, which can be opened before there is a request for them."""
# ruff: noqa: ASYNC109  # httpcore names the parameters

import asyncio
import ssl
import time
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from weakref import WeakSet

import httpcore
import httpx

from tether_tui.llm.sockets import Socket

# Routers forget an idle connection without telling either end, so none is trusted for longer than this.
KEEP_SECONDS = 30
_REFRESH_SECONDS = 20

_HostAndPort = tuple[str, int]


class DirectTransport(httpx.AsyncHTTPTransport):
    """For servers that are reached without a proxy."""

    def __init__(self, certificates: ssl.SSLContext, pause: float) -> None:
        self._certificates = certificates
        self._sockets = _Sockets(pause)
        self._pool = httpcore.AsyncConnectionPool(
            certificates, max_connections=None, keepalive_expiry=KEEP_SECONDS, network_backend=self._sockets
        )

    def connect_ahead(self, url: httpx.URL, patience: float) -> None:
        """Starts to open a connection, unless a fresh one is open. Nothing is sent on it."""
        is_secure = url.scheme == "https"
        address = (url.raw_host.decode(), url.port or (443 if is_secure else 80))
        self._sockets.open_spare(address, self._certificates if is_secure else None, patience)

    async def aclose(self) -> None:
        await self._sockets.close_spares()
        await super().aclose()


class _Sockets(httpcore.AsyncNetworkBackend):
    def __init__(self, pause: float) -> None:
        self._pause = pause
        self._open: defaultdict[_HostAndPort, WeakSet[Socket]] = defaultdict(WeakSet)
        self._spares: dict[_HostAndPort, asyncio.Task[Socket | None]] = {}

    async def connect_tcp(
        self,
        host: str,
        port: int,
        timeout: float | None = None,
        local_address: str | None = None,
        socket_options: Iterable[httpcore.SOCKET_OPTION] | None = None,
    ) -> Socket:
        opening = self._spares.pop((host, port), None)
        if opening and (spare := await opening) and not spare.is_stale:
            return spare
        return await self._connect((host, port), timeout)

    def open_spare(self, address: _HostAndPort, certificates: ssl.SSLContext | None, patience: float) -> None:
        is_opening = address in self._spares and not self._spares[address].done()
        lately = time.monotonic() - _REFRESH_SECONDS
        if not is_opening and not any(one.last_used > lately and one.is_free for one in self._open[address]):
            self._spares[address] = asyncio.create_task(self._spare(address, certificates, patience))

    async def close_spares(self) -> None:
        for opening in self._spares.values():
            opening.cancel()
        for spare in await asyncio.gather(*self._spares.values(), return_exceptions=True):
            if isinstance(spare, Socket):
                spare.close()

    async def _connect(self, address: _HostAndPort, patience: float | None) -> Socket:
        self._open[address].add(socket := await Socket.connect(*address, self._pause, patience))
        return socket

    async def _spare(
        self, address: _HostAndPort, certificates: ssl.SSLContext | None, patience: float
    ) -> Socket | None:
        with suppress(httpcore.ConnectError, httpcore.ConnectTimeout):  # the real request will report it
            socket = await self._connect(address, patience)
            if certificates:
                await socket.start_tls(certificates, address[0], patience)
            socket.set_aside(KEEP_SECONDS)
            return socket
        return None
