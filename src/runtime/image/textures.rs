//! The textures through which GPUs read an image. Each is made when a launch first needs it.
//!
//! A volume's texture has its own copy of the pixels. Each queue renews that before its first launch since the image
//! last changed. So no queue waits for another, and one that renews it under another's kernel writes what is there.

use std::sync::Arc;

use ferrule_format::image::{ImageType, Sampling};
use parking_lot::Mutex;

use super::Image;
use super::geometry::Geometry;
use crate::device::Op;
use crate::device::texture::{self, Texture, View};
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::runtime::command::Submission;
use crate::runtime::launch::Operand;
use crate::runtime::platform::Device;
use crate::runtime::timeline::Held;

/// A volume has a second copy only if it takes no more than this share of the device's memory.
const VOLUME_SHARE: u64 = 8;

#[derive(Default)]
pub struct Textures(Mutex<Vec<Made>>);

struct Made {
    /// The device's, in the context.
    slot: usize,
    sampling: Sampling,
    texture: Box<dyn Texture>,
    /// The addresses of the queues that have renewed a volume's copy. A queue's work is complete before it goes.
    current_for: Vec<usize>,
}

impl Textures {
    /// Says that a command that writes the image is being submitted.
    pub fn outdate(&self) {
        self.0.lock().iter_mut().for_each(|made| made.current_for.clear());
    }
}

impl Image {
    pub(super) fn can_have_textures(&self, buffer: &Buffer, device: &Device) -> bool {
        let (Geometry { ty, format, .. }, properties) = (self.geometry, device.properties());
        let fits = match ty {
            ImageType::Volume => {
                buffer.size as u64 <= properties.global_memory / VOLUME_SHARE && self.pitches[1] <= i32::MAX as usize
            }
            _ => texture::fits(buffer.storage.settled_address().unwrap_or(0) + buffer.offset, self.pitches[0]),
        };
        properties.gpu.is_some() && ty.suits_textures() && format.suits_textures() && fits
    }
}

/// The handle of a texture for the launch that is being submitted, whose argument `index` has its pixels at `address`.
pub fn prepare(
    submission: &mut Submission<'_>,
    operands: &[Operand],
    index: usize,
    address: usize,
    sampling: Sampling,
) -> Result<u64> {
    let operand = operands.iter().find(|operand| operand.argument.is_some_and(|argument| argument.0 == index));
    let (buffer, queue) = (&operand.expect("an image argument is an operand").buffer, submission.queue);
    let image = Image::of(buffer)?;
    let Geometry { ty, format, size } = image.geometry;
    let view = View { address, format, size, pitches: image.pitches, is_volume: ty == ImageType::Volume, sampling };

    let mut textures = image.textures.0.lock();
    let known = textures.iter().position(|made| (made.slot, made.sampling) == (queue.slot, sampling));
    let place = known.unwrap_or(textures.len());
    if known.is_none() {
        let texture = queue.device().backend.texture(&view)?;
        textures.push(Made { slot: queue.slot, sampling, texture, current_for: Vec::new() });
    }
    let (Made { texture, current_for, .. }, user) = (&mut textures[place], std::ptr::from_ref(queue) as usize);
    if view.is_volume && !current_for.contains(&user) {
        // SAFETY: the buffer owns both the pixels and the texture.
        unsafe { submission.add(Op::Tile(&**texture), [buffer.clone() as Held]) }?;
        let is_rewritten = operands.iter().any(|other| other.written && Arc::ptr_eq(&other.buffer, buffer));
        current_for.extend((!is_rewritten).then_some(user));
    }
    Ok(texture.handle())
}
