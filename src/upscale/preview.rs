//! Makes a part of a result for showing, with the pixels that the whole result has.

use std::time::Instant;

use super::Upscaler;
use super::steps::{Pixels, Steps};
use crate::gpu::{DeviceFrame, DeviceFrames, Source};
use crate::image::resample::Resampling;
use crate::image::tile::Border;
use crate::image::{Area, Span};
use crate::{Control, Device, Error, Frame, Image, PixelFormat, Rect, Result, Route, Variant};

/// What [`Upscaler::preview`] and [`Upscaler::draw`] are asked for.
#[derive(Clone, Copy)]
pub struct Preview<'a> {
    /// The picture or the frame of video.
    pub image: &'a Image,
    /// The way from the image to its result.
    pub route: &'a Route,
    /// The part of the image whose result is wanted.
    pub region: Rect,
    /// Whether a model that takes a mean over the picture may take it near the region, which is quicker.
    pub is_rough: bool,
}

/// A part of a result that stays on a GPU, as eight-bit RGBA.
#[derive(Clone)]
#[non_exhaustive]
pub struct Layer {
    pub(crate) pixels: DeviceFrame,
    /// Its left, top, width and height in the pixels of the image. They are fractions where the scale is.
    pub place: [f32; 4],
    /// The variant of the last pass, if a GPU ran that.
    pub variant: Option<Variant>,
    /// The milliseconds that the networks alone took.
    pub network_ms: f64,
    /// The milliseconds that the passes took, from pixels to pixels.
    pub gpu_ms: f64,
}

impl Preview<'_> {
    /// Returns the part of the result that covers the region, in whole samples of chroma.
    fn wanted(self) -> Area {
        let (Route { from, to, .. }, region) = (self.route, Area::from(self.region));
        let steps = self.image.planar.and_then(|format| format.layout.subsampling).unwrap_or([1, 1]);
        let along = |span: Span, from: u32, to: u32, step: u32| {
            let [from, to, step] = [from, to, step].map(i64::from);
            Span::new(
                span.start * to / from / step * step,
                (((span.end * to - 1) / from / step + 1) * step).min(to),
            )
        };
        Area {
            x: along(region.x, from.width, to.width, steps[0]),
            y: along(region.y, from.height, to.height, steps[1]),
        }
    }

    fn make(self, steps: &mut Steps, control: &Control) -> Result<Pixels> {
        let (&Image { ref planes, ref planar, seed, .. }, wanted, size) =
            (self.image, self.wanted(), self.route.to);
        steps.is_rough = self.is_rough;
        // The host alone adds grain, and knows how to show grey video.
        let has_grain = steps.upscaler.options.grain > 0.0;
        steps.frames.take_if(|_| has_grain || planar.is_some() && planes.len() == 1);
        let is_direct = steps.frames.is_some() && planar.is_none() && steps.upscaler.options.is_plain();
        let format = if is_direct { PixelFormat::RGBA8 } else { planes[0].format() };
        let sizes = planar.map_or(vec![wanted.size()], |planar| {
            planar.layout.grids(wanted.size()).into_iter().map(|grid| grid.size()).collect()
        });
        let mut made = sizes.into_iter().map(|size| steps.blank(size, format)).collect::<Result<Vec<_>>>()?;
        let input = Vec::from_iter(planes.iter().map(|plane| Source::Host(plane.plane())));
        let mut targets = Vec::from_iter(made.iter_mut().map(Pixels::target));
        steps.make_planes(planar.map(|planar| [planar; 2]), &input, size, wanted, &mut targets, control)?;
        if steps.frames.is_none() {
            let planes = made
                .into_iter()
                .filter_map(|made| if let Pixels::Host(frame) = made { Some(frame) } else { None });
            let mut image = Image { planes: planes.collect(), planar: *planar, seed, towards: None };
            steps.upscaler.add_grain(&mut image.planes[0].plane_mut(), wanted.corner(), *planar, seed);
            return image.overview(1).map(Pixels::Host);
        }
        let picture = match planar {
            Some(planar) => steps.join(*planar, &Vec::from_iter(made.iter().map(Pixels::source)), control)?,
            None if is_direct => return Ok(made.remove(0)),
            None => made.remove(0),
        };
        let mut shown = steps.blank(wanted.size(), PixelFormat::RGBA8)?;
        let copy = Resampling::copy(wanted.size(), Border::CLAMP);
        steps.resample(picture.source(), copy, &mut shown.target(), control)?;
        Ok(shown)
    }
}

