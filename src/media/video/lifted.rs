//! Tracks that cannot go straight from the original to the result, and so are lifted into a Matroska file first.
//!
//! An MPEG file has no list of its tracks, so ffmpeg overlooks those that start late. And DVD subtitles do
//! not state the size of picture that they were drawn for, so players would take the new size for it.

use std::path::{Path, PathBuf};

use super::ffprobe::{self, Track, parse_time};
use super::parts::Parts;
use super::probe::Probe;
use super::tool;
use crate::media::Cause;

/// With these, ffmpeg reads all of a file before it lists the tracks, and keeps none of it in memory.
const SEARCH_ALL: [&str; 6] =
    ["-fflags", "+nobuffer", "-probesize", "9000000000000", "-analyzeduration", "9000000000000"];
/// Matroska's ids for a track's name and for its codec's private data.
const NAME: [u8; 2] = [0x53, 0x6e];
const CODEC_PRIVATE: [u8; 2] = [0x63, 0xa2];

pub(super) struct Lifted {
    /// Its clock is the original's, mended where that starts again.
    pub file: PathBuf,
    /// The time of its first packet.
    pub start: i64,
    /// The original's tracks that it holds, in its own order.
    pub tracks: Vec<Track>,
}

/// The tracks that start too late for the probe to have seen them.
pub(super) fn late_tracks(path: &Path, probe: &Probe) -> Result<Vec<Track>, Cause> {
    if probe.broadcast_start().is_none() {
        return Ok(Vec::new());
    }
    let tracks = ffprobe::ask(path, &[&SEARCH_ALL[..], &["-show_streams"]].concat())?.streams;
    Ok(tracks.into_iter().skip(probe.tracks.len()).collect())
}

pub(super) fn lacks_size(track: &Track) -> bool {
    track.codec_name == "dvd_subtitle" && track.extradata_size == 0
}

/// The codec with which Matroska holds `track`, if it can.
pub(super) fn codec_for(track: &Track) -> Option<&'static str> {
    match track.codec_name.as_str() {
        "dvd_subtitle" | "dvb_subtitle" | "hdmv_pgs_subtitle" => Some("copy"),
        "pcm_dvd" | "pcm_bluray" | "aac_latm" => Some("flac"),
        _ => track.is_sound().then_some("copy"),
    }
}

impl Lifted {
    /// Each of `tracks` must have a [`codec_for`].
    pub fn of(path: &Path, probe: &Probe, tracks: Vec<Track>, parts: &Parts) -> Result<Self, Cause> {
        let (file, mut command) = (parts.fresh_file("tracks")?, tool::ffmpeg());
        if probe.broadcast_start().is_some() {
            // The search uses the packets up, so it goes back to the start.
            command.args(SEARCH_ALL).args(["-seek_timestamp", "1", "-ss", "0"]).args(tool::input(path));
            command.args(probe.clock_output(0, &[], None));
        } else {
            command.arg("-copyts").args(tool::input(path));
        }
        let main = probe.main_track();
        let size = format!("size: {}x{}\n", main.width, main.height);
        for (number, track) in tracks.iter().enumerate() {
            let codec = codec_for(track).unwrap_or("copy");
            command.args(["-map", &format!("0:{}", track.index), &format!("-c:{number}"), codec]);
            if lacks_size(track) {
                command.args([format!("-metadata:s:{number}"), format!("title={size}")]);
            }
        }
        command.args(["-map_chapters", "-1", "-write_crc32", "0", "-f", "matroska"]);
        tool::run(command.arg(tool::file(&file)))?;
        state_size(&file, &size)?;
        let start = parse_time(&ffprobe::ask(&file, &["-show_format"])?.format.start_time).unwrap_or(0);
        Ok(Self { file, start, tracks })
    }
}

/// ffmpeg can state the size only by drawing the subtitles again, in other colours. So it was given `size`
/// as each track's name, and here that element becomes the codec's private data.
fn state_size(file: &Path, size: &str) -> std::io::Result<()> {
    use std::io::{Read, Seek, SeekFrom, Write};
    const HEADER_BYTES: u64 = 1 << 20;
    let (mut file, mut header) = (std::fs::File::options().read(true).write(true).open(file)?, Vec::new());
    (&file).take(HEADER_BYTES).read_to_end(&mut header)?;
    let element = [&NAME[..], &[0x80 | size.len() as u8], size.as_bytes()].concat();
    memchr::memmem::find_iter(&header, &element)
        .try_for_each(|at| file.seek(SeekFrom::Start(at as u64)).and_then(|_| file.write_all(&CODEC_PRIVATE)))
}
