//! Weights that a model keeps in files beside it.

use std::io::{self, Cursor, Read, Seek, SeekFrom};
use std::path::Path;

use super::proto::Tensor;
use crate::host::cache::hash;
use crate::model::MAX_FILE_BYTES;
use crate::model::error::Result;

/// The place where a model's external data lies.
#[derive(Clone, Copy)]
pub enum External<'a> {
    Folder(&'a Path),
    /// The content of its only such file.
    Bytes(&'a [u8]),
}

impl External<'_> {
    fn read(self, location: &str, offset: u64, length: Option<u64>, most: u64) -> io::Result<Vec<u8>> {
        match self {
            Self::Bytes(bytes) => read_part(Cursor::new(bytes), offset, length, most),
            Self::Folder(folder) => {
                let path = folder.join(location).canonicalize()?;
                if !path.starts_with(folder.join(".").canonicalize()?) || !path.is_file() {
                    return Err(io::Error::other("that is not a file inside the model's folder"));
                }
                read_part(std::fs::File::open(path)?, offset, length, most)
            }
        }
    }
}

fn read_part(mut file: impl Read + Seek, offset: u64, length: Option<u64>, most: u64) -> io::Result<Vec<u8>> {
    let available = file.seek(SeekFrom::End(0))?.saturating_sub(offset);
    let length = length.unwrap_or(available);
    if length > available.min(most) {
        return Err(io::Error::other("that file is cut short, or the weights are too many"));
    }
    let mut bytes = vec![0; length as usize];
    file.seek(SeekFrom::Start(offset))?;
    file.read_exact(&mut bytes).map(|()| bytes)
}

/// Gives each external tensor its bytes. Returns a hash of them, if there are any.
pub fn read_in(tensors: &mut [Tensor], external: External) -> Result<Option<u64>> {
    let (mut fingerprint, mut bytes_left) = (None, MAX_FILE_BYTES);
    for tensor in tensors.iter_mut().filter(|tensor| tensor.is_external) {
        let entry =
            |key: &str| tensor.external_data.iter().find(|entry| entry.key == key).map(|entry| &*entry.value);
        let number = |key| entry(key).map(str::parse::<u64>).transpose().map_err(io::Error::other);
        let location = entry("location").unwrap_or_default();
        let read = || external.read(location, number("offset")?.unwrap_or(0), number("length")?, bytes_left);
        let bytes =
            read().map_err(|error| format!("tensor '{}' is kept in {location}: {error}", tensor.name))?;
        bytes_left -= bytes.len() as u64;
        fingerprint = Some(hash((fingerprint, &bytes)));
        (tensor.raw, tensor.is_external) = (bytes, false);
    }
    Ok(fingerprint)
}
