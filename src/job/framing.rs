//! The part of a picture that a job upscales.

use super::{Job, Spreads};
use crate::image::turn::Turn;
use crate::image::{Area, margins};
use crate::media::picture::{Animation, Picture};
use crate::{Crop, Error, Rect, Result, Size};

/// EXIF's number for a quarter turn to the right.
const CLOCKWISE: u32 = 6;

/// Chooses between what lies inside black bars and inside white margins.
fn without_margins(insides: [Option<Rect>; 2], whole: Size) -> Rect {
    insides.into_iter().flatten().find(|inside| inside.size != whole).unwrap_or(Rect::whole(whole))
}

impl Job {
    /// Returns the part to keep of a picture of `size`, unless that has to be found in its pixels.
    pub(super) fn stated_crop(&self, size: Size) -> Result<Rect> {
        match self.options.crop {
            Some(Crop::Area(area)) => {
                Crop::check_area(area, size).map_err(|cause| Error::file(&self.input, cause))
            }
            _ => Ok(Rect::whole(size)),
        }
    }

    pub(super) fn cropped(&self, mut picture: Picture) -> Result<Picture> {
        let whole = picture.frame.size();
        if self.options.crop != Some(Crop::Auto) {
            return picture.cropped(self.stated_crop(whole)?);
        }
        let part @ Rect { x, y, size: Size { width, height } } =
            without_margins(margins::inside(&picture.frame), whole);
        picture.notices.push(match part.size == whole {
            true => "no black bars or white margins were found".into(),
            false => message!("it was cropped to {width}:{height}:{x}:{y}"),
        });
        picture.cropped(part)
    }

    /// A margin is cut off only if every frame has it.
    pub(super) fn animation_crop(&self, bytes: &[u8]) -> Result<Rect> {
        let mut animation = Animation::open(&self.input, bytes, self.options.max_pixels)?;
        let (whole, mut insides) = (animation.outline.size, [None::<Rect>; 2]);
        if self.options.crop != Some(Crop::Auto) {
            return self.stated_crop(whole);
        }
        for _ in 0..animation.outline.frames {
            for (all, own) in insides.iter_mut().zip(margins::inside(&animation.next_frame()?.0)) {
                *all = all
                    .iter()
                    .chain(&own)
                    .map(|&inside| Area::from(inside))
                    .reduce(Area::around)
                    .map(Area::rect);
            }
        }
        Ok(without_margins(insides, whole))
    }

    /// Returns the pages that a comic's page becomes, cropped and in their order.
    pub(super) fn halves(&self, page: Picture) -> Result<Vec<Picture>> {
        // Cropping a single page's margins may leave it wider than it is tall.
        let is_spread =
            f64::from(page.frame.width()) * page.metadata.pixel_aspect() > f64::from(page.frame.height());
        let page = self.cropped(page)?;
        let Size { width, height } = page.frame.size();
        let half = |x, width| page.clone().cropped(Rect { x, y: 0, size: Size::new(width, height) });
        match self.options.spreads.filter(|_| is_spread && width > 1) {
            None => Ok(vec![page]),
            Some(Spreads::Rotate) => Ok(vec![page.turned(Turn::of_exif(CLOCKWISE).expect("it is a turn"))?]),
            Some(Spreads::Split) => {
                [half(0, width / 2), half(width / 2, width - width / 2)].into_iter().collect()
            }
            Some(Spreads::SplitRtl) => {
                [half(width / 2, width - width / 2), half(0, width / 2)].into_iter().collect()
            }
        }
    }
}
