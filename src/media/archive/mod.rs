//! Comic archives. An entry's name is only ever bytes that are copied, never a path.

mod header;
mod writer;

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use rawzip::{CompressionMethod, FileReader, ZipArchive, ZipArchiveEntryWayfinder};

pub(crate) use header::Header;
pub(crate) use writer::{Packed, write};

use super::Cause;
use super::picture::is_stand_in;
use crate::{Error, Result};

pub(crate) const MOST_ENTRIES: usize = 65_535;
const MOST_BYTES: u64 = 8 << 30;
const LARGEST_ENTRY: u64 = 512 << 20;

pub(crate) fn has_comic_name(path: &Path) -> bool {
    path.extension().is_some_and(|own| own.eq_ignore_ascii_case("cbz"))
}

fn is_zip(path: &Path) -> bool {
    let mut start = [0; 4];
    path.is_file()
        && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && start == *b"PK\x03\x04"
}

/// For a file in a folder. One that turns out to be no zip must fail, and not be passed over.
pub(crate) fn is_comic(path: &Path) -> bool {
    has_comic_name(path) && path.is_file() && !is_stand_in(path)
}

/// For a file that was named. Many a `.cbr` is a zip.
pub(crate) fn is_archive(path: &Path) -> bool {
    let is_named_so = |kinds: &[&str]| {
        path.extension().is_some_and(|own| kinds.iter().any(|kind| own.eq_ignore_ascii_case(kind)))
    };
    is_named_so(&["cbz", "cbr", "cb7", "cbt"]) && !path.is_dir() || is_named_so(&["zip"]) && is_zip(path)
}

pub(crate) struct Entry {
    pub header: Header,
    /// Its length when it is unpacked.
    bytes: u64,
    crc32: u32,
    method: CompressionMethod,
    place: ZipArchiveEntryWayfinder,
}

pub(crate) struct Archive {
    path: PathBuf,
    zip: ZipArchive<FileReader>,
    pub entries: Vec<Entry>,
}

impl Archive {
    pub fn open(path: &Path) -> Result<Self> {
        Self::list(path).map_err(|cause| Error::file(path, cause))
    }

    fn list(path: &Path) -> Result<Self, Cause> {
        let (mut buffer, mut entries) = (vec![0; 4 << 16], Vec::new());
        let zip = ZipArchive::from_file(File::open(path)?, &mut buffer)
            .map_err(|_| "it is cut off, or is no zip archive; of comic archives only CBZ is read")?;
        let mut records = zip.entries(&mut buffer);
        while let Some(record) = records.next_entry()? {
            if record.flags().is_encrypted() {
                return Err("it is locked with a password".into());
            }
            if entries.len() == MOST_ENTRIES {
                return Err(format!("it has more than {MOST_ENTRIES} entries, which is the limit").into());
            }
            entries.push(Entry {
                header: Header::of(&record),
                bytes: record.uncompressed_size_hint(),
                crc32: record.crc32(),
                method: record.compression_method(),
                place: record.wayfinder(),
            });
        }
        if entries.len() as u64 != zip.entries_hint() {
            return Err("its list of entries is damaged".into());
        }
        if entries.iter().any(|entry| entry.bytes > LARGEST_ENTRY)
            || entries.iter().map(|entry| entry.bytes).sum::<u64>() > MOST_BYTES
        {
            return Err("it unpacks past the limit of 512 MiB an entry and 8 GiB in all".into());
        }
        Ok(Self { path: path.into(), zip, entries })
    }

    /// For messages.
    pub fn name_of(&self, entry: &Entry) -> PathBuf {
        format!("{}: {}", self.path.display(), String::from_utf8_lossy(&entry.header.name)).into()
    }

    pub fn comment(&self) -> Result<Vec<u8>> {
        let mut comment = Vec::new();
        self.zip.comment().read_to_end(&mut comment).map_err(|error| Error::file(&self.path, error))?;
        Ok(comment)
    }

    /// Up to `most` of an entry's first bytes, unchecked.
    pub fn start_of(&self, entry: &Entry, most: u64) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.read_into(entry, most, &mut bytes).map(|()| bytes)
    }

    /// Returns what can be read of an entry, if that is anything.
    pub fn salvage(&self, entry: &Entry) -> Option<Vec<u8>> {
        let mut bytes = Vec::new();
        let read = self.read_into(entry, entry.bytes, &mut bytes);
        (read.is_ok() || !bytes.is_empty()).then_some(bytes)
    }

    fn read_into(&self, entry: &Entry, most: u64, bytes: &mut Vec<u8>) -> Result<()> {
        let mut read = || -> Result<_, Cause> {
            let packed = self.zip.get_entry(entry.place)?.reader();
            let plain: Box<dyn Read> = match entry.method {
                CompressionMethod::STORE => Box::new(packed),
                CompressionMethod::DEFLATE => Box::new(flate2::read::DeflateDecoder::new(packed)),
                other => {
                    return Err(format!(
                        "its compression, {other}, is not supported; pack it again as an ordinary zip"
                    )
                    .into());
                }
            };
            Ok(plain.take(most).read_to_end(bytes).map(drop)?)
        };
        read().map_err(|cause| Error::file(&self.name_of(entry), cause))
    }

    /// It stops at the stated length, so a false one cannot get past the limits.
    pub fn unpack(&self, entry: &Entry) -> Result<Vec<u8>> {
        let bytes = self.start_of(entry, entry.bytes + 1)?;
        if (bytes.len() as u64, crc32fast::hash(&bytes)) != (entry.bytes, entry.crc32) {
            return Err(Error::file(
                &self.name_of(entry),
                "it is damaged: its length or its checksum is wrong",
            ));
        }
        Ok(bytes)
    }
}
