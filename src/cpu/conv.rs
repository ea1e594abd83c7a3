//! Convolutions, as passes of [`Filters`] along rows.
//!
//! A 3×3 layer makes two rows from four passes rather than six, by Winograd's F(2, 3). Rows are
//! paired by their place in the whole picture, so that tiles round exactly as it does.

use rayon::prelude::*;

use super::features::{Features, Joined, Spare, View};
use super::filters::Filters;
use super::kernel::Kernel;
use crate::Result;
use crate::host::vectorised;
use crate::image::{Area, Span};
use crate::model::op::{Conv, Op};

/// With fewer inputs, mixing the rows costs as much as it saves.
const FEWEST_INPUTS: u32 = 8;

/// Each of the four passes mixes two source rows, and gives the second this sign.
const MIXES: [(usize, usize, f32); 4] = [(0, 2, -1.0), (1, 2, 1.0), (2, 1, -1.0), (3, 1, -1.0)];
/// Each pass's weights are these shares of the filter's three rows.
const SHARES: [[f32; 3]; 4] = [[1.0, 0.0, 0.0], [0.5, 0.5, 0.5], [0.5, -0.5, 0.5], [0.0, 0.0, 1.0]];

pub(super) fn kernel(op: &Op) -> Option<Kernel> {
    let Op::Conv(conv) = op else { return None };
    let packed = PackedConv::new(conv);
    Some(Box::new(move |site, result, spare| {
        let Op::Conv(conv) = site.op else { unreachable!("it was packed for a convolution") };
        site.with_operands(1, spare, |_, merged, spare| {
            packed.run(conv, site.operands[0], merged, result, spare)
        })?
    }))
}

enum PackedConv {
    Direct(Filters),
    Winograd([Filters; 4]),
}

impl PackedConv {
    fn new(conv: &Conv) -> Self {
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

    /// `needed` is what the filters reach of `source`, and `merged` are the further operands.
    fn run(
        &self,
        conv: &Conv,
        (source, needed): (&Joined, Area),
        merged: &[View],
        result: &mut Features,
        spare: &mut Spare,
    ) -> Result<()> {
        let finish = |y: usize, row: &mut [f32]| super::ops::epilogue(conv, merged, y, row);
        match self {
            Self::Direct(filters) => {
                let source = source.over(needed, spare)?;
                result.par_rows().for_each(|(y, row)| {
                    filters.run(source.view(needed), y, row);
                    finish(y, row);
                });
                spare.take_back([source]);
            }
            Self::Winograd(passes) => result.par_row_pairs().for_each(|(below, mut rows)| {
                let top = needed.y.start + below as i64 - 1;
                let window = Window { source, columns: needed.x, top, inputs: conv.inputs as usize };
                SCRATCH.with_borrow_mut(|scratch| scratch.make_pair(passes, window, &mut rows));
                (below..)
                    .zip(rows)
                    .for_each(|(after, row)| row.into_iter().for_each(|row| finish(after - 1, row)));
            }),
        }
        Ok(())
    }
}

/// The four source rows of a pair.
#[derive(Clone, Copy)]
struct Window<'a> {
    source: &'a Joined,
    columns: Span,
    top: i64,
    inputs: usize,
}

impl Window<'_> {
    /// The rows are read here anyway, so joining the parts and padding them cost nothing more.
    #[inline(always)]
    fn mix(self, (first, second, sign): (usize, usize, f32), mixed: &mut [f32], zeros: &[f32]) {
        let mut offset = 0;
        for part in &self.source.0 {
            let (x, channels) = (self.columns.within(part.area.x), part.channels);
            let skipped = Span::new(self.columns.start, x.start).length() as usize;
            let length = x.length() as usize;
            let row = |index: usize| {
                let y = self.top + index as i64;
                let area = Area { x, y: Span::new(y, y + 1) }.within(part.area);
                let values = if area.is_empty() { zeros } else { part.view(area).from(0, 0) };
                &values[..length * channels]
            };
            if length * channels == mixed.len() {
                // Nothing to join or pad, so the row need not be cut into pixels.
                return set_sums(mixed, row(first), sign, row(second));
            }
            let mut pairs = row(first).chunks_exact(channels).zip(row(second).chunks_exact(channels));
            for (index, pixel) in mixed.chunks_exact_mut(self.inputs).enumerate() {
                let own = &mut pixel[offset..][..channels];
                match if index < skipped { None } else { pairs.next() } {
                    Some((first, second)) => set_sums(own, first, sign, second),
                    None => own.fill(0.0),
                }
            }
            offset += channels;
        }
    }
}

#[derive(Default)]
struct Scratch {
    mixed: Vec<f32>,
    zeros: Vec<f32>,
    /// The results of the two passes that both rows need.
    middles: [Vec<f32>; 2],
}

thread_local! {
    static SCRATCH: std::cell::RefCell<Scratch> = Default::default();
}

impl Scratch {
    /// A row that is absent needs no pass of its own, nor the source row that only it reads.
    fn make_pair(&mut self, passes: &[Filters; 4], window: Window, rows: &mut [Option<&mut [f32]>; 2]) {
        [&mut self.mixed, &mut self.zeros]
            .into_iter()
            .for_each(|row| row.resize(window.columns.length() as usize * window.inputs, 0.0));
        let mut pass = |index: usize, result: &mut [f32]| {
            vectorised(
                #[inline(always)]
                || window.mix(MIXES[index], &mut self.mixed, &self.zeros),
            );
            passes[index].run(View::of_row(&self.mixed, window.inputs), 0, result);
        };
        let length = rows.iter().flatten().next().map_or(0, |row| row.len());
        for (index, middle) in (1..).zip(&mut self.middles) {
            middle.resize(length, 0.0);
            pass(index, middle);
        }
        for (row, (index, sign)) in rows.iter_mut().zip([(0, 1.0), (3, -1.0)]) {
            let Some(row) = row else { continue };
            pass(index, row);
            add_sums(row, &self.middles[0], sign, &self.middles[1]);
        }
    }
}

#[inline(always)]
fn set_sums(values: &mut [f32], first: &[f32], sign: f32, second: &[f32]) {
    values.iter_mut().zip(first).zip(second).for_each(|((value, a), b)| *value = a + sign * b);
}

/// Adds `first + sign * second` to `values`, on the widest vectors.
fn add_sums(values: &mut [f32], first: &[f32], sign: f32, second: &[f32]) {
    vectorised(
        #[inline(always)]
        || values.iter_mut().zip(first).zip(second).for_each(|((value, a), b)| *value += a + sign * b),
    );
}
