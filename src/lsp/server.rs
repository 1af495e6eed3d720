//! The loop, and the state that it owns.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use lsp_types::request::WorkspaceConfiguration;
use lsp_types::*;
use serde_json::{Map, Value};
use tokio::sync::{mpsc, oneshot};
use tokio::time::Instant;
use tower_lsp::Client;

use super::document::{Document, Encoding, path_of};
use super::outbox::Outbox;
use super::repo::{Repo, Stale};
use super::{Event, Queue};
use crate::config::Overrides;
use crate::git::Repository;
use crate::review::Engine;
use crate::text::{Digest, Source};

/// How long to wait for the editor's settings before starting without them.
const SETTINGS_WAIT: Duration = Duration::from_secs(2);

pub struct Server {
    pub queue: Queue,
    pub outbox: Outbox,
    pub engine: Engine,
    pub encoding: Encoding,
    pub capabilities: ClientCapabilities,
    /// By the path that the editor names.
    pub documents: HashMap<PathBuf, Document>,
    /// By root.
    pub repos: BTreeMap<PathBuf, Repo>,
    /// The root of the repository that the user last worked in.
    pub active: Option<PathBuf>,
    /// The finding under the cursor, for a command given without one.
    pub under_cursor: Option<String>,
    pub is_paused: bool,
    /// No repository is read before the editor has given its settings.
    pub is_configured: bool,
    /// Counts openings and edits.
    pub revision: u64,
    pub last_status: Value,
    pub progress: Option<oneshot::Sender<()>>,
    /// What the user has been told, and need not hear again.
    pub told: HashSet<String>,
    /// Buffers that were edited since they were last compared with the disk.
    pub unchecked: HashSet<PathBuf>,
    /// By finding id: the texts on which its fix was last offered.
    pub offered: HashMap<String, Vec<Source>>,
    pub last_findings: Option<Digest>,
    /// As the editor calls itself.
    pub editor: String,
    folders: Vec<Url>,
    options: Map<String, Value>,
    pub started: Instant,
}

impl Server {
    pub async fn run(
        client: Client,
        queue: Queue,
        mut events: mpsc::UnboundedReceiver<Event>,
        overrides: Overrides,
    ) {
        let outbox = Outbox::new(client);
        let host = outbox.host(false);
        let Ok(engine) = tokio::task::spawn_blocking(|| Engine::new(overrides, host)).await else {
            return;
        };
        let mut server = Self {
            queue,
            outbox,
            engine,
            encoding: Encoding::default(),
            capabilities: ClientCapabilities::default(),
            documents: HashMap::new(),
            repos: BTreeMap::new(),
            active: None,
            under_cursor: None,
            is_paused: false,
            is_configured: false,
            revision: 0,
            last_status: Value::Null,
            progress: None,
            told: HashSet::new(),
            unchecked: HashSet::new(),
            offered: HashMap::new(),
            last_findings: None,
            editor: String::new(),
            folders: Vec::new(),
            options: Map::new(),
            started: Instant::now(),
        };
        loop {
            let wake = server.tick().unwrap_or(server.now() + Duration::from_secs(86_400));
            match tokio::time::timeout_at(server.started + wake, events.recv()).await {
                Ok(Some(event)) => event(&mut server),
                Ok(None) => return,
                Err(_) => {}
            }
        }
    }

    pub fn now(&self) -> Duration {
        self.started.elapsed()
    }

    /// Starts what is due, and says when to look again.
    fn tick(&mut self) -> Option<Duration> {
        let roots: Vec<_> = self.repos.keys().filter(|_| self.is_configured).cloned().collect();
        let wakes = roots.iter().flat_map(|root| {
            [self.refresh_if_due(root), self.review_if_due(root), self.rest_if_due(root)]
        });
        wakes.flatten().min()
    }

    pub fn can_ask(&self) -> bool {
        self.capabilities.window.as_ref().is_some_and(|window| window.show_message.is_some())
    }

    pub fn tell_once(&mut self, kind: MessageType, message: &str) {
        if self.told.insert(message.into()) {
            self.outbox.show(kind, message);
        }
    }

    pub fn initialize(&mut self, params: InitializeParams) -> Encoding {
        let offered =
            params.capabilities.general.as_ref().and_then(|it| it.position_encodings.as_deref());
        self.encoding = Encoding::choose(offered.unwrap_or_default());
        self.editor = params.client_info.map(|it| it.name).unwrap_or_default();
        self.capabilities = params.capabilities;
        let has_models =
            self.capabilities.experimental.as_ref().is_some_and(|it| it["sidelongChat"] == true);
        self.engine.host = self.outbox.host(has_models);
        self.options = section(params.initialization_options.unwrap_or_default());
        self.engine.overrides.editor = self.options.clone();
        let folders = params.workspace_folders.into_iter().flatten().map(|folder| folder.uri);
        self.folders = folders.chain(params.root_uri).collect();
        self.folders.dedup();
        self.encoding
    }

