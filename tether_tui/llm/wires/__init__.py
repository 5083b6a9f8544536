"""Wires: the only code that knows a provider's field names. Each is one module."""

from importlib import import_module
from typing import cast

from tether_tui.config.providers import Provider
from tether_tui.llm.wires.wire import Wire


def wire_for(provider: Provider) -> Wire:
    module = import_module(f"{__name__}.{provider.wire.replace('-', '_')}")
    return cast(Wire, module.WIRE(provider))
