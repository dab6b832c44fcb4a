//! The passes that both devices share.

pub mod primitives;