    pub fn start(&mut self) {
        if let Some(error) = self.engine.store_error.clone() {
            self.tell_once(MessageType::ERROR, &format!("Only the checks run: {error}"));
        }
        std::mem::take(&mut self.folders).iter().for_each(|folder| self.add_folder(folder));
        self.settings_changed(Value::Null);
    }

    /// An editor either sends its settings or waits to be asked for them.
    pub fn settings_changed(&mut self, sent: Value) {
        let can_ask =
            self.capabilities.workspace.as_ref().and_then(|it| it.configuration) == Some(true);
        if sent.get("sidelong").is_some() || !can_ask {
            return self.set_settings(sent);
        }
        let items = vec![ConfigurationItem { scope_uri: None, section: Some("sidelong".into()) }];
        let (answer, queue) = (
            self.outbox.request::<WorkspaceConfiguration>(ConfigurationParams { items }),
            self.queue.clone(),
        );
        tokio::spawn(async move {
            let mut answer = std::pin::pin!(answer);
            let early = tokio::time::timeout(SETTINGS_WAIT, &mut answer).await;
            queue.push({
                let is_late = early.is_err();
                move |server| server.is_configured |= is_late
            });
            let answer = if let Ok(answer) = early { answer } else { answer.await };
            let asked = answer.and_then(|mut all| all.pop()).filter(Value::is_object);
            queue.push(|server| server.set_settings(asked.unwrap_or(sent)));
        });
    }

    fn set_settings(&mut self, settings: Value) {
        let mut all = self.options.clone();
        all.extend(section(settings));
        self.is_configured = true;
        if all != self.engine.overrides.editor {
            self.engine.overrides.editor = all;
            self.mark_all(Stale::Project);
        }
    }

    pub fn mark_all(&mut self, stale: Stale) {
        let now = self.now();
        self.repos.values_mut().for_each(|repo| repo.mark(stale, now));
    }

    pub fn mark(&mut self, root: &Path, stale: Stale) {
        let now = self.now();
        self.repos.get_mut(root).into_iter().for_each(|repo| repo.mark(stale, now));
    }

    pub fn add_folder(&mut self, uri: &Url) {
        let Some(folder) = path_of(uri) else { return };
        let discover = move || {
            // Zed takes a single file that it shows for a workspace.
            if !folder.is_dir() {
                return Ok(None);
            }
            Ok(Repository::discover(&folder)?
                .zip(dunce::canonicalize(&folder).ok().zip(Some(folder))))
        };
        self.queue.offload(discover, |server, found: anyhow::Result<_>| match found {
            Ok(Some((repository, (real, named)))) => server.add_repo(repository, &real, &named),
            Ok(None) => {}
            Err(error) => server.tell_once(MessageType::WARNING, &format!("{error:#}")),
        });
    }

    pub fn remove_folder(&mut self, uri: &Url) {
        let Some(folder) = path_of(uri) else { return };
        let is_in_use = |root: &Path| {
            self.documents.values().any(|it| it.home.as_ref().is_some_and(|(own, _)| own == root))
        };
        let gone = self
            .repos
            .extract_if(.., |root, repo| repo.named_root.starts_with(&folder) && !is_in_use(root));
        for uri in gone.flat_map(|(_, mut repo)| std::mem::take(&mut repo.published).into_keys()) {
            self.outbox.notify::<notification::PublishDiagnostics>(PublishDiagnosticsParams::new(
                uri,
                Vec::new(),
                None,
            ));
        }
        self.send_status();
    }

    /// `named` is the editor's spelling of `real`, a path in the repository.
    pub fn add_repo(&mut self, repository: Repository, real: &Path, named: &Path) {
        let root = repository.root().to_path_buf();
        let inside = real.strip_prefix(&root).ok().filter(|inside| named.ends_with(inside));
        let named_root = inside
            .and_then(|inside| named.ancestors().nth(inside.components().count()))
            .unwrap_or(&root);
        if !self.repos.contains_key(&root) {
            let repo =
                Repo::new(Arc::new(repository), named_root.into(), &self.engine, &self.queue);
            self.active.get_or_insert(root.clone());
            self.repos.insert(root, repo);
        }
    }
}

/// Editors give the settings bare or under our name. Lua gives `[]` for none.
fn section(mut settings: Value) -> Map<String, Value> {
    let own = settings.get_mut("sidelong").map(Value::take).unwrap_or(settings);
    let Value::Object(mut own) = own else { return Map::new() };
    own.retain(|_, value| !value.is_null());
    own
}
