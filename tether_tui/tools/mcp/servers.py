"""Starts the configured MCP servers in the background, and keeps track of which are up."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from tether_tui.config.settings import McpServer
from tether_tui.tools.tool import Tool

if TYPE_CHECKING:
    from tether_tui.tools.mcp.connection import Connection


class McpServers:
    def __init__(self, servers: Mapping[str, McpServer], folder: Path) -> None:
        self._servers = [_Server(name, settings, folder) for name, settings in servers.items()]

    @property
    def tools(self) -> list[Tool]:
        """Those of the servers that are up, each named after its server."""
        return [tool for server in self._servers for tool in server.tools]

    @property
    def problems(self) -> dict[str, str]:
        """Why each server that is not ready is not, by its name."""
        return {server.name: server.problem for server in self._servers if server.problem}

    def start(self) -> None:
        """A server that has failed gets another try."""
        for server in self._servers:
            server.start()

    async def settle(self) -> None:
        """Waits until every server is up or has failed."""
        self.start()
        for server in self._servers:
            await server.settled.wait()

    async def close(self) -> None:
        await asyncio.gather(*(server.stop() for server in self._servers))


class _Server:
    """Runs a connection in the background, and keeps the SDK's slow import off the event loop."""

    def __init__(self, name: str, settings: McpServer, folder: Path) -> None:
        self.name = name
        self.settled = asyncio.Event()  # it is up, or it has failed
        self._settings = settings
        self._folder = folder
        self._connection: Connection | None = None
        self._task: asyncio.Task[None] | None = None
        self._failure = ""

    @property
    def tools(self) -> list[Tool]:
        return self._connection.tools if self._connection else []

    @property
    def problem(self) -> str:
        return self._failure or ("" if self.settled.is_set() else "starting…")

    def start(self) -> None:
        if self._task is None or self._task.done():
            self._failure = ""
            self.settled.clear()
            self._task = asyncio.create_task(self._run())

    async def stop(self) -> None:
        if self._task:
            self._task.cancel()
            with suppress(asyncio.CancelledError):
                await self._task

    async def _run(self) -> None:
        try:
            module = await asyncio.to_thread(import_module, "tether_tui.tools.mcp.connection")
            self._connection = connection = module.Connection(self.name, self._settings, self._folder)
            self._failure = await connection.serve(self.settled)
        except ImportError:
            self._failure = "MCP is not installed. Install Tether with its `mcp` extra."
        finally:
            self.settled.set()
