-- Version 2: what the user has been told, and what keeps failing.

-- A notice's text is only in its job.
CREATE TABLE notices (
    key TEXT PRIMARY KEY,
    kind TEXT NOT NULL,
    first_pushed INTEGER NOT NULL DEFAULT (unixepoch()),
    last_pushed INTEGER NOT NULL DEFAULT (unixepoch())
) WITHOUT ROWID;

CREATE TRIGGER note_each_notice AFTER INSERT ON job_details WHEN NEW.kind = 'notify'
BEGIN
    INSERT INTO notices (key, kind) VALUES (NEW.payload ->> '$.notify.key', NEW.payload ->> '$.notify.kind')
    ON CONFLICT DO UPDATE SET last_pushed = unixepoch();
END;

CREATE TABLE deliveries (
    key TEXT NOT NULL REFERENCES notices ON DELETE CASCADE,
    destination TEXT NOT NULL,
    fate TEXT NOT NULL,
    reason TEXT,
    tries INTEGER NOT NULL,
    at_ms INTEGER NOT NULL,
    PRIMARY KEY (key, destination)
) WITHOUT ROWID;

-- Failed attempts since equal jobs last succeeded. The history cannot tell, as its successes are pruned first.
CREATE TABLE streaks (payload TEXT PRIMARY KEY, failures INTEGER NOT NULL, error TEXT NOT NULL);

CREATE TABLE episodes (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    subject TEXT NOT NULL UNIQUE,
    looks INTEGER NOT NULL DEFAULT 1,
    told INTEGER NOT NULL DEFAULT FALSE
);

PRAGMA user_version = 2;
