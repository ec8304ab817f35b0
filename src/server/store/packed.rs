use std::cell::RefCell;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Error;

/// A column that holds JSON in a zstd frame.
#[derive(Clone, Debug, PartialEq)]
pub struct Packed<T>(pub T);

pub fn compress(bytes: &[u8]) -> Vec<u8> {
    thread_local! {
        // Reused, because creating a compressor costs more than compressing a small chunk.
        static COMPRESSOR: RefCell<zstd::bulk::Compressor<'static>> =
            RefCell::new(zstd::bulk::Compressor::new(zstd::DEFAULT_COMPRESSION_LEVEL).expect("a valid level"));
    }
    let mut packed =
        COMPRESSOR.with_borrow_mut(|compressor| compressor.compress(bytes)).expect("memory to compress into");
    packed.shrink_to_fit();
    packed
}

pub fn decompress(bytes: &[u8]) -> Result<Vec<u8>, Error> {
    thread_local! {
        static DECOMPRESSOR: RefCell<zstd::bulk::Decompressor<'static>> = RefCell::default();
    }
    let damaged = |why: &dyn std::fmt::Display| Error::Damaged(why.to_string());
    let size = zstd::zstd_safe::get_frame_content_size(bytes).ok().flatten().and_then(|size| u32::try_from(size).ok());
    let size = size.ok_or_else(|| damaged(&"a frame does not give its size"))?;
    DECOMPRESSOR
        .with_borrow_mut(|decompressor| decompressor.decompress(bytes, size as usize))
        .map_err(|error| damaged(&error))
}

pub fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("plain data serialises")
}

pub fn pack(value: &impl Serialize) -> Vec<u8> {
    compress(to_json(value).as_bytes())
}

pub fn unpack<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Error> {
    serde_json::from_slice(&decompress(bytes)?).map_err(|error| Error::Damaged(error.to_string()))
}

impl<T: DeserializeOwned> TryFrom<Vec<u8>> for Packed<T> {
    type Error = Error;

    fn try_from(bytes: Vec<u8>) -> Result<Self, Error> {
        unpack(&bytes).map(Self)
    }
}

impl<T> std::ops::Deref for Packed<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

/// A column that holds JSON as text.
#[derive(Clone, Debug)]
pub struct Json<T>(pub T);

impl<T: DeserializeOwned> TryFrom<String> for Json<T> {
    type Error = serde_json::Error;

    fn try_from(text: String) -> serde_json::Result<Self> {
        serde_json::from_str(&text).map(Self)
    }
}

impl<T> std::ops::Deref for Json<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}
