//! Finds the black bars that a video has from its start to its end.

use super::{Clip, FrameSource, Stream};
use crate::{Error, Frame, Rect, Result, Size};

const SAMPLES: i64 = 12;
/// How many frames are looked at for a preview, where the video's length is unknown.
const FRAMES_WITHOUT_SEEKING: usize = 600;
/// Noise and ringing in a bar stay below this many 8-bit levels above black.
const DARKEST_PICTURE: f32 = 16.0;
/// A line is part of the picture if one in this many of its pixels is brighter than that.
const FEWEST_BRIGHT: usize = 50;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Search {
    EveryFrame,
    Samples,
}

/// The first column and the first row that have held picture, each with one past the last.
#[derive(Default)]
struct Extent([Option<[usize; 2]>; 2]);

impl Extent {
    /// Looks only at the lines that have been black so far, from the outside inwards.
    fn widen(&mut self, luma: &Frame, stream: &Stream) {
        let (depth, sides) = (stream.layout.depth, [luma.width() as usize, luma.height() as usize]);
        let black = if stream.tags.is_full_range { 0.0 } else { 16.0 };
        let limit = (black + DARKEST_PICTURE) / 255.0 * depth.full_scale();
        for (axis, known) in self.0.iter_mut().enumerate() {
            let (lines, length) = (sides[axis], sides[1 - axis]);
            let is_picture = |&line: &usize| {
                let index = |along| if axis == 0 { along * sides[0] + line } else { line * sides[0] + along };
                (0..length).filter(|&along| depth.value(luma.data(), index(along)) > limit).count()
                    * FEWEST_BRIGHT
                    > length
            };
            let [first, end] = known.unwrap_or([lines, 0]);
            let first = (0..first).find(is_picture).unwrap_or(first);
            let end = (end.max(first)..lines).rfind(is_picture).map_or(end, |last| last + 1);
            *known = (first < end).then_some([first, end]);
        }
    }

    fn fills(&self, size: Size) -> bool {
        self.0 == [size.width, size.height].map(|side| Some([0, side as usize]))
    }
}

/// The whole video is searched, so that an excerpt is cropped as the whole will be. `None` if all is black.
pub(super) fn inside(clip: &mut Clip, search: Search) -> Result<Option<Rect>> {
    if !clip.is_file() {
        return Err(Error::file(&clip.path, "finding black bars reads a video twice, so it needs a file"));
    }
    let reading = clip.reading;
    clip.reading.keeps_sizes = false;
    let extent = extent_of(clip, search);
    clip.reading = reading;
    let Size { width, height } = clip.stream.size;
    // Each bar reaches inwards to an even place.
    let along = |lines: Option<[usize; 2]>, side: u32| {
        let [first, end] = lines?.map(|line| line as u32);
        let (first, end) = (first.next_multiple_of(2), if end == side { end } else { end - end % 2 });
        (first < end).then(|| (first, end - first))
    };
    let [across, down] = extent?.0;
    let spans = along(across, width).zip(along(down, height));
    Ok(spans.map(|((x, width), (y, height))| Rect { x, y, size: Size::new(width, height) }))
}

/// Samples come first, since they soon show it if there are no bars.
fn extent_of(clip: &mut Clip, search: Search) -> Result<Extent> {
    let (mut extent, stream) = (Extent::default(), clip.stream.clone());
    // Damage is reported when the frames are read in earnest.
    let frames = |mut source: Box<dyn FrameSource>| std::iter::from_fn(move || source.next().ok()?);
    if let Some([start, end]) = clip.span.filter(|_| clip.probe().is_some()) {
        for time in (0..SAMPLES).map(|sample| start + (end - start) * (2 * sample + 1) / (2 * SAMPLES)) {
            let sample = frames(clip.read(Some(time))?).find(|frame| frame.time >= time);
            sample.iter().for_each(|frame| extent.widen(&frame.planes[0], &stream));
            if extent.fills(stream.size) {
                return Ok(extent);
            }
        }
    }
    let count = match search {
        Search::EveryFrame => usize::MAX,
        Search::Samples if extent.0[0].is_some() => return Ok(extent),
        Search::Samples => FRAMES_WITHOUT_SEEKING,
    };
    for frame in frames(clip.read(None)?).take(count) {
        extent.widen(&frame.planes[0], &stream);
        if extent.fills(stream.size) {
            break;
        }
    }
    Ok(extent)
}
