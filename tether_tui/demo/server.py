"""A model server for the demos. It speaks Chat Completions, and reports what it sees of its client."""

import asyncio
import json
import re
import socket
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

# Small buffers and padded frames, so that backpressure shows in seconds instead of minutes.
_SEND_BUFFER = 4096
_PADDING = "." * 900

_STREAM_HEAD = "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\nconnection: close\r\n\r\n"


class Response:
    """One response being written."""

    def __init__(self, writer: asyncio.StreamWriter, model: str) -> None:
        self.model = model
        self.sent = 0
        self.blocked_since: float | None = None
        self.ending = ""
        self._writer = writer

    @property
    def blocked_seconds(self) -> float:
        """How long the write that it is in has been waiting for the client."""
        return time.monotonic() - self.blocked_since if self.blocked_since and not self.ending else 0

    async def refuse(self, status: int, message: str, retry_after: int) -> None:
        body = json.dumps({"error": {"message": message}})
        head = f"HTTP/1.1 {status} Refused\r\nconnection: close\r\nretry-after: {retry_after}"
        await self._write(f"{head}\r\n\r\n{body}")

    async def say(self, text: str, per_second: float = 40) -> None:
        for word in re.findall(r"\s*\S+\s*", text):
            await self.delta({"content": word})
            await asyncio.sleep(1 / per_second)

    async def call(self, name: str, **arguments: str) -> None:
        await self.delta({"tool_calls": [{"index": 0, "id": f"call_{name}", "function": {"name": name}}]})
        for fragment in re.findall(".{1,4}", json.dumps(arguments)):
            await self.delta({"tool_calls": [{"index": 0, "function": {"arguments": fragment}}]})
            await asyncio.sleep(0.06)
        await self.finish()

    async def delta(self, delta: dict[str, Any]) -> None:
        await self.frame(json.dumps({"choices": [{"delta": delta}], "padding": _PADDING}))

    async def finish(self) -> None:
        await self.frame("[DONE]")

    async def frame(self, data: str) -> None:
        head = "" if self.sent else _STREAM_HEAD
        await self._write(f"{head}data: {data}\n\n")

    async def _write(self, text: str) -> None:
        self._writer.write(data := text.encode())
        self.blocked_since = time.monotonic()
        await self._writer.drain()
        self.blocked_since = None
        self.sent += len(data)


# Takes the response, and the number of requests that came before this one.
Behaviour = Callable[[Response, int], Awaitable[None]]


class DemoServer:
    def __init__(self, behaviour: Behaviour) -> None:
        self.responses: list[Response] = []
        self._behaviour = behaviour
        self._server: asyncio.Server | None = None

    async def start(self) -> str:
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", 0)
        return f"http://127.0.0.1:{self._server.sockets[0].getsockname()[1]}/v1"

    def stop(self) -> None:
        if self._server:
            self._server.close()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SEND_BUFFER)
        writer.transport.set_write_buffer_limits(0)
        try:
            with suppress(OSError, asyncio.IncompleteReadError, asyncio.CancelledError):
                if length := re.search(rb"content-length: (\d+)", await reader.readuntil(b"\r\n\r\n"), re.I):
                    request = json.loads(await reader.readexactly(int(length[1])))
                    await self._respond(Response(writer, request["model"]), reader)
        finally:
            writer.close()

    async def _respond(self, response: Response, reader: asyncio.StreamReader) -> None:
        self.responses.append(response)
        writing = asyncio.ensure_future(self._behaviour(response, len(self.responses) - 1))
        hang_up = asyncio.ensure_future(reader.read(1))
        try:
            await asyncio.wait([writing, hang_up], return_when=asyncio.FIRST_COMPLETED)
            was_cut_off = hang_up.done() or writing.exception()
            response.ending = "the client closed the connection" if was_cut_off else "finished"
        finally:
            writing.cancel()
            hang_up.cancel()
            await asyncio.gather(writing, hang_up, return_exceptions=True)
