"""Syntax highlighting, as roles."""

from functools import cache, lru_cache
from itertools import groupby
from operator import itemgetter

from pygments.lexer import Lexer
from pygments.token import Comment, Generic, Keyword, Name, Number, Operator, String, _TokenType
lazy from pygments.lexers import find_lexer_class_for_filename, get_lexer_by_name
lazy from pygments.util import ClassNotFound

from tether_tui.render.rows import Span

_LONGEST_LINE = 500  # past this it is data, and some lexers are very slow on it
_ROLES = {
    Keyword: "keyword", Keyword.Type: "type", Keyword.Constant: "number", Operator.Word: "keyword",
    String: "string", Number: "number", Comment: "comment", Comment.Preproc: "keyword",
    Name.Function: "function", Name.Decorator: "function", Name.Attribute: "function",
    Name.Class: "type", Name.Builtin: "type", Name.Exception: "type", Name.Tag: "keyword",
    Generic.Inserted: "success", Generic.Deleted: "error",
    Generic.Heading: "strong", Generic.Subheading: "accent",
}  # fmt: skip


def find_lexer(language: str) -> Lexer | None:
    """Takes up to 200 ms the first time: call it on a thread."""
    try:
        return get_lexer_by_name(language.lower())
    except ClassNotFound:  # it may be a file's name, or only its extension
        by_file = find_lexer_class_for_filename(language) or find_lexer_class_for_filename(f"_.{language}")
        return by_file() if by_file else None


def highlighted(code: str, lexer: Lexer | None) -> list[Span]:
    """The unfinished last line is lexed apart, so that the others are lexed once for each new line."""
    whole, newline, last = code.rpartition("\n")
    match spans := _lexed(whole + newline, lexer):
        case [*_, (_, "string")]:  # the last line is still inside it
            return [*spans, (last, "string")]
    return [*spans, *_lexed(last, lexer)]


@lru_cache(maxsize=64)
def _lexed(code: str, lexer: Lexer | None) -> tuple[Span, ...]:
    if lexer is None or not code or max(map(len, code.split("\n"))) > _LONGEST_LINE:
        return ((code, ""),)
    tokens = lexer.get_tokens_unprocessed(code.removesuffix("\n") + "\n")  # lexers expect whole lines
    runs = groupby(((text, _role(token)) for _, token, text in tokens), key=itemgetter(1))
    spans = [("".join(text for text, _ in run), role) for role, run in runs]
    if spans and not code.endswith("\n"):
        text, role = spans.pop()
        spans.append((text.removesuffix("\n"), role))
    is_faithful = "".join(text for text, _ in spans) == code
    return tuple(spans) if is_faithful else ((code, ""),)


@cache
def _role(token: _TokenType) -> str:
    return _ROLES.get(token) or (_role(token.parent) if token.parent else "")
