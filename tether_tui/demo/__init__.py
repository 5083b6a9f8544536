"""Guided demos. Each runs the real pipeline against a small model server on a loopback socket."""
