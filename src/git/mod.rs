//! See `docs/architecture.md`.

/// What a change is compared with.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Base {
    /// As a user would name it, such as `origin/main`.
    pub name: String,
    /// The merge base. `None` before the first commit.
    pub commit: Option<String>,
    /// A branch that is nearer than this one, as in a stack.
    pub nearer: Option<String>,
}
