//! Writes into a repository, which happens only when the user asks.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::text::RepoPath;

/// Replaces the file in one step and keeps its permissions. Follows no link out of `root`.
pub fn write_file(root: &Path, path: &RepoPath, bytes: &[u8]) -> Result<()> {
    let file = path.under(root);
    let mut below_root = file.ancestors().take_while(|it| *it != root);
    ensure!(
        !below_root.any(Path::is_symlink),
        "{path} is behind a symbolic link, so it is not written"
    );
    replace_file(&file, bytes).with_context(|| format!("cannot write {path}"))
}

/// Either the old content or the new one is there, whatever happens meanwhile.
pub fn replace_file(file: &Path, bytes: &[u8]) -> Result<()> {
    let folder = file.parent().context("it has no folder")?;
    std::fs::create_dir_all(folder)?;
    let Ok(metadata) = file.metadata() else { return Ok(std::fs::write(file, bytes)?) };
    ensure!(!metadata.permissions().readonly(), "it is read-only");
    let mut temporary = tempfile::NamedTempFile::new_in(folder)?;
    temporary.write_all(bytes)?;
    temporary.as_file().set_permissions(metadata.permissions())?;
    temporary.persist(file)?;
    Ok(())
}
