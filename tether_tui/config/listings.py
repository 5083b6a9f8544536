"""What each provider listed when it was last asked, kept so that a name is known without the network."""

import time
from contextlib import suppress
from urllib.parse import quote

import msgspec
from msgspec import Struct

from tether_tui.config.memory import Memory
from tether_tui.config.providers import CUSTOM, Provider
from tether_tui.core import jsontext
from tether_tui.core.request import ModelInfo

_FRESH_SECONDS = 24 * 60 * 60


class _SavedListing(Struct, frozen=True):
    origin: str
    time: float
    models: list[ModelInfo]


def remember_listing(memory: Memory, provider: Provider, models: list[ModelInfo]) -> None:
    if provider.name != CUSTOM:
        memory.remember(_name(provider), jsontext.dump(_SavedListing(provider.origin, time.time(), models)))


def recall_listing(memory: Memory, provider: Provider, *, any_age: bool = False) -> list[ModelInfo]:
    with suppress(msgspec.DecodeError):
        listing = msgspec.json.decode(memory.recall(_name(provider)) or "", type=_SavedListing)
        if listing.origin == provider.origin and (any_age or time.time() - listing.time < _FRESH_SECONDS):
            return listing.models
    return []


def _name(provider: Provider) -> str:
    return f"models-of-{quote(provider.name, safe='')}"
