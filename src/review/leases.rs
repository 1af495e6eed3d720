//! Keeps two processes from paying for one unit.

use std::time::Duration;

use anyhow::Result;

use super::{Project, UnitId};
use crate::text::Digest;

/// How long others wait for a process that died.
const TERM: Duration = Duration::from_secs(9);

/// Gives up what it holds when dropped.
pub struct Lease<'a> {
    project: &'a Project,
    owner: String,
    held: Vec<Digest>,
}

impl<'a> Lease<'a> {
    /// Also returns the units that it now holds.
    pub fn take(project: &'a Project, ids: &[UnitId]) -> Result<(Self, Vec<UnitId>)> {
        let owner = format!("{}-{:x}", std::process::id(), fastrand::u64(..));
        let names: Vec<_> =
            ids.iter().map(|id| Digest::of([id.path.as_str(), &id.key.to_string()])).collect();
        let granted = project.store().lease(&project.id, &names, &owner, TERM)?;
        let own =
            names.into_iter().zip(ids.iter().cloned()).zip(granted).filter(|(_, is_own)| *is_own);
        let (held, ids) = own.map(|(pair, _)| pair).unzip();
        Ok((Self { project, owner, held }, ids))
    }

    /// Renews the lease for as long as `work` runs.
    pub async fn during<T>(&self, work: impl Future<Output = T>) -> T {
        let mut work = std::pin::pin!(work);
        loop {
            if let Ok(done) = tokio::time::timeout(TERM / 3, &mut work).await {
                return done;
            }
            if let Err(error) =
                self.project.store().lease(&self.project.id, &self.held, &self.owner, TERM)
            {
                tracing::warn!("cannot renew a lease: {error:#}");
            }
        }
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        // If this fails, the lease runs out by itself.
        let _ = self.project.store().release(&self.owner);
    }
}
