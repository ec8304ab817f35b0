//! The buffer that a request body is read into.

use bytes::Bytes;
use memmap2::MmapMut;

/// Bodies of this size or more use huge pages, because page faults would take longer than the upload itself.
const LARGE: usize = 8 << 20;

pub enum Buffer {
    Growing(Vec<u8>),
    /// Memory on huge pages where available, and the number of bytes filled.
    Mapped(MmapMut, usize),
}

impl Buffer {
    /// `length` is the body's Content-Length, which hyper enforces, or 0.
    pub fn for_length(length: usize) -> Self {
        match (length >= LARGE).then(|| MmapMut::map_anon(length)) {
            Some(Ok(map)) => {
                #[cfg(target_os = "linux")]
                let _ = map.advise(memmap2::Advice::HugePage);
                Self::Mapped(map, 0)
            }
            _ => Self::Growing(Vec::with_capacity(length)),
        }
    }

    pub fn push(&mut self, chunk: &[u8]) {
        match self {
            Self::Growing(bytes) => bytes.extend_from_slice(chunk),
            Self::Mapped(map, filled) => {
                map[*filled..][..chunk.len()].copy_from_slice(chunk);
                *filled += chunk.len();
            }
        }
    }

    pub fn finish(self) -> Bytes {
        match self {
            Self::Growing(bytes) => bytes.into(),
            Self::Mapped(map, filled) => Bytes::from_owner(map).slice(..filled),
        }
    }
}
