//! Interlacing: what is to be done about it, and what a look at the fields themselves reveals.

use std::path::Path;

use super::ffprobe::{Piece, Track};
use super::probe::{Probe, is_mpeg};
use super::{Ratio, SECOND, Stream, nearest_ratio, tool};

const SURVEYED_FRAMES: &str = "120";
const SURVEYED_WIDTH: usize = 128;
/// Telecine makes five frames of four, and repeats a field in two of them.
pub(super) const CYCLE: usize = 5;
/// A repeated field differs from the one before only by the codec's noise.
const REPEAT_SHARE: f64 = 0.8;

/// What becomes of a video's fields.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Deinterlace {
    /// Each field of a frame that is flagged as interlaced becomes a frame.
    #[default]
    Auto,
    /// Frames are taken as they are.
    Off,
    /// Each field becomes a frame, whatever the flags say.
    Fields,
    /// Fields are matched into the frames of the film that they came from, which undoes telecine.
    Film,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Interlacing {
    /// Each frame says whether it is.
    ByFrame,
    /// Only the container or the user says so.
    Throughout,
    /// It is film, whose frames come in cycles at this rate, unless there are no repeats to drop.
    Film(Option<Ratio>),
}

/// Whether a file says that it is interlaced, and where.
pub(super) fn flagged(track: &Track, first: &Piece, format: &str) -> Option<Interlacing> {
    let is_tagged = matches!(track.field_order.as_str(), "tt" | "bb" | "tb" | "bt");
    // MPEG's containers have no such tag, so there ffprobe has it from some frame.
    if first.interlaced_frame == 1 || is_tagged && is_mpeg(format) {
        Some(Interlacing::ByFrame)
    } else {
        is_tagged.then_some(Interlacing::Throughout)
    }
}

/// The rate that telecine gives, or twice that, if `stream` has one of those.
fn television_rate(stream: &Stream) -> Option<Ratio> {
    let times = if stream.frames_a_second() > 45.0 { 2 } else { 1 };
    let rate = stream.frames_a_second() / f64::from(times);
    let exact = if rate < 29.99 { [times * 30_000, 1001] } else { [times * 30, 1] };
    (29.0..31.0).contains(&rate).then_some(exact)
}

impl Deinterlace {
    /// Gives `stream` the rate that it will then have.
    pub(super) fn plan(self, flagged: Option<Interlacing>, stream: &mut Stream) -> Option<Interlacing> {
        let interlacing = match self {
            Self::Off => return None,
            Self::Auto => flagged?,
            Self::Fields => Interlacing::Throughout,
            Self::Film => Interlacing::Film(television_rate(stream)),
        };
        let ([frames, seconds], [ticks, a_second]) = (stream.rate.map(u64::from), stream.tick.map(u64::from));
        (stream.rate, stream.tick) = match interlacing {
            Interlacing::Film(None) => (stream.rate, stream.tick),
            Interlacing::Film(Some([_, seconds])) => {
                ([if seconds == 1 { 24 } else { 24_000 }, seconds], [1, 24_000])
            }
            _ => {
                (nearest_ratio([2 * frames, seconds], 1 << 30), nearest_ratio([ticks, 2 * a_second], 1 << 30))
            }
        };
        Some(interlacing)
    }
}

/// Each frame's luma for a few seconds, narrowed, with all of its rows. Titles tell little, so they
/// are from well into the video.
fn survey(path: &Path, probe: &Probe) -> Vec<Vec<u8>> {
    let skipped = probe.span.map(|[start, end]| (end - start) / 3).filter(|&time| time > 5 * SECOND);
    let height = probe.stream.size.height.max(1) as usize;
    let mut command = tool::ffmpeg();
    command.args(skipped.iter().flat_map(|_| probe.options_for_seeking(path)));
    command.args(skipped.iter().flat_map(|time| ["-ss".into(), format!("{time}us")])).args(tool::input(path));
    let track = format!("0:{}", probe.main);
    command.args(["-map", &track, "-frames:v", SURVEYED_FRAMES, "-fps_mode", "passthrough"]);
    command.args(["-vf", &format!("scale={SURVEYED_WIDTH}:{height},format=gray"), "-f", "rawvideo", "-"]);
    let (samples, _) = tool::run(&mut command).unwrap_or_default();
    samples.chunks_exact(SURVEYED_WIDTH * height).map(Vec::from).collect()
}

/// Measures the difference between every other row of two frames, from the given rows on.
fn difference(frames: &[Vec<u8>], first_rows: [usize; 2]) -> f64 {
    let [earlier, later] =
        [0, 1].map(|which| frames[which].chunks(SURVEYED_WIDTH).skip(first_rows[which]).step_by(2).flatten());
    earlier.zip(later).map(|(a, b)| u64::from(a.abs_diff(*b))).sum::<u64>() as f64
}

/// A frame's second field is the nearer in time to the next frame's first.
pub(super) fn is_bottom_first(path: &Path, probe: &Probe) -> bool {
    let frames = survey(path, probe);
    let total = |rows: [[usize; 2]; 2]| {
        frames.windows(2).flat_map(|pair| rows.map(|rows| difference(pair, rows))).sum::<f64>()
    };
    total([[0, 1], [2, 1]]) < total([[1, 0], [1, 2]])
}

/// Whether each field stands still at one place in every cycle, two frames from the other.
pub(super) fn is_telecined(path: &Path, probe: &Probe) -> bool {
    let is_likely = probe.interlacing.is_some() || probe.stream.size.height <= 486;
    if !is_likely || television_rate(&probe.stream).is_none() {
        return false;
    }
    let frames = survey(path, probe);
    let repeats = [0, 1].map(|field| {
        let changes = Vec::from_iter(frames.windows(2).map(|pair| difference(pair, [field; 2])));
        let total =
            |place: usize| changes.as_chunks::<CYCLE>().0.iter().map(|cycle| cycle[place]).sum::<f64>();
        let mut places: [usize; CYCLE] = std::array::from_fn(|place| place);
        places.sort_by(|&a, &b| total(a).total_cmp(&total(b)));
        (total(places[0]) < REPEAT_SHARE * total(places[CYCLE / 2])).then_some(places[0])
    });
    frames.len() > 4 * CYCLE
        && matches!(repeats, [Some(top), Some(bottom)] if matches!(top.abs_diff(bottom), 2 | 3))
}
