"""Full-text search, on an index of every three characters in a row."""

import re
import sys
from collections.abc import Iterable
from sqlite3 import Connection

from tether_tui.core.protocol import Hit
from tether_tui.core.text import one_line

# Chinese, Japanese and Korean words are often shorter than three characters. With a separator on
# each side of every such character, one alone is long enough for the index.
_SEPARATOR = "\x1f"
_DENSE_RUN = re.compile("[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff]+")
_TERM = re.compile(r'"([^"]+)"(?!\S)|(\S+)')
_CONTEXT = 60
_PAGES_PER_MERGE = 100


def index(db: Connection, messages: Iterable[tuple[int, str]]) -> None:
    """Each message is given as its number and its text."""
    rows = [(number, _spread(text)) for number, text in messages]
    db.executemany("INSERT INTO search (rowid, text) VALUES (?, ?)", rows)


def mask(db: Connection, messages: Iterable[tuple[int, str]]) -> None:
    """Hides the messages from searches. Merging the index is what removes them."""
    rows = [(number, _spread(text)) for number, text in sorted(messages)]
    db.executemany("INSERT INTO search (search, rowid, text) VALUES ('delete', ?, ?)", rows)


def forget(db: Connection, conversation: str) -> None:
    mask(db, db.execute("SELECT number, text FROM messages WHERE conversation = ?", (conversation,)))
    db.execute("INSERT INTO search (search) VALUES ('optimize')")


def merge_some(db: Connection, *, is_first: bool) -> bool:
    """Does a little towards merging the whole index into one segment. False once it is merged."""
    before = db.total_changes
    # A negative count starts a merge of every segment, and a positive one goes on with it.
    pages = -_PAGES_PER_MERGE if is_first else _PAGES_PER_MERGE
    db.execute("INSERT INTO search (search, rank) VALUES ('merge', ?)", (pages,))
    return db.total_changes - before > 1


def terms_of(query: str) -> list[str]:
    """Words, and phrases in double quotes. Nothing else in a query has any special meaning."""
    return [phrase or word for phrase, word in _TERM.findall(query.replace("\0", " "))][:32]


def search(db: Connection, query: str, limit: int) -> tuple[Hit, ...]:
    """The newest messages that contain every term, in any letter case."""
    if not (terms := terms_of(query)):
        return ()
    indexed = [term for term in terms if len(_spread(term)) >= 3]
    short = [term for term in terms if term not in indexed]
    conditions = ["messages.text LIKE ? ESCAPE '\\'" for _ in short]
    values = [_like_pattern(term) for term in short]
    source, age = "messages", "number"
    if indexed:
        source, age = "search JOIN messages ON number = search.rowid", "search.rowid"
        conditions.append("search MATCH ?")
        values.append(" ".join(map(_phrase, indexed)))
    rows = db.execute(
        f"""SELECT conversation, title, messages.id, role, messages.text
        FROM {source} CROSS JOIN conversations ON conversations.id = conversation
        WHERE {" AND ".join(conditions)} ORDER BY {age} DESC LIMIT ?""",
        [*values, min(limit, sys.maxsize)],
    )
    return tuple(
        Hit(conversation, title, message, role, _excerpt(text, terms))
        for conversation, title, message, role, text in rows
    )


def _phrase(term: str) -> str:
    return '"' + _spread(term).replace('"', '""') + '"'


def _like_pattern(term: str) -> str:
    return "%" + re.sub(r"([%_\\])", r"\\\1", term) + "%"


def _spread(text: str) -> str:
    return _DENSE_RUN.sub(lambda run: _SEPARATOR.join(["", *run[0], ""]), text.replace("\0", " "))


def _excerpt(text: str, terms: list[str]) -> str:
    places = (re.search(re.escape(wanted), text, re.I) for wanted in (" ".join(terms), *terms))
    start, end = next((place.span() for place in places if place), (0, 0))
    start, end = max(0, start - _CONTEXT // 2), end + _CONTEXT * 2
    return f"{'…' if start else ''}{one_line(text[start:end], 400)}{'…' if end < len(text) else ''}"
