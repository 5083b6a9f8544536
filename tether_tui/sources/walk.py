"""The files of a folder, as a person thinks of them."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from tether_tui.sources.gitignore import IgnoreRules, as_folder


def walk(root: Path, start: Path | None = None, depth: int | None = None) -> Iterator[str]:
    """Paths under `start`, relative to `root`, with a slash after each folder.

    Leaves out `.git` and what Git ignores, and follows no link.
    """
    start = start or root
    top = as_folder(root.absolute())  # Strings are several times quicker than paths.
    prefix = "".join(f"{part}/" for part in start.relative_to(root).parts)
    pending = [(prefix, IgnoreRules.above(start.absolute(), root.absolute()), 1)]
    while pending:
        prefix, rules, level = pending.pop()
        entries = {}
        with suppress(OSError), os.scandir(top + prefix) as listing:
            entries = {entry.name: entry.is_dir(follow_symlinks=False) for entry in listing}
        rules = rules.inside(top + prefix, entries)
        folders = []
        for name in sorted(entries):
            path = f"{prefix}{name}/" if entries[name] else prefix + name
            if name != ".git" and not rules.ignores(top + path):
                yield path
                if entries[name] and level != depth:
                    folders.append((path, rules, level + 1))
        pending += reversed(folders)
