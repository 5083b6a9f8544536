"""What a runtime is started with, and the services that are made from it."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
from msgspec.structs import replace

from tether_tui.agent.briefer import Briefer
from tether_tui.agent.turn import Services
from tether_tui.config.files import convert
from tether_tui.config.paths import Paths
from tether_tui.config.settings import Settings, WireName, load_settings
from tether_tui.core.errors import UsageError
from tether_tui.core.request import Options
from tether_tui.llm.catalog import Catalog
from tether_tui.runtime.audience import Audience, Person, Program
from tether_tui.tools.tool import Tool
from tether_tui.tools.toolbox import Toolbox
from tether_tui.tools.workspace import Workspace
lazy from tether_tui.llm.recorder import Recorder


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
    is_attended: bool = True  # a person is there, and not only a program
    folder: Path = field(default_factory=Path.cwd)
    environ: Mapping[str, str] = field(default_factory=lambda: os.environ, repr=False)
    tools: tuple[Tool, ...] = ()  # a program's own, which run without asking

    def __post_init__(self) -> None:
        """Takes a path or a single pattern as a string too, and refuses what could not be sent as given."""
        self._refuse_empty_values()
        for name in ("home", "record", "folder"):
            if (path := getattr(self, name)) is not None:
                object.__setattr__(self, name, Path(os.path.expanduser(path)))  # noqa: PTH111
        object.__setattr__(self, "replies", self.replies and os.fspath(self.replies))
        object.__setattr__(self, "allow", (self.allow,) if isinstance(self.allow, str) else tuple(self.allow))
        object.__setattr__(self, "options", convert(msgspec.to_builtins(self.options), Options, "Options"))

    def _refuse_empty_values(self) -> None:
        """Taken as absent, an unset variable would send the prompt to whatever the config names."""
        values = {
            "--base-url": self.base_url,
            "--replies": self.replies,
            "--model": self.options.model,
            "--profile": self.profile,
            "--home": self.home,
            "--record": self.record,
        }
        for flag, value in values.items():
            if isinstance(value, str) and not value.strip():
                raise UsageError(f"{flag} is empty.", "Give it a value, or leave it out.")

    @property
    def paths(self) -> Paths:
        return Paths.under(self.home)

    @property
    def audience(self) -> Audience:
        return Person() if self.is_attended else Program()

    def settings(self) -> Settings:
        settings = self.audience.settings(load_settings(self.paths.settings))
        return replace(
            settings,
            retries=settings.retries if self.retries is None else self.retries,
            max_steps=self.max_steps or settings.max_steps,
            allow=tuple(dict.fromkeys(self.allow + settings.allow)),
        )

    def services(self) -> Services:
        settings, paths, can_ask = self.settings(), self.paths, self.audience.can_answer
        catalog = Catalog.open(paths, settings, self.environ, self.base_url, self.wire, saves=self.save)
        workspace = Workspace(self.folder, paths)
        toolbox = Toolbox(
            settings, workspace, self.environ, catalog.keyring, can_ask=can_ask, own_tools=self.tools
        )
        briefer = Briefer(paths, is_attended=can_ask)
        if self.record is None:
            return Services(settings, catalog, toolbox, briefer)
        return Services(settings, catalog, toolbox, briefer, Recorder(self.record, catalog.keyring.redact))
