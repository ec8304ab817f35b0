//! Unpacking and decoding.

use std::borrow::Cow;
use std::io::Read;

use encoding_rs::{UTF_8, UTF_16BE, UTF_16LE};

use crate::analysis::plan::ReadError;
use crate::analysis::text::regex;

/// The default limit on an input's size, once unpacked.
pub const DEFAULT_LIMIT: usize = 512 << 20;

/// How a zip file begins.
pub const ZIP: &[u8] = b"PK\x03\x04";

/// Whether the bytes are gzip or zstd. The magic number is trusted over any header.
pub fn is_packed(bytes: &[u8]) -> bool {
    matches!(bytes, [0x1f, 0x8b, ..] | [0x28, 0xb5, 0x2f, 0xfd, ..])
}

/// Undoes compression: twice, for a `.gz` file that a client compressed again.
pub fn unpack(bytes: &[u8], limit: usize) -> Result<Cow<'_, [u8]>, ReadError> {
    let mut bytes = Cow::Borrowed(bytes);
    for _ in 0..2 {
        if !is_packed(&bytes) {
            break;
        }
        let (name, reader): (_, Box<dyn Read>) = if bytes[0] == 0x1f {
            ("gzip", Box::new(flate2::read::MultiGzDecoder::new(&bytes[..])))
        } else {
            ("zstd", Box::new(zstd::Decoder::new(&bytes[..]).map_err(|_| ReadError::Packing("zstd"))?))
        };
        let mut unpacked = Vec::new();
        reader.take(limit as u64 + 1).read_to_end(&mut unpacked).map_err(|_| ReadError::Packing(name))?;
        bytes = unpacked.into();
    }
    if bytes.len() > limit { Err(ReadError::TooLarge(limit)) } else { Ok(bytes) }
}

/// A zip, a plan that OpenTofu encrypted, or a pointer to a remote run.
pub fn is_saved_plan(bytes: &[u8]) -> bool {
    let start = String::from_utf8_lossy(&bytes[..bytes.len().min(4096)]);
    let is_wrapped = regex!(r#"^\{("remote_plan_format"|"(serial|meta)":.*"encrypted_data"):"#);
    bytes.starts_with(ZIP) || is_wrapped.is_match(&start)
}

/// The text, and whether any of it was not valid. A byte order mark overrides the encoding.
pub fn decode(bytes: &[u8]) -> (Cow<'_, str>, bool) {
    let encoding = match bytes {
        [1..=255, 0, 1..=255, 0, ..] => UTF_16LE,
        [0, 1..=255, 0, 1..=255, ..] => UTF_16BE,
        _ => UTF_8,
    };
    let (text, _, has_errors) = encoding.decode(bytes);
    (text, has_errors)
}
