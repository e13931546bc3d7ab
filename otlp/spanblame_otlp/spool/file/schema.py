"""The spool's tables, in format 3. Format 2 only lacks `annotations`."""

FORMAT = 3
PAGE_BYTES = 4096
# What has become of a chunk: a close has covered it, none has yet, or none has and it is not queued either.
CLOSED, OPEN, HELD = range(3)
NEVER_CLOSED = -1.0
TABLES = {
    "segments": "id INTEGER PRIMARY KEY, signal TEXT, records INT, directory BLOB, data BLOB",
    # For a segment with a directory: a flag for each chunk, how many spans are held, and when a trace with a chunk in
    # it last closed. `position` is where the queue of spans ended at that moment.
    "status": "segment INTEGER PRIMARY KEY, flags BLOB, held INT, closed_at REAL, position INT",
    # Under the last segment that a trace's close covered. A sealed trace takes no more records.
    "states": "segment INT, trace_id BLOB, state BLOB, sealed INT, UNIQUE (segment, trace_id)",
    # A position counts all records of its signal that were ever queued, up to and including this row's.
    # `ranges` says which of the segment's bytes they are.
    "queue": """signal TEXT, position INT, segment INT, records INT, ranges BLOB, queued_at REAL,
        UNIQUE (signal, position)""",
    "cursors": "destination TEXT, signal TEXT, position INT, UNIQUE (destination, signal)",
    "outbox": "id INTEGER PRIMARY KEY AUTOINCREMENT, consumer TEXT, body BLOB",
    # What to add to the spans in a row of the queue. It is kept apart, so that damage to it costs no span.
    "annotations": "position INTEGER PRIMARY KEY, fields BLOB",
}
SCHEMA = f"""
    {"".join(f"CREATE TABLE IF NOT EXISTS {name} ({columns});" for name, columns in TABLES.items())}
    CREATE INDEX IF NOT EXISTS by_close ON status (closed_at) WHERE closed_at >= 0;
    CREATE INDEX IF NOT EXISTS by_consumer ON outbox (consumer);
    CREATE TABLE IF NOT EXISTS identity AS SELECT lower(hex(randomblob(16))) AS id;
    PRAGMA user_version = {FORMAT};"""
