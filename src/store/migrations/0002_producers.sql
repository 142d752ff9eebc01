-- Format 2. Times are milliseconds since the Unix epoch.

ALTER TABLE turns RENAME COLUMN claim TO opened_at;
ALTER TABLE actions RENAME COLUMN claim TO opened_at;
ALTER TABLE agents RENAME COLUMN tool_use_id TO call;

-- The counts of unreadable records leave the cursor, which the store no longer looks into.
ALTER TABLE streams ADD COLUMN skipped TEXT;
UPDATE streams SET skipped = cursor -> 'skipped', cursor = json_remove(cursor, '$.skipped');

-- The processed marks: one for each message record in each session that holds it, kept or not.
CREATE TABLE new_marks (
    session_id INTEGER NOT NULL REFERENCES sessions,
    -- Of agent, role and text. It joins a payload's text to its record.
    digest INTEGER NOT NULL,
    provisional INTEGER NOT NULL,
    record TEXT NOT NULL,
    -- For a payload's text that was not stored: the mode that was in force.
    withheld_by TEXT,
    PRIMARY KEY (session_id, digest, provisional, record)
) WITHOUT ROWID;
INSERT INTO new_marks SELECT session_id, saying, record GLOB '~*', record, barred FROM marks;
DROP TABLE marks;
ALTER TABLE new_marks RENAME TO marks;

-- Each place where a memory was said, with the words used there. The entry shows the earliest.
CREATE TABLE new_sightings (
    id INTEGER PRIMARY KEY,
    entry_id INTEGER NOT NULL REFERENCES entries ON DELETE CASCADE,
    record TEXT NOT NULL,
    producer TEXT NOT NULL,
    session_id INTEGER,
    turn_id INTEGER,
    at INTEGER NOT NULL,
    place TEXT NOT NULL,
    content TEXT NOT NULL,
    UNIQUE (record, entry_id, producer)
);
INSERT INTO new_sightings
SELECT id, entry_id, record, producer, session_id, turn_id, at,
       json_patch(place, json_object('claim', NULL, 'opened_at', place -> 'claim')),
       json_set(content, '$.producer', producer)
FROM (
    SELECT *,
        CASE content ->> '$.detail.origin'
            WHEN 'import' THEN 'import'
            -- Only `memory_capture` gave its notes a session.
            WHEN 'manual' THEN iif(session_id IS NULL, 'person', 'assistant')
            ELSE iif(content ->> 'kind' = 'insight', 'assistant', 'rule')
        END AS producer
    FROM sightings
);
DROP TABLE sightings;
ALTER TABLE new_sightings RENAME TO sightings;
CREATE INDEX sightings_in_order ON sightings (entry_id, at, record);
CREATE INDEX sightings_by_turn ON sightings (turn_id);
CREATE INDEX sightings_by_session ON sightings (session_id);

