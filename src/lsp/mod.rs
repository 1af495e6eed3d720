//! The editor door.
//!
//! Handlers only queue events. One loop owns all state and never blocks; git, the parser, the
//! store and the model work on snapshots elsewhere and send their results back as events.

mod actions;
mod commands;
mod diagnostics;
mod document;
mod edits;
mod footprint;
mod frames;
mod handlers;
mod outbox;
mod refresh;
mod repo;
mod reviews;
mod server;
mod status;
mod watch;
mod zed;

use std::time::Duration;

use serde_json::Value;
use tokio::sync::mpsc;
use tower_lsp::LspService;

use crate::config::Overrides;
use handlers::Handlers;
use server::Server;

/// Work for the loop. It runs in the order in which it was queued.
type Event = Box<dyn FnOnce(&mut Server) + Send>;

#[derive(Clone)]
struct Queue(mpsc::UnboundedSender<Event>);

impl Queue {
    /// Returns whether the loop is still there.
    fn push(&self, event: impl FnOnce(&mut Server) + Send + 'static) -> bool {
        self.0.send(Box::new(event)).is_ok()
    }

    /// Queues at once, so its place in the order does not depend on when the answer is awaited.
    fn ask<T, F>(&self, question: F) -> impl Future<Output = Option<T>> + use<T, F>
    where
        T: Send + 'static,
        F: FnOnce(&mut Server) -> T + Send + 'static,
    {
        let (sender, answer) = tokio::sync::oneshot::channel();
        self.push(|server| drop(sender.send(question(server))));
        async { answer.await.ok() }
    }

    /// Runs `work` where it may block, and then `then` in the loop.
    fn offload<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
        then: impl FnOnce(&mut Server, T) + Send + 'static,
    ) {
        let queue = self.clone();
        tokio::task::spawn_blocking(move || {
            let result = footprint::giving_way(work);
            queue.push(|server| then(server, result));
        });
    }
}

/// Serves until `exit` or the end of input. Returns whether `shutdown` came first.
pub async fn serve(overrides: Overrides) -> bool {
    footprint::share_memory();
    let (sender, events) = mpsc::unbounded_channel();
    let queue = Queue(sender);
    let (service, socket) = LspService::build(|client| {
        tokio::spawn(Server::run(client, queue.clone(), events, overrides));
        Handlers(queue.clone())
    })
    .custom_method("sidelong/findings", Handlers::findings)
    .custom_method("window/workDoneProgress/cancel", async |_: &Handlers, _: Value| {})
    .finish();

    let (input, feed) = tokio::io::duplex(1 << 20);
    // A command may wait for a model, and must not hold up the edits behind it.
    let server = tower_lsp::Server::new(input, tokio::io::stdout(), socket).concurrency_level(256);
    let serving = tokio::spawn(server.serve(service));
    let was_shut_down = frames::pass_on(tokio::io::stdin(), feed).await;
    // The framework waits for requests that the editor will never answer, so it gets only a moment.
    let _ = tokio::time::timeout(Duration::from_millis(200), serving).await;
    was_shut_down
}
