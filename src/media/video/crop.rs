//! A part of a video in space.

use super::bars::{self, Search};
use super::{Clip, FrameSource, TimedFrame};
use crate::image::planar::{PlaneLayout, Planes};
use crate::{Error, Message, Rect, Result, Size};

/// Which part of a picture, or of a video's frames, to keep.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Crop {
    /// Everything but black bars is kept. A picture that has none loses its white margins.
    Auto,
    /// The width, the height, and the left and top edges, in the input's pixels.
    Area([u32; 4]),
}

impl Crop {
    pub(crate) fn check_area([width, height, x, y]: [u32; 4], whole: Size) -> Result<Rect, String> {
        let fits = |side: u32, offset: u32, room: u32| side > 0 && offset.saturating_add(side) <= room;
        match fits(width, x, whole.width) && fits(height, y, whole.height) {
            true => Ok(Rect { x, y, size: Size::new(width, height) }),
            false => Err(format!("the crop {width}:{height}:{x}:{y} does not lie inside its {whole}")),
        }
    }

    /// Returns the same part of a picture that has the size `to`, and not `from`.
    pub(super) fn on_another_size(self, from: Size, to: Size) -> Self {
        let Self::Area([width, height, x, y]) = self else { return self };
        let Rect { x, y, size } = on_another_size(Rect { x, y, size: Size::new(width, height) }, from, to);
        Self::Area([size.width, size.height, x, y])
    }
}

fn on_another_size(area: Rect, from: Size, to: Size) -> Rect {
    let scaled =
        |length: u32, from: u32, to: u32| (u64::from(length) * u64::from(to) / u64::from(from)) as u32;
    let across = |length| scaled(length, from.width, to.width);
    let down = |length| scaled(length, from.height, to.height);
    let size = Size::new(across(area.size.width).max(1), down(area.size.height).max(1));
    Rect { x: across(area.x), y: down(area.y), size }
}

/// `None` for the whole frame. It leaves a notice where the user could not know the answer.
pub(super) fn choose(clip: &mut Clip, crop: Crop, search: Search) -> Result<Option<Rect>> {
    let whole = Rect::whole(clip.stream.size);
    let [across, down] = clip.stream.layout.subsampling.unwrap_or([1, 1]);
    let area = match crop {
        Crop::Auto => bars::inside(clip, search)?.unwrap_or(whole),
        Crop::Area([width, height, x, y]) => {
            Crop::check_area([width, height, x, y], whole.size)
                .map_err(|cause| Error::file(&clip.path, cause))?;
            // Chroma cannot be cut between its samples.
            Rect { x: x - x % across, y: y - y % down, size: Size::new(width, height) }
        }
    };
    let Rect { x, y, size: Size { width, height } } = area;
    if crop != Crop::Area([width, height, x, y]) {
        clip.notices.push(match area == whole {
            true => "no black bars were found".into(),
            false => message!("it was cropped to {width}:{height}:{x}:{y}"),
        });
    }
    Ok((area != whole).then_some(area))
}

pub(super) struct Cropped {
    pub source: Box<dyn FrameSource>,
    pub area: Rect,
    /// The size of frame that `area` is stated for.
    pub whole: Size,
    pub layout: PlaneLayout,
}

impl FrameSource for Cropped {
    fn next(&mut self) -> Result<Option<TimedFrame>> {
        let Some(TimedFrame { time, planes, towards }) = self.source.next()? else { return Ok(None) };
        let Rect { x, y, size } = on_another_size(self.area, self.whole, planes[0].size());
        let cropped = |planes: Planes| -> Result<Planes> {
            // Alpha lies as luma does.
            let parts =
                planes.iter().zip(self.layout.grids(size).into_iter().cycle()).map(|(plane, grid)| {
                    let place = Rect { x: x / grid.steps[0], y: y / grid.steps[1], size: grid.size() };
                    plane.plane().part(place).to_frame()
                });
            parts.collect()
        };
        let towards = towards.map(|(next, share)| cropped(next).map(|next| (next, share))).transpose()?;
        Ok(Some(TimedFrame { time, planes: cropped(planes)?, towards }))
    }

    fn stop(&mut self) -> Result<()> {
        self.source.stop()
    }

    fn notices(&self) -> Vec<Message> {
        self.source.notices()
    }
}
