//! Turns a graph, a variant and a device's limits into dispatches and buffers. No device needed.

mod layout;
pub(crate) mod schedule;

use std::ops::Range;

use rayon::prelude::*;

use crate::gpu::caps::{Caps, DeviceKind};
use crate::gpu::kernel::{Binding, Dispatch, Packed, Reach, Setup, Tensor, colour, elementwise};
use crate::image::{PixelFormat, Size};
use crate::model::graph::{Graph, Op};
use layout::TensorLayout;
use schedule::Step;

/// Everything that decides a plan, apart from the graph, its schedule and the device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Task {
    pub setup: Setup,
    /// Without its halo.
    pub tile: Size,
    pub input: PixelFormat,
    pub output: PixelFormat,
    /// Whether alpha goes through the network too. Otherwise the result is opaque.
    pub has_transparency: bool,
}

impl Task {
    /// With the same format going out as coming in.
    pub fn new(setup: Setup, tile: Size, format: PixelFormat) -> Self {
        Self { setup, tile, input: format, output: format, has_transparency: format.has_alpha() }
    }
}

#[derive(Default)]
pub(crate) struct Plan {
    pub buffer_bytes: Vec<u64>,
    /// In order; each may read what the ones before it wrote.
    pub dispatches: Vec<Dispatch>,
    /// Which of the dispatches are the network itself.
    pub network: Range<usize>,
    /// For each of those, the nodes that it runs.
    pub nodes: Vec<Range<usize>>,
}

impl Plan {
    /// The buffer that a tile's patch is uploaded to.
    pub const INPUT: usize = 0;
    /// The buffer that holds the finished pixels.
    pub const OUTPUT: usize = 1;

    /// `schedule` must come from the [`schedule::Candidates`] of this graph, setup and device.
    pub fn new(graph: &Graph, task: Task, schedule: &[Step], caps: &Caps) -> Self {
        let mut layout = TensorLayout::new(graph, task.setup, task.tile);
        let mut plan = Self { buffer_bytes: pixel_bytes(graph, task).into(), ..Self::default() };
        let bypass = layout.bypass(plan.buffer_bytes.len());
        plan.buffer_bytes.push(bypass.bytes());
        let mut passes = Vec::new();
        for for_alpha in [false, true].into_iter().take(1 + usize::from(task.has_transparency)) {
            layout.first_buffer = plan.buffer_bytes.len();
            plan.buffer_bytes.extend((0..=graph.output()).map(|value| layout.tensor(value).bytes()));
            plan.dispatches.push(colour::prepare(
                Self::INPUT,
                task.input,
                for_alpha,
                &layout.tensor(0),
                &bypass,
            ));
            passes.push(layout);
        }
        let start = plan.dispatches.len();
        for layout in &passes {
            for (nodes, step) in stretches(graph, layout, schedule) {
                plan.dispatches.push(match step {
                    Some(step) => (task.setup.variant.kernel().dispatch)(
                        &layout.layers(nodes.clone()),
                        step.settings,
                        caps,
                    ),
                    None => between_layers(graph, nodes.start, layout),
                });
                plan.nodes.push(nodes);
            }
        }
        plan.network = start..plan.dispatches.len();
        let results: Vec<Tensor> = passes.iter().map(|layout| layout.tensor(graph.output())).collect();
        plan.dispatches.push(colour::compose(
            &results[0],
            results.get(1),
            &bypass,
            [task.input, task.output],
            Self::OUTPUT,
        ));
        plan.reuse_buffers();
        plan
    }

    /// Lets tensors whose lives do not overlap share a buffer.
    fn reuse_buffers(&mut self) {
        let mut last_use = vec![0; self.buffer_bytes.len()];
        for (step, dispatch) in self.dispatches.iter_mut().enumerate() {
            buffers_of(dispatch).for_each(|tensor| last_use[*tensor] = step);
        }
        // Each real buffer's size, and the step after which it is free.
        let mut buffers =
            [Self::INPUT, Self::OUTPUT].map(|pixels| (self.buffer_bytes[pixels], usize::MAX)).to_vec();
        let mut homes = vec![Some(Self::INPUT), Some(Self::OUTPUT)];
        homes.resize(self.buffer_bytes.len(), None);
        for (step, dispatch) in self.dispatches.iter_mut().enumerate() {
            for tensor in buffers_of(dispatch) {
                let bytes = self.buffer_bytes[*tensor];
                *tensor = *homes[*tensor].get_or_insert_with(|| {
                    let free = (0..buffers.len()).filter(|&buffer| buffers[buffer].1 < step);
                    let home =
                        free.min_by_key(|&buffer| buffers[buffer].0.abs_diff(bytes)).unwrap_or_else(|| {
                            buffers.push((0, 0));
                            buffers.len() - 1
                        });
                    buffers[home] = (buffers[home].0.max(bytes), last_use[*tensor]);
                    home
                });
            }
        }
        self.buffer_bytes = buffers.into_iter().map(|(bytes, _)| bytes).collect();
    }
}

