"""What Git ignores: each .gitignore from the top of the repository down, and the user's own lists."""

import os
import subprocess
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import regex
from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

from tether_tui.core import limits
from tether_tui.sources.disk import read_regular_file
from tether_tui.sources.errors import SourceError

_FILE_BYTES = limits.MB
_MATCH_SECONDS = 0.25  # A pattern with many stars can take years, and `re` could not be interrupted.
# Parts of the regular expressions that pathspec writes.
_AT_ANY_DEPTH = "^(?:.+/)?"
_END_OF_FOLDER = "(?P<ps_d>/)"


class _IgnoreRule(NamedTuple):
    compiled: regex.Pattern[str]
    ignores: bool  # False for a line that starts with !


class _List:
    """One file's rules, the last first, with the folder that they are relative to."""

    def __init__(self, folder: str, rules: list[_IgnoreRule]) -> None:
        self.folder = folder
        self.rules = rules
        # Most paths match no rule, and one search shows that many times sooner than a search for each rule.
        sources = [rule.compiled.pattern for rule in rules]
        floating = [
            source.removeprefix(_AT_ANY_DEPTH) for source in sources if source.startswith(_AT_ANY_DEPTH)
        ]
        others = [source for source in sources if not source.startswith(_AT_ANY_DEPTH)]
        self._any_rule = regex.compile(
            "|".join([f"{_AT_ANY_DEPTH}(?:{'|'.join(floating) or '(?!)'})", *others])
        )

    def verdict(self, path: str) -> bool | None:
        name = path[len(self.folder) :]
        try:
            if not self._any_rule.match(name, timeout=_MATCH_SECONDS):
                return None
            return next(
                rule.ignores for rule in self.rules if rule.compiled.match(name, timeout=_MATCH_SECONDS)
            )
        except TimeoutError:
            return True  # Leaving a file out is the safe guess.

    def without_rules_for(self, path: str) -> _List:
        return _List(
            self.folder, [rule for rule in self.rules if _List(self.folder, [rule]).verdict(path) is None]
        )


class IgnoreRules:
    """The lists that apply in one folder, the nearest first. Paths are absolute; folders end in a slash."""

    def __init__(self, lists: Iterable[_List] = ()) -> None:
        self._lists = [one for one in lists if one.rules]

    @classmethod
    def above(cls, start: Path, root: Path) -> IgnoreRules:
        """The rules that reach `start` from outside. Whoever names an ignored folder wants to see inside."""
        repository = next((one for one in (start, *start.parents) if os.path.lexists(one / ".git")), None)
        rules = cls()
        for folder in reversed(start.parents):
            if folder.is_relative_to(repository or root):
                names = [".gitignore", ".git"] if folder == repository else [".gitignore"]
                rules = rules.inside(as_folder(folder), names)
        if rules.ignores(as_folder(start)):
            return cls(one.without_rules_for(as_folder(start)) for one in rules._lists)
        return rules

    def inside(self, folder: str, names: Collection[str]) -> IgnoreRules:
        """The rules for a folder that holds these names. A repository starts afresh."""
        lists = self._lists
        if ".git" in names:
            lists = [_read(Path(folder, ".git/info/exclude"), folder), _read(_global_list(), folder)]
        if ".gitignore" in names:
            lists = [_read(Path(folder, ".gitignore"), folder), *lists]
        return IgnoreRules(lists)

    def ignores(self, path: str) -> bool:
        for one in self._lists:
            if (verdict := one.verdict(path)) is not None:
                return verdict
        return False


def as_folder(path: Path) -> str:
    return path.as_posix().rstrip("/") + "/"


def _read(file: Path, folder: str) -> _List:
    text, rules = "", []
    with suppress(SourceError):  # Git too goes on without a list that it cannot read.
        text = read_regular_file(file, file.name, _FILE_BYTES).decode("utf-8-sig", "surrogateescape")
    for line in reversed(text.splitlines()):
        with suppress(ValueError, regex.error):  # One bad line must not bring back all that is ignored.
            source, ignores = GitIgnoreSpecPattern.pattern_to_regex(line)
            if isinstance(source, str):
                rules.append(_IgnoreRule(regex.compile(_for_the_path_itself(source)), bool(ignores)))
    return _List(folder, rules)


def _for_the_path_itself(source: str) -> str:
    """pathspec's patterns also match all that is inside a folder that they match, and Git's do not.

    With pathspec's, `!docs` would bring back every ignored file under docs.
    """
    source = source if source.startswith("^") else f".*{source}"
    if _END_OF_FOLDER in source:
        return source.replace(_END_OF_FOLDER, "/") + "$"
    return f"{source}." if source.endswith("/") else source


@cache
def _global_list() -> Path:
    with suppress(OSError, subprocess.SubprocessError):
        command = ["git", "config", "--global", "--includes", "--path", "core.excludesFile"]
        named = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=2, check=True, cwd="/"
        )
        return Path(os.fsdecode(named.stdout).strip())
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "git", "ignore")
