-- What we keep beside apalis's Jobs table, which takes no new columns because apalis inserts by position.
--
-- A row of Jobs holds our job number as its id and as its payload. Its status means:
--   Pending  waiting; with lock_by set, put aside by a worker that could not read it (apalis skips those)
--   Queued   claimed by apalis, about to start
--   Running  in the handler
--   Failed   backing off until run_at
--   Done     succeeded
--   Killed   failed for good, or cancelled

CREATE TABLE job_details (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    kind TEXT NOT NULL,
    payload TEXT NOT NULL,
    cancelled INTEGER NOT NULL DEFAULT FALSE,
    -- Since the push or the last retry by hand.
    failures INTEGER NOT NULL DEFAULT 0,
    -- In a row.
    crashes INTEGER NOT NULL DEFAULT 0,
    progress_done INTEGER,
    progress_total INTEGER
);

CREATE TABLE job_attempts (
    id INTEGER PRIMARY KEY,
    job INTEGER NOT NULL REFERENCES job_details ON DELETE CASCADE,
    started_ms INTEGER NOT NULL,
    ended_ms INTEGER,
    outcome TEXT NOT NULL DEFAULT 'running',
    error TEXT
);
CREATE INDEX job_attempts_by_job ON job_attempts (job);

CREATE VIEW all_jobs AS
SELECT d.*, j.id AS task, j.job_type AS lane, j.status, j.priority, j.attempts, j.run_at, j.done_at, j.lock_by,
    j.last_result AS error,
    CASE j.status
        WHEN 'Running' THEN 'running'
        WHEN 'Failed' THEN 'retrying'
        WHEN 'Done' THEN 'done'
        WHEN 'Killed' THEN iif(d.cancelled, 'cancelled', 'failed')
        ELSE 'waiting'
    END AS state
FROM Jobs j JOIN job_details d ON d.number = CAST(j.id AS INTEGER);

CREATE TABLE last_runs (kind TEXT PRIMARY KEY, at_ms INTEGER NOT NULL) WITHOUT ROWID;

-- Has its one row while the queue is paused.
CREATE TABLE pause (id INTEGER PRIMARY KEY CHECK (id = 1));

-- apalis's claim knows no pause, so the database turns it down.
CREATE TRIGGER no_claims_while_paused BEFORE UPDATE OF status ON Jobs
WHEN NEW.status = 'Queued' AND OLD.status != 'Queued' AND EXISTS (SELECT * FROM pause)
BEGIN
    SELECT RAISE(IGNORE);
END;

-- The jobs that apalis would claim once their time has come.
CREATE VIEW claimable_jobs AS
SELECT job_type AS lane, priority, run_at FROM Jobs
WHERE status IN ('Pending', 'Failed') AND lock_by IS NULL AND NOT EXISTS (SELECT * FROM pause);

-- Nearly every row is history with no lock holder, so this index only misleads the query planner.
DROP INDEX IF EXISTS LIdx;

PRAGMA user_version = 1;
