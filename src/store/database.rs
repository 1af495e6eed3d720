//! One SQLite file: opening, migrating, and replacing it when it is damaged.

use std::collections::HashSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Result, anyhow};
use rusqlite::{Connection, ErrorCode, Transaction, TransactionBehavior};

use super::schema::Schema;

const BUSY_TIMEOUT: Duration = Duration::from_secs(20);

pub struct Database {
    schema: &'static Schema,
    dir: Option<PathBuf>,
    /// Two connections, so that no read waits behind a write that waits for another process.
    writing: Mutex<Link>,
    reading: Mutex<Link>,
}

#[derive(Default)]
struct Link {
    connection: Option<Connection>,
    /// The `.replaced` marker as it read on connecting. Another process changes it when it
    /// sets the file aside; writing on through the old connection would lose what is written.
    replaced: Option<String>,
    warnings: Vec<String>,
    /// What `warn_once` has been given.
    warned: HashSet<String>,
}

#[derive(Debug, thiserror::Error)]
#[error("was written by a newer sidelong (format {0}) and was left untouched")]
struct Newer(i64);

impl Database {
    pub fn open(dir: &Path, schema: &'static Schema) -> Result<Self> {
        let database = Self { dir: Some(dir.to_owned()), ..Self::in_memory(schema) };
        database.read(|_| Ok(()))?;
        Ok(database)
    }

    pub fn in_memory(schema: &'static Schema) -> Self {
        Self { schema, dir: None, writing: Mutex::default(), reading: Mutex::default() }
    }

    /// For a fault that every read meets again.
    pub fn warn_once(&self, warning: String) {
        let mut link = lock(&self.reading);
        if link.warned.insert(warning.clone()) {
            link.warnings.push(warning);
        }
    }

    pub fn take_warnings(&self) -> Vec<String> {
        let mut warnings = std::mem::take(&mut lock(&self.reading).warnings);
        // A write that holds its connection gives its warnings to the next call.
        if let Ok(mut writing) = self.writing.try_lock() {
            warnings.append(&mut writing.warnings);
        }
        warnings
    }

    pub fn read<T>(&self, work: impl FnMut(&Transaction) -> Result<T>) -> Result<T> {
        // A second connection to memory would be a second database.
        let link = if self.dir.is_some() { &self.reading } else { &self.writing };
        self.transact(link, TransactionBehavior::Deferred, work)
    }

    /// Takes the write lock first, so that what `work` reads still holds when it writes.
    pub fn write<T>(&self, work: impl FnMut(&Transaction) -> Result<T>) -> Result<T> {
        self.transact(&self.writing, TransactionBehavior::Immediate, work)
    }

    fn transact<T>(
        &self,
        link: &Mutex<Link>,
        behavior: TransactionBehavior,
        mut work: impl FnMut(&Transaction) -> Result<T>,
    ) -> Result<T> {
        let mut link = lock(link);
        let mut attempt = |link: &mut Link| -> Result<T> {
            let tx = self.connection(link)?.transaction_with_behavior(behavior)?;
            let value = work(&tx)?;
            tx.commit()?;
            Ok(value)
        };
        match attempt(&mut link) {
            Err(error) if is_damage(&error) => {
                self.set_aside(&mut link).and_then(|()| attempt(&mut link))
            }
            result => result,
        }
        .map_err(|error| self.explain(error))
    }

    fn connection<'a>(&self, link: &'a mut Link) -> Result<&'a mut Connection> {
        let replaced = self.replaced();
        let connection = match link.connection.take() {
            Some(connection) if link.replaced == replaced => connection,
            _ => self.connect()?,
        };
        link.replaced = replaced;
        Ok(link.connection.insert(connection))
    }

    fn connect(&self) -> Result<Connection> {
        let _lock = self.lock()?;
        let mut connection = match self.path("") {
            Some(path) => Connection::open(path)?,
            None => Connection::open_in_memory()?,
        };
        connection.busy_timeout(BUSY_TIMEOUT)?;
        let version: i64 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
        let pending =
            usize::try_from(version).ok().and_then(|done| self.schema.migrations.get(done..));
        let pending = pending.ok_or(Newer(version))?;
        connection.pragma_update(None, "journal_mode", "WAL")?;
        let synchronous = if self.schema.synchronous { "FULL" } else { "NORMAL" };
        connection.pragma_update(None, "synchronous", synchronous)?;
        if !pending.is_empty() {
            let tx = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            for migration in pending {
                tx.execute_batch(migration)?;
            }
            if let (0, Some(dir)) = (version, &self.dir) {
                (self.schema.seed)(&tx, dir)?;
            }
            tx.pragma_update(None, "user_version", self.schema.migrations.len() as i64)?;
            tx.commit()?;
        }
        Ok(connection)
    }

    /// Renames the file, never deletes it: someone may yet recover more from it.
    fn set_aside(&self, link: &mut Link) -> Result<()> {
        link.connection = None;
        let _lock = self.lock()?;
        let (Some(path), Some(marker)) = (self.path(""), self.path(".replaced")) else {
            return Ok(());
        };
        if is_sound(&path) {
            return Ok(()); // Another process has replaced it already.
        }
        let suffix = format!(".damaged-{}", jiff::Timestamp::now().as_millisecond());
        for part in ["-wal", "-shm", ""] {
            if let (Some(from), Some(to)) = (self.path(part), self.path(&format!("{suffix}{part}")))
                && from.exists()
            {
                fs::rename(from, to)?;
            }
        }
        fs::write(marker, &suffix)?;
        let (path, loss) = (path.display(), self.schema.loss);
        link.warnings
            .push(format!("The store was damaged and is set aside as {path}{suffix}. {loss}"));
        Ok(())
    }

    /// Keeps processes from creating, migrating or replacing the file at the same time.
    fn lock(&self) -> Result<Option<File>> {
        let Some(path) = self.path(".lock") else { return Ok(None) };
        let file = File::options().create(true).write(true).truncate(false).open(path)?;
        file.lock()?;
        Ok(Some(file))
    }

    fn replaced(&self) -> Option<String> {
        fs::read_to_string(self.path(".replaced")?).ok()
    }

    fn path(&self, suffix: &str) -> Option<PathBuf> {
        Some(self.dir.as_ref()?.join(format!("{}{suffix}", self.schema.file)))
    }

    fn explain(&self, error: anyhow::Error) -> anyhow::Error {
        let path = self.path("").unwrap_or_else(|| self.schema.file.into());
        let path = path.display();
        if error.is::<Newer>() {
            anyhow!(
                "{path} {error}. Upgrade sidelong, or point SIDELONG_STATE_DIR at another folder"
            )
        } else if error.is::<rusqlite::Error>() || error.is::<std::io::Error>() {
            anyhow!(
                "cannot use the store {path}: {error}. Check that its disk is writable and has \
                 room, or point SIDELONG_STATE_DIR at another folder"
            )
        } else {
            error
        }
    }
}

fn lock(link: &Mutex<Link>) -> MutexGuard<'_, Link> {
    link.lock().unwrap_or_else(PoisonError::into_inner)
}

fn is_damage(error: &anyhow::Error) -> bool {
    let code = error.downcast_ref().and_then(rusqlite::Error::sqlite_error_code);
    matches!(code, Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase))
}

fn is_sound(path: &Path) -> bool {
    let check = |connection: Connection| {
        connection.query_row("PRAGMA integrity_check(1)", [], |row| row.get::<_, String>(0))
    };
    match Connection::open(path).and_then(check) {
        Ok(verdict) => verdict == "ok",
        Err(error) => !is_damage(&error.into()),
    }
}
