//! What the unit tests share.

pub(crate) mod oracle;
pub(crate) mod random_graph;
pub(crate) mod random_transformer;

use std::sync::Arc;

use crate::gpu::kernel::Setup;
use crate::gpu::plan::schedule::{Candidates, Schedule, TYPICAL_TILE};
use crate::gpu::{Gpu, Network, Pace, check_support};
use crate::upscale::{Compiled, Pass};
use crate::{Device, Edge, Frame, Model, PixelFormat, Size, Unsupported, Variant};

/// lavapipe, unless `VKUPSCALE_TEST_DEVICE` names another.
pub(crate) fn device() -> Device {
    let Ok(choice) = std::env::var("VKUPSCALE_TEST_DEVICE").as_deref().unwrap_or("llvmpipe").parse();
    Device::open(&choice).expect("a test device; scripts/test.sh installs one")
}

pub(crate) fn noise(size: Size, format: PixelFormat, seed: u64) -> Frame {
    let (mut frame, mut random) = (Frame::blank(size, format), fastrand::Rng::with_seed(seed));
    if format.depth == crate::Depth::Float {
        frame.data_mut().as_chunks_mut().0.fill_with(|| random.f32().to_le_bytes());
    } else {
        random.fill(frame.data_mut());
    }
    frame
}

pub(crate) fn for_cpu(model: &Model) -> Compiled {
    Arc::new(crate::cpu::Network::new(model))
}

pub(crate) fn on_cpu(model: &Model, frame: &Frame) -> Frame {
    run(&for_cpu(model), frame, Edge::Clamp, None)
}

pub(crate) fn run(compiled: &Compiled, frame: &Frame, edge: Edge, longest_side: Option<u32>) -> Frame {
    Pass { edge, longest_side, pace: Pace::Unlimited, ..Pass::new(&**compiled, frame.plane()) }
        .to_frame(crate::Rect::whole(frame.size()))
        .unwrap()
}

/// The CPU and the test device.
pub(crate) struct Backends {
    pub gpu: Arc<Gpu>,
}

impl Backends {
    pub fn open() -> Self {
        Self { gpu: device().gpu().unwrap().expect("the test device must be a Vulkan device").clone() }
    }

    /// Lists the variants that can run `model`.
    pub fn variants(&self, model: &Model) -> Vec<Variant> {
        let caps = self.gpu.caps();
        let needs_matrices = std::env::var_os("VKUPSCALE_TEST_MATRICES").is_some();
        assert!(caps.fp16 && (caps.matrix.and(caps.mixed_matrix).is_some() || !needs_matrices), "{caps:?}");
        let runs = |&variant: &Variant| match check_support(model, variant, caps) {
            Ok(()) => true,
            Err(Unsupported::OtherNetwork) => false,
            Err(Unsupported::Feature(feature)) if feature.contains("matrix") => false,
            Err(why) => panic!("{variant}: {why}"),
        };
        let only = std::env::var("VKUPSCALE_TEST_VARIANTS").ok();
        let is_wanted = |variant: &Variant| {
            only.as_ref().is_none_or(|only| only.split(',').any(|name| name == variant.name()))
        };
        Variant::all().filter(is_wanted).filter(runs).collect()
    }

    /// For the CPU, and then for every variant that can run it, and for matrices with fp32 sums.
    pub fn all(&self, model: &Model) -> impl Iterator<Item = Compiled> {
        let (variants, has_mixed) = (self.variants(model), self.gpu.caps().mixed_matrix.is_some());
        let is_wanted = move |setup: &Setup| {
            variants.contains(&setup.variant)
                && (*setup == setup.variant.into() || setup.sums != setup.element && has_mixed)
        };
        let on_gpu = Setup::all().filter(is_wanted).map(|setup| self.compile(model, setup));
        [for_cpu(model)].into_iter().chain(on_gpu)
    }

    pub fn candidates(&self, model: &Model, setup: Setup) -> Candidates {
        Candidates::new(&model.graph, setup, TYPICAL_TILE, self.gpu.caps()).unwrap()
    }

    /// With no self-test, which would only repeat the test's own check, slowly.
    pub fn compile(&self, model: &Model, setup: Setup) -> Compiled {
        let usual = &setup.variant.kernel().ablations[0];
        self.scheduled(model, setup, self.candidates(model, setup).planned(usual))
    }

    pub fn scheduled(&self, model: &Model, setup: Setup, schedule: Schedule) -> Compiled {
        Arc::new(Network::new(&self.gpu, model, setup, schedule).unwrap())
    }
}
