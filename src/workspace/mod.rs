//! The files as a review sees them: buffers over the disk, or a commit, against the base.

mod comparison;
mod moved_credentials;
mod opened;
mod patch;
mod renames;
mod scope;
mod scripts;
mod search;
mod secrets;
mod snapshot;
mod write;

pub use comparison::{Change, ChangeKind, Comparison, Target};
pub use scope::{Scope, Skip};
pub use search::{Found, MatchedFile, Pattern};
pub use secrets::{learn_edited_secrets, learn_secrets};
pub use snapshot::{Buffers, MAX_FILE_BYTES, Snapshot, Tree, Unreadable, max_stored_bytes};
pub use write::{replace_file, write_file};
