"""A socket for httpcore that wakes less often, and that knows when it went stale before a request."""
# ruff: noqa: ASYNC109  # httpcore names the parameters

import asyncio
import selectors
import ssl
import time
from collections.abc import Iterator
from contextlib import contextmanager
from socket import SOCK_STREAM
from typing import Any, Self, cast

import httpcore
from aiohappyeyeballs import start_connection

from tether_tui.llm.chunks import ChunkJoiner

_LARGE_READ_BYTES = 16 * 1024
_PROMPT_READS = 8  # the first reads of a response are never delayed: the first token is among them
_RESET_SECONDS = 2  # a reset later than this may come from a server that had started on the request


class Socket(asyncio.Protocol, httpcore.AsyncNetworkStream):
    """Being woken costs more than parsing a token does, so a dense stream is read once in each `pause`."""

    def __init__(self, pause: float) -> None:
        self.last_used = time.monotonic()
        self._pause = pause
        self._half_round_trip = 0.0
        self._arrived = bytearray()
        self._joiner = ChunkJoiner()
        self._has_news = asyncio.Event()
        self._ending: Exception | None = None  # EOFError for a clean one
        self._reads = 0  # since the request was written
        self._next_read = 0.0
        self._was_idle = False  # before the request was written
        self._is_awaited = False
        self._expiry: asyncio.TimerHandle | None = None

    @classmethod
    async def connect(cls, host: str, port: int, pause: float, patience: float | None) -> Self:
        loop = asyncio.get_running_loop()
        with _as_connect_errors():
            async with asyncio.timeout(patience):
                addresses = await loop.getaddrinfo(host, port, type=SOCK_STREAM)
                # asyncio's own race of addresses leaves the winner open if it is stopped just then.
                connected = await start_connection(addresses, happy_eyeballs_delay=0.25)
                _, socket = await loop.create_connection(lambda: cls(pause), sock=connected)
        return socket

    @property
    def is_stale(self) -> bool:
        """Whether the server has closed it, or said something, while no request was open."""
        if self._ending or self._arrived or self._tcp.is_closing():
            return True
        with selectors.DefaultSelector() as selector:  # the event loop may not have looked yet
            selector.register(self._tcp.get_extra_info("socket"), selectors.EVENT_READ)
            return bool(selector.select(0))

    @property
    def is_free(self) -> bool:
        return not self._is_awaited and not self.is_stale

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._tcp = self._transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        self._arrived += self._joiner.feed(data)
        self._has_news.set()
        if len(self._arrived) >= _LARGE_READ_BYTES:
            self._tcp.pause_reading()  # until it is asked for more, so that TCP slows the server

    def connection_lost(self, error: Exception | None) -> None:
        self._ending = error or EOFError()
        self._has_news.set()

    async def start_tls(
        self, ssl_context: ssl.SSLContext, server_hostname: str | None = None, timeout: float | None = None
    ) -> Self:
        if self._transport is self._tcp:  # one that was opened ahead is secure already
            started = time.monotonic()
            with _as_connect_errors():
                async with asyncio.timeout(timeout):
                    secure = await asyncio.get_running_loop().start_tls(
                        self._tcp, self, ssl_context, server_hostname=server_hostname
                    )
            self._transport, self.last_used = cast(asyncio.Transport, secure), time.monotonic()
            self._half_round_trip = (self.last_used - started) / 4  # a handshake takes at most two
        return self

    async def write(self, buffer: bytes, timeout: float | None = None) -> None:
        if self._expiry:
            self._expiry.cancel()
        self._joiner = ChunkJoiner()
        self._was_idle |= self._reads > 0
        self._reads, self._next_read, self.last_used = 0, 0, time.monotonic()
        if not self._transport.is_closing():
            self._transport.write(buffer)

    async def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        asked = max(time.monotonic(), self._next_read)
        while not self._arrived and not self._ending:
            self._listen()
            self._has_news.clear()
            self._is_awaited = True
            await self._has_news.wait()
            self._is_awaited = False
        if not self._arrived:
            return self._end()
        data = bytes(self._arrived[:max_bytes])
        del self._arrived[:max_bytes]
        self._reads, self.last_used = self._reads + 1, time.monotonic()
        is_dense = self.last_used - asked < self._pause / 2 and len(data) < _LARGE_READ_BYTES
        self._next_read = self.last_used + self._pause if is_dense and self._reads > _PROMPT_READS else 0
        return data

    async def aclose(self) -> None:
        self.close()

    def close(self) -> None:
        self._tcp.abort()

    def set_aside(self, seconds: float) -> None:
        """For one that was opened ahead of its request. It closes if none comes in time."""
        self._was_idle = True
        self._expiry = asyncio.get_running_loop().call_later(seconds, self.close)

    def get_extra_info(self, info: str) -> Any:
        return self.is_stale if info == "is_readable" else self._transport.get_extra_info(info)

    def _listen(self) -> None:
        if (rest := self._next_read - time.monotonic()) > 0:
            self._tcp.pause_reading()
            asyncio.get_running_loop().call_later(rest, self._tcp.resume_reading)
        else:
            self._tcp.resume_reading()

    def _end(self) -> bytes:
        is_reset = isinstance(self._ending, ConnectionResetError | BrokenPipeError)
        # The server cannot have read the request if it closed before that could reach it, or reset at once.
        limit = _RESET_SECONDS if is_reset else self._half_round_trip
        if self._was_idle and not self._reads and time.monotonic() - self.last_used < limit:
            raise httpcore.ConnectionNotAvailable  # the pool sends it on another connection
        if isinstance(self._ending, EOFError):
            return b""
        raise httpcore.ReadError(str(self._ending)) from self._ending


@contextmanager
def _as_connect_errors() -> Iterator[None]:
    try:
        yield
    except TimeoutError:
        raise httpcore.ConnectTimeout("it did not answer in time") from None
    except (OSError, UnicodeError) as error:
        raise httpcore.ConnectError(str(error)) from error
