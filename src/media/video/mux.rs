//! Joins the finished segments, and all of the input's other streams, into the output.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use super::parts::{self, Segment};
use super::probe::Probe;
use super::tracks::{Original, SideFile, Sound, TrackPlan};
use super::{Clip, Container, Excerpt, SECOND, VideoEncoder, ffprobe, metadata, tool};
use crate::media::Cause;
use crate::{Advice, Message, Result};

/// How long before an excerpt a subtitle may have begun that is still on show at its start.
const LONGEST_SUBTITLE: i64 = 30 * SECOND;

pub(crate) struct Mux {
    /// The original, if anything is taken from it.
    source: Option<(PathBuf, Arc<Probe>)>,
    tracks: TrackPlan,
    container: Container,
    ignores_damage: bool,
    excerpt: Option<Excerpt>,
    frame_time: i64,
}

impl Mux {
    /// Plans the joining before any upscaling, so that nothing is found wanting at the end. There is an
    /// encoder for each video track, and `clip` is the first track.
    pub fn plan(
        clip: &Clip,
        encoders: &[VideoEncoder],
        container: Container,
        strips: bool,
        sound: Sound,
    ) -> Result<Self> {
        let fail = |cause| encoders[0].fail(cause);
        let path = std::path::absolute(&clip.path).map_err(|error| fail(error.into()))?;
        let (excerpt, mut flags, mut tracks) =
            (clip.reading.excerpt, String::from("+faststart"), TrackPlan::frames_alone());
        if let Some(probe) = clip.probe() {
            let videos = &Vec::from_iter(encoders.iter().map(|encoder| encoder.track.unwrap_or(probe.main)));
            let parts = &encoders[0].parts;
            let original = Original { path: &path, probe, videos, excerpt, container, strips, sound, parts };
            tracks = TrackPlan::of(&original).map_err(fail)?;
            let mut writes_keys = !strips && metadata::needs_keys(probe, container);
            if writes_keys && probe.tracks.iter().any(|track| track.is_cover()) {
                writes_keys = false;
                tracks.notices.push("ffmpeg writes either a cover or a camera's own tags, so those were left out; .mkv keeps both".into());
            }
            flags.extend(writes_keys.then_some("+use_metadata_tags"));
            tracks.add(metadata::options(probe, writes_keys, strips));
            tracks.add(["-map_chapters", "1"]);
        }
        for (number, VideoEncoder { command, .. }) in encoders.iter().enumerate() {
            if command.stream.has_alpha && container.counts_milliseconds() {
                tracks.add([format!("-metadata:s:{number}"), "alpha_mode=1".into()]);
            }
            tracks.add(
                [command.stored.options(number).concat(), container.view_options(&command.stream, number)]
                    .concat(),
            );
        }
        if !container.counts_milliseconds() {
            tracks.add(["-movflags", &flags]);
        }
        let source = clip.probe().map(|probe| (path, probe.clone()));
        let (ignores_damage, frame_time) = (clip.reading.ignore_damage, clip.retimed().time_of(1));
        Ok(Self { source, tracks, container, ignores_damage, excerpt, frame_time })
    }

    /// What becomes of the input's other streams.
    pub fn notices(&self) -> &[Message] {
        &self.tracks.notices
    }

    /// Makes the output, when no segment is missing. `frames` counts each encoder's.
    pub fn join(&self, clip: &Clip, encoders: &mut [VideoEncoder], frames: &[u64]) -> Result<()> {
        let (first, fail) = (&encoders[0], |cause| encoders[0].fail(cause));
        let whole = first.parts.fresh_file("whole").map_err(|error| fail(error.into()))?;
        let joined = self.run(encoders, &whole).and_then(|()| check_frames(&whole, encoders, frames));
        let sync = || std::fs::File::options().write(true).open(&whole)?.sync_data();
        let accept = || sync().and_then(|()| first.destination.accept(&whole));
        // A change explains whatever else went wrong.
        let accepted = clip
            .check_unchanged()
            .and(joined.map_err(fail))
            .and_then(|()| accept().map_err(|error| fail(error.into())));
        let _ = std::fs::remove_file(whole);
        accepted.map(|()| encoders.iter_mut().for_each(|encoder| encoder.parts.discard()))
    }

    /// The moment of the original at which the output's clock starts, unless it keeps the original's.
    fn new_zero(&self, first_frame: i64) -> Option<i64> {
        let probe = self.source.as_ref().map(|(_, probe)| probe);
        let Some(excerpt) = self.excerpt else { return probe?.broadcast_start() };
        let [from, _] = excerpt.on_clock_from(probe.map_or(0, |probe| probe.start));
        Some(if first_frame - from <= 2 * self.frame_time { first_frame } else { from })
    }

