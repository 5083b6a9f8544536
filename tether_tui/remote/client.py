"""A runtime on another machine, over SSE and plain requests."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from typing import Self, cast

import httpx
import msgspec
from msgspec import Struct

from tether_tui.config.providers import Provider, base_url
from tether_tui.core import limits
from tether_tui.core.errors import Failure, NotFoundError, TetherError, UsageError
from tether_tui.core.events import Envelope, Notice
from tether_tui.core.protocol import Answer, Command, answer_type
from tether_tui.llm.framing import SseParser

_RECONNECT_SECONDS = (0, 0.1, 0.5, 1, 2)
_SILENCE_SECONDS = 35  # the server pings more often than this


class _Refusal(Struct):
    error: Failure


class RemoteRuntime:
    def __init__(self, url: str, token: str) -> None:
        self._url = base_url(url, "openai-chat", "The server's address")
        if not (token.isascii() and token.isprintable()):
            raise UsageError("The token has a character that no token has.")
        self._http = httpx.AsyncClient(
            base_url=self._url,
            headers={"authorization": f"Bearer {token}"},
            timeout=httpx.Timeout(120, connect=10),
            limits=httpx.Limits(max_connections=None, keepalive_expiry=2),
            trust_env=not Provider(self._url).is_loopback,
        )

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._http.aclose()

    async def call(self, command: Command[Answer]) -> Answer:
        try:
            response = await self._http.post("/commands", content=msgspec.json.encode(command))
            await self._check(response)
            return cast(Answer, msgspec.json.decode(response.content, type=answer_type(type(command))))
        except httpx.HTTPError as error:
            raise TetherError(
                "connection",
                f"Cannot reach {self._url}: {error or 'no answer'}.",
                "Is `tether serve` running?",
            ) from None
        except msgspec.DecodeError:
            raise TetherError(
                "protocol", f"{self._url} did not answer as this version of `tether serve` does."
            ) from None

    async def subscribe(self, conversation: str) -> AsyncGenerator[Envelope]:
        """A closed connection ends nothing: it reconnects, and goes on after the last `seq`."""
        cursor, failures, has_warned = "now", 0, False
        while True:
            with suppress(httpx.TransportError):
                async with aclosing(self._read(conversation, cursor)) as batches:
                    async for batch in batches:
                        if has_warned:
                            yield Envelope.around(Notice("Connected again."), None)
                        failures, has_warned = 0, False
                        for envelope in batch:
                            cursor = str(envelope.seq)
                            yield envelope
            if failures == len(_RECONNECT_SECONDS) - 1:
                has_warned = True
                yield Envelope.around(Notice(f"The connection to {self._url} is lost. Trying again…"), None)
            await asyncio.sleep(_RECONNECT_SECONDS[min(failures, len(_RECONNECT_SECONDS) - 1)])
            failures += 1

    async def _read(self, conversation: str, cursor: str) -> AsyncGenerator[list[Envelope]]:
        path, timeout = f"/conversations/{conversation}/events", httpx.Timeout(_SILENCE_SECONDS)
        async with self._http.stream(
            "GET", path, headers={"last-event-id": cursor}, timeout=timeout
        ) as response:
            await self._check(response)
            parser = SseParser(limit=limits.IMPORT_BYTES)  # a reset holds a whole page of messages
            async with aclosing(cast(AsyncGenerator[bytes], response.aiter_bytes())) as reads:
                async for data in reads:
                    yield [Envelope.from_json(frame.data) for frame in parser.feed(data)]

    async def _check(self, response: httpx.Response) -> None:
        if response.is_success:
            return
        try:
            failure = msgspec.json.decode(await response.aread(), type=_Refusal).error
        except msgspec.DecodeError:
            if response.status_code in (502, 503, 504):  # a proxy, while the server restarts
                raise httpx.ConnectError(f"HTTP {response.status_code}") from None
            raise TetherError(
                "protocol", f"{self._url} answered HTTP {response.status_code}.", "Is it `tether serve`?"
            ) from None
        if failure.kind == "usage":
            raise (NotFoundError if response.status_code == 404 else UsageError)(
                failure.message, failure.hint
            )
        raise TetherError(failure.kind, failure.message, failure.hint)
