//! The tags of a joined video: all of the original's, or none that tell of a place, a time, a person or a device.

use std::path::Path;

use super::ffprobe::Track;
use super::probe::Probe;
use super::{Container, tool};

const APPLE_PLACE: &str = "com.apple.quicktime.location.ISO6709";
/// ffmpeg reports a file's type as tags, and would write those again among a phone's own.
const FILE_TYPE_TAGS: [&str; 3] = ["major_brand", "minor_version", "compatible_brands"];

/// Whether the tags need QuickTime's list of keys, in which phones keep the place and the date.
pub(super) fn needs_keys(probe: &Probe, container: Container) -> bool {
    !container.counts_milliseconds() && probe.tags.keys().any(|name| name.contains('.'))
}

/// ffmpeg's options for the tags of the whole file. Input 1 is the original.
pub(super) fn options(probe: &Probe, writes_keys: bool, strips: bool) -> Vec<String> {
    if strips {
        return ["-map_metadata:g", "-1", "-map_metadata:s", "-1"].map(String::from).into();
    }
    let mut tags =
        Vec::from_iter(FILE_TYPE_TAGS.iter().filter(|_| writes_keys).map(|name| format!("{name}=")));
    // Programs other than Apple's look for the place under this name.
    let place = probe.tag(APPLE_PLACE).filter(|_| probe.tag("location").is_none());
    tags.extend(place.map(|place| format!("location={place}")));
    let tags = tags.into_iter().flat_map(|tag| ["-metadata".into(), tag]);
    ["-map_metadata", "1"].map(String::from).into_iter().chain(tags).collect()
}

/// Whether a track may say where or with what the video was made. Drones log their flight as subtitles.
pub(super) fn is_telling(path: &Path, track: &Track) -> bool {
    match track.codec_type.as_str() {
        "audio" => false,
        "video" => track.is_cover(),
        "attachment" => !track
            .tag("mimetype")
            .is_some_and(|kind| ["font", "opentype"].iter().any(|word| kind.contains(word))),
        "subtitle" => {
            let mut command = tool::ffmpeg();
            command.args(tool::input(path)).args(["-map", &format!("0:{}", track.index)]);
            let (start, _) = tool::run(command.args(["-c", "copy", "-frames", "2", "-f", "data", "-"]))
                .unwrap_or_default();
            ["GPS", "latitude"].iter().any(|word| memchr::memmem::find(&start, word.as_bytes()).is_some())
        }
        _ => true,
    }
}
