//! Recognising and masking secrets.

#[derive(Clone, Default)]
pub struct Masks {}
