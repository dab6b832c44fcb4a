//! Texture objects over linear memory.

use std::ffi::c_uint;

use ferrule_format::image::{Number, Sampling};

use super::session::Session;
use crate::device::texture::{Texture, View};
use crate::error::Result;

const RESOURCE_PITCH_2D: c_uint = 3;
const NORMALIZED_COORDINATES: c_uint = 0x2;

/// `CUaddress_mode`.
const WRAP: c_uint = 0;
const CLAMP: c_uint = 1;
const BORDER: c_uint = 3;

/// `CUDA_RESOURCE_DESC`, with the member of its union that is for rows of linear memory.
#[derive(Default)]
#[repr(C)]
pub struct Resource {
    kind: c_uint,
    address: usize,
    format: c_uint,
    channels: c_uint,
    width: usize,
    height: usize,
    pitch: usize,
    reserved_and_flags: [usize; 12],
}

/// `CUDA_TEXTURE_DESC`. Without a flag that says otherwise, integers are read as normalised floats.
#[derive(Default)]
#[repr(C)]
pub struct Reading {
    addressing: [c_uint; 3],
    is_linear: c_uint,
    flags: c_uint,
    mipmaps_border_and_reserved: [c_uint; 21],
}

const _: () = assert!(size_of::<Resource>() == 144 && size_of::<Reading>() == 104);

pub struct Object {
    session: &'static Session,
    handle: u64,
}

impl Object {
    pub fn new(session: &'static Session, view: &View) -> Result<Self> {
        let &View { address, format, width, height, pitch, sampling } = view;
        // `CUarray_format`.
        let code = match (format.number, format.bits[0]) {
            (Number::Float, 16) => 0x10,
            (Number::Float, _) => 0x20,
            (Number::Snorm, 8) => 0x8,
            (Number::Snorm, _) => 0x9,
            (_, 8) => 0x1,
            _ => 0x2,
        };
        let (kind, channels) = (RESOURCE_PITCH_2D, format.channels() as c_uint);
        let resource = Resource { kind, address, format: code, channels, width, height, pitch, ..Default::default() };
        let (addressing, is_linear, flags) = match sampling {
            Sampling::NearestEdge => (CLAMP, 0, 0),
            Sampling::NearestBorder => (BORDER, 0, 0),
            Sampling::LinearEdge => (CLAMP, 1, 0),
            Sampling::LinearBorder => (BORDER, 1, 0),
            Sampling::LinearRepeat => (WRAP, 1, NORMALIZED_COORDINATES),
        };
        let reading = Reading { addressing: [addressing; 3], is_linear, flags, ..Default::default() };
        let _current = session.enter()?;
        // SAFETY: the context is current, and the driver copies both descriptions.
        let handle = unsafe { cu!(cuTexObjectCreate(out, &resource, &reading, std::ptr::null())) }?;
        Ok(Self { session, handle })
    }
}

impl Texture for Object {
    fn handle(&self) -> u64 {
        self.handle
    }
}

impl Drop for Object {
    fn drop(&mut self) {
        if let Ok(_current) = self.session.enter() {
            // SAFETY: the context is current, and no launch uses the texture any more.
            let destroyed = unsafe { cu!(cuTexObjectDestroy(self.handle)) };
            destroyed.unwrap_or_else(|failed| log::debug!("a texture was not destroyed: {failed}"));
        }
    }
}
