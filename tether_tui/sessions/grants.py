"""What the user has allowed for good in a folder. It is kept here, where no repository can write."""

from sqlite3 import Connection


def add(db: Connection, folder: str, rule: str) -> None:
    db.execute("INSERT OR IGNORE INTO grants VALUES (?, ?)", (folder, rule))


def withdraw(db: Connection, folder: str, rule: str) -> None:
    db.execute("DELETE FROM grants WHERE folder = ? AND rule = ?", (folder, rule))


def of_folder(db: Connection, folder: str) -> tuple[str, ...]:
    rows = db.execute("SELECT rule FROM grants WHERE folder = ? ORDER BY rowid", (folder,))
    return tuple(rule for (rule,) in rows)
