//! The table of the CPU's kernels, and what one is given to work on.

use std::sync::Arc;

use super::features::{Features, Joined, Spare, View};
use super::statistics::Totals;
use super::{attention, conv, depthwise, gather, mix, ops, resample, warp, winograd};
use crate::Result;
use crate::image::Area;
use crate::model::op::{Op, Statistics};
use crate::model::tile::Canvas;

/// Each returns its kernel for an operation, if it takes that. The first that does is used.
const KERNELS: &[fn(&Op) -> Option<Kernel>] = &[
    depthwise::kernel,
    winograd::kernel::<4, 6>,
    conv::kernel,
    resample::kernel,
    warp::kernel,
    ops::kernel,
    attention::kernel,
    mix::kernel,
    gather::kernel,
];

/// A kernel holds its packed weights, and fills a node's result.
pub(super) type Kernel = Box<dyn Fn(&Site, &mut Features, &mut Spare) -> Result<()> + Send + Sync>;

/// Returns `None` for an operation that only rearranges values or gathers statistics.
pub(super) fn for_op(op: &Op, takes_small_blocks: bool) -> Option<Kernel> {
    let small = takes_small_blocks.then(|| winograd::kernel::<2, 4>(op));
    small.flatten().or_else(|| KERNELS.iter().find_map(|kernel| kernel(op)))
}

/// What a node reads in one tile.
pub(super) struct Site<'a> {
    pub op: &'a Op,
    /// Each feature map among its operands, with the area that is read of it.
    pub operands: Vec<(&'a Joined, Area)>,
    /// The statistics among its operands.
    pub statistics: Option<(&'a Statistics, &'a Totals)>,
    /// The whole area of each operand, in this tile and the others.
    pub extents: Vec<Area>,
    pub result_extent: Area,
    pub canvas: Canvas,
    /// A kernel that makes blocks of pixels lays them from here.
    pub origin: [i64; 2],
}

impl Site<'_> {
    /// Calls `work` with the operands from `first` on, each as one map.
    pub fn with_operands<T>(
        &self,
        first: usize,
        spare: &mut Spare,
        work: impl FnOnce(&[Arc<Features>], &[View], &mut Spare) -> T,
    ) -> Result<T> {
        let operands = &self.operands[first..];
        let maps =
            operands.iter().map(|(value, area)| value.over(*area, spare)).collect::<Result<Vec<_>>>()?;
        let views = Vec::from_iter(maps.iter().zip(operands).map(|(map, operand)| map.view(operand.1)));
        let outcome = work(&maps, &views, spare);
        spare.take_back(maps);
        Ok(outcome)
    }
}
