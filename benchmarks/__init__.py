"""Times what a user would wait for. `python -m benchmarks [NAME ...]` prints the figures."""
