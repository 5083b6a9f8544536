"""The files of a folder, as a person thinks of them."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, product
from pathlib import Path

from tether_tui.sources.errors import SourceError
from tether_tui.sources.gitignore import IgnoreRules, as_folder

_MOST_EXPANSIONS = 100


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


def brace_expansions(glob: str) -> list[str]:
    """`*.{py,js}` stands for `*.py` and `*.js`, as in a shell."""
    pieces = re.split(r"\{([^{},]*,[^{}]*)\}", glob)
    choices = (piece.split(",") if index % 2 else [piece] for index, piece in enumerate(pieces))
    globs = list(map("".join, islice(product(*choices), _MOST_EXPANSIONS + 1)))
    if len(globs) > _MOST_EXPANSIONS:
        raise SourceError(f"The braces in {glob} stand for more than the limit of {_MOST_EXPANSIONS} globs.")
    return globs
