//! The dispatches of one pass of a tile through a section's nodes.

use std::ops::Range;

use super::Plan;
use super::layout::TensorLayout;
use super::schedule::Step;
use crate::gpu::caps::Caps;
use crate::gpu::kernel::{Binding, Dispatch, Tensor, elementwise, statistics};
use crate::image::{Area, Span};
use crate::model::graph::{Graph, ValueId};
use crate::model::stream::Strip;
use crate::model::tile::Footprint;

pub(super) struct NetworkPass<'a> {
    pub plan: &'a mut Plan,
    pub graph: &'a Graph,
    pub layout: &'a TensorLayout<'a>,
    pub for_alpha: bool,
    /// The columns that each value has as it passes between sections.
    pub columns: &'a [Span],
}

impl NetworkPass<'_> {
    pub fn add(mut self, schedule: &[Step], caps: &Caps) {
        let (graph, layout, section) = (self.graph, self.layout, self.layout.tile.section);
        for value in section.imports(graph).into_iter().filter(|&value| !graph.is_statistics(value)) {
            let tensor = layout.tensor(value);
            let copies = self
                .strips(value, tensor.area)
                .into_iter()
                .map(|strip| elementwise::copy(strip, tensor.over(strip.area)));
            self.push_together(value - 1..value, Vec::from_iter(copies.chain(self.ring(value))));
        }
        let end = section.end.min(graph.nodes.len() - usize::from(layout.fused_shuffle().is_some()));
        let has_work = |Step { nodes, .. }: &&Step| {
            let is_in_place = || layout.missing_parts(nodes.start).is_some_and(|parts| parts.is_empty());
            (section.start..end).contains(&nodes.start) && !layout.is_window(nodes.end) && !is_in_place()
        };
        let steps = Vec::from_iter(schedule.iter().filter(has_work));
        // These rings can be written at any time, so they go with the first dispatch that writes to their buffer.
        let mut early =
            Vec::from_iter(steps.iter().filter(|step| self.spares_ring(step)).map(|step| step.nodes.end));
        for step @ Step { nodes, .. } in steps {
            let dispatches = match layout.missing_parts(nodes.start) {
                _ if layout.tensor(nodes.end).area.is_empty() && !graph.is_statistics(nodes.end) => {
                    Vec::new()
                }
                Some(parts) => {
                    parts.into_iter().map(|(part, place)| elementwise::copy(part, place)).collect()
                }
                None => self.dispatches(step, caps),
            };
            let (is_spared, has_dispatches) = (self.spares_ring(step), !dispatches.is_empty());
            self.push(nodes.clone(), dispatches);
            let due = early.extract_if(.., |value| layout.share_buffer(*value, nodes.end));
            let rings = Vec::from_iter(
                due.chain((!is_spared).then_some(nodes.end)).filter_map(|value| self.ring(value)),
            );
            let mut operands = graph.nodes[nodes.clone()].iter().flat_map(|node| &node.operands);
            if is_spared
                && has_dispatches
                && !rings.is_empty()
                && !operands.any(|&operand| layout.share_buffer(operand, nodes.end))
            {
                self.plan.unawaited.push(self.plan.dispatches.len() - 1);
            }
            self.push_together(nodes.clone(), rings);
        }
        for value in section.exports(graph).filter(|&value| !graph.is_statistics(value)) {
            let strips = self.strips(value, layout.tile.share(graph, value));
            let copy = |strip: Tensor| elementwise::copy(layout.tensor(value).over(strip.area), strip);
            self.push_together(value - 1..value, strips.into_iter().map(copy));
        }
    }

    fn push(&mut self, nodes: Range<usize>, dispatches: impl IntoIterator<Item = Dispatch>) {
        for dispatch in dispatches {
            self.plan.dispatches.push(dispatch);
            self.plan.nodes.push(nodes.clone());
        }
    }

    /// Adds dispatches that write apart from one another, and so need no barriers between them.
    fn push_together(&mut self, nodes: Range<usize>, dispatches: impl IntoIterator<Item = Dispatch>) {
        let first = self.plan.dispatches.len();
        self.push(nodes, dispatches);
        self.plan.unawaited.extend(first..self.plan.dispatches.len().saturating_sub(1));
    }

    fn ring(&self, value: ValueId) -> Option<Dispatch> {
        let (tensor, read) = (self.layout.tensor(value), self.layout.footprint.read[value]);
        (tensor.area != read).then(|| elementwise::ring(&tensor, read))
    }

    /// Whether the step's result has a ring that its dispatches leave alone.
    fn spares_ring(&self, step: &Step) -> bool {
        let Footprint { read, computed } = &self.layout.footprint;
        let (read, own) = (read[step.nodes.end], computed[step.nodes.end]);
        read != own
            && read.x.end - own.x.end <= Tensor::SPARED_COLUMNS
            && !step.kernel(self.layout.setup).overruns(&self.layout.site(step.nodes.clone()), step.settings)
    }

    /// The strips that hold `area` of a value, each cut down to its part of that.
    fn strips(&mut self, value: ValueId, area: Area) -> Vec<Tensor> {
        let like = self.layout.tensor(value);
        let tensor = |(strip, stored): (Strip, Area)| {
            let (buffer, area) = (Binding::Strip(strip), area.within(stored));
            let tensor = Tensor { buffer, area, stored, first_block: 0, ..like };
            self.plan.strips.push((strip, tensor.stored_bytes(0)));
            tensor
        };
        Strip::under(value, self.for_alpha, area, self.columns).map(tensor).collect()
    }

    /// Returns the buffer of the statistics that are `value`.
    fn summary(&mut self, value: ValueId) -> Binding {
        let section = self.layout.tile.section;
        let bytes =
            statistics::summary_bytes(&self.graph.nodes[value - 1].op, self.graph.shapes[value].channels);
        if section.start < value && value < section.end {
            self.plan.buffer_bytes[self.layout.first_buffer + value] = bytes;
            return self.layout.tensor(value).buffer;
        }
        Binding::Strip(
            self.plan.strips.push_mut((Strip { for_alpha: self.for_alpha, value, index: 0 }, bytes)).0,
        )
    }

    fn dispatches(&mut self, step: &Step, caps: &Caps) -> Vec<Dispatch> {
        let mut site = self.layout.site(step.nodes.clone());
        let values = self.graph.nodes[step.nodes.start].operands.iter().chain([&step.nodes.end]);
        for (&value, tensor) in values.zip(site.operands.iter_mut().chain([&mut site.result])) {
            if self.graph.is_statistics(value) {
                tensor.buffer = self.summary(value);
            }
        }
        let (kernel, section) = (step.kernel(self.layout.setup), self.layout.tile.section);
        let mut dispatches = Vec::new();
        match section.permuted(self.graph).filter(|_| step.nodes.start == section.start) {
            None => dispatches = kernel.dispatch(&site, step.settings, caps),
            Some(value) => {
                for strip in self.strips(value, site.canvas.extent(site.result.shape)) {
                    site.operands[0] = strip;
                    dispatches.extend(kernel.dispatch(&site, step.settings, caps));
                }
                // Each writes rows of its own.
                let first = self.plan.dispatches.len();
                self.plan.unawaited.extend(first..first + dispatches.len() - 1);
            }
        }
        let scratch = self.plan.buffer_bytes.len();
        for binding in dispatches.iter_mut().flat_map(|dispatch| &mut dispatch.bindings) {
            if let Binding::Scratch(bytes) = *binding {
                self.plan.buffer_bytes.resize(scratch + 1, bytes);
                *binding = Binding::Buffer(scratch);
            }
        }
        dispatches
    }
}
