//! Which forge, where, and which repository on it: from a URL, the CI host or a remote.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use percent_encoding::percent_decode_str;
use reqwest::Url;

use crate::config::{ForgeKind, Settings, variable};
use crate::git::Repository;
use crate::http;

#[derive(Clone, Debug, PartialEq)]
pub struct Address {
    pub kind: ForgeKind,
    /// Where its web pages start, without a final slash. On Azure, the organisation's.
    pub root: String,
    /// `owner/name`; on GitLab with any subgroups; on Azure `project/name`.
    pub repo: String,
    /// The user or the CI host named `root`; it was not read from a remote or a URL.
    pub is_configured: bool,
    /// What the repository was called before a rename, which a remote may still call it.
    former_repo: Option<String>,
}

fn known_kind(host: &str) -> Option<ForgeKind> {
    let named = [
        ("github", ForgeKind::Github),
        ("gitlab", ForgeKind::Gitlab),
        ("gitea", ForgeKind::Gitea),
        ("forgejo", ForgeKind::Gitea),
    ];
    match host {
        "bitbucket.org" => Some(ForgeKind::Bitbucket),
        "codeberg.org" => Some(ForgeKind::Gitea),
        _ if host.ends_with("dev.azure.com") || host.ends_with(".visualstudio.com") => {
            Some(ForgeKind::Azure)
        }
        _ if host.ends_with(".ghe.com") => Some(ForgeKind::Github),
        _ => named
            .into_iter()
            .find(|(name, _)| host.split('.').next() == Some(name))
            .map(|(_, kind)| kind),
    }
}

/// A remote's web origin, if it has a host, and the parts of its path.
fn split_remote(remote: &str) -> (Option<String>, Vec<String>) {
    let (origin, path) = match (
        Url::parse(remote).ok().filter(|_| remote.contains("://")),
        remote.split_once(':'),
    ) {
        (Some(url), _) if url.scheme().starts_with("http") => {
            (Some(http::origin(&url)), url.path().to_string())
        }
        (Some(url), _) => {
            (url.host_str().map(|host| format!("https://{host}")), url.path().to_string())
        }
        (None, Some((host, path))) if host.len() > 1 => {
            (host.rsplit('@').next().map(|host| format!("https://{host}")), path.into())
        }
        _ => (None, remote.replace('\\', "/")),
    };
    let parts = path
        .trim_end_matches('/')
        .trim_end_matches(".git")
        .split('/')
        .filter(|part| !part.is_empty());
    let origin = origin.map(|origin| origin.replace("://ssh.", "://").replace("://altssh.", "://"));
    (origin, parts.map(|part| percent_decode_str(part).decode_utf8_lossy().into()).collect())
}

impl Address {
    pub fn new(kind: ForgeKind, root: &str, repo: &str, is_configured: bool) -> Result<Self> {
        let is_plain = |part: &str| {
            !matches!(part, "" | "." | "..")
                && !part.contains(|c: char| c.is_control() || "?#\\%".contains(c))
        };
        ensure!(
            repo.contains('/') && repo.split('/').all(is_plain),
            "`{}` is not a repository's name",
            repo.escape_debug()
        );
        let root = ["/api/v1", "/api/v3", "/api/v4", "/2.0"]
            .iter()
            .fold(root.trim_end_matches('/'), |root, api| root.trim_end_matches(api));
        let root = root
            .replace("://api.github.com", "://github.com")
            .replace("://api.bitbucket.org", "://bitbucket.org");
        Ok(Self { kind, root, repo: repo.into(), is_configured, former_repo: None })
    }

    pub fn renamed(&self, repo: &str) -> Result<Self> {
        let address = Self::new(self.kind, &self.root, repo, self.is_configured)?;
        Ok(Self { former_repo: Some(self.repo.clone()), ..address })
    }

    fn from_parts(
        kind: ForgeKind,
        origin: Option<&str>,
        parts: &[String],
        configured: Option<&str>,
    ) -> Result<Self> {
        let parts: Vec<_> = parts
            .iter()
            .map(String::as_str)
            .filter(|part| kind != ForgeKind::Azure || !matches!(*part, "_git" | "v3"))
            .collect();
        let above = match (kind, origin, configured) {
            // Groups nest, so only the address can say where they start.
            (ForgeKind::Gitlab, Some(_), _) => {
                let own = configured.map(|root| split_remote(root).1).unwrap_or_default();
                parts.iter().zip(&own).take_while(|(a, b)| **a == b.as_str()).count()
            }
            _ => parts.len().saturating_sub(2),
        };
        let derived = origin.map(|origin| [&[origin], &parts[..above]].concat().join("/"));
        let root = configured
            .map(String::from)
            .or(derived)
            .context("the remote has no host. Set `forge_url`")?;
        Self::new(kind, &root, &parts[above..].join("/"), configured.is_some())
    }

