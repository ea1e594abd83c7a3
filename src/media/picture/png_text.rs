//! PNG's text chunks. They are copied as they are, since some programs read only one kind of them.

use std::io::Write;

use png::chunk;

use super::exif::Exif;
use super::png_chunks::{Chunk, TextChunk, chunks};
use super::xmp::Xmp;
use super::{Cause, Metadata, iptc};

const XMP: &[u8] = b"XML:com.adobe.xmp";
/// ImageMagick's way to store other formats' blocks, which ExifTool follows.
const PROFILE: &[u8] = b"Raw profile type ";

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
