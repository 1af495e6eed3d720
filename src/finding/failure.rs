//! Why a review did not finish, in words that a user can act on.

use std::fmt;

use jiff::Timestamp;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    pub kind: FailureKind,
    /// One line, without secrets or a final full stop.
    pub cause: String,
    /// One line: what to do about it.
    pub cure: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FailureKind {
    /// No key was found.
    KeyMissing,
    /// Asking again is useless until the user acts: bad settings, a refused key, no credit.
    Refused,
    /// One of our own budgets is spent. `resumes` is `None` for the budget of one review.
    Budget { resumes: Option<Timestamp> },
    /// The provider is out of reach, overloaded or stalled. Asking later may work.
    Unavailable,
    /// The request does not fit the model's context. A smaller one may.
    TooLarge,
    /// The model's answer was cut off, withheld, empty or unreadable.
    BadReply,
    /// A fault in sidelong itself.
    Internal,
}

impl Failure {
    pub fn new(kind: FailureKind, cause: impl Into<String>, cure: impl Into<String>) -> Self {
        Self { kind, cause: cause.into(), cure: cure.into() }
    }

    pub fn of_store(cause: String) -> Self {
        Self::new(
            FailureKind::Refused,
            cause,
            "Point SIDELONG_STATE_DIR at a writable folder with free space",
        )
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}. {}", self.cause, self.cure)
    }
}

impl std::error::Error for Failure {}
