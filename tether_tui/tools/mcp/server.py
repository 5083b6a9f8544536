"""One server, across its restarts: its tools, prompts and resources as the rest of Tether uses them."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Any

import httpx2
import msgspec
from mcp import Client, types
from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError
from msgspec.structs import replace

from tether_tui.config.schemas import mismatch
from tether_tui.core import jsontext
from tether_tui.core.conversation import Prompt
from tether_tui.core.errors import UsageError
from tether_tui.core.messages import Attachment
from tether_tui.core.questions import Ask
from tether_tui.core.request import ToolSpec
from tether_tui.core.servers import ServerPrompt, ServerResource, ServerStatus
from tether_tui.tools.mcp import content, prompts
from tether_tui.tools.mcp.callers import Callers
from tether_tui.tools.mcp.connection import Connection
from tether_tui.tools.mcp.failures import explained
from tether_tui.tools.mcp.offers import Offers
from tether_tui.tools.mcp.setup import STARTING, Setup
from tether_tui.tools.mcp.signin import SignIn
from tether_tui.tools.tool import Output, Plan, Progress, Tool, ToolError

_READ_SECONDS = 60
_RELIST_SECONDS = 2


class ManagedServer:
    def __init__(self, setup: Setup) -> None:
        self.name = setup.name
        self.offers = Offers()
        self._setup = setup
        self._callers = Callers(setup.name)
        self._connections: list[Connection] = []  # the last is the one in use

    @property
    def is_starting(self) -> bool:
        return not (self._connections and self._connections[-1].settled.is_set())

    @property
    def problem(self) -> str:
        return STARTING if self.is_starting else self._connections[-1].failure

    @property
    def status(self) -> ServerStatus:
        name, offers = self.name, self.offers
        listed = (
            ServerPrompt(
                prompts.command_for(name, one),
                tuple(argument.name for argument in one.arguments or ()),
                one.description or "",
            )
            for one in offers.prompts
        )
        resources = (
            *(ServerResource(f"{name}:{one.uri}", one.title or one.name) for one in offers.resources),
            *(ServerResource(f"{name}:{one.uri_template}", one.name, True) for one in offers.templates),
        )
        return ServerStatus(name, self.problem, tuple(listed), resources)

    def start(self) -> Connection:
        """Returns its connection, after making a new one if the last is over."""
        if not self._connections or self._connections[-1].is_over:
            self._connections = [one for one in self._connections if not one.task.done()]
            self._connections.append(Connection(self._setup, self.offers, self._callers))
        return self._connections[-1]

    async def stop(self) -> None:
        for connection in self._connections:
            if not connection.is_over:  # Cancelling one that is already closing would leave its process.
                connection.task.cancel()
            connection.retire()
        await asyncio.gather(*(one.task for one in self._connections), return_exceptions=True)

    async def connect(self, ask: Ask | None) -> None:
        """Waits until all that it offers is known."""
        with self._callers.joined_by(ask):
            await self.start().listed.wait()
        if self.problem:
            raise UsageError(f"{self.name} is not ready. {self.problem}")

    async def log_in(self, ask: Ask) -> None:
        try:
            if (auth := await SignIn(self._setup, self._callers).auth()) is None:
                raise UsageError("It runs on this machine, or its settings already hold its credentials.")
            if self._setup.settings.oauth.grant == "authorization_code":
                with self._callers.joined_by(ask):
                    await auth.authorize()
        except Exception as error:
            raise UsageError(f"Not signed in to {self.name}. {explained(error, self._setup)}") from None
        await self.connect(None)

    async def log_out(self) -> bool:
        """Returns whether there was a sign-in to forget."""
        try:
            return bool(self._setup.settings.url) and await SignIn(self._setup, self._callers).forget()
        except Exception as error:
            raise UsageError(f"Still signed in to {self.name}. {explained(error, self._setup)}") from None

    def tools(self, ask: Ask | None) -> list[Tool]:
        return [self._tool(offered, ask) for offered in self.offers.tools]

    async def prompt(self, command: str, typed: str, ask: Ask | None) -> Prompt:
        found = next(one for one in self.offers.prompts if prompts.command_for(self.name, one) == command)
        values = await prompts.arguments_for(self.name, found, typed, ask)
        return await content.prompt_of(await self._read(lambda client: client.get_prompt(found.name, values)))

    async def resource(self, uri: str) -> tuple[Attachment, ...]:
        files = await content.attachments_of(await self._read(lambda client: client.read_resource(uri)))
        if not files:
            raise UsageError(f"{self.name} has nothing at {uri}.")
        return tuple(replace(one, mention=f"{self.name}:{uri}") for one in files)

    def _tool(self, offered: types.Tool, ask: Ask | None) -> Tool:
        async def prepare(arguments: str) -> Plan:
            values = jsontext.parse(arguments)
            if problem := await asyncio.to_thread(mismatch, values, offered.input_schema, is_lenient=True):
                raise ToolError(f"Invalid arguments: {problem}.")
            run = partial(self._call, offered.name, values, ask)
            return Plan(f"Call {offered.name} on {self.name}", run, msgspec.json.format(arguments, indent=2))

        name, schema = f"{self.name}_{offered.name}", jsontext.dump(offered.input_schema)
        is_read_only = bool(offered.annotations and offered.annotations.read_only_hint)
        return Tool(
            ToolSpec(name, offered.description or offered.name, schema), prepare, is_read_only, self.name
        )

    async def _call(self, name: str, values: dict[str, Any], ask: Ask | None, show: Progress) -> Output:
        async def report(progress: float, total: float | None, message: str | None) -> None:
            amount = f"{progress:g} of {total:g}" if total else f"{progress:g}"
            show(f"{amount} {message or ''}".strip())

        with self._callers.joined_by(ask):
            result = await self._request(lambda client: client.call_tool(name, values, None, report))
        output = await content.output_of(result)
        with suppress(TimeoutError):  # If the call has changed the tools, the next request should have them.
            await asyncio.wait_for(self._connections[-1].has_current_tools.wait(), _RELIST_SECONDS)
        return output

    async def _read[T](self, work: Callable[[Client], Awaitable[T]]) -> T:
        try:
            return await asyncio.wait_for(self._request(work), _READ_SECONDS)
        except (ToolError, TimeoutError) as error:
            raise UsageError(str(error) or f"{self.name} did not answer in time.") from None

    async def _request[T](self, work: Callable[[Client], Awaitable[T]]) -> T:
        """It is sent again only if the server has said that it did not know the session."""
        connection = self.start()
        try:
            try:
                return await connection.request(work)
            except SessionNotFoundError:
                connection.retire()
                connection = self.start()
                return await connection.request(work)
        except ToolError:
            raise
        except Exception as error:
            is_unsure = isinstance(error, ConnectionClosedError) and not isinstance(
                error.__cause__, httpx2.ConnectError | httpx2.ConnectTimeout
            )
            warning = "\nThe request may have been carried out, so it was not sent again." * is_unsure
            raise ToolError(f"{self.name}: {connection.explain(error)}{warning}") from None
