//! Bytes on disk to text, and back.
