//! The GPU's kernels. Each is one file here, its GLSL in `shaders/`, and one line in `variant.rs`.
//!
//! Nothing in this module touches a device: it only describes dispatches.

mod attention;
mod attention_lanes;
mod blocked;
mod blocked_winograd;
pub(crate) mod colour;
mod convolution;
mod coopmat;
mod coopmat_wide;
mod cost;
mod depthwise;
mod dispatch;
pub(crate) mod elementwise;
mod epilogue;
mod fp16;
mod fused;
mod fused_shuffle;
mod gather;
mod lanes;
mod layer;
mod linear_lanes;
mod matrix;
mod mix;
mod naive;
mod packed;
pub(crate) mod peak;
pub(crate) mod per_pixel;
mod positions;
mod resample;
pub(crate) mod resize;
mod settings;
mod shared;
pub(crate) mod statistics;
mod tensor;
mod variant;
mod warp;
mod zsplit;

pub(crate) use convolution::{Ablation, ConvKernel, Reach};
pub(crate) use dispatch::{Binding, Dispatch, Packed};
pub(crate) use fused_shuffle::FusedShuffle;
pub(crate) use layer::Layer;
pub(crate) use settings::Settings;
pub(crate) use tensor::{Element, Packing, Tensor};
pub(crate) use variant::Setup;
pub use variant::Variant;

use std::ops::Range;

use crate::gpu::caps::Caps;
use crate::image::Area;
use crate::model::graph::Graph;
use crate::model::op::Op;
use crate::model::tile::Canvas;

/// A way to run some of a graph's nodes. The planner covers the graph with the cheapest that a variant has.
pub(crate) trait Kernel: Sync {
    /// Returns each place where a run of nodes that it takes, starting at `first`, may end.
    fn takes(&self, graph: &Graph, first: usize) -> Range<usize>;

    /// Whether it counts on a layout of matrices that Vulkan does not promise. If a self-test fails, it is left out.
    fn assumes_lanes(&self) -> bool {
        false
    }

    /// Whether it may write junk just past the right edge of its result. A ring of zeros must then wait for it.
    fn overruns(&self, _: &Site, _: Settings) -> bool {
        true
    }

    /// Lists its settings for `site`, each with its cost. By default there is one, which is bound by memory.
    fn candidates(&self, site: &Site, caps: &Caps) -> Result<Vec<Candidate>, Unsupported> {
        let bytes = site.operands.iter().chain([&site.result]).map(|tensor| tensor.bytes() as f64).sum();
        let predicted_ms = cost::traffic_ms(bytes, caps);
        Ok(vec![Candidate { settings: Settings::default(), predicted_ms, register_pressure: 0.0 }])
    }

    /// Returns the numbers that its dispatches read besides their tensors. No tile changes them.
    fn pack(&self, site: &Site, settings: Settings, caps: &Caps) -> Vec<Packed>;

    fn dispatch(&self, site: &Site, settings: Settings, caps: &Caps) -> Vec<Dispatch>;
}

/// Answers [`Kernel::takes`] for a kernel that runs one node at a time.
fn one_node_if(takes: bool, node: usize) -> Range<usize> {
    node + 1..node + 1 + usize::from(takes)
}

/// A run of nodes in one tile, with the tensors that it reads and writes.
pub(crate) struct Site<'a> {
    pub graph: &'a Graph,
    /// The operation of the first node.
    pub op: &'a Op,
    /// The operands of the first node, each over all that the tile has of it.
    pub operands: Vec<Tensor>,
    /// What the first node reads of each operand.
    pub needed: Vec<Area>,
    pub canvas: Canvas,
    pub result: Tensor,
    /// The convolutions among the nodes.
    pub layers: Vec<Layer<'a>>,
}

/// Why a variant cannot run a model on a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Unsupported {
    /// The device lacks the feature that this names.
    #[error("the device has no {0}")]
    Feature(&'static str),
    /// The device's matrix units sum only in the precision that this names.
    #[error("the device's matrix units sum only in {0}")]
    Sums(&'static str),
    /// A layer has too many channels for the device's shared memory.
    #[error("a layer of {0} channels does not fit in shared memory")]
    TooWide(u32),
    /// The kernel needs the first number of bytes of shared memory, and the device has the second.
    #[error("it needs {0} bytes of shared memory, and the device has {1}")]
    SharedMemory(u32, u32),
    /// The kernel does not suit subgroups of this size.
    #[error("it cannot be laid out on subgroups of {0}")]
    Subgroups(u32),
    /// The kernel is written for one network, and this is another.
    #[error("it runs only the four-layer luma network, at scales 2 to 4")]
    OtherNetwork,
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
    ) -> Result<Vec<Self>, Unsupported> {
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
        if candidates.is_empty() { Err(Unsupported::TooWide(first.conv.inputs)) } else { Ok(candidates) }
    }
}
