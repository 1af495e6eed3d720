//! Checks a delivery's signature, and reads which job it asks for.

use axum::http::HeaderMap;
use hmac::{Hmac, Mac};
use serde_json::Value;
use sha2::Sha256;

use crate::config::ForgeKind;

pub const PUSH: &str = "push";
const LABEL: &str = "label";
pub const COMMENT: &str = "comment";

/// Compares in constant time.
pub fn is_signed(kind: ForgeKind, secret: &str, headers: &HeaderMap, body: &[u8]) -> bool {
    let header = |name: &str| headers.get(name)?.to_str().ok();
    let mac = |text: &[u8]| {
        Some(Hmac::<Sha256>::new_from_slice(secret.as_bytes()).ok()?.chain_update(text))
    };
    let verified = || match kind {
        // GitLab sends the secret itself.
        ForgeKind::Gitlab => mac(header("x-gitlab-token")?.as_bytes())?
            .verify(&mac(secret.as_bytes())?.finalize().into_bytes())
            .ok(),
        _ => {
            let hex = ["x-gitea-signature", "x-forgejo-signature", "x-hub-signature-256"]
                .into_iter()
                .find_map(header)?;
            let hex = hex.strip_prefix("sha256=").unwrap_or(hex);
            let bytes = (0..hex.len())
                .step_by(2)
                .map(|at| u8::from_str_radix(hex.get(at..at + 2)?, 16).ok());
            mac(body)?.verify_slice(&bytes.collect::<Option<Vec<_>>>()?).ok()
        }
    };
    verified().is_some()
}

/// The pull request, as `owner/name#number`, and the kind of job.
pub fn job(kind: ForgeKind, event: &Value) -> Option<(String, &'static str)> {
    let (repo, number, job) = if kind == ForgeKind::Gitlab {
        let about = &event["object_attributes"];
        let (number, job) = match (event["object_kind"].as_str()?, about["action"].as_str()) {
            ("note", _) => (&event["merge_request"]["iid"], COMMENT),
            ("merge_request", Some("open" | "reopen")) => (&about["iid"], PUSH),
            ("merge_request", Some("update"))
                if about["oldrev"].is_string() || event["changes"]["target_branch"].is_object() =>
            {
                (&about["iid"], PUSH)
            }
            ("merge_request", Some("update")) if event["changes"]["labels"].is_object() => {
                (&about["iid"], LABEL)
            }
            _ => return None,
        };
        (&event["project"]["path_with_namespace"], number, job)
    } else {
        let job = match event["action"].as_str()? {
            "opened" | "reopened" | "synchronize" | "synchronized" | "ready_for_review" => PUSH,
            // Its target changed, in GitHub's words and in Gitea's.
            "edited" if ["base", "ref"].iter().any(|it| event["changes"][it].is_object()) => PUSH,
            "labeled" | "label_updated" => LABEL,
            "created" | "reviewed" | "submitted" => COMMENT,
            _ => return None,
        };
        let is_on_pull_request = job == COMMENT
            && (event["is_pull"] == true || event["issue"]["pull_request"].is_object());
        let number = if is_on_pull_request {
            &event["issue"]["number"]
        } else {
            &event["pull_request"]["number"]
        };
        (&event["repository"]["full_name"], number, job)
    };
    Some((format!("{}#{}", repo.as_str()?, number.as_u64()?), job))
}
