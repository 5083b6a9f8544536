"""The server's routes: commands in, and the same envelopes out over SSE and WebSocket."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import aclosing, suppress
from typing import Any

import msgspec
from sse_starlette import EventSourceResponse
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection, Request
from starlette.responses import Response
from starlette.routing import Route, WebSocketRoute
from starlette.websockets import WebSocket, WebSocketDisconnect

from tether_tui.core import jsontext, limits
from tether_tui.core.errors import Failure, NotFoundError, TetherError, UsageError
from tether_tui.core.protocol import Command, ConversationCommand, New, command_types
from tether_tui.remote.gate import Tickets
from tether_tui.remote.replies import CommandDone, CommandFailed
from tether_tui.remote.schema import AnyCommand, protocol_schema
from tether_tui.runtime import LocalRuntime
from tether_tui.stream.router import Router

_BEFORE_ALL = -2  # a cursor older than anything that is retained, so the first envelope is a reset
_STATUSES = {"usage": 400, "limit": 413}
_SHORTHANDS = {"messages": "Send", "cancel": "Cancel", "approvals": "Approve"}
_WITHIN_A_CONVERSATION = {one.__name__ for one in command_types() if issubclass(one, ConversationCommand)}


def make_app(runtime: LocalRuntime, tickets: Tickets) -> Starlette:
    routes = _Routes(runtime, tickets)
    shorthands = [
        Route("/conversations/{id}/" + name, routes.shorthand, methods=["POST"]) for name in _SHORTHANDS
    ]
    return Starlette(
        routes=[
            Route("/conversations", routes.create, methods=["POST"]),
            Route("/conversations/{id}/events", routes.events),
            Route("/conversations/{id}/ticket", routes.ticket, methods=["POST"]),
            WebSocketRoute("/conversations/{id}/ws", routes.socket),
            *shorthands,
            Route("/commands", routes.command, methods=["POST"]),
            Route("/schema", lambda _: _json(protocol_schema())),
        ],
        exception_handlers={TetherError: _refusal, HTTPException: _no_such_route},
    )


class _Routes:
    def __init__(self, runtime: LocalRuntime, tickets: Tickets) -> None:
        self._runtime = runtime
        self._tickets = tickets

    async def create(self, request: Request) -> Response:
        return _json({"id": (await self._runtime.call(New())).id})

    async def command(self, request: Request) -> Response:
        return _json(await self._runtime.call(_command(_fields(await _body(request)))))

    async def shorthand(self, request: Request) -> Response:
        kind = _SHORTHANDS[request.url.path.rpartition("/")[2]]
        fields = _fields(await _body(request) or b"{}")
        fields |= {"type": kind, "conversation": request.path_params["id"]}
        queued = await self._runtime.call(_command(fields))
        return _json({"queued": queued} if kind == "Cancel" else {})

    async def ticket(self, request: Request) -> Response:
        conversation = await self._runtime.conversation(request.path_params["id"])
        return _json({"ticket": self._tickets.issue(conversation.id)})

    async def events(self, request: Request) -> Response:
        router, after = await self._cursor(request)

        async def frames() -> AsyncIterator[bytes]:
            async with aclosing(router.follow(after)) as envelopes:
                async for envelope in envelopes:
                    yield b"id: %d\ndata: %s\n\n" % (envelope.seq or 0, msgspec.json.encode(envelope))

        return EventSourceResponse(frames(), ping=10, sep="\n")

    async def socket(self, socket: WebSocket) -> None:
        router, after = await self._cursor(socket)
        await socket.accept()
        tasks = [
            asyncio.create_task(self._push(socket, router, after)),
            asyncio.create_task(self._obey(socket)),
        ]
        try:
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    async def _push(self, socket: WebSocket, router: Router, after: int | None) -> None:
        with suppress(WebSocketDisconnect):
            async with aclosing(router.follow(after)) as envelopes:
                async for envelope in envelopes:
                    await _send(socket, envelope)

    async def _obey(self, socket: WebSocket) -> None:
        """A command is answered only if it fails, or if it carries a `ref` to be answered under."""
        while (message := await socket.receive())["type"] == "websocket.receive":
            ref = None
            try:
                fields = _fields(message.get("text") or message.get("bytes") or b"")
                ref = fields.pop("ref", None)
                if str(fields.get("type")) in _WITHIN_A_CONVERSATION:
                    fields.setdefault("conversation", socket.path_params["id"])
                answer = await self._runtime.call(_command(fields))
            except TetherError as error:
                await _send(socket, CommandFailed(ref, error.failure))
            else:
                if ref is not None:
                    await _send(socket, CommandDone(ref, answer))

    async def _cursor(self, connection: HTTPConnection) -> tuple[Router, int | None]:
        router = (await self._runtime.conversation(connection.path_params["id"])).outlet.router
        written = connection.headers.get("last-event-id") or connection.query_params.get("after")
        if written is None:
            return router, None
        if written == "now":
            return router, _BEFORE_ALL
        if written.isdecimal() and len(written) < 20:
            return router, int(written)
        raise UsageError("Last-Event-ID must be the `seq` of an envelope, or `now`.")


async def _body(request: Request) -> bytes:
    body = bytearray()
    declared = int(request.headers.get("content-length") or 0)
    chunks = request.stream()
    while max(declared, len(body)) <= limits.REMOTE_REQUEST_BYTES:
        if (chunk := await anext(chunks, None)) is None:
            return bytes(body)
        body += chunk
    raise TetherError("limit", limits.too_large("The request", limits.REMOTE_REQUEST_BYTES))


async def _send(socket: WebSocket, value: object) -> None:
    await socket.send_text(jsontext.dump(value))


def _fields(text: str | bytes) -> dict[str, Any]:
    try:
        fields = jsontext.parse(text)
    except ValueError as error:
        raise UsageError(f"The command is not valid JSON: {error}.") from None
    if not isinstance(fields, dict):
        raise UsageError("A command is a JSON object.")
    return fields


def _command(fields: dict[str, Any]) -> Command[Any]:
    try:
        command: Command[Any] = msgspec.convert(fields, AnyCommand)
    except msgspec.ValidationError as error:
        raise UsageError(f"The command is not valid: {error}.") from None
    return command


def _json(value: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(value), status, media_type="application/json")


async def _no_such_route(_: HTTPConnection, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    return _json({"error": Failure("usage", f"{error.detail}.")}, error.status_code)


async def _refusal(_: HTTPConnection, error: Exception) -> Response:
    assert isinstance(error, TetherError)
    status = 404 if isinstance(error, NotFoundError) else _STATUSES.get(error.failure.kind, 500)
    return _json({"error": error.failure}, status)
