"""Full-text search, on an index of every three characters in a row."""

import re
from sqlite3 import Connection

from tether_tui.core.protocol import Hit
from tether_tui.core.text import one_line

# Chinese, Japanese and Korean words are often shorter than three characters. With a separator on
# each side of every such character, one alone is long enough for the index.
_SEPARATOR = "\x1f"
_DENSE_RUN = re.compile("[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff]+")
_TERM = re.compile(r'"([^"]+)"(?!\S)|(\S+)')
_CONTEXT = 60


def index(db: Connection, number: int | None, text: str) -> None:
    db.execute("INSERT INTO search (rowid, text) VALUES (?, ?)", (number, _spread(text)))


def forget(db: Connection, conversation: str) -> None:
    for number, text in db.execute(
        "SELECT number, text FROM messages WHERE conversation = ?", (conversation,)
    ).fetchall():
        db.execute(
            "INSERT INTO search (search, rowid, text) VALUES ('delete', ?, ?)", (number, _spread(text))
        )
    # A deletion only masks entries. Merging the index is what removes them.
    db.execute("INSERT INTO search (search) VALUES ('optimize')")


def terms_of(query: str) -> list[str]:
    """Words, and phrases in double quotes. Nothing else in a query has any special meaning."""
    return [phrase or word for phrase, word in _TERM.findall(query.replace("\0", " "))][:32]


def search(db: Connection, query: str, limit: int) -> tuple[Hit, ...]:
    """The newest messages that contain every term, in any letter case."""
    if not (terms := terms_of(query)):
        return ()
    indexed = ['"' + _spread(term).replace('"', '""') + '"' for term in terms if len(_spread(term)) >= 3]
    short = ["%" + re.sub(r"([%_\\])", r"\\\1", term) + "%" for term in terms if len(_spread(term)) < 3]
    source = "search JOIN messages ON number = search.rowid" if indexed else "messages"
    conditions = ["search MATCH ?"] * bool(indexed) + ["messages.text LIKE ? ESCAPE '\\'"] * len(short)
    rows = db.execute(
        f"""SELECT conversation, title, messages.id, role, messages.text
        FROM {source} CROSS JOIN conversations ON conversations.id = conversation
        WHERE {" AND ".join(conditions)} ORDER BY {"search.rowid" if indexed else "number"} DESC LIMIT ?""",
        [*([" ".join(indexed)] if indexed else []), *short, limit],
    )
    return tuple(
        Hit(conversation, title, message, role, _excerpt(text, terms))
        for conversation, title, message, role, text in rows
    )


def _spread(text: str) -> str:
    return _DENSE_RUN.sub(lambda run: _SEPARATOR.join(["", *run[0], ""]), text.replace("\0", " "))


def _excerpt(text: str, terms: list[str]) -> str:
    places = (re.search(re.escape(wanted), text, re.I) for wanted in (" ".join(terms), *terms))
    start, end = next((place.span() for place in places if place), (0, 0))
    start, end = max(0, start - _CONTEXT // 2), end + _CONTEXT * 2
    return f"{'…' if start else ''}{one_line(text[start:end], 400)}{'…' if end < len(text) else ''}"
