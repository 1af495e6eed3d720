//! Each forge's routes and shapes.

mod azure;
mod bitbucket;
mod gitea;
mod github;
mod gitlab;

use anyhow::Result;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use super::api::Api;
use super::{Address, Forge, Place, User, token};
use crate::config::{ForgeKind, Settings, variable};
use crate::finding::Side;
use crate::text::json::list;
use crate::text::{Lines, RepoPath};

pub(super) fn connect(
    address: &Address,
    token: &str,
    settings: &Settings,
) -> Result<Box<dyn Forge>> {
    let (root, host) = (&address.root, address.host());
    let authorization = ("authorization", token::for_api(address, token));
    let api = |base: String| Api::new(base, authorization.clone(), settings);
    let repo = address.repo.split('/').map(encoded).collect::<Vec<_>>().join("/");
    Ok(match address.kind {
        ForgeKind::Github => {
            let of_ci = variable("GITHUB_API_URL")
                .filter(|_| address.is_configured && settings.forge_url.is_none());
            let base =
                of_ci.unwrap_or_else(|| match host == "github.com" || host.ends_with(".ghe.com") {
                    true => format!("https://api.{host}"),
                    false => format!("{root}/api/v3"),
                });
            let graphql = format!("{}/graphql", base.trim_end_matches("/v3"));
            Box::new(github::GitHub { api: api(base)?, graphql, repo })
        }
        ForgeKind::Gitea => {
            Box::new(gitea::Gitea(api(format!("{root}/api/v1"))?, format!("/repos/{repo}")))
        }
        ForgeKind::Gitlab => {
            let api =
                Api::new(format!("{root}/api/v4"), ("private-token", token.into()), settings)?;
            Box::new(gitlab::GitLab {
                api,
                graphql: format!("{root}/api/graphql"),
                repo: address.repo.clone(),
                job_of: gitlab::job_of(address, settings),
            })
        }
        ForgeKind::Bitbucket => {
            let base = if host == "bitbucket.org" { "https://api.bitbucket.org" } else { root };
            Box::new(bitbucket::Bitbucket(
                api(format!("{base}/2.0"))?,
                format!("/repositories/{repo}"),
            ))
        }
        ForgeKind::Azure => {
            let route = format!("/{}", repo.replacen('/', "/_apis/git/repositories/", 1));
            Box::new(azure::Azure {
                api: api(root.clone())?,
                route,
                web: address.clone_url(&address.repo),
            })
        }
    })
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
fn place(path: &Value, side: Side, [first, last]: [&Value; 2], commit: &Value) -> Option<Place> {
    let number = |value: &Value| value.as_u64().filter(|line| *line > 0).map(|line| line as usize);
    let (path, end) = (RepoPath::new(path.as_str()?.trim_start_matches('/'))?, number(last)?);
    Some(Place {
        path,
        side,
        lines: Lines::new(number(first).unwrap_or(end).min(end) - 1, end),
        commit: commit.as_str().map(String::from),
    })
}
