//! Zed: the built extension goes among the installed ones.

use std::path::PathBuf;

use anyhow::{Context, Result};

use super::{SetupArgs, SetupStep, beside_binary, data_dir};

const FILES: [&str; 2] = ["extension.toml", "extension.wasm"];

fn folder() -> Result<PathBuf> {
    let zed = match std::env::consts::OS {
        "macos" => crate::config::home_dir()?.join("Library/Application Support/Zed"),
        "windows" => data_dir()?.join("Zed"),
        _ => data_dir()?.join("zed"),
    };
    Ok(zed.join("extensions").join("installed").join("sidelong"))
}

pub fn is_set_up() -> bool {
    folder().is_ok_and(|folder| folder.join(FILES[1]).exists())
}

pub fn steps(args: &SetupArgs) -> Result<Vec<SetupStep>> {
    let folder = folder()?;
    anyhow::ensure!(
        !folder.is_symlink(),
        "it is installed as a dev extension. Manage it in Zed's Extensions view"
    );
    if args.undo {
        return Ok(FILES.map(|name| SetupStep::Remove(folder.join(name))).into());
    }
    let built = args
        .from
        .clone()
        .or_else(|| beside_binary("zed-extension"))
        .or(is_set_up().then(|| folder.clone()));
    let built = built.context(
        "the built extension is not beside this binary. In Zed, run `zed: install dev extension` and choose \
         editors/zed in sidelong's source; or pass --from with the zed-extension folder of a release",
    )?;
    let copy = |name| {
        let bytes = std::fs::read(built.join(name))
            .with_context(|| format!("{} has no {name}", built.display()))?;
        Ok(SetupStep::Write(folder.join(name), bytes))
    };
    FILES.into_iter().map(copy).collect()
}
