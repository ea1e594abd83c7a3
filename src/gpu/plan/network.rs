//! The dispatches of one pass of a tile through a stage's nodes.

use std::ops::Range;

use super::Plan;
use super::layout::TensorLayout;
use super::schedule::Step;
use crate::gpu::caps::Caps;
use crate::gpu::kernel::elementwise::{self, Operands};
use crate::gpu::kernel::{Binding, Dispatch, Kernel, Tensor, resample, statistics};
use crate::image::{Area, Span};
use crate::model::graph::{Graph, ValueId};
use crate::model::op::Op;
use crate::model::stream::Strip;

/// The nodes of each dispatch in the stage, with its step if it has convolutions.
pub(super) fn stretches<'a>(
    graph: &Graph,
    layout: &TensorLayout,
    schedule: &'a [Step],
) -> Vec<(Range<usize>, Option<&'a Step>)> {
    let Range { start: mut node, end } = layout.tile.stage.nodes();
    let mut steps = schedule[schedule.partition_point(|step| step.nodes.start < node)..].iter().peekable();
    let mut stretches = Vec::new();
    while node < end.min(graph.nodes.len() - usize::from(layout.fused_shuffle().is_some())) {
        let step = steps.next_if(|step| step.nodes.start == node);
        node = stretches.push_mut((step.map_or(node..node + 1, |step| step.nodes.clone()), step)).0.end;
    }
    stretches
}

pub(super) struct NetworkPass<'a> {
    pub plan: &'a mut Plan,
    pub graph: &'a Graph,
    pub layout: &'a TensorLayout<'a>,
    pub for_alpha: bool,
    /// Of the values that pass between stages.
    pub columns: &'a [Span],
}

impl NetworkPass<'_> {
    pub fn add(mut self, kernel: &Kernel, schedule: &[Step], caps: &Caps) {
        let (graph, layout, stage) = (self.graph, self.layout, self.layout.tile.stage);
        for value in stage.imports(graph).into_iter().filter(|&value| !graph.is_statistics(value)) {
            let tensor = layout.tensor(value);
            let copies = self
                .strips(value, tensor.area)
                .into_iter()
                .map(|strip| elementwise::copy(strip, tensor.over(strip.area)));
            self.push_together(value - 1..value, Vec::from_iter(copies.chain(self.ring(value))));
        }
        for (nodes, step) in stretches(graph, layout, schedule) {
            let is_shared = layout.is_window(nodes.end)
                || layout.missing_parts(nodes.start).is_some_and(|parts| parts.is_empty());
            let dispatches = match step {
                _ if is_shared => continue,
                _ if layout.tensor(nodes.end).area.is_empty() && !graph.is_statistics(nodes.end) => {
                    Vec::new()
                }
                Some(step) => vec![(kernel.dispatch)(&layout.layers(nodes.clone()), step.settings, caps)],
                None => self.between_layers(nodes.start),
            };
            self.push(nodes.clone(), dispatches.into_iter().chain(self.ring(nodes.end)));
        }
        for value in stage.exports(graph).filter(|&value| !graph.is_statistics(value)) {
            let strips = self.strips(value, layout.tile.share(graph, value));
            self.push_together(
                value - 1..value,
                strips
                    .into_iter()
                    .map(|strip| elementwise::copy(layout.tensor(value).over(strip.area), strip)),
            );
        }
    }

    fn push(&mut self, nodes: Range<usize>, dispatches: impl IntoIterator<Item = Dispatch>) {
        for dispatch in dispatches {
            self.plan.dispatches.push(dispatch);
            self.plan.nodes.push(nodes.clone());
        }
    }

    /// For dispatches that write apart from one another.
    fn push_together(&mut self, nodes: Range<usize>, dispatches: impl IntoIterator<Item = Dispatch>) {
        let first = self.plan.dispatches.len();
        self.push(nodes, dispatches);
        self.plan.unawaited.extend(first..self.plan.dispatches.len().saturating_sub(1));
    }

    fn ring(&self, value: ValueId) -> Option<Dispatch> {
        let (tensor, read) = (self.layout.tensor(value), self.layout.footprint.read[value]);
        (tensor.area != read).then(|| elementwise::ring(&tensor, read))
    }

    /// The strips that hold `area` of a value, each cut down to its part of that.
    fn strips(&mut self, value: ValueId, area: Area) -> Vec<Tensor> {
        let like = self.layout.tensor(value);
        let tensor = |(strip, stored): (Strip, Area)| {
            let tensor = Tensor {
                buffer: Binding::Strip(strip),
                area: area.within(stored),
                stored,
                first_block: 0,
                ..like
            };
            self.plan.strips.push((strip, tensor.stored_bytes(0)));
            tensor
        };
        Strip::under(value, self.for_alpha, area, self.columns).map(tensor).collect()
    }

    /// Where the statistics that are `value` lie.
    fn summary(&mut self, value: ValueId) -> Binding {
        let (stage, bytes) =
            (self.layout.tile.stage, statistics::summary_bytes(self.graph.shapes[value].channels));
        if stage.start < value && value < stage.end {
            self.plan.buffer_bytes[self.layout.first_buffer + value] = bytes;
            return self.layout.tensor(value).buffer;
        }
        Binding::Strip(
            self.plan.strips.push_mut((Strip { for_alpha: self.for_alpha, value, index: 0 }, bytes)).0,
        )
    }

    fn between_layers(&mut self, index: usize) -> Vec<Dispatch> {
        let (graph, layout) = (self.graph, self.layout);
        let (node, result) = (&graph.nodes[index], layout.tensor(index + 1));
        let own = |position: usize| node.operands.get(position).map(|&value| layout.tensor(value));
        let needed = |position: usize| {
            own(position).map(|tensor| tensor.over(graph.needed(index, position, result.area)))
        };
        let first = layout.tensor(node.operands[0]);
        let pointwise =
            |second| Operands { first: first.over(graph.needed(index, 0, result.area)), second, result };
        if let Some(parts) = layout.missing_parts(index) {
            return parts.into_iter().map(|(part, place)| elementwise::copy(part, place)).collect();
        }
        vec![match &node.op {
            Op::Statistics(kind) => {
                let counted = first.over(layout.tile.counted(graph, index));
                if counted.area.is_empty() {
                    return Vec::new();
                }
                let partials = Binding::Buffer(self.plan.buffer_bytes.len());
                self.plan.buffer_bytes.push(statistics::partials_bytes(first.shape.channels));
                return statistics::count(
                    kind,
                    &counted,
                    layout.tile.canvas.extent(first.shape),
                    partials,
                    self.summary(index + 1),
                )
                .into();
            }
            Op::Shuffle(_) | Op::Unshuffle(_) | Op::Resize(_) | Op::Sample { .. } => {
                resample::resample(&node.op, Operands { first, second: own(1), result })
            }
            Op::Modulate => {
                elementwise::elementwise(&node.op, pointwise(needed(2)), Some(self.summary(node.operands[1])))
            }
            Op::Map(_) | Op::Normalise(_) => {
                elementwise::elementwise(&node.op, pointwise(None), Some(Binding::Packed(0)))
            }
            op => elementwise::elementwise(op, pointwise(needed(1)), None),
        }]
    }
}
