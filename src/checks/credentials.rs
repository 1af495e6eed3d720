//! Keys in formats that nothing but a credential has.

use super::{CheckedFile, Spotted};
use crate::finding::Severity;
use crate::text::secrets;

pub(super) fn check(file: &CheckedFile) -> Vec<Spotted> {
    let text = file.new.as_str();
    let mut found = secrets::well_known_private_keys(text);
    found.retain(|secret| file.is_added(file.new.line_of(secret.span.start)));
    // Every other key lies within one line, so the lines that were there before are not scanned.
    for run in file.added.chunk_by(|line, next| line + 1 == *next) {
        let start = file.new.line_start(run[0]);
        let end = file.new.line_start(run[0] + run.len());
        for mut secret in secrets::well_known_tokens(&text[start..end]) {
            secret.span = start + secret.span.start..start + secret.span.end;
            found.push(secret);
        }
    }
    found.sort_by_key(|secret| secret.span.start);
    let secrets =
        found.into_iter().filter(|secret| !file.old.as_str().contains(&text[secret.span.clone()]));
    let spotted = secrets.map(|secret| Spotted {
        span: secret.span,
        severity: Severity::Critical,
        category: "security",
        title: format!("Credential in the code: {}", secret.kind),
        detail: "Anyone who can read the repository can use it. Read it from the environment \
                 instead, and revoke it if it was ever pushed."
            .into(),
        fix: None,
    });
    spotted.collect()
}
