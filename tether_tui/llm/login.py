"""Checks a key or a server before /login saves it."""

import re
from collections.abc import Iterator, Mapping
from urllib.parse import urlsplit

from msgspec.structs import replace

from tether_tui.config.files import suggestion
from tether_tui.config.providers import CUSTOM, Provider
from tether_tui.config.settings import WireName
from tether_tui.core.errors import TetherError, UsageError
from tether_tui.llm.inquiries import Inquiries

_PASTED_WIRES: dict[str, WireName] = {"/responses": "openai-responses", "/messages": "anthropic"}


async def check_key(
    inquiries: Inquiries, providers: Mapping[str, Provider], name: str, written_key: str
) -> tuple[Provider, str]:
    if name not in providers:
        raise UsageError(f"There is no provider called {name}.", suggestion(name, providers))
    provider = providers[name]
    if provider.needs:
        raise UsageError(f"The address of {name} is not known.", f"Set {provider.needs}, or give its URL.")
    key = inquiries.keyring.admit(provider, written_key)
    await inquiries.check_key(provider, key)
    return provider, key


async def find_server(
    inquiries: Inquiries, providers: Mapping[str, Provider], name: str, url: str, written_key: str
) -> tuple[Provider, str]:
    """Finds the wire that the server speaks. The key goes to the URL's origin and nowhere else."""
    name = name.strip().lower() or _name_for(url)
    if name == CUSTOM or not re.fullmatch(r"\w[\w.-]*", name):
        raise UsageError(f"A server cannot be called {name!r}.", "Use letters, digits, dots and dashes.")
    existing = providers.get(name)
    if existing and not existing.needs and not inquiries.keyring.added_server(name):
        raise UsageError(f"There is already a provider called {name}.", "Choose another name.")
    is_preset = existing is not None and bool(existing.key_env or existing.key_command)
    candidates = [existing.at(url, "The address")] if existing and is_preset else _candidates(name, url)
    errors = []
    for candidate in candidates:
        provider = replace(candidate, is_configured=True)
        key = inquiries.keyring.admit(provider, written_key)
        try:
            await inquiries.check_key(provider, key)
        except TetherError as error:
            if error.failure.kind in ("connection", "timeout"):
                raise
            errors.append(error)
        else:
            return provider, key
    raise next((error for error in errors if error.failure.kind == "auth"), errors[0])


def _name_for(url: str) -> str:
    address = urlsplit(Provider().at(url, "The address").url)
    return re.sub(r"[^\w.]+", "-", f"{address.hostname}-{address.port or ''}").strip("-")


def _candidates(name: str, url: str) -> Iterator[Provider]:
    def on(wire: WireName, address: str = url) -> Provider:
        return Provider(name=name, wire=wire).at(address, "The address")

    chat = on("openai-chat")
    address = urlsplit(chat.url)
    yield from (
        on(wire) for ending, wire in _PASTED_WIRES.items() if url.strip().rstrip("/").endswith(ending)
    )
    if address.path in ("", "/api"):
        yield on("ollama")  # it speaks the others too, but only its own wire can set the context size
    yield chat
    if not address.path.endswith("/v1"):
        yield on("openai-chat", address._replace(path=f"{address.path}/v1").geturl())
    yield on("anthropic")
