//! The public way to upscale a picture.

mod enlarger;
mod planar;

use std::borrow::Cow;

pub(crate) use enlarger::Enlarger;
pub(crate) use planar::Planar;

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
    /// Average the results of all eight flips and turns: a little cleaner, and eight times the work.
    pub average_turns: bool,
}

/// A model on a device. Keep it between pictures: opening a device takes far longer than using it.
pub struct Upscaler {
    enlarger: Enlarger,
    model: Model,
}

impl Upscaler {
    /// Opens the device that `options` names.
    pub fn new(model: Model, options: Options) -> Result<Self> {
        Ok(Self { enlarger: Enlarger::open(options)?, model })
    }

    /// The GPU's name, or `cpu`.
    pub fn device_name(&self) -> &str {
        &self.enlarger.device_name
    }

    /// Makes `frame` larger by the model's scale, in the same pixel format.
    pub fn upscale(&mut self, frame: &Frame) -> Result<Frame> {
        let mut result = Frame::try_blank(frame.size().scaled(self.model.scale()), frame.format())?;
        self.upscale_into(frame, &mut result)?;
        Ok(result)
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
        self.enlarger.pass(&self.model, Cow::Borrowed(frame), result, &|_| ())
    }
}
