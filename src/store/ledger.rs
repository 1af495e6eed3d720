//! Each branch's history: the findings it has had, and each file's latest results.
//!
//! States are not stored. Each process derives them from its own text.

use anyhow::Result;
use rusqlite::{OptionalExtension, Params, params};
use serde::{Deserialize, Serialize};

use super::records::EntryRecord;
use super::results::DAY;
use super::touched::touch;
use super::{Store, now};
use crate::finding::Finding;
use crate::text::secrets::Masked;
use crate::text::{Digest, RepoPath};

/// A finding that a branch has had.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "EntryRecord", into = "EntryRecord")]
pub struct Entry {
    pub finding: Masked<Finding>,
    /// The base and head when it was last seen, to tell when its change has been merged.
    pub base: Option<String>,
    pub head: Option<String>,
    /// Its text was in a commit, so others may have seen the problem.
    pub committed: bool,
    /// What its file hashes to once its fix is applied.
    pub fixed_text: Option<Digest>,
    pub fix_applied: bool,
    pub unit: Option<SeenIn>,
    /// The text, without layout, of the unit that last had the finding.
    pub flawed_text: Option<Digest>,
    /// It was seen to be fixed against the base of that time.
    pub was_fixed: bool,
}

/// The unit around a finding, to tell later whether its code is as it was.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct SeenIn {
    /// Lines, counted from the finding's first.
    pub above: usize,
    pub below: usize,
    pub text: Digest,
}

impl Store {
    /// The repository's ledgers with their last head, most recently used first.
    pub fn ledgers(&self, repo: &str) -> Result<Vec<(String, Option<String>)>> {
        self.0.cache.read(|tx| {
            let sql =
                "SELECT ledger, head FROM ledgers WHERE repo = ? ORDER BY used DESC, rowid DESC";
            let mut statement = tx.prepare(sql)?;
            let rows = statement.query_map([repo], |row| row.try_into())?;
            Ok(rows.collect::<Result<_, _>>()?)
        })
    }

    /// Puts off the expiry of a ledger, and of what was pulled for it. Writes once a day.
    pub fn keep_ledger(&self, repo: &str, ledger: &str) -> Result<()> {
        let sql = "SELECT count(*) FROM ledgers WHERE repo = ? AND ledger = ? AND used < ?";
        let values = params![repo, ledger, now() - DAY];
        let is_aging: bool =
            self.0.cache.read(|tx| Ok(tx.query_row(sql, values, |row| row.get(0))?))?;
        if !is_aging {
            return Ok(());
        }
        self.0.cache.write(|tx| {
            let values = params![now(), repo, ledger];
            tx.execute("UPDATE ledgers SET used = ? WHERE repo = ? AND ledger = ?", values)?;
            let sql = "UPDATE notes SET used = ? WHERE repo = ? AND kind = 'pulled' AND key = ?";
            tx.execute(sql, values)?;
            Ok(())
        })
    }

    /// Marks a ledger as in use at `head`, and fills it from `parent`.
    pub fn use_ledger(
        &self,
        repo: &str,
        ledger: &str,
        head: Option<&str>,
        parent: Option<&str>,
    ) -> Result<()> {
        self.0.cache.write(|tx| {
            let sql = "INSERT INTO ledgers (repo, ledger, head, used) VALUES (?1, ?2, ?3, ?4)
                       ON CONFLICT DO UPDATE SET head = ?3, used = ?4";
            tx.execute(sql, params![repo, ledger, head, now()])?;
            let Some(parent) = parent else { return Ok(()) };
            for (table, columns) in [("entries", "id, path, entry"), ("latest", "path, keys")] {
                let sql = format!(
                    "INSERT OR IGNORE INTO {table} (repo, ledger, {columns})
                     SELECT repo, ?2, {columns} FROM {table} WHERE repo = ?1 AND ledger = ?3"
                );
                tx.execute(&sql, [repo, ledger, parent])?;
            }
            Ok(())
        })
    }

    pub fn remove_ledger(&self, repo: &str, ledger: &str) -> Result<()> {
        self.0.cache.write(|tx| {
            for table in ["ledgers", "entries", "latest"] {
                tx.execute(
                    &format!("DELETE FROM {table} WHERE repo = ? AND ledger = ?"),
                    [repo, ledger],
                )?;
            }
            Ok(())
        })
    }

    pub fn entries(&self, repo: &str, ledger: &str) -> Result<Vec<Entry>> {
        self.select_entries("repo = ? AND ledger = ?", [repo, ledger])
    }

    pub fn entries_of(&self, repo: &str, ledger: &str, path: &RepoPath) -> Result<Vec<Entry>> {
        self.select_entries("repo = ? AND ledger = ? AND path = ?", [repo, ledger, path.as_str()])
    }

