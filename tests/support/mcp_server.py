"""An MCP server built with the SDK. It lists one tool a page. With a port it serves HTTP, else stdio."""

import asyncio
import os
import sys
from pathlib import Path

from mcp import types
from mcp.server import MCPServer

meeting = asyncio.Barrier(2)


class Paged(MCPServer):
    async def _handle_list_tools(self, ctx, params):
        tools, at = await self.list_tools(), int(params.cursor) if params and params.cursor else 0
        return types.ListToolsResult(
            tools=tools[at : at + 1], next_cursor=str(at + 1) if at + 1 < len(tools) else None
        )


server = Paged("test")


@server.tool(name="add.up")
def add(a: int, b: int) -> dict[str, int]:
    return {"sum": a + b}


@server.tool(name="add_up")
def pid() -> str:
    return str(os.getpid())


@server.tool(annotations=types.ToolAnnotations(read_only_hint=True))
async def meet() -> str:
    await meeting.wait()
    return "met"


@server.tool()
def crash() -> str:
    os._exit(1)


def _add_slow_tool():
    from mcp.server.mcpserver import Context

    @server.tool()
    async def slow(marker: str, context: Context) -> str:
        await context.report_progress(1, 2, "half way")
        try:
            await asyncio.sleep(600)
        finally:
            Path(marker).touch()
        return ""


if __name__ == "__main__":
    _add_slow_tool()
    print("noise on stderr", file=sys.stderr)
    server.run("streamable-http", port=int(sys.argv[1])) if sys.argv[1:] else server.run()
