"""Who may reach the server: by a name of ours, from an allowed page or none, with the token or a ticket."""

import hmac
import ipaddress
import re
import secrets
from collections.abc import Collection
from urllib.parse import urlsplit

from starlette.middleware.cors import CORSMiddleware
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from tether_tui.core.errors import UsageError

_EVENTS = re.compile(r"/conversations/([^/]+)/events")
_ORIGIN = re.compile(r"([a-z][a-z0-9+.-]*)://([a-z0-9._-]+|\[[0-9a-f:]+\])(?::([0-9]{1,5}))?/?")
_DEFAULT_PORTS = {"http": "80", "https": "443"}


class Tickets:
    """A ticket lets its holder read one conversation. It is for `EventSource`, which cannot send a header.

    Each is signed with a key that only this process has, so none is stored and all end with the server.
    """

    def __init__(self) -> None:
        self._key = secrets.token_bytes(32)

    def issue(self, conversation: str) -> str:
        return hmac.new(self._key, conversation.encode(), "sha256").hexdigest()

    def admits(self, ticket: str, conversation: str) -> bool:
        return hmac.compare_digest(ticket.encode(), self.issue(conversation).encode())


def parse_origin(written: str) -> str:
    """The origin as a browser sends it: in lower case, with no slash and no default port."""
    if not (parts := _ORIGIN.fullmatch(written.strip().lower())):
        hint = "Give one site's scheme, host and port, such as http://localhost:5173."
        raise UsageError(f"--allow-origin cannot be {written!r}.", hint)
    scheme, host, port = parts.groups()
    return f"{scheme}://{host}" + ("" if port in (None, _DEFAULT_PORTS.get(scheme)) else f":{port}")


def with_cors(app: ASGIApp, origins: Collection[str]) -> ASGIApp:
    """Goes outside the gate, because a browser's preflight has no token, and its page should see refusals."""
    if not origins:
        return app
    headers = ["authorization", "content-type", "last-event-id"]
    return CORSMiddleware(app, list(origins), ["GET", "POST"], headers, allow_private_network=True)


class Gate:
    def __init__(
        self, app: ASGIApp, token: str, tickets: Tickets, names: Collection[str], origins: Collection[str]
    ) -> None:
        self._app = app
        self._token = token.encode()
        self._tickets = tickets
        self._names = {"localhost", *(name.lower() for name in names)}
        self._origins = origins

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if refusal := self._refusal(HTTPConnection(scope)):
            status, message = refusal
            headers = {"www-authenticate": "Bearer"} if status == 401 else None
            response = JSONResponse({"error": {"kind": "auth", "message": message}}, status, headers)
            await response(scope, receive, send)
        else:
            await self._app(scope, receive, send)

    def _refusal(self, connection: HTTPConnection) -> tuple[int, str] | None:
        host = connection.headers.get("host", "").lower()
        if not self._is_ours(host, own_address=(connection.scope.get("server") or [""])[0]):
            return 403, "The Host header does not name this server. Start it with --allow-host to add a name."
        origin = connection.headers.get("origin")
        if origin is not None and origin not in self._origins and origin.lower().partition("://")[2] != host:
            return 403, "Requests from another origin are refused. Start with --allow-origin to add one."
        if self._has_token(connection) or self._has_ticket(connection):
            return None
        if "ticket" in connection.query_params:
            return 401, "A ticket reads the events of one conversation, until the server that gave it ends."
        return 401, "The token is missing or wrong."

    def _has_token(self, connection: HTTPConnection) -> bool:
        scheme, _, token = connection.headers.get("authorization", "").partition(" ")
        is_right = hmac.compare_digest(token.strip().encode("latin-1"), self._token)
        return scheme.lower() == "bearer" and is_right

    def _has_ticket(self, connection: HTTPConnection) -> bool:
        route = _EVENTS.fullmatch(connection.scope["path"])
        if route is None or connection.scope.get("method") != "GET":
            return False
        return self._tickets.admits(connection.query_params.get("ticket", ""), route[1])

    def _is_ours(self, host: str, own_address: str) -> bool:
        try:
            name = urlsplit(f"//{host}").hostname or ""
            return name in self._names or name == own_address or ipaddress.ip_address(name).is_loopback
        except ValueError:
            return False
