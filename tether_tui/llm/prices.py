"""Prices and context sizes, from the data that genai-prices ships."""

import asyncio
from contextlib import suppress
from importlib import import_module
from typing import Any

from msgspec.structs import replace
lazy import genai_prices

from tether_tui.core.messages import Usage
from tether_tui.core.request import ModelInfo, Price

_MILLION = 1_000_000


class Prices:
    """The library takes 200 ms to import, so that is done on a thread, and only for a paid provider."""

    def __init__(self) -> None:
        self._loading: asyncio.Future[Any] | None = None

    def start_loading(self) -> asyncio.Future[Any]:
        self._loading = self._loading or asyncio.ensure_future(
            asyncio.to_thread(import_module, "genai_prices")
        )
        return self._loading

    async def load(self) -> None:
        await asyncio.shield(self.start_loading())

    async def completed(self, models: list[ModelInfo], source: str) -> list[ModelInfo]:
        """With a context size and a price wherever the provider gave none."""
        await self.load()
        return await asyncio.to_thread(lambda: [_completed(model, source) for model in models])

    def cost(self, model: ModelInfo, source: str | None, usage: Usage) -> float | None:
        if source and self._loading and self._loading.done():
            with suppress(LookupError, ValueError):
                return float(_calculation(model, source, usage).total_price)
        price = model.price
        return (usage.input * price.input + usage.output * price.output) / _MILLION if price else None


def _calculation(model: ModelInfo, source: str, usage: Usage) -> Any:
    tokens = genai_prices.Usage(
        input_tokens=usage.input,
        output_tokens=usage.output,
        cache_read_tokens=usage.cache_read,
        cache_write_tokens=usage.cache_write,
    )
    return genai_prices.calc_price(tokens, model.name, provider_id=source)


def _completed(model: ModelInfo, source: str) -> ModelInfo:
    try:
        known = _calculation(model, source, Usage(0, 0))
    except LookupError, ValueError:
        return model
    # A tiered rate is shown at its base, which is what a short conversation pays.
    rates = (known.model_price.input_mtok, known.model_price.output_mtok)
    price = Price(*(float(getattr(rate, "base", rate) or 0) for rate in rates)) if all(rates) else None
    return replace(model, context=model.context or known.model.context_window, price=model.price or price)
