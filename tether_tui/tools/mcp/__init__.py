"""MCP servers, through the official SDK. The rest of Tether knows them only through `McpServers`."""

from tether_tui.tools.mcp.servers import McpServers

__all__ = ["McpServers"]
