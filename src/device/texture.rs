//! A GPU's way of reading an image through its texture units.
//!
//! They read rows of linear memory in place. A volume they can read only from a copy in tiles.

use std::any::Any;

use ferrule_format::image::{Format, Sampling};

/// What the rows of a texture must be a multiple of apart.
pub const PITCH_ALIGNMENT: usize = 32;
/// Of its first row. Every allocation of a GPU has it.
const ALIGNMENT: usize = 512;
const MAX_PITCH: usize = (2 << 20) - PITCH_ALIGNMENT;

/// Whether rows that start at `address` can be a texture's.
pub fn fits(address: usize, pitch: usize) -> bool {
    address.is_multiple_of(ALIGNMENT) && pitch.is_multiple_of(PITCH_ALIGNMENT) && pitch <= MAX_PITCH
}

/// A volume, or rows that [fit](fits), of a format that [suits textures](Format::suits_textures).
#[derive(Clone, Copy)]
pub struct View {
    pub address: usize,
    pub format: Format,
    pub size: [usize; 3],
    pub pitches: [usize; 2],
    /// If so, the texture shows the pixels as they were at the last [`Op::Tile`](super::Op::Tile).
    pub is_volume: bool,
    pub sampling: Sampling,
}

/// The runtime drops it only after all the launches that use it have completed.
pub trait Texture: Any + Send + Sync {
    /// What a kernel names it by.
    fn handle(&self) -> u64;
}
