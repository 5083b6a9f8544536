"""Importing conversations, from Tether's own export and from other programs.

`finding` walks a path, and `formats` picks a reader for each file by its content. A reader gives the neutral
form in `chat`, `assembly` turns that into log entries, and `storing` writes them in short transactions.
"""
