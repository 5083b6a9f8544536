"""The runtime protocol over a network. docs/protocol.md describes it."""
