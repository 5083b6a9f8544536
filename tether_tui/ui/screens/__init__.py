"""Modal screens. Each opens over the composer, and the conversation goes on behind it."""
