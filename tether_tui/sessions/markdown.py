from sqlite3 import Connection

from tether_tui.sessions import exporting


def export_markdown(db: Connection, conversation: str) -> str:
    return exporting.document(db, [conversation], "markdown")