    /// A pull request's web address, and its number.
    pub fn of_url(text: &str, settings: &Settings) -> Result<(Self, u64)> {
        let shapes = [
            ("pull", ForgeKind::Github),
            ("merge_requests", ForgeKind::Gitlab),
            ("pulls", ForgeKind::Gitea),
            ("pull-requests", ForgeKind::Bitbucket),
            ("pullrequest", ForgeKind::Azure),
        ];
        let (origin, parts) = split_remote(text);
        let found = (2..parts.len()).rev().find_map(|at| {
            let (_, kind) = shapes.iter().find(|(word, _)| *word == parts[at - 1])?;
            Some((*kind, at - 1 - usize::from(parts[at - 2] == "-"), parts[at].parse().ok()?))
        });
        let (kind, end, number) = found.with_context(|| {
            format!("`{}` is neither a pull request's address nor its number", text.escape_debug())
        })?;
        if let Some(configured) = &settings.forge_url {
            let own = Self::new(kind, configured, "a/b", true)?.root;
            ensure!(
                split_remote(&own).0 == origin,
                "that pull request is not on {configured}, the only forge that gets the token"
            );
        }
        Ok((
            Self::from_parts(
                kind,
                origin.as_deref(),
                &parts[..end],
                settings.forge_url.as_deref(),
            )?,
            number,
        ))
    }

    /// The repository and, for a pull request's job, its number.
    pub fn of_ci(settings: &Settings) -> Option<(Self, Option<u64>)> {
        let has = |name: &str| variable(name).is_some();
        let (kind, root, repo, number) = if has("GITHUB_REPOSITORY") {
            let event = variable("GITHUB_EVENT_PATH")
                .and_then(|file| std::fs::read(file).ok())
                .unwrap_or_default();
            let event: serde_json::Value = serde_json::from_slice(&event).unwrap_or_default();
            let issue = event["issue"]["number"]
                .as_u64()
                .filter(|_| !event["issue"]["pull_request"].is_null());
            let of_ref = || {
                Some(
                    variable("GITHUB_REF")?
                        .strip_prefix("refs/pull/")?
                        .split('/')
                        .next()?
                        .to_string(),
                )
            };
            let number = event["pull_request"]["number"]
                .as_u64()
                .or(issue)
                .map(|it| it.to_string())
                .or_else(of_ref);
            let kind = if has("GITEA_ACTIONS") || has("FORGEJO_ACTIONS") {
                ForgeKind::Gitea
            } else {
                ForgeKind::Github
            };
            (
                kind,
                variable("GITHUB_SERVER_URL").unwrap_or("https://github.com".into()),
                variable("GITHUB_REPOSITORY")?,
                number,
            )
        } else if has("GITLAB_CI") {
            let repo = variable("CI_MERGE_REQUEST_PROJECT_PATH").or(variable("CI_PROJECT_PATH"))?;
            let number = variable("CI_MERGE_REQUEST_IID").or_else(|| open_merge_request(&repo));
            (
                ForgeKind::Gitlab,
                variable("CI_API_V4_URL").or(variable("CI_SERVER_URL"))?,
                repo,
                number,
            )
        } else if has("BITBUCKET_REPO_FULL_NAME") {
            (
                ForgeKind::Bitbucket,
                "https://bitbucket.org".into(),
                variable("BITBUCKET_REPO_FULL_NAME")?,
                variable("BITBUCKET_PR_ID"),
            )
        } else {
            let name = variable("BUILD_REPOSITORY_NAME").or(variable("BUILD_REPOSITORY_ID"))?;
            let repo = format!("{}/{name}", variable("SYSTEM_TEAMPROJECT")?);
            (
                ForgeKind::Azure,
                variable("SYSTEM_COLLECTIONURI")?,
                repo,
                variable("SYSTEM_PULLREQUEST_PULLREQUESTID"),
            )
        };
        let address = Self::new(
            settings.forge.unwrap_or(kind),
            settings.forge_url.as_ref().unwrap_or(&root),
            &repo,
            true,
        )
        .ok()?;
        Some((address, number.and_then(|number| number.parse().ok())))
    }

    pub async fn detect(settings: &Settings, repository: Option<&Repository>) -> Result<Self> {
        if let Some((address, _)) = Self::of_ci(settings) {
            return Ok(address);
        }
        let remotes = repository
            .context("this is not a git repository. Give the pull request's address")?
            .remotes();
        let remote =
            remotes.first().context("this repository has no remote, so it has no pull request")?;
        let (origin, parts) = split_remote(&remote.url);
        let root = settings
            .forge_url
            .clone()
            .or(origin.clone())
            .context("the remote has no host. Set `forge` and `forge_url`")?;
        let url: Url = root.parse().context("the remote's host is not valid")?;
        let kind = match settings
            .forge
            .or(known_kind(url.host_str().unwrap_or("").trim_start_matches("api.")))
        {
            Some(kind) => kind,
            None => probe(&url).await?,
        };
        Self::from_parts(kind, origin.as_deref(), &parts, settings.forge_url.as_deref())
    }

