//! Reads files out of commits and the index, through one long-lived process.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::PoisonError;

use anyhow::{Context, Result, bail};

use super::{Repository, command};
use crate::text::RepoPath;

#[derive(Debug, PartialEq, Eq)]
pub enum Blob {
    Bytes(Vec<u8>),
    TooLarge,
    Missing,
}

/// Settings through which a fetch would run a program or send a credential somewhere.
const FETCH_PROGRAMS: &str = r"^(core\.(sshcommand|gitproxy|askpass|alternaterefscommand)|credential\..*helper|remote\..*\.(uploadpack|vcs)|url\..*insteadof)$";

impl Repository {
    /// A file in `commit`, or in the index for `None`.
    pub fn blob(&self, commit: Option<&str>, path: &RepoPath, limit: u64) -> Result<Blob> {
        if path.as_str().contains(['\n', '\r']) {
            return Ok(Blob::Missing);
        }
        let name = format!("{}:{path}", commit.unwrap_or(":0"));
        let mut slot = self.reader.lock().unwrap_or_else(PoisonError::into_inner);
        let mut reader = match slot.take() {
            Some(reader) => reader,
            None => BlobReader::start(self.git()?, self.is_partial()?)?,
        };
        let is_partial = reader.is_partial;
        let blob = reader.read(&name, limit);
        *slot = blob.is_ok().then_some(reader);
        drop(slot);
        match blob {
            Ok(Blob::Missing) | Err(_) if is_partial => self.fetch_blob(&name, path, limit),
            blob => blob.with_context(|| format!("git cannot read {path}")),
        }
    }

    fn is_partial(&self) -> Result<bool> {
        Ok(!self.settings(&[], r"^(remote\..*\.promisor|extensions\.partialclone)$")?.is_empty())
    }

    /// Whether the repository's own settings would make a fetch run a program.
    fn names_fetch_program(&self) -> Result<bool> {
        // Git refuses `--worktree` where there are several worktrees and no settings for each.
        let has_own_settings = self.git_dir.join("config.worktree").exists();
        Ok(!self.settings(&["--local"], FETCH_PROGRAMS)?.is_empty()
            || has_own_settings && !self.settings(&["--worktree"], FETCH_PROGRAMS)?.is_empty())
    }

    /// A partial clone lacks old contents. They are fetched into a temporary folder, not `.git`.
    fn fetch_blob(&self, name: &str, path: &RepoPath, limit: u64) -> Result<Blob> {
        let Some(id) = self.optional_text(&["rev-parse", "--verify", "--quiet", name])? else {
            return Ok(Blob::Missing);
        };
        if !self.names_fetch_program()? {
            let objects = tempfile::tempdir()?;
            let mut git = self.git()?;
            git.env_remove("GIT_NO_LAZY_FETCH")
                .env("GIT_ALLOW_PROTOCOL", "file:git:http:https:ssh");
            git.env("GIT_OBJECT_DIRECTORY", objects.path());
            git.env("GIT_ALTERNATE_OBJECT_DIRECTORIES", self.common_dir.join("objects"));
            if let Ok(bytes) = command::succeed(git.args(["cat-file", "blob", &id]), None) {
                let fits = bytes.len() as u64 <= limit;
                return Ok(if fits { Blob::Bytes(bytes) } else { Blob::TooLarge });
            }
        }
        bail!("this partial clone lacks the old text of {path}. Run `git show {id}` to fetch it")
    }
}

pub struct BlobReader {
    child: Child,
    output: BufReader<ChildStdout>,
    is_partial: bool,
}

impl BlobReader {
    fn start(mut git: Command, is_partial: bool) -> Result<Self> {
        git.args(["cat-file", "--batch"]).stdin(Stdio::piped()).stderr(Stdio::null());
        let mut child = git.spawn().context("cannot start git")?;
        let output = BufReader::new(child.stdout.take().context("git has no output")?);
        Ok(Self { child, output, is_partial })
    }

    fn read(&mut self, name: &str, limit: u64) -> Result<Blob> {
        let input = self.child.stdin.as_mut().context("git has no input")?;
        input.write_all(format!("{name}\n").as_bytes())?;
        let mut header = String::new();
        self.output.read_line(&mut header)?;
        if header.ends_with(" missing\n") || header.ends_with(" submodule\n") {
            return Ok(Blob::Missing);
        }
        let [_, kind, size] = header.split_whitespace().collect::<Vec<_>>()[..] else {
            bail!("the object is damaged or git ended. Run `git fsck`");
        };
        let size: u64 = size.parse()?;
        // A line end follows the content.
        let mut content = (&mut self.output).take(size + 1);
        if kind != "blob" || size > limit {
            io::copy(&mut content, &mut io::sink())?;
            return Ok(if kind == "blob" { Blob::TooLarge } else { Blob::Missing });
        }
        let mut bytes = vec![0; size as usize + 1];
        content.read_exact(&mut bytes)?;
        bytes.pop();
        Ok(Blob::Bytes(bytes))
    }
}

impl Drop for BlobReader {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
