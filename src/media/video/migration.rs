//! Carries on from a segment folder of version 1, whose list has no checksums.

use std::path::Path;

use serde::Deserialize;

use super::ffprobe;
use super::parts::{self, Segment};
use super::probe::Probe;
use super::trial::EncoderCommand;
use super::{Clip, Reading, Tags, tags};

/// The libavformat of ffmpeg 7, from which on version 1's frames were converted as if from BT.601.
const FIRST_TO_CONVERT: u32 = 61;

#[derive(Deserialize)]
struct OldList {
    job: String,
    segments: Vec<OldSegment>,
}

#[derive(Deserialize)]
struct OldSegment {
    file: String,
    bytes: u64,
    frames: u64,
    times: [i64; 2],
}

/// The segments that are whole, and hold what `command` would make of `clip` today.
pub(super) fn adopt(
    folder: &Path,
    job: &str,
    clip: &mut Clip,
    command: &EncoderCommand,
) -> Option<Vec<Segment>> {
    let list: OldList = serde_json::from_slice(&std::fs::read(folder.join(parts::LIST)).ok()?).ok()?;
    let mut source = (list.job == job).then(|| clip.read(None).ok())??;
    let mut times = std::iter::from_fn(|| Some(source.next().ok()??.time));
    let (mut adopted, mut end) = (Vec::new(), 0);
    for old in list.segments {
        // Frames that are now deinterlaced, or on a mended clock, no longer line up.
        let last_time = old.frames.checked_sub(1).and_then(|last| times.nth(last as usize));
        if last_time
            .is_none_or(|time| time.abs_diff(old.times[1]) > command.stream.time_of(1).max(2000) as u64 / 2)
        {
            break;
        }
        let (file, frames) = (folder.join(&old.file), end..end + old.frames);
        end = frames.end;
        if is_whole(&file, &old) && has_right_colours(&file, command) {
            adopted.push(Segment {
                crc32: parts::checksum(&file).ok()?,
                file: old.file,
                frames,
                times: old.times,
            });
        }
    }
    Some(adopted)
}

fn is_whole(file: &Path, old: &OldSegment) -> bool {
    std::fs::metadata(file).is_ok_and(|about| about.len() == old.bytes)
        && ffprobe::count_clean_frames(file) == Some(old.frames)
}

fn has_right_colours(file: &Path, command: &EncoderCommand) -> bool {
    let Ok(found) = Probe::of(file, Reading::default()) else { return false };
    let version =
        found.writer.strip_prefix("Lavf").and_then(|rest| rest.split('.').next()?.parse::<u32>().ok());
    let was_converted = version >= Some(FIRST_TO_CONVERT) && command.stored.scale_matrix() != "bt601";
    let labels = |tags: &Tags| (tags.coding(), tags.primaries.clone(), tags.transfer.clone());
    !was_converted
        && command.stored.matrix != tags::RGB
        && labels(&found.stream.tags) == labels(&command.stored)
        && found.main_track().pix_fmt == command.pixel_format
}
