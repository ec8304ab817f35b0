//! The buffer that a request body is read into.

use std::ops::Deref;

use bytes::Bytes;
use memmap2::MmapMut;

/// Bodies of this size or more use huge pages, because page faults would take longer than the upload itself.
const LARGE: usize = 8 << 20;

pub enum Buffer {
    /// With the most bytes that it will be given.
    Growing(Vec<u8>, usize),
    /// Memory on huge pages where available, and the number of bytes filled. Pages that are not filled cost nothing.
    Mapped(MmapMut, usize),
}

impl Buffer {
    /// `length` is the body's Content-Length, which hyper enforces.
    pub fn new(length: Option<usize>, limit: usize) -> Self {
        match length {
            Some(length) if length < LARGE => Self::Growing(Vec::with_capacity(length), length),
            Some(length) => Self::mapped(&[], length).unwrap_or(Self::Growing(Vec::new(), length)),
            None => Self::Growing(Vec::new(), limit),
        }
    }

    fn mapped(beginning: &[u8], capacity: usize) -> Option<Self> {
        let mut map = MmapMut::map_anon(capacity).ok()?;
        #[cfg(target_os = "linux")]
        let _ = map.advise(memmap2::Advice::HugePage);
        map[..beginning.len()].copy_from_slice(beginning);
        Some(Self::Mapped(map, beginning.len()))
    }

    pub fn push(&mut self, chunk: &[u8]) {
        if let Self::Growing(bytes, most) = self
            && bytes.len() + chunk.len() >= LARGE
            && let Some(mapped) = Self::mapped(bytes, *most)
        {
            *self = mapped;
        }
        match self {
            Self::Growing(bytes, _) => bytes.extend_from_slice(chunk),
            Self::Mapped(map, filled) => {
                map[*filled..][..chunk.len()].copy_from_slice(chunk);
                *filled += chunk.len();
            }
        }
    }

    /// Has the kernel clear the pages for the next `length` bytes now, which `push` would otherwise wait for.
    #[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
    pub fn prefault(&self, length: usize) {
        #[cfg(target_os = "linux")]
        if let Self::Mapped(map, filled) = self {
            let _ = map.advise_range(memmap2::Advice::PopulateWrite, *filled, length.min(map.len() - filled));
        }
    }

    pub fn finish(self) -> Bytes {
        match self {
            Self::Growing(bytes, _) => bytes.into(),
            Self::Mapped(map, filled) => Bytes::from_owner(map).slice(..filled),
        }
    }
}

impl Deref for Buffer {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Growing(bytes, _) => bytes,
            Self::Mapped(map, filled) => &map[..*filled],
        }
    }
}
