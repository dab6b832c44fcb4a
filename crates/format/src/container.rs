//! The envelope of what lands on disk: a magic, a little-endian 32-bit version, a BLAKE3 checksum, and postcard.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Digest;
use crate::binary::Unreadable;

pub const VERSION: u32 = 1;

pub fn seal(magic: &[u8; 8], contents: &impl Serialize) -> Vec<u8> {
    let body = encode(contents);
    [magic.as_slice(), &VERSION.to_le_bytes(), &Digest::of_bytes(&body).0, &body].concat()
}

pub fn unseal<T: DeserializeOwned>(magic: &[u8; 8], bytes: &[u8]) -> Result<T, Unreadable> {
    let rest = bytes.strip_prefix(magic).ok_or(Unreadable::Foreign)?;
    let (version, rest) = rest.split_first_chunk().ok_or(Unreadable::Damaged)?;
    match (u32::from_le_bytes(*version), rest.split_first_chunk()) {
        (VERSION, Some((checksum, body))) if Digest::of_bytes(body) == Digest(*checksum) => decode(body),
        (VERSION, _) => Err(Unreadable::Damaged),
        (other, _) => Err(Unreadable::Version(other)),
    }
}

pub fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).expect("plain data serialises")
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Unreadable> {
    postcard::from_bytes(bytes).map_err(|_| Unreadable::Damaged)
}
