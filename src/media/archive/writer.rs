//! Writes a zip. The crates for that tidy names and choose flags of their own, which garbles names outside ASCII.

use std::io::Write;

use super::header::{Header, ZIP64_FIELD};
use crate::media::Cause;

/// A field that is too small holds this, and the true value is in a ZIP64 record.
const SEE_ZIP64: u32 = u32::MAX;
const PLAIN_VERSION: u16 = 20;
const ZIP64_VERSION: u16 = 45;
const DEFLATE: u16 = 8;

/// An entry whose content is as the archive will store it.
pub(crate) struct Packed {
    pub header: Header,
    data: Vec<u8>,
    length: usize,
    crc32: u32,
}

impl Packed {
    pub fn new(header: Header, content: Vec<u8>) -> Self {
        let (length, crc32) = (content.len(), crc32fast::hash(&content));
        let deflated = header.is_deflated.then(|| {
            let mut packer = flate2::write::DeflateEncoder::new(Vec::new(), flate2::Compression::new(3));
            packer
                .write_all(&content)
                .and_then(|()| packer.finish())
                .expect("writing to memory does not fail")
        });
        Self { header, data: deflated.unwrap_or(content), length, crc32 }
    }

    /// Returns the fields that its two headers share, and its extra fields with any `far_offset` among them.
    fn fields(&self, far_offset: Option<u64>) -> Result<[Vec<u8>; 2], Cause> {
        let Header { name, flags, time_and_date: [time, date], is_deflated, extra_fields, .. } = &self.header;
        let zip64 = far_offset.map(|offset| (ZIP64_FIELD, offset.to_le_bytes().into()));
        let mut extra = Vec::new();
        for (id, data) in extra_fields.iter().chain(&zip64) {
            extra.extend([&shorts([*id, data.len().try_into()?]), &data[..]].concat());
        }
        let version = if far_offset.is_some() { ZIP64_VERSION } else { PLAIN_VERSION };
        let [stored, plain] = [self.data.len(), self.length]
            .map(|bytes| u32::try_from(bytes).ok().filter(|&bytes| bytes < SEE_ZIP64));
        let (stored, plain) = stored.zip(plain).ok_or("a page would take over 4 GiB")?;
        let shared = [
            shorts([version, *flags, if *is_deflated { DEFLATE } else { 0 }, *time, *date]),
            longs([self.crc32, stored, plain]),
            shorts([name.len().try_into()?, extra.len().try_into()?]),
        ];
        Ok([shared.concat(), extra])
    }
}

fn shorts<const N: usize>(values: [u16; N]) -> Vec<u8> {
    values.map(u16::to_le_bytes).concat()
}

fn longs<const N: usize>(values: [u32; N]) -> Vec<u8> {
    values.map(u32::to_le_bytes).concat()
}

fn narrowed(value: u64) -> u32 {
    value.try_into().unwrap_or(SEE_ZIP64)
}

pub(crate) fn write(
    entries: impl Iterator<Item = crate::Result<Packed>>,
    comment: &[u8],
    mut output: impl Write,
) -> Result<(), Cause> {
    let (mut directory, mut offset, mut count) = (Vec::new(), 0u64, 0u64);
    for entry in entries {
        let entry = entry?;
        let Header { name, made_by, attributes, comment, .. } = &entry.header;
        let [shared, extra] = entry.fields(None)?;
        let local = [&b"PK\x03\x04"[..], &shared, name, &extra].concat();
        output.write_all(&local).and_then(|()| output.write_all(&entry.data))?;

        let [shared, extra] = entry.fields((narrowed(offset) == SEE_ZIP64).then_some(offset))?;
        let start = shorts([*made_by]);
        let end = [shorts([comment.len().try_into()?, 0, 0]), longs([*attributes, narrowed(offset)])];
        directory
            .extend([&b"PK\x01\x02"[..], &start, &shared, &end.concat(), name, &extra, comment].concat());
        (offset, count) = (offset + (local.len() + entry.data.len()) as u64, count + 1);
    }
    let (length, short_count) = (directory.len() as u64, count.try_into().unwrap_or(u16::MAX));
    if narrowed(offset + length) == SEE_ZIP64 || short_count == u16::MAX {
        const RECORD_BYTES: u64 = 44;
        let totals = [count, count, length, offset].map(u64::to_le_bytes).concat();
        directory.extend(
            [&b"PK\x06\x06"[..], &RECORD_BYTES.to_le_bytes(), &shorts([ZIP64_VERSION; 2]), &[0; 8], &totals]
                .concat(),
        );
        directory
            .extend([&b"PK\x06\x07"[..], &[0; 4], &(offset + length).to_le_bytes(), &longs([1])].concat());
    }
    let counts = shorts([0, 0, short_count, short_count]);
    let places = longs([narrowed(length), narrowed(offset)]);
    directory.extend(
        [&b"PK\x05\x06"[..], &counts, &places, &shorts([comment.len().try_into()?]), comment].concat(),
    );
    Ok(output.write_all(&directory)?)
}
