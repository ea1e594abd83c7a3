//! All that a zip says of an entry besides its content.

use rawzip::time::{DosDateTime, UtcDateTime};
use rawzip::{CompressionMethod, ZipFileHeaderRecord};

const UTF8_FLAG: u16 = 1 << 11;
/// The extra field for lengths and offsets past 4 GiB, which the writer makes afresh.
pub(super) const ZIP64_FIELD: u16 = 0x0001;
/// Info-ZIP's extra field: a version, the checksum of the stored name, and the name in UTF-8.
const UNICODE_PATH_FIELD: u16 = 0x7075;
const MADE_ON_UNIX: u16 = 3 << 8 | 20;
const ORDINARY_FILE: u32 = 0o100_644 << 16;

/// Readers decode a name by the flag, the system and the extra fields together, so all are kept as they were.
#[derive(Clone)]
pub(crate) struct Header {
    pub name: Vec<u8>,
    pub(super) flags: u16,
    /// The system and the version of the program that wrote it.
    pub(super) made_by: u16,
    pub(super) attributes: u32,
    pub(super) time_and_date: [u16; 2],
    pub(super) is_deflated: bool,
    pub(super) extra_fields: Vec<(u16, Vec<u8>)>,
    pub(super) comment: Vec<u8>,
}

fn packed(time: DosDateTime) -> [u16; 2] {
    [time.packed_time(), time.packed_date()]
}

impl Header {
    pub(super) fn of(record: &ZipFileHeaderRecord) -> Self {
        let fields = record.extra_fields().map(|(id, data)| (id.as_u16(), data.into()));
        Self {
            name: record.file_path().as_bytes().into(),
            flags: record.flags().bits() & UTF8_FLAG,
            made_by: record.version_made_by().as_u16(),
            attributes: record.external_attributes(),
            time_and_date: packed(record.last_modified_dos()),
            is_deflated: record.compression_method() == CompressionMethod::DEFLATE,
            extra_fields: fields.filter(|field| field.0 != ZIP64_FIELD).collect(),
            comment: record.comment().as_bytes().into(),
        }
    }

    /// For a file that was in no archive.
    pub fn new(name: &str, modified: std::time::SystemTime) -> Self {
        let seconds = modified.duration_since(std::time::UNIX_EPOCH).map_or(0, |age| age.as_secs());
        Self {
            name: name.into(),
            flags: UTF8_FLAG,
            made_by: MADE_ON_UNIX,
            attributes: ORDINARY_FILE,
            time_and_date: packed((&UtcDateTime::from_unix(seconds as i64)).into()),
            is_deflated: false,
            extra_fields: Vec::new(),
            comment: Vec::new(),
        }
    }

    /// Puts `ending` in the place of the name's last `cut` bytes, which must be ASCII.
    pub fn replace_ending(&mut self, cut: usize, ending: &str) {
        let replace = |name: &[u8]| [&name[..name.len().saturating_sub(cut)], ending.as_bytes()].concat();
        self.name = replace(&self.name);
        for (_, data) in self.extra_fields.iter_mut().filter(|field| field.0 == UNICODE_PATH_FIELD) {
            let name = replace(data.get(5..).unwrap_or_default());
            *data = [&[1][..], &crc32fast::hash(&self.name).to_le_bytes(), &name].concat();
        }
    }
}
