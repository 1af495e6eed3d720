//! Settings: where they come from, and which of them a repository may choose.

mod settings;

pub use settings::{OnBudget, Price, Provider, Settings, Trigger};
