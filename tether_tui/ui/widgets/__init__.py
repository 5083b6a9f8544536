"""General widgets, which know nothing of conversations."""
