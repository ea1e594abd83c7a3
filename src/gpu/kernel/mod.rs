//! The GPU variants. Each is one file here, its GLSL in `shaders/`, and one line in `variant.rs`.
//!
//! Nothing in this module touches a device: it only describes dispatches.

mod blocked;
pub(crate) mod colour;
mod coopmat;
mod coopmat_wide;
mod cost;
mod dispatch;
pub(crate) mod elementwise;
mod epilogue;
mod fp16;
mod fused;
mod fused_shuffle;
mod layer;
mod matrix;
mod naive;
mod packed;
pub(crate) mod peak;
pub(crate) mod per_pixel;
pub(crate) mod resample;
mod settings;
mod shared;
pub(crate) mod statistics;
mod tensor;
mod variant;
mod warp;
mod zsplit;

pub(crate) use dispatch::{Binding, Dispatch, Packed};
pub(crate) use fused_shuffle::FusedShuffle;
pub(crate) use layer::Layer;
pub(crate) use settings::Settings;
pub(crate) use tensor::{Element, Packing, Tensor};
pub(crate) use variant::Setup;
pub use variant::Variant;

use crate::gpu::caps::Caps;
use crate::model::graph::Graph;

pub(crate) struct Kernel {
    /// The fastest first.
    pub elements: &'static [Element],
    pub packing: Packing,
    pub reach: Reach,
    pub setting_names: &'static [&'static str],
    /// The first is the kernel proper. The others show what one of its ideas is worth.
    pub ablations: &'static [Ablation],
    /// The ways to run these layers in one dispatch on this device, or why there is none.
    pub candidates: fn(&[Layer], &Caps) -> Result<Vec<Candidate>, String>,
    /// The weights and the epilogue's numbers. This and the next take a candidate's settings.
    pub pack: fn(&[Layer], Settings, &Caps) -> [Packed; 2],
    pub dispatch: fn(&[Layer], Settings, &Caps) -> Dispatch,
    /// Roughly how many times faster than `naive`.
    speed: u32,
}

/// How much of a graph one dispatch can run.
pub(crate) enum Reach {
    /// Up to this many convolutions in a chain.
    Layers(usize),
    /// All of it, unless the function says why not.
    Whole(fn(&Graph, &Caps) -> Result<(), String>),
}

/// A kernel held to some of its candidates, to show what an idea is worth.
pub(crate) struct Ablation {
    pub name: &'static str,
    /// What the planner multiplies a dispatch's time by, given its number of layers and its settings.
    pub handicap: fn(usize, Settings) -> f64,
}

impl Ablation {
    pub const STANDARD: Self = Self { name: "", handicap: |_, _| 1.0 };
    /// The name of one that counts on nothing but what Vulkan promises, where the kernel proper does.
    pub const PORTABLE: &str = "portable";
    /// The handicap that makes a candidate a last resort.
    pub const OUTSIDE: f64 = 1e6;

    pub fn only_if(is_inside: bool) -> f64 {
        if is_inside { 1.0 } else { Self::OUTSIDE }
    }
}

pub(crate) struct Candidate {
    pub settings: Settings,
    pub predicted_ms: f64,
    /// The registers that it is expected to need, as a share of those that there are.
    pub register_pressure: f64,
}

impl Candidate {
    fn those_that_fit(
        costs: Vec<(impl Into<Settings>, cost::Cost)>,
        first: &Layer,
        caps: &Caps,
    ) -> Result<Vec<Self>, String> {
        let fits = |cost: &cost::Cost| {
            cost.shared_bytes <= caps.shared_bytes
                && cost.invocations <= caps.max_invocations.min(caps.max_workgroup[0])
        };
        let fitting = costs.into_iter().filter(|(_, cost)| fits(cost));
        let candidates: Vec<_> = fitting
            .map(|(settings, cost)| Self {
                settings: settings.into(),
                predicted_ms: cost.ms(caps),
                register_pressure: cost.register_pressure(caps),
            })
            .collect();
        if candidates.is_empty() { Err(too_wide(first)) } else { Ok(candidates) }
    }
}

fn too_wide(layer: &Layer) -> String {
    format!("a layer of {} channels does not fit in shared memory", layer.conv.inputs)
}
