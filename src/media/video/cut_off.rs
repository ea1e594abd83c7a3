//! Finds a missing end in the containers where ffmpeg stops without a word.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use super::probe::Probe;
use super::{SECOND, ffprobe};

/// Of the object in an ASF header that states the file's length, 40 bytes further on.
const ASF_FILE_PROPERTIES: &[u8] = b"\xa1\xdc\xab\x8c\x47\xa9\xcf\x11\x8e\xe4\x00\xc0\x0c\x20\x53\x65";

/// `last_time` is that of the last frame that could be read.
pub(super) fn is_cut_off(path: &Path, probe: &Probe, last_time: i64) -> bool {
    match probe.format.as_str() {
        "avi" => lacks_bytes(path, stated_by_riff),
        "asf" => lacks_bytes(path, stated_by_asf),
        "flv" | "mxf" | "rm" => probe.span.is_some_and(|[start, end]| {
            let is_short = |time: i64| end - start - time > SECOND / 4 + probe.stream.time_of(3);
            // The sound may well outlast the frames.
            is_short(last_time) && ffprobe::end_of_packets(path).is_some_and(is_short)
        }),
        _ => false,
    }
}

fn lacks_bytes(path: &Path, stated: fn(&mut File) -> io::Result<u64>) -> bool {
    File::open(path).and_then(|mut file| Ok(stated(&mut file)? > file.metadata()?.len())).unwrap_or(false)
}

/// A large AVI file is a series of RIFF chunks.
fn stated_by_riff(file: &mut File) -> io::Result<u64> {
    let (mut end, mut header) = (0u64, [[0; 4]; 2]);
    while file.read_exact(header.as_flattened_mut()).is_ok() && &header[0] == b"RIFF" {
        match u32::from_le_bytes(header[1]) {
            0 | u32::MAX => break, // It was written to a pipe.
            length => end = end.next_multiple_of(2) + 8 + u64::from(length),
        }
        file.seek(SeekFrom::Start(end.next_multiple_of(2)))?;
    }
    Ok(end)
}

fn stated_by_asf(file: &mut File) -> io::Result<u64> {
    let mut header = Vec::new();
    file.take(1 << 16).read_to_end(&mut header)?;
    let length = memchr::memmem::find(&header, ASF_FILE_PROPERTIES)
        .and_then(|at| header.get(at + 40..)?.first_chunk());
    Ok(length.map_or(0, |&bytes| u64::from_le_bytes(bytes)))
}
