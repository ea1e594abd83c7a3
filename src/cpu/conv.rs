//! Convolutions, as passes of [`Filters`] along rows.
//!
//! A 3×3 layer makes two rows from four passes rather than six, by Winograd's F(2, 3). Rows are
//! paired by their place in the whole picture, so that tiles round exactly as it does.

use rayon::prelude::*;

use super::features::{Features, View};
use super::filters::Filters;
use crate::model::graph::Conv;

/// With fewer inputs, mixing the rows costs as much as it saves.
const FEWEST_INPUTS: u32 = 8;

/// For each of the four passes, the two source rows that it mixes and the sign of the second.
const MIXES: [(usize, usize, f32); 4] = [(0, 2, -1.0), (1, 2, 1.0), (2, 1, -1.0), (3, 1, -1.0)];
/// And the shares of the filter's three rows in its weights.
const SHARES: [[f32; 3]; 4] = [[1.0, 0.0, 0.0], [0.5, 0.5, 0.5], [0.5, -0.5, 0.5], [0.0, 0.0, 1.0]];

pub(super) enum PackedConv {
    Direct(Filters),
    Winograd([Filters; 4]),
}

impl PackedConv {
    pub fn new(conv: &Conv) -> Self {
        if conv.size != 3 || conv.inputs < FEWEST_INPUTS {
            return Self::Direct(Filters::new(conv, conv.size, |output, input, ky, kx| {
                conv.weight(output, input, ky, kx)
            }));
        }
        Self::Winograd(SHARES.map(|shares| {
            Filters::new(conv, 1, |output, input, _, kx| {
                (0..).zip(shares).map(|(ky, share)| share * conv.weight(output, input, ky, kx)).sum()
            })
        }))
    }

    /// `top` is the number of `result`'s first row in the whole picture.
    pub fn run(&self, conv: &Conv, source: View, residual: Option<View>, top: i64, result: &mut Features) {
        let finish = |y: usize, row: &mut [f32]| {
            pulp::Arch::new().dispatch(
                #[inline(always)]
                || {
                    row.chunks_exact_mut(conv.outputs as usize)
                        .for_each(|pixel| super::ops::activate(pixel, &conv.bias, &conv.activation));
                },
            );
            if let Some(residual) = residual {
                row.iter_mut().zip(residual.from(0, y)).for_each(|(value, added)| *value += added);
            }
        };
        match self {
            Self::Direct(filters) => result.par_rows().for_each(|(y, row)| {
                filters.run(source, y, row);
                finish(y, row);
            }),
            Self::Winograd(passes) => {
                let source_length = (result.size.width as usize + 2) * conv.inputs as usize;
                result.par_row_pairs(top.rem_euclid(2) as usize).for_each(|(below, mut rows)| {
                    let source_row = |index: usize| &source.from(0, below + index - 1)[..source_length];
                    SCRATCH.with_borrow_mut(|scratch| {
                        scratch.make_pair(passes, source_row, conv.inputs as usize, &mut rows)
                    });
                    (below..)
                        .zip(rows)
                        .for_each(|(after, row)| row.into_iter().for_each(|row| finish(after - 1, row)));
                });
            }
        }
    }
}

#[derive(Default)]
struct Scratch {
    mixed: Vec<f32>,
    /// The results of the two passes that both rows need.
    middles: [Vec<f32>; 2],
}

thread_local! {
    static SCRATCH: std::cell::RefCell<Scratch> = Default::default();
}

impl Scratch {
    /// A row that is absent needs no pass of its own, nor the source row that only it reads.
    fn make_pair<'a>(
        &mut self,
        passes: &[Filters; 4],
        source_row: impl Fn(usize) -> &'a [f32],
        inputs: usize,
        rows: &mut [Option<&mut [f32]>; 2],
    ) {
        let mut pass = |index: usize, result: &mut [f32]| {
            let (first, second, sign) = MIXES[index];
            let (first, second) = (source_row(first), source_row(second));
            self.mixed.resize(first.len(), 0.0);
            for_each_sum(&mut self.mixed, first, sign, second, |value, sum| *value = sum);
            passes[index].run(View::of_row(&self.mixed, inputs), 0, result);
        };
        let length = rows.iter().flatten().next().map_or(0, |row| row.len());
        for (index, middle) in (1..).zip(&mut self.middles) {
            middle.resize(length, 0.0);
            pass(index, middle);
        }
        for (row, (index, sign)) in rows.iter_mut().zip([(0, 1.0), (3, -1.0)]) {
            let Some(row) = row else { continue };
            pass(index, row);
            for_each_sum(row, &self.middles[0], sign, &self.middles[1], |value, sum| *value += sum);
        }
    }
}

/// Gives `keep` each of `values` with its `first + sign * second`, on the widest vectors.
fn for_each_sum(values: &mut [f32], first: &[f32], sign: f32, second: &[f32], keep: impl Fn(&mut f32, f32)) {
    pulp::Arch::new().dispatch(
        #[inline(always)]
        || values.iter_mut().zip(first).zip(second).for_each(|((value, a), b)| keep(value, a + sign * b)),
    );
}
