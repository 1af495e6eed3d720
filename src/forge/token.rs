//! Finds a forge's token. A service's usual variable goes to that service, or to a host that the user named.

use anyhow::{Result, bail};
use base64::prelude::{BASE64_STANDARD, Engine};

use super::Address;
use crate::config::{ForgeKind, variable};
use crate::process;

const PROTECTED: &str = ". If it is set, clear \"Protect variable\" for it and for SIDELONG_API_KEY: \
    GitLab gives a protected variable only to protected branches";

pub async fn find(address: &Address) -> Result<String> {
    let host = address.host();
    let (usual, home): (&[&str], _) = match address.kind {
        ForgeKind::Github => (&["GITHUB_TOKEN", "GH_TOKEN"], "github.com"),
        ForgeKind::Gitlab => (&["GITLAB_TOKEN", "GL_TOKEN"], "gitlab.com"),
        ForgeKind::Gitea => (&["GITEA_TOKEN", "FORGEJO_TOKEN"], host.as_str()),
        ForgeKind::Bitbucket => (&["BITBUCKET_TOKEN", "BITBUCKET_ACCESS_TOKEN"], "bitbucket.org"),
        ForgeKind::Azure => {
            (&["AZURE_DEVOPS_TOKEN", "AZURE_DEVOPS_EXT_PAT", "SYSTEM_ACCESSTOKEN"], "dev.azure.com")
        }
    };
    let usual = if address.is_configured || host == home { usual } else { &[] };
    let mut token = ["SIDELONG_FORGE_TOKEN"].iter().chain(usual).find_map(|name| variable(name));
    if token.is_none() {
        token = from_program(address.kind, &host).await;
    }
    match token {
        Some(token) if token.chars().all(|c| c.is_ascii_graphic()) => Ok(token),
        Some(_) => {
            bail!("the forge's token has a space or a character that no token has. Copy it again")
        }
        None => {
            let usual = usual.first().map(|name| format!(" or {name}")).unwrap_or_default();
            let advice = if variable("GITLAB_CI").is_some() { PROTECTED } else { "" };
            bail!("there is no token for {host}. Set SIDELONG_FORGE_TOKEN{usual}{advice}")
        }
    }
}

/// `gh` and `glab` keep a token for each host. Without our environment, they give no other host's.
async fn from_program(kind: ForgeKind, host: &str) -> Option<String> {
    let words = match kind {
        ForgeKind::Github => ["gh", "auth", "token", "--hostname", host].to_vec(),
        ForgeKind::Gitlab => ["glab", "config", "get", "token", "--host", host].to_vec(),
        _ => return None,
    };
    let words: Vec<_> = words.into_iter().map(String::from).collect();
    let mut command = process::command(&words, &std::env::temp_dir()).ok()?;
    command.env_clear().envs(process::allowed_environment(&["GH_CONFIG_DIR", "GLAB_CONFIG_DIR"]));
    let output =
        tokio::time::timeout(std::time::Duration::from_secs(20), process::run(command, ""))
            .await
            .ok()?
            .ok()?;
    Some(output.stdout.trim().to_string())
        .filter(|token| output.status.success() && !token.is_empty())
}

fn basic(credentials: &str) -> String {
    format!("Basic {}", BASE64_STANDARD.encode(credentials))
}

/// The value of the `Authorization` header for the API.
pub fn for_api(address: &Address, token: &str) -> String {
    match address.kind {
        ForgeKind::Bitbucket if token.contains(':') => basic(token),
        // A pipeline's token is a JWT; a personal one is not.
        ForgeKind::Azure if !token.contains('.') => basic(&format!(":{token}")),
        _ => format!("Bearer {token}"),
    }
}

pub fn for_git(address: &Address, token: &str) -> String {
    match (address.kind, token.split_once(':')) {
        (ForgeKind::Azure, _) => for_api(address, token),
        (ForgeKind::Bitbucket, Some((_, token))) => {
            basic(&format!("x-bitbucket-api-token-auth:{token}"))
        }
        (ForgeKind::Bitbucket, None) => basic(&format!("x-token-auth:{token}")),
        // An OAuth token, as `glab` has after a browser login, goes by this name. Others go by any.
        (ForgeKind::Gitlab, _) => basic(&format!("oauth2:{token}")),
        _ => basic(&format!("x-access-token:{token}")),
    }
}
