//! What the tests share: a sandbox, a scripted model and an editor.

pub mod model;
pub mod sandbox;
