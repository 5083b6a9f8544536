"""From a request to updates: the client seam, and everything behind it."""
