//! A temporary home with a real git repository in it, and the real binary to run there.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

/// What a program needs in order to start at all, on any of the three systems.
const INHERITED: &[&str] =
    &["PATH", "PATHEXT", "SYSTEMROOT", "COMSPEC", "WINDIR", "DEVELOPER_DIR", "LLVM_PROFILE_FILE"];

const GIT_CONFIG: &str = "[user]\nname = Test\nemail = test@example.com\n\
                          [gc]\nauto = 0\n[maintenance]\nauto = false\n";

pub struct Sandbox {
    /// Canonical, so that it equals the paths that the binary reports.
    dir: PathBuf,
    env: BTreeMap<OsString, OsString>,
    _temp: TempDir,
}

impl Sandbox {
    /// `main` holds a README, and `feature` is checked out.
    pub fn new() -> Self {
        Self::with_base(&[("README.md", "# Sample\n")])
    }

    /// `main` holds these files, and `feature` is checked out.
    pub fn with_base(files: &[(&str, &str)]) -> Self {
        let sandbox = Self::without_repo();
        sandbox.git(&["init", "-q", "-b", "main"]);
        for (path, text) in files {
            sandbox.write(path, text);
        }
        sandbox.commit("Start");
        sandbox.git(&["checkout", "-q", "-b", "feature"]);
        sandbox
    }

    /// `repo()` is an empty folder.
    pub fn without_repo() -> Self {
        let temp = tempfile::Builder::new().prefix("sidelong-test-").tempdir().unwrap();
        let dir = dunce::canonicalize(temp.path()).unwrap();
        for folder in ["repo", "home", "tmp"] {
            fs::create_dir(dir.join(folder)).unwrap();
        }
        fs::write(dir.join("home/.gitconfig"), GIT_CONFIG).unwrap();
        let inherited = INHERITED.iter().filter_map(|k| Some((k.into(), std::env::var_os(k)?)));
        let mut sandbox = Self { dir: dir.clone(), env: inherited.collect(), _temp: temp };
        let home = dir.join("home");
        for (name, path) in [
            ("HOME", home.clone()),
            ("USERPROFILE", home.clone()),
            ("APPDATA", home.join("config")),
            ("LOCALAPPDATA", home.join("local")),
            ("XDG_CONFIG_HOME", home.join("config")),
            ("XDG_CACHE_HOME", home.join("cache")),
            ("XDG_DATA_HOME", home.join("data")),
            ("XDG_STATE_HOME", home.join("state")),
            ("GIT_CONFIG_GLOBAL", home.join(".gitconfig")),
            ("SIDELONG_STATE_DIR", sandbox.state_dir()),
            ("TMPDIR", dir.join("tmp")),
            ("TMP", dir.join("tmp")),
            ("TEMP", dir.join("tmp")),
            ("GIT_CEILING_DIRECTORIES", dir),
        ] {
            sandbox.set_env(name, path);
        }
        sandbox.set_env("GIT_CONFIG_NOSYSTEM", "1");
        sandbox
    }

    /// The folder that holds the repository, the home and the state.
    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn repo(&self) -> PathBuf {
        self.dir.join("repo")
    }

    pub fn home(&self) -> PathBuf {
        self.dir.join("home")
    }

    pub fn state_dir(&self) -> PathBuf {
        self.dir.join("state")
    }

    /// The absolute form of a path given with `/`, relative to the repository.
    pub fn path(&self, relative: &str) -> PathBuf {
        let mut path = self.repo();
        path.extend(relative.split('/'));
        path
    }

    /// Sets a variable for every later command.
    pub fn set_env(&mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> &mut Self {
        self.env.insert(name.as_ref().into(), value.as_ref().into());
        self
    }

    pub fn remove_env(&mut self, name: &str) -> &mut Self {
        self.env.remove(OsStr::new(name));
        self
    }

    pub fn write(&self, relative: &str, content: impl AsRef<[u8]>) {
        write_file(&self.path(relative), content.as_ref());
    }

    pub fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative)).unwrap_or_else(|e| panic!("{relative}: {e}"))
    }

    pub fn remove(&self, relative: &str) {
        fs::remove_file(self.path(relative)).unwrap();
    }

    /// Writes the user's own settings file, which needs no trust.
    pub fn user_config(&self, toml: impl AsRef<[u8]>) {
        write_file(&self.home().join("config/sidelong/config.toml"), toml.as_ref());
    }

    /// Runs git in the repository, which must succeed, and returns its trimmed output.
    pub fn git(&self, args: &[&str]) -> String {
        let run = Run::of(self.program("git").args(args));
        assert_eq!(run.status, 0, "git {args:?}: {}", run.stderr);
        run.stdout.trim_end().to_owned()
    }

    /// Commits everything and returns the commit's id.
    pub fn commit(&self, subject: &str) -> String {
        self.git(&["add", "-A"]);
        self.git(&["commit", "-q", "--allow-empty", "-m", subject]);
        self.git(&["rev-parse", "HEAD"])
    }

    /// Any program, in the repository and with the sandbox's environment alone.
    pub fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.repo()).env_clear().envs(&self.env).stdin(Stdio::null());
        command
    }

    /// The real binary, ready for arguments.
    pub fn command(&self) -> Command {
        self.program(env!("CARGO_BIN_EXE_sidelong"))
    }

    pub fn run(&self, args: &[&str]) -> Run {
        Run::of(self.command().args(args))
    }

    pub fn run_with_input(&self, args: &[&str], input: impl AsRef<[u8]>) -> Run {
        let mut command = self.command();
        command.args(args).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let (mut stdin, input) = (child.stdin.take().unwrap(), input.as_ref());
        std::thread::scope(|scope| {
            // The program may refuse the input before it has read it all.
            scope.spawn(move || stdin.write_all(input));
            child.wait_with_output().unwrap().into()
        })
    }

    /// The report of `review --format json ARGS`, whatever the exit status.
    pub fn review_json(&self, args: &[&str]) -> Value {
        Run::of(self.command().args(["review", "--format", "json"]).args(args)).json()
    }
}

fn write_file(path: &Path, content: &[u8]) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

/// A finished command.
#[derive(Debug)]
pub struct Run {
    /// -1 when a signal ended it.
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        command.output().unwrap_or_else(|error| panic!("{command:?}: {error}")).into()
    }

    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, status, "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "no `{text}` in:\n{}\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn warns(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "no `{text}` on stderr:\n{}", self.stderr);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        match serde_json::from_str(&self.stdout) {
            Ok(value) => value,
            Err(error) => panic!("{error}\nstdout:\n{}\nstderr:\n{}", self.stdout, self.stderr),
        }
    }
}

impl From<std::process::Output> for Run {
    fn from(output: std::process::Output) -> Self {
        super::assert_no_panic(&String::from_utf8_lossy(&output.stderr));
        Self {
            status: output.status.code().unwrap_or(-1),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }
}
