//! Each forge's routes and shapes.

mod azure;
mod bitbucket;
mod gitea;
mod github;
mod gitlab;

use anyhow::Result;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use super::api::{Api, unless};
use super::{Address, DiffLines, Forge, User, token};
use crate::config::{ForgeKind, Settings, variable};
use crate::finding::Side;
use crate::text::json::list;
use crate::text::{Lines, RepoPath};

/// If the repository has been renamed, `address` gets its present name.
pub(super) async fn connect(
    address: &mut Address,
    token: &str,
    settings: &Settings,
) -> Result<Box<dyn Forge>> {
    let base = api_base(address, settings);
    let api = Api::new(base.clone(), &token::for_api(address, token), settings)?;
    if let Some(name) = present_name(&api, address).await?
        && !name.eq_ignore_ascii_case(&address.repo)
    {
        *address = address.renamed(&name)?;
    }
    let repo = encoded_parts(&address.repo);
    Ok(match address.kind {
        ForgeKind::Github => {
            let graphql = format!("{}/graphql", base.trim_end_matches("/v3"));
            Box::new(github::GitHub { api: api.with_paced_writes(), graphql, repo })
        }
        ForgeKind::Gitea => Box::new(gitea::Gitea(api, format!("/repos/{repo}"))),
        ForgeKind::Gitlab => Box::new(gitlab::GitLab::new(api, address, settings)),
        ForgeKind::Bitbucket => {
            Box::new(bitbucket::Bitbucket(api, format!("/repositories/{repo}")))
        }
        ForgeKind::Azure => {
            let route = format!("/{}", repo.replacen('/', "/_apis/git/repositories/", 1));
            Box::new(azure::Azure { api, route, web: address.clone_url(&address.repo) })
        }
    })
}

fn api_base(address: &Address, settings: &Settings) -> String {
    let (root, host) = (&address.root, address.host());
    let of_ci = variable("GITHUB_API_URL")
        .filter(|_| address.is_configured && settings.forge_url.is_none());
    match address.kind {
        ForgeKind::Github if host == "github.com" || host.ends_with(".ghe.com") => {
            of_ci.unwrap_or(format!("https://api.{host}"))
        }
        ForgeKind::Github => of_ci.unwrap_or(format!("{root}/api/v3")),
        ForgeKind::Gitea => format!("{root}/api/v1"),
        ForgeKind::Gitlab => format!("{root}/api/v4"),
        ForgeKind::Bitbucket if host == "bitbucket.org" => "https://api.bitbucket.org/2.0".into(),
        ForgeKind::Bitbucket => format!("{root}/2.0"),
        ForgeKind::Azure => root.clone(),
    }
}

/// Following redirects is not enough after a rename: GitLab redirects no write, and GitHub finds
/// a branch's pull request only by the present owner.
async fn present_name(api: &Api, address: &Address) -> Result<Option<String>> {
    let (route, field) = match address.kind {
        ForgeKind::Github | ForgeKind::Gitea => {
            (format!("/repos/{}", encoded_parts(&address.repo)), "full_name")
        }
        ForgeKind::Gitlab => {
            (format!("/projects/{}", encoded(&address.repo)), "path_with_namespace")
        }
        ForgeKind::Bitbucket | ForgeKind::Azure => return Ok(None),
    };
    // A narrow token may read pull requests and not this.
    let repository = unless(api.get(&route).await, &[403, 404])?.unwrap_or_default();
    Ok(repository[field].as_str().map(String::from))
}

/// Which of the pull requests from branches of one name is the user's. One from the repository
/// itself is, unless they push to a fork; one from a fork is, if they opened it.
fn is_meant(pushes_to_fork: bool, is_from_fork: bool, is_by_user: bool) -> bool {
    if is_from_fork { is_by_user } else { !pushes_to_fork }
}

fn encoded(text: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    utf8_percent_encode(text, RESERVED).to_string()
}

fn encoded_parts(path: &str) -> String {
    path.split('/').map(encoded).collect::<Vec<_>>().join("/")
}

/// A string, or a number as one.
fn text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Number(number) => number.to_string(),
        _ => String::new(),
    }
}

fn user(value: &Value, id: &str, name: &str) -> User {
    User { id: text(&value[id]), name: text(&value[name]) }
}

/// From a forge's first and last line, which count from 1 and are null or 0 when unused.
fn place(
    path: &Value,
    side: Side,
    [first, last]: [&Value; 2],
    commit: &Value,
) -> Option<DiffLines> {
    let number = |value: &Value| value.as_u64().filter(|line| *line > 0).map(|line| line as usize);
    let (path, end) = (RepoPath::new(path.as_str()?.trim_start_matches('/'))?, number(last)?);
    Some(DiffLines {
        path,
        side,
        lines: Lines::new(number(first).unwrap_or(end).min(end) - 1, end),
        commit: commit.as_str().map(String::from),
    })
}
