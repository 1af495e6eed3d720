//! Starts other programs so that they see no secret and cannot outlive their use.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};

use anyhow::{Context, Result, bail};
use process_wrap::tokio::{ChildWrapper, CommandWrap, KillOnDrop};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;

/// The most that is kept of each output stream.
const MAX_OUTPUT: u64 = 8 << 20;

/// What any program needs to find itself, its home, its locale and the network.
const HARMLESS: &str = "PATH HOME USER LOGNAME SHELL LANG LC_ALL LC_CTYPE TERM TZ TMPDIR TEMP TMP \
    XDG_CONFIG_HOME XDG_DATA_HOME XDG_CACHE_HOME XDG_STATE_HOME XDG_RUNTIME_DIR \
    DBUS_SESSION_BUS_ADDRESS HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY SSL_CERT_FILE SSL_CERT_DIR \
    NODE_EXTRA_CA_CERTS CARGO_HOME RUSTUP_HOME GOPATH GOROOT JAVA_HOME VIRTUAL_ENV SYSTEMROOT \
    SYSTEMDRIVE WINDIR COMSPEC PATHEXT USERPROFILE APPDATA LOCALAPPDATA PROGRAMFILES PROGRAMDATA";

/// The variables that a child may see: the harmless ones and those in `more`.
pub fn allowed_environment(more: &[&str]) -> Vec<(OsString, OsString)> {
    let is_allowed = |name: &OsString| {
        let mut names = HARMLESS.split_whitespace().chain(more.iter().copied());
        names.any(|allowed| name.eq_ignore_ascii_case(allowed))
    };
    std::env::vars_os().filter(|(name, _)| is_allowed(name)).collect()
}

/// Whether a variable's name says that it holds a credential.
pub fn is_secret_name(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    ["TOKEN", "SECRET", "PASSWORD", "_KEY", "_PAT"].iter().any(|end| name.ends_with(end))
}

/// Finds a program on PATH. A relative PATH entry could name a file of the repository, so none counts.
pub fn find_program(name: &str) -> Option<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let absolute = std::env::join_paths(std::env::split_paths(&path).filter(|d| d.is_absolute()));
    which::which_in_global(name, absolute.ok()).ok()?.next()
}

/// A command line from the settings. It is split as a shell would, but no shell runs it.
pub fn words(line: &str) -> Result<Vec<String>> {
    // On Windows a backslash separates folders; it escapes nothing.
    let escaped = if cfg!(windows) { line.replace('\\', "\\\\") } else { line.into() };
    let words = shlex::split(&escaped).filter(|words| !words.is_empty());
    words.with_context(|| format!("`{line}` is empty or has an unclosed quote"))
}

/// `words[0]` is a name on PATH, or a path from `dir`.
pub fn command(words: &[String], dir: &Path) -> Result<Command> {
    let [name, arguments @ ..] = words else { bail!("the command is empty") };
    let program = match name.contains(['/', '\\']) {
        true => dir.join(name),
        false => find_program(name).with_context(|| format!("`{name}` is not on PATH"))?,
    };
    let mut command = Command::new(program);
    command.args(arguments).current_dir(dir);
    Ok(command)
}

/// A running program. Dropping it ends the program and all that it started.
pub struct ProcessTree(pub Box<dyn ChildWrapper>);

impl ProcessTree {
    pub fn spawn(mut command: Command) -> Result<Self> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let program = command.as_std().get_program().to_string_lossy().into_owned();
        let mut wrapped = CommandWrap::from(command);
        wrapped.wrap(KillOnDrop);
        #[cfg(unix)]
        wrapped.wrap(process_wrap::tokio::ProcessGroup::leader());
        #[cfg(windows)]
        wrapped.wrap(process_wrap::tokio::JobObject);
        Ok(Self(wrapped.spawn().with_context(|| format!("cannot start {program}"))?))
    }
}

impl Drop for ProcessTree {
    fn drop(&mut self) {
        let _ = self.0.start_kill();
    }
}

pub struct Output {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

/// Runs to the end. Dropping the future ends the process tree.
pub async fn run(command: Command, input: &str) -> Result<Output> {
    let mut tree = ProcessTree::spawn(command)?;
    let child = &mut tree.0;
    let (stdin, stdout, stderr) =
        (child.stdin().take(), child.stdout().take(), child.stderr().take());
    let write = async {
        if let Some(mut stdin) = stdin {
            // A program may end without reading its input.
            let _ = stdin.write_all(input.as_bytes()).await;
        }
    };
    let ((), stdout, stderr) = tokio::join!(write, read_bounded(stdout), read_bounded(stderr));
    Ok(Output { status: child.wait().await?, stdout, stderr })
}

pub async fn read_bounded(stream: Option<impl AsyncRead + Unpin>) -> String {
    let mut bytes = Vec::new();
    if let Some(mut stream) = stream {
        let _ = (&mut stream).take(MAX_OUTPUT).read_to_end(&mut bytes).await;
        let rest = tokio::io::copy(&mut stream, &mut tokio::io::sink()).await;
        if rest.is_ok_and(|length| length > 0) {
            // The word that was cut may be half a secret, which is not recognised.
            bytes.truncate(bytes.iter().rposition(u8::is_ascii_whitespace).unwrap_or(0));
        }
    }
    String::from_utf8_lossy(&bytes).into_owned()
}
