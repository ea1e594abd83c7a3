//! Carries on from the lists of segments that earlier releases wrote.
//!
//! Versions 1 and 2 know a job by a line of text, which is spelt here as they spelt it. Version 1 has no
//! checksums. Neither says whether frames were deinterlaced, so their times are held against the input's.

use std::ops::Range;
use std::path::Path;
use std::time::UNIX_EPOCH;

use serde::Deserialize;
use serde_json::Value;

use super::clip::FileVersion;
use super::key::{Frames, Key, Upscaling};
use super::parts::{self, Segment, StoredList};
use super::probe::Probe;
use super::trial::EncoderCommand;
use super::{Clip, Deinterlace, EncoderSettings, Excerpt, FrameSource, Reading, Stream, Tags, ffprobe, tags};
use crate::Depth;

/// The libavformat of ffmpeg 7, from which on version 1's frames were converted as if from BT.601.
const FIRST_TO_CONVERT: u32 = 61;

/// Version 2 knows these weights of `quality`, `art` and `video` by the fingerprints of the ones before them.
const ALIASES: [[u64; 2]; 7] = [
    [9912610580145056728, 9509726085628090723],
    [15778022825475265316, 2159634544564164058],
    [6771730552240039546, 17603228503918439891],
    [15189491200526693975, 3548038194285490860],
    [9482616417583936681, 1981127838860364956],
    [15432570565027744192, 7619653711596637838],
    [4496116941758812137, 10312999930844583141],
];

#[derive(Deserialize)]
struct FirstSegment {
    file: String,
    bytes: u64,
    frames: u64,
    times: [i64; 2],
}

fn is_first_version(list: &Value) -> bool {
    list["version"].is_null()
}

/// What the job of `list` says after its input, if that input is `frames`'s and was treated alike.
fn rest_of_job<'a>(list: &'a Value, frames: &Frames) -> Option<&'a str> {
    let job = list["job"].as_str().filter(|_| frames.track.is_none())?;
    let rest = match (job.strip_prefix("shard 1, "), &frames.files[..]) {
        (Some(shard), files) => shard.split_once(&format!(", {:08x}", checksum_of_all(files)?))?.1,
        // Its path is left aside, since the folder may have been renamed.
        (None, [file]) => job.split_once(&length_and_date(file))?.1,
        (None, files) => {
            let spelt = files
                .iter()
                .map(|file| format!("({:?}{}", file.path.canonicalize().ok(), length_and_date(file)));
            job.strip_prefix(&format!("{:08x}", crc32fast::hash(String::from_iter(spelt).as_bytes())))?
        }
    };
    let upscaling = spell_upscaling(&frames.upscaling, is_first_version(list))?;
    rest.strip_prefix(&format!("{} {upscaling} ", spell_reading(frames)))
        .filter(|rest| rest.starts_with("Stream"))
}

/// Whether an earlier release began `list` with these frames, whatever its encoder.
pub(super) fn has_frames(list: &Value, frames: &Frames) -> bool {
    rest_of_job(list, frames).is_some()
}

/// Whether an earlier release began `list` as the job of `key`.
fn has_key(list: &Value, key: &Key) -> bool {
    let start = key.ffmpeg.as_ref().map(|version| format!("shard 1, ffmpeg version {version}, "));
    !key.stream.has_alpha
        && list["job"].as_str().is_some_and(|job| start.is_none_or(|start| job.starts_with(&start)))
        && rest_of_job(list, &key.frames) == Some(&format!("{} {:?}", spell_stream(&key.stream), key.options))
}

/// Whether `list`, of any version, is that of the job with `key`.
pub(super) fn is_of(list: &StoredList, key: &Key) -> bool {
    list.segments_of(key).is_some() || has_key(&list.json, key)
}

/// A job that was begun before hardware encoders got options of their own carries on without them.
pub(super) fn settings_as_begun(
    own: &EncoderSettings,
    is_begun: impl Fn(&EncoderSettings) -> bool,
) -> EncoderSettings {
    Some(EncoderSettings { knows_hardware: false, ..own.clone() }).filter(is_begun).unwrap_or(own.clone())
}

fn checksum_of_all(files: &[FileVersion]) -> Option<u32> {
    let sums = files.iter().map(|file| parts::checksum(&file.path).ok().map(u32::to_le_bytes));
    Some(crc32fast::hash(&sums.collect::<Option<Vec<_>>>()?.concat()))
}

fn length_and_date(file: &FileVersion) -> String {
    let age = file.modified.and_then(|time| time.duration_since(UNIX_EPOCH).ok());
    let modified = age.map_or("None".into(), |age| {
        format!("Some(SystemTime {{ tv_sec: {}, tv_nsec: {} }})", age.as_secs(), age.subsec_nanos())
    });
    format!(", {}, {modified})", file.bytes)
}

fn spell_reading(frames: &Frames) -> String {
    let mut text = String::from(match frames.deinterlace {
        Deinterlace::Auto | Deinterlace::Off => "",
        Deinterlace::Fields => " fields",
        Deinterlace::Film => " film",
    });
    text.extend(frames.excerpt.map(|Excerpt { start, length }| format!(" excerpt {start} {length:?}")));
    text.extend(frames.crop.map(|area| format!(" crop {} {} {}", area.size, area.x, area.y)));
    text
}

