"""Times terminal chat clients from the outside: keys in, screen bytes out. See benchmarks/README.md."""
