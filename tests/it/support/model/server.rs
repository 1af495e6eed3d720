//! The HTTP side of the scripted model: routing, the record, the bill and the pace.

use std::collections::{HashMap, HashSet};
use std::convert::Infallible;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::net::TcpListener;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use axum::body::{Body, Bytes};
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, Uri};
use axum::response::Response;
use axum::serve::ListenerExt;
use serde_json::Value;
use tokio::sync::oneshot;

use super::reply::Ending;
use super::{Billed, Reply, Seen, Wire, render};

type Script = Box<dyn Fn(&Seen) -> Reply + Send + Sync>;

#[derive(Default)]
pub struct Log {
    pub requests: Vec<Seen>,
    pub rejected: Vec<String>,
    pub hangups: usize,
    pub billed: Billed,
    pub routes: HashMap<String, Value>,
    cached_prefixes: HashSet<u64>,
}

pub struct Shared {
    wire: Wire,
    script: Script,
    log: Mutex<Log>,
    pub changed: Condvar,
}

impl Shared {
    pub fn new(wire: Wire, script: Script) -> Self {
        Self { wire, script, log: Mutex::default(), changed: Condvar::new() }
    }

    pub fn log(&self) -> MutexGuard<'_, Log> {
        self.log.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Four bytes make a token. Anthropic caches at the request's marks, Ollama reports no cache,
    /// and the others cache every prefix.
    fn bill(&self, seen: &Seen, reply: &Reply) -> Billed {
        let mut log = self.log();
        let mut hasher = DefaultHasher::new();
        seen.model.hash(&mut hasher);
        let (mut billed, mut marked) = (Billed::default(), 0);
        for (index, segment) in seen.segments.iter().enumerate() {
            segment.hash(&mut hasher);
            billed.input += segment.len().div_ceil(4) as u64;
            if log.cached_prefixes.contains(&hasher.finish()) {
                billed.cached = billed.input;
            }
            if self.wire == Wire::Anthropic && seen.marks.contains(&(index + 1)) {
                marked = billed.input;
                log.cached_prefixes.insert(hasher.finish());
            } else if !matches!(self.wire, Wire::Anthropic | Wire::Ollama) {
                log.cached_prefixes.insert(hasher.finish());
            }
        }
        billed.written = marked.saturating_sub(billed.cached);
        let said = reply.text.len() + reply.calls.iter().map(|call| call.1.len()).sum::<usize>();
        billed.output = (said as u64 / 4 + 2).min(seen.max_output - 1);
        if let Some((input, output)) = reply.usage {
            billed = Billed { input, output, ..Billed::default() };
        }
        log.billed.input += billed.input;
        log.billed.cached += billed.cached;
        log.billed.written += billed.written;
        log.billed.output += billed.output;
        billed
    }
}

/// Counts a hangup if it is dropped before the reply ends.
struct Unfinished(Option<Arc<Shared>>);

impl Drop for Unfinished {
    fn drop(&mut self) {
        if let Some(shared) = &self.0 {
            shared.log().hangups += 1;
            shared.changed.notify_all();
        }
    }
}

pub fn run(listener: TcpListener, shared: Arc<Shared>, stopped: oneshot::Receiver<()>) {
    listener.set_nonblocking(true).unwrap();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(async {
        let listener = tokio::net::TcpListener::from_std(listener).unwrap();
        let listener = listener.tap_io(|connection| drop(connection.set_nodelay(true)));
        let router = axum::Router::new().fallback(handle).layer(DefaultBodyLimit::disable());
        tokio::select! {
            _ = axum::serve(listener, router.with_state(shared)).into_future() => {}
            _ = stopped => {}
        }
    });
}

