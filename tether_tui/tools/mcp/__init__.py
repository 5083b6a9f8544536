"""Tools from MCP servers. The toolbox knows them only through `McpServers`."""

from tether_tui.tools.mcp.servers import McpServers

__all__ = ["McpServers"]
