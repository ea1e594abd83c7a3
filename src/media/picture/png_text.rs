//! PNG's text chunks. They are copied as they are, since some programs read only one kind of them.

use std::io::{Read, Write};

use png::chunk::{self, ChunkType};

use super::exif::Exif;
use super::png_chunks::{Chunk, chunks};
use super::xmp::Xmp;
use super::{Cause, Metadata, iptc};

const XMP: &[u8] = b"XML:com.adobe.xmp";
/// ImageMagick's way to store other formats' blocks, which ExifTool follows.
const PROFILE: &[u8] = b"Raw profile type ";
const LONGEST_TEXT: u64 = 16 << 20;

#[derive(Clone)]
pub(super) struct TextChunk {
    kind: ChunkType,
    data: Vec<u8>,
}

impl TextChunk {
    pub fn keyword(&self) -> &[u8] {
        self.data.split(|&byte| byte == 0).next().unwrap_or_default()
    }

    /// Whether it only says what wrote the file, and when.
    pub fn is_routine(&self) -> bool {
        self.keyword() == b"Software" || self.keyword().starts_with(b"date:")
    }

    fn text(&self) -> Option<Vec<u8>> {
        let rest = self.data.get(self.keyword().len() + 1..)?;
        let (is_compressed, text) = match self.kind {
            chunk::zTXt => (true, rest.get(1..)?),
            chunk::iTXt => (*rest.first()? == 1, rest.get(2..)?.splitn(3, |&byte| byte == 0).nth(2)?),
            _ => (false, rest),
        };
        if !is_compressed {
            return Some(text.into());
        }
        let mut plain = Vec::new();
        let length = flate2::read::ZlibDecoder::new(text).take(LONGEST_TEXT).read_to_end(&mut plain).ok()?;
        ((length as u64) < LONGEST_TEXT).then_some(plain)
    }

    /// A line each for its name and its length, and then hexadecimal digits.
    fn profile(&self) -> Option<Vec<u8>> {
        let digits: String = String::from_utf8(self.text()?).ok()?.trim_start().lines().skip(2).collect();
        hex::decode(digits.trim()).ok()
    }
}

fn text_chunks(file: &[u8]) -> impl Iterator<Item = TextChunk> {
    let is_text = |own: &Chunk| [chunk::tEXt, chunk::zTXt, chunk::iTXt].contains(&own.kind);
    chunks(file).filter(is_text).map(|own| TextChunk { kind: own.kind, data: own.data.into() })
}

pub(super) fn read(file: &[u8], metadata: &mut Metadata) {
    let Metadata { exif, xmp, iptc, png_text, .. } = metadata;
    for chunk in text_chunks(file) {
        match chunk.keyword().strip_prefix(PROFILE) {
            None if chunk.keyword() == XMP => *xmp = xmp.take().or_else(|| Xmp::new(&chunk.text()?)),
            Some(b"xmp") => *xmp = xmp.take().or_else(|| Xmp::new(&chunk.profile()?)),
            Some(b"exif" | b"APP1") => *exif = exif.take().or_else(|| Exif::new(chunk.profile()?)),
            Some(b"iptc" | b"8bim") => {
                let unwrap = |block: Vec<u8>| {
                    if block.starts_with(b"8BIM") { iptc::from_resources(&block) } else { Some(block) }
                };
                *iptc = iptc.take().or_else(|| unwrap(chunk.profile()?));
            }
            // Copies of EXIF's fields, whose sizes would be wrong.
            None if chunk.keyword().starts_with(b"exif:") => {}
            _ => png_text.push(chunk),
        }
    }
}

pub(super) fn write(writer: &mut png::Writer<impl Write>, metadata: &Metadata) -> Result<(), Cause> {
    if let Some(xmp) = &metadata.xmp {
        writer.write_chunk(chunk::iTXt, &[XMP, &[0; 5], xmp.bytes()].concat())?;
    }
    if let Some(block) = metadata.iptc.as_deref().map(iptc::to_resources) {
        let lines: String = block.chunks(36).map(|line| hex::encode(line) + "\n").collect();
        let text = format!("iptc\0\nIPTC profile\n{:8}\n{lines}", block.len());
        writer.write_chunk(chunk::tEXt, &[PROFILE, text.as_bytes()].concat())?;
    }
    Ok(metadata.png_text.iter().try_for_each(|chunk| writer.write_chunk(chunk.kind, &chunk.data))?)
}
