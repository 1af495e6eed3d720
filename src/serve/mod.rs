//! The webhook door. A delivery only says which pull request to look at: all else is read from the
//! configured forge, so a forged one can do no more than that.

mod connections;
mod delivery;
mod worker;

use std::sync::Arc;

use anyhow::{Context, Result, bail};
use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, StatusCode};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::json;
use tokio::net::TcpListener;
use tokio::sync::Notify;

use crate::config::{self, ForgeKind};
use crate::forge::{self, Address, Options};
use crate::review::Engine;

const MAX_BODY_BYTES: usize = 2 << 20;
const MAX_QUEUED: usize = 1000;

pub struct Service {
    engine: Engine,
    kind: ForgeKind,
    root: String,
    secret: String,
    options: Options,
    /// How many pull requests are reviewed at once.
    workers: usize,
    has_work: Notify,
}

impl Service {
    pub async fn new(engine: Engine, options: Options, workers: usize) -> Result<Arc<Self>> {
        let loaded = config::load(&engine.overrides, Default::default());
        loaded.warnings.into_iter().for_each(&*engine.host.notify);
        if let Some(error) = loaded.errors.first().or(engine.store_error.as_ref()) {
            bail!("{error}");
        }
        let (kind, root) = match (loaded.settings.forge, loaded.settings.forge_url) {
            (Some(ForgeKind::Bitbucket | ForgeKind::Azure), _) => {
                bail!("the service takes webhooks of Gitea, GitHub and GitLab only")
            }
            (Some(kind), Some(root)) => (kind, root),
            (Some(ForgeKind::Github), None) => (ForgeKind::Github, "https://github.com".into()),
            (Some(ForgeKind::Gitlab), None) => (ForgeKind::Gitlab, "https://gitlab.com".into()),
            _ => bail!("set `forge` and `forge_url`, the only address that gets the token"),
        };
        let secret = config::variable("SIDELONG_WEBHOOK_SECRET")
            .context("set SIDELONG_WEBHOOK_SECRET to the webhook's secret")?;
        forge::find_token(&Address::new(kind, &root, "any/repository", true)?).await?;
        Ok(Arc::new(Self { engine, kind, root, secret, options, workers, has_work: Notify::new() }))
    }

    pub async fn run(self: Arc<Self>, listener: TcpListener) -> Result<()> {
        let router = Router::new()
            .route("/", post(deliver))
            .route("/webhook", post(deliver))
            .route("/health", get(health));
        let router = router.layer(DefaultBodyLimit::max(MAX_BODY_BYTES)).with_state(self.clone());
        tokio::select! {
            () = connections::accept(listener, router) => Ok(()),
            () = worker::work(&self) => Ok(()),
        }
    }
}

async fn health(State(service): State<Arc<Service>>) -> (StatusCode, Json<serde_json::Value>) {
    match service.engine.store.jobs() {
        Ok(jobs) => (StatusCode::OK, Json(json!({"status": "ok", "jobs": jobs.len()}))),
        Err(_) => (StatusCode::SERVICE_UNAVAILABLE, Json(json!({"status": "the store failed"}))),
    }
}

async fn deliver(
    State(service): State<Arc<Service>>,
    headers: HeaderMap,
    body: Bytes,
) -> (StatusCode, &'static str) {
    if !delivery::is_signed(service.kind, &service.secret, &headers, &body) {
        return (StatusCode::UNAUTHORIZED, "The signature is missing or wrong.");
    }
    let Ok(event) = serde_json::from_slice(&body) else {
        return (
            StatusCode::BAD_REQUEST,
            "The body is not JSON. Set the webhook's content type to JSON.",
        );
    };
    let Some((subject, kind)) = delivery::job(service.kind, &event) else {
        return (StatusCode::OK, "Ignored.");
    };
    let store = &service.engine.store;
    if store.jobs().is_ok_and(|jobs| jobs.len() >= MAX_QUEUED)
        || store.add_job(&subject, kind).is_err()
    {
        return (StatusCode::SERVICE_UNAVAILABLE, "The job could not be kept.");
    }
    service.has_work.notify_one();
    (StatusCode::ACCEPTED, "Queued.")
}
