//! Whether a video that is there already is whole, as far as that shows without decoding it.

use std::path::Path;

use super::{Clip, Reading, SECOND, ffprobe};

/// Whether `result` is not cut off, and lasts about as long as the frames of `input`.
pub(crate) fn is_whole(result: &Path, input: &Clip) -> bool {
    let Ok(mut own) = Clip::open(result, Reading::default(), u64::MAX) else { return false };
    let is_intact = match own.probe() {
        Some(_) => matches!(ffprobe::count_packets(result, 0), Ok((1.., None))),
        None => own.read(None).is_ok_and(|mut frames| {
            std::iter::from_fn(|| frames.next().transpose()).all(|frame| frame.is_ok())
        }),
    };
    // An MPEG file's length is only a guess from its first and last times.
    let is_stated = input.probe().is_none_or(|probe| probe.broadcast_start().is_none());
    let wanted = input.wanted_span().filter(|_| is_stated).map(|[from, until]| {
        input.probe().and_then(|probe| probe.end).map_or(until, |end| end.min(until)) - from
    });
    let frame_time = |frames| input.stream.time_of(frames);
    let slack = if input.probe().is_some() { SECOND / 2 + frame_time(2) } else { frame_time(1) / 2 };
    is_intact && own.span.zip(wanted).is_none_or(|([start, end], wanted)| end - start + slack >= wanted)
}
