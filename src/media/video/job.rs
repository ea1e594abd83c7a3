//! All that decides what a job's segments hold, as the text that their list stores.
//!
//! A stored job is carried on only if this text is the same, so its spelling is fixed.

use std::time::UNIX_EPOCH;

use super::clip::FileVersion;
use super::{Clip, Deinterlace, Excerpt, Stream, parts, tool};
use crate::image::Depth;
use crate::media::destination::Destination;

const SHARD_VERSION: u32 = 1;

/// `work` describes how `stream`'s frames are made from `clip`'s. `None` for a pipe.
pub(super) fn describe(clip: &Clip, work: &str, stream: &Stream, options: &[String]) -> Option<String> {
    Some(format!("{} {work} {} {options:?}", describe_input(clip)?, describe_stream(stream)))
}

/// The same in words that hold on another machine, which has its own paths, dates and encoder.
pub(super) fn describe_shard(
    clip: &Clip,
    work: &str,
    stream: &Stream,
    options: &[String],
) -> Result<String, String> {
    let mut sum = crc32fast::Hasher::new();
    for file in &clip.files {
        let own = parts::checksum(&file.path).map_err(|error| format!("{}: {error}", file.path.display()))?;
        sum.update(&own.to_le_bytes());
    }
    let (about, _) = tool::run(tool::command("ffmpeg").arg("-version"))?;
    let about = String::from_utf8_lossy(&about);
    let (ffmpeg, reading) = (about.split(" Copyright").next().unwrap_or_default(), describe_reading(clip));
    Ok(format!(
        "shard {SHARD_VERSION}, {ffmpeg}, {:08x}{reading} {work} {} {options:?}",
        sum.finalize(),
        describe_stream(stream)
    ))
}

/// Whether the segments that wait beside `destination` were made from `clip` by `work`.
pub(crate) fn was_begun(destination: &Destination, clip: &Clip, work: &str) -> bool {
    let stored = destination.target().ok().and_then(|place| parts::stored_job(&parts::folder_for(&place)));
    stored
        .zip(describe_input(clip))
        .is_some_and(|(job, input)| job.starts_with(&format!("{input} {work} Stream")))
}

fn describe_input(clip: &Clip) -> Option<String> {
    let files = match &clip.files[..] {
        [] => return None,
        [file] => describe_file(file),
        many => {
            format!("{:08x}", crc32fast::hash(String::from_iter(many.iter().map(describe_file)).as_bytes()))
        }
    };
    Some(files + &describe_reading(clip))
}

fn describe_file(file: &FileVersion) -> String {
    // How the standard library prints a time on Unix, which the first version of the list holds.
    let modified =
        file.modified.and_then(|time| time.duration_since(UNIX_EPOCH).ok()).map_or("None".into(), |age| {
            format!("Some(SystemTime {{ tv_sec: {}, tv_nsec: {} }})", age.as_secs(), age.subsec_nanos())
        });
    format!("({:?}, {}, {modified})", file.path.canonicalize().ok(), file.bytes)
}

/// Empty for a whole video that is read in the usual way.
fn describe_reading(clip: &Clip) -> String {
    let mut text = String::from(match clip.reading.deinterlace {
        Deinterlace::Auto | Deinterlace::Off => "",
        Deinterlace::Fields => " fields",
        Deinterlace::Film => " film",
    });
    text.extend(clip.reading.excerpt.map(|Excerpt { start, length }| format!(" excerpt {start} {length:?}")));
    text.extend(clip.area.map(|area| format!(" crop {} {} {}", area.size, area.x, area.y)));
    text
}

fn describe_stream(Stream { size, layout, tags, pixel_aspect, rate, tick, .. }: &Stream) -> String {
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
