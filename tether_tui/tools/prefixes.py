"""Chooses the prefix that a question offers to allow, such as `git status *` for `git status --short`."""

import re
import shlex
from collections.abc import Iterable

from tether_tui.tools.tool import Words

# With free arguments these can run any code, or delete or send any file. `--allow` can still name them.
_NEVER_OFFERED = re.compile(
    r"(ba|z|da|k|c|tc|fi)?sh|sudo|su|doas|env|eval|exec|command|builtin|source|\.|trap|alias|hash|enable|"
    r"xargs|parallel|nohup|nice|ionice|setsid|stdbuf|timeout|time|watch|strace|flock|chroot|unshare|busybox|"
    r"find|fd|g?awk|sed|printf|read|test|let|mapfile|vim?|tar|rm|rmdir|mv|cp|ln|dd|tee|shred|truncate|chmod|"
    r"chown|kill|pkill|killall|ssh|scp|rsync|curl|wget|nc|socat|sqlite3|psql|mysql"
)
_INTERPRETER = re.compile(r"(python|pypy|node|ruby|perl|php|lua)[\d.]*|py|Rscript|java")
_RUNNERS = ("uv run", "poetry run", "pipenv run", "bundle exec", "pnpm exec", "npx", "uvx")
# Their first argument is a subcommand, and a prefix without it would cover too much.
_WITH_SUBCOMMANDS = re.compile(
    r"git|gh|npm|pnpm|yarn|bun|deno|cargo|go|uv|pip3?|poetry|docker|podman|kubectl|helm|terraform|aws|gcloud|"
    r"az|apt(-get)?|brew|systemctl|dotnet|mvn|gradlew?"
)
_WITHOUT_SUBCOMMANDS = re.compile(r"cd|ls|cat|head|tail|wc|echo|grep|rg|diff|which|mkdir|touch|pytest|mypy")
_SUBCOMMANDS_NEVER_OFFERED = {"exec", "eval", "config", "dlx", "x", "api"}
_COMMAND_GROUPS = {"run", "compose", "pr", "issue", "repo", "stash", "remote", "pip", "tool"}
_SUBCOMMAND = re.compile(r"[a-z][a-z0-9:_-]*")


def offered_prefixes(commands: Iterable[Words]) -> tuple[str, ...]:
    """A pattern for each of the commands, or none at all if any of them is too powerful to offer one for."""
    prefixes = [_prefix(words) for words in commands]
    return tuple(dict.fromkeys(f"{shlex.join(prefix)} *" for prefix in prefixes)) if all(prefixes) else ()


def _prefix(words: Words) -> Words:
    if not words or "*" in words[0] or words[0].startswith("-"):
        return ()
    program = words[0].rpartition("/")[2]
    for runner in map(str.split, _RUNNERS):
        if [program, *words[1 : len(runner)]] == runner:
            return _after(words, len(runner))
    if _NEVER_OFFERED.fullmatch(program):
        return ()
    if _INTERPRETER.fullmatch(program):
        return _after(words, 2) if words[1:2] == ("-m",) else words[:2] if _is_script(words[1:2]) else ()
    if _WITHOUT_SUBCOMMANDS.fullmatch(program):
        return words[:1]
    if not _has_subcommand(words, 1):
        return () if _WITH_SUBCOMMANDS.fullmatch(program) else words[:1]
    if words[1] in _COMMAND_GROUPS and _WITH_SUBCOMMANDS.fullmatch(program):
        return words[:3] if _has_subcommand(words, 2) else ()
    return () if words[1] in _SUBCOMMANDS_NEVER_OFFERED else words[:2]


def _after(words: Words, count: int) -> Words:
    """The first words only start another command, which decides the rest of the prefix."""
    inner = _prefix(words[count:])
    return words[:count] + inner if inner else ()


def _has_subcommand(words: Words, index: int) -> bool:
    return index < len(words) and _SUBCOMMAND.fullmatch(words[index]) is not None


def _is_script(arguments: Words) -> bool:
    return any(re.fullmatch(r"\w[\w./-]*\.\w+|\./[\w./-]+", argument) for argument in arguments)
