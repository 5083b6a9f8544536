"""Chooses the prefix that a question offers to allow, such as `git status *` for `git status --short`.

Most programs can be made to read, write or run anything, so a prefix is offered only for those listed here.
`--allow` can still name any other.
"""

import re
import shlex
from collections.abc import Iterable

from tether_tui.tools.tool import Words

# These change nothing, and show no file's contents.
_LOOKS = r"ls|pwd|echo|which|git status"
# These build or check the project, and may run its code.
_CHECKS = (
    r"pytest|unittest|mypy|pyright|ruff check|jest|vitest|tsc|eslint|rspec|phpunit"
    r"|cargo (build|check|clippy|test)|go (build|test|vet)"
    r"|(npm|pnpm|yarn) (test|run (build|check|lint|test|typecheck))"
)
_LAUNCHER = r"((uv|poetry) run |bundle exec |npx |\.?venv/bin/|node_modules/\.bin/)?(python[\d.]* -m )?"
_WITH_ANY_ARGUMENTS = re.compile(rf"({_LOOKS}|{_LAUNCHER}({_CHECKS}))(?= |\Z)")
# These often stand beside one of the above. With other arguments they could reach any file.
_AS_WRITTEN = re.compile(r"(head|tail|wc)( -[cln]| -?\d+| -n\d+)*|cd \w[\w-]*(/\w[\w-]*)*/?")


def offered_prefixes(commands: Iterable[Words]) -> tuple[str, ...]:
    """A pattern for each of the commands, or none at all if any of them has no safe one."""
    patterns = []
    for line in map(shlex.join, commands):
        if prefix := _WITH_ANY_ARGUMENTS.match(line):
            patterns.append(f"{prefix[0]} *")
        elif _AS_WRITTEN.fullmatch(line):
            patterns.append(line)
        else:
            return ()
    return tuple(dict.fromkeys(patterns))
