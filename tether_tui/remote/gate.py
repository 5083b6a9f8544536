"""Who may reach the server: the holder of the token, by a name of ours, and not from another site's page."""

import hmac
import ipaddress
from collections.abc import Collection
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send


class Gate:
    def __init__(self, app: ASGIApp, token: str, names: Collection[str]) -> None:
        self._app = app
        self._token = token.encode()
        self._names = {"localhost", *(name.lower() for name in names)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if refusal := self._refusal(Headers(scope=scope), (scope.get("server") or [""])[0]):
            status, message = refusal
            headers = {"www-authenticate": "Bearer"} if status == 401 else None
            response = JSONResponse({"error": {"kind": "auth", "message": message}}, status, headers)
            await response(scope, receive, send)
        else:
            await self._app(scope, receive, send)

    def _refusal(self, headers: Headers, own_address: str) -> tuple[int, str] | None:
        host = headers.get("host", "").lower()
        if not self._is_ours(host, own_address):
            return 403, "The Host header does not name this server. Start it with --allow-host to add a name."
        if (origin := headers.get("origin")) is not None and origin.lower().partition("://")[2] != host:
            return 403, "Requests from another origin are refused."
        scheme, _, token = headers.get("authorization", "").partition(" ")
        is_right = hmac.compare_digest(token.strip().encode("latin-1"), self._token)
        if scheme.lower() != "bearer" or not is_right:
            return 401, "The token is missing or wrong."
        return None

    def _is_ours(self, host: str, own_address: str) -> bool:
        try:
            name = urlsplit(f"//{host}").hostname or ""
            return name in self._names or name == own_address or ipaddress.ip_address(name).is_loopback
        except ValueError:
            return False
