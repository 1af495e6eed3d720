//! VS Code: its own command line installs the extension.

use anyhow::{Context, Result};

use super::{Editor, SetupArgs, SetupStep, beside_binary, output_of};

const EXTENSION: &str = "sidelong.sidelong";

fn command(arguments: &[&str]) -> Result<Vec<String>> {
    let program = Editor::Vscode.program().context(
        "`code` is not on PATH. In VS Code, run \"Shell Command: Install 'code' command in PATH\"",
    )?;
    Ok([&*program.to_string_lossy()].iter().chain(arguments).map(|word| word.to_string()).collect())
}

pub async fn is_set_up() -> bool {
    let Ok(words) = command(&["--list-extensions"]) else { return false };
    output_of(&words)
        .await
        .is_ok_and(|listing| listing.lines().any(|line| line.trim() == EXTENSION))
}

pub async fn steps(args: &SetupArgs) -> Result<Vec<SetupStep>> {
    let package = args.from.clone().or_else(|| beside_binary("sidelong.vsix"));
    let words = match (args.undo, is_set_up().await) {
        (true, true) => command(&["--uninstall-extension", EXTENSION])?,
        (true, false) => return Ok(Vec::new()),
        (false, true) if args.from.is_none() => return Ok(Vec::new()),
        (false, _) => {
            let package = package.context(
                "sidelong.vsix is not beside this binary. Run `npm ci && npm run package` in editors/vscode \
                 of sidelong's source, and pass the file with --from",
            )?;
            command(&[
                "--install-extension",
                &std::path::absolute(package)?.to_string_lossy(),
                "--force",
            ])?
        }
    };
    Ok(vec![SetupStep::Run(words)])
}
