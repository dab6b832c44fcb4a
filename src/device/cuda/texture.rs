//! Texture objects, over linear memory or over a CUDA array of their own.

use std::any::Any;
use std::ffi::c_uint;

use ferrule_format::image::{Number, Sampling};

use super::channel::{Channel, MEMORY_TYPE_UNIFIED};
use super::driver::{Copy3d, CopyEnd};
use super::session::{Current, Session};
use crate::device::texture::{Texture, View};
use crate::error::Result;

const MEMORY_TYPE_ARRAY: c_uint = 3;
const RESOURCE_ARRAY: c_uint = 0;
const RESOURCE_PITCH_2D: c_uint = 3;
const NORMALIZED_COORDINATES: c_uint = 0x2;

/// `CUaddress_mode`.
const WRAP: c_uint = 0;
const CLAMP: c_uint = 1;
const BORDER: c_uint = 3;

/// `CUDA_RESOURCE_DESC`, with the member of its union that is for rows of linear memory. The member for an
/// array has only its handle, in place of the address.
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

/// `CUDA_ARRAY3D_DESCRIPTOR`.
#[repr(C)]
pub struct Tiles {
    size: [usize; 3],
    format: c_uint,
    channels: c_uint,
    flags: c_uint,
}

const _: () = assert!(size_of::<Resource>() == 144 && size_of::<Reading>() == 104);

pub struct Object {
    session: &'static Session,
    view: View,
    handle: Option<u64>,
    array: Option<usize>,
}

impl Object {
    pub fn new(session: &'static Session, view: &View) -> Result<Self> {
        let &View { address, format, size, pitches: [pitch, _], is_volume, sampling } = view;
        // `CUarray_format`.
        let code = match (format.number, format.bits[0]) {
            (Number::Float, 16) => 0x10,
            (Number::Float, _) => 0x20,
            (Number::Snorm, 8) => 0x8,
            (Number::Snorm, _) => 0x9,
            (_, 8) => 0x1,
            _ => 0x2,
        };
        let (addressing, is_linear, flags) = match sampling {
            Sampling::NearestEdge => (CLAMP, 0, 0),
            Sampling::NearestBorder => (BORDER, 0, 0),
            Sampling::LinearEdge => (CLAMP, 1, 0),
            Sampling::LinearBorder => (BORDER, 1, 0),
            Sampling::LinearRepeat => (WRAP, 1, NORMALIZED_COORDINATES),
        };
        let reading = Reading { addressing: [addressing; 3], is_linear, flags, ..Default::default() };
        let _current = session.enter()?;
        let (channels, [width, height, _]) = (format.channels() as c_uint, size);
        let mut object = Self { session, view: *view, handle: None, array: None };
        let resource = if is_volume {
            let tiles = Tiles { size, format: code, channels, flags: 0 };
            // SAFETY: the context is current, and the driver copies the description.
            let create = || unsafe { cu!(cuArray3DCreate_v2(out, &tiles)) };
            let array = create().or_else(|_| {
                session.trim();
                create()
            });
            let array =
                array.map_err(|failed| error!(CL_MEM_OBJECT_ALLOCATION_FAILURE, "a volume's tiles: {failed}"))?;
            Resource { kind: RESOURCE_ARRAY, address: *object.array.insert(array), ..Default::default() }
        } else {
            let kind = RESOURCE_PITCH_2D;
            Resource { kind, address, format: code, channels, width, height, pitch, ..Default::default() }
        };
        // SAFETY: the context is current, and the driver copies both descriptions.
        object.handle = Some(unsafe { cu!(cuTexObjectCreate(out, &resource, &reading, std::ptr::null())) }?);
        Ok(object)
    }
}

/// Issues the copy of a volume into its texture's array.
///
/// # Safety
///
/// The texture and its volume must be valid until the copy completes.
pub unsafe fn tile(texture: &dyn Texture, channel: &Channel, _: &Current) -> Result<()> {
    let Some(&Object { view, array: Some(array), .. }) = (texture as &dyn Any).downcast_ref() else { return Ok(()) };
    let View { address, format, size: [width, rows, slices], pitches: [pitch, slice], .. } = view;
    let from =
        CopyEnd { memory_type: MEMORY_TYPE_UNIFIED, address, pitch, height: slice / pitch, ..Default::default() };
    let to = CopyEnd { memory_type: MEMORY_TYPE_ARRAY, array_and_reserved: [array, 0], ..Default::default() };
    let copy = Copy3d { from, to, extent: [width * format.pixel_size(), rows, slices] };
    // SAFETY: as the caller promises.
    unsafe { cu!(cuMemcpy3DAsync_v2(&copy, channel.stream)) }?;
    channel.count(1);
    Ok(())
}

impl Texture for Object {
    fn handle(&self) -> u64 {
        self.handle.expect("an object is given out only once it has one")
    }
}

impl Drop for Object {
    fn drop(&mut self) {
        let Ok(_current) = self.session.enter() else { return };
        // SAFETY: the context is current, and no launch uses the texture any more.
        let outcomes = unsafe {
            [
                self.handle.map(|handle| cu!(cuTexObjectDestroy(handle))),
                self.array.map(|array| cu!(cuArrayDestroy(array))),
            ]
        };
        for failed in outcomes.into_iter().flatten().filter_map(Result::err) {
            log::debug!("a texture was not destroyed: {failed}");
        }
    }
}
