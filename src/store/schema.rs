//! The tables. A file's `user_version` counts the migrations it has had.
//!
//! A released migration never changes: append another.

use std::path::Path;

use anyhow::Result;
use rusqlite::Transaction;

pub struct Schema {
    pub file: &'static str,
    pub migrations: &'static [&'static str],
    /// Whether a commit waits for the disk.
    pub synchronous: bool,
    /// Fills a new file from what else is in the folder.
    pub seed: fn(&Transaction, &Path) -> Result<()>,
    /// What losing the file means to the user.
    pub loss: &'static str,
}

pub const DECISIONS: Schema = Schema {
    file: "decisions.db",
    migrations: &[DECISIONS_V1],
    synchronous: true,
    seed: super::dismissals::import_copy,
    loss: "Dismissals were restored from their copy. Repeat any `sidelong trust` or `sidelong base`",
};

pub const CACHE: Schema = Schema {
    file: "cache.db",
    migrations: &[CACHE_V1, CACHE_V2, CACHE_V3],
    synchronous: false,
    seed: |_, _| Ok(()),
    loss: "No dismissal is lost. Run `sidelong review` to review your changes again",
};

pub const INDEX: Schema = Schema {
    file: "index.db",
    migrations: &[INDEX_V1],
    synchronous: false,
    seed: |_, _| Ok(()),
    loss: "The index will be built again",
};

const DECISIONS_V1: &str = "
CREATE TABLE revisions (repo TEXT PRIMARY KEY, revision INTEGER NOT NULL);
CREATE TABLE dismissals (
    repo TEXT NOT NULL,
    id TEXT NOT NULL,
    dismissal TEXT NOT NULL
);
CREATE INDEX dismissals_by_repo ON dismissals (repo);
CREATE TABLE preferences (
    repo TEXT NOT NULL,
    name TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (repo, name)
);
CREATE TABLE spend (
    id INTEGER PRIMARY KEY,
    at_ms INTEGER NOT NULL,
    day TEXT NOT NULL,
    repo TEXT NOT NULL,
    branch TEXT NOT NULL,
    review INTEGER NOT NULL,
    lens TEXT NOT NULL,
    is_run INTEGER NOT NULL,
    open_until INTEGER NOT NULL,
    input INTEGER NOT NULL,
    cached INTEGER NOT NULL,
    output INTEGER NOT NULL,
    usd REAL
);
CREATE INDEX spend_by_day ON spend (day);
CREATE INDEX spend_by_review ON spend (review);
CREATE INDEX spend_by_time ON spend (at_ms);
CREATE TABLE jobs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    subject TEXT NOT NULL,
    job TEXT NOT NULL,
    attempts INTEGER NOT NULL DEFAULT 0
);
";

const CACHE_V1: &str = "
CREATE TABLE revisions (repo TEXT PRIMARY KEY, revision INTEGER NOT NULL);
CREATE TABLE results (
    repo TEXT NOT NULL,
    key TEXT NOT NULL,
    path TEXT NOT NULL,
    result TEXT NOT NULL,
    used INTEGER NOT NULL,
    PRIMARY KEY (repo, key, path)
);
CREATE TABLE leases (
    repo TEXT NOT NULL,
    unit TEXT NOT NULL,
    owner TEXT NOT NULL,
    expires INTEGER NOT NULL,
    PRIMARY KEY (repo, unit)
);
CREATE TABLE ledgers (
    repo TEXT NOT NULL,
    ledger TEXT NOT NULL,
    head TEXT,
    used INTEGER NOT NULL,
    saved_tokens INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (repo, ledger)
);
CREATE TABLE entries (
    repo TEXT NOT NULL,
    ledger TEXT NOT NULL,
    id TEXT NOT NULL,
    path TEXT NOT NULL,
    entry TEXT NOT NULL,
    PRIMARY KEY (repo, ledger, id)
);
CREATE INDEX entries_by_path ON entries (repo, ledger, path);
CREATE TABLE notes (
    repo TEXT NOT NULL,
    kind TEXT NOT NULL,
    key TEXT NOT NULL,
    note TEXT NOT NULL,
    used INTEGER NOT NULL,
    PRIMARY KEY (repo, kind, key)
);
CREATE TABLE latest (
    repo TEXT NOT NULL,
    ledger TEXT NOT NULL,
    path TEXT NOT NULL,
    keys TEXT NOT NULL,
    PRIMARY KEY (repo, ledger, path)
);
";

// A unit keeps a result for each profile, so that going back to a model or lens costs nothing.
const CACHE_V2: &str = "
ALTER TABLE results RENAME TO old_results;
CREATE TABLE results (
    repo TEXT NOT NULL,
    key TEXT NOT NULL,
    path TEXT NOT NULL,
    profile TEXT NOT NULL,
    result TEXT NOT NULL,
    used INTEGER NOT NULL,
    PRIMARY KEY (repo, key, path, profile)
);
INSERT OR IGNORE INTO results
SELECT repo, key, path, result ->> 'profile', result, used FROM old_results WHERE json_valid(result);
DROP TABLE old_results;
";

// Results of version 1 have keys that no unit has any more, so they are found by their path.
const CACHE_V3: &str = "
ALTER TABLE results ADD COLUMN version INTEGER NOT NULL DEFAULT 1;
CREATE INDEX results_with_old_keys ON results (repo, path) WHERE version = 1;
CREATE TABLE IF NOT EXISTS touched (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    repo TEXT NOT NULL,
    path TEXT NOT NULL,
    UNIQUE (repo, path)
);
";

// `words` keeps no text, only what finds a chunk.
const INDEX_V1: &str = "
CREATE TABLE files (path TEXT PRIMARY KEY, blob TEXT NOT NULL);
CREATE TABLE chunks (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    path TEXT NOT NULL,
    digest INTEGER NOT NULL,
    symbol TEXT NOT NULL,
    vector BLOB
);
CREATE INDEX chunks_by_path ON chunks (path);
CREATE VIRTUAL TABLE words USING fts5(
    name, body, content = '', contentless_delete = 1, tokenize = 'porter unicode61'
);
";