impl Upscaler {
    /// Returns a part of a result as eight-bit RGBA.
    pub fn preview(&self, preview: Preview, control: &Control) -> Result<Frame> {
        match self.show(preview, None, control)? {
            (Pixels::Host(frame), _) => Ok(frame),
            (Pixels::Device(_), _) => unreachable!("no screen was given"),
        }
    }

    /// Leaves a part of a result on `screen`. If this upscaler runs there, the result never crosses the bus.
    pub fn draw(&self, preview: Preview, screen: &Device, control: &Control) -> Result<Layer> {
        let (start, Route { from, to, passes, .. }) = (Instant::now(), preview.route);
        let (pixels, timing) = self.show(preview, Some(screen), control)?;
        let wall_ms = start.elapsed().as_secs_f64() * 1e3;
        let pixels = match pixels {
            Pixels::Host(frame) => screen.layer(&frame, preview.region)?.pixels,
            Pixels::Device(frame) => frame,
        };
        let Rect { x, y, size } = preview.wanted().rect();
        let [across, down] = [(from.width, to.width), (from.height, to.height)]
            .map(|(from, to)| f64::from(from) / f64::from(to));
        let place = [(x, across), (y, down), (size.width, across), (size.height, down)]
            .map(|(at, step)| (f64::from(at) * step) as f32);
        let (network_ms, gpu_ms) =
            timing.map_or((wall_ms, wall_ms), |timing| (timing.network_ms, timing.gpu_ms));
        let variant = self.variant(passes, preview.image.planes[0].format().depth)?;
        Ok(Layer { pixels, place, variant, network_ms, gpu_ms })
    }

    fn show(
        &self,
        preview: Preview,
        screen: Option<&Device>,
        control: &Control,
    ) -> Result<(Pixels, Option<crate::gpu::Timing>)> {
        if let Some(image) = self.interpolated(preview.image, control)? {
            return self.show(Preview { image: &image, ..preview }, screen, control);
        }
        let (Image { planes, planar, .. }, size) = (preview.image, preview.image.size());
        if size != preview.route.from
            || preview.region.size.area() == 0
            || !Rect::whole(size).contains(preview.region)
        {
            return Err(Error::Usage(message!("the route and the region are not for an image of {size}")));
        }
        self.with_steps(preview.route, planar.map(|planar| [planar; 2]), planes[0].format(), false, |steps| {
            steps.frames.take_if(|_| !screen.is_some_and(|screen| screen.is(&self.device)));
            let pixels = preview.make(steps, control)?;
            steps.frames.as_ref().map_or(Ok(()), |frames| frames.finish(std::iter::empty()))?;
            Ok((pixels, steps.timing.get()))
        })
    }
}

impl Device {
    /// Puts eight-bit RGBA `pixels` on this GPU as they are, to be shown in the place of `region`.
    pub fn layer(&self, pixels: &Frame, Rect { x, y, size }: Rect) -> Result<Layer> {
        let gpu = self.gpu()?.filter(|_| pixels.format() == PixelFormat::RGBA8);
        let frames =
            DeviceFrames::new(gpu.ok_or(Error::Usage("a layer takes a GPU, and eight-bit RGBA".into()))?, 1);
        let copy = frames.blank(pixels.size(), PixelFormat::RGBA8)?;
        let unchanged = Resampling::copy(pixels.size(), Border::CLAMP);
        frames.resample(Source::Host(pixels.plane()), &unchanged, &copy)?;
        frames.finish(std::iter::empty())?;
        let place = [x, y, size.width, size.height].map(|number| number as f32);
        Ok(Layer { pixels: copy, place, variant: None, network_ms: 0.0, gpu_ms: 0.0 })
    }
}
