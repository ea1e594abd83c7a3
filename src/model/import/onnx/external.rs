//! Weights that a model keeps in files beside it.

use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use super::proto::Tensor;
use crate::host::cache::hash;
use crate::model::MAX_FILE_BYTES;

/// Gives each external tensor its bytes. Returns a hash of them, if there are any.
pub fn read_in(tensors: &mut [Tensor], folder: Option<&Path>) -> Result<Option<u64>, String> {
    let (mut fingerprint, mut bytes_left) = (None, MAX_FILE_BYTES);
    let Some(folder) = folder else { return Ok(None) };
    for tensor in tensors.iter_mut().filter(|tensor| tensor.is_external) {
        let entry =
            |key: &str| tensor.external_data.iter().find(|entry| entry.key == key).map(|entry| &*entry.value);
        let number = |key| entry(key).map(str::parse::<u64>).transpose().map_err(io::Error::other);
        let location = entry("location").unwrap_or_default();
        let read = || {
            let path = folder.join(location).canonicalize()?;
            if !path.starts_with(folder.join(".").canonicalize()?) || !path.is_file() {
                return Err(io::Error::other("that is not a file inside the model's folder"));
            }
            let (mut file, offset) = (std::fs::File::open(path)?, number("offset")?.unwrap_or(0));
            let available = file.metadata()?.len().saturating_sub(offset);
            let length = number("length")?.unwrap_or(available);
            if length > available.min(bytes_left) {
                return Err(io::Error::other("that file is cut short, or the weights are too many"));
            }
            let mut bytes = vec![0; length as usize];
            file.seek(SeekFrom::Start(offset))?;
            file.read_exact(&mut bytes).map(|()| bytes)
        };
        let bytes =
            read().map_err(|error| format!("tensor '{}' is kept in {location}: {error}", tensor.name))?;
        bytes_left -= bytes.len() as u64;
        fingerprint = Some(hash((fingerprint, &bytes)));
        (tensor.raw, tensor.is_external) = (bytes, false);
    }
    Ok(fingerprint)
}
