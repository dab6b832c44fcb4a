//! Images and samplers as kernels see them, and the one table of image formats.
//!
//! An image is rows of pixels in linear memory. A kernel is compiled for the *forms* of its arguments: one word each,
//! which for an image says how its pixels are encoded and for a sampler is its `CLK_` bits. The rest of what a kernel
//! needs is in the image's [`Descriptor`]. The builtin library has the twins of these definitions in `image/form.h`.

use std::mem::offset_of;

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

use crate::abi::Layout;
use crate::{Argument, ArgumentKind, Family};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ImageType {
    Line,
    LineBuffer,
    LineArray,
    Plane,
    PlaneArray,
    Volume,
}

impl ImageType {
    /// From a type of OpenCL C, such as `image2d_t`.
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "image1d_t" => Self::Line,
            "image1d_buffer_t" => Self::LineBuffer,
            "image1d_array_t" => Self::LineArray,
            "image2d_t" | "image2d_depth_t" => Self::Plane,
            "image2d_array_t" | "image2d_array_depth_t" => Self::PlaneArray,
            "image3d_t" => Self::Volume,
            _ => return None,
        })
    }

    pub fn has_height(self) -> bool {
        matches!(self, Self::Plane | Self::PlaneArray | Self::Volume)
    }

    /// Whether it has a depth or layers.
    pub fn has_slices(self) -> bool {
        matches!(self, Self::LineArray | Self::PlaneArray | Self::Volume)
    }

    /// Whether a GPU can read it through its texture units.
    pub fn suits_textures(self) -> bool {
        matches!(self, Self::Line | Self::Plane | Self::Volume)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ImageAccess {
    ReadOnly,
    WriteOnly,
    ReadWrite,
}

/// What a channel's bits mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Number {
    Unorm,
    Snorm,
    Unsigned,
    Signed,
    Float,
    Srgb,
}

const ZERO: u8 = 4;
const ONE: u8 = 5;

/// A set of the [`TYPES`], by their places.
type Types = u16;
const ANY: Types = 0xfff;
const BYTES: Types = 0xf;
/// The specification does not have these orders with `CL_SNORM_INT16`, but NVIDIA's driver lists them.
const BYTES_OR_SNORM: Types = BYTES | 0x20;
const UNORM_BYTES: Types = 0x1;
const REALS: Types = 0xc33;
const DEPTHS: Types = 0x810;

/// The channel data types in which every channel has the same bits.
const TYPES: [(u32, Number, u8); 12] = [
    (0x10D2, Number::Unorm, 8),
    (0x10D0, Number::Snorm, 8),
    (0x10DA, Number::Unsigned, 8),
    (0x10D7, Number::Signed, 8),
    (0x10D3, Number::Unorm, 16),
    (0x10D1, Number::Snorm, 16),
    (0x10DB, Number::Unsigned, 16),
    (0x10D8, Number::Signed, 16),
    (0x10DC, Number::Unsigned, 32),
    (0x10D9, Number::Signed, 32),
    (0x10DD, Number::Float, 16),
    (FLOAT, Number::Float, 32),
];

const FLOAT: u32 = 0x10DE;
const RGB: u32 = 0x10B4;
const RGBA: u32 = 0x10B5;
const DEPTH: u32 = 0x10BD;
const SRGBA: u32 = 0x10C1;
const SBGRA: u32 = 0x10C2;

/// Whether the specification has this pair, even if no device does.
pub fn is_specified(order: u32, data_type: u32) -> bool {
    const RGB_PADDED: u32 = 0x10BC;
    let plain = TYPES.iter().position(|&(code, ..)| code == data_type);
    match (order, plain) {
        (RGB_PADDED, _) => Format::find(RGB, data_type).is_some(),
        // CL_Rx and CL_RGx
        (0x10BA | 0x10BB, Some(_)) => true,
        // CL_sRGB and CL_sRGBx
        (0x10BF | 0x10C0, Some(place)) => UNORM_BYTES >> place & 1 == 1,
        _ => Format::find(order, data_type).is_some(),
    }
}

/// The channel orders, each with the stored channel that red, green, blue and alpha are read from, and its types.
const ORDERS: [(u32, [u8; 4], Types); 13] = [
    (0x10B0, [0, ZERO, ZERO, ONE], ANY),  // CL_R
    (0x10B1, [ZERO, ZERO, ZERO, 0], ANY), // CL_A
    (0x10B2, [0, 1, ZERO, ONE], ANY),     // CL_RG
    (0x10B3, [0, ZERO, ZERO, 1], ANY),    // CL_RA
    (RGBA, [0, 1, 2, 3], ANY),
    (0x10B6, [2, 1, 0, 3], BYTES_OR_SNORM), // CL_BGRA
    (0x10B7, [1, 2, 3, 0], BYTES_OR_SNORM), // CL_ARGB
    (0x10C3, [3, 2, 1, 0], BYTES),          // CL_ABGR
    (0x10B8, [0, 0, 0, 0], REALS),          // CL_INTENSITY
    (0x10B9, [0, 0, 0, ONE], REALS),        // CL_LUMINANCE
    (DEPTH, [0, ZERO, ZERO, ONE], DEPTHS),
    (SRGBA, [0, 1, 2, 3], UNORM_BYTES),
    (SBGRA, [2, 1, 0, 3], UNORM_BYTES),
];

