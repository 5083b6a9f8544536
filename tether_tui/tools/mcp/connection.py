"""One MCP server, through the official SDK."""

import asyncio
import logging
import tempfile
from contextlib import AsyncExitStack
from functools import partial
from pathlib import Path
from typing import IO, Any, TextIO, cast

import httpx2
import msgspec
from mcp import Client, types
from mcp.client.stdio import StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client

from tether_tui.config.providers import Provider
from tether_tui.config.schemas import mismatch
from tether_tui.config.settings import McpServer
from tether_tui.core import jsontext
from tether_tui.core.errors import root_cause
from tether_tui.core.request import ToolSpec
from tether_tui.core.text import one_line
from tether_tui.tools.tool import Output, Plan, Progress, Tool, ToolError

_START_SECONDS = 60
_HEARTBEAT_SECONDS = 5

# Without a handler, Python would print the SDK's log records over the screen.
logging.getLogger().addHandler(logging.NullHandler())


class Connection:
    def __init__(self, name: str, server: McpServer, folder: Path) -> None:
        self.tools: list[Tool] = []
        self._name = name
        self._server = server
        self._folder = folder

    async def serve(self, ready: asyncio.Event) -> str:
        """Keeps the server running until cancelled. If it fails, returns why."""
        with tempfile.TemporaryFile("w+", errors="replace") as complaints:
            try:
                async with AsyncExitStack() as stack:
                    async with asyncio.timeout(_START_SECONDS):
                        client = await self._connect(stack, complaints)
                        self.tools = await self._list_tools(client)
                    ready.set()
                    while True:  # notices a server that has died, and tools that have changed
                        await asyncio.sleep(_HEARTBEAT_SECONDS)
                        if self._server.command:
                            self.tools = await self._list_tools(client)
            except Exception as error:
                return _explained(root_cause(error), complaints)
            finally:
                self.tools = []

    async def _connect(self, stack: AsyncExitStack, complaints: IO[str]) -> Client:
        server = self._server
        if server.url:
            http = httpx2.AsyncClient(
                headers=server.headers,
                timeout=httpx2.Timeout(None, connect=20),
                trust_env=not Provider(server.url).is_loopback,
            )
            transport = streamable_http_client(server.url, http_client=await stack.enter_async_context(http))
        else:
            launch = StdioServerParameters(
                command=server.command or "", args=list(server.args), env=server.env, cwd=self._folder
            )
            transport = stdio_client(launch, errlog=cast(TextIO, complaints))
        return await stack.enter_async_context(Client(transport))

    async def _list_tools(self, client: Client) -> list[Tool]:
        tools: list[Tool] = []
        cursors: list[str | None] = [None]
        while True:
            page = await client.list_tools(cursor=cursors[-1], cache_mode="bypass")
            tools += (self._tool(client, offered) for offered in page.tools)
            if page.next_cursor in cursors:
                return tools
            cursors.append(page.next_cursor)

    def _tool(self, client: Client, offered: types.Tool) -> Tool:
        async def prepare(arguments: str) -> Plan:
            values = jsontext.parse(arguments)
            if problem := await asyncio.to_thread(mismatch, values, offered.input_schema):
                raise ToolError(f"Invalid arguments: {problem}.")

            return Plan(
                title=f"Call {offered.name} on {self._name}",
                run=partial(_call, client, offered.name, values),
                preview=msgspec.json.format(arguments, indent=2),
            )

        schema = jsontext.dump({"type": "object", "properties": {}} | offered.input_schema)
        spec = ToolSpec(f"{self._name}_{offered.name}", offered.description or offered.name, schema)
        return Tool(spec, prepare, bool(offered.annotations and offered.annotations.read_only_hint))


def _explained(cause: BaseException, complaints: IO[str]) -> str:
    """What went wrong, with the last line that the server wrote to its standard error."""
    why = f"no answer within {_START_SECONDS} s" if isinstance(cause, TimeoutError) else str(cause)
    complaints.seek(0)
    last_words = [line for line in complaints if line.strip()][-1:]
    return one_line(": ".join([why or type(cause).__name__, *last_words]), 300)


async def _call(client: Client, name: str, arguments: dict[str, Any], show: Progress) -> Output:
    async def report(progress: float, total: float | None, message: str | None) -> None:
        amount = f"{progress:g} of {total:g}" if total else f"{progress:g}"
        show(f"{amount} {message or ''}".strip())

    result = await client.call_tool(name, arguments, progress_callback=report)
    data = None if result.structured_content is None else jsontext.dump(result.structured_content)
    return Output("\n".join(map(_text_of, result.content)) or data or "", bool(result.is_error), data)


def _text_of(block: types.ContentBlock) -> str:
    match block:
        case types.TextContent(text=text):
            return text
        case types.EmbeddedResource(resource=types.TextResourceContents(text=text)):
            return text
        case types.ResourceLink(uri=uri):
            return str(uri)
    return f"[{block.type} content, which Tether does not pass on]"