-- Messages and memories share one id space. Long columns come last, so that ranking need not
-- read them, which is why the table is rebuilt rather than added to.
CREATE TABLE new_entries (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    kind TEXT NOT NULL,
    type TEXT,
    -- NULL for a message.
    producer TEXT,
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
    opened_at INTEGER NOT NULL,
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
INSERT INTO new_entries
SELECT id, kind, type,
       CASE
           WHEN kind = 'message' THEN NULL
           WHEN kind != 'summary' THEN (
               SELECT producer FROM sightings WHERE entry_id = e.id
               ORDER BY producer = 'import', producer = 'rule', producer != 'person' LIMIT 1)
           WHEN detail ->> 'origin' = 'import' THEN 'import'
           WHEN detail ->> 'model' IS NOT NULL THEN 'model'
           ELSE 'rule'
       END,
       project_id, key, hash, created_at, changed_at, session_id, agent, turn_id, stream_id,
       position, claim, role, confidence, quality, votes, pinned, pinned_at, merged_into,
       merged_at, replaced_by, replaced_at, uuid, parent_uuid, version, slug, topics, files,
       json_replace(detail, '$.extractive',
                    json_set(detail -> 'extractive', '$.producer', 'rule')),
       title, terms, text
FROM entries e;
-- An id is never reused, not even that of the newest entry if it was forgotten.
DELETE FROM sqlite_sequence WHERE name = 'new_entries';
UPDATE sqlite_sequence SET name = 'new_entries' WHERE name = 'entries';
DROP TABLE entries;
ALTER TABLE new_entries RENAME TO entries;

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

-- The messages that a model has read for `distill`.
CREATE TABLE distilled (entry_id INTEGER PRIMARY KEY REFERENCES entries ON DELETE CASCADE);

-- What format 1 held back for the web's sake is held still.
UPDATE entries SET detail = json_set(detail, '$.hold', 'outside') WHERE detail ->> 'web';
UPDATE entries SET detail = json_set(detail, '$.extractive.detail.hold', 'outside')
WHERE detail ->> '$.extractive.detail.web';
UPDATE sightings SET content = json_set(content, '$.detail.hold', 'outside')
WHERE content ->> '$.detail.web';

CREATE INDEX titles_by_session ON actions (session_id) WHERE tool = 'title';

ALTER TABLE turns ADD COLUMN facts TEXT;
-- The record that its prompt follows. A later prompt that follows the same one has rewound it.
ALTER TABLE turns ADD COLUMN follows TEXT;
CREATE INDEX turns_by_predecessor ON turns (follows) WHERE follows IS NOT NULL;

-- Format 1 found no dialogue in Codex's paginated rollouts, yet moved their cursors on.
UPDATE streams SET length = NULL, skipped = NULL, cursor = '{}'
WHERE cursor IS NOT NULL AND key IN (SELECT key FROM sessions WHERE host = 'codex');
UPDATE streams SET cursor = '{"missed_dialogue":true}'
WHERE cursor IS NOT NULL AND key IN (
    SELECT key FROM sessions s
    WHERE host = 'codex' AND NOT EXISTS (SELECT 1 FROM marks WHERE session_id = s.id)
);

-- The worker adds what format 1 did not keep.
INSERT INTO jobs (kind, target, priority)
SELECT 'reread', id, modified_at FROM streams WHERE length IS NOT NULL AND key != path;
INSERT INTO jobs (kind, target, priority)
SELECT 'rederive', session_id, max(started_at) FROM turns GROUP BY 2;
INSERT INTO meta SELECT 'owes_notice_of_asking', 1 FROM pragma_user_version WHERE user_version > 0;

-- What each turn of a main conversation is recalled by. It holds terms' hashes, and no words.
CREATE TABLE turn_documents (
    -- In time order.
    id INTEGER PRIMARY KEY,
    turn_id INTEGER NOT NULL UNIQUE,
    project_id INTEGER NOT NULL,
    session_id INTEGER NOT NULL,
    -- The hash that stands for its branch.
    branch INTEGER,
    -- It counts towards how common a term is, but is never volunteered.
    held INTEGER NOT NULL,
    reply_length INTEGER NOT NULL,
    asked BLOB NOT NULL,
    terms BLOB NOT NULL
);
CREATE INDEX turn_documents_by_project ON turn_documents (project_id, id, session_id);
CREATE INDEX turn_documents_by_session ON turn_documents (session_id);
ALTER TABLE projects ADD COLUMN turn_documents INTEGER NOT NULL DEFAULT 0;

CREATE VIRTUAL TABLE turn_search USING fts5 (
    terms, content = '', detail = none, columnsize = 0, tokenize = 'ascii'
);
INSERT INTO turn_search (turn_search, rank) VALUES ('automerge', 0);

-- Every transaction makes these turns' documents anew before it commits.
CREATE TABLE stale_turns (id INTEGER PRIMARY KEY);

CREATE TRIGGER turn_grown AFTER INSERT ON entries
WHEN new.turn_id IS NOT NULL AND new.agent IS NULL BEGIN
    INSERT INTO stale_turns VALUES (new.turn_id) ON CONFLICT DO NOTHING;
END;

CREATE TRIGGER turn_reworded AFTER UPDATE OF text, detail, turn_id, project_id ON entries
WHEN new.agent IS NULL AND new.kind != 'command' BEGIN
    INSERT INTO stale_turns SELECT id FROM turns WHERE id IN (old.turn_id, new.turn_id)
    ON CONFLICT DO NOTHING;
END;

CREATE TRIGGER turn_shrunk AFTER DELETE ON entries
WHEN old.turn_id IS NOT NULL AND old.agent IS NULL BEGIN
    INSERT INTO stale_turns VALUES (old.turn_id) ON CONFLICT DO NOTHING;
END;

CREATE TRIGGER turn_changed AFTER UPDATE ON turns WHEN new.agent IS NULL BEGIN
    INSERT INTO stale_turns VALUES (new.id) ON CONFLICT DO NOTHING;
END;

-- Where the session began. It is this machine's, and is not exported.
ALTER TABLE sessions ADD COLUMN folder TEXT;
ALTER TABLE injections ADD COLUMN reason TEXT;

-- The git directories on this machine, each as it was last seen. They are not exported. One
-- that has moved leaves a row for its old root, under a key that no git directory has.
CREATE TABLE clones (
    git_dir TEXT PRIMARY KEY,
    project_id INTEGER NOT NULL REFERENCES projects,
    root TEXT NOT NULL,
    remote TEXT
) WITHOUT ROWID;
ALTER TABLE sessions ADD COLUMN git_dir TEXT;

-- When a person last chose these, or 0. The later choice wins an import.
ALTER TABLE projects ADD COLUMN named_at INTEGER NOT NULL DEFAULT 0;
ALTER TABLE sessions ADD COLUMN moved_at INTEGER NOT NULL DEFAULT 0;
ALTER TABLE project_aliases ADD COLUMN chosen_at INTEGER NOT NULL DEFAULT 0;
-- A forgotten project's tombstone, once the project holds what that must not erase.
ALTER TABLE project_aliases ADD COLUMN forgotten_at INTEGER NOT NULL DEFAULT 0;

-- What no transcript could give back, and so has a second copy in the reserve. `source` is a
-- table, and `key` picks its rows; see `reserve.rs`.
CREATE TABLE reserved (
    source TEXT NOT NULL,
    key NOT NULL,
    stale INTEGER NOT NULL DEFAULT 1,
    PRIMARY KEY (source, key)
) WITHOUT ROWID;
CREATE INDEX reserved_stale ON reserved (source) WHERE stale;

INSERT INTO reserved (source, key)
SELECT 'tombstones', key FROM tombstones
UNION SELECT 'turns', id FROM turns WHERE sealed
UNION SELECT 'marks', session_id FROM marks WHERE withheld_by = 'off'
UNION SELECT 'entries', entry_id FROM sightings WHERE turn_id IS NULL AND producer != 'import'
UNION SELECT 'entries', id FROM entries
      WHERE pinned_at OR votes OR replaced_at OR (kind = 'message' AND changed_at)
UNION SELECT 'actions', id FROM actions
      WHERE instr(target || coalesce(detail, ''), '[forgotten]')
         OR (outcome = 'failed' AND detail IS NULL);

CREATE TRIGGER reserve_tombstone AFTER INSERT ON tombstones BEGIN
    INSERT INTO reserved VALUES ('tombstones', new.key, 1) ON CONFLICT DO UPDATE SET stale = 1;
END;
CREATE TRIGGER reserve_changed_tombstone AFTER UPDATE ON tombstones BEGIN
    INSERT INTO reserved VALUES ('tombstones', new.key, 1) ON CONFLICT DO UPDATE SET stale = 1;
END;
CREATE TRIGGER reserve_turn AFTER INSERT ON turns WHEN new.sealed BEGIN
    INSERT INTO reserved VALUES ('turns', new.id, 1) ON CONFLICT DO UPDATE SET stale = 1;
END;
CREATE TRIGGER reserve_changed_turn AFTER UPDATE ON turns WHEN new.sealed BEGIN
    INSERT INTO reserved VALUES ('turns', new.id, 1) ON CONFLICT DO UPDATE SET stale = 1;
END;
CREATE TRIGGER reserve_mark AFTER INSERT ON marks WHEN new.withheld_by = 'off' BEGIN
    INSERT INTO reserved VALUES ('marks', new.session_id, 1) ON CONFLICT DO UPDATE SET stale = 1;
END;
CREATE TRIGGER reserve_note AFTER INSERT ON sightings
WHEN new.producer = 'model' OR (new.turn_id IS NULL AND new.producer != 'import') BEGIN
    INSERT INTO reserved VALUES ('entries', new.entry_id, 1) ON CONFLICT DO UPDATE SET stale = 1;
END;
CREATE TRIGGER reserve_changed_sighting AFTER UPDATE ON sightings BEGIN
    UPDATE reserved SET stale = 1 WHERE source = 'entries' AND key = +old.entry_id;
END;
CREATE TRIGGER reserve_removed_sighting AFTER DELETE ON sightings BEGIN
    UPDATE reserved SET stale = 1 WHERE source = 'entries' AND key = +old.entry_id;
END;
-- A message that was cut would come back whole from its transcript.
CREATE TRIGGER reserve_entry AFTER INSERT ON entries
WHEN new.kind = 'message' AND new.changed_at BEGIN
    INSERT INTO reserved VALUES ('entries', new.id, 1) ON CONFLICT DO UPDATE SET stale = 1;
END;
CREATE TRIGGER reserve_changed_entry AFTER UPDATE ON entries
WHEN new.pinned_at OR new.votes OR new.replaced_at OR (new.kind = 'message' AND new.changed_at)
    OR EXISTS (SELECT 1 FROM reserved WHERE source = 'entries' AND key = +new.id) BEGIN
    INSERT INTO reserved VALUES ('entries', new.id, 1) ON CONFLICT DO UPDATE SET stale = 1;
END;
CREATE TRIGGER reserve_removed_entry AFTER DELETE ON entries BEGIN
    UPDATE reserved SET stale = 1 WHERE source = 'entries' AND key = +old.id;
END;
-- A call that has ended changes only when something is cut out of it.
CREATE TRIGGER reserve_cut_action AFTER UPDATE OF target, input, detail ON actions
WHEN old.outcome NOT IN ('pending', 'void')
    AND (old.target, old.input, old.detail) IS NOT (new.target, new.input, new.detail) BEGIN
    INSERT INTO reserved VALUES ('actions', new.id, 1) ON CONFLICT DO UPDATE SET stale = 1;
END;
CREATE TRIGGER reserve_removed_action AFTER DELETE ON actions BEGIN
    UPDATE reserved SET stale = 1 WHERE source = 'actions' AND key = +old.id;
END;

-- Format 1 dated these after its latest record, which may lie in the future.
UPDATE tombstones SET at = min(at, unixepoch() * 1000 + 999)
WHERE key = '"project"' OR key GLOB '{"session":*';

-- The git repositories that `sync` uses; see `remotes.rs`. Only a team's has a project.
CREATE TABLE remotes (
    id INTEGER PRIMARY KEY,
    url TEXT NOT NULL,
    project TEXT,
    folder TEXT,
    machine TEXT NOT NULL,
    taken TEXT,
    offered TEXT,
    exclusions TEXT,
    -- Set only inside a transaction that stores what came from it.
    is_taking INTEGER NOT NULL DEFAULT 0,
    synced_at INTEGER,
    error TEXT
);

-- The parts of the store that each has yet to be sent; see `unsent.rs`.
CREATE TABLE unsent (
    remote_id INTEGER NOT NULL REFERENCES remotes ON DELETE CASCADE,
    kind TEXT NOT NULL,
    key TEXT NOT NULL,
    is_echo INTEGER NOT NULL,
    is_claimed INTEGER NOT NULL,
    PRIMARY KEY (remote_id, kind, key)
) WITHOUT ROWID;
CREATE INDEX tombstones_by_time ON tombstones (at) WHERE NOT local;
