"""Keeps connections to providers open between requests."""

import asyncio
import os
import ssl
import sys
from contextlib import suppress
from urllib.request import getproxies, proxy_bypass

import certifi
import httpx
lazy import truststore

from tether_tui import __version__
from tether_tui.config.providers import Provider
from tether_tui.config.settings import Settings
from tether_tui.core.errors import TetherError
from tether_tui.llm.transport import KEEP_SECONDS, DirectTransport

_LONGEST_PAUSE_MS = 15


class Connections:
    def __init__(self, settings: Settings) -> None:
        self.timeouts = settings.timeouts
        # Text waits for the aggregator's window anyway, so it may as well wait in the socket.
        window_ms = settings.stream.window_ms if settings.stream.strategy == "time" else 0
        self._pause = min(window_ms and window_ms + 1, _LONGEST_PAUSE_MS) / 1000
        self._clients: dict[str, tuple[httpx.AsyncClient, DirectTransport | None]] = {}  # by origin
        self._building = asyncio.Lock()
        self._certificates: ssl.SSLContext | None = None

    async def client_for(self, provider: Provider) -> httpx.AsyncClient:
        async with self._building:
            if provider.origin not in self._clients:
                self._clients[provider.origin] = await asyncio.to_thread(self._build, provider)
        return self._clients[provider.origin][0]

    async def connect_ahead(self, provider: Provider) -> None:
        await self.client_for(provider)
        if transport := self._clients[provider.origin][1]:
            with suppress(httpx.InvalidURL):
                transport.connect_ahead(httpx.URL(provider.origin), self.timeouts.connect)

    async def close(self) -> None:
        for client, _ in self._clients.values():
            await client.aclose()

    def _build(self, provider: Provider) -> tuple[httpx.AsyncClient, DirectTransport | None]:
        try:
            # Loading the certificates takes 90 ms, and plain HTTP has no use for them.
            certificates = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            if provider.origin.startswith("https:"):
                certificates = self._certificates = self._certificates or trusted_certificates()
            transport = DirectTransport(certificates, self._pause) if _is_direct(provider) else None
            client = httpx.AsyncClient(
                transport=transport,
                verify=certificates,
                timeout=httpx.Timeout(None, connect=self.timeouts.connect),
                limits=httpx.Limits(max_connections=None, keepalive_expiry=KEEP_SECONDS),
                headers={"user-agent": f"tether/{__version__}", "accept-encoding": "identity"},
            )
        except (OSError, ValueError, httpx.InvalidURL) as error:
            raise cannot_set_up(error) from None
        return client, transport


def cannot_set_up(error: Exception) -> TetherError:
    hint = "Check SSL_CERT_FILE, SSL_CERT_DIR and the proxy variables."
    return TetherError("connection", f"Cannot set up connections: {error}", hint)


def _is_direct(provider: Provider) -> bool:
    scheme, _, host = provider.origin.partition("://")
    return provider.is_loopback or getproxies().keys().isdisjoint((scheme, "all")) or bool(proxy_bypass(host))


def trusted_certificates() -> ssl.SSLContext:
    """The system's store, where a company keeps its own authority, unless a variable names another."""
    if os.environ.get("SSL_CERT_FILE") or os.environ.get("SSL_CERT_DIR"):
        return httpx.create_ssl_context()
    if sys.platform != "linux":
        return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    # On Linux truststore reads these same files, but anew for each connection, on the event loop.
    context = ssl.create_default_context()
    if not context.cert_store_stats()["x509_ca"]:
        context.load_verify_locations(certifi.where())
    return context
