//! Images and samplers.

use std::ffi::c_void;
use std::ptr::{null, null_mut};

use bytemuck::Pod;

use crate::object::{call, counted, handle, make, thread_safe};
use crate::sys::{self, cl_mem_flags, cl_mem_object_type};
use crate::{Arg, Buffer, Context, Mapping, Queue, Result};

const ORIGIN: &[usize; 3] = &[0; 3];

/// What an image is, apart from its pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageShape {
    pub ty: cl_mem_object_type,
    /// The channel order and the channel data type.
    pub format: [u32; 2],
    /// As commands count them: the layers of an array follow its last axis, and unused sizes are one.
    pub size: [usize; 3],
}

impl ImageShape {
    pub fn plane(format: [u32; 2], [width, height]: [usize; 2]) -> Self {
        Self { ty: sys::CL_MEM_OBJECT_IMAGE2D, format, size: [width, height, 1] }
    }

    pub fn volume(format: [u32; 2], size: [usize; 3]) -> Self {
        Self { ty: sys::CL_MEM_OBJECT_IMAGE3D, format, size }
    }

    pub fn pixels(&self) -> usize {
        self.size.iter().product()
    }

    /// An image with undefined contents.
    pub fn create(&self, context: &Context, flags: cl_mem_flags) -> Result<Buffer> {
        // SAFETY: no host memory is passed.
        unsafe { self.create_with(context, flags, [0; 2], None, null_mut()) }
    }

    /// With the rest of `clCreateImage`'s parameters.
    ///
    /// # Safety
    /// `host` is null, or is an image of these pitches that stays valid for as long as `flags` say.
    pub unsafe fn create_with(
        &self,
        context: &Context,
        flags: cl_mem_flags,
        pitches: [usize; 2],
        parent: Option<&Buffer>,
        host: *mut c_void,
    ) -> Result<Buffer> {
        let ([width, rows, slices], [order, data_type]) = (self.size, self.format);
        let format = sys::cl_image_format { image_channel_order: order, image_channel_data_type: data_type };
        let description = sys::cl_image_desc {
            image_type: self.ty,
            image_width: width,
            image_height: rows,
            image_depth: slices,
            image_array_size: if self.ty == sys::CL_MEM_OBJECT_IMAGE1D_ARRAY { rows } else { slices },
            image_row_pitch: pitches[0],
            image_slice_pitch: pitches[1],
            num_mip_levels: 0,
            num_samples: 0,
            buffer: parent.map_or(null_mut(), Buffer::raw),
        };
        // SAFETY: the objects are live, the caller vouches for the memory, and the call gives a reference.
        unsafe {
            make!(clCreateImage(context.raw(), flags, &format, &description, host)).map(|raw| Buffer::from_raw(raw))
        }
    }
}

impl Buffer {
    /// An answer of `clGetImageInfo` that is a size.
    pub fn image_size(&self, name: sys::cl_image_info) -> Result<usize> {
        let mut size = 0_usize;
        let (room, to) = (size_of_val(&size), (&raw mut size).cast());
        // SAFETY: the image is live, and `to` has that room.
        unsafe { call!(clGetImageInfo(self.raw(), name, room, to, null_mut())) }.map(|()| size)
    }

    fn check_holds<T>(&self, region: [usize; 3], pixels: &[T]) -> Result<()> {
        let bytes = self.image_size(sys::CL_IMAGE_ELEMENT_SIZE)? * region.iter().product::<usize>();
        assert_eq!(size_of_val(pixels), bytes, "the slice is not of {region:?} pixels");
        Ok(())
    }
}

impl Queue {
    /// Writes a box of pixels from rows with no gaps, and waits.
    pub fn write_image<T: Pod>(
        &self,
        image: &Buffer,
        origin: [usize; 3],
        region: [usize; 3],
        from: &[T],
    ) -> Result<()> {
        image.check_holds(region, from)?;
        let (queue, image, origin, region) = (self.raw(), image.raw(), origin.as_ptr(), region.as_ptr());
        let from = from.as_ptr().cast_mut().cast();
        // SAFETY: the slice has the box's size, and the call blocks.
        unsafe {
            call!(clEnqueueWriteImage(queue, image, sys::CL_TRUE, origin, region, 0, 0, from, 0, null(), null_mut()))
        }
    }

