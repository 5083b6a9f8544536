"""Who can be asked: the presets, as changed by the environment and the config."""

import ipaddress
import re
from collections.abc import Mapping
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path
from string import Template
from typing import Any
from urllib.parse import SplitResult, unquote, urlsplit

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from tether_tui.config.settings import Dialect, ProviderSettings, Settings, WireName
from tether_tui.core.errors import UsageError

CUSTOM = "custom"  # the provider that --base-url names

_PASTED_ENDPOINT = re.compile(r"/(chat/completions|responses|messages|api/chat|models(/[^/]+:\w+)?)$", re.I)
_SCHEME = re.compile(r"(https?)(:/+|//|:(?!\d+(?:/|$)))", re.I)  # in `http:8080`, it is a host's name
_WIRE_PREFIX = re.compile(r"/(v1|v1beta|api)$", re.I)
_SECRET_NAME = re.compile(r"auth|key|token|secret|password|cookie|^sig$|^code$", re.I)
_OPENAI_HOSTS = re.compile(r"\.(api\.openai\.com|openai\.azure\.com|services\.ai\.azure\.com)$")
# On Chat Completions, these refuse tools while they reason, or are not served at all.
_RESPONSES_MODELS = ("gpt-5.[4-9]*", "gpt-[6-9]*", "gpt-*-pro*", "gpt-*codex*", "o[13]-pro*")


class Endpoint(Struct, frozen=True, forbid_unknown_fields=True):
    """Where a provider serves some of its models, if not at its usual place."""

    names: tuple[str, ...]  # globs
    wire: WireName
    dialect: Dialect = "plain"
    base: str = ""  # takes the place of the URL's last `/v1`
    chat_path: str = ""
    body: dict[str, Any] = {}


class Provider(Struct, frozen=True, forbid_unknown_fields=True):
    url: str = ""
    name: str = ""
    wire: WireName = "openai-chat"
    dialect: Dialect = "plain"
    domain: str = ""  # if set, a table cannot move it to another
    url_env: str | None = None
    url_templates: tuple[str, ...] = ()  # the first whose variables are all set gives the URL
    base_path: str = ""  # what follows the origin, for a provider that gives each customer their own
    chat_path: str = ""  # instead of the wire's own; `{model}` stands for the name
    endpoints: tuple[Endpoint, ...] = ()
    needs: str = ""  # the variable to set, while there is no URL
    models: tuple[str, ...] = ()  # for a provider that has no listing
    key_env: tuple[str, ...] = ()
    key_command: str | None = None
    key_check: str | None = None  # a path that needs the key, if listing models does not
    key_header: str = ""  # instead of the wire's own
    bearer_sources: tuple[str, ...] = ()  # keys from these are tokens, and go in `Authorization`
    headers: dict[str, str] = {}
    body: dict[str, Any] = {}
    context: int | None = None
    prices: str | None = None  # its name in genai-prices
    needs_listing: bool = False  # a good request cannot be made without what the listing says
    is_probed: bool = False  # a local server that may or may not be running
    is_configured: bool = False  # the user pointed at it, so it is used even without a key

    @property
    def origin(self) -> str:
        parts = urlsplit(self.url)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}".lower()

    @property
    def secrets(self) -> set[str]:
        """The keys that are written into its URL or its headers."""
        parts = urlsplit(self.url)
        query = (field.partition("=")[::2] for field in parts.query.split("&"))
        values = [value for name, value in (*query, *self.headers.items()) if _SECRET_NAME.search(name)]
        written = {
            parts.password or "",
            *(value.strip().rpartition(" ")[2] for value in values),
        }  # no "Bearer"
        return written | set(map(unquote, written))

    @property
    def is_local(self) -> bool:
        """Whether Tether may choose one of its models unasked, because chatting costs nothing."""
        takes_key = bool(self.key_env or self.key_command)
        return self.is_probed or self.name == CUSTOM or (self.is_loopback and not takes_key)

    @property
    def is_loopback(self) -> bool:
        host = urlsplit(self.url).hostname or ""
        try:
            address = ipaddress.ip_address(host)
        except ValueError:
            return host == "localhost" or host.endswith(".localhost")
        return address.is_loopback or address.is_unspecified

    def for_model(self, name: str) -> Provider:
        """This provider as it serves one model."""
        for endpoint in self.endpoints:
            if any(fnmatchcase(name, glob) for glob in endpoint.names):
                return replace(
                    self,
                    url=self.url.removesuffix("/v1") + endpoint.base if endpoint.base else self.url,
                    wire=endpoint.wire,
                    dialect=endpoint.dialect,
                    chat_path=endpoint.chat_path,
                    body=endpoint.body | self.body,
                )
        return self

    def at(self, written_url: str, place: str) -> Provider:
        """This provider at a URL as a person would type or paste it."""
        url = base_url(written_url, self.wire, place)
        if self.base_path and not urlsplit(url).path.endswith("/v1"):
            url = urlsplit(url)._replace(path=self.base_path, query="").geturl()
        return replace(self, url=url, needs="")


class SavedServer(Struct, frozen=True):
    """A server that was added with /login."""

    url: str
    wire: WireName


