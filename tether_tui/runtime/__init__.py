"""Wires the pipeline together: commands in, envelopes out."""

from tether_tui.runtime.launch import Launch
from tether_tui.runtime.local import LocalRuntime

__all__ = ["Launch", "LocalRuntime"]
