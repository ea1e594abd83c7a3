//! Documents that hold pictures. ffmpeg would find the JPEGs inside one, and take them for a video.

use std::io::Read;
use std::path::Path;

const ZIP: &[u8] = b"PK\x03\x04";
/// Enough for the name and the content of an EPUB's first entry.
pub(super) const START_BYTES: u64 = 64;

/// Why a file that starts like this cannot be upscaled, if it is a document.
pub(super) fn refusal(start: &[u8]) -> Option<String> {
    let holds = |mark: &[u8]| memchr::memmem::find(start, mark).is_some();
    let kind = match start {
        _ if start.starts_with(ZIP) && holds(b"application/epub") => "an EPUB book",
        _ if start.starts_with(ZIP) => "a zip archive, such as an EPUB book or an office document",
        _ if start.starts_with(b"%PDF-") => "a PDF document",
        _ if start.starts_with(b"AT&TFORM") => "a DjVu document",
        _ if start.starts_with(b"8BPS") => "a Photoshop document",
        _ if start.starts_with(b"Rar!") || start.starts_with(b"7z\xbc\xaf") => "a RAR or 7z archive",
        _ => return None,
    };
    Some(format!("it is {kind}, which is not read; take its pictures out first"))
}

/// The same for a file, unless it is a comic.
pub(crate) fn refusal_of_file(path: &Path) -> Option<String> {
    let mut start = Vec::new();
    let file = (path.is_file() && !super::archive::is_archive(path)).then(|| std::fs::File::open(path))?;
    file.ok()?.take(START_BYTES).read_to_end(&mut start).ok()?;
    refusal(&start)
}
