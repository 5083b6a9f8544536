"""A strict model server on a loopback socket. It speaks every wire, and notes what its client does."""

import json
import select
import socket
import ssl
import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import islice
from typing import Any

from tests.support import strictness
from tests.support.dialects import Say, frames, refusal

_ENDINGS = {
    "/chat/completions": "openai-chat",
    "/responses": "openai-responses",
    "/messages": "anthropic",
    "?alt=sse": "gemini",
    "/api/chat": "ollama",
}


@dataclass
class Exchange:
    wire: str
    headers: dict[str, str]
    body: Any
    sent: int = 0
    hung_up: threading.Event = field(default_factory=threading.Event)

    def mentions(self, text: str) -> bool:
        return text in json.dumps(self.body, ensure_ascii=False)


class ModelServer(ThreadingHTTPServer):
    daemon_threads = True
    request_queue_size = 256

    def __init__(self, tls: ssl.SSLContext | None = None) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.origin = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.connections: list[socket.socket] = []
        self.planned: deque[Say] = deque()
        self.otherwise: Callable[[Exchange], Say] = lambda _: Say()
        self.pages: dict[str, Any] = {}  # answers to anything but a chat, by path
        self.exchanges: list[Exchange] = []
        self.lookups: list[tuple[str, dict[str, str]]] = []
        self.refusals: list[str] = []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def url(self, wire: str = "openai-chat") -> str:
        return self.origin + ("/v1" if wire.startswith("openai") else "")

    def plan(self, *replies: Say) -> None:
        self.planned += replies

    def handle_error(self, *_: Any) -> None:
        pass  # clients hang up and are killed on purpose


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: ModelServer

    def setup(self) -> None:
        super().setup()
        self.server.connections.append(self.connection)

    def log_message(self, *_: Any) -> None:
        pass

    def do_GET(self) -> None:
        self.server.lookups.append((self.path, {name.lower(): value for name, value in self.headers.items()}))
        page = self.server.pages.get(self.path, refusal(404, "not found"))
        self._play(
            page if isinstance(page, Say) else Say(raw=json.dumps(page).encode()), Exchange("", {}, None)
        )

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        wire = next((wire for ending, wire in _ENDINGS.items() if self.path.endswith(ending)), None)
        if wire is None:
            return self.do_GET()
        exchange = Exchange(wire, {name.lower(): value for name, value in self.headers.items()}, body)
        try:
            strictness.check(wire, body)
            say = self.server.planned.popleft() if self.server.planned else self.server.otherwise(exchange)
        except (AssertionError, LookupError) as error:
            self.server.refusals.append(f"{wire}: {error!r} in {body}")
            say = refusal(400, str(error))
        self.server.exchanges.append(exchange)
        try:
            self._play(say, exchange)
        except OSError:
            self.close_connection = True
            exchange.hung_up.set()
        return None

    def _play(self, say: Say, exchange: Exchange) -> None:
        self._pause(60 if say.mute else 0)
        self.send_response(say.status)
        for name, value in {"transfer-encoding": "chunked", **say.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        serial = len(self.server.exchanges)
        for data in (
            islice(frames(exchange.wire, say, serial), say.frames)
            if say.raw is None
            else filter(None, [say.raw])
        ):
            self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
            exchange.sent += len(data)
            self._pause(say.interval)
        self._pause(60 if say.stalls else 0)
        self.wfile.write(b"0\r\n\r\n")

    def _pause(self, seconds: float) -> None:
        if seconds and select.select([self.connection], [], [], seconds)[0]:
            raise ConnectionResetError
