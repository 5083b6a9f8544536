"""`config.toml`, as types."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from msgspec import Meta, Struct

from tether_tui.config.files import convert, read_toml, suggestion
from tether_tui.core.errors import UsageError
from tether_tui.core.inspection import Overflow, Strategy, StreamSettings
from tether_tui.core.request import Effort, Options

WireName = Literal["openai-chat", "openai-responses", "anthropic", "gemini", "ollama"]
# How a server on the openai-chat wire wants what that wire leaves open.
Dialect = Literal["plain", "openai", "openrouter", "deepseek", "alibaba", "mistral", "llama.cpp"]
Seconds = Annotated[float, Meta(gt=0)]


class Table(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    pass


class ProviderSettings(Table, frozen=True):
    """Whatever is left out comes from the preset of the same name, if there is one."""

    url: str | None = None
    wire: WireName | None = None
    dialect: Dialect | None = None
    key_env: str | None = None
    key_command: str | None = None
    headers: dict[str, str] = {}
    body: dict[str, Any] = {}
    context: Annotated[int, Meta(gt=0)] | None = None
    enabled: bool = True

    def __post_init__(self) -> None:
        try:
            json.dumps(self.body, allow_nan=False, default=str)
        except ValueError:
            raise ValueError("`body` cannot hold nan or inf, which JSON lacks") from None


class OAuthClient(Table, frozen=True):
    """For a server that does not let Tether register itself."""

    client_id: str | None = None
    client_secret: str | None = None
    client_metadata_url: str | None = None
    issuer: str | None = None  # the only authorization server that may be used
    scopes: tuple[str, ...] | None = None
    callback_port: Annotated[int, Meta(gt=0, lt=65536)] | None = None
    grant: Literal["authorization_code", "client_credentials"] = "authorization_code"


class McpServer(Table, frozen=True):
    command: str | None = None
    args: tuple[str, ...] = ()
    env: dict[str, str] = {}
    cwd: str | None = None
    url: str | None = None
    headers: dict[str, str] = {}
    oauth: OAuthClient = OAuthClient()
    type: Literal["stdio", "http", "sse"] | None = None
    disabled: bool = False

    def __post_init__(self) -> None:
        if (self.command is None) == (self.url is None):
            raise ValueError("Give either `command` or `url`")


class Timeouts(Table, frozen=True):
    connect: Seconds = 20
    first_token: Seconds = 600
    silence: Seconds = 300
    tool: Seconds = 600


class Settings(Table, frozen=True):
    model: str | None = None
    profile: str | None = None
    system: str | None = None
    theme: str | None = None
    notify: bool = True
    retries: Annotated[int, Meta(ge=0)] = 3
    max_steps: Annotated[int, Meta(gt=0)] = 100
    warm_up: bool = True  # connect, and load a local model, while a message is typed
    preamble: bool = True  # tell the model the date and where it is
    allow: tuple[str, ...] = ()
    pass_env: tuple[str, ...] = ()  # variables that commands get although they look secret
    stream: StreamSettings = StreamSettings()
    timeouts: Timeouts = Timeouts()
    providers: dict[str, ProviderSettings] = {}
    profiles: dict[str, Options] = {}
    mcp: dict[str, McpServer] = {}
    keys: dict[str, str | tuple[str, ...]] = {}

    def profile_named(self, name: str) -> Options:
        if name not in self.profiles:
            hint = suggestion(name, self.profiles) if self.profiles else "config.toml defines no profiles."
            raise UsageError(f"There is no profile called {name}.", hint)
        return self.profiles[name]


_NAMED_TABLES: dict[str, type] = {"providers": ProviderSettings, "profiles": Options, "mcp": McpServer}
_CHOICES = {
    "wire": WireName,
    "dialect": Dialect,
    "effort": Effort,
    "strategy": Strategy,
    "overflow": Overflow,
}


def load_settings(path: Path) -> Settings:
    if not path.exists():
        return Settings()
    document = read_toml(path)
    # Checked one by one first, so that an error can say which table it is in.
    _check_table(document.get("stream", {}), StreamSettings, f"{path}, [stream]")
    for section, table_type in _NAMED_TABLES.items():
        tables = convert(document.get(section, {}), dict[str, Any], f"{path}, [{section}]")
        for name, table in tables.items():
            _check_table(table, table_type, f"{path}, [{section}.{name}]")
    return convert(document, Settings, str(path))


def _check_table(table: Any, table_type: type, place: str) -> None:
    """Also puts each choice into lower case."""
    for key in _CHOICES.keys() & convert(table, dict[str, Any], place):
        choice, choices = str(table[key]).strip().lower(), get_args(_CHOICES[key])
        if choice not in choices:
            raise UsageError(f"{place}: `{key}` cannot be {table[key]!r}.", suggestion(choice, choices))
        table[key] = choice
    convert(table, table_type, place)
