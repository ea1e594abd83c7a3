//! The way to upscale pixels in memory, for other programs and for this one.

#[cfg(test)]
mod attention_tests;
mod backend;
mod bands;
mod between;
mod denoise;
mod device;
#[cfg(test)]
mod fusion_tests;
#[cfg(test)]
mod motion_tests;
mod pass;
mod planes;
mod preview;
#[cfg(test)]
mod route_tests;
mod steps;
mod survey;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

pub(crate) use backend::{Backend, Compiled};
pub use between::Moment;
pub use device::Device;
pub(crate) use pass::Pass;
pub use preview::{Layer, Preview};
pub use survey::DeviceInfo;

use crate::gpu::Source;
use crate::host::{lock, may_block};
use crate::{
    Channels, Control, Depth, DeviceChoice, Edge, Error, Frame, Model, ModelSet, OutputSize, PixelFormat,
    PlanarFormat, Plane, PlaneMut, Result, Route, Size, Variant,
};

/// What a picture's channels mean.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Alpha {
    /// A colour and its opacity. The colours under clear pixels are replaced, so that they leave no fringe.
    #[default]
    Transparency,
    /// Unrelated pictures, as in a packed texture. Each is upscaled by itself.
    Separate,
}

/// How to upscale. Start from the default and set what you need.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The device that [`Upscaler::new`] opens.
    pub device: DeviceChoice,
    /// `None` picks the fastest. A named variant is never replaced: if it cannot run, that is an error.
    pub variant: Option<Variant>,
    /// What lies beyond the picture's border.
    pub edge: Edge,
    /// The longest side of a tile in input pixels; 0 is automatic. It leaves no seams.
    pub tile: u32,
    /// Average the results of all eight flips and turns: a little cleaner, and eight times the work.
    pub average_turns: bool,
    /// How much of the model's effect is kept, from 0 for a bicubic resample to 1.
    pub strength: f32,
    /// How much of the input's own noise the model may remove, from 0 to 1. The rest is put back.
    pub denoise: f32,
    /// The deviation of the film grain that is added, in 8-bit levels.
    pub grain: f32,
    /// What the channels mean.
    pub alpha: Alpha,
}

impl Default for Options {
    fn default() -> Self {
        let (device, edge, alpha) = Default::default();
        Self {
            device,
            variant: None,
            edge,
            tile: 0,
            average_turns: false,
            strength: 1.0,
            denoise: 1.0,
            grain: 0.0,
            alpha,
        }
    }
}

impl Options {
    /// The most grain that can be added.
    pub const MOST_GRAIN: f32 = 64.0;

    /// Whether the result is just what the models make.
    pub(crate) fn is_plain(&self) -> bool {
        (self.strength, self.denoise, self.grain) == (1.0, 1.0, 0.0)
    }

    fn check(&self) -> Result<()> {
        let ranges = [
            ("a strength", self.strength, 1.0),
            ("denoising", self.denoise, 1.0),
            ("grain", self.grain, Self::MOST_GRAIN),
        ];
        let wrong = ranges.into_iter().find(|(_, value, most)| !(0.0..=*most).contains(value));
        wrong.map_or(Ok(()), |(name, value, most)| {
            Err(Error::Usage(message!("{name} must be from 0 to {most}, not {value}")))
        })
    }
}

/// A model compiled for a device, once, for pictures of any size. Clones share it, and so may threads.
#[derive(Clone)]
pub struct Upscaler {
    pub(crate) device: Device,
    pub(crate) models: ModelSet,
    pub(crate) options: Options,
    cache: Arc<Cache>,
}

#[derive(Default)]
struct Cache {
    /// By a model's fingerprint, the depth of the pictures, and whether the device has been opened again.
    compiled: Mutex<HashMap<(u64, Depth, bool), Compiled>>,
    /// This lock is held while compiling, so that threads do not all do the same.
    turn: Mutex<()>,
}

impl Upscaler {
    /// Opens the device that `options` names.
    pub fn new(model: Model, options: Options) -> Result<Self> {
        Ok(Self::on(&Device::open(&options.device)?, model, options))
    }

    /// Uses a device that is open already. A model is compiled when a picture first needs it.
    pub fn on(device: &Device, models: impl Into<ModelSet>, options: Options) -> Self {
        let models = models.into();
        let models = if options.variant.is_some() { models.plainest().clone() } else { models };
        Self { device: device.clone(), models, options, cache: Arc::default() }
    }

    /// Returns one that shares this one's device, models and variant, and has the rest of `options`.
    pub fn with_options(&self, options: Options) -> Self {
        Self { options: Options { variant: self.options.variant, ..options }, ..self.clone() }
    }

    /// Returns how it upscales.
    pub fn options(&self) -> &Options {
        &self.options
    }

    /// Estimates the most host memory that the layers of `passes` take for a picture of `size`.
    pub(crate) fn host_bytes(&self, passes: &[Model], size: Size) -> usize {
        let on_cpu = passes.iter().filter(|_| self.device.gpu().is_ok_and(|gpu| gpu.is_none()));
        on_cpu.map(|model| crate::cpu::working_bytes(&model.graph, size)).max().unwrap_or(0)
    }

    /// The GPU's name, or `cpu`.
    pub fn device_name(&self) -> &str {
        self.device.name()
    }

