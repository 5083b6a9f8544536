"""What one server is started with."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from tether_tui.config.settings import McpServer
from tether_tui.tools.mcp.tokens import TokenStore

STARTING = "It is still starting."


@dataclass(frozen=True)
class Setup:
    name: str
    settings: McpServer
    folder: Path
    environ: Mapping[str, str]
    tokens: TokenStore
    redact: Callable[[str], str]
