"""Finding models: who is there, what each offers, and a client for the one that is chosen."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Self, TypeVar

import msgspec
from msgspec.structs import replace

from tether_tui.config.files import suggestion
from tether_tui.config.keyring import Keyring
from tether_tui.config.paths import Paths
from tether_tui.config.providers import CUSTOM, Provider, custom_provider, load_providers
from tether_tui.config.settings import Settings, Timeouts, WireName
from tether_tui.core.errors import TetherError, UsageError
from tether_tui.core.inspection import Trace
from tether_tui.core.messages import Usage
from tether_tui.core.protocol import ProviderStatus
from tether_tui.core.request import ModelInfo
from tether_tui.llm import prices
from tether_tui.llm.client import Client
from tether_tui.llm.wires import wire_for

if TYPE_CHECKING:
    from tether_tui.llm.http import Connections, Route
    from tether_tui.llm.replay import ReplayClient

T = TypeVar("T")

_PROBE_SECONDS = 2
_DESCRIBE_SECONDS = 4
_LIST_SECONDS = 10


class Catalog:
    def __init__(self, providers: Mapping[str, Provider], keyring: Keyring, timeouts: Timeouts) -> None:
        self.providers = providers
        self.keyring = keyring
        self.scripted: dict[str, ReplayClient] = {}  # by model id
        self._timeouts = timeouts
        self._connections: Connections | None = None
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
        providers = load_providers(settings, environ)
        custom = {CUSTOM: custom_provider(base_url, wire)} if base_url else {}
        return cls(custom or providers, Keyring(paths.keys, environ, providers | custom), settings.timeouts)

    def resolve(self, name: str) -> str:
        """The full id of a model that a person has named."""
        if name in self.scripted:
            return name
        if CUSTOM in self.providers:
            return f"{CUSTOM}/{name.removeprefix(f'{CUSTOM}/')}"
        provider, _, model = name.strip().partition("/")
        if not model:
            hint = "`tether models` lists them."
            raise UsageError(f"Name the model as provider/model, not {name!r}.", hint)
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
        info = self._described.get(model) or ModelInfo(provider, name)
        if provider not in self.providers:
            return info
        settings = self.providers[provider]
        documents = info.documents if wire_for(settings).takes_documents else False
        return replace(info, context=settings.context or info.context, documents=documents)

    async def describe(self, model: str, *, only_if_needed: bool = False) -> ModelInfo:
        """Asks once. A server that will not say is no reason not to chat."""
        info = self.known(model)
        provider = self.providers.get(info.provider)
        if not provider or model in self._described:
            return info
        if only_if_needed and not wire_for(provider).needs_model_info:
            return info
        try:
            route = await self._route(provider)
            question = route.wire.describe(route.fetch, info.name)
            described = await self._ask(provider, question, _DESCRIBE_SECONDS)
            info = described or info
        except TetherError as error:
            if error.failure.kind == "connection":
                return info  # it may be up by the next message
        if provider.prices:
            listed = await asyncio.to_thread(prices.context_size, provider.prices, info.name)
            info = replace(info, context=info.context or listed)
        self._described[model] = info
        return self.known(model)

    def priced(self, model: str, usage: Usage) -> Usage:
        """Adds the cost if prices are at hand, which they are once the model has been described."""
        info = self._described.get(model)
        if info is None or usage.cost is not None:
            return usage
        source = self.providers[info.provider].prices
        return replace(usage, cost=prices.cost(source, info.name, usage)) if source else usage

    def wire_name(self, model: str) -> str:
        provider = self.providers.get(model.partition("/")[0])
        return provider.wire if provider else ""

    async def client(self, model: str, trace: Trace) -> Client:
        if model in self.scripted:
            return self.scripted[model]
        provider = self.providers[self.resolve(model).partition("/")[0]]
        if not self._is_on(provider):
            hint = f"Set {provider.key_env[0]}, or use /login in the app."
            raise TetherError("auth", f"There is no key for {provider.name}.", hint)
        route = await self._route(provider)
        from tether_tui.llm.network import NetworkClient

        return NetworkClient(route, trace, self.keyring.redact)

    async def survey(
        self, wanted: Callable[[Provider], bool], *, with_models: bool = True
    ) -> tuple[ProviderStatus, ...]:
        providers = filter(wanted, self.providers.values())
        return tuple(await asyncio.gather(*(self._status(provider, with_models) for provider in providers)))

    async def log_in(self, name: str, written_key: str, *, to_disk: bool) -> ProviderStatus:
        if name not in self.providers:
            raise UsageError(f"There is no provider called {name}.", suggestion(name, self.providers))
        provider = self.providers[name]
        key = self.keyring.admit(provider, written_key)
        route = await self._route(provider, key)
        if provider.key_check:
            await self._ask(provider, route.fetch(provider.key_check, None), _LIST_SECONDS)
        else:
            await self._ask(provider, route.wire.list_models(route.fetch), _LIST_SECONDS)
        self.keyring.save(provider, key, to_disk=to_disk)
        return await self._status(provider, with_models=True)

    async def close(self) -> None:
        if self._connections:
            await self._connections.close()

    def _is_on(self, provider: Provider) -> bool:
        return provider.is_probed or provider.is_configured or bool(self.keyring.source(provider))

    async def _status(self, provider: Provider, with_models: bool) -> ProviderStatus:
        key_source = self.keyring.source(provider)
        status = ProviderStatus(provider.name, provider.origin, provider.is_local, key_source)
        if not with_models or not self._is_on(provider):
            return status
        try:
            route = await self._route(provider)
            seconds = _LIST_SECONDS if provider.is_configured or not provider.is_probed else _PROBE_SECONDS
            models = await self._ask(provider, route.wire.list_models(route.fetch), seconds)
        except TetherError as error:
            return replace(status, problem=error.failure.message)
        return replace(status, models=tuple(model for model in models if model.chats))

    async def _ask(self, provider: Provider, question: Awaitable[T], seconds: float) -> T:
        try:
            answer = await asyncio.wait_for(question, seconds)
            for model in answer if isinstance(answer, list) else [answer]:
                if isinstance(model, ModelInfo):  # its fields came from outside
                    msgspec.convert(msgspec.to_builtins(model), ModelInfo)
        except TimeoutError:
            raise TetherError("timeout", f"{provider.origin} did not answer within {seconds} s.") from None
        except TetherError as error:
            failure = error.failure
            raise TetherError(failure.kind, self.keyring.redact(failure.message), failure.hint) from None
        except (AttributeError, LookupError, TypeError, ValueError, msgspec.ValidationError):
            message = f"{provider.origin} did not answer as a model server does."
            raise TetherError("protocol", message) from None
        return answer

    async def _route(self, provider: Provider, key: str | None = None) -> "Route":
        if self._connections is None:
            await asyncio.to_thread(import_module, "tether_tui.llm.network")  # httpx is slow to import
        from tether_tui.llm.http import Connections, Route

        self._connections = self._connections or Connections(self._timeouts)
        return Route(provider, await self.keyring.key(provider) if key is None else key, self._connections)