    /// Fills `output`, which may have any size but must have `input`'s format.
    ///
    /// A size that no model has takes the fewest passes that reach it, and then a bicubic resample.
    pub fn run(&self, input: Plane, output: PlaneMut, control: &Control) -> Result<()> {
        self.run_at(input, Moment::default(), output, control)
    }

    /// Does the same as [`Self::run`], for a picture that is part of a video.
    pub fn run_at(
        &self,
        input: Plane,
        moment: Moment<Plane>,
        output: PlaneMut,
        control: &Control,
    ) -> Result<()> {
        if input.format != output.format {
            let (wanted, given) = (input.format, output.format);
            return Err(Error::Usage(message!("the output must be in {wanted:?}, not {given:?}")));
        }
        let (route, moment) =
            (self.route(input.size, output.size), moment.map(|next| vec![next]).within_shot(&[input])?);
        self.run_planes(&route, None, &[input], &moment, &mut [output], control)
    }

    /// Does the same as [`Self::run`] for a frame of video: Y, Cb and Cr, each a grey plane.
    pub fn run_planar(
        &self,
        format: PlanarFormat,
        input: [Plane; 3],
        output: [PlaneMut; 3],
        control: &Control,
    ) -> Result<()> {
        self.run_planar_at(format, input, Moment::default(), output, control)
    }

    /// Does the same as [`Self::run_planar`], at a moment of the video.
    pub fn run_planar_at(
        &self,
        format: PlanarFormat,
        input: [Plane; 3],
        moment: Moment<[Plane; 3]>,
        mut output: [PlaneMut; 3],
        control: &Control,
    ) -> Result<()> {
        let grey = PixelFormat::new(Channels::Grey, format.layout.depth);
        for planes in [
            input.map(|plane| (plane.size, plane.format)),
            output.each_ref().map(|plane| (plane.size, plane.format)),
        ] {
            let sizes = Vec::from_iter(format.layout.grids(planes[0].0).into_iter().map(|grid| grid.size()));
            if !planes.into_iter().eq(sizes.iter().map(|&size| (size, grey))) {
                let [luma, blue, red] = [0, 1, 2].map(|plane| sizes[plane]);
                return Err(Error::Usage(message!(
                    "the planes must be {luma}, {blue} and {red} in {grey:?}"
                )));
            }
        }
        let (route, moment) =
            (self.route(input[0].size, output[0].size), moment.map(Vec::from).within_shot(&input)?);
        self.run_planes(&route, Some([format; 2]), &input, &moment, &mut output, control)
    }

    /// Makes `frame` larger by the model's scale, in the same pixel format.
    pub fn upscale(&self, frame: &Frame) -> Result<Frame> {
        let route = self.route(frame.size(), frame.size().scaled(self.models.default_scale()));
        self.follow(&route, frame, &Control::default())
    }

    pub(crate) fn follow(&self, route: &Route, frame: &Frame, control: &Control) -> Result<Frame> {
        self.follow_at(route, frame, &Moment::default(), control)
    }

    pub(crate) fn follow_at(
        &self,
        route: &Route,
        frame: &Frame,
        moment: &Moment<Vec<Plane>>,
        control: &Control,
    ) -> Result<Frame> {
        let mut result = Frame::try_blank(route.to, frame.format())?;
        self.run_planes(route, None, &[frame.plane()], moment, &mut [result.plane_mut()], control)
            .map(|()| result)
    }

    /// The variant that the last of `passes` gets; `None` on the CPU.
    pub(crate) fn variant(&self, passes: &[Model], depth: Depth) -> Result<Option<Variant>> {
        self.device.gpu()?;
        passes.last().map_or(Ok(None), |model| {
            self.with_compiled(model, depth, |compiled| Ok(compiled.gpu().map(|found| found.1)))
        })
    }

    fn route(&self, from: Size, to: Size) -> Route {
        self.models.route(from, OutputSize::Exactly(to.width, to.height))
    }

    /// `work` may be called a second time, and must then start afresh.
    fn with_compiled<T>(
        &self,
        model: &Model,
        depth: Depth,
        mut work: impl FnMut(&Compiled) -> Result<T>,
    ) -> Result<T> {
        self.device.surviving_a_loss(|| work(&self.compiled(model, depth)?))
    }

    fn compiled(&self, model: &Model, depth: Depth) -> Result<Compiled> {
        let key = (model.fingerprint, depth, self.device.was_reopened());
        let known = || lock(&self.cache.compiled).get(&key).cloned();
        let _turn = (known().is_none() && may_block()).then(|| lock(&self.cache.turn));
        if let Some(compiled) = known() {
            return Ok(compiled);
        }
        // A variant is named for the upscaling, and may be unable to run the interpolator.
        let compiled =
            self.device.compile(model, self.options.variant.filter(|_| model.graph.inputs == 1), depth)?;
        Ok(lock(&self.cache.compiled).entry(key).or_insert(compiled).clone())
    }

    fn pass<'a>(&self, backend: &'a dyn Backend, picture: Source<'a>) -> Pass<'a> {
        let Options { edge, tile, .. } = self.options;
        let longest_side = (tile > 0).then_some(tile);
        Pass { backend, pictures: vec![picture], moment: 0.5, edge, pace: self.device.pace(), longest_side }
    }
}
