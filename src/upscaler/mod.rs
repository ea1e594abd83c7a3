//! The public way to upscale a picture.

use crate::engine::{Backend, Job, Worker};
use crate::{DeviceChoice, Edge, Error, Frame, Model, Result, Variant};

/// How to upscale. Start from the default and set what you need.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Where to run.
    pub device: DeviceChoice,
    /// `None` picks the fastest. A named variant is never replaced: if it cannot run, that is an error.
    pub variant: Option<Variant>,
    /// What lies beyond the picture's border.
    pub edge: Edge,
    /// The longest side of a tile in input pixels; 0 is automatic. It never changes the result.
    pub tile: u32,
}

/// A model on a device. Keep it between pictures: opening a device takes far longer than using it.
pub struct Upscaler {
    backend: Backend,
    model: Model,
    options: Options,
}

impl Upscaler {
    /// Opens the device that `options` names.
    pub fn new(model: Model, options: Options) -> Result<Self> {
        Ok(Self { backend: Backend::open(&options.device)?, model, options })
    }

    /// The GPU's name, or `cpu`.
    pub fn device_name(&self) -> &str {
        self.backend.name()
    }

    /// Makes `frame` larger by the model's scale, in the same pixel format.
    pub fn upscale(&mut self, frame: &Frame) -> Result<Frame> {
        let (job, mut worker) = self.prepare(frame)?;
        job.to_frame(&mut worker, frame)
    }

    /// Like [`Self::upscale`], but reuses `result`, which must have the right size and format.
    pub fn upscale_into(&mut self, frame: &Frame, result: &mut Frame) -> Result<()> {
        let size = frame.size().scaled(self.model.scale());
        if (result.size(), result.format()) != (size, frame.format()) {
            return Err(Error::Usage(format!(
                "the result must be {size} in {:?}, not {result:?}",
                frame.format()
            )));
        }
        let (job, mut worker) = self.prepare(frame)?;
        job.fill(&mut worker, frame, result).map(drop)
    }

    pub(crate) fn is_on_cpu(&self) -> bool {
        matches!(self.backend, Backend::Cpu(_))
    }

    /// The variant that `frame` would get; `None` on the CPU.
    pub(crate) fn variant_for(&mut self, frame: &Frame) -> Result<Option<Variant>> {
        Ok(match self.prepare(frame)?.1 {
            Worker::Gpu(_, variant) => Some(variant),
            Worker::Cpu(_) => None,
        })
    }

    fn prepare(&mut self, frame: &Frame) -> Result<(Job<'_>, Worker<'_>)> {
        let Options { variant, edge, tile, .. } = self.options;
        let job = Job { model: &self.model, variant, edge, tile: (tile > 0).then_some(tile) };
        Ok((job, self.backend.worker(&job, frame.format())?))
    }
}
