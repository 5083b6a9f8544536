"""Owns the terminal: its modes, its keys and every byte written to it.

This is the only package that uses private parts of Textual, and it knows nothing of the app above it.
A frame passes through `refreshes` (what changed), `scene` (the rows that should be shown), `painter`
(the difference, as escape sequences) and `output` (a write that never blocks).
"""
