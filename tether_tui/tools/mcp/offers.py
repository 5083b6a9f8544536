"""What a server offers: its tools, prompts and resources."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from mcp import Client, MCPError, types
from mcp.client import MCPMessage, SendNext
from mcp_types.methods import validate_server_result
from pydantic import ValidationError

from tether_tui.core.text import one_line

_MOST_PAGES = 1000


class Offers:
    """It outlives a connection, so the model keeps its tools while a server restarts."""

    def __init__(self) -> None:
        self.instructions = ""
        self.tools: list[types.Tool] = []
        self.prompts: list[types.Prompt] = []
        self.resources: list[types.Resource] = []
        self.templates: list[types.ResourceTemplate] = []
        self.malformed: set[str] = set()  # the names of the tools that are left out

    async def list_tools(self, client: Client) -> None:
        self.instructions, self.malformed = client.instructions or "", set()
        try:
            self.tools = [tool for page in await _pages(client.list_tools) for tool in page.tools]
        except MCPError:
            if client.server_capabilities.tools:  # Some have tools without saying so, so all are asked.
                raise

    async def list_the_rest(self, client: Client) -> None:
        """A list that fails stays as it was."""
        if client.server_capabilities.prompts:
            with suppress(Exception):
                self.prompts = [one for page in await _pages(client.list_prompts) for one in page.prompts]
        if client.server_capabilities.resources:
            with suppress(Exception):
                pages = await _pages(client.list_resources)
                self.resources = [one for page in pages for one in page.resources]
                more = await _pages(client.list_resource_templates)
                self.templates = [one for page in more for one in page.resource_templates]

    async def mend_tools(self, message: MCPMessage[Any], call_next: SendNext) -> dict[str, Any]:
        """Middleware, since the SDK refuses a whole list for one malformed tool."""

        def is_valid(tool: dict[str, Any]) -> bool:
            try:
                validate_server_result(message.method, version, result | {"tools": [tool]})
            except ValidationError:
                self.malformed.add(one_line(str(tool.get("name")), 64))
                return False
            return True

        result = await call_next(message)
        if message.method != "tools/list" or not isinstance(result.get("tools"), list):
            return result
        version = message.context.protocol_version
        mended = (_mended(tool) for tool in result["tools"] if isinstance(tool, dict))
        return result | {"tools": list(filter(is_valid, mended))}


def _mended(tool: dict[str, Any]) -> dict[str, Any]:
    """An empty schema stands for an object. The schema of the output is never used."""
    schema = tool.get("inputSchema") or {}
    if isinstance(schema, dict):
        schema = {"type": "object", "properties": {}} | {k: v for k, v in schema.items() if v is not None}
    kept = {key: tool[key] for key in ("name", "description", "annotations") if tool.get(key) is not None}
    return kept | {"inputSchema": schema}


async def _pages[PageT: types.PaginatedResult](fetch: Callable[..., Awaitable[PageT]]) -> list[PageT]:
    pages: dict[str | None, PageT] = {}
    cursor = None
    while cursor not in pages and len(pages) < _MOST_PAGES:
        pages[cursor] = page = await fetch(cursor=cursor)
        cursor = page.next_cursor or None
    return list(pages.values())
