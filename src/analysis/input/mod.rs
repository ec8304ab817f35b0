//! From the bytes that a pipeline sent to the plan's JSON, whatever was done to them on the way.

pub mod apply;
pub mod console;
#[cfg(any(test, fuzzing))]
pub mod fuzzing;
pub mod log;
pub mod printed;
#[cfg(test)]
mod properties;

use std::borrow::{Cow};
use std::collections::{HashSet};
use std::io::{Read};

use self::{printed};
use super::plan::scan::{Tokens, self};
use super::plan::{ReadError};
use super::text::{regex};



/// The default limit on an input's size, once unpacked.
pub const DEFAULT_LIMIT: usize = 512 << 20;

/// Whether the bytes are gzip or zstd. What they begin with is trusted over any header.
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

/// Decodes UTF-8 or UTF-16, with or without a byte order mark.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, ReadError> {
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        let units = bytes.as_chunks::<2>().0.iter().map(|pair| unit(*pair));
        char::decode_utf16(units).collect::<Result<String, _>>().map(Cow::Owned).map_err(|_| ReadError::Encoding)
    };
    match bytes {
        [b'P', b'K', 3, 4, ..] => Err(ReadError::SavedPlan),
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [1..=255, 0, 1..=255, 0, ..] => utf16(bytes, u16::from_le_bytes),
        [0, 1..=255, 0, 1..=255, ..] => utf16(bytes, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => {
            str::from_utf8(rest).map(Cow::Borrowed).map_err(|_| ReadError::Encoding)
        }
    }
}

/// Decodes a log, in which a stray byte from some other program does no harm.
pub fn decode_log(bytes: &[u8]) -> Cow<'_, str> {
    decode(bytes).unwrap_or_else(|_| String::from_utf8_lossy(bytes))
}

/// Decodes a plan. A stray byte is put up with around printed text, but never inside JSON.
pub fn decode_plan(bytes: &[u8]) -> Result<Cow<'_, str>, ReadError> {
    match decode(bytes) {
        Err(ReadError::Encoding) if memchr::memmem::find(bytes, b"\"format_version\"").is_none() => {
            Ok(decode_log(bytes))
        }
        decoded => decoded,
    }
}

/// The plan that a text holds, as compact JSON.
pub fn plan_json(text: &str) -> Result<Cow<'_, str>, ReadError> {
    let text = text.trim_end_matches(|c: char| c.is_whitespace() || c == '\x1a' || c == '\0');
    let trimmed = text.trim_start();
    if trimmed.is_empty() {
        return Err(ReadError::Empty);
    }
    let is_alone = trimmed.starts_with("{\"format_version\":\"") && memchr::memchr(b'\n', trimmed.as_bytes()).is_none();
    if is_alone {
        return Ok(trimmed.into());
    }
    // A log may hold printed plans beside JSON, which is then not always a plan.
    if regex!(
        r"will perform the following actions|[0-9] to add, [0-9]|No changes\.|Changes to Outputs:|\x22tf-path\x22"
    )
    .is_match(text)
    {
        match printed::to_json(text) {
            Err(ReadError::NotAPlan | ReadError::TooManyLines) if text.contains("\"format_version\"") => {}
            read => return read.map(Cow::Owned),
        }
    }
    match embedded_plans(text)[..] {
        [json] => Ok(scan::minified(json).into()),
        [] if trimmed.starts_with('{') && !trimmed.contains("\"@level\"") => Ok(trimmed.into()),
        [] => printed::to_json(text).map(Cow::Owned),
        ref several => Err(ReadError::Several(several.len())),
    }
}

/// The JSON plans that start a line, among the lines that wrappers print around them.
fn embedded_plans(text: &str) -> Vec<&str> {
    let opening = regex!(r#"(?m)^(?:\d{4}-\d\d-\d\dT[\d:.]+Z |\x1b\[[0-9;]*m|[ \t\u{feff}])*\{\s*"[a-z_]+"\s*:"#);
    let (mut plans, mut seen, mut at) = (Vec::new(), HashSet::new(), 0);
    while let Some(found) = opening.find_at(text, at) {
        let rest = &text[found.start() + found.as_str().find('{').unwrap_or_default()..];
        let mut tokens = Tokens::new(rest);
        let json = tokens.next().and_then(|first| rest.get(tokens.finish(&first))).unwrap_or(rest);
        if json.contains("\"format_version\"") && seen.insert(json) {
            plans.push(json);
        }
        at = text.len() - rest.len() + json.len();
    }
    plans
}
