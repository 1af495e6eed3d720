//! Reads other programs' JSON, in which a missing field is an empty one.

use serde_json::Value;

pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Bounded, so that no sum of counts can overflow.
pub fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or(0).min(1 << 32)
}
