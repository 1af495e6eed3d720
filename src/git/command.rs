//! Runs git with everything off that could write, prompt, fetch or start another program.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::LazyLock;

use anyhow::{Context, Result, bail};

use super::Repository;
use crate::process::{find_program, is_secret_name};

static PROGRAM: LazyLock<Option<PathBuf>> = LazyLock::new(|| find_program("git"));

const SAFE_SETTINGS: [&str; 6] = [
    "core.fsmonitor=false",
    "core.hooksPath=/dev/null",
    "log.showSignature=false",
    "gc.auto=0",
    "maintenance.auto=false",
    "protocol.ext.allow=never",
];

pub fn git(dir: &Path) -> Result<Command> {
    let program = PROGRAM.as_ref().context("git is not on PATH. Install git")?;
    let mut command = Command::new(program);
    command.current_dir(dir).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    for setting in SAFE_SETTINGS {
        command.args(["-c", setting]);
    }
    command.envs([
        ("GIT_OPTIONAL_LOCKS", "0"),
        ("GIT_TERMINAL_PROMPT", "0"),
        ("GIT_NO_LAZY_FETCH", "1"),
        // Git before 2.45 ignores the line above; with no transport allowed it cannot fetch either.
        ("GIT_ALLOW_PROTOCOL", "none"),
        ("LC_ALL", "C"),
    ]);
    // A hook inherits these, and they would tie every folder to the hook's repository.
    for name in ["GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE"] {
        command.env_remove(name);
    }
    for (name, _) in std::env::vars_os().filter(|(name, _)| is_secret_name(&name.to_string_lossy()))
    {
        command.env_remove(name);
    }
    Ok(command)
}

pub fn output(command: &mut Command, input: Option<&[u8]>) -> Result<Output> {
    if input.is_some() {
        command.stdin(Stdio::piped());
    }
    let mut child = command.spawn().context("cannot start git")?;
    let stdin = child.stdin.take();
    std::thread::scope(|scope| {
        if let Some((mut stdin, input)) = stdin.zip(input) {
            scope.spawn(move || stdin.write_all(input));
        }
        child.wait_with_output().context("cannot read from git")
    })
}

pub fn succeed(command: &mut Command, input: Option<&[u8]>) -> Result<Vec<u8>> {
    let output = output(command, input)?;
    if !output.status.success() {
        bail!("git failed: {}", complaint(&output));
    }
    Ok(output.stdout)
}

pub fn complaint(output: &Output) -> String {
    let text = String::from_utf8_lossy(&output.stderr).replace("fatal: ", "");
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

impl Repository {
    pub(super) fn git(&self) -> Result<Command> {
        let mut command = git(&self.root)?;
        // During `git commit -a`, what is about to be committed is in an index of its own.
        let index = std::env::var_os("GIT_INDEX_FILE").and_then(|it| dunce::canonicalize(it).ok());
        if let Some(index) = index.filter(|index| index.parent() == Some(&self.git_dir)) {
            command.env("GIT_INDEX_FILE", index);
        }
        Ok(command)
    }

    pub(super) fn bytes(&self, arguments: &[&str]) -> Result<Vec<u8>> {
        succeed(self.git()?.args(arguments), None)
    }

    pub(super) fn text(&self, arguments: &[&str]) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes(arguments)?).trim_end().to_string())
    }

    /// For a command whose status 1 means "there is none". Any other failure is an error.
    pub(super) fn optional_text(&self, arguments: &[&str]) -> Result<Option<String>> {
        let output = output(self.git()?.args(arguments), None)?;
        match output.status.code() {
            Some(0) => Ok(Some(String::from_utf8_lossy(&output.stdout).trim_end().to_string())),
            Some(1) => Ok(None),
            _ => bail!("git failed: {}", complaint(&output)),
        }
    }

    /// Git's settings whose keys match, as key and value. `scope` holds flags such as `--local`.
    pub(super) fn settings(&self, scope: &[&str], pattern: &str) -> Result<Vec<(String, String)>> {
        let arguments = [&["config", "-z", "--includes"], scope, &["--get-regexp", pattern]];
        let text = self.optional_text(&arguments.concat())?.unwrap_or_default();
        let entries = text.split_terminator('\0');
        let pairs = entries.map(|entry| entry.split_once('\n').unwrap_or((entry, "")));
        Ok(pairs.map(|(key, value)| (key.into(), value.into())).collect())
    }

    /// A git that reads working files without their filters, which are programs.
    pub(super) fn git_without_filters(&self) -> Result<Command> {
        let mut command = self.git()?;
        // Variables, since `-c` cannot spell a filter with `=` in its name.
        let inherited = std::env::var("GIT_CONFIG_COUNT").ok().and_then(|it| it.parse().ok());
        let mut count: usize = inherited.unwrap_or(0);
        for (key, _) in self.settings(&[], r"^filter\..*\.(clean|smudge|process|required)$")? {
            let off = if key.ends_with(".required") { "false" } else { "" };
            command.env(format!("GIT_CONFIG_KEY_{count}"), key);
            command.env(format!("GIT_CONFIG_VALUE_{count}"), off);
            count += 1;
        }
        command.env("GIT_CONFIG_COUNT", count.to_string());
        Ok(command)
    }
}
