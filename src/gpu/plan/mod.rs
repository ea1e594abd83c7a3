//! Turns a graph, a variant and a device's limits into dispatches and buffers. No device needed.

mod layout;
mod network;
pub(crate) mod schedule;
#[cfg(test)]
mod tests;

use std::ops::Range;

use rayon::prelude::*;

use crate::gpu::caps::Caps;
use crate::gpu::kernel::{Binding, Dispatch, Packed, Reach, Setup, colour};
use crate::image::Span;
use crate::model::graph::Graph;
use crate::model::stream::Strip;
use crate::model::tile::Tile;
use crate::{PixelFormat, Size};
use layout::TensorLayout;
use network::NetworkPass;
use schedule::Step;

/// A tile of fewer pixels than this is mostly halo, and would save nothing.
pub(super) const SMALLEST_TILE: usize = 64;
pub(crate) const MOST_TILES_IN_FLIGHT: usize = 4;

/// Everything that decides a plan, apart from the graph, its schedule and the device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Task {
    pub setup: Setup,
    pub tile: Tile,
    pub input: PixelFormat,
    pub output: PixelFormat,
    /// Whether alpha goes through the network too.
    pub has_alpha_pass: bool,
    /// The bits of the piece's moment.
    pub moment_bits: u32,
    /// The multiply-adds that one submission may hold.
    pub most_work: u64,
    /// Whether the patch comes from the host. If not, it is in the input buffer already.
    pub uploads: bool,
}

impl Task {
    /// Makes a task with the same format going out as coming in, and one submission.
    pub fn new(setup: Setup, tile: Tile, format: PixelFormat) -> Self {
        let (has_alpha_pass, most_work) = (format.has_alpha(), u64::MAX);
        Self {
            setup,
            tile,
            input: format,
            output: format,
            has_alpha_pass,
            moment_bits: 0.5f32.to_bits(),
            most_work,
            uploads: true,
        }
    }
}

#[derive(Default)]
pub(crate) struct Plan {
    pub uploads: bool,
    pub buffer_bytes: Vec<u64>,
    /// The strips that it reads or writes, with their bytes.
    pub strips: Vec<(Strip, u64)>,
    /// They run in order, and each may read what the ones before it wrote.
    pub dispatches: Vec<Dispatch>,
    /// Which of the dispatches are the network itself.
    pub network: Range<usize>,
    /// For each of those, the nodes that it runs or serves.
    pub nodes: Vec<Range<usize>>,
    /// The dispatches that start a new submission, so that none alarms the device's watchdog.
    pub breaks: Vec<usize>,
    /// The multiply-adds of each submission.
    pub work: Vec<u64>,
    /// In order, the dispatches that the next need not wait for.
    pub unawaited: Vec<usize>,
}

impl Plan {
    /// The buffer that a tile's patch is uploaded to.
    pub const INPUT: usize = 0;
    /// The buffer that holds the finished pixels.
    pub const OUTPUT: usize = 1;

    /// `schedule` must come from the [`schedule::Candidates`] of this graph, setup and device.
    /// `columns` are those of the stream, if the tile is not of the whole graph.
    pub fn new(graph: &Graph, task: Task, schedule: &[Step], columns: &[Span], caps: &Caps) -> Self {
        let mut layout = TensorLayout::new(graph, task.setup, task.tile);
        let buffer_bytes = pixel_bytes(graph, task, &layout).into();
        let mut plan = Self { uploads: task.uploads, buffer_bytes, ..Self::default() };
        let bypass = layout.bypass(plan.buffer_bytes.len());
        plan.buffer_bytes.push(bypass.bytes());
        let mut passes = Vec::new();
        for for_alpha in [false, true].into_iter().take(1 + usize::from(task.has_alpha_pass)) {
            layout.first_buffer = passes.push_mut((for_alpha, plan.buffer_bytes.len())).1;
            plan.buffer_bytes.extend((0..=graph.output()).map(|value| layout.buffer_bytes(value)));
            if !bypass.area.is_empty() {
                let input = layout.tensor(0);
                let prepare = colour::prepare(
                    graph,
                    Self::INPUT,
                    task.input,
                    for_alpha,
                    task.moment_bits,
                    &input,
                    &bypass,
                );
                plan.dispatches.push(prepare);
            }
        }
        let (start, mut results) = (plan.dispatches.len(), Vec::new());
        for (for_alpha, first_buffer) in passes {
            layout.first_buffer = first_buffer;
            NetworkPass { plan: &mut plan, graph, layout: &layout, for_alpha, columns }.add(schedule, caps);
            results.push(layout.tensor(graph.output()));
        }
        plan.network = start..plan.dispatches.len();
        if task.tile.section.is_last(graph) {
            let (formats, alpha) = ([task.input, task.output], results.get(1));
            plan.dispatches.push(colour::compose(&results[0], alpha, &bypass, formats, Self::OUTPUT));
        }
        plan.break_up(|node| work(graph, &layout, node), task.most_work);
        plan.reuse_buffers();
        plan
    }

    /// Makes a small plan that has every pipeline of `schedule`.
    pub fn sample(graph: &Graph, setup: Setup, schedule: &[Step], caps: &Caps) -> Self {
        let task = Task::new(setup, Tile::whole(graph, Size::new(64, 64)), PixelFormat::RGB8);
        Self::new(graph, task, schedule, &[], caps)
    }

