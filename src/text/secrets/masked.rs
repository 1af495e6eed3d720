//! Marks values whose texts have passed the masks. The store takes no others.

use std::fmt;
use std::ops::Deref;

use serde::{Deserialize, Serialize};

use super::Masks;

/// A value that holds text which could hold a secret.
pub trait Maskable {
    fn texts(&mut self) -> Vec<&mut String>;
}

impl Maskable for String {
    fn texts(&mut self) -> Vec<&mut String> {
        vec![self]
    }
}

/// Comes from [`Masks::seal`], or from reading back what was sealed. It cannot be edited in place.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Masked<T = String>(T);

impl Masks {
    pub fn seal<T: Maskable>(&self, mut value: T) -> Masked<T> {
        for text in value.texts() {
            if !text.is_empty() {
                *text = self.mask(text);
            }
        }
        Masked(value)
    }
}

impl<T: Maskable + Clone> Masked<T> {
    /// A copy after `change`, which is masked again.
    pub fn changed(&self, masks: &Masks, change: impl FnOnce(&mut T)) -> Self {
        let mut value = self.0.clone();
        change(&mut value);
        masks.seal(value)
    }
}

impl<T> Masked<T> {
    pub fn into_inner(self) -> T {
        self.0
    }
}

impl<T> Deref for Masked<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T: fmt::Display> fmt::Display for Masked<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
