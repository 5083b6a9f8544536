"""The ways to reach a server, and what each can tell of a failure."""

import os
import re
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, suppress
from typing import IO, Any, TextIO, cast

import anyio
import httpx2
from mcp.client import Transport, stdio
from mcp.client.sse import sse_client
from mcp.client.streamable_http import MCP_SESSION_ID, streamable_http_client

from tether_tui.core import limits
from tether_tui.tools.mcp.setup import Setup
from tether_tui.tools.mcp.signin import http_client

_CONNECT_SECONDS = 20
_LAST_LINES = 6
_LAST_BYTES = 8000
_NOISE = re.compile(r"\s+at .*|\W*")  # Node's stack frames, and lines with no words
# Besides the few that the SDK passes on, such as PATH and HOME.
_INHERITED = re.compile(
    r"(HTTPS?|ALL|NO)_PROXY|SSL_CERT_(FILE|DIR)|(REQUESTS|CURL|AWS)_CA_BUNDLE|GIT_SSL_CAINFO|DENO_CERT"
    r"|NODE_(EXTRA_CA_CERTS|USE_ENV_PROXY|USE_SYSTEM_CA)|UV_NATIVE_TLS|LANG|LC_ALL|TMPDIR",
    re.IGNORECASE,
)
# Tether quits within a second. The SDK would wait two for each step of ending a server that is stuck.
_GOODBYE_SECONDS = stdio.PROCESS_TERMINATION_TIMEOUT = stdio.FORCE_KILL_TIMEOUT = 0.3


class Transports:
    def __init__(self, setup: Setup, stderr: IO[bytes], on_closed: Callable[[], None]) -> None:
        self.refusal: httpx2.Response | None = None  # the answer to the latest message, if it was an error
        self._setup = setup
        self._stderr = stderr
        self._on_closed = on_closed

    def attempts(self, auth: httpx2.Auth | None) -> Iterator[tuple[Transport, str]]:
        """Each transport with the SDK's `mode` for it. The next is for when the one before has failed."""
        server = self._setup.settings
        if server.command:
            yield self._watched(self._stdio()), "auto"
            yield self._watched(self._stdio()), "legacy"  # Some exit unless `initialize` comes first.
            return
        if server.type != "sse":
            yield self._streamable(auth), "auto"
        if server.type == "sse" or (self.refusal and self.refusal.status_code in (400, 404, 405)):
            yield self._watched(self._sse(auth)), "legacy"

    @property
    def last_lines(self) -> list[str]:
        """Of the server's standard error."""
        self._stderr.seek(max(0, self._stderr.seek(0, os.SEEK_END) - _LAST_BYTES))
        lines = self._stderr.read().decode(errors="replace").splitlines()
        return list(dict.fromkeys(line.strip() for line in lines if not _NOISE.fullmatch(line)))[
            -_LAST_LINES:
        ]

    def _stdio(self) -> Transport:
        server, folder = self._setup.settings, self._setup.folder
        inherited = {name: value for name, value in self._setup.environ.items() if _INHERITED.fullmatch(name)}
        launch = stdio.StdioServerParameters(
            command=server.command or "",
            args=list(server.args),
            env=inherited | server.env,
            cwd=folder / (server.cwd or ""),
        )
        return stdio.stdio_client(launch, errlog=cast(TextIO, self._stderr))

    @asynccontextmanager
    async def _streamable(self, auth: httpx2.Auth | None) -> AsyncIterator[Any]:
        url = self._setup.settings.url or ""
        async with (
            self._http(auth) as http,
            streamable_http_client(
                url, http_client=http, max_sse_event_size=limits.FRAME_BYTES, keep_open_on_network_error=True
            ) as streams,
        ):
            yield streams

    def _sse(self, auth: httpx2.Auth | None) -> Transport:
        def make_client(*_: object, **__: object) -> httpx2.AsyncClient:
            return self._http(auth)

        url = self._setup.settings.url or ""
        return sse_client(url, httpx_client_factory=make_client, max_sse_event_size=limits.FRAME_BYTES)

    def _http(self, auth: httpx2.Auth | None) -> httpx2.AsyncClient:
        return http_client(
            auth=auth,
            headers=self._setup.settings.headers,
            timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS),
            event_hooks={"request": [_hurry_goodbye], "response": [self._note_refusal]},
        )

    async def _note_refusal(self, response: httpx2.Response) -> None:
        """The SDK's errors leave out the status."""
        request = response.request
        if request.method == "POST":
            self.refusal = response if response.is_error else None
        # Many servers answer a session that they have lost with 400, where the specification says 404.
        is_suspect = response.status_code == 400 and MCP_SESSION_ID in request.headers
        if is_suspect and b"session" in (await response.aread()).lower():
            response.status_code = 404

    @asynccontextmanager
    async def _watched(self, transport: Transport) -> AsyncIterator[Any]:
        """Reports the end of the stream, which the SDK would mention only when the next call had failed."""

        async def relay() -> None:
            with sender, suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
                async for message in incoming:
                    await sender.send(message)
            self._on_closed()

        sender, receiver = anyio.create_memory_object_stream[Any]()
        async with transport as (incoming, outgoing), receiver, anyio.create_task_group() as group:
            group.start_soon(relay)
            yield receiver, outgoing
            group.cancel_scope.cancel()


async def _hurry_goodbye(request: httpx2.Request) -> None:
    if request.method == "DELETE":
        request.extensions["timeout"] = httpx2.Timeout(_GOODBYE_SECONDS).as_dict()
