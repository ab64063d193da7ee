-- Where the originals are. These tables repeat the packs' manifests, plus how far each version has been parsed.
CREATE TABLE packs (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, size INTEGER NOT NULL);
CREATE TABLE replaced_packs (name TEXT);
CREATE TABLE chunks (hash BLOB, pack INTEGER, at INTEGER, stored INTEGER, length INTEGER, sealed INTEGER,
    PRIMARY KEY (hash, pack)) WITHOUT ROWID;
CREATE INDEX chunks_by_pack ON chunks (pack);
CREATE TABLE extents (version INTEGER, start INTEGER, pack INTEGER, length INTEGER, hash BLOB, within INTEGER,
    PRIMARY KEY (version, start, pack)) WITHOUT ROWID;
CREATE INDEX extents_by_pack ON extents (pack);
CREATE INDEX extents_by_hash ON extents (hash);
CREATE TABLE empty_parts (version INTEGER, pack INTEGER, PRIMARY KEY (version, pack)) WITHOUT ROWID;
CREATE TABLE files (id INTEGER PRIMARY KEY, source TEXT, name TEXT, UNIQUE (source, name));
CREATE TABLE versions (id INTEGER PRIMARY KEY, file INTEGER, number INTEGER, home TEXT, relative TEXT,
    base INTEGER, shared INTEGER, length INTEGER,
    size INTEGER, modified INTEGER, changed INTEGER, inode INTEGER, whole INTEGER,
    parsed INTEGER DEFAULT 0, lines INTEGER DEFAULT 0, skipping INTEGER DEFAULT 0, messages INTEGER DEFAULT 0, state BLOB,
    pending INTEGER DEFAULT 1, stale INTEGER DEFAULT 0, store TEXT, rank INTEGER DEFAULT 0, facts BLOB, memory TEXT,
    UNIQUE (file, number));
CREATE INDEX versions_by_home ON versions (home, store);
CREATE INDEX pending_versions ON versions (modified) WHERE pending;
CREATE INDEX stale_versions ON versions (modified) WHERE stale;

-- What the originals say. A session's figures cover the rows that it owns: a copy belongs to its original's session.
CREATE TABLE sessions (id INTEGER PRIMARY KEY, public_id TEXT UNIQUE, source TEXT, native_id TEXT, scope TEXT,
    listed INTEGER DEFAULT 0, updated_at INTEGER, started_at INTEGER, opened_at INTEGER, written_at INTEGER,
    messages INTEGER DEFAULT 0, user_messages INTEGER DEFAULT 0, replies INTEGER DEFAULT 0,
    tool_calls INTEGER DEFAULT 0, added INTEGER DEFAULT 0, removed INTEGER DEFAULT 0,
    parent TEXT, relation INTEGER, copied_from TEXT, points_into TEXT,
    family INTEGER, diverged_at INTEGER, unsettled INTEGER DEFAULT 0,
    cwd TEXT, branch TEXT, remote TEXT, start_at INTEGER, alias TEXT, cwd_by_alias INTEGER, rank INTEGER DEFAULT 0,
    project TEXT, placed INTEGER DEFAULT 1, prompted_at INTEGER, continues TEXT,
    title TEXT, title_rank INTEGER DEFAULT 0, title_version INTEGER DEFAULT 0,
    opening TEXT, opening_time INTEGER, opening_start INTEGER, last_key INTEGER, last_start INTEGER);
CREATE INDEX sessions_by_native_id ON sessions (native_id);
CREATE INDEX sessions_by_time ON sessions (updated_at);
CREATE INDEX sessions_by_project ON sessions (project, updated_at);
CREATE INDEX sessions_by_remote ON sessions (remote) WHERE remote IS NOT NULL;
CREATE INDEX unplaced_sessions ON sessions (id) WHERE NOT placed;
CREATE INDEX subagents ON sessions (source) WHERE relation = 1 AND listed;
CREATE INDEX sessions_by_predecessor ON sessions (continues) WHERE continues IS NOT NULL;
CREATE INDEX sessions_by_parent ON sessions (parent) WHERE parent IS NOT NULL;
CREATE INDEX sessions_by_scope ON sessions (scope) WHERE scope != '';
CREATE INDEX sessions_by_family ON sessions (family) WHERE family IS NOT NULL;
CREATE INDEX unsettled_sessions ON sessions (family) WHERE unsettled;
CREATE INDEX sessions_without_folder ON sessions (source, alias) WHERE alias IS NOT NULL AND cwd IS NULL;
CREATE TABLE session_files (session INTEGER, file INTEGER, PRIMARY KEY (session, file)) WITHOUT ROWID;
CREATE INDEX sessions_by_file ON session_files (file);
CREATE TABLE messages (session INTEGER, key INTEGER, version INTEGER, start INTEGER, length INTEGER, part INTEGER,
    kind INTEGER, time INTEGER, digest INTEGER, added INTEGER, removed INTEGER, owned INTEGER, opening TEXT,
    first_start INTEGER, tool INTEGER, echo INTEGER, PRIMARY KEY (session, key)) WITHOUT ROWID;
