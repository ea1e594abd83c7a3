//! Turns a graph, a variant and a device's limits into dispatches and buffers. No device needed.

use std::ops::Range;

use crate::caps::{Caps, DeviceKind};
use crate::frame::{PixelFormat, Size};
use crate::kernel::{Binding, Dispatch, Element, Layer, Method, Packing, Tensor, Variant, colour, glue};
use crate::model::graph::{Graph, Op, Shape};

/// Everything that decides a plan, apart from the graph and the device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Task {
    pub variant: Variant,
    /// Without its halo.
    pub tile: Size,
    pub input: PixelFormat,
    pub output: PixelFormat,
}

impl Task {
    /// With the same format going out as coming in.
    pub fn new(variant: Variant, tile: Size, format: PixelFormat) -> Self {
        Self { variant, tile, input: format, output: format }
    }
}

#[derive(Debug)]
pub(crate) struct Plan {
    pub buffer_bytes: Vec<u64>,
    /// In order; each may read what the ones before it wrote.
    pub dispatches: Vec<Dispatch>,
    /// Which of the dispatches are the network itself.
    pub network: Range<usize>,
}

impl Plan {
    /// The buffer that a tile's window is uploaded to.
    pub const INPUT: usize = 0;
    /// The buffer that holds the finished pixels.
    pub const OUTPUT: usize = 1;

    /// Fails with the reason why this variant cannot run this graph on this device.
    pub fn new(graph: &Graph, task: Task, caps: &Caps) -> Result<Self, String> {
        if task.variant.kernel().element == Element::F16 && !caps.fp16 {
            return Err("the device has no 16-bit floats".into());
        }
        let mut planner = Planner {
            graph,
            task,
            caps,
            buffer_bytes: pixel_bytes(graph, task).into(),
            dispatches: Vec::new(),
        };
        let aside = planner.add(aside(graph, task));
        let mut sources = Vec::new();
        for for_alpha in [false, true].into_iter().take(1 + usize::from(task.input.has_alpha())) {
            let source = planner.add(tensor(graph, task, 0));
            planner.dispatches.push(colour::prepare(Self::INPUT, task.input, for_alpha, &source, &aside));
            sources.push(source);
        }
        let start = planner.dispatches.len();
        let results =
            sources.into_iter().map(|source| planner.network(source)).collect::<Result<Vec<_>, _>>()?;
        let network = start..planner.dispatches.len();
        let formats = [task.input, task.output];
        planner.dispatches.push(colour::compose(&results[0], results.get(1), &aside, formats, Self::OUTPUT));

        let mut plan = Self { buffer_bytes: planner.buffer_bytes, dispatches: planner.dispatches, network };
        plan.reuse_buffers();
        Ok(plan)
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

fn buffers_of(dispatch: &mut Dispatch) -> impl Iterator<Item = &mut usize> {
    dispatch.bindings.iter_mut().filter_map(|binding| match binding {
        Binding::Buffer(buffer) => Some(buffer),
        Binding::Constant(_) => None,
    })
}

struct Planner<'a> {
    graph: &'a Graph,
    task: Task,
    caps: &'a Caps,
    buffer_bytes: Vec<u64>,
    dispatches: Vec<Dispatch>,
}

impl Planner<'_> {
    fn add(&mut self, tensor: Tensor) -> Tensor {
        self.buffer_bytes.push(tensor.bytes());
        Tensor { buffer: self.buffer_bytes.len() - 1, ..tensor }
    }

    fn network(&mut self, source: Tensor) -> Result<Tensor, String> {
        let Self { graph, task, caps, .. } = *self;
        let mut values = vec![source];
        match task.variant.kernel().method {
            Method::Whole(network) => {
                values.push(self.add(tensor(graph, task, graph.output())));
                self.dispatches.push(network(graph, &source, &values[1], caps)?);
            }
            Method::Layers(layer) => {
                for node in &graph.nodes {
                    let result = self.add(tensor(graph, task, values.len()));
                    let operands: Vec<Tensor> = node.operands.iter().map(|&value| values[value]).collect();
                    let (source, second) = (operands[0], operands.get(1).copied());
                    self.dispatches.push(match &node.op {
                        Op::Conv(conv) => layer(&Layer { conv, source, residual: second, result }, caps)?,
                        Op::Shuffle(shuffle) => glue::shuffle(*shuffle, &source, second.as_ref(), &result),
                        op => glue::elementwise(op, &source, second.as_ref(), &result),
                    });
                    values.push(result);
                }
            }
        }
        Ok(values[values.len() - 1])
    }
}

/// The layout of one of the graph's values. Its buffer is still to be chosen.
fn tensor(graph: &Graph, task: Task, value: usize) -> Tensor {
    let kernel = task.variant.kernel();
    // No convolution touches a shuffled output, so nothing is gained by filling up its blocks.
    let is_finished =
        value == graph.output() && graph.nodes.last().is_some_and(|node| !matches!(node.op, Op::Conv(_)));
    let packing = if is_finished { Packing::Planes } else { kernel.packing };
    Tensor::new(0, kernel.element, packing, graph.shapes[value], task.tile)
}

