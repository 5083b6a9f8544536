"""What one server is started with."""

from collections.abc import Callable, Mapping
from pathlib import Path

from msgspec import Struct

from tether_tui.config.settings import McpServer
from tether_tui.tools.mcp.tokens import TokenStore

STARTING = "It is still starting."


class Setup(Struct, frozen=True):
    name: str
    settings: McpServer
    folder: Path
    environ: Mapping[str, str]
    tokens: TokenStore
    redact: Callable[[str], str]
