"""Connections to providers: one attempt, no redirects, and a key only for its own origin."""

import asyncio
import ssl
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from typing import Any

import httpx

from tether_tui import __version__
from tether_tui.config.providers import Provider
from tether_tui.config.settings import Timeouts
from tether_tui.core import jsontext, limits
from tether_tui.core.errors import Failure, TetherError, root_cause
from tether_tui.core.text import one_line
from tether_tui.llm import failures
from tether_tui.llm.wires import wire_for
from tether_tui.llm.wires.decoder import Json

ERROR_BODY_BYTES = 64 * limits.KB


class Connections:
    """Keeps connections open between requests."""

    def __init__(self, timeouts: Timeouts) -> None:
        self.timeouts = timeouts
        self._clients: dict[tuple[bool, bool], httpx.AsyncClient] = {}

    async def client_for(self, provider: Provider) -> httpx.AsyncClient:
        kind = (provider.is_loopback, provider.url.startswith("https:"))
        if kind not in self._clients:
            self._clients.setdefault(kind, await asyncio.to_thread(self._build, *kind))
        return self._clients[kind]

    async def close(self) -> None:
        for client in self._clients.values():
            await client.aclose()

    def _build(self, is_loopback: bool, is_https: bool) -> httpx.AsyncClient:
        import httpcore  # noqa: F401  # loaded here, off the event loop

        try:
            return httpx.AsyncClient(
                # Loading the certificates takes 90 ms, and plain HTTP has no use for them.
                verify=httpx.create_ssl_context() if is_https else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
                trust_env=not is_loopback,
                timeout=httpx.Timeout(None, connect=self.timeouts.connect),
                limits=httpx.Limits(max_connections=None, keepalive_expiry=30),
                headers={"user-agent": f"tether/{__version__}", "accept-encoding": "identity"},
            )
        except (OSError, ValueError, httpx.InvalidURL) as error:
            raise cannot_set_up(error) from None


def cannot_set_up(error: Exception) -> TetherError:
    hint = "Check SSL_CERT_FILE, SSL_CERT_DIR and the proxy variables."
    return TetherError("connection", f"Cannot set up connections: {error}", hint)


class Route:
    """A provider with its wire and key, fixed for the length of a request."""

    def __init__(self, provider: Provider, key: str, connections: Connections) -> None:
        self.provider = provider
        self.wire = wire_for(provider)
        self.timeouts = connections.timeouts
        self._key = key
        self._connections = connections

    def url(self, path: str) -> str:
        base, _, query = self.provider.url.partition("?")
        if not query:
            return base + path
        return f"{base}{path}{'&' if '?' in path else '?'}{query}"

    def headers(self, *, masked: bool = False) -> dict[str, str]:
        key = "$API_KEY" if masked and self._key else self._key
        own = {
            name.lower(): "[hidden]" if masked else value.strip()
            for name, value in self.provider.headers.items()
        }
        return {"content-type": "application/json", **self.wire.headers(key), **own}

    async def send(self, path: str, body: bytes | None) -> httpx.Response:
        client = await self._connections.client_for(self.provider)
        method = "POST" if body else "GET"
        try:
            request = client.build_request(method, self.url(path), headers=self.headers(), content=body)
        except (httpx.InvalidURL, UnicodeError) as error:
            message = f"The URL or a header of {self.provider.name} is not valid: {error}"
            raise TetherError("usage", message) from None
        return await client.send(request, stream=True)

    async def fetch(self, path: str, body: Json | None) -> Any:
        async with self._response(path, jsontext.dump(body).encode() if body else None) as response:
            content = await read_up_to(response, limits.FRAME_BYTES)
        if not response.is_success:
            said = content[:ERROR_BODY_BYTES]
            failure = failures.from_response(response.status_code, response.headers, said)
            raise TetherError(failure.kind, failure.message, failure.hint)
        return jsontext.parse(content)

    def failure(self, error: httpx.HTTPError) -> Failure:
        provider = self.provider
        why = one_line(str(error)).rstrip(".") or "no answer"
        for cause in _causes(error):
            if isinstance(cause, ssl.SSLCertVerificationError):
                hint = "If the server is yours, name its certificate in SSL_CERT_FILE."
                return Failure(
                    "connection", f"{provider.origin} is not trusted: {cause.verify_message}.", hint
                )
            if isinstance(cause, ConnectionRefusedError):
                why = "the connection was refused"
        if isinstance(error, httpx.LocalProtocolError):  # its message would quote the header
            return Failure("usage", f"A header of {provider.name} has a character that HTTP does not allow.")
        is_connecting = isinstance(error, httpx.ConnectError | httpx.ConnectTimeout | httpx.ProxyError)
        what = "Cannot reach" if is_connecting else "Lost the connection to"
        hint = "Check the network, and try again."
        if provider.is_loopback:
            hint = "Check that the server is running."
        return Failure("connection", f"{what} {provider.origin}: {why}.", hint, retryable=True)

    @asynccontextmanager
    async def _response(self, path: str, body: bytes | None) -> AsyncIterator[httpx.Response]:
        try:
            response = await self.send(path, body)
            try:
                yield response
            finally:
                await release(response)
        except httpx.HTTPError as error:
            failure = self.failure(error)
            raise TetherError(failure.kind, failure.message, failure.hint) from None


def _causes(error: BaseException) -> Iterator[BaseException]:
    while deeper := error.__cause__ or error.__context__:
        error = root_cause(deeper)
        yield error


async def release(response: httpx.Response) -> None:
    await response.aclose()
    # Its stream points back at it, and that cycle would keep the whole request until the collector ran.
    response.stream = httpx.ByteStream(b"")


async def read_up_to(response: httpx.Response, limit: int) -> bytes:
    content = bytearray()
    async for data in response.aiter_bytes():
        content += data
        if len(content) >= limit:
            break
    return bytes(content[:limit])