CREATE TABLE requests (session INTEGER, key INTEGER, time INTEGER, model INTEGER,
    input INTEGER, cache_read INTEGER, cache_write INTEGER, cache_write_1h INTEGER, output INTEGER, owned INTEGER,
    version INTEGER, size INTEGER, PRIMARY KEY (session, key)) WITHOUT ROWID;
-- Of models and tools.
CREATE TABLE names (id INTEGER PRIMARY KEY, name TEXT UNIQUE);
CREATE TABLE model_changes (session INTEGER, time INTEGER, model INTEGER, PRIMARY KEY (session, time, model)) WITHOUT ROWID;
CREATE TABLE last_calls (session INTEGER PRIMARY KEY, calls BLOB);
CREATE TABLE edits (session INTEGER, key INTEGER, nth INTEGER, path TEXT, name INTEGER, added INTEGER, removed INTEGER,
    confirmed INTEGER, PRIMARY KEY (session, key, nth)) WITHOUT ROWID;
CREATE INDEX edits_by_name ON edits (name);
CREATE TABLE receipts (number INTEGER, session INTEGER, key INTEGER, PRIMARY KEY (number, session)) WITHOUT ROWID;
CREATE INDEX receipts_by_session ON receipts (session);
CREATE TABLE landmarks (key INTEGER, own INTEGER, session INTEGER, PRIMARY KEY (key, own, session)) WITHOUT ROWID;
CREATE TABLE titles_at (key INTEGER PRIMARY KEY, session INTEGER, title TEXT);
CREATE INDEX titles_by_session ON titles_at (session);
CREATE TABLE unrecorded (session INTEGER, rank INTEGER, figure INTEGER, PRIMARY KEY (session, rank, figure))
    WITHOUT ROWID;
CREATE TABLE aliases (source TEXT, alias TEXT, folder TEXT, file INTEGER, version INTEGER, PRIMARY KEY (source, alias))
    WITHOUT ROWID;
CREATE TABLE assignments (session INTEGER, key INTEGER, subagent TEXT, settled INTEGER, PRIMARY KEY (settled, session, key))
    WITHOUT ROWID;
CREATE TABLE folders (path TEXT PRIMARY KEY, root TEXT, remote TEXT, reported_remote TEXT, waiting INTEGER, stamp INTEGER)
    WITHOUT ROWID;
CREATE TABLE project_names (name TEXT PRIMARY KEY, project TEXT) WITHOUT ROWID;
-- This repeats the truth database.
CREATE TABLE sightings (path TEXT, root TEXT, remote TEXT, top TEXT, born INTEGER, inode INTEGER, seen_at INTEGER);
CREATE UNIQUE INDEX distinct_sightings ON sightings (path, born, root, coalesce(remote, ''));

-- What is not archived. `forgotten` repeats the truth database. A file or session with no folder is left out as forgotten.
CREATE TABLE forgotten (sort INTEGER, hash INTEGER, PRIMARY KEY (sort, hash)) WITHOUT ROWID;
CREATE TABLE left_out (hash INTEGER PRIMARY KEY, folder TEXT, remote TEXT);

-- Running sums, so that no report reads every session.
CREATE TABLE session_tokens (session INTEGER, model INTEGER, requests INTEGER,
    input INTEGER, cache_read INTEGER, cache_write INTEGER, cache_write_1h INTEGER, output INTEGER,
    PRIMARY KEY (session, model)) WITHOUT ROWID;
CREATE TABLE source_tokens (source TEXT, day INTEGER, model INTEGER, size INTEGER, requests INTEGER,
    input INTEGER, cache_read INTEGER, cache_write INTEGER, cache_write_1h INTEGER, output INTEGER,
    PRIMARY KEY (source, day, model, size)) WITHOUT ROWID;
CREATE TABLE spending (session INTEGER, quarter INTEGER, model INTEGER, size INTEGER, requests INTEGER,
    input INTEGER, cache_read INTEGER, cache_write INTEGER, cache_write_1h INTEGER, output INTEGER,
    PRIMARY KEY (session, quarter, model, size)) WITHOUT ROWID;
CREATE INDEX spending_by_time ON spending (quarter);
CREATE TABLE activity (session INTEGER, quarter INTEGER, tool INTEGER, messages INTEGER, user_messages INTEGER,
    tool_calls INTEGER, added INTEGER, removed INTEGER, PRIMARY KEY (session, quarter, tool)) WITHOUT ROWID;
CREATE INDEX activity_by_time ON activity (quarter);
CREATE TABLE source_totals (source TEXT PRIMARY KEY, sessions INTEGER, user_messages INTEGER, tool_calls INTEGER,
    added INTEGER, removed INTEGER) WITHOUT ROWID;

-- Work that is left, and what went wrong.
CREATE TABLE backlog (id INTEGER PRIMARY KEY AUTOINCREMENT, session INTEGER, version INTEGER, start INTEGER, end INTEGER);
CREATE TABLE problems (file INTEGER, kind INTEGER, detail TEXT, line INTEGER, count INTEGER,
    PRIMARY KEY (file, kind, detail, line)) WITHOUT ROWID;
CREATE TABLE failures (path TEXT PRIMARY KEY, error TEXT, attempts INTEGER, retry_at INTEGER, of_memory INTEGER)
    WITHOUT ROWID;
CREATE TABLE marks (name TEXT PRIMARY KEY, value INTEGER) WITHOUT ROWID;