    /// Reads a box of pixels to rows with no gaps, and waits.
    pub fn read_image<T: Pod>(
        &self,
        image: &Buffer,
        origin: [usize; 3],
        region: [usize; 3],
        to: &mut [T],
    ) -> Result<()> {
        image.check_holds(region, to)?;
        let (queue, image, origin, region) = (self.raw(), image.raw(), origin.as_ptr(), region.as_ptr());
        let to = to.as_mut_ptr().cast();
        // SAFETY: the slice has the box's size, and the call blocks.
        unsafe {
            call!(clEnqueueReadImage(queue, image, sys::CL_TRUE, origin, region, 0, 0, to, 0, null(), null_mut()))
        }
    }

    /// Enqueues a fill with the bits of four floats or four integers.
    pub fn fill_image(&self, image: &Buffer, origin: [usize; 3], region: [usize; 3], colour: [u32; 4]) -> Result<()> {
        let (queue, image, origin, region) = (self.raw(), image.raw(), origin.as_ptr(), region.as_ptr());
        // SAFETY: the colour is copied during the call, and none is larger.
        unsafe {
            call!(clEnqueueFillImage(queue, image, colour.as_ptr().cast(), origin, region, 0, null(), null_mut()))
        }
    }

    /// Enqueues a copy of a box, between the origins in the two images.
    pub fn copy_image(&self, images: [&Buffer; 2], origins: [[usize; 3]; 2], region: [usize; 3]) -> Result<()> {
        let ([from, to], [start, end]) = (images.map(Buffer::raw), origins.each_ref().map(|origin| origin.as_ptr()));
        // SAFETY: the objects are live, and each pointer is to three sizes.
        unsafe { call!(clEnqueueCopyImage(self.raw(), from, to, start, end, region.as_ptr(), 0, null(), null_mut())) }
    }

    /// Enqueues a copy of the box at an image's origin to the start of a buffer.
    pub fn copy_image_to_buffer(&self, image: &Buffer, region: [usize; 3], buffer: &Buffer) -> Result<()> {
        let (queue, from, to, origin, region) =
            (self.raw(), image.raw(), buffer.raw(), ORIGIN.as_ptr(), region.as_ptr());
        // SAFETY: the objects are live, and each pointer is to three sizes.
        unsafe { call!(clEnqueueCopyImageToBuffer(queue, from, to, origin, region, 0, 0, null(), null_mut())) }
    }

    /// The reverse of [`Queue::copy_image_to_buffer`].
    pub fn copy_buffer_to_image(&self, buffer: &Buffer, image: &Buffer, region: [usize; 3]) -> Result<()> {
        let (queue, from, to, origin, region) =
            (self.raw(), buffer.raw(), image.raw(), ORIGIN.as_ptr(), region.as_ptr());
        // SAFETY: the objects are live, and each pointer is to three sizes.
        unsafe { call!(clEnqueueCopyBufferToImage(queue, from, to, 0, origin, region, 0, null(), null_mut())) }
    }

    /// Maps a 2D image of this size, and gives the bytes from one row to the next.
    ///
    /// # Safety
    /// As for [`Queue::map`].
    pub unsafe fn map_plane(
        &self,
        image: &Buffer,
        flags: sys::cl_map_flags,
        size: [usize; 3],
    ) -> Result<(Mapping, usize)> {
        let (queue, raw, origin, region, mut pitch) = (self.raw(), image.raw(), ORIGIN.as_ptr(), size.as_ptr(), 0);
        let row = size[0] * image.image_size(sys::CL_IMAGE_ELEMENT_SIZE)?;
        let (to, none) = (&raw mut pitch, null_mut());
        // SAFETY: the objects are live, and the pointers are to three sizes and to room for one.
        let address =
            unsafe { make!(clEnqueueMapImage(queue, raw, 1, flags, origin, region, to, none, 0, null(), null_mut())) }?;
        let bytes = std::ptr::slice_from_raw_parts_mut(address.cast(), pitch * (size[1] - 1) + row);
        Ok((Mapping { queue: self.clone(), buffer: image.clone(), bytes }, pitch))
    }
}

handle!(Sampler(cl_sampler), clGetSamplerInfo);
counted!(Sampler, clRetainSampler, clReleaseSampler);
thread_safe!(Sampler);

impl Sampler {
    pub fn new(context: &Context, normalized: bool, addressing: u32, filter: u32) -> Result<Self> {
        // SAFETY: the context is live.
        unsafe { make!(clCreateSampler(context.raw(), normalized.into(), addressing, filter)) }.map(Self)
    }
}

// SAFETY: a sampler is a transparent wrapper of its handle.
unsafe impl Arg for Sampler {
    fn parts(&self) -> (usize, *const c_void) {
        (size_of::<Self>(), std::ptr::from_ref(self).cast())
    }
}