    pub fn host(&self) -> String {
        Url::parse(&self.root)
            .ok()
            .and_then(|url| url.host_str().map(String::from))
            .unwrap_or_default()
    }

    pub fn clone_url(&self, repo: &str) -> String {
        match self.kind {
            ForgeKind::Azure => {
                format!("{}/{}", self.root, repo.replacen('/', "/_git/", 1)).replace(' ', "%20")
            }
            _ => format!("{}/{repo}.git", self.root),
        }
    }

    /// Whether a remote is this repository, by its name.
    pub fn is_at(&self, remote: &str) -> bool {
        let path = split_remote(remote).1.join("/").replace("/_git/", "/").to_lowercase();
        let is_named =
            |repo: &str| format!("/{path}").ends_with(&format!("/{}", repo.to_lowercase()));
        is_named(&self.repo) || self.former_repo.as_deref().is_some_and(is_named)
    }

    /// On Bitbucket and Azure anyone can take any name, so only an account's id says who it is.
    pub fn has_unique_names(&self) -> bool {
        !matches!(self.kind, ForgeKind::Bitbucket | ForgeKind::Azure)
    }
}

/// A branch pipeline lists its branch's merge requests, as `group/project!7,other/project!3`.
fn open_merge_request(repo: &str) -> Option<String> {
    let (listed, prefix) = (variable("CI_OPEN_MERGE_REQUESTS")?, format!("{repo}!"));
    listed.split(',').find_map(|reference| reference.strip_prefix(&prefix)).map(String::from)
}

/// Asks a host that does not say what it is. No token goes with this.
async fn probe(url: &Url) -> Result<ForgeKind> {
    let client = http::client(url, Duration::from_secs(5))?;
    for (route, kind) in [
        ("api/v1/version", ForgeKind::Gitea),
        ("api/v4/version", ForgeKind::Gitlab),
        ("api/v3/meta", ForgeKind::Github),
    ] {
        let Ok(response) =
            client.get(format!("{}/{route}", url.as_str().trim_end_matches('/'))).send().await
        else {
            break;
        };
        let is_json = response
            .headers()
            .get("content-type")
            .is_some_and(|it| it.as_bytes().starts_with(b"application/json"));
        if is_json && matches!(response.status().as_u16(), 200 | 401 | 403) {
            return Ok(kind);
        }
    }
    bail!(
        "cannot tell which forge {} is. Set `forge` to github, gitlab, gitea, bitbucket or azure",
        http::origin(url)
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn remotes_are_read_in_each_spelling() {
        let cases = [
            ("git@github.com:a/b.git", "https://github.com a/b"),
            ("https://user:secret@gitlab.com/a/b/c.git/", "https://gitlab.com a/b/c"),
            ("ssh://git@gitea.example.com:2222/a/b", "https://gitea.example.com a/b"),
            ("https://gitea.example.com/git/a/b", "https://gitea.example.com/git a/b"),
            (
                "git@ssh.dev.azure.com:v3/org/My%20Project/b",
                "https://dev.azure.com/org My Project/b",
            ),
            ("https://org@dev.azure.com/org/p/_git/b", "https://dev.azure.com/org p/b"),
        ];
        for (remote, expected) in cases {
            let (origin, parts) = split_remote(remote);
            let kind = known_kind(&origin.as_ref().unwrap()["https://".len()..]).unwrap();
            let address = Address::from_parts(kind, origin.as_deref(), &parts, None).unwrap();
            assert_eq!(format!("{} {}", address.root, address.repo), expected);
            assert!(address.is_at(remote));
        }
    }

    #[test]
    fn a_pull_requests_address_names_its_forge_and_cannot_leave_the_configured_one() {
        let read = |url| {
            Address::of_url(url, &Settings::default())
                .map(|(it, number)| (it.kind, it.repo, number))
                .unwrap()
        };
        assert_eq!(read("https://h/a/b/pull/7/files"), (ForgeKind::Github, "a/b".into(), 7));
        assert_eq!(
            read("https://h/a/b/c/-/merge_requests/7"),
            (ForgeKind::Gitlab, "a/b/c".into(), 7)
        );
        assert_eq!(read("https://h/o/p/_git/b/pullrequest/7"), (ForgeKind::Azure, "p/b".into(), 7));
        let settings = Settings { forge_url: Some("https://ours".into()), ..Settings::default() };
        assert!(Address::of_url("https://theirs/a/b/pulls/7", &settings).is_err());
    }
}
