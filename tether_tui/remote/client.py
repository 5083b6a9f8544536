"""A runtime on another machine, over SSE and plain requests."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from typing import Self, cast

import httpx
import msgspec
from msgspec import Struct
from msgspec.structs import replace

from tether_tui.config.providers import Provider, base_url
from tether_tui.core import limits
from tether_tui.core.errors import Failure, NotFoundError, TetherError, UsageError
from tether_tui.core.events import ConnectionChanged, Envelope, Notice
from tether_tui.core.messages import new_id
from tether_tui.core.protocol import (
    Command,
    ConnectServer,
    GetPrompt,
    New,
    Open,
    SaveDraft,
    answer_type,
)
from tether_tui.llm.framing import Frame, SseParser
from tether_tui.llm.http import cannot_set_up, trusted_certificates

_RECONNECT_SECONDS = (0, 0.1, 0.5, 1, 2)
_SILENCE_SECONDS = 35  # the server pings more often than this
_PATIENT = httpx.Timeout(None, connect=10)  # for commands that wait for the user to answer a question


class _Refusal(Struct):
    error: Failure


class RemoteRuntime:
    def __init__(self, url: str, token: str) -> None:
        self._url = base_url(url, "openai-chat", "The server's address")
        self._window = new_id()  # so that this window's draft is kept apart from those of others
        if not (token.isascii() and token.isprintable()):
            raise UsageError("The token has a character that no token has.")
        try:
            self._http = httpx.AsyncClient(
                base_url=self._url,
                headers={"authorization": f"Bearer {token}"},
                timeout=httpx.Timeout(120, connect=10),
                limits=httpx.Limits(max_connections=None, keepalive_expiry=2),
                verify=trusted_certificates(),
                trust_env=not Provider(self._url).is_loopback,
            )
        except (OSError, ValueError, httpx.InvalidURL) as error:
            raise cannot_set_up(error) from None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._http.aclose()

    async def call[Answer](self, command: Command[Answer]) -> Answer:
        has_a_window = isinstance(command, New | Open | SaveDraft)
        body = msgspec.json.encode(replace(command, window=self._window) if has_a_window else command)
        timeout = _PATIENT if isinstance(command, ConnectServer | GetPrompt) else self._http.timeout
        try:
            response = await self._http.post("/commands", content=body, timeout=timeout)
            await self._check(response)
            return cast(Answer, msgspec.json.decode(response.content, type=answer_type(type(command))))
        except httpx.HTTPError as error:
            message = f"Cannot reach {self._url}: {str(error).rstrip('.') or 'no answer'}."
            raise TetherError("connection", message, "Is `tether serve` running?") from None
        except msgspec.DecodeError:
            raise self._not_understood() from None

    async def subscribe(self, conversation: str) -> AsyncGenerator[Envelope]:
        """A closed connection ends nothing: it reconnects, and goes on after the last `seq`."""
        cursor = "now"
        failures, has_warned = 0, False
        while True:
            with suppress(httpx.TransportError):
                async with aclosing(self._read(conversation, cursor)) as batches:
                    async for batch in batches:
                        if has_warned:
                            yield Envelope.around(ConnectionChanged(True), None)
                            yield Envelope.around(Notice("Connected again."), None)
                        failures, has_warned = 0, False
                        for envelope in batch:
                            cursor = str(envelope.seq)
                            yield envelope
            if failures == len(_RECONNECT_SECONDS) - 1:
                has_warned = True
                yield Envelope.around(ConnectionChanged(False), None)
                yield Envelope.around(Notice(f"The connection to {self._url} is lost. Trying again…"), None)
            await asyncio.sleep(_RECONNECT_SECONDS[min(failures, len(_RECONNECT_SECONDS) - 1)])
            failures += 1

    async def _read(self, conversation: str, cursor: str) -> AsyncGenerator[list[Envelope]]:
        path = f"/conversations/{conversation}/events"
        headers = {"last-event-id": cursor}
        async with self._http.stream("GET", path, headers=headers, timeout=_SILENCE_SECONDS) as response:
            await self._check(response)
            parser = SseParser(limit=limits.IMPORT_BYTES)  # a reset holds a whole page of messages
            async with aclosing(cast(AsyncGenerator[bytes], response.aiter_bytes())) as reads:
                async for data in reads:
                    yield self._envelopes(parser.feed(data))

    def _envelopes(self, frames: list[Frame]) -> list[Envelope]:
        try:
            return [Envelope.from_json(frame.data) for frame in frames]
        except msgspec.DecodeError, KeyError:
            raise self._not_understood() from None

    def _not_understood(self) -> TetherError:
        return TetherError("protocol", f"{self._url} did not answer as this version of `tether serve` does.")

    async def _check(self, response: httpx.Response) -> None:
        if response.is_success:
            return
        try:
            failure = msgspec.json.decode(await response.aread(), type=_Refusal).error
        except msgspec.DecodeError:
            if response.status_code in (502, 503, 504):  # a proxy, while the server restarts
                raise httpx.ConnectError(f"HTTP {response.status_code}") from None
            message = f"{self._url} answered HTTP {response.status_code}."
            raise TetherError("protocol", message, "Is it `tether serve`?") from None
        if failure.kind != "usage":
            raise TetherError(failure.kind, failure.message, failure.hint)
        error_type = NotFoundError if response.status_code == 404 else UsageError
        raise error_type(failure.message, failure.hint)
