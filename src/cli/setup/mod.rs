//! `setup TARGET`: shows what it would change, changes it, and can take that back.

mod agent_settings;
mod agents;
mod helix;
mod nvim;
mod pre_commit;
mod vscode;
mod zed;

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};

use super::Context;
use super::args::{Editor, SetupArgs, SetupTarget};
use crate::hook::CodingAgent;
use crate::process::{self, find_program};
use crate::text::{diff, encoding};
use crate::workspace::replace_file;

const MAX_DIFF_LINES: usize = 24;
const USERS_FILES: [&str; 8] = [
    "languages.toml",
    "config.toml",
    "settings.json",
    "hooks.json",
    "mcp.json",
    ".mcp.json",
    ".claude.json",
    "pre-commit",
];

enum SetupStep {
    Write(PathBuf, Vec<u8>),
    /// Writes a file and lets it be run.
    Script(PathBuf, Vec<u8>),
    Remove(PathBuf),
    Run(Vec<String>),
}

impl Editor {
    pub const ALL: [Self; 4] = [Self::Vscode, Self::Nvim, Self::Helix, Self::Zed];

    /// As `setup` takes it.
    pub fn name(self) -> &'static str {
        ["vscode", "nvim", "helix", "zed"][self as usize]
    }

    pub fn program(self) -> Option<PathBuf> {
        let names: &[&str] = match self {
            Self::Vscode => &["code", "code-insiders", "codium", "cursor", "code-server"],
            Self::Nvim => &["nvim"],
            Self::Helix => &["hx", "helix"],
            Self::Zed => &["zed", "zeditor"],
        };
        names.iter().find_map(|name| find_program(name))
    }

    pub async fn is_set_up(self) -> bool {
        match self {
            Self::Vscode => vscode::is_set_up().await,
            Self::Nvim => nvim::is_set_up(),
            Self::Helix => helix::is_set_up(),
            Self::Zed => zed::is_set_up(),
        }
    }
}

pub async fn setup(context: &Context, args: &SetupArgs) -> Result<()> {
    let terminal = &context.terminal;
    let (name, next) = match args.target {
        SetupTarget::Editor(editor) => (editor.name(), " Restart the editor."),
        SetupTarget::Agent(CodingAgent::Codex) if !args.undo => {
            ("codex", " Restart Codex and trust the hook in /hooks: until then Codex skips it.")
        }
        SetupTarget::Agent(agent) => (agent.name(), " Restart the agent."),
        SetupTarget::PreCommit => ("pre-commit", ""),
    };
    let is_agent = matches!(args.target, SetupTarget::Agent(_));
    ensure!(is_agent || !args.project, "--project is for coding agents");

    let steps = steps_left(context, args).await?;
    if steps.is_empty() {
        let not = if args.undo { "not " } else { "" };
        terminal.print(&format!("Nothing to change: {name} is {not}set up."));
    } else {
        terminal.print_lines(&steps.iter().map(described).collect::<Vec<_>>().join("\n"));
        if !args.yes && !terminal.confirm("Go ahead?")? {
            terminal.print("Nothing was changed.");
            return Ok(());
        }
        // A running agent may have written its own files while the question stood.
        let steps = if is_agent { steps_left(context, args).await? } else { steps };
        for step in &steps {
            take(step).await?;
        }
        let scope = if args.project { " --project" } else { "" };
        let undo = format!(" `sidelong setup {name}{scope} --undo` takes it back.");
        terminal.print(&format!("Done.{next}{}", if args.undo { "" } else { &undo }));
        if let Some(problem) = path_problem().filter(|_| !args.undo) {
            terminal.warn(problem);
        }
    }
    if is_agent && !args.undo {
        agents::offer_confirming(context, !args.yes && terminal.can_ask())?;
    }
    Ok(())
}

/// Why an editor, an agent or git would not find `sidelong`.
pub fn path_problem() -> Option<&'static str> {
    let Some(program) = find_program("sidelong") else {
        return Some(
            "`sidelong` is not on PATH, where editors, agents and git look for it. Add its folder to PATH",
        );
    };
    // The caches of npx and uvx, which are on PATH for one command only.
    let mut folders = program.iter().filter_map(|folder| folder.to_str());
    folders.any(|folder| folder == "_npx" || folder.starts_with("archive-v")).then_some(
        "`sidelong` is on PATH for this command only, so editors, agents and git will not find it. \
         Install it with `uv tool install` or `npm install --global`",
    )
}