def base_url(written: str, wire: WireName, place: str) -> str:
    """The URL that a wire's paths are added to, from one as a person would type or paste it."""
    text = written.strip()
    parts = _checked_parts(text, place)
    if "://" not in text and not Provider(parts.geturl()).is_loopback and parts.port is None:
        parts = parts._replace(scheme="https")  # a key must not go out in the clear by default
    path = _PASTED_ENDPOINT.sub("", parts.path.rstrip("/"))
    # The OpenAI wires' paths have no prefix of their own, and only Ollama's begin with /api.
    if wire == "ollama" or not (wire.startswith("openai") or path.endswith("/api")):
        path = _WIRE_PREFIX.sub("", path)
    return parts._replace(path=path, fragment="").geturl()


def _checked_parts(text: str, place: str) -> SplitResult:
    problem = f"{place} is not an http or https URL: {text!r}."
    if (start := _SCHEME.match(text)) and start[2] != "://":
        raise UsageError(problem, f"Start it with {start[1]}://.")
    try:
        parts = urlsplit(text if "://" in text else f"http://{text}")
    except ValueError:
        raise UsageError(problem) from None
    if parts.scheme not in ("http", "https") or not parts.hostname or re.search(r"[\x00-\x20]", text):
        raise UsageError(problem)
    with suppress(ValueError):
        if parts.port != 0:
            return parts
    port = parts.netloc.rpartition(":")[2]
    raise UsageError(f"{place} cannot have the port {port}.", "A port is a number from 1 to 65535.")


def custom_provider(url: str, wire: WireName) -> Provider:
    url = base_url(url, wire, "--base-url")
    return Provider(url, CUSTOM, wire, key_env=("TETHER_API_KEY",), is_configured=True)


def load_providers(
    settings: Settings, environ: Mapping[str, str], saved: Mapping[str, SavedServer] | None = None
) -> dict[str, Provider]:
    shipped = Path(__file__).with_name("presets.json").read_bytes()
    presets = msgspec.json.decode(shipped, type=dict[str, Provider])
    providers = {name: _located(replace(preset, name=name), environ) for name, preset in presets.items()}
    for name, server in (saved or {}).items():
        providers[name] = saved_provider(name, server, providers.get(name))
    for written_name, table in settings.providers.items():
        name, place = written_name.lower(), f"config.toml, [providers.{written_name}]"
        if not table.enabled:
            providers.pop(name, None)
            continue
        if name == CUSTOM:
            raise UsageError(f"{place} needs another name: `{CUSTOM}` is the server of --base-url.")
        if "/" in name or (name not in providers and table.url is None):
            raise UsageError(f"{place} needs a `url`, and a name without a slash.")
        if name in presets and table.url and _is_users_own(table.url, presets[name], place):
            providers.pop(name, None)
        providers[name] = _configured(providers.get(name, Provider(name=name)), table, place)
    return providers


def _is_users_own(written_url: str, preset: Provider, place: str) -> bool:
    """Such a server only shares the preset's name, so it must not get the preset's key or wire."""
    url = urlsplit(base_url(written_url, "openai-chat", f"{place}: url"))
    is_elsewhere = preset.domain and not f".{url.hostname}".endswith(f".{preset.domain}")
    return bool(is_elsewhere or (preset.needs and url.path))


def _configured(provider: Provider, table: ProviderSettings, place: str) -> Provider:
    for header, value in table.headers.items():
        if not f"{header}{value}".isascii():
            raise UsageError(f"{place}: the header {header} has a character that is not ASCII.")
    provider = replace(provider, **msgspec.to_builtins(table))
    if table.key_env:  # a preset's own command would win over it
        provider = replace(provider, key_env=(table.key_env,), key_command=table.key_command)
    if table.wire:
        provider = replace(provider, endpoints=())
    if provider.url or table.url is not None:
        provider = provider.at(provider.url, f"{place}: url")
    return replace(provider, is_configured=provider.is_configured or bool(table.url))


def saved_provider(name: str, server: SavedServer, preset: Provider | None) -> Provider:
    provider = preset or Provider(name=name, wire=server.wire)
    return replace(provider, url=server.url, needs="", is_configured=True)


def _located(preset: Provider, environ: Mapping[str, str]) -> Provider:
    """Applies the variables that the provider's own SDK reads for its address."""
    if preset.url_env and (written := environ.get(preset.url_env, "").strip()):
        return _moved(preset, written, preset.url_env)
    for template in map(Template, preset.url_templates):
        values = {name: environ.get(name, "").strip() for name in template.get_identifiers()}
        # Vertex's global location has no host of its own, so it counts as no location.
        if all(re.fullmatch(r"(?!global$)[\w.:-]+", value) for value in values.values()):
            return replace(preset, url=template.substitute(values), needs="")
    return preset


def _moved(preset: Provider, written: str, variable: str) -> Provider:
    if preset.wire == "ollama" and "://" not in written:
        written = _ollama_url(written.rstrip("/"))
    moved = preset.at(written, variable)
    if not preset.url or moved.origin == preset.origin:
        return moved
    moved = replace(moved, is_configured=True)
    if preset.wire != "openai-responses" or _OPENAI_HOSTS.search(moved.origin):
        return moved
    # Servers that stand in for OpenAI all speak Chat Completions, and only some speak Responses.
    newest = Endpoint(_RESPONSES_MODELS, preset.wire, preset.dialect)
    return replace(moved, wire="openai-chat", dialect="plain", endpoints=(newest,))


def _ollama_url(address: str) -> str:
    """OLLAMA_HOST may leave out the host or the port."""
    if address.startswith(":"):
        address = f"127.0.0.1{address}"
    if not re.search(r":\d+$", address):
        address += ":11434"
    return f"http://{address}"
