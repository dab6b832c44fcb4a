//! The sizes and pitches of images, and the boxes in them that commands name.

use ferrule_format::image::{Descriptor, Format, ImageType};

use crate::device::texture::PITCH_ALIGNMENT;
use crate::error::Result;
use crate::runtime::region::Shape;

/// The most pixels on a side of a 1D or 2D image, and of a 3D one.
pub const MAX_SIDE: usize = 32768;
pub const MAX_VOLUME_SIDE: usize = 16384;
pub const MAX_LAYERS: usize = 2048;
pub const MAX_BUFFER_PIXELS: usize = 1 << 28;

/// Sizes are as commands count them: the layers of a 1D array are rows, and those of a 2D array are slices.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Geometry {
    pub ty: ImageType,
    pub format: Format,
    pub size: [usize; 3],
}

impl Geometry {
    /// The sizes that the type does not have are ignored.
    pub fn new(ty: ImageType, format: Format, [width, height, depth]: [usize; 3], layers: usize) -> Result<Self> {
        let (size, most) = match ty {
            ImageType::Line => ([width, 1, 1], [MAX_SIDE; 3]),
            ImageType::LineBuffer => ([width, 1, 1], [MAX_BUFFER_PIXELS; 3]),
            ImageType::LineArray => ([width, layers, 1], [MAX_SIDE, MAX_LAYERS, 1]),
            ImageType::Plane => ([width, height, 1], [MAX_SIDE; 3]),
            ImageType::PlaneArray => ([width, height, layers], [MAX_SIDE, MAX_SIDE, MAX_LAYERS]),
            ImageType::Volume => ([width, height, depth], [MAX_VOLUME_SIDE; 3]),
        };
        let fits = (0..3).all(|axis| (1..=most[axis]).contains(&size[axis]));
        ensure!(fits, CL_INVALID_IMAGE_SIZE, "the size {size:?} is not from 1 to {most:?}");
        Ok(Self { ty, format, size })
    }

    /// The bytes of a row, the rows and the slices of a box of pixels.
    pub fn extent(&self, [width, rows, slices]: [usize; 3]) -> [usize; 3] {
        [width * self.format.pixel_size(), rows, slices]
    }

    /// The pitches of an image whose memory is the driver's.
    pub fn own_pitches(&self) -> [usize; 2] {
        let [row, rows, _] = self.extent(self.size);
        let padded = self.ty.suits_textures() && !self.ty.has_slices() && self.format.suits_textures();
        let row = if padded { row.next_multiple_of(PITCH_ALIGNMENT) } else { row };
        [row, row * rows]
    }

    /// The pitches of a box in the application's memory, from those that it gave, of which zero means no gaps.
    pub fn given_pitches(&self, [row, slice]: [usize; 2], region: [usize; 3]) -> Result<[usize; 2]> {
        let [width, rows, _] = self.extent(region);
        let at_least = |what: &str, given: usize, least: Option<usize>| match least {
            Some(least) if given == 0 || given >= least => Ok(given.max(least)),
            Some(least) => bail!(CL_INVALID_VALUE, "the {what} pitch {given} is less than the {least} bytes it spans"),
            None => bail!(CL_INVALID_VALUE, "the pitches overflow"),
        };
        let row = at_least("row", row, Some(width))?;
        let (row, slice) = match self.ty {
            ImageType::LineArray => (at_least("slice", slice, Some(row))?, 0),
            ty => (row, if ty.has_slices() { slice } else { 0 }),
        };
        Ok([row, at_least("slice", slice, row.checked_mul(rows))?])
    }

    /// The row and slice pitch as the API has them.
    pub fn reported(&self, [row, slice]: [usize; 2]) -> [usize; 2] {
        match self.ty {
            ImageType::LineArray => [row, row],
            ty => [row, if ty.has_slices() { slice } else { 0 }],
        }
    }

    /// Checks a box of pixels, and returns where it lies in memory of these pitches.
    pub fn locate(&self, pitches: [usize; 2], origin: [usize; 3], region: [usize; 3]) -> Result<Shape> {
        let size = self.size;
        let inside = (0..3).all(|axis| origin[axis] < size[axis] && region[axis] <= size[axis] - origin[axis]);
        ensure!(!region.contains(&0), CL_INVALID_VALUE, "the region {region:?} is empty");
        ensure!(inside, CL_INVALID_VALUE, "{region:?} pixels at {origin:?} are outside the image of {size:?}");
        let [x, row, slice] = self.extent(origin);
        Ok(Shape { offset: x + row * pitches[0] + slice * pitches[1], pitches })
    }

    /// All but the address and the textures.
    pub fn descriptor(&self, [row, slice]: [usize; 2]) -> Descriptor {
        let [width, rows, slices] = self.size.map(|size| size as u32);
        // Kernels take layers from the third axis, and fills take those of a 1D array from the second.
        let (slices, slice) = if self.ty == ImageType::LineArray { (rows, row) } else { (slices, slice) };
        Descriptor {
            slice_pitch: slice as u64,
            row_pitch: row as u32,
            size: [width, rows, slices],
            order: self.format.order,
            data_type: self.format.data_type,
            ..Descriptor::default()
        }
    }
}