/// Chroma and alpha, which wait beside the network.
fn aside(graph: &Graph, task: Task) -> Tensor {
    Tensor::new(0, Element::F32, Packing::Vec4, Shape { channels: 4, ..graph.shapes[0] }, task.tile)
}

fn pixel_bytes(graph: &Graph, task: Task) -> [u64; 2] {
    let result = task.tile.scaled(graph.scale());
    let window = task.tile.grown(graph.halo()).area().saturating_mul(task.input.bytes());
    let composed = colour::composed_pitch(result, task.output).saturating_mul(result.height as usize);
    [window as u64, composed as u64]
}

/// Whether a tile is within the device's limits, and quick enough not to alarm its watchdog.
pub(crate) fn fits(graph: &Graph, task: Task, caps: &Caps) -> bool {
    /// What a laptop GPU's naive kernel does in under half a second.
    const MULTIPLY_ADDS_A_SUBMISSION: u64 = 60_000_000_000;
    /// Finished pixels are also held on the host, twice.
    const MAX_OUTPUT_BYTES: u64 = 80 << 20;
    /// Vulkan promises 65,535 workgroups along an axis, and some of ours are one pixel.
    const MAX_SIDE: u32 = 32_768;

    let kernel = task.variant.kernel();
    let stored: Vec<usize> = match kernel.method {
        Method::Whole(_) => vec![0, graph.output()],
        Method::Layers(_) => (0..=graph.output()).collect(),
    };
    let tensors: Vec<Tensor> = stored.iter().map(|&value| tensor(graph, task, value)).collect();
    let [window, composed] = pixel_bytes(graph, task);
    let largest = tensors.iter().map(Tensor::bytes).fold(aside(graph, task).bytes().max(window), u64::max);
    let passes = 1 + u64::from(task.input.has_alpha());
    let work = (task.tile.area() as u64).saturating_mul(graph.multiply_adds() * passes);
    let slowness = if caps.kind == DeviceKind::Discrete { 1 } else { 4 };

    tensors.iter().all(|tensor| tensor.size.width.max(tensor.size.height) <= MAX_SIDE)
        && largest <= caps.max_buffer_bytes.min(caps.memory_bytes / 16).min(1 << 31)
        && composed <= caps.max_buffer_bytes.min(MAX_OUTPUT_BYTES)
        && work <= MULTIPLY_ADDS_A_SUBMISSION * u64::from(kernel.speed) / slowness
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Model;

    fn task(variant: Variant, width: u32, height: u32) -> Task {
        Task { variant, tile: Size::new(width, height), input: PixelFormat::RGB8, output: PixelFormat::RGB8 }
    }

    fn plan(variant: Variant, caps: &Caps) -> Result<Plan, String> {
        Plan::new(&Model::bundled("fast", 3).unwrap().graph, task(variant, 1280, 720), caps)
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
    fn each_variant_has_its_own_shader() {
        let names =
            Variant::all().map(|variant| plan(variant, &Caps::large()).unwrap().dispatches[1].shader.name);
        assert_eq!(names.collect::<std::collections::HashSet<_>>().len(), Variant::all().count());
    }

    #[test]
    fn zsplit_shrinks_only_where_the_device_demands() {
        let workgroup =
            |caps: &Caps| plan(Variant::Zsplit, caps).unwrap().dispatches[2].constants[..3].to_vec();
        assert_eq!(workgroup(&Caps::large()), [16, 8, 4]);
        assert_eq!(workgroup(&Caps { fp16: true, ..Caps::minimal() }), [8, 4, 4]);
    }

    #[test]
    fn a_refusal_says_what_the_device_lacks() {
        assert!(plan(Variant::Fp16, &Caps::minimal()).unwrap_err().contains("16-bit floats"));
        assert!(
            plan(Variant::Fused, &Caps { matrix: None, ..Caps::large() }).unwrap_err().contains("matrix")
        );
        let cramped = Caps { shared_bytes: 32 << 10, ..Caps::large() };
        assert!(plan(Variant::Fused, &cramped).unwrap_err().contains("shared memory"));
    }

    #[test]
    fn layers_take_turns_in_two_buffers() {
        let plan = plan(Variant::Packed, &Caps::large()).unwrap();
        assert_eq!(plan.buffer_bytes.len(), 5, "two of pixels, chroma, and two of features");
    }

    #[test]
    fn a_tile_that_fits_has_no_buffer_past_the_limit() {
        let (graph, caps) = (Model::bundled("fast", 3).unwrap().graph, Caps::minimal());
        let fits = |tile: Size| fits(&graph, task(Variant::Naive, tile.width, tile.height), &caps);
        let tile = crate::tile::largest_tile(Size::new(6000, 4000), fits).unwrap();
        let plan = Plan::new(&graph, task(Variant::Naive, tile.width, tile.height), &caps).unwrap();
        assert!(plan.buffer_bytes.iter().all(|&bytes| bytes <= caps.max_buffer_bytes));
        assert!(tile.area() > 100_000, "{tile} is needlessly small");
    }
}
