//! `printf`: what a kernel writes to its buffer, and the text that the host makes of it.
//!
//! The buffer is a 64-bit count of the bytes asked for so far, then records. A call takes the room for its whole record
//! with one atomic addition, so its output is never mixed with another's. A record is a sequence of 64-bit words: the
//! index of a [`Call`], then that call's [`Operand`]s. The first call that does not fit writes [`END`] in place of its
//! index.

mod conversion;
mod float;

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use conversion::{Argument, Piece};

/// The size and alignment of a record's words.
pub const WORD: usize = 8;

/// The bytes at the start of the buffer that must be zero before a launch.
pub const HEADER_SIZE: usize = WORD;

/// The bytes of text that one launch can count on: `CL_DEVICE_PRINTF_BUFFER_SIZE`.
pub const ADVERTISED_SIZE: usize = 1 << 20;

/// The bytes that records can take. A call that prints one character takes two words.
pub const CAPACITY: usize = 2 * WORD * ADVERTISED_SIZE;

pub const BUFFER_SIZE: usize = HEADER_SIZE + CAPACITY;

/// The index of no call.
pub const END: u64 = u64::MAX;

/// The bytes of records that follow this header.
pub fn used(header: &[u8]) -> usize {
    asked(header).min(CAPACITY as u64) as usize
}

/// Whether some calls found the buffer full, and printed nothing.
pub fn overflowed(header: &[u8]) -> bool {
    asked(header) > CAPACITY as u64
}

fn asked(mut header: &[u8]) -> u64 {
    take_word(&mut header).unwrap_or(0)
}

/// The calls of `printf` in one kernel.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Formats {
    pub calls: Vec<Call>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    /// The format, then the arguments.
    pub operands: Vec<Operand>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Operand {
    /// A string that the compiler knew, which takes no room in the record.
    Literal(ByteBuf),
    /// A string that is copied at run time: a word with its length, then its bytes, padded to whole words.
    Text,
    /// Integers, floats or an address: `lanes` values of `size` bytes, padded to whole words.
    Numbers { float: bool, size: u8, lanes: u8 },
}

impl Formats {
    /// The output of the calls that wrote these records. It stops at a record that makes no sense, which a kernel
    /// with a stray pointer can leave.
    pub fn render(&self, mut records: &[u8]) -> Vec<u8> {
        let mut text = Vec::new();
        while self.render_record(&mut records, &mut text).is_some() {}
        text
    }

    fn render_record(&self, records: &mut &[u8], text: &mut Vec<u8>) -> Option<()> {
        let call = self.calls.get(take_word(records)? as usize)?;
        let mut arguments = Vec::with_capacity(call.operands.len());
        for operand in &call.operands {
            arguments.push(match *operand {
                Operand::Literal(ref bytes) => Argument::Text(bytes),
                Operand::Text => Argument::Text(take_word(records).and_then(|length| take(records, length as usize))?),
                Operand::Numbers { float, size, lanes } => {
                    let size = usize::from(size).clamp(1, WORD);
                    Argument::Numbers { float, size, bytes: take(records, size * usize::from(lanes))? }
                }
            });
        }
        let mut arguments = arguments.into_iter();
        let Argument::Text(format) = arguments.next()? else { return None };
        for piece in conversion::pieces(format) {
            match piece {
                Piece::Plain(bytes) => text.extend(bytes),
                Piece::Conversion(conversion) => conversion.write(arguments.next(), text),
            }
        }
        Some(())
    }
}

/// For each argument that `format` converts: the most bytes of it that are printed, if it is a string.
pub fn string_limits(format: &[u8]) -> Vec<Option<usize>> {
    let conversions = conversion::pieces(format).filter_map(|piece| match piece {
        Piece::Plain(_) => None,
        Piece::Conversion(conversion) => {
            Some((conversion.specifier == b's').then(|| conversion.precision.unwrap_or(CAPACITY)))
        }
    });
    conversions.collect()
}

/// Takes `length` bytes, and the padding after them.
fn take<'a>(records: &mut &'a [u8], length: usize) -> Option<&'a [u8]> {
    Some(&records.split_off(..length.checked_next_multiple_of(WORD)?)?[..length])
}

fn take_word(records: &mut &[u8]) -> Option<u64> {
    Some(u64::from_le_bytes(take(records, WORD)?.try_into().ok()?))
}

#[cfg(test)]
mod tests;
