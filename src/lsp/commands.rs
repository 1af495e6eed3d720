//! `workspace/executeCommand`. Each command copes with no arguments, and says how it went.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use lsp_types::MessageType;
use serde_json::{Value, json};

use super::Queue;
use super::diagnostics::open_findings;
use super::outbox::Outbox;
use super::refresh::Refresh;
use super::repo::Stale;
use super::server::Server;
use super::zed;
use crate::forge::{self, Post};
use crate::report::{self, Format, Gate, words};
use crate::review::{Placed, Tally, View};
use crate::threads::blocking;
use crate::workspace::replace_file;

pub const NAMES: [&str; 13] = [
    "review", "dismiss", "suppress", "restore", "explain", "reply", "export", "post", "pull",
    "setBase", "pause", "resume", "status",
];

/// What a command has of the server.
struct Invocation {
    queue: Queue,
    outbox: Outbox,
    root: PathBuf,
    refresh: Arc<Refresh>,
    tally: Tally,
    arguments: Vec<Value>,
    under_cursor: Option<String>,
    can_ask: bool,
    is_zed: bool,
}

/// An error is shown to the user and not returned, since editors bury or repeat those.
pub async fn run(queue: &Queue, name: &str, arguments: Vec<Value>) -> Option<Value> {
    // Neovim and Helix pass a list as one argument.
    let arguments = match &arguments[..] {
        [Value::Array(inner)] => inner.clone(),
        _ => arguments,
    };
    let own_name = name.to_string();
    let (outbox, invocation) = queue
        .ask(move |server| (server.outbox.clone(), server.invoke(&own_name, arguments)))
        .await?;
    let outcome = async {
        let Some(invocation) = invocation? else { return Ok(Value::Null) };
        let outcome = invocation.run(name).await;
        let (root, stale) = (
            invocation.root,
            if matches!(name, "dismiss" | "reply") { Stale::View } else { Stale::Basis },
        );
        queue.push(move |server| server.mark(&root, stale));
        outcome
    };
    outcome.await.inspect_err(|error| outbox.show(MessageType::WARNING, &format!("{error:#}"))).ok()
}

impl Server {
    /// Does what needs only the loop. Returns what the rest needs.
    fn invoke(&mut self, name: &str, arguments: Vec<Value>) -> Result<Option<Invocation>> {
        if matches!(name, "pause" | "resume") {
            self.is_paused = name == "pause";
            self.repos
                .values_mut()
                .for_each(|repo| repo.cancel_jobs(|job| name == "pause" && !job.is_asked_for));
            self.mark_all(Stale::View);
            self.send_status();
            self.outbox.show(
                MessageType::INFO,
                if self.is_paused { "Paused. The checks still run." } else { "Resumed." },
            );
            return Ok(None);
        }
        let id = arguments.first().and_then(Value::as_str);
        let has_it = |view: &Arc<View>| {
            view.findings.iter().chain(&view.threads).any(|it| Some(&*it.finding.id) == id)
        };
        let holder =
            self.repos.iter().find(|(_, repo)| repo.view.iter().any(has_it)).map(|(root, _)| root);
        let active = self.active.as_ref().filter(|root| self.repos.contains_key(*root));
        let root = holder
            .or(active)
            .or(self.repos.keys().next())
            .context("No git repository is open")?
            .clone();
        if name == "review" {
            let repo = &self.repos[&root];
            if let Some(project) = repo.project.as_ref().filter(|project| project.agent.is_none()) {
                project.require_agent().context("Only the checks run")?;
            }
            repo.error
                .clone()
                .into_iter()
                .for_each(|error| self.outbox.show(MessageType::WARNING, &error));
            self.ask_review(&root);
            return Ok(None);
        }
        Ok(Some(Invocation {
            queue: self.queue.clone(),
            outbox: self.outbox.clone(),
            refresh: Arc::new(
                self.refresh_of(&root, Stale::View).context("No git repository is open")?,
            ),
            tally: self.repos[&root].tally(),
            under_cursor: self.under_cursor.clone(),
            can_ask: self.can_ask(),
            is_zed: self.editor.starts_with("Zed"),
            root,
            arguments,
        }))
    }
}

impl Invocation {
    fn text(&self, index: usize) -> Option<String> {
        match self.arguments.get(index)? {
            Value::String(text) => Some(text.clone()).filter(|text| !text.trim().is_empty()),
            // Helix reads an id of digits alone as a number.
            Value::Number(number) => Some(number.to_string()),
            _ => None,
        }
    }

    fn say(&self, message: &str) -> Value {
        self.outbox.show(MessageType::INFO, message);
        message.into()
    }

    /// The one that is named, else the one under the cursor, else the only one.
    fn finding(&self, view: &View) -> Result<Placed> {
        if let Some(id) = self.text(0) {
            return view.find(&id);
        }
        let open: Vec<_> = open_findings(view).collect();
        match (open.iter().find(|it| Some(&it.finding.id) == self.under_cursor.as_ref()), &open[..])
        {
            (Some(placed), _) | (None, [placed]) => Ok((*placed).clone()),
            (None, []) => bail!("There are no open findings"),
            (None, _) => {
                bail!("Several findings are open. Use the code actions on the one that you mean")
            }
        }
    }