/// The nodes of each dispatch, with its step if it has convolutions.
fn stretches<'a>(
    graph: &Graph,
    layout: &TensorLayout,
    schedule: &'a [Step],
) -> Vec<(Range<usize>, Option<&'a Step>)> {
    let (mut stretches, mut node, mut steps) = (Vec::new(), 0, schedule.iter().peekable());
    while node < graph.nodes.len() - usize::from(layout.fused_shuffle().is_some()) {
        let step = steps.next_if(|step| step.nodes.start == node);
        node = stretches.push_mut((step.map_or(node..node + 1, |step| step.nodes.clone()), step)).0.end;
    }
    stretches
}

/// What the dispatch that starts at each node reads besides its tensors. No tile's size changes it.
pub(crate) fn pack(graph: &Graph, setup: Setup, schedule: &[Step], caps: &Caps) -> Vec<(usize, Vec<Packed>)> {
    let layout = TensorLayout::new(graph, setup, schedule::TYPICAL_TILE);
    let pack = |(nodes, step): (Range<usize>, Option<&Step>)| match step {
        Some(step) => {
            (nodes.start, (setup.variant.kernel().pack)(&layout.layers(nodes), step.settings, caps).into())
        }
        None => {
            (nodes.start, elementwise::pack(&graph.nodes[nodes.start].op, &layout.tensor(nodes.end)).into())
        }
    };
    stretches(graph, &layout, schedule).into_par_iter().map(pack).collect()
}

fn buffers_of(dispatch: &mut Dispatch) -> impl Iterator<Item = &mut usize> {
    dispatch.bindings.iter_mut().filter_map(|binding| match binding {
        Binding::Buffer(buffer) => Some(buffer),
        Binding::Packed(_) => None,
    })
}

fn between_layers(graph: &Graph, index: usize, layout: &TensorLayout) -> Dispatch {
    let (node, result) = (&graph.nodes[index], layout.tensor(index + 1));
    let (source, second) =
        (layout.tensor(node.operands[0]), node.operands.get(1).map(|&value| layout.tensor(value)));
    match &node.op {
        Op::Shuffle(shuffle) => elementwise::shuffle(*shuffle, &source, second.as_ref(), &result),
        op => elementwise::elementwise(op, &source, second.as_ref(), &result),
    }
}

fn pixel_bytes(graph: &Graph, task: Task) -> [u64; 2] {
    let result = task.tile.scaled(graph.scale());
    let patch = task.tile.grown(graph.halo()).area().saturating_mul(task.input.bytes());
    let composed = colour::composed_pitch(result, task.output).saturating_mul(result.height as usize);
    [patch as u64, composed as u64]
}

