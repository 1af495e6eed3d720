//! Which files' records were written lately, so that a reader need load only those again.

use anyhow::Result;
use rusqlite::Transaction;

use super::Store;
use crate::text::RepoPath;

/// How far a reader has come in the order of writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct WriteCursor(i64);

pub(super) fn touch(tx: &Transaction, repo: &str, path: &str) -> Result<()> {
    let sql = "INSERT OR REPLACE INTO touched (repo, path) VALUES (?, ?)";
    tx.prepare_cached(sql)?.execute([repo, path])?;
    Ok(())
}

impl Store {
    pub fn write_cursor(&self) -> Result<WriteCursor> {
        let sql = "SELECT coalesce(max(number), 0) FROM touched";
        let read =
            |tx: &Transaction| Ok(tx.prepare_cached(sql)?.query_row([], |row| row.get(0))?);
        self.0.cache.read(read).map(WriteCursor)
    }

    /// The paths whose results, entries or latest keys were written after `cursor`.
    pub fn touched_since(&self, repo: &str, cursor: WriteCursor) -> Result<Vec<RepoPath>> {
        self.0.cache.read(|tx| {
            let sql = "SELECT path FROM touched WHERE number > ? AND +repo = ?";
            let mut statement = tx.prepare_cached(sql)?;
            let rows = statement.query_map((cursor.0, repo), |row| row.get::<_, String>(0))?;
            let paths: Vec<String> = rows.collect::<Result<_, _>>()?;
            Ok(paths.iter().filter_map(|path| RepoPath::new(path)).collect())
        })
    }
}
