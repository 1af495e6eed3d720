//! Keeps two processes from paying for one unit.

use std::time::Duration;

use anyhow::Result;

use super::Ledger;
use crate::review::UnitId;
use crate::text::Digest;

/// How long others wait for a process that died.
const TERM: Duration = Duration::from_secs(9);

/// Gives up what it holds when dropped.
pub struct Lease<'a> {
    ledger: &'a Ledger,
    owner: String,
    held: Vec<Digest>,
}

impl<'a> Lease<'a> {
    /// Also returns the units that it now holds.
    pub fn take(ledger: &'a Ledger, ids: &[UnitId]) -> Result<(Self, Vec<UnitId>)> {
        let owner = format!("{}-{:x}", std::process::id(), fastrand::u64(..));
        let names: Vec<_> =
            ids.iter().map(|id| Digest::of([id.path.as_str(), &id.key.to_string()])).collect();
        let granted = ledger.store.lease(&ledger.repo, &names, &owner, TERM)?;
        let (mut held, mut own) = (Vec::new(), Vec::new());
        for ((name, id), is_granted) in names.into_iter().zip(ids).zip(granted) {
            if is_granted {
                held.push(name);
                own.push(id.clone());
            }
        }
        Ok((Self { ledger, owner, held }, own))
    }

    /// Renews the lease for as long as `work` runs.
    pub async fn during<T>(&self, work: impl Future<Output = T>) -> T {
        let Ledger { store, repo, .. } = self.ledger;
        let mut work = std::pin::pin!(work);
        loop {
            if let Ok(done) = tokio::time::timeout(TERM / 3, &mut work).await {
                return done;
            }
            if let Err(error) = store.lease(repo, &self.held, &self.owner, TERM) {
                tracing::warn!("cannot renew a lease: {error:#}");
            }
        }
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        // If this fails, the lease runs out by itself.
        let _ = self.ledger.store.release(&self.owner);
    }
}
