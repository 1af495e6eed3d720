//! What a review of each unit said, kept so that no change is paid for twice.

use anyhow::Result;
use rusqlite::params;
use serde::{Deserialize, Serialize};

use super::{Store, bump_revision, now};
use crate::finding::Finding;
use crate::text::{Digest, RepoPath};

const DAY: i64 = 24 * 60 * 60;

/// Holds no source but masked quotes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct UnitResult {
    pub key: Digest,
    pub path: RepoPath,
    pub name: String,
    /// The model, prompts and rules that made it.
    pub profile: Digest,
    /// A hash of each reviewed line, to tell later which lines are newly edited.
    pub lines: Vec<u32>,
    pub findings: Vec<Finding>,
    pub reads: Vec<Read>,
    pub rechecks: Vec<Recheck>,
    /// Of the whole request that it was part of.
    pub summary: String,
    /// The review that paid for it, and its share of that review's tokens.
    pub review: String,
    pub tokens: u64,
}

/// Another changed symbol that the reviewer looked at.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Read {
    pub path: RepoPath,
    pub key: Digest,
}

/// The verdict on a finding once some of its evidence was gone.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Recheck {
    pub id: String,
    /// Indexes into the finding's evidence.
    pub missing: Vec<usize>,
    /// The changed code that then stood in its place.
    pub replaced_by: Digest,
    /// Why the finding no longer holds.
    pub cleared: Option<String>,
}

impl Store {
    /// The results for these keys, under any path and profile. Of one key, the oldest come first.
    pub fn results(&self, repo: &str, keys: &[Digest]) -> Result<Vec<UnitResult>> {
        let rows: Vec<(i64, i64, String)> = self.0.cache.read(|tx| {
            let sql = "SELECT rowid, used, result FROM results WHERE repo = ? AND key = ? ORDER BY +rowid";
            let mut statement = tx.prepare_cached(sql)?;
            let mut rows = Vec::new();
            for key in keys {
                for row in statement.query_map([repo, &key.to_string()], |row| row.try_into())? {
                    rows.push(row?);
                }
            }
            Ok(rows)
        })?;
        let aging: Vec<i64> =
            rows.iter().filter(|row| row.1 < now() - DAY).map(|row| row.0).collect();
        if !aging.is_empty() {
            // On a full disk, showing the results matters more than their expiry date.
            let _ = self.0.cache.write(|tx| {
                for row in &aging {
                    tx.execute("UPDATE results SET used = ? WHERE rowid = ?", [now(), *row])?;
                }
                Ok(())
            });
        }
        // A row that cannot be read is only a review to do again.
        Ok(rows.iter().filter_map(|row| serde_json::from_str(&row.2).ok()).collect())
    }

    pub fn put_results(&self, repo: &str, results: &[UnitResult]) -> Result<()> {
        self.0.cache.write(|tx| {
            for result in results {
                let sql = "INSERT OR REPLACE INTO results (repo, key, path, profile, result, used)
                           VALUES (?, ?, ?, ?, ?, ?)";
                let [key, profile] = [result.key, result.profile].map(String::from);
                let json = serde_json::to_string(result)?;
                tx.execute(sql, params![repo, key, result.path.as_str(), profile, json, now()])?;
            }
            bump_revision(tx, repo)
        })
    }

    /// Forgets one repository's results and ledgers that have not been used for `days`.
    /// Decisions are in another file, which this never opens.
    pub fn prune(&self, repo: &str, days: u32) -> Result<()> {
        let before = now() - i64::from(days) * DAY;
        self.0.cache.write(|tx| {
            for table in ["results", "ledgers", "notes"] {
                let sql = format!("DELETE FROM {table} WHERE repo = ? AND used < ?");
                tx.execute(&sql, params![repo, before])?;
            }
            for table in ["entries", "latest"] {
                let sql = format!(
                    "DELETE FROM {table} WHERE repo = ?1
                     AND ledger NOT IN (SELECT ledger FROM ledgers WHERE repo = ?1)"
                );
                tx.execute(&sql, [repo])?;
            }
            Ok(())
        })
    }
}
