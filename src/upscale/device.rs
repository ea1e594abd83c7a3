//! Where the work is done.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use super::Compiled;
use crate::gpu::vk::LogicalDevice;
use crate::gpu::{self, Gpu, Pace, Tuning};
use crate::host::lock;
use crate::{Advice, Depth, DeviceChoice, DeviceKind, Error, Model, Result, Size, Unsupported, Variant, cpu};

/// A GPU, or the CPU. Clones are the same device, and any number of upscalers and threads may share it.
#[derive(Clone)]
pub struct Device(Arc<Opening>);

/// `None` for the CPU.
type Opened = Result<Option<Arc<Gpu>>>;

struct Opening {
    /// `None` for one that draws a window, and so cannot be opened again.
    choice: Option<DeviceChoice>,
    max_memory: AtomicU64,
    first: OnceLock<Opened>,
    /// Takes the place of the first, if that is lost.
    second: OnceLock<Opened>,
    notices: Mutex<Vec<String>>,
}

impl Device {
    /// Takes far longer than upscaling a picture, so keep the result.
    pub fn open(choice: &DeviceChoice) -> Result<Self> {
        let device = Self::on_demand(choice.clone());
        device.gpu().map(drop).map(|()| device)
    }

    /// Returns a device that is opened when it is first needed, so that a run with nothing to do opens none.
    pub fn on_demand(choice: DeviceChoice) -> Self {
        Self::new(Some(choice), OnceLock::new())
    }

    /// Wraps a GPU that was opened to draw a window.
    pub(crate) fn wrapping(device: &Arc<LogicalDevice>) -> Result<Self> {
        Ok(Self::new(None, Ok(Some(Gpu::new(device.clone(), false)?)).into()))
    }

    fn new(choice: Option<DeviceChoice>, first: OnceLock<Opened>) -> Self {
        let (max_memory, second, notices) = (u64::MAX.into(), OnceLock::new(), Mutex::default());
        Self(Arc::new(Opening { choice, max_memory, first, second, notices }))
    }

    /// Keeps the buffers on a GPU within `bytes`. A large model then takes a little longer.
    pub fn limit_memory(&self, bytes: u64) {
        self.0.max_memory.store(bytes, Ordering::Relaxed);
        if let Some(Ok(Some(gpu))) = self.0.second.get().or(self.0.first.get()) {
            gpu.device.limit_memory(bytes);
        }
    }

    pub(crate) fn gpu(&self) -> Result<Option<&Arc<Gpu>>> {
        let opened = self.0.second.get().unwrap_or_else(|| self.0.first.get_or_init(|| self.open_gpu(false)));
        opened.as_ref().map(Option::as_ref).map_err(Error::clone)
    }

    fn open_gpu(&self, was_lost: bool) -> Opened {
        let choice = self.0.choice.as_ref().expect("only a device with a choice is opened");
        let Some(adapter) = choice.adapter()? else { return Ok(None) };
        let opened = LogicalDevice::open(&adapter, &[]).and_then(|device| {
            device.limit_memory(self.0.max_memory.load(Ordering::Relaxed));
            Gpu::new(device, was_lost)
        });
        match opened {
            Err(error) if *choice == DeviceChoice::Auto => {
                self.notify(format!("{} cannot be opened: {error}", adapter.caps.name));
                Ok(None)
            }
            opened => opened.map(Some),
        }
    }

    /// Runs `work`, and if the GPU is lost for the first time, runs it again on a fresh one.
    pub(super) fn surviving_a_loss<T>(&self, mut work: impl FnMut() -> Result<T>) -> Result<T> {
        let may_reopen = self.0.choice.is_some() && !self.was_reopened();
        let is_lost = || matches!(self.0.first.get(), Some(Ok(Some(gpu))) if gpu.device.is_lost());
        match work() {
            Err(Error::Device(loss)) if may_reopen && is_lost() => {
                self.0.second.get_or_init(|| {
                    self.notify(format!("{loss}. It was opened again, and given less at a time"));
                    self.open_gpu(true).map_err(|error| Error::Device(message!("{loss}; then {error}")))
                });
                work()
            }
            outcome => outcome,
        }
    }

    pub(super) fn was_reopened(&self) -> bool {
        self.0.second.get().is_some()
    }

    fn notify(&self, notice: String) {
        lock(&self.0.notices).push(notice);
    }

    /// What it has had to do instead of the usual, since the last call.
    pub fn take_notices(&self) -> Vec<String> {
        std::mem::take(&mut lock(&self.0.notices))
    }

    /// The GPU's name, or `cpu`.
    pub fn name(&self) -> &str {
        self.gpu().ok().flatten().map_or("cpu", |gpu| &gpu.caps().name)
    }

    /// Returns what kind of Vulkan device it is, or `None` for the CPU.
    pub fn kind(&self) -> Option<DeviceKind> {
        Some(self.gpu().ok()??.caps().kind)
    }

    /// Compiles `model` for eight-bit pictures, and returns the variant that it gets. The CPU has none.
    pub fn variant_for(&self, model: &Model, wanted: Option<Variant>) -> Result<Option<Variant>> {
        Ok(self.compile(model, wanted, Depth::Eight)?.gpu().map(|found| found.1))
    }

    /// Checks that `variant` can run `model` here, without compiling anything.
    pub fn supports(&self, model: &Model, variant: Variant) -> Result<(), Unsupported> {
        let gpu = self.gpu().ok().flatten().ok_or(Unsupported::Feature("Vulkan"))?;
        gpu::check_support(model, variant, gpu.caps())
    }

    /// Whether it has room to show a [`crate::Layer`] of `size`.
    pub fn can_show(&self, size: Size) -> bool {
        self.gpu().is_ok_and(|gpu| gpu.is_some_and(|gpu| gpu.caps().can_show(size)))
    }

    /// Work on a device that draws a window comes in short submissions, so that the window keeps up.
    pub(super) fn pace(&self) -> Pace {
        if self.0.choice.is_none() { Pace::Interactive } else { Pace::Batch }
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// Packs `model` for this device, and for pictures of `depth`.
    pub(crate) fn compile(&self, model: &Model, variant: Option<Variant>, depth: Depth) -> Result<Compiled> {
        let on_cpu = || Ok(Arc::new(cpu::Network::new(model)) as Compiled);
        let Some(gpu) = self.gpu()? else {
            let lack = |variant| {
                message!("the variant {variant} needs a Vulkan device, and the CPU is in use")
                    .advising(Advice::ListDevices)
            };
            return variant.map_or_else(on_cpu, |variant| Err(Error::Device(lack(variant))));
        };
        match gpu::compile(gpu, model, variant, depth, &Tuning::load(model, gpu.caps())) {
            Ok(network) => {
                network.notices.iter().for_each(|notice| self.notify(notice.clone()));
                Ok(Arc::new(network))
            }
            Err(Error::Device(why)) if variant.is_none() && !gpu.device.has_failed() => {
                self.notify(format!("{why}. No other can either, so the CPU was used"));
                on_cpu()
            }
            Err(error) => Err(error),
        }
    }
}
