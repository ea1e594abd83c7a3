//! All that decides what a job's segments hold, as the text that their list stores.
//!
//! A stored job is carried on only if this text is the same, so its spelling is fixed.

use std::time::UNIX_EPOCH;

use super::{Clip, Stream};
use crate::image::Depth;

/// `work` describes how `stream`'s frames are made from `clip`'s. `None` for a pipe.
pub(super) fn describe(clip: &Clip, work: &str, stream: &Stream, options: &[String]) -> Option<String> {
    let version = clip.version.as_ref()?;
    // How the standard library prints a time on Unix, which the first version of the list holds.
    let modified =
        version.modified.and_then(|time| time.duration_since(UNIX_EPOCH).ok()).map_or("None".into(), |age| {
            format!("Some(SystemTime {{ tv_sec: {}, tv_nsec: {} }})", age.as_secs(), age.subsec_nanos())
        });
    let file = format!("({:?}, {}, {modified})", clip.path.canonicalize().ok(), version.bytes);
    Some(format!("{file} {work} {} {options:?}", describe_stream(stream)))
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
