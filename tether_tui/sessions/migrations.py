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
    (
        "ALTER TABLE conversations ADD COLUMN folder TEXT",
        "ALTER TABLE conversations ADD COLUMN pinned INTEGER NOT NULL DEFAULT 0",
        "ALTER TABLE conversations ADD COLUMN one_shot INTEGER NOT NULL DEFAULT 0",
        "ALTER TABLE conversations ADD COLUMN runs TEXT NOT NULL DEFAULT '[]'",
        """CREATE TABLE drafts (
            conversation TEXT NOT NULL,
            writer TEXT NOT NULL,
            slot TEXT NOT NULL,
            text TEXT NOT NULL,
            updated REAL NOT NULL,
            PRIMARY KEY (conversation, writer, slot)
        )""",
        """INSERT INTO drafts SELECT id, ifnull(draft_writer, ''), 'draft', draft, updated
            FROM conversations WHERE length(draft) > 0""",
        """INSERT INTO drafts SELECT conversation, writer, 'queue', group_concat(queue, char(10, 10)), 0
            FROM open_turns WHERE length(queue) > 0 GROUP BY conversation, writer""",
        "ALTER TABLE conversations DROP COLUMN draft",
        "ALTER TABLE conversations DROP COLUMN draft_writer",
        "ALTER TABLE open_turns DROP COLUMN queue",
        """CREATE TABLE packed_chunks (
            conversation TEXT NOT NULL,
            message TEXT NOT NULL,
            data BLOB NOT NULL,
            PRIMARY KEY (conversation, message)
        )""",
        "CREATE TABLE files (hash BLOB PRIMARY KEY, data BLOB NOT NULL)",
        """CREATE TABLE file_names (
            conversation TEXT NOT NULL,
            name TEXT NOT NULL,
            hash BLOB NOT NULL,
            PRIMARY KEY (conversation, name)
        )""",
        "CREATE INDEX file_names_by_hash ON file_names (hash)",
        """CREATE TABLE edits (
            number INTEGER PRIMARY KEY,
            conversation TEXT NOT NULL,
            turn TEXT NOT NULL,
            message TEXT NOT NULL,
            path TEXT NOT NULL,
            undone INTEGER NOT NULL DEFAULT 0
        )""",
        "CREATE INDEX edits_by_turn ON edits (conversation, turn)",
        "CREATE TABLE grants (folder TEXT NOT NULL, rule TEXT NOT NULL, PRIMARY KEY (folder, rule))",
        """CREATE TABLE chores (
            kind TEXT NOT NULL,
            conversation TEXT NOT NULL DEFAULT '',
            progress INTEGER NOT NULL DEFAULT 0,
            PRIMARY KEY (kind, conversation)
        )""",
        """CREATE VIRTUAL TABLE trigrams
            USING fts5 (text, content='', tokenize='trigram', detail=none, columnsize=0)""",
        "INSERT INTO trigrams (trigrams, rank) VALUES ('hashsize', 32000000)",
        "INSERT INTO trigrams (trigrams, rank) VALUES ('automerge', 8)",
        "INSERT INTO chores (kind) VALUES ('drop old index')",
        "INSERT INTO chores (kind, progress) SELECT 'index', number FROM messages ORDER BY 2 DESC LIMIT 1",
        "INSERT INTO chores (kind, conversation) SELECT 'repack', id FROM conversations",
        "INSERT INTO chores (kind) SELECT 'vacuum' FROM pragma_auto_vacuum WHERE auto_vacuum = 0",
    ),
    ("ALTER TABLE drafts ADD COLUMN marks TEXT NOT NULL DEFAULT '{}'",),
)