    fn break_up(&mut self, work_of: impl Fn(usize) -> u64, most: u64) {
        let (mut dispatch, mut work) = (self.network.start, 0);
        for same in self.nodes.chunk_by(|a, b| a == b) {
            let own: u64 = same[0].clone().map(&work_of).sum();
            if work > 0 && work + own > most {
                self.breaks.push(dispatch);
                self.work.push(std::mem::take(&mut work));
            }
            (dispatch, work) = (dispatch + same.len(), work + own);
        }
        self.work.push(work);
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
        // From the largest, so that a workspace's buffers suit one plan after another.
        let mut order = Vec::from_iter(0..buffers.len());
        order[Self::OUTPUT + 1..].sort_by_key(|&buffer| std::cmp::Reverse(buffers[buffer].0));
        for buffer in self.dispatches.iter_mut().flat_map(buffers_of) {
            *buffer = order.iter().position(|old| old == buffer).expect("it is among them");
        }
        self.buffer_bytes = order.into_iter().map(|buffer| buffers[buffer].0).collect();
    }
}

/// What the dispatch that starts at each node reads besides its tensors. No tile changes it.
pub(crate) fn pack(graph: &Graph, setup: Setup, schedule: &[Step], caps: &Caps) -> Vec<(usize, Vec<Packed>)> {
    let layout = TensorLayout::new(graph, setup, Tile::whole(graph, schedule::TYPICAL_TILE));
    let pack = |step: &Step| step.kernel(setup).pack(&layout.site(step.nodes.clone()), step.settings, caps);
    schedule.par_iter().map(|step| (step.nodes.start, pack(step))).collect()
}

fn buffers_of(dispatch: &mut Dispatch) -> impl Iterator<Item = &mut usize> {
    dispatch
        .bindings
        .iter_mut()
        .filter_map(|binding| if let Binding::Buffer(buffer) = binding { Some(buffer) } else { None })
}

fn pixel_bytes(graph: &Graph, task: Task, layout: &TensorLayout) -> [u64; 2] {
    let [patch, result] = [0, graph.output()].map(|value| layout.footprint.read[value].size());
    let bytes =
        |size: Size, format| colour::pitch_of(size, format).saturating_mul(size.height as usize) as u64;
    [bytes(patch, task.input).saturating_mul(graph.inputs.into()), bytes(result, task.output)]
}

/// Estimates a node's work in multiply-adds, its halo included.
fn work(graph: &Graph, layout: &TensorLayout, node: usize) -> u64 {
    let pixels = layout.footprint.computed[node + 1].size().area() as u64;
    let thumbnail = layout.tile.canvas.thumbnail().1.area() as u32;
    graph.nodes[node].op.cost(graph.shapes[node + 1], thumbnail).saturating_mul(pixels)
}

/// While the device has one tile, the host copies another in and a third out. A fourth fills the gaps
/// between quick tiles; those of a graph that pads with zeros are slow, and gain more from being large.
pub(crate) fn tiles_in_flight(graph: &Graph) -> usize {
    MOST_TILES_IN_FLIGHT - usize::from(!graph.is_shift_invariant())
}

/// Whether a tile is within the device's limits and its share of `memory_bytes`, and none of its dispatches is
/// too much for a submission.
pub(crate) fn fits(graph: &Graph, task: Task, caps: &Caps, memory_bytes: u64) -> bool {
    /// Finished pixels are also held on the host. It costs more to cut the tile of a graph that pads with zeros.
    const MAX_OUTPUT_BYTES: [u64; 2] = [80 << 20, 512 << 20];
    /// Vulkan promises 65,535 workgroups along an axis, and some of ours are one pixel.
    const MAX_SIDE: u32 = 32_768;

    let layout = TensorLayout::new(graph, task.setup, task.tile);
    let ([patch, composed], bypass) = (pixel_bytes(graph, task, &layout), layout.bypass(0).bytes());
    let (values, peak): (Vec<usize>, u64) = match task.setup.variant.kernel().reach {
        Reach::Whole(_) => (vec![0, graph.output()], layout.buffer_bytes(graph.output()).saturating_mul(2)),
        Reach::Layers(_) => ((0..=task.tile.section.end).collect(), layout.peak_bytes()),
    };
    let largest = values.iter().map(|&value| layout.buffer_bytes(value)).fold(bypass.max(patch), u64::max);
    let sizes = values.iter().map(|&value| layout.footprint.read[value].size());
    let (nodes_a_dispatch, memory_share) = match task.setup.variant.kernel().reach {
        _ if !graph.is_shift_invariant() => (1, 1),
        Reach::Layers(most) => (most, 16),
        Reach::Whole(_) => (usize::MAX, 16),
    };
    let works = Vec::from_iter(task.tile.section.nodes().map(|node| work(graph, &layout, node)));
    let dispatches = works.windows(nodes_a_dispatch.min(works.len()).max(1));
    let work = dispatches.map(|works| works.iter().copied().fold(0, u64::saturating_add)).max().unwrap_or(0);
    sizes.map(|size| size.width.max(size.height)).max() <= Some(MAX_SIDE)
        && largest <= caps.max_buffer_bytes.min(memory_bytes / memory_share).min(1 << 31)
        && [patch, composed, bypass].into_iter().fold(peak, u64::saturating_add)
            <= memory_bytes / tiles_in_flight(graph) as u64
        && composed <= caps.max_buffer_bytes.min(MAX_OUTPUT_BYTES[usize::from(!graph.is_shift_invariant())])
        && (work <= task.most_work || task.tile.area.size().area() <= SMALLEST_TILE)
}
