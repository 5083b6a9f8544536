"""Finding models: who is there, what each offers, and a client for the one that is chosen."""

import asyncio
from collections.abc import Callable, Mapping
from functools import partial
from typing import Self

from msgspec.structs import replace

from tether_tui.config.files import suggestion
from tether_tui.config.keyring import Keyring, saved_servers
from tether_tui.config.listings import recall_listing, remember_listing
from tether_tui.config.memory import Memory
from tether_tui.config.paths import Paths
from tether_tui.config.providers import CUSTOM, Provider, SavedServer, custom_provider, load_providers
from tether_tui.config.settings import Settings, WireName
from tether_tui.core.errors import TetherError, UsageError
from tether_tui.core.inspection import Trace
from tether_tui.core.messages import Usage
from tether_tui.core.protocol import ProviderStatus
from tether_tui.core.request import ModelInfo
from tether_tui.llm.client import Client
from tether_tui.llm.families import profile
from tether_tui.llm.inquiries import Inquiries
from tether_tui.llm.prices import Prices
from tether_tui.llm.wires import wire_for
lazy from tether_tui.llm import login
lazy from tether_tui.llm.images import save_image
lazy from tether_tui.llm.network import NetworkClient
lazy from tether_tui.llm.replay import ReplayClient


class Catalog:
    def __init__(
        self,
        providers: dict[str, Provider],
        keyring: Keyring,
        settings: Settings,
        paths: Paths,
        *,
        saves: bool,
    ) -> None:
        self.providers = providers
        self.keyring = keyring
        self.inquiries = Inquiries(keyring, settings)
        self.scripted: dict[str, ReplayClient] = {}  # by model id
        self._saves = saves
        self._images = paths.images if saves else None
        self._memory = Memory(paths, writes=saves)
        self._prices = Prices()
        self._described: dict[str, ModelInfo] = {}

    @classmethod
    def open(
        cls,
        paths: Paths,
        settings: Settings,
        environ: Mapping[str, str],
        base_url: str | None = None,
        wire: WireName = "openai-chat",
        *,
        saves: bool = True,
    ) -> Self:
        """With a `base_url`, that server is the only provider."""
        providers = load_providers(settings, environ, saved_servers(paths.keys))
        custom = {CUSTOM: custom_provider(base_url, wire)} if base_url else {}
        keyring = Keyring(paths.keys, environ, providers | custom)
        return cls(custom or providers, keyring, settings, paths, saves=saves)

    def is_full_name(self, name: str) -> bool:
        provider, _, model = name.strip().partition("/")
        names_a_provider = bool(model) and provider.lower() in (*self.providers, CUSTOM)
        return names_a_provider or name in self.scripted or CUSTOM in self.providers

    def resolve(self, name: str) -> str:
        """The id of a model that a person has named in full."""
        if name in self.scripted:
            return name
        if CUSTOM in self.providers:
            return f"{CUSTOM}/{name.removeprefix(f'{CUSTOM}/')}"
        provider, _, model = name.strip().partition("/")
        if not model:
            raise UsageError(
                f"No model has {name!r} in its name.",
                "Name it as provider/model. `tether models` lists them.",
            )
        if provider == CUSTOM:
            hint = "Give --base-url again, or choose another model with --model or /model."
            raise UsageError(f"{model} is on a server that was named with --base-url.", hint)
        if provider.lower() not in self.providers:
            raise UsageError(f"There is no provider called {provider}.", suggestion(provider, self.providers))
        return f"{provider.lower()}/{model}"

    def is_usable(self, model: str) -> bool:
        provider = self.providers.get(model.partition("/")[0])
        return model in self.scripted or (provider is not None and self._is_on(provider))

    def known(self, model: str) -> ModelInfo:
        """What is known of a model without asking anyone."""
        provider, _, name = model.partition("/")
        if model in self._described or provider not in self.providers:
            return self._described.get(model) or ModelInfo(provider, name)
        return profile(ModelInfo(provider, name), self.providers[provider])

    async def describe(self, model: str, *, only_if_needed: bool = False) -> ModelInfo:
        """Asks once. A server that will not say is no reason not to chat."""
        provider_name, _, name = model.partition("/")
        provider = self.providers.get(provider_name)
        if not provider or not provider.url or model in self._described:
            return self.known(model)
        if only_if_needed and not (provider.needs_listing or wire_for(provider).needs_model_info):
            return self.known(model)
        listed = next((one for one in self._recent_listing(provider) if one.name == name), None)
        try:
            listed = listed or await self.inquiries.describe(provider, name)
        except TetherError as error:
            if error.failure.kind == "connection":
                return self.known(model)  # it may be up by the next message
        info = profile(listed or ModelInfo(provider_name, name), provider)
        if provider.prices and not info.context:
            (info,) = await self._prices.completed([info], provider.prices)
        self._described[model] = info
        return info

    def priced(self, model: str, usage: Usage) -> Usage:
        provider = self.providers.get(model.partition("/")[0])
        if provider is None or usage.cost is not None:
            return usage
        return replace(usage, cost=self._prices.cost(self.known(model), provider.prices, usage))

    def wire_name(self, model: str) -> str:
        return self.known(model).wire

    def provider_of(self, model: str) -> Provider:
        """The model's provider, as it serves that model. Raises an error if it cannot be used yet."""
        provider_name, _, name = self.resolve(model).partition("/")
        provider = self.providers[provider_name]
        if provider.needs:
            raise UsageError(f"The address of {provider.name} is not known.", f"Set {provider.needs}.")
        if not self._is_on(provider):
            hint = f"Set {provider.key_env[0]}, or use /login in the app."
            raise TetherError("auth", f"There is no key for {provider.name}.", hint)
        return provider.for_model(name)

    async def client(self, model: str, trace: Trace, conversation: str) -> Client:
        if model in self.scripted:
            return self.scripted[model]
        route = await self.inquiries.route(provider := self.provider_of(model))
        prices = self._prices if provider.prices else None
        save = partial(save_image, folder=self._images, conversation=conversation)
        return NetworkClient(route, trace, self.keyring.redact, save, prices)

    async def connect_ahead(self, model: str) -> None:
        route = await self.inquiries.route(self.provider_of(model), key="")
        await route.connect_ahead()

    def forget_token(self, model: str) -> bool:
        """Whether the next request will have a new key, because the provider's comes from a command."""
        provider = self.providers.get(model.partition("/")[0])
        return provider is not None and self.keyring.forget_token(provider)

    async def survey(
        self, wanted: Callable[[Provider], bool], *, with_models: bool = True
    ) -> tuple[ProviderStatus, ...]:
        providers = filter(wanted, self.providers.values())
        return tuple(await asyncio.gather(*(self._status(provider, with_models) for provider in providers)))

    async def chat_models(self, provider: Provider) -> list[ModelInfo]:
        """Asks the provider. Newest first."""
        listed = await self.inquiries.list_models(provider)
        await asyncio.to_thread(remember_listing, self._memory, provider, listed)
        models = await asyncio.to_thread(_offered, listed, provider)
        return await self._prices.completed(models, provider.prices) if provider.prices else models

    def recently_listed(self, provider: Provider) -> list[str]:
        """The ids of its chat models, if they were listed too lately to be worth asking for again."""
        return [model.id for model in _offered(self._recent_listing(provider), provider)]

    def ever_listed(self) -> list[str]:
        """The ids of the chat models in every listing that is kept, however old. It asks nobody."""
        listings = ((recall_listing(self._memory, one, any_age=True), one) for one in self.providers.values())
        return [model.id for listed, provider in listings for model in _offered(listed, provider)]

    async def log_in(self, name: str, written_key: str, *, url: str | None = None) -> ProviderStatus:
        """Checks and saves a key. With a `url`, it also adds that server, under `name` or its host's."""
        if url:
            provider, key = await login.find_server(self.inquiries, self.providers, name, url, written_key)
        else:
            provider, key = await login.check_key(self.inquiries, self.providers, name, written_key)
        server = SavedServer(provider.url, provider.wire) if url else self.keyring.added_server(provider.name)
        self.keyring.save(provider, key, server, to_disk=self._saves)
        self.providers[provider.name] = provider
        # What was asked without the key was probably refused.
        self._described = {id_: one for id_, one in self._described.items() if one.provider != provider.name}
        return await self._status(provider, with_models=True)

    async def close(self) -> None:
        await self.inquiries.close()

    def _is_on(self, provider: Provider) -> bool:
        is_wanted = provider.is_probed or provider.is_configured or self.keyring.source(provider)
        return bool(provider.url and is_wanted)

    def _recent_listing(self, provider: Provider) -> list[ModelInfo]:
        """A server on this machine is quick to ask, and its models change often."""
        is_worth_keeping = self._is_on(provider) and not (provider.is_loopback or provider.is_probed)
        return recall_listing(self._memory, provider) if is_worth_keeping else []

    async def _status(self, provider: Provider, with_models: bool) -> ProviderStatus:
        origin, key_source = provider.origin if provider.url else "", self.keyring.source(provider)
        status = ProviderStatus(provider.name, origin, provider.is_local, key_source, needs=provider.needs)
        if not with_models or not self._is_on(provider):
            return status
        try:
            return replace(status, models=tuple(await self.chat_models(provider)))
        except TetherError as error:
            return replace(status, problem=error.failure.message)


def _offered(listed: list[ModelInfo], provider: Provider) -> list[ModelInfo]:
    """The models to chat with, newest first."""
    models = (profile(model, provider) for model in listed)
    return sorted((model for model in models if model.chats), key=lambda model: -(model.created or 0))