/// `None` for a chain that ends in `nearest`, whose frames were resampled bicubically.
fn spell_upscaling(upscaling: &Upscaling, is_first_version: bool) -> Option<String> {
    let Upscaling {
        models,
        wraps,
        averages_turns,
        strength,
        is_nearest,
        denoise: None,
        grain: None,
        interpolator: None,
    } = upscaling
    else {
        return None;
    };
    let alias = |&own: &u64| {
        ALIASES.iter().find(|pair| pair[0] == own && !is_first_version).map_or(own, |pair| pair[1])
    };
    let edge = if *wraps { "Wrap" } else { "Clamp" };
    let mut text = format!("{:?} {edge} {averages_turns}", Vec::from_iter(models.iter().map(alias)));
    text.extend((*strength < 1.0).then(|| format!(" strength {strength}")));
    text.extend(is_nearest.then_some(" nearest"));
    (!is_nearest || models.is_empty()).then_some(text)
}

fn spell_stream(Stream { size, layout, tags, pixel_aspect, rate, tick, .. }: &Stream) -> String {
    let size = format!("Size {{ width: {}, height: {} }}", size.width, size.height);
    let depth = if layout.depth == Depth::Ten { "Ten" } else { "Eight" };
    let layout = format!(
        "Layout {{ subsampling: {:?}, siting: {:?}, depth: {depth} }}",
        layout.subsampling, layout.siting
    );
    let tags = format!(
        "Tags {{ matrix: {:?}, is_full_range: {}, primaries: {:?}, transfer: {:?}, mastering: {:?}, light_levels: {:?} }}",
        tags.matrix, tags.is_full_range, tags.primaries, tags.transfer, tags.mastering, tags.light_levels
    );
    format!(
        "Stream {{ size: {size}, layout: {layout}, tags: {tags}, pixel_aspect: {pixel_aspect:?}, rate: {rate:?}, tick: {tick:?} }}"
    )
}

/// Takes segments from old lists. It decodes the input once, as far as they reach.
pub(super) struct Migration<'a> {
    clip: &'a mut Clip,
    command: &'a EncoderCommand,
    source: Option<Box<dyn FrameSource>>,
    times: Vec<i64>,
}

impl<'a> Migration<'a> {
    pub fn new(clip: &'a mut Clip, command: &'a EncoderCommand) -> Self {
        Self { clip, command, source: None, times: Vec::new() }
    }

    /// The segments of `list`, in `folder`, if they hold what the job of `key` would make today.
    pub fn adopt(&mut self, folder: &Path, list: &Value, key: &Key) -> Option<Vec<Segment>> {
        if !has_key(list, key) {
            return None;
        }
        let mut segments = if is_first_version(list) {
            self.adopt_first_version(folder, Vec::deserialize(&list["segments"]).ok()?)
        } else {
            let segments = Vec::<Segment>::deserialize(&list["finished"]).ok()?;
            segments
                .iter()
                .all(|segment| self.ends_at(&segment.frames, segment.times[1]))
                .then_some(segments)?
        };
        // The joined file takes its projection from its first segment, and these state none.
        segments.retain(|segment| segment.frames.start > 0 || key.stream.projection.is_none());
        Some(segments)
    }

    fn adopt_first_version(&mut self, folder: &Path, listed: Vec<FirstSegment>) -> Vec<Segment> {
        let (mut adopted, mut end) = (Vec::new(), 0u64);
        for old in listed {
            let (file, frames) = (folder.join(&old.file), end..end.saturating_add(old.frames));
            if !self.ends_at(&frames, old.times[1]) {
                break;
            }
            end = frames.end;
            if is_whole(&file, &old) && has_right_colours(&file, self.command) {
                let crc32 = parts::checksum(&file);
                let (file, times) = (old.file, old.times);
                adopted.extend(crc32.map(|crc32| Segment { crc32, file, frames, times }));
            }
        }
        adopted
    }

    /// Whether the last of `frames` still comes at `time`.
    fn ends_at(&mut self, frames: &Range<u64>, time: i64) -> bool {
        if self.source.is_none() {
            self.source = self.clip.frames().ok();
        }
        while (self.times.len() as u64) < frames.end
            && let Some(Ok(Some(frame))) = self.source.as_mut().map(|source| source.next())
        {
            self.times.push(frame.time);
        }
        let slack = self.command.stream.time_of(1).max(6000) as u64 / 3;
        let own = frames.end.checked_sub(1).and_then(|last| self.times.get(last as usize));
        own.is_some_and(|own| own.abs_diff(time) < slack)
    }
}

fn is_whole(file: &Path, old: &FirstSegment) -> bool {
    std::fs::metadata(file).is_ok_and(|about| about.len() == old.bytes)
        && ffprobe::count_clean_frames(file) == Some(old.frames)
}

fn has_right_colours(file: &Path, command: &EncoderCommand) -> bool {
    let Ok(found) = Probe::of(file, Reading::default()) else { return false };
    let version = found
        .tag("encoder")
        .and_then(|writer| writer.strip_prefix("Lavf")?.split('.').next()?.parse::<u32>().ok());
    let was_converted = version >= Some(FIRST_TO_CONVERT) && command.stored.scale_matrix() != "bt601";
    let labels = |tags: &Tags| (tags.coding(), tags.primaries.clone(), tags.transfer.clone());
    !was_converted
        && command.stored.matrix != tags::RGB
        && labels(&found.stream.tags) == labels(&command.stored)
        && found.main_track().pix_fmt == command.pixel_format
}