    /// From any of the repository's ledgers.
    pub fn entries_with_id(&self, repo: &str, prefix: &str) -> Result<Vec<Entry>> {
        self.select_entries("repo = ?1 AND substr(id, 1, length(?2)) = ?2", [repo, prefix])
    }

    fn select_entries(&self, filter: &str, values: impl Params + Copy) -> Result<Vec<Entry>> {
        self.0.cache.read(|tx| {
            let sql = format!("SELECT entry FROM entries WHERE {filter} ORDER BY rowid");
            let mut statement = tx.prepare_cached(&sql)?;
            let rows = statement.query_map(values, |row| row.get(0))?;
            let rows: Vec<String> = rows.collect::<Result<_, _>>()?;
            Ok(rows.iter().filter_map(|json| serde_json::from_str(json).ok()).collect())
        })
    }

    pub fn change_entries(
        &self,
        repo: &str,
        ledger: &str,
        put: &[Entry],
        remove: &[String],
    ) -> Result<()> {
        if put.is_empty() && remove.is_empty() {
            return Ok(());
        }
        self.0.cache.write(|tx| {
            // An entry that is put under a new path leaves its old one.
            for id in put.iter().map(|entry| &entry.finding.id).chain(remove) {
                let sql = "DELETE FROM entries WHERE repo = ? AND ledger = ? AND id = ? RETURNING path";
                let path: Option<String> =
                    tx.query_row(sql, [repo, ledger, id], |row| row.get(0)).optional()?;
                if let Some(path) = path {
                    touch(tx, repo, &path)?;
                }
            }
            for entry in put {
                let sql = "INSERT OR REPLACE INTO entries (repo, ledger, id, path, entry) VALUES (?, ?, ?, ?, ?)";
                let Finding { id, path, .. } = &*entry.finding;
                tx.execute(sql, [repo, ledger, id, path.as_str(), &serde_json::to_string(entry)?])?;
                touch(tx, repo, path.as_str())?;
            }
            Ok(())
        })
    }

    /// The keys of the results that a file showed last, newest first.
    pub fn latest(&self, repo: &str, ledger: &str, path: &RepoPath) -> Result<Vec<Digest>> {
        let keys: Option<String> = self.0.cache.read(|tx| {
            let sql = "SELECT keys FROM latest WHERE repo = ? AND ledger = ? AND path = ?";
            let values = [repo, ledger, path.as_str()];
            Ok(tx.prepare_cached(sql)?.query_row(values, |row| row.get(0)).optional()?)
        })?;
        Ok(keys.and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default())
    }

    /// Puts `add` in front and takes `remove` out, keeping what another writer added meanwhile.
    pub fn change_latest(
        &self,
        repo: &str,
        ledger: &str,
        path: &RepoPath,
        add: &[Digest],
        remove: &[Digest],
    ) -> Result<()> {
        if add.is_empty() && remove.is_empty() {
            return Ok(());
        }
        self.0.cache.write(|tx| {
            let place = [repo, ledger, path.as_str()];
            let sql = "SELECT keys FROM latest WHERE repo = ? AND ledger = ? AND path = ?";
            let json: Option<String> = tx.query_row(sql, place, |row| row.get(0)).optional()?;
            let before: Vec<Digest> =
                json.and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default();
            let kept = before.iter().filter(|key| !add.contains(key) && !remove.contains(key));
            let keys = serde_json::to_string(&add.iter().chain(kept).collect::<Vec<_>>())?;
            let sql =
                "INSERT OR REPLACE INTO latest (repo, ledger, path, keys) VALUES (?, ?, ?, ?)";
            tx.execute(sql, [repo, ledger, path.as_str(), &keys])?;
            touch(tx, repo, path.as_str())
        })
    }

    /// Counts tokens that stored results spared a review of this branch.
    pub fn add_saved_tokens(&self, repo: &str, ledger: &str, tokens: u64) -> Result<()> {
        let sql =
            "UPDATE ledgers SET saved_tokens = saved_tokens + ? WHERE repo = ? AND ledger = ?";
        let tokens = i64::try_from(tokens).unwrap_or(0);
        self.0.cache.write(|tx| Ok(tx.execute(sql, params![tokens, repo, ledger]).map(drop)?))
    }

    pub fn saved_tokens(&self, repo: &str, ledger: &str) -> Result<u64> {
        let sql = "SELECT saved_tokens FROM ledgers WHERE repo = ? AND ledger = ?";
        let tokens: Option<i64> = self
            .0
            .cache
            .read(|tx| Ok(tx.query_row(sql, [repo, ledger], |row| row.get(0)).optional()?))?;
        Ok(tokens.and_then(|tokens| tokens.try_into().ok()).unwrap_or(0))
    }
}
