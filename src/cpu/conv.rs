//! Convolution on the CPU's widest vectors.
//!
//! The inner loop holds a few adjacent pixels by two vectors of output channels in registers, and
//! does nothing but load two vectors of weights, broadcast pixels, and multiply-add.

use pulp::{Arch, Simd, WithSimd};
use rayon::prelude::*;

use super::features::{Features, View};
use crate::model::graph::Conv;

/// A convolution's weights as `[block of outputs][ky][kx][input][two vectors of outputs]`.
pub(super) struct PackedConv {
    arch: Arch,
    weights: Vec<f32>,
}

struct Lanes;

impl WithSimd for Lanes {
    type Output = u32;

    fn with_simd<S: Simd>(self, _: S) -> u32 {
        S::F32_LANES as u32
    }
}

impl PackedConv {
    pub fn new(conv: &Conv) -> Self {
        let arch = Arch::new();
        let block = 2 * arch.dispatch(Lanes);
        let mut weights = Vec::new();
        for first in (0..conv.outputs).step_by(block as usize) {
            for tap in 0..conv.size * conv.size {
                for input in 0..conv.inputs {
                    let outputs = first..first + block;
                    weights.extend(
                        outputs.map(|output| conv.weight(output, input, tap / conv.size, tap % conv.size)),
                    );
                }
            }
        }
        Self { arch, weights }
    }

    pub fn run(&self, conv: &Conv, source: View, residual: Option<View>, result: &mut Features) {
        result.par_rows().for_each(|(y, row)| {
            self.arch.dispatch(Row { conv, weights: &self.weights, source, residual, y, row });
        });
    }
}

struct Row<'a> {
    conv: &'a Conv,
    weights: &'a [f32],
    source: View<'a>,
    residual: Option<View<'a>>,
    y: usize,
    row: &'a mut [f32],
}

impl WithSimd for Row<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        const PIXELS: usize = 6;
        let outputs = self.conv.outputs as usize;
        let width = self.row.len() / outputs;
        let block_len = (self.conv.size * self.conv.size * self.conv.inputs) as usize * 2 * S::F32_LANES;
        // A block's weights stay in the nearest cache while the row goes by.
        for (weights, first) in self.weights.chunks_exact(block_len).zip((0..).step_by(2 * S::F32_LANES)) {
            let weights: &[[S::f32s; 2]] = S::as_simd_f32s(weights).0.as_chunks().0;
            let whole = width - width % PIXELS;
            for x in (0..whole).step_by(PIXELS) {
                self.pixels::<S, PIXELS>(simd, weights, x, first);
            }
            for x in whole..width {
                self.pixels::<S, 1>(simd, weights, x, first);
            }
        }
        for pixel in self.row.chunks_exact_mut(outputs) {
            super::ops::activate(pixel, &self.conv.bias, &self.conv.activation);
        }
        if let Some(residual) = self.residual {
            self.row.iter_mut().zip(residual.from(0, self.y)).for_each(|(value, added)| *value += added);
        }
    }
}

impl Row<'_> {
    #[inline(always)]
    fn pixels<S: Simd, const COUNT: usize>(
        &mut self,
        simd: S,
        weights: &[[S::f32s; 2]],
        x: usize,
        first: usize,
    ) {
        // With channels innermost, one row of a filter meets one unbroken run of the source.
        let run = self.conv.size as usize * self.conv.inputs as usize;
        let mut sums = [[simd.splat_f32s(0.0); 2]; COUNT];
        for (ky, weights) in weights.chunks_exact(run).enumerate() {
            let mut runs = [&[][..]; COUNT];
            for (pixel, values) in runs.iter_mut().enumerate() {
                *values = &self.source.from(x + pixel, self.y + ky)[..weights.len()];
            }
            for (index, [low, high]) in weights.iter().enumerate() {
                for (sum, values) in sums.iter_mut().zip(&runs) {
                    let value = simd.splat_f32s(values[index]);
                    *sum =
                        [simd.mul_add_e_f32s(value, *low, sum[0]), simd.mul_add_e_f32s(value, *high, sum[1])];
                }
            }
        }
        let outputs = self.conv.outputs as usize;
        for (pixel, sum) in sums.into_iter().enumerate() {
            let sum: &[f32] = bytemuck::cast_slice(&sum);
            let target = &mut self.row[(x + pixel) * outputs..][first..outputs];
            match target.get_mut(..sum.len()) {
                Some(target) => target.copy_from_slice(sum),
                None => target.copy_from_slice(&sum[..outputs - first]),
            }
        }
    }
}
