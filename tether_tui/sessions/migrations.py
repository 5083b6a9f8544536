"""The schema, as the steps that build it. A released step is never changed: add another."""

MIGRATIONS: tuple[tuple[str, ...], ...] = (
    (
        """CREATE TABLE conversations (
            id TEXT PRIMARY KEY,
            title TEXT NOT NULL DEFAULT '',
            created REAL NOT NULL,
            updated REAL NOT NULL,
            head TEXT,
            options TEXT NOT NULL DEFAULT '{}',
            cost REAL NOT NULL DEFAULT 0,
            draft TEXT NOT NULL DEFAULT '',
            draft_writer TEXT,
            openings INTEGER NOT NULL DEFAULT 0
        )""",
        "CREATE INDEX conversations_by_age ON conversations (updated)",
        """CREATE TABLE events (
            conversation TEXT NOT NULL,
            seq INTEGER NOT NULL,
            time REAL NOT NULL,
            type TEXT NOT NULL,
            message TEXT,
            data TEXT NOT NULL,
            PRIMARY KEY (conversation, seq)
        )""",
        "CREATE INDEX events_by_message ON events (conversation, message, type, seq)",
        """CREATE TABLE messages (
            number INTEGER PRIMARY KEY,
            conversation TEXT NOT NULL,
            id TEXT NOT NULL,
            parent TEXT,
            seq INTEGER NOT NULL,
            role TEXT NOT NULL,
            text TEXT NOT NULL,
            UNIQUE (conversation, id)
        )""",
        "CREATE INDEX messages_by_parent ON messages (conversation, parent, seq)",
        "CREATE VIRTUAL TABLE search USING fts5 (text, content='', tokenize='trigram')",
        """CREATE TABLE open_turns (
            turn TEXT PRIMARY KEY,
            conversation TEXT NOT NULL,
            seq INTEGER NOT NULL,
            writer TEXT NOT NULL
        )""",
    ),
    ("ALTER TABLE open_turns ADD COLUMN queue TEXT NOT NULL DEFAULT ''",),
)
