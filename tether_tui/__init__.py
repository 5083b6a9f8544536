"""Tether, a terminal chat client for language models. docs/architecture.md is the map."""

__version__ = "0.2.0"