/// The packed types, each with its order, its sources, and the bits of its channels from the lowest.
const PACKED: [(u32, u32, [u8; 4], [u8; 4]); 4] = [
    (0x10D4, RGB, [2, 1, 0, ONE], [5, 6, 5, 0]),    // CL_UNORM_SHORT_565
    (0x10D5, RGB, [2, 1, 0, ONE], [5, 5, 5, 0]),    // CL_UNORM_SHORT_555
    (0x10D6, RGB, [2, 1, 0, ONE], [10, 10, 10, 0]), // CL_UNORM_INT_101010
    (0x10E0, RGBA, [3, 2, 1, 0], [2, 10, 10, 10]),  // CL_UNORM_INT_101010_2
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    /// The `cl_channel_order`.
    pub order: u32,
    /// The `cl_channel_type`.
    pub data_type: u32,
    pub number: Number,
    /// Of each stored channel, from a pixel's lowest bit.
    pub bits: [u8; 4],
    sources: [u8; 4],
}

impl Format {
    /// Every format that the devices have.
    pub fn all() -> impl Iterator<Item = Self> {
        let plain = ORDERS.into_iter().flat_map(|(order, sources, types)| {
            let types = (0..).zip(TYPES).filter(move |(place, _)| types >> place & 1 == 1);
            types.map(move |(_, (data_type, number, bits))| Self {
                order,
                data_type,
                number: if matches!(order, SRGBA | SBGRA) { Number::Srgb } else { number },
                bits: [0, 1, 2, 3].map(|channel| if sources.contains(&channel) { bits } else { 0 }),
                sources,
            })
        });
        let number = Number::Unorm;
        plain.chain(PACKED.map(|(data_type, order, sources, bits)| Self { order, data_type, number, bits, sources }))
    }

    pub fn find(order: u32, data_type: u32) -> Option<Self> {
        Self::all().find(|format| (format.order, format.data_type) == (order, data_type))
    }

    /// Whether there are images of this format and that type.
    pub fn suits(&self, ty: ImageType) -> bool {
        !self.is_depth() || matches!(ty, ImageType::Plane | ImageType::PlaneArray)
    }

    pub fn is_depth(&self) -> bool {
        self.order == DEPTH
    }

    /// Whether an image of this format can share the memory of one of the other.
    pub fn reinterprets(&self, other: &Self) -> bool {
        (self.data_type, self.sources) == (other.data_type, other.sources)
    }

    pub fn pixel_size(&self) -> usize {
        self.bits.iter().map(|&bits| usize::from(bits)).sum::<usize>().div_ceil(8)
    }

    pub fn channels(&self) -> usize {
        self.bits.iter().filter(|&&bits| bits != 0).count()
    }

    /// Whether a GPU's texture units can convert and filter it.
    pub fn suits_textures(&self) -> bool {
        matches!(self.number, Number::Unorm | Number::Snorm | Number::Float) && self.bits[0].is_multiple_of(8)
    }

    /// The form of an argument that is an image of this format. Only one that is read-only can be `textured`.
    pub fn form(&self, access: ImageAccess, textured: bool) -> u64 {
        let read_only = access == ImageAccess::ReadOnly;
        let head = [(self.number as u8, 3), (self.pixel_size().ilog2() as u8, 3), (read_only.into(), 1)];
        let fields = head.into_iter().chain([((textured && read_only).into(), 1)]);
        let fields = fields.chain(self.sources.map(|source| (source, 3))).chain(self.bits.map(|bits| (bits, 6)));
        fields.rev().fold(0, |form, (value, bits)| form << bits | u64::from(value))
    }
}

/// Whether a kernel may read an image of this form through textures.
pub fn is_textured(form: u64) -> bool {
    form >> 7 & 1 == 1
}

/// The value of an image argument within its kernel.
pub fn handle(form: u64, descriptor_offset: usize) -> u64 {
    form << 16 | descriptor_offset as u64
}

/// The forms that a kernel is compiled for until a launch brings others: four floats to a pixel, and samplers that
/// take the nearest pixel within the edges. Arguments that are neither have a form of zero.
pub fn usual_forms(arguments: &[Argument], family: Family) -> impl Iterator<Item = u64> {
    const NEAREST_WITHIN_EDGES: u64 = 0x12;
    arguments.iter().map(move |argument| match argument.kind {
        ArgumentKind::Image { ty, access } => {
            let format = Format::find(RGBA, FLOAT).expect("the table has it");
            format.form(access, family == Family::Cuda && ty.suits_textures())
        }
        ArgumentKind::Sampler => NEAREST_WITHIN_EDGES,
        _ => 0,
    })
}

/// A way of reading an image through a GPU's texture units. Only one that repeats has normalised coordinates.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Sampling {
    NearestEdge,
    NearestBorder,
    LinearEdge,
    LinearBorder,
    LinearRepeat,
}

impl Sampling {
    pub const ALL: [Self; 5] =
        [Self::NearestEdge, Self::NearestBorder, Self::LinearEdge, Self::LinearBorder, Self::LinearRepeat];

    /// Where the argument block has the texture that reads an argument in this way.
    pub fn offset(self, layout: &Layout, argument: usize) -> usize {
        layout.offsets[argument] + offset_of!(Descriptor, textures) + size_of::<u64>() * self as usize
    }
}

/// An image's slot in the argument block.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Descriptor {
    /// It comes first, as a buffer's does.
    pub address: u64,
    pub slice_pitch: u64,
    pub row_pitch: u32,
    /// In pixels. The layers of an array are its depth.
    pub size: [u32; 3],
    pub order: u32,
    pub data_type: u32,
    /// Only those that [`KernelCode::textures`](crate::KernelCode::textures) names are set.
    pub textures: [u64; Sampling::ALL.len()],
}
