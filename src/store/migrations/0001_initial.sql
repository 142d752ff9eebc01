-- Times are milliseconds since the Unix epoch. A released migration is never edited.

CREATE TABLE meta (key TEXT PRIMARY KEY, value INTEGER NOT NULL) WITHOUT ROWID;

CREATE TABLE projects (id INTEGER PRIMARY KEY, name TEXT NOT NULL, root TEXT, remote TEXT);
-- Global notes belong to project 0, because a unique index would not compare NULLs.
INSERT INTO projects (id, name) VALUES (0, '');

CREATE TABLE project_aliases (
    alias TEXT PRIMARY KEY,
    project_id INTEGER NOT NULL REFERENCES projects
) WITHOUT ROWID;

CREATE TABLE sessions (
    id INTEGER PRIMARY KEY,
    key TEXT NOT NULL UNIQUE,
    host TEXT NOT NULL,
    project_id INTEGER NOT NULL REFERENCES projects,
    -- What told us the project; lower is better. See `Evidence`.
    evidence INTEGER NOT NULL
);
CREATE INDEX sessions_by_project ON sessions (project_id);

-- One transcript, keyed by session and agent, with the cursor into it.
CREATE TABLE streams (
    id INTEGER PRIMARY KEY,
    key TEXT NOT NULL UNIQUE,
    path TEXT NOT NULL,
    cursor TEXT,
    -- The file's length when it was last read to its end.
    length INTEGER,
    -- When the file was last written, as of then.
    modified_at INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX streams_by_path ON streams (path, length, modified_at);

CREATE TABLE agents (
    session_id INTEGER NOT NULL REFERENCES sessions,
    key TEXT NOT NULL,
    type TEXT,
    task TEXT,
    tool_use_id TEXT,
    parent_agent TEXT,
    parent_turn TEXT,
    started_at INTEGER NOT NULL,
    PRIMARY KEY (session_id, key)
) WITHOUT ROWID;
CREATE INDEX agents_by_call ON agents (tool_use_id) WHERE tool_use_id IS NOT NULL;

CREATE TABLE turns (
    id INTEGER PRIMARY KEY,
    key TEXT NOT NULL UNIQUE,
    session_id INTEGER NOT NULL REFERENCES sessions,
    agent TEXT,
    previous_id INTEGER,
    level TEXT NOT NULL,
    -- Some of its dialogue is not stored, so it can be derived only from the transcript.
    textless INTEGER NOT NULL,
    -- Nothing more of it may ever be stored.
    sealed INTEGER NOT NULL,
    claim INTEGER NOT NULL,
    started_at INTEGER NOT NULL
);
CREATE INDEX turns_by_session ON turns (session_id, agent, started_at);

-- The processed marks: one for each message record in each session that holds it, kept or not.
CREATE TABLE marks (
    session_id INTEGER NOT NULL REFERENCES sessions,
    -- A digest of agent, role and text, which joins payload text to its real record.
    saying INTEGER NOT NULL,
    record TEXT NOT NULL,
    -- For payload text that was not stored: the mode that was in force.
    barred TEXT,
    PRIMARY KEY (session_id, saying, record)
) WITHOUT ROWID;

CREATE TABLE actions (
    id INTEGER PRIMARY KEY,
    key TEXT NOT NULL UNIQUE,
    turn_id INTEGER NOT NULL REFERENCES turns ON DELETE CASCADE,
    session_id INTEGER NOT NULL,
    stream_id INTEGER,
    claim INTEGER NOT NULL,
    position INTEGER NOT NULL,
    at INTEGER NOT NULL,
    uuid TEXT,
    version TEXT,
    tool TEXT NOT NULL,
    target TEXT NOT NULL,
    input TEXT,
    prompt_hash INTEGER,
    outcome TEXT NOT NULL,
    detail TEXT
);
CREATE INDEX actions_by_turn ON actions (turn_id, position);
CREATE INDEX spawns_by_agent ON actions (detail) WHERE tool = 'agent';
CREATE INDEX spawns_by_prompt ON actions (prompt_hash) WHERE prompt_hash IS NOT NULL;

-- Messages and memories share one id space. Long columns come last, so that ranking need not read them.
CREATE TABLE entries (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    kind TEXT NOT NULL,
    type TEXT,
    project_id INTEGER NOT NULL REFERENCES projects,
    -- A message or summary is identified by its key, any other memory by its hash.
    key TEXT,
    hash TEXT,
    created_at INTEGER NOT NULL,
    -- Of two versions of a message or summary, the later wins an import.
    changed_at INTEGER NOT NULL DEFAULT 0,
    session_id INTEGER,
    agent TEXT,
    turn_id INTEGER,
    stream_id INTEGER,
    position INTEGER NOT NULL,
    claim INTEGER NOT NULL,
    role TEXT,
    confidence REAL,
    quality REAL,
    votes INTEGER NOT NULL DEFAULT 0,
    pinned INTEGER NOT NULL DEFAULT 0,
    pinned_at INTEGER NOT NULL DEFAULT 0,
    merged_into INTEGER REFERENCES entries ON DELETE SET NULL,
    -- Set with no merged_into, it records a split, which `dedupe` respects.
    merged_at INTEGER NOT NULL DEFAULT 0,
    replaced_by INTEGER REFERENCES entries ON DELETE SET NULL,
    replaced_at INTEGER NOT NULL DEFAULT 0,
    uuid TEXT,
    parent_uuid TEXT,
    version TEXT,
    slug TEXT,
    topics TEXT,
    files TEXT,
    detail TEXT,
    title TEXT,
    terms TEXT NOT NULL,
    text TEXT NOT NULL,
    CHECK ((key IS NULL) != (hash IS NULL))
);
CREATE UNIQUE INDEX entries_by_key ON entries (key) WHERE key IS NOT NULL;
CREATE UNIQUE INDEX entries_by_hash ON entries (project_id, kind, hash) WHERE hash IS NOT NULL;
CREATE INDEX entries_by_scope ON entries (project_id, kind, type, created_at);
CREATE INDEX entries_by_time ON entries (created_at);
CREATE INDEX entries_by_turn ON entries (turn_id, position) WHERE turn_id IS NOT NULL;
CREATE INDEX entries_by_agent ON entries (agent) WHERE agent IS NOT NULL;
CREATE INDEX messages_in_order ON entries (session_id, agent, position) WHERE kind = 'message';
CREATE INDEX summaries_in_order ON entries (session_id, created_at) WHERE kind = 'summary';
CREATE INDEX entries_pinned ON entries (project_id) WHERE pinned;
CREATE INDEX entries_by_keeper ON entries (merged_into) WHERE merged_into IS NOT NULL;
CREATE INDEX entries_by_successor ON entries (replaced_by) WHERE replaced_by IS NOT NULL;

CREATE VIRTUAL TABLE search USING fts5 (
    title, text, terms,
    content = 'entries', content_rowid = 'id', tokenize = 'porter unicode61 remove_diacritics 2'
);

-- FTS5 merges its segments in bursts of 60 ms and more. `update_index` does it in small steps instead.
INSERT INTO search (search, rank) VALUES ('automerge', 0);

-- Triggers note what the index holds for each changed row, and every transaction empties this
-- table before it commits. Writing to the index row by row makes an import several times slower.
CREATE TABLE index_changes (id INTEGER PRIMARY KEY, title TEXT, text TEXT, terms TEXT);

CREATE TRIGGER entry_added AFTER INSERT ON entries BEGIN
    INSERT INTO index_changes (id) VALUES (new.id);
END;

CREATE TRIGGER entry_reworded AFTER UPDATE OF title, text, terms ON entries
WHEN (old.title, old.text, old.terms) IS NOT (new.title, new.text, new.terms) BEGIN
    INSERT INTO index_changes VALUES (old.id, old.title, old.text, old.terms) ON CONFLICT DO NOTHING;
    DELETE FROM vectors WHERE entry_id = old.id AND old.text != new.text;
END;

CREATE TRIGGER entry_removed AFTER DELETE ON entries BEGIN
    INSERT INTO index_changes VALUES (old.id, old.title, old.text, old.terms) ON CONFLICT DO NOTHING;
    DELETE FROM jobs WHERE kind IN ('embed', 'summarise') AND target = old.id;
END;

-- Each place where a memory was said, with the words used there. The entry shows the earliest.
CREATE TABLE sightings (
    id INTEGER PRIMARY KEY,
    entry_id INTEGER NOT NULL REFERENCES entries ON DELETE CASCADE,
    record TEXT NOT NULL,
    session_id INTEGER,
    turn_id INTEGER,
    at INTEGER NOT NULL,
    place TEXT NOT NULL,
    content TEXT NOT NULL,
    UNIQUE (record, entry_id)
);
CREATE INDEX sightings_in_order ON sightings (entry_id, at, record);
CREATE INDEX sightings_by_turn ON sightings (turn_id);
CREATE INDEX sightings_by_session ON sightings (session_id);

-- File names and error signatures that call a memory to mind.
CREATE TABLE cues (
    project_id INTEGER NOT NULL,
    cue TEXT NOT NULL,
    entry_id INTEGER NOT NULL REFERENCES entries ON DELETE CASCADE,
    PRIMARY KEY (project_id, cue, entry_id)
) WITHOUT ROWID;
CREATE INDEX cues_by_entry ON cues (entry_id);

CREATE TABLE links (
    older INTEGER NOT NULL REFERENCES entries ON DELETE CASCADE,
    newer INTEGER NOT NULL REFERENCES entries ON DELETE CASCADE,
    conflict INTEGER NOT NULL,
    PRIMARY KEY (older, newer)
) WITHOUT ROWID;
CREATE INDEX links_by_newer ON links (newer);

-- Votes and uses are sets of events, so that two stores can be joined.
CREATE TABLE events (
    entry_id INTEGER NOT NULL REFERENCES entries ON DELETE CASCADE,
    key TEXT NOT NULL,
    kind TEXT NOT NULL,
    at INTEGER NOT NULL,
    PRIMARY KEY (entry_id, key)
) WITHOUT ROWID;

-- Ids only grow, so a reader that keeps vectors in memory can ask for just the new ones.
CREATE TABLE vectors (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    entry_id INTEGER NOT NULL UNIQUE REFERENCES entries ON DELETE CASCADE,
    model TEXT NOT NULL,
    pieces BLOB NOT NULL
);

-- A job has no "running" state: it is deleted in the transaction that stores its result.
CREATE TABLE jobs (
    kind TEXT NOT NULL,
    target INTEGER NOT NULL,
    -- The highest goes first.
    priority INTEGER NOT NULL,
    attempts INTEGER NOT NULL DEFAULT 0,
    not_before INTEGER NOT NULL DEFAULT 0,
    error TEXT,
    PRIMARY KEY (kind, target)
) WITHOUT ROWID;
CREATE INDEX jobs_in_order ON jobs (kind, priority);

-- What must not come back. It holds no text.
CREATE TABLE tombstones (
    key TEXT NOT NULL,
    project_id INTEGER NOT NULL,
    at INTEGER NOT NULL,
    -- Left by pruning or by mode `off`, and not exported.
    local INTEGER NOT NULL,
    PRIMARY KEY (key, project_id)
) WITHOUT ROWID;

CREATE TABLE injections (
    session TEXT NOT NULL,
    agent TEXT NOT NULL,
    entry_id INTEGER NOT NULL REFERENCES entries ON DELETE CASCADE,
    moment TEXT NOT NULL,
    tokens INTEGER NOT NULL,
    at INTEGER NOT NULL,
    -- NULL once a compaction has dropped it from the context.
    in_context INTEGER,
    UNIQUE (session, agent, entry_id, in_context)
);
CREATE INDEX injections_by_entry ON injections (entry_id);
