"""The files of the working directory, as a person thinks of them."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from pathspec import GitIgnoreSpec

_Rules = list[tuple[str, GitIgnoreSpec]]  # each .gitignore, with the folder that it is in


def walk(root: Path, start: Path | None = None, depth: int | None = None) -> Iterator[str]:
    """Paths under `start`, relative to `root`, with a slash after each folder.

    Leaves out `.git` and what Git ignores, and follows no link.
    """
    prefix, rules = "", _rules_in(root, "")
    for part in (start or root).relative_to(root).parts:
        prefix += f"{part}/"
        rules += _rules_in(root, prefix)
    pending = [(prefix, rules, 1)]
    while pending:
        prefix, rules, level = pending.pop()
        folders = []
        with suppress(OSError), os.scandir(root / prefix) as entries:
            for entry in sorted(entries, key=lambda entry: entry.name):
                path = prefix + entry.name + ("/" if entry.is_dir(follow_symlinks=False) else "")
                if entry.name != ".git" and not _is_ignored(path, rules):
                    yield path
                    if path.endswith("/") and level != depth:
                        folders.append((path, rules + _rules_in(root, path), level + 1))
        pending += reversed(folders)


def _rules_in(root: Path, folder: str) -> _Rules:
    with suppress(OSError, ValueError):
        lines = (root / folder / ".gitignore").read_text("utf-8-sig", "replace").splitlines()
        return [(folder, GitIgnoreSpec.from_lines(lines))]
    return []


def _is_ignored(path: str, rules: _Rules) -> bool:
    verdicts = (spec.check_file(path.removeprefix(folder)).include for folder, spec in reversed(rules))
    return next((verdict for verdict in verdicts if verdict is not None), False)
