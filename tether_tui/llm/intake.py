"""Reads a response a little ahead, so that whatever has arrived is parsed in one go."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Self, cast

import httpx

_AHEAD_BYTES = 32 * 1024  # past this it stops reading, and TCP slows the server


class Intake:
    """A provider sends an HTTP chunk for every token. Parsing them one by one costs twice as much."""

    def __init__(self, response: httpx.Response) -> None:
        self._response = response
        self._arrived = bytearray()
        self._has_news = asyncio.Event()
        self._has_room = asyncio.Event()

    async def __aenter__(self) -> Self:
        self._reading = asyncio.create_task(self._read())
        return self

    async def __aexit__(self, *_: object) -> None:
        self._reading.cancel()
        await asyncio.gather(self._reading, return_exceptions=True)
        del self._reading  # the traceback of its ending leads back here, and would keep the request alive

    async def take(self, patience: float) -> bytes:
        """All that has arrived; empty at the end. Only time spent in here counts as the server's silence."""
        if not self._arrived and not self._reading.done():
            self._has_news.clear()
            async with asyncio.timeout(patience):
                await self._has_news.wait()
        if not self._arrived:
            await self._reading  # raises whatever ended it
        data = bytes(self._arrived)
        self._arrived.clear()
        self._has_room.set()
        return data

    async def _read(self) -> None:
        try:
            async with aclosing(cast(AsyncGenerator[bytes], self._response.aiter_bytes())) as chunks:
                async for chunk in chunks:
                    self._arrived += chunk
                    self._has_news.set()
                    if len(self._arrived) >= _AHEAD_BYTES:
                        self._has_room.clear()
                        await self._has_room.wait()
        finally:
            self._has_news.set()
