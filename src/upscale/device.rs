//! Where the work is done, and a model made ready for it.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use crate::gpu::vk::LogicalDevice;
use crate::gpu::{self, Gpu, Tuning};
use crate::{Depth, DeviceChoice, Error, Model, Result, Variant, cpu};

/// A GPU, or the CPU. Clones are the same device, and any number of upscalers and threads may share it.
#[derive(Clone)]
pub struct Device(Arc<Opening>);

struct Opening {
    choice: DeviceChoice,
    max_memory: AtomicU64,
    /// `None` for the CPU.
    gpu: OnceLock<Result<Option<Arc<Gpu>>>>,
}

impl Device {
    /// Takes far longer than upscaling a picture, so keep the result.
    pub fn open(choice: &DeviceChoice) -> Result<Self> {
        let device = Self::on_demand(choice.clone());
        device.gpu().map(drop).map(|()| device)
    }

    /// Opened when it is first needed, so that a run with nothing to do opens none.
    pub(crate) fn on_demand(choice: DeviceChoice) -> Self {
        Self(Arc::new(Opening { choice, max_memory: u64::MAX.into(), gpu: OnceLock::new() }))
    }

    /// For one that was opened to draw a window.
    pub(crate) fn wrapping(device: &Arc<LogicalDevice>) -> Result<Self> {
        let gpu = OnceLock::from(Ok(Some(Gpu::new(device.clone())?)));
        Ok(Self(Arc::new(Opening { choice: DeviceChoice::Auto, max_memory: u64::MAX.into(), gpu })))
    }

    /// Keeps the buffers on a GPU within `bytes`. A large model then takes a little longer.
    pub fn limit_memory(&self, bytes: u64) {
        self.0.max_memory.store(bytes, Ordering::Relaxed);
        if let Some(Ok(Some(gpu))) = self.0.gpu.get() {
            gpu.device.limit_memory(bytes);
        }
    }

    pub(crate) fn gpu(&self) -> Result<Option<&Arc<Gpu>>> {
        let open = || {
            let Some(adapter) = self.0.choice.adapter()? else { return Ok(None) };
            let device = LogicalDevice::open(&adapter, &[])?;
            device.limit_memory(self.0.max_memory.load(Ordering::Relaxed));
            Gpu::new(device).map(Some)
        };
        self.0.gpu.get_or_init(open).as_ref().map(Option::as_ref).map_err(Error::clone)
    }

    /// The GPU's name, or `cpu`.
    pub fn name(&self) -> &str {
        self.gpu().ok().flatten().map_or("cpu", |gpu| &gpu.caps().name)
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

/// A model with its weights packed for one device. Clones share them.
#[derive(Clone)]
pub(crate) enum Compiled {
    Cpu(Arc<cpu::Network>, Model),
    Gpu(Arc<gpu::Network>),
}

impl Compiled {
    /// For pictures of `depth`.
    pub fn new(device: &Device, model: &Model, variant: Option<Variant>, depth: Depth) -> Result<Self> {
        match (device.gpu()?, variant) {
            (Some(gpu), _) => Ok(Self::Gpu(
                gpu::compile(gpu, model, variant, depth, &Tuning::load(model, gpu.caps()))?.into(),
            )),
            (None, None) => Ok(Self::on_cpu(model)),
            (None, Some(variant)) => Err(Error::Device(format!(
                "the variant {variant} needs a Vulkan device, and the CPU is in use; see `vkupscale devices`"
            ))),
        }
    }

    pub fn on_cpu(model: &Model) -> Self {
        Self::Cpu(cpu::Network::new(&model.graph).into(), model.clone())
    }

    pub fn model(&self) -> &Model {
        match self {
            Self::Cpu(_, model) => model,
            Self::Gpu(network) => &network.model,
        }
    }

    pub fn variant(&self) -> Option<Variant> {
        if let Self::Gpu(network) = self { Some(network.setup.variant) } else { None }
    }
}
