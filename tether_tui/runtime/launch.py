"""What a runtime is started with, and the services that are made from it."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from tether_tui.agent.turn import Services
from tether_tui.config.keyring import Keyring
from tether_tui.config.paths import Paths
from tether_tui.config.providers import CUSTOM, custom_provider, load_providers
from tether_tui.config.settings import Settings, WireName, load_settings
from tether_tui.core.request import Options
from tether_tui.llm.catalog import Catalog
from tether_tui.tools.toolbox import Toolbox
from tether_tui.tools.workspace import Workspace

if TYPE_CHECKING:
    from tether_tui.llm.recorder import Recorder


@dataclass(frozen=True)
class Launch:
    """The command line's flags. Each overrides the config."""

    home: Path | None = None
    base_url: str | None = None
    wire: WireName = "openai-chat"
    replies: str | None = None
    speed: float = 1
    record: Path | None = None
    profile: str | None = None
    options: Options = field(default_factory=Options)
    retries: int | None = None
    max_steps: int | None = None
    allow: tuple[str, ...] = ()
    save: bool = True
    is_attended: bool = True  # someone is there to approve tools, and to see what the `drop` policy heals
    folder: Path = field(default_factory=Path.cwd)
    environ: Mapping[str, str] = field(default_factory=lambda: os.environ, repr=False)

    @property
    def paths(self) -> Paths:
        return Paths.under(self.home)

    def settings(self) -> Settings:
        settings = load_settings(self.paths.settings)
        would_lose_text = settings.stream.overflow == "drop" and not self.is_attended
        return replace(
            settings,
            retries=settings.retries if self.retries is None else self.retries,
            max_steps=self.max_steps or settings.max_steps,
            # A script that names no tools gets none, whatever the config lets the app do.
            allow=tuple(dict.fromkeys(self.allow + (settings.allow if self.is_attended else ()))),
            stream=replace(settings.stream, overflow="wait") if would_lose_text else settings.stream,
        )

    def services(self) -> tuple[Services, "Recorder | None"]:
        settings = self.settings()
        providers = load_providers(settings, self.environ)
        custom = {CUSTOM: custom_provider(self.base_url, self.wire)} if self.base_url else {}
        keyring = Keyring(self.paths.keys, self.environ, providers | custom)
        catalog = Catalog(custom or providers, keyring, settings.timeouts)
        workspace = Workspace(self.folder, self.paths)
        toolbox = Toolbox(
            workspace, self.environ, keyring.variables, settings.mcp, settings.allow, can_ask=self.is_attended
        )
        if self.record is None:
            return Services(settings, catalog, toolbox), None
        from tether_tui.llm.recorder import Recorder

        recorder = Recorder(self.record, keyring.redact)
        return Services(settings, catalog, toolbox, [recorder], recorder.add_result), recorder
