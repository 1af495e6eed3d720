//! The webhook service's queue. A job is on disk before its delivery is acknowledged.

use anyhow::Result;

use super::Store;

#[derive(Clone, Debug, PartialEq)]
pub struct Job {
    pub id: i64,
    /// The pull request. Its jobs run one at a time.
    pub subject: String,
    pub kind: String,
    pub attempts: u32,
}

impl Store {
    /// Takes the place of a job of the same subject and kind.
    pub fn add_job(&self, subject: &str, kind: &str) -> Result<()> {
        self.durable(|tx| {
            tx.execute("DELETE FROM jobs WHERE subject = ? AND job = ?", [subject, kind])?;
            Ok(tx
                .execute("INSERT INTO jobs (subject, job) VALUES (?, ?)", [subject, kind])
                .map(drop)?)
        })
    }

    /// Oldest first.
    pub fn jobs(&self) -> Result<Vec<Job>> {
        self.0.decisions.read(|tx| {
            let mut statement =
                tx.prepare_cached("SELECT id, subject, job, attempts FROM jobs ORDER BY id")?;
            let rows = statement.query_map([], |row| {
                Ok(Job {
                    id: row.get(0)?,
                    subject: row.get(1)?,
                    kind: row.get(2)?,
                    attempts: row.get(3)?,
                })
            })?;
            Ok(rows.collect::<Result<_, _>>()?)
        })
    }

    /// Before each run, so that a job that kills the process is not tried for ever.
    pub fn count_attempt(&self, id: i64) -> Result<()> {
        self.durable(|tx| {
            Ok(tx
                .execute("UPDATE jobs SET attempts = attempts + 1 WHERE id = ?", [id])
                .map(drop)?)
        })
    }

    pub fn remove_job(&self, id: i64) -> Result<()> {
        self.durable(|tx| Ok(tx.execute("DELETE FROM jobs WHERE id = ?", [id]).map(drop)?))
    }
}
