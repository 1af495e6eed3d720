//! Keys in formats that nothing but a credential has.

use super::{File, Spotted};
use crate::finding::Severity;
use crate::text::secrets;

pub(super) fn check(file: &File) -> Vec<Spotted> {
    let secrets = secrets::scan(file.new.as_str()).into_iter().filter(|secret| {
        secret.well_known
            && file.is_added(file.new.line_of(secret.span.start))
            && !file.old.as_str().contains(&file.new.as_str()[secret.span.clone()])
    });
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
