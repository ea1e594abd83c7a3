//! A part of a video in space, and finding its black bars.

use super::{Clip, FrameSource, Stream, TimedFrame};
use crate::image::planar::PlaneLayout;
use crate::image::{Frame, Rect, Size};
use crate::{Error, Result};

const SAMPLES: i64 = 12;
/// Between samples, where the length is unknown.
const FRAMES_APART: usize = 50;
/// In 8-bit levels above black. Noise and ringing in a bar stay below it.
const DARKEST_PICTURE: f32 = 16.0;
/// A line is part of the picture if one in this many of its pixels is brighter than that.
const FEWEST_BRIGHT: usize = 50;

/// Which part of a video's frames to keep.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Crop {
    /// All but black bars.
    Auto,
    /// The width, the height, and the left and top edges, in the input's pixels.
    Area([u32; 4]),
}

/// `None` for the whole frame. It leaves a notice where the user could not know the answer.
pub(super) fn choose(clip: &mut Clip, crop: Crop) -> Result<Option<Rect>> {
    let (whole, [across, down]) =
        (Rect::whole(clip.stream.size), clip.stream.layout.subsampling.unwrap_or([1, 1]));
    let area = match crop {
        Crop::Auto => inside_bars(clip)?.unwrap_or(whole),
        Crop::Area([width, height, x, y]) => {
            let fits = |side: u32, offset: u32, room: u32| side > 0 && offset.saturating_add(side) <= room;
            if !(fits(width, x, whole.size.width) && fits(height, y, whole.size.height)) {
                let cause = format!("--crop {width}:{height}:{x}:{y} does not lie inside its {}", whole.size);
                return Err(Error::file(&clip.path, cause));
            }
            // Chroma cannot be cut between its samples.
            Rect { x: x - x % across, y: y - y % down, size: Size::new(width, height) }
        }
    };
    let Rect { x, y, size: Size { width, height } } = area;
    if crop != Crop::Area([width, height, x, y]) {
        clip.notices.push(match area == whole {
            true => "no black bars were found".into(),
            false => format!("it was cropped to {width}:{height}:{x}:{y}"),
        });
    }
    Ok((area != whole).then_some(area))
}

/// By frames from all through the video, so that an excerpt is cropped as the whole will be.
fn inside_bars(clip: &mut Clip) -> Result<Option<Rect>> {
    if !clip.is_file() {
        return Err(Error::file(&clip.path, "--crop auto reads a video twice, so it needs a file"));
    }
    let Size { width, height } = clip.stream.size;
    let mut is_picture = [width, height].map(|side| vec![false; side as usize]);
    // Damage is reported when the frames are read in earnest.
    let frames = |mut source: Box<dyn FrameSource>| std::iter::from_fn(move || source.next().ok()?);
    if let Some([start, end]) = clip.span.filter(|_| clip.probe().is_some()) {
        for time in (0..SAMPLES).map(|sample| start + (end - start) * (2 * sample + 1) / (2 * SAMPLES)) {
            let sample = frames(clip.read(Some(time))?).find(|frame| frame.time >= time);
            sample.iter().for_each(|frame| mark(&frame.planes[0], &clip.stream, &mut is_picture));
        }
    }
    if !is_picture[0].contains(&true) {
        let count = clip.estimate_frames() as usize;
        let samples = frames(clip.read(None)?).step_by((count / SAMPLES as usize).clamp(1, FRAMES_APART));
        samples
            .take(SAMPLES as usize)
            .for_each(|frame| mark(&frame.planes[0], &clip.stream, &mut is_picture));
    }
    // Inwards to even places, unless there is no bar.
    let [across, down] = is_picture.map(|lines| {
        let first = lines.iter().position(|&line| line)?.next_multiple_of(2);
        let end = lines.iter().rposition(|&line| line)? + 1;
        let end = if end == lines.len() { end } else { end - end % 2 };
        (first < end).then(|| (first as u32, (end - first) as u32))
    });
    Ok(across.zip(down).map(|((x, width), (y, height))| Rect { x, y, size: Size::new(width, height) }))
}

fn mark(luma: &Frame, stream: &Stream, is_picture: &mut [Vec<bool>; 2]) {
    let (depth, width, height) = (stream.layout.depth, luma.width() as usize, luma.height() as usize);
    let black = if stream.tags.is_full_range { 0.0 } else { 16.0 };
    let limit = (black + DARKEST_PICTURE) / 255.0 * depth.full_scale();
    let mut bright = [vec![0; width], vec![0; height]];
    for index in (0..width * height).filter(|&index| depth.value(luma.data(), index) > limit) {
        bright[0][index % width] += 1;
        bright[1][index / width] += 1;
    }
    for ((lines, counts), length) in is_picture.iter_mut().zip(bright).zip([height, width]) {
        lines.iter_mut().zip(counts).for_each(|(line, count)| *line |= count * FEWEST_BRIGHT > length);
    }
}

pub(super) struct Cropped {
    pub source: Box<dyn FrameSource>,
    pub area: Rect,
    pub layout: PlaneLayout,
}

impl FrameSource for Cropped {
    fn next(&mut self) -> Result<Option<TimedFrame>> {
        let Some(TimedFrame { time, planes }) = self.source.next()? else { return Ok(None) };
        let Rect { x, y, size } = self.area;
        let parts = planes.iter().zip(self.layout.grids(size)).map(|(plane, grid)| {
            plane
                .plane()
                .part(Rect { x: x / grid.steps[0], y: y / grid.steps[1], size: grid.size() })
                .to_frame()
        });
        Ok(Some(TimedFrame { time, planes: parts.collect::<Result<_>>()? }))
    }

    fn stop(&mut self) -> Result<()> {
        self.source.stop()
    }

    fn notices(&self) -> Vec<String> {
        self.source.notices()
    }
}
