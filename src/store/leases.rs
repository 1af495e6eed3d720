//! Expiring claims on units, so that two processes do not pay for the same one.

use std::time::Duration;

use anyhow::Result;
use rusqlite::params;

use super::{Store, now};
use crate::text::Digest;

impl Store {
    /// Takes or renews what it can, and says for each unit whether `owner` now holds it.
    pub fn lease(
        &self,
        repo: &str,
        units: &[Digest],
        owner: &str,
        term: Duration,
    ) -> Result<Vec<bool>> {
        self.0.cache.write(|tx| {
            let (now, term) = (now(), term.as_secs() as i64);
            // One that ends too far ahead was taken before the clock was set back.
            tx.execute(
                "DELETE FROM leases WHERE expires NOT BETWEEN ? AND ?",
                [now, now + 2 * term],
            )?;
            let sql = "INSERT INTO leases (repo, unit, owner, expires) VALUES (?1, ?2, ?3, ?4)
                       ON CONFLICT DO UPDATE SET expires = ?4 WHERE owner = ?3";
            let mut statement = tx.prepare_cached(sql)?;
            let take = |unit: &Digest| {
                Ok(statement.execute(params![repo, unit.to_string(), owner, now + term])? > 0)
            };
            units.iter().map(take).collect()
        })
    }

    pub fn release(&self, owner: &str) -> Result<()> {
        self.0
            .cache
            .write(|tx| Ok(tx.execute("DELETE FROM leases WHERE owner = ?", [owner]).map(drop)?))
    }
}