async fn handle(shared: State<Arc<Shared>>, uri: Uri, headers: HeaderMap, body: Bytes) -> Response {
    // As OpenAI and Azure do, a Chat Completions server has the Responses API too.
    let has_both = shared.wire == Wire::Chat && uri.path().ends_with("/responses");
    let wire = if has_both { Wire::Responses } else { shared.wire };
    let route = match wire {
        Wire::Chat if uri.path().contains("/openai/deployments/") => "/chat/completions",
        Wire::Chat => "/v1/chat/completions",
        Wire::Anthropic => "/v1/messages",
        Wire::Responses => "/v1/responses",
        Wire::Gemini => ":streamGenerateContent",
        Wire::Ollama => "/api/chat",
    };
    if !uri.path().ends_with(route) {
        let known = shared.log().routes.get(uri.path()).cloned();
        let reply = known.map_or(Reply::http(404, "not found"), |body| Reply::http(200, body));
        return plain(wire, &reply);
    }
    let headers = headers.iter().map(|(k, v)| (k.to_string(), v.to_str().unwrap_or("").into()));
    let body = serde_json::from_slice(&body).unwrap_or_default();
    let mut seen = match Seen::read(wire, uri.to_string(), headers.collect(), &body) {
        Ok(seen) => seen,
        Err(fault) => {
            eprintln!("the scripted model rejects a request: {fault}");
            shared.log().rejected.push(fault.clone());
            return plain(wire, &Reply::status(400, &fault));
        }
    };
    // The script runs before anyone is woken, so that a test may then change what it reads.
    seen.index = shared.log().requests.len();
    let reply = (shared.script)(&seen);
    shared.log().requests.push(seen.clone());
    shared.changed.notify_all();

    let mut unfinished = Unfinished(Some(shared.0.clone()));
    if let Some(hold) = &reply.hold {
        hold.0.cancelled().await;
    }
    if reply.raw.is_some() {
        unfinished.0 = None;
        return plain(wire, &reply);
    }
    let rendered = render::turn(wire, &seen, &reply, shared.bill(&seen, &reply));
    if reply.unstreamed || (wire != Wire::Gemini && body["stream"] != true) {
        unfinished.0 = None;
        return plain(wire, &Reply::http(200, format!("{:#}", rendered.whole)));
    }
    let closes = !matches!(reply.ending, Ending::Broken | Ending::Stall);
    let events = rendered.content.iter().chain(rendered.closing.iter().filter(|_| closes));
    let text: String = events.map(|event| render::frame(wire, event)).collect();
    let kind = if wire == Wire::Ollama { "application/x-ndjson" } else { "text/event-stream" };
    Response::builder()
        .header("content-type", kind)
        .body(stream(&text, &reply, unfinished))
        .unwrap()
}

fn plain(wire: Wire, reply: &Reply) -> Response {
    let (status, body) = reply.raw.clone().unwrap();
    let body = body.unwrap_or_else(|| render::error(wire, status, &reply.text).to_string());
    let mut response =
        Response::builder().status(status).header("content-type", "application/json");
    for (name, value) in &reply.headers {
        response = response.header(name, value);
    }
    response.body(body.into()).unwrap()
}

/// Sends `text` in pieces that end inside characters, inside line ends and inside events.
fn stream(text: &str, reply: &Reply, unfinished: Unfinished) -> Body {
    let (mut count, stride) = (0, (text.len() / 16).max(97));
    let awkward = |byte: &u8| {
        count += 1;
        count % stride == 0 || (count < 20_000 && (*byte == b'\r' || *byte >= 0xc0))
    };
    let pieces: Vec<Bytes> =
        text.as_bytes().split_inclusive(awkward).map(Bytes::copy_from_slice).collect();
    let pause = reply.pause / pieces.len().max(1) as u32;
    let stalls = reply.ending == Ending::Stall;
    let state = (pieces.into_iter(), unfinished);
    Body::from_stream(futures::stream::unfold(
        state,
        move |(mut pieces, mut unfinished)| async move {
            let piece = pieces.next();
            if piece.is_none() && stalls {
                std::future::pending::<()>().await;
            }
            if pause.is_zero() {
                tokio::task::yield_now().await;
            } else {
                tokio::time::sleep(pause).await;
            }
            if pieces.len() == 0 && !stalls {
                unfinished.0 = None;
            }
            Some((Ok::<_, Infallible>(piece?), (pieces, unfinished)))
        },
    ))
}
