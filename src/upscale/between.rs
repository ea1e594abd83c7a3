//! Makes the frame at a moment between two others.

use std::sync::Arc;

use super::planes::Planar;
use super::steps::{Pixels, Steps};
use super::{Compiled, Pass, Upscaler};
use crate::gpu::Source;
use crate::host::lock;
use crate::image::change::is_cut;
use crate::{Control, Edge, Error, Frame, Image, ModelSet, OutputSize, Plane, Rect, Result};

/// The place in a video of the frame to make. `T` holds a frame's pixels.
#[derive(Clone, Copy, Debug)]
pub struct Moment<T> {
    /// Each number gives other grain, and the same every time. A frame's index will do.
    pub seed: u64,
    /// To interpolate: the next frame, and the share of the way to it, from 0 to 1. Across a cut the first frame stands.
    pub towards: Option<(T, f32)>,
}

impl<T> Default for Moment<T> {
    fn default() -> Self {
        Self { seed: 0, towards: None }
    }
}

impl<T> Moment<T> {
    pub(super) fn map<U>(self, map: impl FnOnce(T) -> U) -> Moment<U> {
        Moment { seed: self.seed, towards: self.towards.map(|(next, share)| (map(next), share)) }
    }
}

impl Moment<Vec<Plane<'_>>> {
    /// Checks a caller's next frame against `first`, and leaves it out where there is nothing to interpolate.
    pub(super) fn within_shot(mut self, first: &[Plane]) -> Result<Self> {
        let Some((next, share)) = &self.towards else { return Ok(self) };
        let shape = |plane: &Plane| (plane.size, plane.format);
        if !(0.0..=1.0).contains(share) || !next.iter().map(shape).eq(first.iter().map(shape)) {
            return Err(Error::Usage(
                "a moment must be from 0 to 1, between frames of one size and format".into(),
            ));
        }
        self.towards.take_if(|(next, share)| *share == 0.0 || *share < 1.0 && is_cut(first[0], next[0]));
        Ok(self)
    }
}

impl Upscaler {
    /// Returns the image at `share` of the way from one to the next, at their size.
    pub fn interpolate(&self, [first, next]: [&Image; 2], share: f32, control: &Control) -> Result<Image> {
        let [input, next] = [first, next].map(|image| Vec::from_iter(image.planes.iter().map(Frame::plane)));
        let moment = Moment { seed: 0, towards: Some((next, share)) }.within_shot(&input)?;
        let mut made =
            Image { seed: first.seed.wrapping_add(share.to_bits().into()), towards: None, ..first.clone() };
        let models = ModelSet::built_in("nearest").expect("it is built in");
        let plain = self.with_options(super::Options { tile: self.options.tile, ..Default::default() });
        let (route, planar) =
            (models.route(first.size(), OutputSize::Scale(1.0)), first.planar.map(|own| [own; 2]));
        let output = &mut Vec::from_iter(made.planes.iter_mut().map(Frame::plane_mut));
        plain.run_planes(&route, planar, &input, &moment, output, control).map(|()| made)
    }

    /// Returns what `image` stands for, if it lies between two frames.
    pub(super) fn interpolated(&self, image: &Image, control: &Control) -> Result<Option<Arc<Image>>> {
        let Some(towards) = &image.towards else { return Ok(None) };
        let mut made = lock(&towards.made);
        if made.is_none() {
            let next = Image { planes: towards.next.clone(), planar: image.planar, seed: 0, towards: None };
            *made = Some(self.interpolate([image, &next], towards.share, &control.silent())?.into());
        }
        Ok(made.clone())
    }
}

impl Steps<'_> {
    /// Returns the planes at `share` of the way from the first of `frames` to the second.
    pub fn interpolate(
        &self,
        network: &Compiled,
        planar: Planar,
        frames: [&[Plane]; 2],
        share: f32,
        control: &Control,
    ) -> Result<Vec<Pixels>> {
        let (size, format) = (frames[0][0].size, frames[0][0].format);
        let between = |pictures: [Source; 2]| {
            let mut made = self.blank(size, pictures[0].format())?;
            let usual = self.upscaler.pass(&**network, pictures[0]);
            let pass = Pass { pictures: pictures.into(), moment: share, edge: Edge::Clamp, ..usual };
            pass.run(Rect::whole(size), &mut made.target(), control).map(|_| made)
        };
        if format.has_alpha() {
            return Ok(vec![Pixels::Host(with_alpha_apart(frames.map(|planes| planes[0]), between)?)]);
        }
        let [first, second] = frames.map(|planes| Vec::from_iter(planes.iter().copied().map(Source::Host)));
        let Some([from, _]) = planar.filter(|_| first.len() > 1) else {
            return Ok(vec![between([first[0], second[0]])?]);
        };
        let joined = [self.join(from, &first, control)?, self.join(from, &second, control)?];
        let made = between(joined.each_ref().map(Pixels::source))?;
        let split = from.splitting([size; 2]).zip(frames[0]).map(|(splitting, like)| {
            let mut plane = self.blank(like.size, format)?;
            self.resample(made.source(), splitting, &mut plane.target(), control).map(|()| plane)
        });
        split.collect()
    }
}

/// The network knows nothing of alpha, so that goes through it as a grey picture. This happens on the host.
fn with_alpha_apart(pictures: [Plane; 2], between: impl Fn([Source; 2]) -> Result<Pixels>) -> Result<Frame> {
    let (format, last) = (pictures[0].format, pictures[0].format.channel_count() - 1);
    let of_part = |part: &dyn Fn(Plane) -> Result<Frame>| {
        let parts = [part(pictures[0])?, part(pictures[1])?];
        match between(parts.each_ref().map(|part| Source::Host(part.plane())))? {
            Pixels::Host(frame) => Ok::<_, Error>(frame),
            Pixels::Device(_) => unreachable!("a picture with alpha stays on the host between steps"),
        }
    };
    let colours = |picture: Plane| {
        let bled =
            crate::image::bleed::bleed(picture, Edge::Clamp)?.map_or_else(|| picture.to_frame(), Ok)?;
        bled.converted(crate::PixelFormat::new(crate::Channels::Rgb, format.depth))
    };
    let mut made = of_part(&colours)?.converted(format)?;
    made.plane_mut().set_channel(last, of_part(&|picture| picture.channel(last))?.plane());
    Ok(made)
}
