"""From agent events to a consumer: the aggregator, the router, and the bounded channel."""
