//! Upscales frames of video, plane by plane where the model allows.

use std::borrow::Cow;

use super::Enlarger;
use crate::image::planar::Planes;
use crate::image::resample::{self, Grid};
use crate::image::{Frame, Size};
use crate::media::video::Stream;
use crate::model::filters;
use crate::{Edge, Model, Result};

/// The steps from one stream's frames to another's.
pub(crate) struct Planar<'a> {
    from: &'a Stream,
    to: &'a Stream,
    passes: &'a [Model],
    /// Enlarges a chroma plane on the device, where one whole factor does that.
    chroma_filter: Option<Model>,
}

impl<'a> Planar<'a> {
    pub fn new(from: &'a Stream, to: &'a Stream, passes: &'a [Model]) -> Self {
        let scale = to.size.width / from.size.width;
        let chroma =
            from.layout.grids(from.size).get(1).copied().zip(to.layout.grids(to.size).get(1).copied());
        let is_whole = |(small, large): &(Grid, Grid)| {
            (1..=8).contains(&scale)
                && to.size == from.size.scaled(scale)
                && small.steps == large.steps
                && large.size() == small.size().scaled(scale)
        };
        let chroma_filter = chroma
            .filter(is_whole)
            .map(|(small, large)| filters::sited_bicubic(scale, small.anchors, large.anchors));
        Self { from, to, passes, chroma_filter }
    }

    pub fn run(&self, enlarger: &Enlarger, planes: &Planes, result: &mut Planes) -> Result<()> {
        let Self { from, to, passes, .. } = *self;
        if from.layout.subsampling.is_some() && passes.iter().any(|model| model.graph.is_rgb()) {
            let joined = from.layout.join(planes, from.tags.coding())?;
            return to.layout.split(&*through(enlarger, passes, &joined)?, result);
        }
        // Luma goes in as it is stored, so that what lies below black or above white survives.
        let scale = passes.iter().map(Model::scale).product();
        match passes.split_last() {
            Some((last, earlier)) if from.size.scaled(scale) == to.size => {
                enlarger.pass(last, through(enlarger, earlier, &planes[0])?, &mut result[0], &|_| ())?;
            }
            _ => {
                let large = through(enlarger, passes, &planes[0])?;
                resample::regrid(
                    &large,
                    Grid::of_pixels(large.size()),
                    Grid::of_pixels(to.size),
                    Edge::Clamp,
                    &mut result[0],
                );
            }
        }
        let grids = from.layout.grids(from.size).into_iter().zip(to.layout.grids(to.size));
        for ((plane, result), (small, large)) in planes.iter().zip(result).zip(grids).skip(1) {
            match &self.chroma_filter {
                Some(filter) => enlarger.filter(filter, plane, result)?,
                None => resample::regrid(plane, small, large, Edge::Clamp, result),
            }
        }
        Ok(())
    }
}

fn through<'a>(enlarger: &Enlarger, passes: &[Model], frame: &'a Frame) -> Result<Cow<'a, Frame>> {
    passes.iter().try_fold(Cow::Borrowed(frame), |frame, model| {
        let size: Size = frame.size().scaled(model.scale());
        let mut result = Frame::try_blank(size, frame.format())?;
        enlarger.pass(model, frame, &mut result, &|_| ()).map(|()| Cow::Owned(result))
    })
}
