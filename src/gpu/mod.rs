//! Runs plans: opens a device, records and submits work, and feeds it tiles.

pub(crate) mod caps;
mod choice;
mod gpu;
mod job;
pub(crate) mod kernel;
pub(crate) mod plan;
mod self_test;
mod session;
#[cfg(test)]
mod tests;
pub(crate) mod tune;
mod tuning;
#[allow(unsafe_code)]
pub(crate) mod vk;

pub use choice::DeviceChoice;
pub(crate) use gpu::Gpu;
pub(crate) use job::{Job, Worker};
pub(crate) use self_test::{TOLERANCE, check_support};
pub(crate) use session::{Session, Timing};
pub(crate) use tuning::Tuning;

use crate::gpu::vk::LogicalDevice;
use crate::image::PixelFormat;
use crate::{Error, Result, cpu};

pub(crate) enum Backend {
    /// Holds the last model's packed weights, with its fingerprint.
    Cpu(Option<(u64, cpu::Network)>),
    Gpu(Box<Gpu>),
}

impl Backend {
    pub fn open(choice: &DeviceChoice) -> Result<Self> {
        Ok(match choice.adapter()? {
            Some(adapter) => Self::Gpu(Box::new(Gpu::new(LogicalDevice::open(&adapter, &[])?)?)),
            None => Self::Cpu(None),
        })
    }

    /// Another on the same device, with memory of its own.
    pub fn sibling(&self) -> Result<Self> {
        Ok(match self {
            Self::Cpu(_) => Self::Cpu(None),
            Self::Gpu(gpu) => Self::Gpu(Box::new(Gpu::new(gpu.device.clone())?)),
        })
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Cpu(_) => "cpu",
            Self::Gpu(gpu) => &gpu.caps().name,
        }
    }

    pub fn worker(&mut self, job: &Job, format: PixelFormat) -> Result<Worker<'_>> {
        let model = job.model;
        match (self, job.variant) {
            (Self::Gpu(gpu), wanted) => {
                let setup = gpu.choose(model, wanted, format.depth)?;
                Ok(Worker::Gpu(gpu, setup))
            }
            (Self::Cpu(_), Some(variant)) => Err(Error::Device(format!(
                "the variant {variant} needs a Vulkan device, and the CPU is in use; see `vkupscale devices`"
            ))),
            (Self::Cpu(loaded), None) => {
                loaded.take_if(|loaded| loaded.0 != model.fingerprint);
                let (_, network) =
                    loaded.get_or_insert_with(|| (model.fingerprint, cpu::Network::new(&model.graph)));
                Ok(Worker::Cpu(network))
            }
        }
    }
}
