//! Closed captions, which travel inside the compressed frames, as a subtitle track.

use std::process::Stdio;

use super::Container;
use super::ffprobe::{self, Track, parse_time};
use super::tool::{self, Tool};
use super::tracks::{Original, SideFile};
use crate::media::Cause;

/// Writes them to a file on the original's clock. Returns `None` if there is room for captions, but none are in it.
pub(super) fn extract(original: &Original) -> Result<Option<(SideFile, Track)>, Cause> {
    let (&Original { path, probe, container, .. }, file) = (original, original.fresh_file("captions")?);
    // Only ffmpeg's `movie` filter finds them, and that cannot mend a clock. So another ffmpeg feeds it the frames.
    let mut copying = tool::ffmpeg();
    copying
        .args(["-fflags", "+genpts"])
        .args(probe.broadcast_start().is_none().then_some("-copyts"))
        .args(tool::input(path));
    copying.args(
        probe.broadcast_start().map(|_| probe.clock_output(0, &[probe.main], None)).into_iter().flatten(),
    );
    copying.args([
        "-map",
        &format!("0:{}", probe.main),
        "-c",
        "copy",
        "-avoid_negative_ts",
        "disabled",
        "-f",
        "matroska",
        "pipe:1",
    ]);
    let mut copying = Tool::start(copying.stdout(Stdio::piped()))?;

    let codec = match container {
        Container::Matroska => "ass",
        Container::Webm => "webvtt",
        _ => "mov_text",
    };
    let mut reading = tool::ffmpeg();
    reading.stdin(copying.stdout()).args(["-copyts", "-f", "lavfi", "-i", r"movie=pipe\\:0[out0+subcc]"]);
    let read = tool::run(
        reading.args(["-map", "0:s", "-c", codec, "-f", &container.muxer()]).arg(tool::file(&file)),
    );
    drop(reading);
    read.and(copying.finish())?;

    if ffprobe::packets(&file, "s").unwrap_or_default().is_empty() {
        return Ok(None);
    }
    let report = ffprobe::ask(&file, &["-show_format", "-show_streams"])?;
    let mut track = report.streams.into_iter().next().ok_or("ffmpeg wrote no track")?;
    track.tags.insert("title".into(), "Closed captions".into());
    let (zero, start) =
        (probe.broadcast_start().unwrap_or(0), parse_time(&report.format.start_time).unwrap_or(0));
    Ok(Some((SideFile { path: file, zero, start }, track)))
}
