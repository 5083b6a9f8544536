"""What Git ignores: each .gitignore from the top of the repository down, and the user's own lists."""

import os
import re
import subprocess
from collections.abc import Collection
from contextlib import suppress
from functools import cache
from pathlib import Path

from pathspec import GitIgnoreSpec, Pattern

from tether_tui.core import limits
from tether_tui.sources.disk import read_regular_file
from tether_tui.sources.errors import SourceError

_FILE_BYTES = limits.MB


class IgnoreRules:
    """The lists that apply in one folder, the nearest first. Paths are absolute; folders end in a slash."""

    def __init__(self, lists: tuple[tuple[str, GitIgnoreSpec], ...] = ()) -> None:
        self._lists = lists  # each with the folder that its patterns are relative to

    @classmethod
    def above(cls, start: Path, root: Path) -> "IgnoreRules":
        """The rules that reach `start` from outside. Whoever names an ignored folder wants to see inside."""
        repository = next((one for one in (start, *start.parents) if os.path.lexists(one / ".git")), None)
        rules = cls()
        for folder in reversed(start.parents):
            if folder.is_relative_to(repository or root):
                names = [".gitignore", ".git"] if folder == repository else [".gitignore"]
                rules = rules.inside(as_folder(folder), names)
        return rules._without_patterns_for(as_folder(start))

    def inside(self, folder: str, names: Collection[str]) -> "IgnoreRules":
        """The rules for a folder that holds these names. A repository starts afresh."""
        lists = self._lists
        if ".git" in names:
            files = (Path(folder, ".git/info/exclude"), _global_list())
            lists = tuple((folder, spec) for file in files if (spec := _read(file)))
        if ".gitignore" in names and (spec := _read(Path(folder, ".gitignore"))):
            lists = ((folder, spec), *lists)
        return IgnoreRules(lists)

    def ignores(self, path: str) -> bool:
        for folder, spec in self._lists:
            if (verdict := spec.check_file(path[len(folder) :]).include) is not None:
                return verdict
        return False

    def _without_patterns_for(self, path: str) -> "IgnoreRules":
        if not self.ignores(path):
            return self
        return IgnoreRules(
            tuple(
                (
                    folder,
                    GitIgnoreSpec([one for one in spec.patterns if not one.match_file(path[len(folder) :])]),
                )
                for folder, spec in self._lists
            )
        )


def as_folder(path: Path) -> str:
    return path.as_posix().rstrip("/") + "/"


def _read(file: Path) -> GitIgnoreSpec | None:
    try:
        text = read_regular_file(file, file.name, _FILE_BYTES).decode("utf-8-sig", "surrogateescape")
    except SourceError:  # Git too goes on without a list that it cannot read.
        return None
    patterns: list[Pattern] = []
    for line in text.splitlines():
        with suppress(ValueError, re.error):  # One bad line must not bring back all that is ignored.
            patterns += GitIgnoreSpec.from_lines([line]).patterns
    return GitIgnoreSpec(patterns)


@cache
def _global_list() -> Path:
    with suppress(OSError, subprocess.SubprocessError):
        command = ["git", "config", "--global", "--includes", "--path", "core.excludesFile"]
        named = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=2, check=True, cwd="/"
        )
        return Path(os.fsdecode(named.stdout).strip())
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "git", "ignore")
