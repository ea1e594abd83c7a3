//! Comic archives. An entry's name is only ever bytes that are copied, never a path.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use rawzip::path::EntryPath;
use rawzip::time::UtcDateTime;
use rawzip::{
    CompressionMethod, DataDescriptorOutput, FileReader, ZipArchive, ZipArchiveEntryWayfinder,
    ZipArchiveWriter,
};

use super::Cause;
use crate::{Error, Result};

const MOST_ENTRIES: usize = 65_535;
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

/// For a file in a folder. Many a `.cbz` is a RAR.
pub(crate) fn is_comic(path: &Path) -> bool {
    has_comic_name(path) && is_zip(path)
}

/// For a file that was named. Many a `.cbr` is a zip.
pub(crate) fn is_archive(path: &Path) -> bool {
    let is_named_so = |kinds: &[&str]| {
        path.extension().is_some_and(|own| kinds.iter().any(|kind| own.eq_ignore_ascii_case(kind)))
    };
    is_named_so(&["cbz", "cbr", "cb7", "cbt"]) || is_named_so(&["zip"]) && is_zip(path)
}

#[derive(Clone)]
pub(crate) struct Entry {
    pub name: Vec<u8>,
    is_utf8: bool,
    /// Unpacked.
    bytes: u64,
    crc32: u32,
    method: CompressionMethod,
    modified: Option<UtcDateTime>,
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
            let time = record.last_modified_dos();
            entries.push(Entry {
                name: record.file_path().as_bytes().into(),
                is_utf8: record.flags().is_utf8(),
                bytes: record.uncompressed_size_hint(),
                crc32: record.crc32(),
                method: record.compression_method(),
                modified: UtcDateTime::from_components(
                    time.year(),
                    time.month(),
                    time.day(),
                    time.hour(),
                    time.minute(),
                    time.second(),
                    0,
                ),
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
        format!("{}: {}", self.path.display(), String::from_utf8_lossy(&entry.name)).into()
    }

    /// It stops at the stated length, so a false one cannot get past the limits.
    pub fn unpack(&self, entry: &Entry) -> Result<Vec<u8>> {
        let unpack = || -> Result<_, Cause> {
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
            let mut bytes = Vec::new();
            plain.take(entry.bytes + 1).read_to_end(&mut bytes)?;
            if (bytes.len() as u64, crc32fast::hash(&bytes)) != (entry.bytes, entry.crc32) {
                return Err("it is damaged: its length or its checksum is wrong".into());
            }
            Ok(bytes)
        };
        unpack().map_err(|cause| Error::file(&self.name_of(entry), cause))
    }

    /// A new archive with this one's comment, and `entries` with their contents.
    pub fn rewrite(
        &self,
        entries: impl Iterator<Item = Result<(Entry, Vec<u8>)>>,
        output: impl Write,
    ) -> Result<(), Cause> {
        let (mut writer, mut comment) = (ZipArchiveWriter::new(output), Vec::new());
        self.zip.comment().read_to_end(&mut comment)?;
        writer.set_comment(comment);
        for entry in entries {
            let (Entry { name, is_utf8, modified, .. }, contents) = entry?;
            let path = match str::from_utf8(&name) {
                // Only this way can say that a name is UTF-8, but it would also tidy the name.
                Ok(text) if is_utf8 && rawzip::path::ZipFilePath::from_str(text).as_str() == text => {
                    EntryPath::conformant(text)
                }
                _ => EntryPath::verbatim(&name[..]),
            };
            let modified = modified.unwrap_or(UtcDateTime::from_unix(0));
            if name.ends_with(b"/") && contents.is_empty() {
                writer.new_dir(path).last_modified(modified).create()?;
                continue;
            }
            // Lengths follow the data here, which some readers allow only for deflated entries.
            let file =
                writer.new_file(path).last_modified(modified).compression_method(CompressionMethod::DEFLATE);
            let mut packer = flate2::write::DeflateEncoder::new(file.start()?.0, flate2::Compression::none());
            io::copy(&mut &contents[..], &mut packer)?;
            packer
                .finish()?
                .finish(DataDescriptorOutput::new(crc32fast::hash(&contents), contents.len() as u64))?;
        }
        Ok(writer.finish().map(drop)?)
    }
}
