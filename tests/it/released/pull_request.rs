//! The comments that the first release left on a pull request, served as its Gitea served them.

use std::io::{Read, Write};
use std::sync::{Arc, Mutex};

use axum::body::Bytes;
use axum::http::{Method, StatusCode, Uri};
use base64::prelude::{BASE64_STANDARD_NO_PAD as BASE64, Engine};
use flate2::{Compression, read::DeflateDecoder, write::DeflateEncoder};

use super::*;

const REPO: &str = "/api/v1/repos/team/project";
const SIGNING_KEY: &str = "key-of-the-fixture";

struct RecordedForge {
    origin: String,
    /// What each route answers to a GET.
    replies: Arc<Mutex<Value>>,
    /// The method and route of each request that wrote a comment.
    writes: Arc<Mutex<Vec<String>>>,
    _runtime: tokio::runtime::Runtime,
}

/// The summary of `sidelong pr`, which is the first comment.
fn summary(replies: &mut Value) -> &mut Value {
    &mut replies[format!("{REPO}/issues/7/comments")][0]["body"]
}

impl RecordedForge {
    fn start() -> Self {
        let replies = Arc::new(Mutex::new(fixture_json("pull-request.json")));
        let writes = Arc::new(Mutex::new(Vec::new()));
        let (served, log) = (replies.clone(), writes.clone());
        let answer = move |method: Method, uri: Uri, body: Bytes| async move {
            let (mut replies, route) = (served.lock().unwrap(), uri.path().replace(REPO, ""));
            if method == Method::GET {
                return match replies.get(uri.path()) {
                    Some(reply) => (StatusCode::OK, reply.to_string()),
                    None => (StatusCode::FORBIDDEN, "{}".into()),
                };
            }
            if route == "/issues/comments/1" {
                *summary(&mut replies) =
                    serde_json::from_slice::<Value>(&body).unwrap()["body"].take();
            }
            if !route.starts_with("/statuses") && !route.ends_with("/reactions") {
                log.lock().unwrap().push(format!("{method} {route}"));
            }
            (StatusCode::OK, "{}".into())
        };
        let mut runtime = tokio::runtime::Builder::new_multi_thread();
        let runtime = runtime.worker_threads(1).enable_all().build().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let origin = format!("http://{}", listener.local_addr().unwrap());
        runtime.spawn(axum::serve(listener, axum::Router::new().fallback(answer)).into_future());
        Self { origin, replies, writes, _runtime: runtime }
    }

    /// As CI does it: with an empty store.
    fn review(&self, sandbox: &Sandbox, signing_key: Option<&str>) -> Value {
        let state = tempfile::tempdir_in(sandbox.dir()).unwrap();
        let mut command = sandbox.command();
        command
            .args(["pr", &format!("{}/team/project/pulls/7", self.origin), "--format=json"])
            .args(["--set=forge=gitea", &format!("--set=forge_url={}", self.origin)])
            .env("SIDELONG_STATE_DIR", state.path())
            .env("SIDELONG_FORGE_TOKEN", "key-of-the-bot")
            .envs(signing_key.map(|key| ("SIDELONG_SIGNING_KEY", key)));
        Run::of(&mut command).json()
    }

    fn take_writes(&self) -> Vec<String> {
        std::mem::take(&mut self.writes.lock().unwrap())
    }

    /// Changes the state in the summary's last line, which voids its signature.
    fn change_state(&self, change: impl Fn(&mut Value)) {
        let mut replies = self.replies.lock().unwrap();
        let body = summary(&mut replies).as_str().unwrap().to_owned();
        let payload = body.rsplit(':').nth(1).unwrap();
        let mut json = String::new();
        DeflateDecoder::new(&BASE64.decode(payload).unwrap()[..])
            .read_to_string(&mut json)
            .unwrap();
        let mut mark: Value = serde_json::from_str(&json).unwrap();
        change(&mut mark["review"]);
        let mut packer = DeflateEncoder::new(Vec::new(), Compression::fast());
        packer.write_all(mark.to_string().as_bytes()).unwrap();
        let changed = BASE64.encode(packer.finish().unwrap());
        *summary(&mut replies) = body.replace(payload, &changed).into();
    }
}

#[track_caller]
fn assert_stands_as_it_did(report: Value) {
    let old = fixture_json("pull-request-report.json");
    assert_eq!(report["status"], "complete");
    assert_eq!(standing(&report), standing(&old));
}

#[test]
fn the_summary_is_updated_in_place_and_nothing_is_posted_twice() {
    let (model, forge) = (same_model(), RecordedForge::start());
    let sandbox = repository(&model);
    assert_stands_as_it_did(forge.review(&sandbox, Some(SIGNING_KEY)));
    assert_eq!(forge.take_writes(), ["PATCH /issues/comments/1"]);

    // The updated comment carries the new results.
    let asked = model.count();
    assert_stands_as_it_did(forge.review(&sandbox, Some(SIGNING_KEY)));
    assert_eq!((model.count(), forge.take_writes()), (asked, Vec::new()));
}

#[test]
fn the_comments_findings_show_as_stale_while_the_model_is_down() {
    let model = ScriptedModel::start(|_| Reply::status(401, "The key has expired"));
    let forge = RecordedForge::start();
    let sandbox = repository(&model);
    let old = fixture_json("pull-request-report.json");
    // The second run reads the old results from the comment that the first one wrote.
    for writes in [&["PATCH /issues/comments/1"][..], &[]] {
        let report = forge.review(&sandbox, Some(SIGNING_KEY));
        assert_eq!(report["status"], "incomplete");
        assert_has_all_of(&old["findings"], &report["findings"], "findings");
        assert_eq!(forge.take_writes(), writes);
    }
}

#[test]
fn a_finding_of_the_comment_that_a_new_review_misses_is_not_called_fixed() {
    let (model, forge) = (ScriptedModel::reporting([]), RecordedForge::start());
    let sandbox = repository(&model);
    for _ in 0..2 {
        assert_eq!(titles_in_state(&forge.review(&sandbox, Some(SIGNING_KEY)), "fixed"), [FIXED]);
    }
}

#[test]
fn an_unreadable_record_in_the_comment_loses_no_other() {
    let (model, forge) = (same_model(), RecordedForge::start());
    let sandbox = repository(&model);
    forge.change_state(|state| {
        change_objects(state, |record| record["from_a_later_release"] = json!([1]));
        for records in ["results", "entries"] {
            state["carried"][records].as_array_mut().unwrap().push(json!({"version": 99}));
        }
    });
    assert_stands_as_it_did(forge.review(&sandbox, None));
    assert_eq!(forge.take_writes(), ["PATCH /issues/comments/1"]);
}
