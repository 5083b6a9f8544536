"""The session log: what is kept, and the ways to read it. docs/storage.md describes the format."""
