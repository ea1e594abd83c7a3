//! Takes one tile through a section's nodes.

use std::collections::HashMap;
use std::sync::Arc;

use super::features::{Features, Joined, Spare};
use super::gather::permute;
use super::kernel::{Kernel, Site};
use super::statistics::Totals;
use super::winograd::Grids;
use crate::image::Span;
use crate::model::graph::{Graph, ValueId};
use crate::model::op::Op;
use crate::model::stream::Strip;
use crate::model::tile::{Footprint, Tile};
use crate::{Control, Result};

/// What passes between the sections of one picture.
#[derive(Default)]
pub(crate) struct Store {
    columns: Vec<Span>,
    strips: HashMap<Strip, Features>,
    /// By whether they are alpha's, and by their value.
    totals: HashMap<(bool, ValueId), Totals>,
    spare: Spare,
}

impl Store {
    pub fn new(columns: Vec<Span>) -> Self {
        Self { columns, ..Self::default() }
    }

    pub fn release(&mut self, spent: &[(ValueId, i64)]) {
        self.spare.take_back(Strip::take_spent(&mut self.strips, spent).into_iter().map(Arc::new));
    }
}

pub(super) struct Evaluation<'a> {
    pub graph: &'a Graph,
    pub kernels: &'a [Option<Kernel>],
    pub tile: Tile,
    pub footprint: &'a Footprint,
    pub grids: &'a Grids,
    pub for_alpha: bool,
    pub store: &'a mut Store,
    pub spare: &'a mut Spare,
    /// If set, it follows the largest magnitude that any layer has produced.
    pub largest: &'a mut Option<f32>,
}

impl Evaluation<'_> {
    /// Returns the output, if the section makes it.
    pub fn run(mut self, input: Features, control: &Control) -> Result<Option<Arc<Features>>> {
        let (graph, section) = (self.graph, self.tile.section);
        let mut values = vec![Joined::default(); graph.shapes.len()];
        values[0].0.push(input.into());
        for value in section.imports(graph).into_iter().filter(|&value| !graph.is_statistics(value)) {
            values[value].0.push(self.import(value)?.into());
        }
        for index in section.nodes() {
            control.check()?;
            values[index + 1] = self.node(index, &values)?;
            for &operand in
                graph.nodes[index].operands.iter().filter(|&&operand| graph.last_use(operand) == index)
            {
                self.spare.take_back(std::mem::take(&mut values[operand].0));
            }
        }
        for value in section.exports(graph).filter(|&value| !graph.is_statistics(value)) {
            self.export(value, &values[value])?;
        }
        let output = graph.output();
        let result =
            section.is_last(graph).then(|| values[output].over(self.footprint.computed[output], self.spare));
        self.spare.take_back(values.into_iter().flat_map(|value| value.0));
        result.transpose()
    }

    fn blank(&mut self, value: ValueId) -> Result<Features> {
        self.spare.features(self.graph.shapes[value].channels as usize, self.footprint.computed[value])
    }

    fn import(&mut self, value: ValueId) -> Result<Features> {
        let mut features = self.blank(value)?;
        for (strip, area) in Strip::under(value, self.for_alpha, features.area, &self.store.columns) {
            features.paste(&self.store.strips[&strip], area, 0);
        }
        Ok(features)
    }

    fn export(&mut self, value: ValueId, joined: &Joined) -> Result<()> {
        let share = self.tile.share(self.graph, value);
        let Store { columns, strips, spare, .. } = &mut *self.store;
        let features = joined.over(share, self.spare)?;
        for (strip, area) in Strip::under(value, self.for_alpha, share, columns) {
            let mut rows =
                strips.remove(&strip).map_or_else(|| spare.features(features.channels, area), Ok)?;
            rows.paste(&features, share, 0);
            strips.insert(strip, rows);
        }
        self.spare.take_back([features]);
        Ok(())
    }

    fn node(&mut self, index: usize, values: &[Joined]) -> Result<Joined> {
        let (graph, area) = (self.graph, self.footprint.computed[index + 1]);
        let (node, source) = (&graph.nodes[index], &values[graph.nodes[index].operands[0]]);
        let result = match node.op {
            Op::Concat => {
                return Ok(Joined(node.operands.iter().flat_map(|&part| values[part].0.clone()).collect()));
            }
            Op::Statistics(ref statistics) => {
                let counted = self.tile.counted(graph, index);
                if !counted.is_empty() {
                    let features = source.over(counted, self.spare)?;
                    let totals = self.store.totals.entry((self.for_alpha, index + 1)).or_default();
                    totals.add(statistics, self.tile.canvas, &features, counted);
                    self.spare.take_back([features]);
                }
                return Ok(Joined::default());
            }
            _ if area.is_empty() => self.blank(index + 1)?,
            Op::Permute(permutation) => {
                let (operand, mut result) = (node.operands[0], self.blank(index + 1)?);
                let extent = self.tile.canvas.extent(graph.shapes[operand]);
                if self.tile.section.start == index {
                    for (strip, _) in Strip::under(operand, self.for_alpha, extent, &self.store.columns) {
                        permute(permutation, extent, &self.store.strips[&strip], &mut result);
                    }
                } else {
                    permute(permutation, extent, &*source.over(extent, self.spare)?, &mut result);
                }
                result
            }
            Op::Crop(..) => {
                let mut features = source.copy(graph.needed(index, 0, area), self.spare)?;
                features.area = area;
                features
            }
            _ => self.compute(index, values)?,
        };
        if let Some(largest) = self.largest {
            *largest = largest.max(result.largest());
        }
        Ok(Joined(vec![result.into()]))
    }

    fn compute(&mut self, index: usize, values: &[Joined]) -> Result<Features> {
        let (graph, mut result) = (self.graph, self.blank(index + 1)?);
        let node = &graph.nodes[index];
        let canvas = self.tile.canvas;
        let extents = node.operands.iter().map(|&operand| canvas.extent(graph.shapes[operand])).collect();
        let result_extent = canvas.extent(graph.shapes[index + 1]);
        let (op, origin) = (&node.op, self.grids.origin(index, result.area));
        let mut site =
            Site { op, origin, operands: Vec::new(), statistics: None, extents, result_extent, canvas };
        for (position, &operand) in node.operands.iter().enumerate() {
            match operand.checked_sub(1).map(|maker| &graph.nodes[maker].op) {
                Some(Op::Statistics(statistics)) => {
                    site.statistics = Some((statistics, &self.store.totals[&(self.for_alpha, operand)]))
                }
                _ => site.operands.push((
                    &values[operand],
                    self.grids.needed(graph, self.tile, index, position, result.area),
                )),
            }
        }
        let kernel = self.kernels[index].as_ref().expect("every operation that computes pixels has a kernel");
        kernel(&site, &mut result, self.spare).map(|()| result)
    }
}