async fn steps_left(context: &Context, args: &SetupArgs) -> Result<Vec<SetupStep>> {
    let mut steps = match args.target {
        SetupTarget::Editor(Editor::Vscode) => vscode::steps(args).await?,
        SetupTarget::Editor(Editor::Nvim) => nvim::steps(args.undo)?,
        SetupTarget::Editor(Editor::Helix) => helix::steps(args.undo).await?,
        SetupTarget::Editor(Editor::Zed) => zed::steps(args)?,
        SetupTarget::Agent(agent) => agents::steps(context, agent, args)?,
        SetupTarget::PreCommit => pre_commit::steps(context, args.undo)?,
    };
    steps.retain(|step| match step {
        SetupStep::Write(file, bytes) | SetupStep::Script(file, bytes) => {
            std::fs::read(file).ok().as_ref() != Some(bytes)
        }
        SetupStep::Remove(file) => file.exists(),
        SetupStep::Run(_) => true,
    });
    Ok(steps)
}

fn described(step: &SetupStep) -> String {
    let (file, bytes) = match step {
        SetupStep::Run(words) => return format!("Run {}", words.join(" ")),
        SetupStep::Remove(file) => return format!("Remove {}", file.display()),
        SetupStep::Write(file, bytes) | SetupStep::Script(file, bytes) => (file, bytes),
    };
    // Only a file of the user's own is worth reading through.
    let is_users = USERS_FILES.iter().any(|name| file.ends_with(name));
    let Some(new) = encoding::decode(bytes).filter(|_| is_users) else {
        return format!("Write {}", file.display());
    };
    let old = read_text(file).unwrap_or_default();
    let (olds, news): (Vec<_>, Vec<_>) = (old.lines().collect(), new.lines().collect());
    let lines = diff::hunks(&old, &new).into_iter().flat_map(|hunk| {
        let signed = |sign: char, lines: &[&str]| {
            lines.iter().map(|line| format!("\n  {sign} {line}")).collect::<Vec<_>>()
        };
        [signed('-', &olds[hunk.old.iter()]), signed('+', &news[hunk.new.iter()])].concat()
    });
    let lines: Vec<_> = lines.collect();
    let more = lines
        .len()
        .checked_sub(MAX_DIFF_LINES + 1)
        .map(|more| format!("\n  and {} more lines like these", more + 1));
    format!(
        "Change {}{}{}",
        file.display(),
        lines[..lines.len().min(MAX_DIFF_LINES)].concat(),
        more.unwrap_or_default()
    )
}

async fn take(step: &SetupStep) -> Result<()> {
    match step {
        SetupStep::Write(file, bytes) => write_through(file, bytes),
        SetupStep::Script(file, bytes) => {
            write_through(file, bytes)?;
            #[cfg(unix)]
            std::fs::set_permissions(file, std::os::unix::fs::PermissionsExt::from_mode(0o755))?;
            Ok(())
        }
        SetupStep::Remove(file) => {
            std::fs::remove_file(file).with_context(|| format!("cannot remove {}", file.display()))
        }
        SetupStep::Run(words) => output_of(words).await.map(drop),
    }
}

/// A settings file is often a link into a folder of dotfiles.
pub fn write_through(file: &Path, bytes: &[u8]) -> Result<()> {
    replace_file(&dunce::canonicalize(file).unwrap_or(file.into()), bytes)
        .with_context(|| format!("cannot write {}", file.display()))
}

/// Not in the current folder, where a project could have settings of its own for the editor.
async fn output_of(words: &[String]) -> Result<String> {
    let folder = tempfile::tempdir()?;
    let output = process::run(process::command(words, folder.path())?, "").await?;
    ensure!(output.status.success(), "`{}` failed: {}", words.join(" "), output.stderr.trim());
    Ok(output.stdout)
}

/// Empty for a file that is not there.
pub fn read_text(file: &Path) -> Result<String> {
    match std::fs::read(file) {
        // The text is written back, so no byte may have been lost in reading it.
        Ok(bytes) => encoding::decode(&bytes)
            .filter(|text| !encoding::is_lossy(text))
            .with_context(|| format!("{} is not a text file in UTF-8", file.display())),
        Err(_) if !file.exists() => Ok(String::new()),
        Err(error) => Err(error).with_context(|| format!("cannot read {}", file.display())),
    }
}

/// A release archive has the built extensions beside the binary.
fn beside_binary(name: &str) -> Option<PathBuf> {
    Some(dunce::canonicalize(std::env::current_exe().ok()?).ok()?.with_file_name(name))
        .filter(|path| path.exists())
}

/// Where programs keep their data: `~/.local/share`, or on Windows the local application data.
fn data_dir() -> Result<PathBuf> {
    let named =
        crate::config::variable(if cfg!(windows) { "LOCALAPPDATA" } else { "XDG_DATA_HOME" });
    named.map_or_else(
        || Ok(crate::config::home_dir()?.join(".local").join("share")),
        |dir| Ok(dir.into()),
    )
}
