//! Records that can be made again: trails, cached answers and what was pulled from a forge.

use anyhow::Result;
use rusqlite::{OptionalExtension, params};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Store, bump_revision, now};
use crate::text::secrets::{Maskable, Masked};

/// A type that is kept as JSON under a key.
pub trait Note: Maskable + Serialize + DeserializeOwned {
    const KIND: &'static str;
    /// Whether other processes must look again when one is written.
    const IS_SHOWN: bool = false;
}

impl Store {
    pub fn note<T: Note>(&self, repo: &str, key: &str) -> Result<Option<T>> {
        let sql = "SELECT note FROM notes WHERE repo = ? AND kind = ? AND key = ?";
        let text: Option<String> = self.0.cache.read(|tx| {
            Ok(tx
                .prepare_cached(sql)?
                .query_row([repo, T::KIND, key], |row| row.get(0))
                .optional()?)
        })?;
        Ok(text.and_then(|text| serde_json::from_str(&text).ok()))
    }

    pub fn put_note<T: Note>(&self, repo: &str, key: &str, note: &Masked<T>) -> Result<()> {
        let text = serde_json::to_string(note)?;
        self.0.cache.write(|tx| {
            let sql = "INSERT OR REPLACE INTO notes VALUES (?, ?, ?, ?, ?)";
            tx.execute(sql, params![repo, T::KIND, key, text, now()])?;
            if T::IS_SHOWN { bump_revision(tx, repo) } else { Ok(()) }
        })
    }
}
