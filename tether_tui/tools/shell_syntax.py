"""Takes a command line apart, so that each of its commands can be held against a prefix."""

import re
import shlex
from collections.abc import Iterator
from functools import cache

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from tether_tui.tools.tool import Words

_LONGEST_LINE = 10_000
_SEQUENCES = {"program", "list", "pipeline"}
_SEPARATORS = {"&&", "||", ";", "|"}
_LITERALS = {"command_name", "word", "number", "concatenation", "raw_string", "string", "string_content", '"'}
# The parser and bash disagree about these: unusual white space and controls, and a backslash before a space.
_AMBIGUOUS = re.compile(r"[^\S \t\n]|[\x00-\x08\x0e-\x1f\x7f\ufeff]|\\\s")
# What bash would expand to something that the line does not show, or split at, if it were not in quotes.
_QUOTED = re.compile(r"""'[^']*'|"(?:[^"\\$`]|\\[^$`])*"|\\.""")
_SPECIAL = re.compile(r"""[$`<>()|&;\s"'\\]|^[#!]|\{.*(,|\.\.).*\}""")
# As the first word, each of these is syntax, or changes what the next command means.
_RESERVED = {"time", "coproc", "!", "{", "}", "[[", "]]", "then", "else", "elif", "fi", "do", "done", "esac"}


class _NotSimpleError(Exception):
    pass


def simple_commands(line: str) -> tuple[Words, ...]:
    """The words of each command in a pipeline or list.

    There are none if the line holds anything more, such as a substitution, a redirection, an assignment, a
    background job or a syntax error, since its words then do not say all that it would do.
    """
    if len(line) > _LONGEST_LINE or _AMBIGUOUS.search(line):
        return ()
    source = line.encode(errors="replace")
    root = Parser(_bash()).parse(source).root_node
    try:
        return () if root.has_error else tuple(_commands(root, source, 0, len(source)))
    except _NotSimpleError, RecursionError:
        return ()


@cache
def _bash() -> Language:
    return Language(tree_sitter_bash.language())


def _commands(node: Node, source: bytes, start: int, end: int) -> Iterator[Words]:
    if node.type == "command":
        yield _words(node, source)
        return
    _require(node.type in _SEQUENCES)
    is_separated = True
    for child in node.children:
        gap = source[start : child.start_byte]
        _require(not gap.strip())
        if child.type not in _SEPARATORS:
            _require(is_separated or b"\n" in gap)
            yield from _commands(child, source, child.start_byte, child.end_byte)
        start, is_separated = child.end_byte, child.type in _SEPARATORS
    _require(not source[start:end].strip())


def _words(command: Node, source: bytes) -> Words:
    words: list[str] = []
    position = command.start_byte
    for child in command.children:
        gap, text = source[position : child.start_byte], source[child.start_byte : child.end_byte].decode()
        _require(_is_literal(child) and not gap.strip(b" \t") and bool(gap) == bool(words))
        _require(not _SPECIAL.search(_QUOTED.sub("x", text)))
        words += shlex.split(text)
        position = child.end_byte
    _require(bool(words) and words[0] not in _RESERVED and "=" not in words[0])
    return tuple(words)


def _is_literal(node: Node) -> bool:
    return node.type in _LITERALS and all(map(_is_literal, node.children))


def _require(condition: bool) -> None:
    if not condition:
        raise _NotSimpleError
