"""All the MCP servers. They start in the background, and the SDK's slow import happens on a thread."""

import asyncio
import time
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from importlib import import_module

from tether_tui.config.files import suggestion
from tether_tui.core import slash
from tether_tui.core.conversation import Prompt
from tether_tui.core.errors import UsageError
from tether_tui.core.messages import Attachment
from tether_tui.core.questions import Ask
from tether_tui.core.servers import ServerStatus, command_word
from tether_tui.tools.tool import Tool
lazy from tether_tui.tools.mcp.server import ManagedServer
lazy from tether_tui.tools.mcp.setup import STARTING, Setup

_NOT_INSTALLED = "MCP is not installed. Install Tether with its `mcp` extra."
_HEAD_START_SECONDS = 10


class McpServers:
    def __init__(self, setups: Collection[Setup], faults: Mapping[str, str]) -> None:
        """`faults` are those of the servers whose settings cannot be used."""
        self._setups = {setup.name: setup for setup in setups}
        self._faults = dict(faults)
        self._servers: dict[str, ManagedServer] = {}  # empty until the SDK is imported
        self._starting: asyncio.Task[None] | None = None
        self._created = time.monotonic()

    @property
    def problems(self) -> dict[str, str]:
        """Why each server that is not ready is not, by its name."""
        problems = dict.fromkeys(self._setups, STARTING) | self._faults
        problems |= {name: server.problem for name, server in self._servers.items()}
        return {name: problem for name, problem in problems.items() if problem}

    @property
    def statuses(self) -> tuple[ServerStatus, ...]:
        others = (ServerStatus(name, why) for name, why in self.problems.items() if name not in self._servers)
        return (*(server.status for server in self._servers.values()), *others)

    @property
    def notices(self) -> list[str]:
        """Which tools a request has to go without."""
        servers = self._servers.values()
        with_tools = {server.name for server in servers if server.offers.tools}
        down = {name: why.splitlines()[0] for name, why in self.problems.items() if name not in with_tools}
        return [f"Going without the MCP server {name}. {why}" for name, why in down.items()] + [
            f"{server.name} describes its tool {tool} wrongly, so that tool is left out."
            for server in servers
            for tool in sorted(server.offers.malformed)
        ]

    def tools(self, ask: Ask | None = None) -> list[Tool]:
        """Each is named after its server. What a server asks during a call goes to `ask`."""
        return [tool for server in self._servers.values() for tool in server.tools(ask)]

    def instructions_of(self, name: str) -> str:
        return self._servers[name].offers.instructions

    def start(self) -> None:
        """A server that has failed gets another try."""
        if self._setups and (self._starting is None or self._starting.done()):
            self._starting = asyncio.create_task(self._start())

    async def settle(self, is_wanted: Callable[[str], bool] = bool) -> None:
        """Waits until each of the wanted servers is up or has failed."""
        if wanted := list(filter(is_wanted, self._setups)):
            await self._load()
            for connection in [self._servers[name].start() for name in wanted if name in self._servers]:
                await connection.settled.wait()

    async def wait_briefly(self, is_wanted: Callable[[str], bool]) -> None:
        """For a message that is sent as Tether starts."""

        def is_awaited(name: str) -> bool:
            return is_wanted(name) and (name not in self._servers or self._servers[name].is_starting)

        if self._setups and (left := self._created + _HEAD_START_SECONDS - time.monotonic()) > 0:
            with suppress(TimeoutError):
                await asyncio.wait_for(self.settle(is_awaited), left)

    async def close(self) -> None:
        if self._starting:
            self._starting.cancel()
        await asyncio.gather(*(server.stop() for server in self._servers.values()))

    async def named(self, name: str) -> ManagedServer:
        if name not in self._setups and name not in self._faults:
            known = [*self._setups, *self._faults]
            hint = suggestion(name, known) if known else "`tether mcp add` adds one."
            raise UsageError(f"No MCP server called {name} is switched on.", hint)
        await self._load()
        if name in self._faults:
            raise UsageError(f"{name} is not ready. {self._faults[name]}")
        return self._servers[name]

    async def prompt(self, command: str, typed: str, ask: Ask | None) -> Prompt:
        await self._load()
        for name, server in self._servers.items():
            if command_word(name) == command.partition(":")[0]:
                await server.connect(None)
                if any(one.command == command for one in server.status.prompts):
                    return await server.prompt(command, typed, ask)
        raise slash.unknown_command(command, [one.command for s in self.statuses for one in s.prompts])

    async def resource(self, mention: str) -> tuple[Attachment, ...]:
        name, _, uri = mention.partition(":")
        return await (await self.named(name)).resource(uri) if name in self._setups else ()

    async def _start(self) -> None:
        await self._load()
        for server in self._servers.values():
            server.start()

    async def _load(self) -> None:
        if self._servers or not self._setups:
            return
        try:
            module = await asyncio.to_thread(import_module, "tether_tui.tools.mcp.server")
        except ImportError:
            self._faults |= dict.fromkeys(self._setups, _NOT_INSTALLED)
        else:
            self._servers = self._servers or {
                name: module.ManagedServer(one) for name, one in self._setups.items()
            }
