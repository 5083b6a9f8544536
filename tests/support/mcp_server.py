"""An MCP server built with the SDK. It lists one tool a page. It takes a transport and a port, or `old`."""

import asyncio
import json
import os
import sys
from pathlib import Path

import anyio
from mcp import types
from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp.server.stdio import stdio_server

SIZES = [{"const": "s", "title": "Small"}, {"const": "l", "title": "Large"}]
ORDER = {
    "type": "object",
    "properties": {
        "name": {"type": "string", "title": "Name", "description": "Who it is for"},
        "cups": {"type": "integer", "title": "Cups", "maximum": 9, "default": 1},
        "size": {"type": "string", "title": "Size", "oneOf": SIZES, "default": "s"},
        "extras": {"type": "array", "title": "Extras", "items": {"type": "string", "enum": ["milk", "[b]"]}},
        "hot": {"type": "boolean", "title": "Hot", "default": True},
    },
    "required": ["name"],
}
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


@server.tool()
async def slow(marker: str, context: Context) -> str:
    await context.report_progress(1, 2, "half way")
    try:
        await asyncio.sleep(600)
    finally:
        Path(marker).touch()
    return ""


@server.tool()
async def grow(context: Context) -> str:
    server.add_tool(lambda: "new", name="grown")
    await context.notify_tools_changed()
    await context.session.send_tool_list_changed()
    return "grew"


@server.tool()
async def surroundings(context: Context) -> str:
    roots = [str(root.uri) for root in (await context.session.list_roots()).roots]
    return json.dumps({"cwd": str(Path.cwd()), "env": dict(os.environ), "roots": roots})


@server.tool()
async def order(context: Context) -> str:
    answer = await context.session.elicit_form("What would you like?", ORDER)
    return f"{answer.action} {json.dumps(answer.content)}"


@server.prompt(description="Plan a trip")
def trip(city: str, days: str = "2") -> str:
    return f"Plan {days} days in {city}. @secret.txt"


@server.resource("note://today", name="Today")
def today() -> str:
    return "Buy milk."


@server.resource("note://day/{day}")
def day(day: str) -> str:
    return f"Nothing on {day}."


async def _serve_old_stdio():
    """As servers do that know no newer version of MCP, and exit unless `initialize` comes first."""
    async with stdio_server() as (incoming, outgoing):
        first = await incoming.receive()
        if first.message.method != "initialize":
            os._exit(1)
        sender, receiver = anyio.create_memory_object_stream(100)

        async def relay():
            with sender:
                await sender.send(first)
                async for message in incoming:
                    await sender.send(message)

        relaying = asyncio.create_task(relay())
        core = server._lowlevel_server
        await core.run(receiver, outgoing, core.create_initialization_options())
        await relaying


if __name__ == "__main__":
    print("noise on stderr", file=sys.stderr)
    match sys.argv[1:]:
        case ["old", *_]:
            asyncio.run(_serve_old_stdio())
        case [transport, port]:
            server.run(transport, port=int(port))
        case _:
            server.run()
