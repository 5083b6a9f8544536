"""Requests to providers: one attempt, no redirects, and a key only for its own origin."""

import errno
import socket
import ssl
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from typing import Any
from urllib.parse import quote

import httpx
import msgspec
from msgspec.structs import replace

from tether_tui.config.providers import Provider
from tether_tui.core import jsontext, limits
from tether_tui.core.errors import Failure, TetherError, root_cause
from tether_tui.core.request import Request
from tether_tui.core.text import one_line
from tether_tui.llm import failures
from tether_tui.llm.http import Connections
from tether_tui.llm.wires import wire_for
from tether_tui.llm.wires.decoder import Json
from tether_tui.llm.wires.wire import merged

ERROR_BODY_BYTES = 64 * limits.KB
_NOT_TLS = ("WRONG_VERSION_NUMBER", "RECORD_LAYER_FAILURE")  # as versions of OpenSSL name it


class Route:
    """A provider with its wire and key, fixed for the length of a request."""

    def __init__(self, provider: Provider, key: str, connections: Connections, key_source: str = "") -> None:
        self.provider = provider
        self.wire = wire_for(provider)
        self.timeouts = connections.timeouts
        self._key = key
        self._key_source = key_source
        self._connections = connections

    def on_wire(self, wire: str) -> Route:
        if wire in ("", self.provider.wire):
            return self
        return Route(replace(self.provider, wire=wire), self._key, self._connections, self._key_source)

    def encode(self, request: Request) -> tuple[str, bytes]:
        """The path to post to, and the body."""
        path, fields = self.wire.encode(request)
        if self.provider.chat_path:
            path = self.provider.chat_path.format(model=quote(request.model.name, safe="@"))
            fields.pop("model", None)
        return path, msgspec.json.encode(merged(fields, self.provider.body))

    def url(self, path: str) -> str:
        base, _, query = self.provider.url.partition("?")
        if not query:
            return base + path
        return f"{base}{path}{'&' if '?' in path else '?'}{query}"

    def headers(self, request: Request | None = None, *, masked: bool = False) -> dict[str, str]:
        key = "$API_KEY" if masked else self._key
        header = self.provider.key_header or self.wire.key_header
        is_bearer = header == "authorization" or self._key_source in self.provider.bearer_sources
        credential = {"authorization": f"Bearer {key}"} if is_bearer else {header: key}
        own = {
            name.lower(): "[hidden]" if masked else value.strip()
            for name, value in self.provider.headers.items()
        }
        return {
            "content-type": "application/json",
            **self.wire.headers(request),
            **(credential if self._key else {}),
            **own,
        }

    async def send(self, path: str, body: bytes | None, request: Request | None = None) -> httpx.Response:
        client = await self._connections.client_for(self.provider)
        method = "POST" if body else "GET"
        try:
            built = client.build_request(method, self.url(path), headers=self.headers(request), content=body)
        except (httpx.InvalidURL, UnicodeError) as error:
            message = f"The URL or a header of {self.provider.name} is not valid: {error}"
            raise TetherError("usage", message) from None
        return await client.send(built, stream=True)

    async def connect_ahead(self) -> None:
        await self._connections.connect_ahead(self.provider)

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
            if lasting := _lasting_failure(cause, provider.origin):
                return lasting
            if isinstance(cause, socket.gaierror):  # which is also how being offline shows
                message = f"Cannot reach {provider.origin}: its name was not found."
                return Failure("connection", message, "Check the spelling, and the network.", retryable=True)
            if f"[Errno {errno.ECONNREFUSED}]" in str(cause):  # the errors of several addresses are joined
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


def _lasting_failure(cause: BaseException, origin: str) -> Failure | None:
    """One that trying again would not mend."""
    if isinstance(cause, ssl.SSLCertVerificationError):
        hint = "Add its certificate authority to the system's store, or name it in SSL_CERT_FILE."
        return Failure("connection", f"{origin} is not trusted: {cause.verify_message}.", hint)
    if isinstance(cause, ssl.SSLError) and getattr(cause, "reason", "") in _NOT_TLS:
        hint = "If it is a plain server that you trust, start its address with http://."
        return Failure("connection", f"{origin} does not speak HTTPS.", hint)
    if isinstance(cause, UnicodeError):
        return Failure("usage", f"{origin} has no valid host name.", "Check its spelling.")
    return None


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
