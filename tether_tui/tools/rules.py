"""Standing permissions: which calls may run without a question."""

import re
import shlex
from collections.abc import Iterable
from fnmatch import fnmatchcase

from msgspec import Struct

from tether_tui.core.errors import UsageError
from tether_tui.tools.tool import Plan, Words

_WRITTEN = re.compile(r"\s*([^\s()]+)\s*(?:\((.*)\))?\s*", re.DOTALL)
_EXAMPLES = "Write a tool's name, a glob such as notes_*, or run_command(git status *)."
# Options with which a common build or test tool runs some other program, or writes to any file.
_FAR_REACHING_OPTION = re.compile(
    r"--?(exec|toolexec|vettool|ldflags|config|eval|script-shell|node-options|call|basetemp|junit-?xml"
    r"|log-file|out(put)?-?(file|dir)?|no-index)(=|\Z)",
    re.IGNORECASE,
)


class Rule(Struct, frozen=True, omit_defaults=True):
    tool: str  # a name or a glob
    pattern: str | None = None  # what was written in brackets
    scope: str | None = None  # covers only the calls with exactly this scope

    @classmethod
    def parse(cls, written: str) -> Rule:
        """From `--allow` or the config."""
        match = _WRITTEN.fullmatch(written)
        if match is None or (match[2] is not None and not match[2].strip()):
            raise UsageError(f"{written!r} is not a permission.", _EXAMPLES)
        rule = cls(match[1], match[2] and match[2].strip())
        if rule.pattern is not None and rule.tool not in ("run_command", "fetch_url"):
            raise UsageError(f"In {written}, only run_command and fetch_url take a pattern in brackets.")
        if rule.pattern is not None and rule.tool == "run_command":
            _check_command_pattern(rule.pattern)
        return rule

    def __str__(self) -> str:
        narrowed_to = self.pattern or self.scope
        return f"{self.tool}({narrowed_to})" if narrowed_to else self.tool

    @property
    def is_for_whole_tool(self) -> bool:
        return self.pattern is None and self.scope is None

    def applies_to(self, tool: str) -> bool:
        return fnmatchcase(tool, self.tool)

    def may_apply_to(self, start: str) -> bool:
        """Whether it could apply to some tool whose name has this start."""
        fixed = re.split(r"[*?[]", self.tool)[0]
        return fixed.startswith(start) or (fixed != self.tool and start.startswith(fixed))


def is_covered(tool: str, plan: Plan, rules: Iterable[Rule]) -> bool:
    if plan.is_sensitive:
        return False
    rules = [rule for rule in rules if rule.applies_to(tool)]
    patterns = [rule.pattern for rule in rules if rule.pattern]
    if any(rule.scope == plan.scope for rule in rules):
        return True
    if plan.needs_exact_rule:
        return plan.scope in patterns
    if any(rule.is_for_whole_tool for rule in rules):
        return True
    if plan.form == "command":
        return bool(plan.commands) and not uncovered_commands(tool, plan, rules)
    return any(fnmatchcase(plan.scope, pattern.lower()) for pattern in patterns)


def uncovered_commands(tool: str, plan: Plan, rules: Iterable[Rule]) -> list[Words]:
    patterns = [shlex.split(rule.pattern) for rule in rules if rule.pattern and rule.applies_to(tool)]
    return [words for words in plan.commands if not any(_fits(words, pattern) for pattern in patterns)]


def _fits(words: Words, pattern: list[str]) -> bool:
    """A final `*` stands for any further words or none, but not for an option such as `go test -exec`."""
    if pattern[-1] != "*":
        return list(words) == pattern
    start, rest = words[: len(pattern) - 1], words[len(pattern) - 1 :]
    return list(start) == pattern[:-1] and not any(map(_FAR_REACHING_OPTION.match, rest))


def _check_command_pattern(pattern: str) -> None:
    fault = f"run_command({pattern}) is not a permission"
    try:
        words = shlex.split(pattern)
    except ValueError as error:
        raise UsageError(f"{fault}: {str(error).lower()}.") from None
    if re.search(r"[|&;<>$`\n]", re.sub(r"'[^']*'|\"[^\"]*\"", "", pattern)):
        raise UsageError(f"{fault}: it must be one plain command.", "Allow each command of a list by itself.")
    if any("*" in word for word in words[:-1]) or ("*" in words[-1] and words[-1] != "*"):
        raise UsageError(f"{fault}: a * stands for the remaining words, so it comes last, after a space.")