    fn run(&self, encoders: &[VideoEncoder], whole: &Path) -> Result<(), Cause> {
        let (segments, mut command) = (encoders[0].parts.segments(), tool::ffmpeg());
        let zero = self.new_zero(segments.first().map_or(0, |first| first.times[0]));
        let length = self.excerpt.and_then(|excerpt| excerpt.length);
        let mends_clock =
            self.excerpt.is_none() && self.source.as_ref().is_some_and(|(_, probe)| probe.needs_mending());
        let place = whole.ancestors().nth(2).expect("it lies in a folder of segments");
        // The lists' names are resolved as URLs, which a `#` or a `?` in a folder's name would upset.
        // But Windows starts no program in a folder with a long path.
        let is_in_place = !cfg!(windows) || place.as_os_str().len() <= 240;
        if is_in_place {
            command.current_dir(place);
        }
        let read_segments = |command: &mut Command, encoder: &VideoEncoder| {
            let segments = encoder.parts.segments();
            let list = encoder
                .parts
                .fresh_file("list")
                .and_then(|list| std::fs::write(&list, concat_list(segments)).map(|()| list));
            let list = list?;
            let folder = parts::name_of(&encoder.parts.folder);
            let mut name = OsString::from(format!("{folder}/{}", parts::name_of(&list)));
            if !is_in_place {
                name = tool::file(&list);
            }
            let start = segments.first().map_or(0, |first| first.times[0]) - zero.unwrap_or(0);
            let start = if self.excerpt.is_some() { start.max(0) } else { start };
            command
                .args(["-itsoffset", &format!("{start}us"), "-f", "concat", "-auto_convert", "0", "-i"])
                .arg(name);
            Ok::<_, Cause>(())
        };
        read_segments(command.args((!mends_clock).then_some("-copyts")), &encoders[0])?;
        if let Some((path, probe)) = &self.source {
            if let Some(zero) = zero.filter(|_| self.excerpt.is_some()) {
                let skipped = zero - probe.start;
                if probe.can_seek && skipped > LONGEST_SUBTITLE {
                    command.args(["-noaccurate_seek", "-ss", &format!("{}us", skipped - LONGEST_SUBTITLE)]);
                }
                command.args(["-itsoffset", &format!("{}us", -zero)]);
            }
            command.args(tool::input(path));
            encoders[1..].iter().try_for_each(|encoder| read_segments(&mut command, encoder))?;
            for SideFile { path, zero: own_zero, start } in &self.tracks.side_files {
                // While it mends a clock, ffmpeg moves every input to start at zero.
                let offset = own_zero - zero.unwrap_or(0) + if mends_clock { *start } else { 0 };
                command.args(["-itsoffset", &format!("{offset}us")]).args(tool::input(path));
            }
            if mends_clock {
                command.args(probe.clock_output(1, &self.tracks.mapped, None));
            }
            command.args(hold_last_frame(probe, segments, zero.unwrap_or(0), length).into_iter().flatten());
            command.args(length.iter().flat_map(|length| ["-t".into(), format!("{length}us")]));
        }
        command.args(&self.tracks.options).args(["-f", &self.container.muxer()]).arg(tool::file(whole));
        match tool::run(&mut command)?.1 {
            Some(complaints) if tool::tells_of_failed_write(&complaints) => Err(complaints.into()),
            Some(complaints) if complaints.contains("Error ") && !self.ignores_damage => {
                Err(message!("{complaints}").advising(Advice::IgnoreDamage).into())
            }
            _ => Ok(()),
        }
    }
}

fn check_frames(whole: &Path, encoders: &[VideoEncoder], frames: &[u64]) -> Result<(), Cause> {
    for (number, (encoder, &frames)) in encoders.iter().zip(frames).enumerate() {
        let (held, _) = ffprobe::count_packets(whole, number)?;
        if held < frames && (encoder.keeps_every_frame || held == 0) {
            return Err(format!("the joined file holds only {held} of the {frames} frames").into());
        }
    }
    Ok(())
}

/// Each segment's times start at zero, and its stated length puts the next in its place.
fn concat_list(segments: &[Segment]) -> String {
    let mut list = String::from("ffconcat version 1.0\n");
    for (index, segment) in segments.iter().enumerate() {
        list += &format!("file {}\n", segment.file);
        list.extend(
            segments.get(index + 1).map(|next| format!("duration {}us\n", next.times[0] - segment.times[0])),
        );
    }
    list
}

/// Options that let the last frame stand as long as it does in the original, if that is unusually long.
fn hold_last_frame(
    probe: &Probe,
    segments: &[Segment],
    zero: i64,
    length: Option<i64>,
) -> Option<[String; 2]> {
    let last = segments.last()?;
    let (shown, end) = (last.times[1] - zero, (probe.end? - zero).min(length.unwrap_or(i64::MAX)));
    if probe.format != "gif" && end - shown <= probe.stream.time_of(2) {
        return None;
    }
    let [shown, end] = [shown - 500, end].map(|time| time as f64 / SECOND as f64);
    // MP4 takes its length from the last packet, which need not be the last that is shown.
    let is_last = format!(r"eq(N\,{})+gte(PTS*TB\,{shown})", last.frames.end - 1);
    let duration = format!(r"if({is_last}\,max({end}/TB-PTS\,1)\,DURATION)");
    Some(["-bsf:0".into(), format!("setts=pts=PTS:dts=DTS:duration={duration}")])
}