    async fn run(&self, name: &str) -> Result<Value> {
        let (refresh, first, second) = (self.refresh.clone(), self.text(0), self.text(1));
        // It must work when there is no view, since it is the cure for that.
        if name == "setBase" {
            let base = blocking(move || {
                let project = refresh.project();
                if first.is_some() {
                    project.set_base(first.as_deref())
                } else {
                    Ok(project.base()?.0)
                }
            });
            return Ok(self.say(&format!("The base is {}.", words::base(&base.await?))));
        }
        let view = blocking(move || refresh.view(None)).await?;
        match name {
            "dismiss" | "suppress" => {
                let (finding, for_team) = (self.finding(&view)?.finding, name == "suppress");
                let (id, decide) =
                    (finding.id.clone(), if for_team { View::suppress } else { View::dismiss });
                blocking(move || decide(&view, &finding, second.as_deref())).await?;
                if for_team {
                    self.say("Added to .sidelong/suppressions.toml. Commit that file to share it.");
                }
                Ok(json!({"id": id}))
            }
            "restore" => {
                let restore = move || {
                    view.restore(
                        first.map(|id| view.find(&id)).transpose()?.as_ref().map(|it| &it.finding),
                    )
                };
                let finding = blocking(restore).await?;
                self.say(&format!("Restored: {}", finding.title));
                Ok(json!({"id": finding.id}))
            }
            "explain" => {
                let placed = self.finding(&view)?;
                let text = report::explain(
                    &placed,
                    view.trail(&placed.finding)?.as_ref(),
                    view.project().masks(),
                );
                self.hand_over(own_file(&view, &format!("{}.md", placed.finding.id))?, text).await
            }
            "reply" => {
                let objection = second.context("Give the finding's id and your reply")?;
                let rebuttal = view.reply(&self.finding(&view)?, &objection).await?;
                self.say(&rebuttal.sentence());
                Ok(json!({"withdrawn": rebuttal.is_withdrawn, "reason": rebuttal.reason}))
            }
            "export" => self.export(&view).await,
            "pull" => Ok(self.say(&forge::pull(&view).await?)),
            "post" => {
                let post = Post::prepare(&view, view.report(&self.tally)).await?;
                // The command is the order to post. Only what the user may not have meant is asked about.
                if post.discloses_dismissals()
                    && self.can_ask
                    && !self.outbox.confirm(&post.outline(), "Post").await
                {
                    return Ok(self.say("Nothing was posted."));
                }
                Ok(self.say(&post.send().await?))
            }
            "status" => {
                let mut status = self.queue.ask(|server| server.status()).await.unwrap_or_default();
                let (tally, message) = (
                    words::tally(&view.report(&self.tally)),
                    status["message"].as_str().unwrap_or(""),
                );
                let today = words::usage(&view.project().store().spent_today()?);
                self.say(&format!("{message}. {tally} Today: {today}."));
                status["base"] = view.basis.comparison.base.name.clone().into();
                Ok(status)
            }
            _ => bail!("{name} is not a command"),
        }
    }

    async fn export(&self, view: &View) -> Result<Value> {
        let options = self.arguments.first().unwrap_or(&Value::Null);
        let path = options["path"].as_str().map(|path| {
            match path.strip_prefix("~/").zip(crate::config::home_dir().ok()) {
                Some((rest, home)) => home.join(rest),
                None => self.root.join(path),
            }
        });
        let named = options["format"]
            .as_str()
            .or(options.as_str())
            .map(str::parse::<Format>)
            .transpose()?;
        let format =
            named.or(path.as_deref().and_then(Format::for_path)).unwrap_or(Format::Markdown);
        let path =
            path.map_or_else(|| own_file(view, &format!("review.{}", format.extension())), Ok)?;
        let gate = Gate::of(&view.project().settings);
        self.hand_over(path, report::render(&view.report(&self.tally), format, &gate)).await
    }

    async fn hand_over(&self, path: PathBuf, text: String) -> Result<Value> {
        let path = if self.is_zed { zed::file_for(&path, &text) } else { path };
        let (file, bytes, is_zed) = (path.clone(), text.clone(), self.is_zed);
        blocking(move || match is_zed && file.exists() {
            // Writing an open file makes Zed ask what to do about it.
            true => Ok(()),
            false => replace_file(&file, bytes.as_bytes())
                .with_context(|| format!("cannot write {}", file.display())),
        })
        .await?;
        if !(self.is_zed && zed::open(&self.outbox, &path, &text).await) {
            self.outbox.open(&path);
        }
        Ok(json!({"path": path, "text": text}))
    }
}

/// A place outside the repository for a file to show.
fn own_file(view: &View, name: &str) -> Result<PathBuf> {
    let project = view.project();
    let root = project.repository.root();
    let folder = format!(
        "{}-{:08x}",
        root.file_name().unwrap_or_default().display(),
        crate::text::Digest::of([&project.id]).short()
    );
    let dir = project
        .store()
        .dir()
        .map(Path::to_path_buf)
        .map_or_else(|| tempfile::tempdir().map(|it| it.keep()), Ok)?;
    Ok(dir.join("exports").join(folder).join(name))
}
