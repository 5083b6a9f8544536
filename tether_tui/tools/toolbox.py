"""All the tools there are: the built-in ones, and those of the MCP servers that are up."""

import asyncio
import hashlib
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING

from msgspec.structs import replace

from tether_tui.config.files import suggestion
from tether_tui.config.settings import McpServer
from tether_tui.core.errors import UsageError
from tether_tui.core.protocol import ToolStatus
from tether_tui.tools.tool import Tool
from tether_tui.tools.workspace import Workspace

if TYPE_CHECKING:
    from tether_tui.tools.mcp import Connection

_SECRET_VARIABLE = re.compile(r"API_?KEY|_KEY$|TOKEN$|SECRET|PASSWORD", re.I)


class Toolbox:
    def __init__(
        self,
        workspace: Workspace,
        environ: Mapping[str, str],
        key_variables: Collection[str],
        servers: Mapping[str, McpServer],
        allowed: Collection[str],
        *,
        can_ask: bool,
    ) -> None:
        """If nobody can be asked, only the `allowed` tools exist."""
        self.allowed = allowed
        self.can_ask = can_ask
        self._workspace = workspace
        self._environ = {
            name: value
            for name, value in environ.items()
            if name not in key_variables and not _SECRET_VARIABLE.search(name)
        }
        self._servers = [
            _Server(name, server, workspace)
            for name, server in servers.items()
            if can_ask or any(tool.startswith(valid_name(name)[:50]) for tool in allowed)
        ]
        self._builtins: list[Tool] | None = None

    def start(self) -> None:
        for server in self._servers:
            server.start()

    async def offered(self) -> dict[str, Tool]:
        """Never waits for a server while a person is waiting too."""
        if self.can_ask:
            return await self._all()
        if not self.allowed:
            return {}
        await self.settle()
        tools = await self._all()
        for name in self.allowed:
            if name not in tools:
                problems = [f"{server.name}: {server.problem}" for server in self._servers if server.problem]
                hint = "\n".join([suggestion(name, tools), *problems])
                raise UsageError(f"There is no tool called {name}.", hint)
        return {name: tools[name] for name in self.allowed}

    async def statuses(self) -> tuple[ToolStatus, ...]:
        tools = (await self._all()).items()
        ready = [ToolStatus(name, tool.spec.description, name in self.allowed) for name, tool in tools]
        down = [
            ToolStatus(one.name, "MCP server", problem=one.problem) for one in self._servers if one.problem
        ]
        return (*ready, *down)

    async def settle(self) -> None:
        self.start()
        for server in self._servers:
            await server.settled.wait()

    async def close(self) -> None:
        await asyncio.gather(*(server.stop() for server in self._servers))

    async def _all(self) -> dict[str, Tool]:
        if self._builtins is None:
            self._builtins = await asyncio.to_thread(lambda: list(self._load_builtins()))
        tools: dict[str, Tool] = {}
        for tool in (*self._builtins, *(tool for server in self._servers for tool in server.tools)):
            name = valid_name(tool.spec.name)
            while name in tools:
                name = _with_digest(name, f"{name} {tool.spec.name}")
            tools[name] = replace(tool, spec=replace(tool.spec, name=name))
        return tools

    def _load_builtins(self) -> Iterator[Tool]:
        from tether_tui.tools.builtin import ToolContext
        from tether_tui.tools.command import RunCommand
        from tether_tui.tools.reading import ListFiles, ReadFile, SearchFiles
        from tether_tui.tools.writing import EditFile, WriteFile

        for builtin in (ReadFile, ListFiles, SearchFiles, WriteFile, EditFile, RunCommand):
            yield builtin.as_tool(ToolContext(self._workspace, self._environ))


def valid_name(name: str) -> str:
    """A name that every wire accepts."""
    safe = re.sub(r"^(?![A-Za-z_])|[^A-Za-z0-9_-]", "_", name)
    return safe if len(safe) <= 64 else _with_digest(safe, name)


def _with_digest(name: str, of: str) -> str:
    return f"{name[:57]}_{hashlib.sha256(of.encode()).hexdigest()[:6]}"


class _Server:
    """Runs a connection in the background, and keeps the SDK's slow import off the event loop."""

    def __init__(self, name: str, settings: McpServer, workspace: Workspace) -> None:
        self.name = name
        self.settled = asyncio.Event()  # it is up, or it has failed
        self._settings = settings
        self._workspace = workspace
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
        """One that has failed gets another try."""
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
            module = await asyncio.to_thread(import_module, "tether_tui.tools.mcp")
            self._connection = connection = module.Connection(self.name, self._settings, self._workspace.root)
            self._failure = await connection.serve(self.settled)
        except ImportError:
            self._failure = "MCP is not installed. Install Tether with its `mcp` extra."
        finally:
            self.settled.set()
