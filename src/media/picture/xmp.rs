//! XMP, of which only the orientation is read. Some editors state it nowhere else.

use memchr::memmem;

use crate::image::turn::Turn;

/// Finds a packet among a file's bytes, as XMP is designed to allow.
pub(super) fn orientation(bytes: &[u8]) -> Option<Turn> {
    const NAME: &[u8] = b"tiff:Orientation";
    let packet = &bytes[memmem::find(bytes, b"<rdf:RDF")?..];
    let packet = &packet[..memmem::find(packet, b"</rdf:RDF>")?];
    // It is an attribute or an element.
    let mut value = packet[memmem::find(packet, NAME)? + NAME.len()..].iter();
    let digit = value.find(|byte| !byte.is_ascii_whitespace() && !b"=\"'>".contains(byte))?;
    Turn::of_exif(char::from(*digit).to_digit(10)?)
}
