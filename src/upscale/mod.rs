//! The way to upscale pixels in memory, for other programs and for this one.

mod device;
mod pass;
mod planar;
mod steps;
mod stream;
mod survey;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

pub(crate) use device::Compiled;
pub use device::Device;
pub(crate) use pass::{Output, Pass};
pub use survey::DeviceInfo;

use crate::gpu::{Pace, ResidentImage, Timing};
use crate::host::{lock, may_block};
use crate::image::{Rect, Size};
use crate::{
    Control, Depth, DeviceChoice, Edge, Error, Frame, Model, ModelSet, Plane, PlaneMut, Result, Variant,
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
    /// Where [`Upscaler::new`] runs.
    pub device: DeviceChoice,
    /// `None` picks the fastest. A named variant is never replaced: if it cannot run, that is an error.
    pub variant: Option<Variant>,
    /// What lies beyond the picture's border.
    pub edge: Edge,
    /// The longest side of a tile in input pixels; 0 is automatic. It leaves no seams.
    pub tile: u32,
    /// Average the results of all eight flips and turns: a little cleaner, and eight times the work.
    pub average_turns: bool,
    /// From 0, a bicubic resample, to 1, the model's own result.
    pub strength: f32,
    /// What the channels mean.
    pub alpha: Alpha,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            device: DeviceChoice::default(),
            variant: None,
            edge: Edge::default(),
            tile: 0,
            average_turns: false,
            strength: 1.0,
            alpha: Alpha::default(),
        }
    }
}

/// A model compiled for a device, once, for pictures of any size. Clones share it, and so may threads.
#[derive(Clone)]
pub struct Upscaler {
    pub(crate) device: Device,
    pub(crate) models: ModelSet,
    pub(crate) options: Options,
    pace: Pace,
    cache: Arc<Cache>,
}

#[derive(Default)]
struct Cache {
    /// By a model's fingerprint, the depth of the pictures, and whether the device has been opened again.
    compiled: Mutex<HashMap<(u64, Depth, bool), Compiled>>,
    /// Held while compiling, so that threads do not all do the same.
    turn: Mutex<()>,
    /// Every frame of a video needs one, twice.
    chroma_filters: Mutex<HashMap<planar::FilterKey, Model>>,
}

impl Upscaler {
    /// Opens the device that `options` names.
    pub fn new(model: Model, options: Options) -> Result<Self> {
        Ok(Self::on(&Device::open(&options.device)?, model, options))
    }

    /// On a device that is open already. A model is compiled when a picture first needs it.
    pub fn on(device: &Device, models: impl Into<ModelSet>, options: Options) -> Self {
        let models = models.into();
        Self {
            device: device.clone(),
            models: if options.variant.is_some() { models.plainest().clone() } else { models },
            options,
            pace: Pace::Batch,
            cache: Arc::default(),
        }
    }

    /// About the most host memory that the layers of `passes` take for a picture of `size`.
    pub(crate) fn host_bytes(&self, passes: &[Model], size: Size) -> usize {
        let on_cpu = passes.iter().filter(|_| self.device.gpu().is_ok_and(|gpu| gpu.is_none()));
        on_cpu.map(|model| crate::cpu::working_bytes(&model.graph, size)).max().unwrap_or(0)
    }

    /// For a device that also draws a window.
    pub(crate) fn interactive(self) -> Self {
        Self { pace: Pace::Interactive, ..self }
    }

    /// The GPU's name, or `cpu`.
    pub fn device_name(&self) -> &str {
        self.device.name()
    }

    /// Fills `output`, which may have any size but must have `input`'s format.
    ///
    /// A size that no model has takes the fewest passes that reach it, and then a bicubic resample.
    pub fn run(&self, input: Plane, mut output: PlaneMut, control: &Control) -> Result<()> {
        if input.format != output.format {
            return Err(Error::Usage(format!(
                "the output must be in {:?}, not {:?}",
                input.format, output.format
            )));
        }
        self.run_passes(&self.passes_between(input.size, output.size), input, &mut output, control)
    }

    /// Makes `frame` larger by the model's scale, in the same pixel format.
    pub fn upscale(&mut self, frame: &Frame) -> Result<Frame> {
        let mut result = Frame::try_blank(frame.size().scaled(self.models.default_scale()), frame.format())?;
        self.upscale_into(frame, &mut result)?;
        Ok(result)
    }

    /// Like [`Self::upscale`], but reuses `result`, which must have the right size and format.
    pub fn upscale_into(&mut self, frame: &Frame, result: &mut Frame) -> Result<()> {
        let size = frame.size().scaled(self.models.default_scale());
        if (result.size(), result.format()) != (size, frame.format()) {
            return Err(Error::Usage(format!(
                "the result must be {size} in {:?}, not {result:?}",
                frame.format()
            )));
        }
        self.run(frame.plane(), result.plane_mut(), &Control::default())
    }

    /// Upscales `region` by the model's own scale into `image`.
    pub(crate) fn draw(
        &self,
        picture: Plane,
        region: Rect,
        image: &ResidentImage,
        control: &Control,
    ) -> Result<(Option<Variant>, Timing)> {
        let compiled = self.compiled(&self.models.models()[0], self.options.variant, picture.format.depth)?;
        if compiled.variant().is_none() {
            return Err(Error::Device(self.device.take_notices().join(". ")));
        }
        let (pass, start) = (self.pass(&compiled, picture), std::time::Instant::now());
        let timing = pass.run(region, Output::Resident(image), control)?;
        let wall_ms = start.elapsed().as_secs_f64() * 1e3;
        Ok((compiled.variant(), timing.unwrap_or(Timing { network_ms: wall_ms, gpu_ms: wall_ms })))
    }

    /// The variant that the last of `passes` gets; `None` on the CPU.
    pub(crate) fn variant(&self, passes: &[Model], depth: Depth) -> Result<Option<Variant>> {
        self.device.gpu()?;
        passes
            .last()
            .map_or(Ok(None), |model| self.with_compiled(model, depth, |compiled| Ok(compiled.variant())))
    }

    fn passes_between(&self, from: Size, to: Size) -> Vec<Model> {
        self.models.passes(to.largest_ratio_to(from))
    }

    /// `work` may be called a second time, and must then start afresh.
    fn with_compiled<T>(
        &self,
        model: &Model,
        depth: Depth,
        mut work: impl FnMut(&Compiled) -> Result<T>,
    ) -> Result<T> {
        self.device.surviving_a_loss(|| work(&self.compiled(model, self.options.variant, depth)?))
    }

    fn compiled(&self, model: &Model, variant: Option<Variant>, depth: Depth) -> Result<Compiled> {
        let key = (model.fingerprint, depth, self.device.was_reopened());
        let known = || lock(&self.cache.compiled).get(&key).cloned();
        let _turn = (known().is_none() && may_block()).then(|| lock(&self.cache.turn));
        if let Some(compiled) = known() {
            return Ok(compiled);
        }
        let compiled = Compiled::new(&self.device, model, variant, depth)?;
        Ok(lock(&self.cache.compiled).entry(key).or_insert(compiled).clone())
    }

    fn pass<'a>(&self, compiled: &'a Compiled, picture: Plane<'a>) -> Pass<'a> {
        let Options { edge, tile, .. } = self.options;
        Pass {
            edge,
            pace: self.pace,
            longest_side: (tile > 0).then_some(tile),
            ..Pass::new(compiled, picture)
        }
    }
}
