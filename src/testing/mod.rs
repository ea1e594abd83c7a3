//! What the unit tests share.

pub(crate) mod oracle;
pub(crate) mod random_graph;

use crate::gpu::{Backend, Gpu, Job, Worker, check_support};
use crate::image::{Frame, PixelFormat, Size};
use crate::{DeviceChoice, Edge, Model, Variant};

/// lavapipe, unless `VKUPSCALE_TEST_DEVICE` names another.
pub(crate) fn device_choice() -> DeviceChoice {
    let Ok(choice) = std::env::var("VKUPSCALE_TEST_DEVICE").as_deref().unwrap_or("llvmpipe").parse();
    choice
}

#[cfg(feature = "viewer")]
pub(crate) fn device() -> std::sync::Arc<crate::gpu::vk::LogicalDevice> {
    Backends::open().gpu().device().clone()
}

pub(crate) fn noise(size: Size, format: PixelFormat, seed: u64) -> Frame {
    let mut frame = Frame::blank(size, format);
    fastrand::Rng::with_seed(seed).fill(frame.data_mut());
    frame
}

/// The CPU and the test device.
pub(crate) struct Backends {
    cpu: Backend,
    gpu: Backend,
}

impl Backends {
    pub fn open() -> Self {
        let gpu = Backend::open(&device_choice()).expect("a test device; scripts/test.sh installs one");
        Self { cpu: Backend::Cpu(None), gpu }
    }

    /// `None`, for the CPU, and then every variant that can run `model`.
    pub fn paths(&self, model: &Model) -> Vec<Option<Variant>> {
        let Backend::Gpu(gpu) = &self.gpu else { panic!("the test device must be a Vulkan device") };
        let needs_matrices = std::env::var_os("VKUPSCALE_TEST_MATRICES").is_some();
        assert!(gpu.caps().fp16 && (gpu.caps().matrix.is_some() || !needs_matrices), "{:?}", gpu.caps());
        let runs = |&variant: &Variant| match check_support(model, variant, gpu.caps()) {
            Ok(()) => true,
            Err(why) if why.contains("no fp16 matrix units") || why.contains("only the four-layer") => false,
            Err(why) => panic!("{variant}: {why}"),
        };
        let only = std::env::var("VKUPSCALE_TEST_VARIANTS").ok();
        let is_wanted = |variant: &Variant| {
            only.as_ref().is_none_or(|only| only.split(',').any(|name| name == variant.name()))
        };
        [None].into_iter().chain(Variant::all().filter(is_wanted).filter(runs).map(Some)).collect()
    }

    pub fn gpu(&mut self) -> &mut Gpu {
        let Backend::Gpu(gpu) = &mut self.gpu else { panic!("the test device must be a Vulkan device") };
        gpu
    }

    pub fn run(&mut self, job: Job, frame: &Frame) -> Frame {
        // Straight to the variant: the engine's own check would repeat the test's, slowly.
        let mut worker = match (&mut self.gpu, job.variant) {
            (Backend::Gpu(gpu), Some(variant)) => Worker::Gpu(gpu, variant.into()),
            _ => self.cpu.worker(&job, frame.format()).unwrap(),
        };
        job.to_frame(&mut worker, frame).unwrap()
    }
}

pub(crate) fn job(model: &Model, variant: Option<Variant>) -> Job<'_> {
    Job { model, variant, edge: Edge::Clamp, tile: None }
}
