"""Full-text search.

The index lists the messages that hold each run of three characters, but not where. That keeps it small and
quick to build. It only narrows the search: each candidate is then checked against its text.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from sqlite3 import SQLITE_ERROR, Connection, DatabaseError
from typing import NamedTuple

from tether_tui.core.protocol import Hit
from tether_tui.core.text import one_line
from tether_tui.sessions import damage

# Chinese, Japanese and Korean words are often shorter than three characters. With a separator on
# each side of every such character, one alone is long enough for the index.
_SEPARATOR = "\x1f"
_DENSE = "[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff]"
_TERM = re.compile(r'"([^"]+)"(?!\S)|(\S+)')
_CONTEXT = 60
_MOST_TRIGRAMS = 64
_PAGES_PER_MERGE = 100
_MESSAGES_PER_STEP = 200
_COLUMNS = "number, conversation, id, role, messages.text"


class _MessageRow(NamedTuple):
    number: int
    conversation: str
    message: str
    role: str
    text: str


@contextmanager
def indexing(db: Connection, on_leaving_python: Callable[[], object] = lambda: None) -> Iterator[None]:
    """Indexes the messages that are added inside the block. Many at once is much quicker than one by one."""
    before = _last_number(db)
    yield
    if (after := _last_number(db)) > before:
        _index(db, max(before, _last_unindexed(db)), after, on_leaving_python)


def index_older(db: Connection, last_unindexed: int) -> int | None:
    """Indexes some messages from before the index was made. Returns the last that is left, if any is."""
    left = last_unindexed - _MESSAGES_PER_STEP
    _index(db, left, last_unindexed)
    return left if left > 0 else None


def forget(db: Connection, messages: Iterable[tuple[int, str]]) -> None:
    """Hides messages, given by number and text, from searches. Merging the index is what removes them."""
    last_unindexed = _last_unindexed(db)
    rows = [(number, _spread(text)) for number, text in sorted(messages) if number > last_unindexed]
    db.executemany("INSERT INTO trigrams (trigrams, rowid, text) VALUES ('delete', ?, ?)", rows)


def merge_some(db: Connection, *, is_first: bool) -> bool:
    """Does a little towards merging the whole index into one segment. False once it is merged."""
    db.execute("SAVEPOINT flush")  # makes the index write out the deletions that it still holds in memory
    db.execute("RELEASE flush")
    before = db.total_changes
    # A negative count starts a merge of every segment, and a positive one goes on with it.
    pages = -_PAGES_PER_MERGE if is_first else _PAGES_PER_MERGE
    db.execute("INSERT INTO trigrams (trigrams, rank) VALUES ('merge', ?)", (pages,))
    return db.total_changes - before > 1


def _terms_of(query: str) -> list[str]:
    """Words, and phrases in double quotes. Nothing else in a query has any special meaning."""
    return [phrase or word for phrase, word in _TERM.findall(query.replace("\0", " "))][:32]


def search(db: Connection, query: str, limit: int) -> tuple[Hit, ...]:
    """The newest messages that contain every term, in any letter case."""
    if not (terms := _terms_of(query)):
        return ()
    limit = min(limit, 2**31)
    try:
        return tuple(islice(_hits(db, _candidates(db, terms), terms), limit))
    except DatabaseError as error:
        if damage.result_code(error) != SQLITE_ERROR:  # which is how an index with damaged settings fails
            damage.expect(error)
    except TypeError, AttributeError:  # a damaged row can hold a value of any type
        pass
    rows, is_partial = damage.readable_rows(db, "messages", _COLUMNS, _MessageRow)
    damage.note("Some messages cannot be read." if is_partial else "The search index is damaged.")
    return tuple(islice(_hits(db, sorted(rows, reverse=True), terms), limit))


def _candidates(db: Connection, terms: list[str]) -> Iterator[_MessageRow]:
    """Newest first, the messages that may hold the terms."""
    spread = map(_spread, terms)
    trigrams = dict.fromkeys(term[at : at + 3] for term in spread for at in range(len(term) - 2))
    last_unindexed = _last_unindexed(db) if trigrams else _last_number(db)
    if trigrams:
        quoted = ('"' + trigram.replace('"', '""') + '"' for trigram in islice(trigrams, _MOST_TRIGRAMS))
        query = f"""SELECT {_COLUMNS} FROM trigrams CROSS JOIN messages ON number = trigrams.rowid
            WHERE trigrams MATCH ? ORDER BY trigrams.rowid DESC"""
        yield from db.execute(query, (" ".join(quoted),))
    # LIKE spares most of the checking, but it ignores the case of ASCII letters alone.
    ascii_term = max((term for term in terms if term.isascii()), key=len, default="")[:100]
    query = f"SELECT {_COLUMNS} FROM messages WHERE number <= ? AND text LIKE ? ESCAPE '!' ORDER BY 1 DESC"
    yield from db.execute(query, (last_unindexed, "%" + re.sub("([%_!])", r"!\1", ascii_term) + "%"))


def _hits(db: Connection, rows: Iterable[_MessageRow], terms: list[str]) -> Iterator[Hit]:
    wanted = [term.casefold() for term in terms]
    for _, conversation, message, role, text in rows:
        folded = text.casefold()
        if all(term in folded for term in wanted):
            titles = damage.attempt(db, "SELECT title FROM conversations WHERE id = ?", (conversation,))
            if titles != []:  # a deleted conversation's messages stay for a moment
                yield Hit(conversation, titles[0][0] if titles else "", message, role, _excerpt(text, terms))


def _index(
    db: Connection, after: int, last: int, on_leaving_python: Callable[[], object] = lambda: None
) -> None:
    """The slow part is one statement that never calls back into Python, so other threads run beside it."""
    query = """SELECT number, CAST(text AS BLOB) FROM messages WHERE number > ? AND number <= ?
        AND length(text) != length(CAST(text AS BLOB))
        AND (text GLOB ? OR instr(CAST(text AS BLOB), x'00'))"""
    rows = db.execute(query, (after, last, f"*{_DENSE}*"))
    spread = [(number, _spread(data.decode(errors="replace"))) for number, data in rows]
    db.execute("CREATE TEMP TABLE IF NOT EXISTS spread (number INTEGER PRIMARY KEY, text TEXT)")
    db.executemany("INSERT OR REPLACE INTO spread VALUES (?, ?)", spread)
    query = """INSERT INTO trigrams (rowid, text)
        SELECT number, ifnull(spread.text, messages.text) FROM messages LEFT JOIN spread USING (number)
        WHERE number > ? AND number <= ? ORDER BY number"""
    on_leaving_python()
    db.execute(query, (after, last))
    db.execute("DELETE FROM spread")


def _last_number(db: Connection) -> int:
    return int(db.execute("SELECT ifnull(max(number), 0) FROM messages").fetchone()[0])


def _last_unindexed(db: Connection) -> int:
    return int(db.execute("SELECT ifnull(max(progress), 0) FROM chores WHERE kind = 'index'").fetchone()[0])


def _spread(text: str) -> str:
    text = text.replace("\0", " ")
    if text.isascii():  # the pattern is slow to compile, and is left until it is needed
        return text
    return re.sub(f"{_DENSE}+", lambda run: _SEPARATOR.join(["", *run[0], ""]), text)


def _excerpt(text: str, terms: list[str]) -> str:
    places = (re.search(re.escape(wanted), text, re.I) for wanted in (" ".join(terms), *terms))
    start, end = next((place.span() for place in places if place), (0, 0))
    start, end = max(0, start - _CONTEXT // 2), end + _CONTEXT * 2
    return f"{'…' if start else ''}{one_line(text[start:end], 400)}{'…' if end < len(text) else ''}"
