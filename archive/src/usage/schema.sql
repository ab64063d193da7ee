-- Times are seconds since 1970. An account points at its newest samples, so that a report reads no others.
CREATE TABLE accounts (id INTEGER PRIMARY KEY, source TEXT NOT NULL, key TEXT NOT NULL, name TEXT,
    last_sample INTEGER, last_reading INTEGER, UNIQUE (source, key));
CREATE TABLE samples (id INTEGER PRIMARY KEY, time INTEGER NOT NULL, source TEXT NOT NULL, account INTEGER,
    plan TEXT, gap TEXT, windows TEXT, activity TEXT);
CREATE INDEX samples_by_time ON samples (time);

-- How the last look at each home went, and what holds back the next.
CREATE TABLE homes (source TEXT, dir TEXT, account INTEGER, gap TEXT, failed INTEGER,
    refused TEXT, not_before INTEGER, throttled INTEGER NOT NULL, switched_off INTEGER NOT NULL,
    PRIMARY KEY (source, dir)) WITHOUT ROWID;

-- The period in which each window was last nearly spent.
CREATE TABLE warnings (account INTEGER, name TEXT, resets_at INTEGER, since INTEGER NOT NULL,
    PRIMARY KEY (account, name)) WITHOUT ROWID;
