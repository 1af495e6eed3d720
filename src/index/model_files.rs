//! Downloads the embedding model, which only happens when the user asks.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};

use crate::config::variable;
use crate::http;
use crate::store::Store;

const MODEL: &str = "sentence-transformers/all-MiniLM-L6-v2";
pub const MODEL_MEGABYTES: usize = 91;

/// Each with its SHA-256.
const FILES: [(&str, &str); 3] = [
    ("config.json", "953f9c0d463486b10a6871cc2fd59f223b2c70184f49815e7efbcab5d8908b41"),
    ("tokenizer.json", "be50c3628f2bf5bb5e3a7f17b1f74611b2561a3a27eeab05e5aa30f411572037"),
    ("model.safetensors", "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db"),
];

pub fn folder(store: &Store) -> Option<PathBuf> {
    Some(store.dir()?.join("models").join("all-MiniLM-L6-v2"))
}

pub fn is_complete(dir: &Path) -> bool {
    FILES.iter().all(|(name, _)| dir.join(name).is_file())
}

/// `progress` is told how many bytes have come.
pub async fn download_model(store: &Store, mut progress: impl FnMut(usize)) -> Result<()> {
    let dir = folder(store).context("there is no state folder to keep the model in")?;
    std::fs::create_dir_all(&dir)?;
    let hub = variable("HF_ENDPOINT").unwrap_or("https://huggingface.co".into());
    let hub = hub.trim_end_matches('/');
    // No key goes with these requests, and the hub serves its files through redirects.
    let client = http::builder(
        &hub.parse().context("HF_ENDPOINT is not an address")?,
        Duration::from_secs(60),
    );
    let client = client.redirect(reqwest::redirect::Policy::limited(5)).build()?;
    let mut received = 0;
    for (name, expected) in FILES.into_iter().filter(|(name, _)| !dir.join(name).is_file()) {
        let mut response = client
            .get(format!("{hub}/{MODEL}/resolve/main/{name}"))
            .send()
            .await?
            .error_for_status()?;
        let (mut file, mut hash) = (tempfile::NamedTempFile::new_in(&dir)?, Sha256::new());
        while let Some(bytes) = response.chunk().await? {
            file.write_all(&bytes)?;
            hash.update(&bytes);
            received += bytes.len();
            ensure!(
                received >> 20 <= 2 * MODEL_MEGABYTES,
                "{name} is far larger than it should be"
            );
            progress(received);
        }
        ensure!(format!("{:x}", hash.finalize()) == expected, "{name} does not match its checksum");
        file.persist(dir.join(name))?;
    }
    Ok(())
}