/// Whether a tile is within the device's limits, and quick enough not to alarm its watchdog.
pub(crate) fn fits(graph: &Graph, task: Task, caps: &Caps) -> bool {
    /// What a laptop GPU's naive kernel does in under half a second.
    const MULTIPLY_ADDS_A_SUBMISSION: u64 = 60_000_000_000;
    /// Finished pixels are also held on the host, twice.
    const MAX_OUTPUT_BYTES: u64 = 80 << 20;
    /// Vulkan promises 65,535 workgroups along an axis, and some of ours are one pixel.
    const MAX_SIDE: u32 = 32_768;

    let layout = TensorLayout::new(graph, task.setup, task.tile);
    let stored: Vec<usize> = match task.setup.variant.kernel().reach {
        Reach::Whole(_) => vec![0, graph.output()],
        Reach::Layers(_) => (0..=graph.output()).collect(),
    };
    let tensors: Vec<Tensor> = stored.iter().map(|&value| layout.tensor(value)).collect();
    let [patch, composed] = pixel_bytes(graph, task);
    let largest = tensors.iter().map(Tensor::bytes).fold(layout.bypass(0).bytes().max(patch), u64::max);
    let passes = 1 + u64::from(task.has_transparency);
    let work = (task.tile.area() as u64).saturating_mul(graph.multiply_adds() * passes);
    let slowness = if caps.kind == DeviceKind::Discrete { 1 } else { 4 };

    tensors.iter().all(|tensor| tensor.size.width.max(tensor.size.height) <= MAX_SIDE)
        && largest <= caps.max_buffer_bytes.min(caps.memory_bytes / 16).min(1 << 31)
        && composed <= caps.max_buffer_bytes.min(MAX_OUTPUT_BYTES)
        && work <= MULTIPLY_ADDS_A_SUBMISSION * u64::from(task.setup.speed()) / slowness
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Model, Variant};

    fn task(variant: Variant, tile: Size) -> Task {
        Task::new(variant.into(), tile, PixelFormat::RGB8)
    }

    fn plan_of(variant: Variant, tile: Size, caps: &Caps) -> Result<Plan, String> {
        let graph = Model::bundled("fast", 3).unwrap().graph;
        let schedule = schedule::Candidates::new(&graph, variant.into(), tile, caps)?
            .planned(&variant.kernel().ablations[0]);
        Ok(Plan::new(&graph, task(variant, tile), &schedule, caps))
    }

    fn plan(variant: Variant, caps: &Caps) -> Result<Plan, String> {
        plan_of(variant, Size::new(1280, 720), caps)
    }

    #[test]
    fn fused_is_one_dispatch_that_gives_each_multiprocessor_one_workgroup() {
        let plan = plan(Variant::Fused, &Caps::large()).unwrap();
        let [fused] = &plan.dispatches[plan.network.clone()] else { panic!("{:?}", plan.network) };
        assert_eq!(fused.groups, [22, 6]);
        let layer_bytes = 1280 * 720 * 32 * 2;
        assert!(plan.buffer_bytes.iter().all(|&bytes| bytes < layer_bytes));
    }

    #[test]
    fn coopmat_fills_every_multiprocessor_whatever_the_width() {
        for width in [640, 1280, 1311, 3840] {
            let plan = plan_of(Variant::Coopmat, Size::new(width, 720), &Caps::large()).unwrap();
            let [shares, walks] = plan.dispatches[plan.network.start + 1].groups;
            let idle = (shares * walks).next_multiple_of(132) - shares * walks;
            assert!(idle * 32 < shares * walks, "{walks} walks at a width of {width}");
        }
    }

    #[test]
    fn each_variant_has_its_own_shader() {
        let names = Variant::all()
            .map(|variant| plan(variant, &Caps::large()).unwrap().dispatches[1].program.shader.name);
        assert_eq!(names.collect::<std::collections::HashSet<_>>().len(), Variant::all().count());
    }

    #[test]
    fn zsplit_shrinks_only_where_the_device_demands() {
        let workgroup = |caps: &Caps| {
            let plan = plan(Variant::Zsplit, caps).unwrap();
            ["WORKGROUP_X", "WORKGROUP_Y", "WORKGROUP_Z"]
                .map(|name| plan.dispatches[2].program.constant(name))
        };
        assert_eq!(workgroup(&Caps::large()), [16, 8, 4]);
        assert_eq!(workgroup(&Caps { fp16: true, ..Caps::minimal() }), [8, 4, 4]);
    }

    #[test]
    fn a_refusal_says_what_the_device_lacks() {
        assert!(plan(Variant::Fp16, &Caps::minimal()).err().unwrap().contains("16-bit floats"));
        assert!(
            plan(Variant::Fused, &Caps { matrix: None, ..Caps::large() }).err().unwrap().contains("matrix")
        );
        let cramped = Caps { shared_bytes: 32 << 10, ..Caps::large() };
        assert!(plan(Variant::Fused, &cramped).err().unwrap().contains("shared memory"));
    }

    #[test]
    fn layers_take_turns_in_two_buffers() {
        let plan = plan(Variant::Packed, &Caps::large()).unwrap();
        assert_eq!(plan.buffer_bytes.len(), 5, "two of pixels, chroma, and two of features");
    }

    #[test]
    fn a_tile_that_fits_has_no_buffer_past_the_limit() {
        let (graph, caps) = (Model::bundled("fast", 3).unwrap().graph, Caps::minimal());
        let fits = |tile: Size| fits(&graph, task(Variant::Naive, tile), &caps);
        let tile = crate::image::tile::largest_tile(Size::new(6000, 4000), fits).unwrap();
        let plan = plan_of(Variant::Naive, tile, &caps).unwrap();
        assert!(plan.buffer_bytes.iter().all(|&bytes| bytes <= caps.max_buffer_bytes));
        assert!(tile.area() > 100_000, "{tile} is needlessly small");
    }
}
