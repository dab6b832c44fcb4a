//! What the bytes of a pixel mean.

use ferrule_client::sys::*;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Unorm,
    Snorm,
    Unsigned,
    Signed,
    Float,
}

#[derive(Debug)]
pub struct Model {
    pub kind: Kind,
    pub is_srgb: bool,
    /// From the lowest bit: each channel's letter and its bits.
    channels: Vec<(char, u32)>,
}

impl Model {
    #[expect(non_upper_case_globals, reason = "the specification names the sRGB orders so")]
    pub fn of([order, data_type]: [u32; 2]) -> Self {
        let letters = match order {
            CL_R | CL_DEPTH => "r",
            CL_A => "a",
            CL_RG => "rg",
            CL_RA => "ra",
            CL_RGBA | CL_sRGBA | CL_RGB => "rgba",
            CL_BGRA | CL_sBGRA => "bgra",
            CL_ARGB => "argb",
            CL_ABGR => "abgr",
            CL_INTENSITY => "i",
            CL_LUMINANCE => "l",
            _ => panic!("the model lacks the order {order:#x}"),
        };
        let plain = |kind, bits| (kind, letters.chars().map(|letter| (letter, bits)).collect());
        let (kind, channels) = match data_type {
            CL_UNORM_INT8 => plain(Kind::Unorm, 8),
            CL_UNORM_INT16 => plain(Kind::Unorm, 16),
            CL_SNORM_INT8 => plain(Kind::Snorm, 8),
            CL_SNORM_INT16 => plain(Kind::Snorm, 16),
            CL_UNSIGNED_INT8 => plain(Kind::Unsigned, 8),
            CL_UNSIGNED_INT16 => plain(Kind::Unsigned, 16),
            CL_UNSIGNED_INT32 => plain(Kind::Unsigned, 32),
            CL_SIGNED_INT8 => plain(Kind::Signed, 8),
            CL_SIGNED_INT16 => plain(Kind::Signed, 16),
            CL_SIGNED_INT32 => plain(Kind::Signed, 32),
            CL_HALF_FLOAT => plain(Kind::Float, 16),
            CL_FLOAT => plain(Kind::Float, 32),
            CL_UNORM_SHORT_565 => (Kind::Unorm, vec![('b', 5), ('g', 6), ('r', 5)]),
            CL_UNORM_SHORT_555 => (Kind::Unorm, vec![('b', 5), ('g', 5), ('r', 5), ('x', 1)]),
            CL_UNORM_INT_101010 => (Kind::Unorm, vec![('b', 10), ('g', 10), ('r', 10), ('x', 2)]),
            CL_UNORM_INT_101010_2 => (Kind::Unorm, vec![('a', 2), ('b', 10), ('g', 10), ('r', 10)]),
            _ => panic!("the model lacks the data type {data_type:#x}"),
        };
        Self { kind, is_srgb: order == CL_sRGBA || order == CL_sBGRA, channels }
    }

    pub fn size(&self) -> usize {
        self.channels.iter().map(|channel| channel.1 as usize).sum::<usize>() / 8
    }

    /// Random pixels, in which floats are finite and of moderate size.
    pub fn random(&self, count: usize) -> Vec<u8> {
        let pixel = |index: usize| {
            let channel = |pixel: u128, (place, &(_, bits)): (usize, &(char, u32))| {
                let random = super::noise(4 * index + place);
                let field = match (self.kind, bits) {
                    (Kind::Float, 32) => super::between(4 * index + place, -1.0, 1.0).to_bits(),
                    (Kind::Float, _) => random & 0xbbff,
                    _ => random >> (32 - bits),
                };
                pixel << bits | u128::from(field)
            };
            self.channels.iter().enumerate().rev().fold(0, channel).to_le_bytes().into_iter().take(self.size())
        };
        (0..count).flat_map(pixel).collect()
    }

    pub fn colour(&self, pixel: &[u8]) -> [f64; 4] {
        let mut rest = pixel.iter().rev().fold(0_u128, |bits, &byte| bits << 8 | u128::from(byte));
        let mut colour = [0.0, 0.0, 0.0, 1.0];
        for &(letter, bits) in &self.channels {
            let value = self.value((rest & ((1 << bits) - 1)) as u32, bits);
            let linear = if value <= 0.04045 { value / 12.92 } else { ((value + 0.055) / 1.055).powf(2.4) };
            let components = match letter {
                'i' => 0..4,
                'l' => 0..3,
                _ => "rgba".find(letter).map_or(0..0, |at| at..at + 1),
            };
            colour[components].fill(if self.is_srgb && letter != 'a' { linear } else { value });
            rest >>= bits;
        }
        colour
    }

    fn value(&self, field: u32, bits: u32) -> f64 {
        let (signed, range) = (f64::from(((field << (32 - bits)) as i32) >> (32 - bits)), 2_f64.powi(bits as i32));
        match self.kind {
            Kind::Unorm => f64::from(field) / (range - 1.0),
            Kind::Snorm => (signed / (range / 2.0 - 1.0)).max(-1.0),
            Kind::Unsigned => field.into(),
            Kind::Signed => signed,
            Kind::Float if bits == 32 => f32::from_bits(field).into(),
            Kind::Float => {
                let (exponent, fraction) = ((field >> 10 & 31) as i32, f64::from(field & 1023) / 1024.0);
                let size = if exponent == 0 { fraction * 2.0 } else { 1.0 + fraction } * 2_f64.powi(exponent - 15);
                size.copysign(signed)
            }
        }
    }

    /// A component that a kernel has read, from its bits.
    pub fn component(&self, bits: u32) -> f64 {
        match self.kind {
            Kind::Unsigned => bits.into(),
            Kind::Signed => (bits as i32).into(),
            _ => f32::from_bits(bits).into(),
        }
    }

    /// The end of the names of the functions that read and write it.
    pub fn suffix(&self) -> &'static str {
        match self.kind {
            Kind::Unsigned => "ui",
            Kind::Signed => "i",
            _ => "f",
        }
    }
}
