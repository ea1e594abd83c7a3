//! Depthwise convolutions. Channels lie innermost, so each tap is one multiply-add along a whole row.

use rayon::prelude::*;

use super::kernel::Kernel;
use super::ops::epilogue;
use crate::host::vectorised;
use crate::model::op::Op;

/// Rows are summed in runs of about this many numbers, which stay in the nearest cache.
const RUN: usize = 512;

pub(super) fn kernel(op: &Op) -> Option<Kernel> {
    let Op::Conv(conv) = op else { return None };
    let conv = conv.is_depthwise.then(|| conv.clone())?;
    let (size, channels) = (conv.size, conv.outputs as usize);
    // Each tap's weights are repeated along a run, so that the inner loop knows nothing of pixels.
    let run = RUN.next_multiple_of(channels);
    let weight = |tap: u32, channel: u32| conv.weight(channel, channel, tap / size, tap % size);
    let repeated = |tap| Vec::from_iter((0..run).map(|index| weight(tap, (index % channels) as u32)));
    let taps = Vec::from_iter((0..size * size).map(repeated));
    Some(Box::new(move |site, result, spare| {
        site.with_operands(0, spare, |_, views, _| {
            result.par_rows().for_each(|(y, row)| {
                vectorised(
                    #[inline(always)]
                    || {
                        for (index, sums) in row.chunks_mut(run).enumerate() {
                            sums.fill(0.0);
                            for (tap, weights) in taps.iter().enumerate() {
                                let source = &views[0].from(tap % size as usize, y + tap / size as usize)
                                    [index * run..];
                                let terms = sums.iter_mut().zip(source).zip(weights);
                                terms.for_each(|((sum, value), weight)| *sum += value * weight);
                            }
                        }
                    },
                );
                epilogue(&conv, &views[1..], y, row);
            })
        })
    }))
}
