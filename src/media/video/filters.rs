//! The ffmpeg filters that bring every decoded frame to the stream's shape and layout.

use super::ffprobe::SHAPE_TOLERANCE;
use super::fields::Interlacing;
use super::probe::Probe;
use super::{Deinterlace, Reading, Stream};
use crate::{Advice, Message, Size};

/// The filter that prints times prints only frames that carry some metadata, so each is given this.
pub(super) const MARK: &str = "vkupscale";

/// A size is printed as one number, above any other that the filters print.
const SIZE_MARK: u64 = 1 << 48;
const SIZE_RADIX: u64 = 1 << 20;

/// Frames that are still combed after their fields were matched are deinterlaced.
const MATCHING: &str = "fieldmatch=combmatch=full,bwdif=mode=send_frame:deint=interlaced";

/// A way in which a frame can differ from the first. The filters print its number when they meet it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Change {
    Interlaced = 7_770_001,
    Shape = 7_770_002,
}

impl Change {
    /// An expression that prints it as an error, the only kind of message that is let through.
    fn report(self) -> String {
        format!("print({},16)", self as u32)
    }

    pub fn reported_in(line: &str) -> Option<Self> {
        let is_named = |change: &Self| line.ends_with(&format!("{}.000000", *change as u32));
        [Self::Interlaced, Self::Shape].into_iter().find(is_named)
    }

    pub fn notice(self) -> Message {
        match self {
            Self::Interlaced => message!("some frames are interlaced, and were deinterlaced")
                .advising(Advice::Deinterlace(crate::Deinterlace::Off)),
            Self::Shape => "its shape changes on the way, so some frames were given black bars".into(),
        }
    }
}

/// Mends the changes that were `met`, and reports others. Mending is not free of side effects,
/// so most videos are better off without it.
pub(super) fn chain(probe: &Probe, reading: Reading, met: &[Change]) -> String {
    let filters = [
        probe.is_bottom_first.then(|| "setfield=bff".into()),
        deinterlacer(probe, reading, met.contains(&Change::Interlaced)),
        Some(scaler(probe, reading, met.contains(&Change::Shape))),
        Some(format!("format={},settb=AVTB", probe.stream.pixel_format())),
        Some(format!("metadata=mode=delete,metadata=mode=add:key={MARK}:value=1")),
        Some(r"metadata=mode=print:direct=1:file='pipe\:2'".into()),
    ];
    filters.into_iter().flatten().collect::<Vec<_>>().join(",")
}

fn deinterlacer(probe: &Probe, reading: Reading, is_met: bool) -> Option<String> {
    let Stream { rate: [frames, seconds], tick: [ticks, a_second], .. } = probe.stream;
    let can_time_fields =
        u64::from(seconds) * u64::from(a_second) / 2 >= u64::from(frames) * u64::from(ticks);
    Some(match probe.interlacing {
        _ if reading.deinterlace == Deinterlace::Off => return None,
        Some(Interlacing::Film(None)) => MATCHING.into(),
        // A DVD may only flag the repeats, so they are made real first.
        Some(Interlacing::Film(Some([frames, seconds]))) => {
            format!("fps={frames}/{seconds},settb=AVTB,{MATCHING}")
        }
        Some(Interlacing::Throughout) => "bwdif=mode=send_field:deint=all".into(),
        None if !is_met => format!("select='if(interlace_type,{},1)'", Change::Interlaced.report()),
        None if !can_time_fields || reading.is_steady => "bwdif=mode=send_frame:deint=interlaced".into(),
        _ => "bwdif=mode=send_field:deint=interlaced".into(),
    })
}

/// An expression that prints a size, for [`size_reported_in`].
fn report_size(width: &str, height: &str) -> String {
    format!("0*print({SIZE_MARK}+{width}*{SIZE_RADIX}+{height},16)")
}

/// The size of the frames that follow.
pub(super) fn size_reported_in(line: &str) -> Option<Size> {
    let number =
        line.strip_suffix(".000000")?.rsplit(' ').next()?.parse::<u64>().ok()?.checked_sub(SIZE_MARK)?;
    Some(Size::new((number / SIZE_RADIX).try_into().ok()?, (number % SIZE_RADIX) as u32))
}

/// Returns ffmpeg's filters that bring every frame to one size and format. For most files they change
/// nothing.
fn scaler(probe: &Probe, reading: Reading, adds_bars: bool) -> String {
    let Stream { size, tags, pixel_aspect: [wide, high], .. } = &probe.stream;
    let (width, height, range) = (size.width, size.height, tags.range());
    let colours = if probe.is_rgb { "out_color_matrix=bt709".into() } else { format!("in_range={range}") };
    let options = format!("eval=frame:flags=bicubic+accurate_rnd:{colours}:out_range={range}");
    let widening = format!("(dar*{height}*{high}/{width}/{wide})");
    if !adds_bars {
        let watch = format!("if(gt(abs({widening}-1),{SHAPE_TOLERANCE}),{})", Change::Shape.report());
        let fixed = [width, height].map(|side| side.to_string());
        let [width, height] = if reading.keeps_sizes { ["iw", "ih"].map(String::from) } else { fixed };
        return format!("scale=w='{width}+0*{watch}+{}':h={height}:{options}", report_size(&width, &height));
    }
    // The largest frames must lose no detail between the bars.
    let [width, height] = [width, height].map(|side| (f64::from(side) * probe.growth).round() as u32);
    let report = report_size(&width.to_string(), &height.to_string());
    // `pad` takes only even sides.
    let [across, down] = [width, height].map(|side| side.div_ceil(2));
    format!(
        "scale=w='2*ceil({across}*min(1,{widening})-0.5)+{report}':h='2*ceil({down}/max(1,{widening})-0.5)':{options},\
         format={},pad=2*{across}:2*{down}:(ow-iw)/2:(oh-ih)/2:eval=frame,crop={width}:{height}:0:0:exact=1",
        probe.stream.pixel_format()
    )
}
