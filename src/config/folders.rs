//! Where sidelong's own files are.

use std::path::PathBuf;

use anyhow::{Context, Result};
use etcetera::BaseStrategy;

use super::variable;

pub fn home_dir() -> Result<PathBuf> {
    etcetera::home_dir().context("there is no home folder. Set HOME")
}

/// The folder that holds every program's settings, such as `~/.config`.
pub fn user_config_dir() -> Result<PathBuf> {
    match variable("XDG_CONFIG_HOME").map(PathBuf::from).filter(|dir| dir.is_absolute()) {
        Some(dir) => Ok(dir),
        None => Ok(strategy()?.config_dir()),
    }
}

pub fn state_dir() -> Result<PathBuf> {
    if let Some(dir) = variable("SIDELONG_STATE_DIR") {
        return Ok(std::path::absolute(dir)?);
    }
    let strategy = strategy()?;
    Ok(strategy.state_dir().unwrap_or_else(|| strategy.cache_dir()).join("sidelong"))
}

fn strategy() -> Result<impl BaseStrategy> {
    etcetera::choose_base_strategy()
        .context("there is no home folder. Set HOME, or SIDELONG_STATE_DIR and XDG_CONFIG_HOME")
}
