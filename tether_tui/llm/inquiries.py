"""Short questions to a provider, such as which models it has. Any failure becomes a clear error."""

import asyncio
from collections.abc import Awaitable, Callable
from importlib import import_module

import msgspec

from tether_tui.config.keyring import Keyring
from tether_tui.config.providers import Provider
from tether_tui.config.settings import Settings
from tether_tui.core.errors import TetherError
from tether_tui.core.request import ModelInfo
lazy from tether_tui.llm.http import Connections
lazy from tether_tui.llm.route import Route

_PROBE_SECONDS = 2
_DESCRIBE_SECONDS = 4
_LIST_SECONDS = 10


class Inquiries:
    def __init__(self, keyring: Keyring, settings: Settings) -> None:
        self.keyring = keyring
        self._settings = settings
        self._connections: Connections | None = None

    async def list_models(self, provider: Provider, key: str | None = None) -> list[ModelInfo]:
        """With a `key`, that is sent instead of the provider's own."""
        if provider.models:
            return [ModelInfo(provider.name, name) for name in provider.models]
        seconds = _LIST_SECONDS if provider.is_configured or not provider.is_probed else _PROBE_SECONDS
        return await self._ask(provider, lambda route: route.wire.list_models(route.fetch), seconds, key)

    async def describe(self, provider: Provider, name: str) -> ModelInfo | None:
        if provider.models:
            return None
        return await self._ask(
            provider, lambda route: route.wire.describe(route.fetch, name), _DESCRIBE_SECONDS
        )

    async def check_key(self, provider: Provider, key: str) -> None:
        if path := provider.key_check:
            await self._ask(provider, lambda route: route.fetch(path, None), _LIST_SECONDS, key)
        else:
            await self.list_models(provider, key)

    async def route(self, provider: Provider, key: str | None = None) -> Route:
        if self._connections is None:
            await asyncio.to_thread(import_module, "tether_tui.llm.network")  # httpx is slow to import
        self._connections = self._connections or Connections(self._settings)
        if key is not None:
            return Route(provider, key, self._connections)
        return Route(
            provider, await self.keyring.key(provider), self._connections, self.keyring.source(provider)
        )

    async def close(self) -> None:
        if self._connections:
            await self._connections.close()

    async def _ask[T](
        self,
        provider: Provider,
        question: Callable[[Route], Awaitable[T]],
        seconds: float,
        key: str | None = None,
    ) -> T:
        route = await self.route(provider, key)
        try:
            return await self._answer(provider, question(route), seconds)
        except TetherError as error:
            if error.failure.kind != "auth" or key is not None or not self.keyring.forget_token(provider):
                raise
        return await self._answer(provider, question(await self.route(provider)), seconds)

    async def _answer[T](self, provider: Provider, question: Awaitable[T], seconds: float) -> T:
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
        except AttributeError, LookupError, TypeError, ValueError, msgspec.ValidationError:
            message = f"{provider.origin} did not answer as a model server does."
            raise TetherError("protocol", message) from None
        return answer
