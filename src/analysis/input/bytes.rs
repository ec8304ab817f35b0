//! Unpacking and decoding.

use std::borrow::Cow;
use std::io::{self, Read};

use encoding_rs::{UTF_8, UTF_16BE, UTF_16LE};

use crate::analysis::plan::ReadError;
use crate::analysis::text::regex;

/// The default limit on an input's size, once unpacked.
pub const DEFAULT_LIMIT: usize = 512 << 20;

/// The size up to which the buffer for unpacked bytes grows in steps.
const MAX_GROWING: usize = 16 << 20;

const CHUNK: usize = 256 << 10;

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
        let (name, reader) = decoder(&bytes)?;
        bytes = read_at_most(reader, limit + 1).map_err(|_| ReadError::Packing(name))?.into();
    }
    if bytes.len() > limit { Err(ReadError::TooLarge(limit)) } else { Ok(bytes) }
}

/// Undoes one compression, a chunk at a time.
pub fn unpack_in_chunks(
    packed: &[u8],
    limit: usize,
) -> Result<impl Iterator<Item = Result<Vec<u8>, ReadError>>, ReadError> {
    let ((name, mut reader), mut length) = (decoder(packed)?, 0);
    Ok(std::iter::from_fn(move || {
        let mut chunk = Vec::with_capacity(CHUNK);
        let read = reader.by_ref().take(CHUNK as u64).read_to_end(&mut chunk);
        length += chunk.len();
        match read {
            _ if length > limit => Some(Err(ReadError::TooLarge(limit))),
            Err(_) => Some(Err(ReadError::Packing(name))),
            Ok(read) => (read > 0).then_some(Ok(chunk)),
        }
    }))
}

/// With the format's name.
fn decoder(packed: &[u8]) -> Result<(&'static str, Box<dyn Read + '_>), ReadError> {
    Ok(if packed.starts_with(&[0x1f]) {
        ("gzip", Box::new(flate2::read::MultiGzDecoder::new(packed)))
    } else {
        ("zstd", Box::new(zstd::Decoder::new(packed).map_err(|_| ReadError::Packing("zstd"))?))
    })
}

/// A buffer that grows is copied, which doubles its memory. So a large one is reserved whole: pages that are never
/// written cost nothing.
fn read_at_most(reader: impl Read, most: usize) -> io::Result<Vec<u8>> {
    let (mut reader, mut bytes) = (reader.take(most as u64), Vec::new());
    if reader.by_ref().take(MAX_GROWING as u64).read_to_end(&mut bytes)? == MAX_GROWING {
        // The system may refuse a very high limit, and then the buffer keeps growing.
        let _ = bytes.try_reserve_exact(most - bytes.len());
        reader.read_to_end(&mut bytes)?;
    }
    Ok(bytes)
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_endless_input_takes_no_more_memory_than_the_limit() {
        let most = 2 * MAX_GROWING + 1;
        let bytes = read_at_most(io::repeat(b' '), most).unwrap();
        assert_eq!((bytes.len(), bytes.capacity()), (most, most));
    }

    #[test]
    fn an_input_of_any_size_below_the_limit_is_read_whole() {
        for size in [0, MAX_GROWING - 1, MAX_GROWING, MAX_GROWING + 1] {
            assert_eq!(read_at_most(io::repeat(b' ').take(size as u64), DEFAULT_LIMIT).unwrap().len(), size);
        }
    }
}
