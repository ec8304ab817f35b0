use std::cell::RefCell;
use std::io::{self, BufReader, BufWriter, Write};

use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::task::block_in_place;

use super::Error;

/// A column that holds JSON in a zstd frame.
#[derive(Clone, Debug, PartialEq)]
pub struct Packed<T>(pub T);

/// zstd's fastest. Higher levels save little on plans, and take megabytes of memory for each thread.
const LEVEL: i32 = 1;

pub fn compress(bytes: &[u8]) -> Vec<u8> {
    thread_local! {
        // Reused, because creating a compressor costs more than compressing a small chunk.
        static COMPRESSOR: RefCell<zstd::bulk::Compressor<'static>> =
            RefCell::new(zstd::bulk::Compressor::new(LEVEL).expect("a valid level"));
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

/// Larger JSON is streamed, off the async threads, and never held as text.
const MAX_TEXT: usize = 1 << 20;

/// Refuses to grow past [`MAX_TEXT`].
struct Text(Vec<u8>);

impl Write for Text {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.0.len() + bytes.len() > MAX_TEXT {
            Err(io::ErrorKind::FileTooLarge.into())
        } else {
            self.0.write(bytes)
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// `None` if the JSON is large.
pub fn to_small_json(value: &impl Serialize) -> Option<Vec<u8>> {
    let mut text = Text(Vec::new());
    serde_json::to_writer(&mut text, value).ok().map(|()| text.0)
}

/// Returns the writer when it has all of the JSON.
pub fn stream_json<W: Write>(value: &impl Serialize, mut writer: W) -> W {
    let mut buffered = BufWriter::new(&mut writer as &mut dyn Write);
    block_in_place(|| serde_json::to_writer(&mut buffered, value)).expect("plain data serialises");
    buffered.flush().expect("memory to write into");
    drop(buffered);
    writer
}

pub fn pack(value: &impl Serialize) -> Vec<u8> {
    let streamed = || stream_json(value, zstd::Encoder::new(Vec::new(), LEVEL)?).finish();
    to_small_json(value).map_or_else(|| streamed().expect("memory to compress into"), |json| compress(&json))
}

pub fn unpack<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Error> {
    let size = zstd::zstd_safe::get_frame_content_size(bytes).ok().flatten();
    let value = match size.is_some_and(|size| size <= MAX_TEXT as u64) {
        true => serde_json::from_slice(&decompress(bytes)?),
        false => block_in_place(|| {
            serde_json::from_reader(BufReader::new(zstd::Decoder::with_buffer(bytes).map_err(serde_json::Error::io)?))
        }),
    };
    value.map_err(|error| Error::Damaged(error.to_string()))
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
