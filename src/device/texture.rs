//! A GPU's way of reading an image through its texture units.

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

/// Rows that [fit](fits), of a format that [suits textures](Format::suits_textures).
pub struct View {
    pub address: usize,
    pub format: Format,
    pub width: usize,
    pub height: usize,
    pub pitch: usize,
    pub sampling: Sampling,
}

/// The runtime drops it only after all the launches that use it have completed.
pub trait Texture: Send + Sync {
    /// What a kernel names it by.
    fn handle(&self) -> u64;
}
